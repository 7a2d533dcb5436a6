# SPDX-License-Identifier: GPL-3.0-or-later
"""Every host that the cluster serves, whether or not the proxy may route it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import cast

from ...module_utils._model.marker import SOURCE
from ...module_utils._pfsense.haproxy.routes import is_challenge
from ...module_utils._schema.fields import Values
from .._kube.sources.gateway import GatewayRoute
from .._kube.sources.record import once
from .._kube.sources.registry import SOURCES
from .._kube.sources.traefik import TraefikRoute
from .exposed import ROUTING_SOURCES, Routing, is_ingress, is_traefik_route, selected
from .feature import FORBIDDEN, Read, Records
from .limits import MAX_NAMES, aliases
from .paths import WHOLE_HOST, ingress_path, route_path, traefik_path


@dataclass
class Served:
    """By object, each of its hosts with the frontends that it puts the host on."""

    objects: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    # The same objects, as `_condensed` gives them.
    records: dict[str, Values] = field(default_factory=dict)
    # Why some objects may be missing.
    unread: str = ""

    def put_on(self, source: str, host: str, frontends: list[str]) -> None:
        if host in self.objects[source]:
            self.objects[source][host] = frontends

    def kept_off(self, frontend: str) -> dict[str, list[str]]:
        """The hosts with something to hide from this frontend, each with the objects that keep it off."""
        found: dict[str, list[str]] = {}
        for source, hosts in self.objects.items():
            for host, frontends in hosts.items():
                if frontend not in frontends and not self.records[source]["redirects_to_https"]:
                    found.setdefault(host, []).append(source)
        return found

    def options(self, unsettled: set[str]) -> Values:
        """The option haproxy_served_hosts of a transaction."""
        rows = []
        for source, hosts in self.objects.items():
            by_frontends: dict[tuple[str, ...], list[str]] = {} if hosts else {(): []}
            for host, frontends in hosts.items():
                by_frontends.setdefault(tuple(frontends), []).append(host)
            record = self.records[source]
            known: Values = {"source": source if SOURCE.fullmatch(source) else None}
            if source in unsettled or record["unsettled"]:
                known.update(unsettled=True, partly_served=record["partly_served"], aliases=record["aliases"])
            if record["redirects_to_https"]:
                known["only_redirects"] = True
            rows += [{**known, "hosts": names, "frontends": list(on)} for on, names in by_frontends.items()]
        return {"objects": rows, "unread": self.unread or None}


@once
def _condensed(record: Routing) -> Values:
    has_faulty_rule = is_traefik_route(record) and any(unread["faulty"] for unread in record["unread"])
    return {
        "source": record["source"],
        "hosts": _hosts(record)[:MAX_NAMES],
        "partly_served": _partly_served(record),
        "aliases": aliases(record)[:MAX_NAMES],
        "unsettled": bool(record["problems"] or record.get("pending") or has_faulty_rule),
        "redirects_to_https": bool(record.get("redirects_to_https")),
    }


def served_needs(settings: Values) -> dict[str, Read]:
    """A source that is off until listed counts once it is listed for names, too: such hosts are often LAN-only."""
    listed = {*settings["sources"], *settings["dns_sources"]}
    sources = [source for source in ROUTING_SOURCES if SOURCES[source].on_by_default or source in listed]
    # An account may be confined to what it syncs. After any other failure, hosts could be opened.
    return {f"all_{source}": Read(source, may_be_forbidden=True, condense=_condensed) for source in sources}


def served_hosts(records: Records, settings: Values) -> Served:
    """So far, no host is on any frontend."""
    found, served = list(map(_condensed, selected(records, settings))), Served()
    for name, need in served_needs(settings).items():
        found += records[name]
        if name in records.get(FORBIDDEN, {}):
            served.unread = f"Allow its account to list {need.source.replace('_', ' ')} in all namespaces."
    served.records = {record["source"]: record for record in found}
    served.objects = {source: {host: [] for host in record["hosts"]} for source, record in served.records.items()}
    return served


def _hosts(record: Routing) -> list[str]:
    """Without those for which it only answers an ACME challenge."""
    if is_ingress(record):
        named = [
            rule["host"]
            for rule in record["rules"]
            if rule["host"] and not _only_challenges([path["path"] for path in rule["paths"]])
        ]
        takes_any_host = record["default_backend"] or not all(rule["host"] for rule in record["rules"])
        return list(dict.fromkeys([*named, *aliases(record), *(record["tls_hosts"] if takes_any_host else ())]))
    if is_traefik_route(record):
        return _traefik_hosts(record)
    route = cast(GatewayRoute, record)
    if _only_challenges([match["path"] for match in route["matches"]]):
        return []
    undecided = route["pending"] or route["problems"]
    hosts = [*route["hosts"], *(route["requested_hosts"] if undecided else ())]
    return [host.replace("*", "**") for host in dict.fromkeys(hosts)]


def _traefik_hosts(route: TraefikRoute) -> list[str]:
    named = [
        match["host"]
        for match in route["matches"]
        if match["host"] and not is_challenge(route_path(match["path"], match["path_type"]).text)
    ]
    unread = [host.replace("*", "**") for one in route["unread"] for host in one["hosts"]]
    return list(dict.fromkeys([*named, *unread]))


def _partly_served(record: Routing) -> list[str]:
    """Its hosts of which it asks for only some paths."""
    if is_ingress(record):
        whole = {
            rule["host"]
            for rule in record["rules"]
            if not rule["paths"]
            or any(ingress_path(one["path"], one["path_type"], regexes=True) == WHOLE_HOST for one in rule["paths"])
        }
        names = [*record["hosts"], *(() if whole else aliases(record))]
        return [host for host in names[:MAX_NAMES] if host not in whole]
    if is_traefik_route(record):
        whole = {
            match["host"]
            for match in record["matches"]
            if traefik_path(match["path"], match["path_type"], match["conditions"]) == WHOLE_HOST
        }
        return [host for host in _traefik_hosts(record)[:MAX_NAMES] if host not in whole]
    paths = (route_path(match["path"], match["path_type"]) for match in cast(GatewayRoute, record)["matches"])
    return [] if WHOLE_HOST in paths else _hosts(record)[:MAX_NAMES]


def _only_challenges(paths: list[str]) -> bool:
    return bool(paths) and all(map(is_challenge, paths))
