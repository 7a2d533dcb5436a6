# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the role pfsense_services."""

from __future__ import annotations

from ...module_utils._pfsense.balancer.pools import POOL
from ...module_utils._schema.fields import Table, list_of_rows
from ...module_utils._schema.values import BOOL, WORDS, choice, list_of, matching
from .damping import damping_fields
from .table import Variable
from .value_types import ENTRIES, NAMES, TEXTS

_SOURCES = ("declarations", "services")
VARIABLES = Table(
    Variable(
        "sources",
        list_of(choice(*_SOURCES)),
        default=list(_SOURCES),
        description="Whether to read declarations from ConfigMaps, annotated Services, or both.",
    ),
    Variable(
        "trusted_namespaces",
        NAMES,
        default=["kube-system"],
        description="Namespaces whose ConfigMaps may declare frontends and backends, and so write HAProxy directives.",
    ),
    Variable(
        "declarations",
        ENTRIES,
        default=[],
        description="Further declarations, each as an item of C(resources) in such a ConfigMap.",
    ),
    Variable(
        "namespaces",
        NAMES,
        default=[],
        description="The namespaces in which Services may ask for a load balancer. If empty, all.",
    ),
    Variable("label_selector", WORDS, default="", description="A label selector for those Services."),
    Variable("field_selector", WORDS, default="", description="A field selector for those Services."),
    Variable("node_selector", WORDS, default="", description="A label selector for the nodes that serve node ports."),
    Variable(
        "pools",
        list_of_rows(POOL),
        default=[],
        description="The addresses that LoadBalancer Services get. Each pool has C(name), C(interface) and "
        "C(addresses), which lists addresses, ranges such as V(192.0.2.200-192.0.2.220), networks, or the interface's "
        "name for its own address. It may have C(namespaces), C(automatic) (true if unset) and C(pass_rule).",
    ),
    Variable(
        "class",
        WORDS,
        default="pfsense.org/edge",
        description="The C(loadBalancerClass) of the Services that get an address from the pools.",
    ),
    Variable("default_class", BOOL, default=False, description="Whether LoadBalancers with no class get one too."),
    Variable(
        "addresses",
        TEXTS,
        default=[],
        description="Where annotated Services listen by default, as IP addresses or interfaces.",
    ),
    Variable(
        "allowed_addresses",
        TEXTS,
        default=[],
        description="The addresses that an annotation may choose, besides the defaults.",
    ),
    Variable(
        "allowed_ports",
        list_of(matching(r"\d{1,5}(-\d{1,5})?", "a port or a range such as 5000-5099")),
        default=[],
        description="The ports, or ranges such as V(5000-5099), for annotated Services. If empty, none.",
    ),
    Variable("allowed_certificates", TEXTS, default=[], description="The certificates that an annotation may choose."),
    Variable(
        "transparent_interface",
        WORDS,
        default="",
        description="The servers' interface. Setting it lets a Service ask for transparent mode.",
    ),
    *damping_fields("backend"),
)
