# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the role pfsense_bgp."""

from __future__ import annotations

from ...module_utils._pfsense.bgp import peers
from ...module_utils._pfsense.bgp.frr_storage import OPTIONS
from ...module_utils._schema.fields import Table
from ...module_utils._schema.values import BOOL, MAPPING, NETWORKS, WORDS, choice, list_of
from .damping import damping_fields
from .table import Variable
from .value_types import TEXTS

# Variables that are the module's options of the same name.
SESSION = ("password", "keepalive", "hold_time", "multihop", "update_source", "bfd", "max_prefixes")

VARIABLES = Table(
    Variable(
        "peer_group",
        peers.GROUP,
        description="The peer group of the nodes. A group that the role makes is called C(k8s_<owner>) if this is "
        "unset.",
    ),
    Variable(
        "cluster_asn",
        peers.ASN,
        description="The nodes' AS. With O(pfsense_bgp_prefixes), the role makes the group; an existing group must "
        "have this AS.",
    ),
    Variable(
        "prefixes",
        NETWORKS,
        default=[],
        description="The pools. FRR learns only routes within them from the group that the role makes.",
    ),
    Variable(
        "shared_prefixes",
        NETWORKS,
        default=[],
        description="The parts of the pools that another owner announces too, on purpose, as for anycast. Any other "
        "overlap is a warning, which fails a strict run.",
    ),
    Variable(
        "announce_prefixes",
        NETWORKS,
        default=[],
        description="Exactly the routes that the nodes may be told. If empty, a group that the role makes is told "
        "none. FRR only.",
    ),
    Variable(
        "kubespray_defaults",
        BOOL,
        default=True,
        description="Whether the AS numbers and the pools default from kubespray's MetalLB, kube-vip and Calico "
        "variables.",
    ),
    Variable(
        "enable_daemon",
        BOOL,
        default=False,
        description="Whether to enable BGP, and BFD if O(pfsense_bgp_bfd) is true, where it is disabled. Either "
        "restarts FRR.",
    ),
    Variable(
        "firewall_asn",
        peers.ASN,
        description="The firewall's AS, for enabling BGP. If the firewall has another one, the run fails.",
    ),
    Variable(
        "router_id",
        peers.ROUTER_ID,
        description="The router id for enabling BGP, if the firewall has none. The LAN address if unset.",
    ),
    Variable(
        "node_groups",
        TEXTS,
        default=[],
        description="Inventory groups whose hosts are the nodes. If it is set, no cluster is read.",
    ),
    Variable("label_selector", WORDS, default="", description="A label selector for the cluster's Nodes."),
    Variable("field_selector", WORDS, default="", description="A field selector for the cluster's Nodes."),
    Variable(
        "address_families",
        list_of(choice("ipv4", "ipv6")),
        default=[],
        description="V(ipv4), V(ipv6) or both, for one session with each node in each. If empty, the families of the "
        "pools, or else each node's first address.",
    ),
    Variable("password", OPTIONS.fields["password"].type, description="The TCP MD5 password of the sessions."),
    Variable(
        "keepalive",
        OPTIONS.fields["keepalive"].type,
        description="Seconds between keepalives; a third of the hold time if unset. FRR only.",
    ),
    Variable(
        "hold_time", OPTIONS.fields["hold_time"].type, description="Seconds of silence after which a session ends."
    ),
    Variable(
        "multihop",
        OPTIONS.fields["multihop"].type,
        description="The number of hops to nodes that are not on a subnet of the firewall.",
    ),
    Variable(
        "update_source",
        OPTIONS.fields["update_source"].type,
        description="The interface, or the firewall's address, that the sessions start from.",
    ),
    Variable("bfd", OPTIONS.fields["bfd"].type, description="Whether BFD watches the sessions. FRR only."),
    Variable(
        "max_prefixes",
        OPTIONS.fields["max_prefixes"].type,
        description="The number of routes above which a node's session is closed.",
    ),
    Variable(
        "template",
        MAPPING,
        default={},
        description="Further fields of each neighbour by their names in C(config.xml), as in the C(template) of "
        "kubernetes-pfsense-controller.",
    ),
    *damping_fields("node"),
)
