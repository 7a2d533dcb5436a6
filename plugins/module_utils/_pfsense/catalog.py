# SPDX-License-Identifier: GPL-3.0-or-later
"""Every kind of entry, service and step that the engine knows. A new one is added here and nowhere else."""

from __future__ import annotations

from .._model.kind import Alternatives, Kind
from .._schema.draft import Draft
from .bgp.choice import BGP_PEERS, BGP_SETTINGS
from .bgp.frr_peers import FRR, FRR_PEERS
from .bgp.openbgp_peers import OPENBGP_PEERS, OPENBGPD
from .dns import dnsmasq, unbound
from .haproxy.apiserver import APISERVER_GUARD
from .haproxy.backends import HAPROXY_BACKENDS
from .haproxy.frontends import HAPROXY_FRONTENDS
from .haproxy.kept_off import HAPROXY_SERVED_HOSTS
from .haproxy.routes import HAPROXY_ROUTES
from .haproxy.service import HAPROXY, HAPROXY_REQUIRES, HAPROXY_SETTINGS
from .network.firewall_rules import FILTER, FIREWALL_RULES
from .network.ha import HA_PATHS
from .network.system import SYSTEM_PATHS
from .network.virtual_ips import VIRTUAL_IP_SERVICE, VIRTUAL_IPS


def _enabled_resolver(draft: Draft) -> list[Kind]:
    """Where both are enabled, the one that clients reach on port 53."""
    unbound_serves = draft.has(unbound.ENABLE) and draft.text(unbound.PORT) in ("", "53")
    dnsmasq_serves = draft.has(dnsmasq.ENABLE) and (
        draft.text(dnsmasq.PORT) in ("", "53") or not draft.has(unbound.ENABLE)
    )
    return [dnsmasq.DNSMASQ_OVERRIDES if dnsmasq_serves and not unbound_serves else unbound.UNBOUND_OVERRIDES]


# In the order of applying: names come last, when what they point to works.
SERVICES = {
    service.name: service
    for service in (
        VIRTUAL_IP_SERVICE,
        FILTER,
        FRR,
        OPENBGPD,
        HAPROXY,
        unbound.UNBOUND,
        dnsmasq.DNSMASQ,
    )
}
# In the order of planning: each before the kinds that refer to it.
KINDS = {
    kind.name: kind
    for kind in (
        VIRTUAL_IPS,
        FIREWALL_RULES,
        FRR_PEERS,
        OPENBGP_PEERS,
        HAPROXY_BACKENDS,
        HAPROXY_FRONTENDS,
        HAPROXY_ROUTES,
        unbound.UNBOUND_OVERRIDES,
        dnsmasq.DNSMASQ_OVERRIDES,
    )
}
ALTERNATIVES = {
    choice.name: choice
    for choice in (
        Alternatives("dns_overrides", (unbound.UNBOUND_OVERRIDES, dnsmasq.DNSMASQ_OVERRIDES), _enabled_resolver),
        BGP_PEERS,
    )
}
STEPS = {
    step.name: step
    for step in (
        BGP_SETTINGS,
        HAPROXY_SETTINGS,
        HAPROXY_REQUIRES,
        HAPROXY_SERVED_HOSTS,
        APISERVER_GUARD,
    )
}
# Every run reads all of them: an owner's binding to its cluster may be in an entry of any kind.
PATHS = {
    **SYSTEM_PATHS,
    **HA_PATHS,
    **{path: fields for service in SERVICES.values() for path, fields in service.paths.items()},
}
