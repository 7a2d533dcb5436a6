# SPDX-License-Identifier: GPL-3.0-or-later
"""The hosts and paths of an Ingress, a Gateway route or a Traefik route, in one shape."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import cast

from ...module_utils._pfsense.haproxy.rules import ANY_HOST
from ...module_utils._schema.errors import Refusal
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import parse_host, parse_list
from .._kube.sources.gateway import GatewayRoute
from .._kube.sources.ingress import Ingress
from .._kube.sources.record import Record
from .._kube.sources.traefik import TCP_ROUTE, TraefikRoute, is_internal
from .exposed import Exposed, is_ingress, is_traefik_route, tests_the_client
from .limits import aliases
from .paths import WHOLE_HOST, Path, ingress_path, route_path, traefik_path
from .skips import Skips

_NGINX, _TRAEFIK = "nginx.ingress.kubernetes.io/", "traefik.ingress.kubernetes.io/"
# Only Traefik's own settings say what an entry point is, so these are the customary names.
_TLS_ENTRY_POINTS = {"websecure", "https"}


@dataclass(slots=True)
class Rule:
    # A name, `*.zone` for one label, `**.zone` for any number, or `*`.
    host: str
    path: Path
    # Options of a route that say which frontends it suits.
    conditions: Values = field(default_factory=dict)
    is_default_backend: bool = False
    # The controller serves all that these hosts have under this name too.
    alias_of: tuple[str, ...] = ()
    # The matchers by which the object leaves out some requests for this path, which the proxy cannot.
    exceptions: tuple[str, ...] = ()
    # The controller serves it only to some clients.
    needs_client_address: bool = False
    # Traefik serves it only on its port for TLS.
    needs_tls: bool = False


def regex_hosts(records: Iterable[Record]) -> set[str]:
    """ingress-nginx reads every path of a host as a regular expression, once one Ingress of that host asks for it."""
    hosts: set[str] = set()
    for record in filter(is_ingress, records):
        annotations = record["annotations"]
        if (
            annotations.get(f"{_NGINX}use-regex", "").lower() in ("true", "t", "1")
            or annotations.get(f"{_NGINX}rewrite-target")
            or annotations.get(f"{_TRAEFIK}router.pathmatcher") == "PathRegexp"
        ):
            hosts.update(rule["host"] for rule in record["rules"])
    return hosts


def rules_of(item: Exposed, regexes: set[str], skips: Skips) -> list[Rule]:
    if is_ingress(item.record):
        return list(_of_ingress(item.record, regexes, skips))
    if is_traefik_route(item.record):
        return list(_of_traefik_route(item.record, skips))
    return list(_of_route(cast(GatewayRoute, item.record), item.protocols))


def _of_ingress(ingress: Ingress, regexes: set[str], skips: Skips) -> Iterator[Rule]:
    rules: list[Rule] = []
    needs_tls = _is_for_traefiks_tls(ingress)
    for rule in ingress["rules"]:
        paths = [ingress_path(one["path"], one["path_type"], rule["host"] in regexes) for one in rule["paths"]]
        rules += [Rule(rule["host"] or ANY_HOST, path, needs_tls=needs_tls) for path in paths or [WHOLE_HOST]]
    names, paths = aliases(ingress), list(dict.fromkeys(rule.path for rule in rules if rule.host != ANY_HOST))
    yield from rules
    hosts = tuple(ingress["hosts"])
    for name in names:
        try:
            host = parse_host(name, wildcard=True)
        except Refusal as error:
            skips.add(ingress, "ignored", f"a server-alias is not routed: {error}")
            continue
        yield from (Rule(host, path, alias_of=hosts) for path in paths)
    if ingress["default_backend"]:
        yield Rule(ANY_HOST, WHOLE_HOST, is_default_backend=True)


def _is_for_traefiks_tls(ingress: Ingress) -> bool:
    annotations = ingress["annotations"]
    has_tls = annotations.get(f"{_TRAEFIK}router.tls", "").lower() == "true"
    entry_points = parse_list(annotations.get(f"{_TRAEFIK}router.entrypoints", ""))
    return "traefik" in (ingress["ingress_class"] or "traefik") and (has_tls or _are_for_tls(entry_points))


def _are_for_tls(entry_points: list[str]) -> bool:
    return bool(entry_points) and _TLS_ENTRY_POINTS.issuperset(entry_points)


def _of_route(route: GatewayRoute, protocols: dict[str, set[str]]) -> Iterator[Rule]:
    paths = [route_path(match["path"], match["path_type"]) for match in route["matches"]]
    for host, listeners in protocols.items():
        conditions: Values = {"protocols": sorted(listeners - {"TLS"})}
        if route["redirects_to_https"] and listeners == {"HTTP"}:
            conditions["cleartext_only"] = True
        yield from (Rule(host.replace("*", "**") or ANY_HOST, path, conditions) for path in paths)


def _of_traefik_route(route: TraefikRoute, skips: Skips) -> Iterator[Rule]:
    if is_internal(route):
        skips.add(route, "ignored", f"its entry point {route['entry_points'][0]} is for Traefik's own use")
        return
    conditions = _traefik_conditions(route)
    for match in route["matches"]:
        if route["kind"] == TCP_ROUTE and not match["host"]:
            skips.add(route, "ignored", "a rule takes every connection of its entry point, and has no name to route by")
            continue
        path = traefik_path(match["path"], match["path_type"], match["conditions"])
        yield Rule(
            match["host"] or ANY_HOST,
            path,
            conditions,
            exceptions=tuple(name for name in match["conditions"] if path.text and not name.startswith("Path")),
            needs_client_address=tests_the_client(match["conditions"]),
            needs_tls=route["kind"] != TCP_ROUTE and (route["tls"] or _are_for_tls(route["entry_points"])),
        )


def _traefik_conditions(route: TraefikRoute) -> Values:
    """A route for plain HTTP, often just a redirect, must not open its host's TLS route, which may be private."""
    if route["tls"] or route["kind"] == TCP_ROUTE or _TLS_ENTRY_POINTS.intersection(route["entry_points"]):
        return {}
    if route["redirects_to_https"]:
        return {"protocols": ["HTTP"], "cleartext_only": True}
    return {"protocols": ["HTTP"]} if route["entry_points"] else {}
