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
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..._schema.tree import Tree, rows, text

# HAProxy allows 64 words on a line.
PATTERNS_PER_LINE = 58
ANY_HOST = "*"
CHALLENGES = "/.well-known/acme-challenge/"
TIER_NOTE, DELAY_NOTE, SNI_NOTE, TABLE_NOTE = "routes", "delay", "sni", "table"
# Set once the running process has a table for the frontend. The rules written here then give way.
TABLE_TAG = "txn.pfkube_table"
_REPLACED = {"name": "pfkube_replaced", "expression": "custom", "value": f"var({TABLE_TAG}) -m found"}
_UNLESS_REPLACED = f" !{_REPLACED['name']}"
DELAY, ACCEPT_HELLO = "tcp-request inspect-delay 5s", "tcp-request content accept if { req.ssl_hello_type 1 }"

_UNGROUPED_LINES = 4
_TIER = re.compile(rf"\[pfkube1 [^\]]* {TIER_NOTE}=(exact|wild|deep|any)(\d*)[ \]]")
_DELAY_MARKER = re.compile(rf"\[pfkube1 [^\]]* {DELAY_NOTE}=sni[ \]]")
_SNI_MARKER = re.compile(rf"\[pfkube1 [^\]]* {SNI_NOTE}=list[ \]]")
_TABLE_MARKER = re.compile(rf"\[pfkube1 [^\]]* {TABLE_NOTE}=routes[ \]]")
# `hdr` splits at commas, and would take `Host: private:80,public` for another host than the cluster does.
_HOST_HEADER, _EARLIER_HOST_HEADER = "req.fhdr(host)", "req.hdr(host)"
# The '/' among the separators keeps a Host header from passing for a host and a path.
HOST = f"{_HOST_HEADER},field(1,:/),lower"
# A controller takes a name with a final dot as the same host, and resolves `..` in a path.
WITHOUT_FINAL_DOT = "rtrim(.)"
CLIMBING = "-m reg -i (/|%2f)([.]|%2e)([.]|%2e)"
WITHOUT_FIRST_LABEL = "word(2,.,0)"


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
    # For a path under a wildcard of any depth, whose host cannot be part of the pattern.
    zone: str = ""


def holds_routes(frontend: Tree) -> bool:
    return _TIER.search(text(frontend.get("desc"))) is not None


def holds_delay(frontend: Tree) -> bool:
    return _DELAY_MARKER.search(text(frontend.get("desc"))) is not None


def holds_sni_list(frontend: Tree) -> bool:
    return _SNI_MARKER.search(text(frontend.get("desc"))) is not None


def holds_table(frontend: Tree) -> bool:
    return _TABLE_MARKER.search(text(frontend.get("desc"))) is not None


def follows_routes(frontend: Tree) -> bool:
    """Whether it goes with the last routes that need it."""
    return holds_delay(frontend) or holds_sni_list(frontend) or holds_table(frontend)


def is_generated(frontend: Tree) -> bool:
    return holds_routes(frontend) or follows_routes(frontend)


def without_delay(frontend: Tree) -> Tree:
    """Version 0.1 gave a delay to each shared frontend that routes by SNI."""
    actions = rows(frontend, "a_actionitems/item")
    others = [row for row in actions if row.get("customcustomaction") != DELAY]
    return frontend if len(others) == len(actions) else {**frontend, "a_actionitems": {"item": others}}


def gives_way(frontend: Tree) -> bool:
    """Whether a table can replace its rules."""
    return any(row.get("name") == _REPLACED["name"] for row in rows(frontend, "ha_acls/item"))


def with_condition_apart(action: Tree) -> Tree:
    """Where a backend is transparent, pfSense adds an address family to each action, and would write a second `if`."""
    directive, _if, condition = text(action, "customcustomaction").partition(" if ")
    return {**action, "customcustomaction": directive, "acl": condition} if condition else action


def with_condition_inside(action: Tree) -> Tree:
    """Undoes that."""
    line = f"{text(action, 'customcustomaction')} if {text(action, 'acl')}"
    is_apart = action.get("acl") and line.startswith(ACCEPT_HELLO)
    return {"action": "custom", "customcustomaction": line} if is_apart else action


def as_version_0_1_wrote_it(frontend: Tree) -> Tree:
    acls = [row for row in rows(frontend, "ha_acls/item") if row.get("name") != _REPLACED["name"]]
    actions = [
        {
            key: value.replace(_HOST_HEADER, _EARLIER_HOST_HEADER).removesuffix(_UNLESS_REPLACED)
            for key, value in with_condition_inside(row).items()
        }
        for row in rows(frontend, "a_actionitems/item")
    ]
    return {**frontend, "ha_acls": acls and {"item": acls}, "a_actionitems": actions and {"item": actions}}


def tier_of(host: str) -> str:
    """Routes of one tier share a shared frontend, whose place in the list settles precedence between owners."""
    if host == ANY_HOST:
        return "any"
    if host.startswith("*"):
        return f"{'deep' if host.startswith('**') else 'wild'}{host.count('.')}"
    return "exact"


def wider_hosts(host: str) -> list[str]:
    """The wildcards that cover all that this host or wildcard does."""
    first, *labels = host.split(".")
    zones = [".".join(labels[start:]) for start in range(len(labels))]
    one_label = [] if first.startswith("*") else [f"*.{zone}" for zone in zones[:1]]
    return [wider for wider in (*one_label, *(f"**.{zone}" for zone in zones)) if wider != host]


def precedence(frontend: Tree) -> tuple[int, int, bool]:
    """Other frontends, exact hosts, wildcards from the longest zone to the shortest, then rules with no host."""
    tier = _TIER.search(text(frontend.get("desc")))
    if not tier:
        return 0, 0, False
    return {"exact": 1, "any": 3}.get(tier[1], 2), -int(tier[2] or 0), tier[1] == "deep"


def chunks(items: Sequence[str], size: int) -> Iterator[Sequence[str]]:
    return (items[start : start + size] for start in range(0, len(items), size))


class _Rows:
    """The ACL rows and action rows of one shared frontend."""

    def __init__(self, prefix: str) -> None:
        self.prefix, self._numbers = prefix, itertools.count(1)
        self.acls: list[Tree] = []
        self.actions: list[Tree] = []

    def acl(self, tests: Mapping[str, Sequence[str]]) -> str:
        """The name of a new ACL that holds if any test finds one of its patterns."""
        name = f"{self.prefix}_{next(self._numbers)}"
        for test, patterns in tests.items():
            for chunk in chunks(patterns, PATTERNS_PER_LINE):
                self.acls.append({"name": name, "expression": "custom", "value": " ".join([test, *chunk]).strip()})
        return name

    def directive(self, line: str, *conditions: str) -> None:
        condition = {"acl": " ".join(conditions)} if conditions else {}
        self.actions.append({"action": "custom", "customcustomaction": line, **condition})

    def use_backend(self, backend: str, *conditions: str) -> None:
        condition = " ".join(conditions) + _UNLESS_REPLACED
        self.actions.append({"action": "use_backend", "use_backendbackend": backend, "acl": condition})


def render(
    routes: Sequence[Route], kept_off: Collection[str], tier: str, parent: Tree, acl_prefix: str
) -> tuple[list[Tree], list[Tree]]:
    """The ACL rows and action rows for routes of one tier.

    A `kept_off` host of another tier is passed over. One of this tier is served only within its routed paths.
    """
    kind, written = tier.rstrip("0123456789"), _Rows(acl_prefix)
    if parent.get("type") == "https":
        setup, rules = _by_sni(routes, kind, parent, needs_name=kind != "any" or bool(kept_off))
        asked = [f"{fetch},{WITHOUT_FINAL_DOT}" for fetch in sni_fetches(parent)]
    else:
        setup, rules = _by_request(routes, kind)
        setup += [f"http-request set-var(txn.pfkube_asked) {HOST},{WITHOUT_FINAL_DOT}"] if kept_off else []
        asked = ["var(txn.pfkube_asked)"]
    for line in setup:
        written.directive(line)

    passed_over = [host for host in kept_off if tier_of(host) != tier]
    confined = [host for host in kept_off if tier_of(host) == tier]
    not_kept_off = [f"!{written.acl(_host_tests(asked, passed_over))}"] if passed_over else []
    not_climbing = []
    if confined and parent.get("type") != "https":
        flag = f"txn.{acl_prefix}_climbs"
        climbing = written.acl(_host_tests(asked, confined)), written.acl({f"path {CLIMBING}": [""]})
        written.directive(f"http-request set-var({flag}) bool(true)", *climbing)
        not_climbing = [f"!{written.acl({f'var({flag}) -m found': ['']})}"]

    for rule in sorted(rules, key=lambda rule: (rule.order, rule.backend, rule.test, rule.zone)):
        patterns = sorted(rules[rule])
        fetch, _flag, method = rule.test.partition(" -m ")
        lines = math.ceil(len(patterns) / PATTERNS_PER_LINE)
        grouped = lines > _UNGROUPED_LINES and method != "end"
        for group in chunks(patterns, PATTERNS_PER_LINE * (math.isqrt(lines) if grouped else lines)):
            names = [written.acl({f"{fetch} -m beg": _beginnings(group)})] if grouped else []
            names += [written.acl({"var(txn.pfkube_host) -m end": [rule.zone]})] if rule.zone else []
            names += [written.acl({rule.test: group}), *not_kept_off, *(not_climbing if method == "beg" else [])]
            written.use_backend(rule.backend, *names)
    return [*written.acls, dict(_REPLACED)], written.actions


def _host_tests(fetches: Sequence[str], hosts: Sequence[str]) -> dict[str, list[str]]:
    tests: dict[str, list[str]] = {}
    for host in sorted(hosts):
        for fetch in fetches:
            tests.setdefault(_name_test(fetch, tier_of(host).rstrip("0123456789")), []).append(_pattern(host))
    return tests


def _beginnings(patterns: Sequence[str]) -> list[str]:
    """One line of prefixes that all the patterns have, each as long as the line allows."""
    length, longest = 1, max(map(len, patterns))
    while length < longest and len({pattern[: length + 1] for pattern in patterns}) <= PATTERNS_PER_LINE:
        length += 1
    return sorted({pattern[:length] for pattern in patterns})


def ranked_paths(routes: Sequence[Route]) -> Iterator[tuple[Route, int, str]]:
    """Each route with its order, lowest first, and its path's pattern, which is empty for the whole host.

    The request's path gets a final '/', so that one `beg` test matches whole path elements.
    """
    prefixes = {(route.host, route.path) for route in routes if route.path_type == "Prefix"}
    for route in routes:
        if route.path_type == "Exact":
            yield route, -(2**31), f"{route.path}/"
        elif route.path == "/":
            yield route, 0, ""
        else:
            order = -1 - sum((route.host, shorter) in prefixes for shorter in _shorter_prefixes(route.path))
            yield route, order, f"{route.path.rstrip('/')}/"


def _by_request(routes: Sequence[Route], kind: str) -> tuple[list[str], dict[_Rule, set[str]]]:
    subject = "txn.pfkube_zone" if kind == "wild" else "txn.pfkube_host"
    url = "txn.pfkube_path" if kind in ("any", "deep") else f"{subject}_path"
    rules: dict[_Rule, set[str]] = {}
    for route, order, path in ranked_paths(routes):
        host = _pattern(route.host)
        start, zone = ("", host) if kind == "deep" else (host, "")
        if path:
            method = "str" if route.path_type == "Exact" else "beg"
            rule, pattern = _Rule(order, route.backend, f"var({url}) -m {method}", zone), start + path
        else:
            rule, pattern = _Rule(order, route.backend, _host_test(f"var({subject})", kind)), host
        rules.setdefault(rule, set()).add(pattern)

    fetches = {} if kind == "any" else {subject: f"{HOST},{WITHOUT_FIRST_LABEL}" if kind == "wild" else HOST}
    if any(rule.order for rule in rules):
        fetches["txn.pfkube_path"] = "path,concat(/)"
        fetches.setdefault(url, f"var({subject}),concat(,txn.pfkube_path)")
    return [f"http-request set-var({name}) {fetch}" for name, fetch in fetches.items()], rules


def _offloading(parent: Tree) -> set[bool]:
    return {row.get("extaddr_ssl") == "yes" for row in rows(parent, "a_extaddr/item")}


def sni_fetches(parent: Tree) -> list[str]:
    return ["ssl_fc_sni,lower" if offloaded else "req.ssl_sni,lower" for offloaded in sorted(_offloading(parent))]


def _by_sni(
    routes: Sequence[Route], kind: str, parent: Tree, needs_name: bool
) -> tuple[list[str], dict[_Rule, set[str]]]:
    offloading = _offloading(parent)
    rules: dict[_Rule, set[str]] = {}
    for fetch in sni_fetches(parent):
        for route in routes:
            rules.setdefault(_Rule(0, route.backend, _name_test(fetch, kind)), set()).add(_pattern(route.host))
    if not needs_name or False not in offloading:
        return [], rules
    # As an action this follows the operator's own; pfSense's SNI ACL would put its accept ahead of their rejects.
    return [ACCEPT_HELLO + (" || { ssl_fc }" if True in offloading else "")], rules


def _pattern(host: str) -> str:
    return "" if host == ANY_HOST else host.removeprefix("**").removeprefix("*.")


def _name_test(fetch: str, kind: str) -> str:
    """As `_host_test`, for a fetch that gives the whole name."""
    return _host_test(f"{fetch},{WITHOUT_FIRST_LABEL}" if kind == "wild" else fetch, kind)


def _host_test(fetch: str, kind: str) -> str:
    return "always_true" if kind == "any" else f"{fetch} -m {'end' if kind == 'deep' else 'str'}"


def _shorter_prefixes(path: str) -> Iterator[str]:
    """Each prefix but `/` that matches whatever this one does, and loses to it: for /a/b/, /a, /a/ and /a/b."""
    for end in range(2, len(path)):
        if "/" in (path[end], path[end - 1]):
            yield path[:end]
