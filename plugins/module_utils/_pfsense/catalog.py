# SPDX-License-Identifier: GPL-3.0-or-later
"""Every kind of entry and step. A new one is added here and nowhere else; a kind brings its service along."""

from __future__ import annotations

from .._model.catalog import Catalog
from .balancer.load_balancers import LOAD_BALANCERS
from .bgp.choice import BGP_PEERS, BGP_SETTINGS
from .bgp.frr_peers import FRR_PEERS
from .bgp.openbgp_peers import OPENBGP_PEERS
from .certificates.certificates import CERTIFICATE_ENTRIES
from .dns.choice import DNS_OVERRIDES
from .dns.dnsmasq import DNSMASQ_OVERRIDES
from .dns.unbound import UNBOUND_OVERRIDES
from .haproxy.apiserver import APISERVER_GUARD
from .haproxy.backends import HAPROXY_BACKENDS
from .haproxy.frontends import HAPROXY_FRONTENDS
from .haproxy.kept_off import HAPROXY_SERVED_HOSTS
from .haproxy.pass_rules import HAPROXY_PASS_RULES
from .haproxy.routes import HAPROXY_ROUTES
from .haproxy.service import HAPROXY_REQUIRES, HAPROXY_SETTINGS
from .kpc.differences import differences
from .kpc.entries import ADOPT_KPC
from .network import ha
from .network.aliases import FIREWALL_ALIASES
from .network.firewall_rules import FIREWALL_RULES
from .network.port_forwards import PORT_FORWARDS
from .network.system import SYSTEM_PATHS
from .network.virtual_ips import VIRTUAL_IPS
from .pairing import PAIRING

CATALOG = Catalog(
    # Each before the kinds that refer to it. Names come last, when what they point to works.
    kinds=(
        VIRTUAL_IPS,
        FIREWALL_ALIASES,
        PORT_FORWARDS,
        FIREWALL_RULES,
        FRR_PEERS,
        OPENBGP_PEERS,
        CERTIFICATE_ENTRIES,
        HAPROXY_BACKENDS,
        HAPROXY_FRONTENDS,
        HAPROXY_ROUTES,
        UNBOUND_OVERRIDES,
        DNSMASQ_OVERRIDES,
    ),
    alternatives=(DNS_OVERRIDES, BGP_PEERS),
    steps=(BGP_SETTINGS, HAPROXY_SETTINGS, HAPROXY_REQUIRES, HAPROXY_SERVED_HOSTS, APISERVER_GUARD),
    composites=(LOAD_BALANCERS, HAPROXY_PASS_RULES),
    reads={**SYSTEM_PATHS, **ha.HA_PATHS},
    ha_role=ha.role,
    pairing=PAIRING,
    adoption=ADOPT_KPC,
    adoption_differences=differences,
)
