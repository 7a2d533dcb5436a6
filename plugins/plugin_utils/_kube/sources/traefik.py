# SPDX-License-Identifier: GPL-3.0-or-later
"""Traefik's IngressRoutes and IngressRouteTCPs as records."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import cast

from ..kinds import ApiKind, Raw
from ..names import identity
from ..place import Place
from ..reader import Reader
from ..selection import Selection
from .record import Record, common, sorted_names
from .source import Source, used_annotations
from .traefik_matches import Match, Unread, match_of, mentioned_hosts, require_sound
from .traefik_syntax import HTTP_MATCHERS, TCP_MATCHERS, BadRule, RuleParser

HTTP_ROUTE, TCP_ROUTE = "IngressRoute", "IngressRouteTCP"
# Those of the dashboard and the probes, which no Service leads to.
_INTERNAL_ENTRY_POINTS = {"traefik", "metrics"}
MAX_RULES = 1000
MAX_MATCHES = 2000
MAX_RULE_TEXT = 100_000
_MOST_UNREAD = 20
# The older group comes first, so that an object of the newer one replaces its namesake, as it does in Traefik.
KINDS = tuple(
    ApiKind(name, f"{name.lower()}s", group, None)
    for group in ("traefik.containo.us", "traefik.io")
    for name in (HTTP_ROUTE, TCP_ROUTE)
)


class TraefikRoute(Record):
    ingress_class: str
    entry_points: list[str]
    tls: bool
    tls_secret: str
    tls_passthrough: bool
    hosts: list[str]
    matches: list[Match]
    unread: list[Unread]
    # No rule has a Service but Traefik's empty one, which is how a route that only redirects is written.
    redirects_to_https: bool


def traefik_routes(reader: Reader, selection: Selection) -> list[TraefikRoute]:
    records: dict[tuple[str, str, str], TraefikRoute] = {}
    for kind in KINDS:
        for raw in reader.select(kind, selection):
            records[(*identity(kind, raw), kind.name)] = _record(kind, raw)
    return [records[key] for key in sorted(records)]


def _record(kind: ApiKind, raw: Raw) -> TraefikRoute:
    root = Place(raw)
    base = common(kind, root)
    spec = root["spec"].required()
    routes, tls = spec["routes"].required().at_most(MAX_RULES).each()[:MAX_RULES], spec["tls"]
    for route in routes:
        route["kind"].choice(("Rule",))
    found = list(_read_rules(kind, spec, [route["match"] for route in routes]))
    unread = [cast(Unread, one) for one in found if "reason" in one]
    matches = _unique(one for one in found if "reason" not in one)
    hosts = sorted_names(match["host"] for match in matches)
    if len(matches) > MAX_MATCHES:
        spec["routes"].complain(f"gives {len(matches):,} routes (names times paths), and the limit is {MAX_MATCHES:,}")
        unread.append({"reason": "spec.routes gives too many routes", "faulty": True, "hosts": hosts, "conditions": []})
        matches, hosts = [], []
    return {
        **base,
        "ingress_class": spec["ingressClassName"].text() or base["annotations"].get("kubernetes.io/ingress.class", ""),
        "entry_points": sorted_names(point.text() for point in spec["entryPoints"].each()),
        "tls": tls.present,
        "tls_secret": tls["secretName"].text(),
        "tls_passthrough": tls["passthrough"].flag(),
        "hosts": hosts,
        "matches": matches,
        "unread": _shortened(unread),
        "redirects_to_https": bool(routes) and all(map(_serves_nothing, routes)),
    }


def _unique(matches: Iterable[Match]) -> list[Match]:
    return list({(one["host"], one["path"], one["path_type"], *one["conditions"]): one for one in matches}.values())


def _read_rules(kind: ApiKind, spec: Place, rules: list[Place]) -> Iterator[Match | Unread]:
    texts = {rule.path: rule.required().text() for rule in rules}
    if (length := sum(map(len, texts.values()))) > MAX_RULE_TEXT:
        spec["routes"].complain(f"has {length:,} characters in its rules, and the limit is {MAX_RULE_TEXT:,}")
        yield _faulty("spec.routes is too long", " ".join(texts.values())[:MAX_RULE_TEXT])
        return
    parser = RuleParser(TCP_MATCHERS if kind.name == TCP_ROUTE else HTTP_MATCHERS)
    has_parents = bool(spec["parentRefs"].each())
    for where, text in texts.items():
        try:
            found = _read_rule(parser, text)
        except BadRule as error:
            yield _faulty(f"{where} {error}", text)
            continue
        for one in found:
            if "reason" in one:
                unread = cast(Unread, one)
                yield {**unread, "reason": f"{where} {unread['reason']}"}
            elif has_parents:
                reason = "it has parentRefs, so it gets only the requests that its parents match"
                yield {"reason": reason, "faulty": False, "hosts": [one["host"]], "conditions": one["conditions"]}
            else:
                yield one


def _read_rule(parser: RuleParser, text: str) -> list[Match | Unread]:
    alternatives = parser.parse(text)
    for test in dict.fromkeys(test for tests in alternatives for test in tests):
        require_sound(test)
    found = [one for one in map(match_of, dict.fromkeys(alternatives)) if one]
    if not found:
        raise BadRule("matches no request, since its tests exclude each other; join hosts or paths with ||")
    return found


def _faulty(reason: str, rule: str) -> Unread:
    return {"reason": reason, "faulty": True, "hosts": mentioned_hosts(rule), "conditions": []}


def _shortened(unread: list[Unread]) -> list[Unread]:
    """Those with one reason as one, and all past the first few as one more."""
    groups: dict[str, list[Unread]] = {}
    for one in unread:
        has_room = one["reason"] in groups or len(groups) < _MOST_UNREAD
        groups.setdefault(one["reason"] if has_room else "more of its rules cannot be used", []).append(one)
    return [
        {
            "reason": reason,
            "faulty": any(one["faulty"] for one in group),
            "hosts": sorted_names(host for one in group for host in one["hosts"]),
            "conditions": sorted_names(name for one in group for name in one["conditions"]),
        }
        for reason, group in groups.items()
    ]


def _serves_nothing(route: Place) -> bool:
    return {service["name"].text() for service in route["services"].each()} == {"noop@internal"}


def is_internal(route: TraefikRoute) -> bool:
    return bool(route["entry_points"]) and _INTERNAL_ENTRY_POINTS.issuperset(route["entry_points"])


def _used_part(route: TraefikRoute) -> TraefikRoute | None:
    """None for the likes of the dashboard's route, which Traefik's chart can make unasked."""
    asks_for_something = route["hosts"] or route["unread"] or used_annotations(route["annotations"])
    return route if asks_for_something or not is_internal(route) else None


TRAEFIK_ROUTES = Source(
    name="traefik_routes",
    lookup="traefik_routes",
    title="Traefik routes",
    read=traefik_routes,
    kinds=KINDS,
    on_by_default=False,
    used_part=_used_part,
)
