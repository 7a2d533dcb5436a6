# SPDX-License-Identifier: GPL-3.0-or-later
"""The requests that HAProxy would route otherwise after an adoption.

Each host and path that a rule names is tried on both configs, and so is what lies beside it, for which `*` stands.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..._schema.draft import Draft
from ..._schema.fields import Values
from ..._schema.tree import Tree, rows, text
from ..haproxy.layout import FRONTENDS, is_active, is_shared
from ..haproxy.ledger import kept_off_in, routes_in
from ..haproxy.rules import ANY_HOST, holds_routes, tier_of, wider_hosts
from .entries import KPC_TEXT
from .rules import KpcRule, rules_in

_ANY_PATH = "/*"


def _is_kpcs(frontend: Tree) -> bool:
    return frontend.get("desc") == KPC_TEXT


class _Pack:
    """One shared frontend of routes."""

    def __init__(self, frontend: Tree, draft: Draft) -> None:
        self.routes: dict[str, list[Values]] = {}
        for entry in routes_in(frontend, draft):
            self.routes.setdefault(entry.values["host"], []).append(entry.values)
        tiers = set(map(tier_of, self.routes))
        self.passed_over = {one.host for one in kept_off_in(frontend) if tier_of(one.host) not in tiers}

    def rules_for(self, host: str) -> Iterator[KpcRule]:
        """The routes of this host as kpc's rules would say them, in the order in which they are tried."""
        covering = [host, *wider_hosts(host), ANY_HOST]
        if self.passed_over.intersection(covering):
            return
        routes = [route for name in covering for route in self.routes.get(name, [])]
        for route in sorted(routes, key=lambda route: (route["path_type"] != "Exact", -len(route["path"]))):
            path = route["path"] if route["path_type"] == "Exact" else route["path"].rstrip("/")
            if path:
                yield KpcRule(route["host"], route["backend"], path, is_exact=True)
            if route["path_type"] != "Exact":
                yield KpcRule(route["host"], route["backend"], f"{path}/")


class _Router:
    """One primary frontend, with kpc's rules and with routes. The operator's own rules are not looked at."""

    def __init__(self, draft: Draft, parent: str) -> None:
        trees = draft.rows(FRONTENDS)
        self.default = next((text(tree, "backend_serverpool") for tree in trees if tree.get("name") == parent), "")
        self.members = [
            tree for tree in trees if is_active(tree) and is_shared(tree) and tree.get("primary_frontend") == parent
        ]
        self.hosts: set[str] = set()
        self._steps: list[KpcRule | _Pack] = []
        for tree in self.members:
            if holds_routes(tree):
                self._steps.append(pack := _Pack(tree, draft))
                self.hosts.update(host.replace("**", "*") for host in pack.routes)
            elif _is_kpcs(tree):
                self._steps += (rules := list(filter(None, rules_in(tree))))
                self.hosts.update(rule.host for rule in rules)

    def rules_for(self, host: str) -> list[KpcRule]:
        found: list[KpcRule] = []
        for step in self._steps:
            if isinstance(step, _Pack):
                found += step.rules_for(host)
            elif step.takes_host(host):
                found.append(step)
        return found


def changed_routing(draft: Draft) -> Iterator[str]:
    found = draft.original()
    narrowed: set[str] = set()
    for parent in sorted({text(tree, "primary_frontend") for tree in found.rows(FRONTENDS) if _is_kpcs(tree)}):
        before, after = _Router(found, parent), _Router(draft, parent)
        moved: dict[tuple[str, str], list[str]] = {}
        for host in sorted(before.hosts | after.hosts):
            for (old, new), paths in _moves(host, before, after).items():
                if not new and host in before.hosts & after.hosts - {ANY_HOST}:
                    narrowed.add(host)
                else:
                    moved.setdefault((old or before.default, new or after.default), []).append(_requests(host, paths))
        for (old, new), requests in moved.items():
            yield (
                f"On the frontend {parent}, adoption sends to {_backend(new)} what went to {_backend(old)}: "
                f"{', '.join(requests)}."
            )
        yield from _not_compared(parent, before, after)
    if narrowed:
        yield (
            f"Routing narrows to the Ingress's own paths, which kpc ignored, for: {', '.join(sorted(narrowed))}. "
            "To forward these hosts whole, set pfsense_ingress_whole_hosts=true."
        )


def _moves(host: str, before: _Router, after: _Router) -> dict[tuple[str, str], list[str]]:
    """By the backends that the rules choose before and after, the paths for which that makes a difference."""
    old_rules, new_rules = before.rules_for(host), after.rules_for(host)
    paths = {_ANY_PATH, *(rule.path + ("" if rule.is_exact else "*") for rule in old_rules + new_rules if rule.path)}
    moves: dict[tuple[str, str], list[str]] = {}
    for path in sorted(paths):
        old, new = (
            next((rule.backend for rule in rules if rule.takes_path(path)), "") for rules in (old_rules, new_rules)
        )
        if (old or before.default) != (new or after.default):
            moves.setdefault((old, new), []).append(path)
    return moves


def _requests(host: str, paths: list[str]) -> str:
    name = "any other host" if host == ANY_HOST else host
    return name if paths == [_ANY_PATH] else f"{name} ({' '.join(paths)})"


def _backend(name: str) -> str:
    return f"the backend {name}" if name else "no backend"


def _not_compared(parent: str, before: _Router, after: _Router) -> Iterator[str]:
    staying = {text(tree, "name") for tree in after.members}
    follows_a_retired_one = False
    for tree in before.members:
        name = text(tree, "name")
        if _is_kpcs(tree) and name not in staying:
            follows_a_retired_one = True
            if None in rules_in(tree):
                yield f"Adoption removes kpc's frontend {name}, whose rules it cannot compare. --diff shows them."
        elif follows_a_retired_one and not _is_kpcs(tree) and not holds_routes(tree) and _may_route(tree, after.hosts):
            yield (
                f"On the frontend {parent}, the rules of the shared frontend {name} came after kpc's, and come "
                "before the routes. A request that both match now follows those rules."
            )


def _may_route(frontend: Tree, hosts: set[str]) -> bool:
    """False if it has no such rule, or only plain ones for other hosts."""
    actions = [row for row in rows(frontend, "a_actionitems/item") if row.get("action") == "use_backend"]
    acls = rows(frontend, "ha_acls/item")
    if not all(text(row, "acl") and "!" not in text(row, "acl") for row in actions):
        return True
    if not all(acl.get("expression") in ("host_matches", "ssl_sni_matches") and not acl.get("not") for acl in acls):
        return bool(actions)
    named = (host for acl in acls for host in text(acl, "value").lower().split())
    return bool(actions) and any(hosts.intersection([host, *wider_hosts(host), ANY_HOST]) for host in named)
