# SPDX-License-Identifier: GPL-3.0-or-later
"""The role pfsense_services: declared frontends and backends, and load balancers for annotated Services."""

from __future__ import annotations

from ...module_utils._schema.fields import Values
from .._variables.services import VARIABLES
from .declarations import declared_entries
from .load_balancers import LoadBalancers
from .run import Feature, Run, Skips
from .service_backends import ServiceServers


def _build(run: Run, settings: Values) -> Values:
    skips, endpoints = Skips(), ServiceServers(run, settings["node_selector"])
    backends, frontends = declared_entries(run, settings, endpoints, skips)
    lists = {"haproxy_backends": backends, "haproxy_frontends": frontends}
    balancers = LoadBalancers(run, settings, endpoints, skips)
    for name, entry in balancers.entries() if "services" in settings["sources"] else ():
        lists[name].append(entry)
    return {
        "haproxy_settings": {"enable": run.shared["haproxy_enable"]},
        **lists,
        "skipped": skips,
        "keep_only": {"listen": balancers.limits()},
    }


SERVICES = Feature("services", VARIABLES, _build)
