# SPDX-License-Identifier: GPL-3.0-or-later
"""The role pfsense_services: declared frontends and backends, and load balancers for Services."""

from __future__ import annotations

from ...module_utils._schema.fields import Values
from .._kube.selection import Selection
from .._kube.sources.service import KubeService
from .._variables.damping import damping_options
from .._variables.services import VARIABLES
from .declarations import declaration_selections, declared_entries, declared_services
from .exposed import selection
from .feature import Feature, Needs, Records
from .load_balancers import LoadBalancers, balanced
from .pooled_services import PooledServices, pool_needs
from .service_backends import ServiceServers, backend_needs
from .skips import Skips


def _selections(settings: Values) -> dict[str, Selection]:
    services = {"services": selection(settings)} if "services" in settings["sources"] else {}
    return {**declaration_selections(settings), **services}


def _services(records: Records, settings: Values) -> list[KubeService]:
    return list(records["services"]) if "services" in settings["sources"] else []


def _related(records: Records, settings: Values) -> Needs:
    services, named = _services(records, settings), declared_services(records, settings)
    needs = backend_needs(records, settings, named, balanced(services, Skips()), settings["node_selector"])
    return {**needs, **pool_needs(services, settings)}


def _build(records: Records, settings: Values) -> Values:
    skips, endpoints = Skips(), ServiceServers(records, settings)
    backends, frontends = declared_entries(records, settings, endpoints, skips)
    lists = {"haproxy_backends": backends, "haproxy_frontends": frontends}
    balancers = LoadBalancers(settings, endpoints, skips)
    for name, entry in balancers.entries(_services(records, settings)):
        lists[name].append(entry)
    return {
        "haproxy_settings": {"enable": settings["haproxy_enable"]},
        **lists,
        **PooledServices(records, settings, endpoints, skips).lists(_services(records, settings)),
        "skipped": skips,
        "keep_only": {"listen": balancers.limits()},
        **damping_options(settings),
    }


SERVICES = Feature(
    "services", VARIABLES, ("haproxy", "virtual_ips", "aliases", "nat", "filter"), _build, _selections, _related
)
