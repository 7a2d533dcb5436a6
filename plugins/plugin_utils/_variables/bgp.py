# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the role pfsense_bgp."""

from __future__ import annotations

from ...module_utils._pfsense.bgp import peers
from ...module_utils._pfsense.bgp.frr_storage import OPTIONS
from ...module_utils._schema.fields import Field, Table
from ...module_utils._schema.values import (
    BOOL,
    MAPPING,
    NETWORKS,
    WORDS,
    choice,
    list_of,
)
from .value_types import TEXTS

# Variables that are the module's options of the same name.
SESSION = ("password", "keepalive", "hold_time", "multihop", "update_source", "bfd", "max_prefixes")

VARIABLES = Table(
    Field("peer_group", peers.GROUP),
    Field("cluster_asn", peers.ASN),
    Field("prefixes", NETWORKS, default=[]),
    Field("announce_prefixes", NETWORKS, default=[]),
    Field("kubespray_defaults", BOOL, default=True),
    Field("enable_daemon", BOOL, default=False),
    Field("firewall_asn", peers.ASN),
    Field("router_id", peers.ROUTER_ID),
    Field("node_groups", TEXTS, default=[]),
    Field("label_selector", WORDS, default=""),
    Field("field_selector", WORDS, default=""),
    Field("address_families", list_of(choice("ipv4", "ipv6")), default=[]),
    *(Field(option, OPTIONS.fields[option].type) for option in SESSION),
    Field("template", MAPPING, default={}),
)
