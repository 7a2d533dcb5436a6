# SPDX-License-Identifier: GPL-3.0-or-later
"""Turns routes into HAProxy ACLs and actions that follow the Ingress rules and stay fast at any size.

HAProxy indexes the case-sensitive `str` and `beg` patterns of one ACL line. So the host, or the host and path joined,
go into a variable once, and each line compares that with many patterns. Where there are many lines, they are grouped,
and a line of prefixes lets a request pass over each group that cannot hold its host.
"""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .._tree import Tree, rows, text

# HAProxy allows 64 words on a line.
PATTERNS_PER_LINE = 58
ANY_HOST = "*"
TIER_NOTE = "routes"

_UNGROUPED_LINES = 4
_TIER = re.compile(rf"\[pfkube1 [^\]]* {TIER_NOTE}=(exact|wild|deep|any)(\d*)[ \]]")
# The '/' among the separators keeps a Host header from passing for a host and a path.
_HOST = "req.hdr(host),field(1,:/),lower"
_WITHOUT_FIRST_LABEL = "word(2,.,0)"


class Route(NamedTuple):
    """`host` is a name, `*.zone` for one label, `**.zone` for any number of labels, or `*`."""

    host: str
    path: str
    path_type: str
    backend: str


@dataclass(frozen=True)
class _Rule:
    # Lower comes first.
    order: int
    backend: str
    test: str


def holds_routes(frontend: Tree) -> bool:
    return _TIER.search(text(frontend.get("desc"))) is not None


def tier_of(host: str) -> str:
    """Routes of one tier share a shared frontend, whose place in the list settles precedence between owners."""
    if host == ANY_HOST:
        return "any"
    if host.startswith("*"):
        return f"{'deep' if host.startswith('**') else 'wild'}{host.count('.')}"
    return "exact"


def precedence(frontend: Tree) -> tuple[int, int, bool]:
    """Other frontends, exact hosts, wildcards from the longest zone to the shortest, then rules with no host."""
    tier = _TIER.search(text(frontend.get("desc")))
    if not tier:
        return 0, 0, False
    return {"exact": 1, "any": 3}.get(tier[1], 2), -int(tier[2] or 0), tier[1] == "deep"


def chunks(items: Sequence[str], size: int) -> Iterator[Sequence[str]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def render(routes: Sequence[Route], tier: str, parent: Tree, acl_prefix: str) -> tuple[list[Tree], list[Tree]]:
    """The ACL rows and action rows for routes of one tier."""
    kind = tier.rstrip("0123456789")
    setup, rules = _by_sni(routes, kind, parent) if parent.get("type") == "https" else _by_request(routes, kind)
    acls: list[Tree] = []
    actions = [{"action": "custom", "customcustomaction": directive} for directive in setup]
    numbers = itertools.count(1)

    def acl(test: str, patterns: Sequence[str]) -> str:
        name = f"{acl_prefix}_{next(numbers)}"
        for chunk in chunks(patterns, PATTERNS_PER_LINE):
            acls.append({"name": name, "expression": "custom", "value": " ".join([test, *chunk]).strip()})
        return name

    for rule in sorted(rules, key=lambda rule: (rule.order, rule.backend, rule.test)):
        patterns = sorted(rules[rule])
        fetch, _flag, method = rule.test.partition(" -m ")
        lines = math.ceil(len(patterns) / PATTERNS_PER_LINE)
        grouped = lines > _UNGROUPED_LINES and method != "end"
        for group in chunks(patterns, PATTERNS_PER_LINE * (math.isqrt(lines) if grouped else lines)):
            names = [acl(f"{fetch} -m beg", _beginnings(group))] if grouped else []
            names.append(acl(rule.test, group))
            actions.append({"action": "use_backend", "use_backendbackend": rule.backend, "acl": " ".join(names)})
    return acls, actions


def _beginnings(patterns: Sequence[str]) -> list[str]:
    """One line of prefixes that all the patterns have, each as long as the line allows."""
    length, longest = 1, max(map(len, patterns))
    while length < longest and len({pattern[: length + 1] for pattern in patterns}) <= PATTERNS_PER_LINE:
        length += 1
    return sorted({pattern[:length] for pattern in patterns})


def _by_request(routes: Sequence[Route], kind: str) -> tuple[list[str], dict[_Rule, set[str]]]:
    subject = "txn.pfkube_zone" if kind == "wild" else "txn.pfkube_host"
    url = "txn.pfkube_path" if kind == "any" else f"{subject}_path"
    prefixes = {(route.host, route.path) for route in routes if route.path_type == "Prefix"}
    rules: dict[_Rule, set[str]] = {}
    for route in routes:
        host = _pattern(route.host)
        # The request's path gets a final '/', so that one `beg` test matches whole path elements.
        if route.path_type == "Exact":
            rule, pattern = _Rule(-(2**31), route.backend, f"var({url}) -m str"), f"{host}{route.path}/"
        elif route.path == "/":
            rule, pattern = _Rule(0, route.backend, _host_test(f"var({subject})", kind)), host
        else:
            order = -1 - sum((route.host, shorter) in prefixes for shorter in _shorter_prefixes(route.path))
            rule, pattern = _Rule(order, route.backend, f"var({url}) -m beg"), f"{host}{route.path.rstrip('/')}/"
        rules.setdefault(rule, set()).add(pattern)

    fetches = {} if kind == "any" else {subject: f"{_HOST},{_WITHOUT_FIRST_LABEL}" if kind == "wild" else _HOST}
    if any(rule.order for rule in rules):
        fetches["txn.pfkube_path"] = "path,concat(/)"
        fetches.setdefault(url, f"var({subject}),concat(,txn.pfkube_path)")
    return [f"http-request set-var({name}) {fetch}" for name, fetch in fetches.items()], rules


def _by_sni(routes: Sequence[Route], kind: str, parent: Tree) -> tuple[list[str], dict[_Rule, set[str]]]:
    offloading = {row.get("extaddr_ssl") == "yes" for row in rows(parent, "a_extaddr/item")}
    fetches = ["ssl_fc_sni,lower" if offloaded else "req.ssl_sni,lower" for offloaded in sorted(offloading)]
    rules: dict[_Rule, set[str]] = {}
    for route in routes:
        for fetch in fetches:
            test = _host_test(f"{fetch},{_WITHOUT_FIRST_LABEL}" if kind == "wild" else fetch, kind)
            rules.setdefault(_Rule(0, route.backend, test), set()).add(_pattern(route.host))
    if kind == "any" or False not in offloading:
        return [], rules
    # As actions these follow the operator's own; pfSense's SNI ACL would put its accept ahead of their rejects.
    done = "{ req.ssl_hello_type 1 }" + (" || { ssl_fc }" if True in offloading else "")
    return ["tcp-request inspect-delay 5s", f"tcp-request content accept if {done}"], rules


def _pattern(host: str) -> str:
    return "" if host == ANY_HOST else host.removeprefix("**").removeprefix("*.")


def _host_test(fetch: str, kind: str) -> str:
    return "always_true" if kind == "any" else f"{fetch} -m {'end' if kind == 'deep' else 'str'}"


def _shorter_prefixes(path: str) -> Iterator[str]:
    """Each prefix but `/` that matches whatever this one does, and loses to it: for /a/b/, /a, /a/ and /a/b."""
    for end in range(2, len(path)):
        if "/" in (path[end], path[end - 1]):
            yield path[:end]
