# SPDX-License-Identifier: GPL-3.0-or-later
"""The role pfsense_services: declared frontends and backends, and load balancers for annotated Services."""

from __future__ import annotations

from ...module_utils._schema.fields import Field, Table, Values
from ...module_utils._schema.values import WORDS, choice, list_of, matching
from .declarations import declared_entries
from .load_balancers import LoadBalancers
from .run import ENTRIES, NAMES, TEXTS, Feature, Run, Skips
from .service_backends import ServiceServers

_SOURCES = ("declarations", "services")
VARIABLES = Table(
    Field("sources", list_of(choice(*_SOURCES)), default=list(_SOURCES)),
    Field("trusted_namespaces", NAMES, default=["kube-system"]),
    Field("declarations", ENTRIES, default=[]),
    Field("namespaces", NAMES, default=[]),
    Field("label_selector", WORDS, default=""),
    Field("field_selector", WORDS, default=""),
    Field("node_selector", WORDS, default=""),
    Field("addresses", TEXTS, default=[]),
    Field("allowed_addresses", TEXTS, default=[]),
    Field("allowed_ports", list_of(matching(r"\d{1,5}(-\d{1,5})?", "a port or a range such as 5000-5099")), default=[]),
    Field("allowed_certificates", TEXTS, default=[]),
    Field("transparent_interface", WORDS, default=""),
)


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
