# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the role pfsense_dns."""

from __future__ import annotations

from ...module_utils._schema.fields import Field, Table, list_of_rows
from ...module_utils._schema.values import ADDRESSES, BOOL, HOST, NAME, WORDS, list_of
from .damping import damping_fields
from .selection import selection_fields
from .table import Variable
from .value_types import PATTERN, RESOLVER

_FRONTEND = Table(Field("frontend", NAME), Field("addresses", ADDRESSES), Field("same_as", HOST), identity=["frontend"])
VARIABLES = Table(
    Variable(
        "resolver", RESOLVER, default="auto", description="Where to publish; V(auto) is whichever resolver is enabled."
    ),
    *selection_fields(
        "ingresses",
        "services",
        "gateway_routes",
        switch="dns.pfsense.org/enabled",
        off_until_listed=("dns_endpoints", "gateways", "traefik_routes"),
    ),
    Variable("service_label_selector", WORDS, default="", description="A label selector for Services."),
    Variable("service_field_selector", WORDS, default="", description="A field selector for Services."),
    Variable(
        "service_allowed_hosts", PATTERN, default="", description="Replaces O(pfsense_dns_allowed_hosts) for Services."
    ),
    Variable(
        "domains",
        list_of(HOST),
        default=[],
        description="Only names in these domains are published. If empty, all, so any tenant can redirect any domain. "
        "A C(wpad) or C(isatap) name, or one of pfSense's update domains, is published only if it is listed itself.",
    ),
    Variable("exclude_domains", list_of(HOST), default=[], description="Names in these domains are not published."),
    Variable("external_dns", BOOL, default=True, description="Whether external-dns's annotations count too."),
    Variable(
        "resolve_hostnames",
        BOOL,
        default=False,
        description="Whether the controller resolves a status or target that is a host name, if neither this run "
        "nor the firewall has that name.",
    ),
    Variable(
        "wildcards",
        BOOL,
        default=False,
        description="Whether wildcard hosts are published. Adding one makes Unbound reload.",
    ),
    Variable(
        "frontends",
        list_of_rows(_FRONTEND),
        default=[],
        description="Hosts that are routed on a C(frontend) resolve to its C(addresses), or to those of the host "
        "override C(same_as). For a host on several, the first in this list counts. The route must be on "
        "the firewall, so run the role C(pfkube.edge.pfsense_ingress) first.",
    ),
    Variable(
        "proxied_hosts",
        PATTERN,
        default="",
        description="A regular expression. If set, only the routed hosts in which it is found resolve to "
        "O(pfsense_dns_frontends), and those do even if this role does not select their object, allow their host or "
        "find them enabled. The domains still apply.",
    ),
    Variable(
        "proxied_only",
        BOOL,
        default=False,
        description="Whether to leave out Ingress and route hosts that are on none of O(pfsense_dns_frontends).",
    ),
    *damping_fields("name"),
)
