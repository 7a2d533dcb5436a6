# SPDX-License-Identifier: GPL-3.0-or-later
"""The routes of one parent as a table, which a running HAProxy can take in place of its ACLs.

A running process cannot gain a rule, but it can gain entries in a map. So a few fixed rules look each request up in two
maps that start empty. The table decides as `rules.render` does, for all the shared frontends together. A host gives a
backend, or the name of a list of paths. Each key has the table's tag, so a request sees one table from start to end.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ..._model.marker import digest
from ..._schema.tree import Tree
from .rules import (
    ANY_HOST,
    CLIMBING,
    HOST,
    TABLE_TAG,
    WITHOUT_FINAL_DOT,
    WITHOUT_FIRST_LABEL,
    Route,
    ranked_paths,
    sni_fetches,
    tier_of,
    wider_hosts,
)

# Two spellings of a file that is always there and empty. Suffixes are tried one by one, so they have their own.
KEYS, SUFFIXES = "/dev/./null", "/dev/././null"
_FOUND, _PATH = "txn.pfkube_to", "txn.pfkube_rest"
# Stands for any label that nothing names.
_OTHER = "\0"
# Stands for the tag until that is known.
_TAG = "\1"
# Paths of wider routes are repeated for each host that has paths of its own.
_MAX_GROWTH, _ALWAYS_FITS = 8, 2000


class Layer(NamedTuple):
    """One shared frontend."""

    tier: str
    routes: Sequence[Route]
    kept_off: Collection[str]


class _Paths(NamedTuple):
    """By pattern, the order and backend of one host's rule. The prefix "" is the whole host."""

    exact: dict[str, tuple[int, str]]
    prefixes: dict[str, tuple[int, str]]


# The rules that a host meets, in order, and for each whether a path that climbs is denied its prefixes.
_Chain = list[tuple[_Paths, bool]]


class _Decisions:
    def __init__(self, layers: Sequence[Layer], sees_paths: bool) -> None:
        self._layers = [(layer, _paths_by_host(layer.routes, sees_paths)) for layer in layers]
        self._lists: dict[frozenset[tuple[str, str]], str] = {}
        self.path_entries: list[str] = []

    def value(self, host: str, only_hostless: bool = False) -> str:
        chain = self._chain(host, only_hostless)
        if chain and not chain[0][0].exact and chain[0][0].prefixes.keys() == {""}:
            return chain[0][0].prefixes[""][1]
        patterns = {pattern for paths, _confined in chain for pattern in paths.prefixes}
        patterns |= {f"{pattern}?" for paths, _confined in chain for pattern in paths.exact}
        entries = frozenset(
            (f"{'c' if climbs else 'n'}{pattern}", backend)
            for pattern in patterns
            for climbs in (False, True)
            if (backend := _backend(chain, pattern, climbs))
        )
        if entries not in self._lists:
            self._lists[entries] = name = f"={_TAG}:{len(self._lists)}:"
            self.path_entries += [f"{name}{key} {backend}" for key, backend in sorted(entries)]
        return self._lists[entries]

    def _chain(self, host: str, only_hostless: bool) -> _Chain:
        names, chain = [host, *wider_hosts(host)], []
        for layer, by_host in self._layers:
            paths = next((by_host[name] for name in ([] if only_hostless else names) if name in by_host), None)
            paths = paths or by_host.get(ANY_HOST)
            kept_off = {tier_of(name) for name in names if name in layer.kept_off}
            if paths and kept_off <= {layer.tier}:
                chain.append((paths, bool(kept_off)))
                if "" in paths.prefixes:
                    break
        return chain


def _paths_by_host(routes: Sequence[Route], sees_paths: bool) -> dict[str, _Paths]:
    found = {route.host: _Paths({}, {}) for route in routes}
    for route, order, pattern in ranked_paths(routes) if sees_paths else ((route, 0, "") for route in routes):
        paths = found[route.host]
        rules = paths.exact if sees_paths and route.path_type == "Exact" else paths.prefixes
        rules[pattern] = min(rules.get(pattern, (order, route.backend)), (order, route.backend))
    return found


def _backend(chain: _Chain, pattern: str, climbs: bool) -> str:
    """For the paths whose longest pattern is this one. A final '?' marks an exact path."""
    prefixes = ["", *(pattern[: end + 1] for end, character in enumerate(pattern) if character == "/")]
    for paths, is_confined in chain:
        if pattern.endswith("?") and pattern[:-1] in paths.exact:
            return paths.exact[pattern[:-1]][1]
        allowed = [""] if climbs and is_confined else prefixes
        if rules := [paths.prefixes[prefix] for prefix in allowed if prefix in paths.prefixes]:
            return min(rules)[1]
    return ""


def table(parent: Tree, layers: Sequence[Layer]) -> Tree | None:
    """The tag, and the lines of each map. None if it would be far larger than the routes."""
    decisions = _Decisions(layers, sees_paths=parent.get("type") == "http")
    named = {host for layer in layers for host in (*layer.kept_off, *(route.host for route in layer.routes))}
    # Only a rule with no host takes a name with a final dot, and not that of a host which is kept off it.
    dotted = {host for layer in layers if layer.tier == "any" for host in layer.kept_off}
    most = _ALWAYS_FITS + _MAX_GROWTH * sum(len(layer.routes) for layer in layers)
    maps: dict[str, list[str]] = {KEYS: [], SUFFIXES: []}
    for hosts, only_hostless in ((named - {ANY_HOST}, False), (dotted, True)):
        # The first suffix that matches wins.
        for host in sorted(hosts, key=lambda host: (-len(host), host)):
            file, key, example = _key(host, "." * only_hostless)
            maps[file].append(f"{key} {decisions.value(example, only_hostless)}")
            if len(decisions.path_entries) > most:
                return None
    maps[KEYS] += [f"/other{_TAG} {decisions.value(_OTHER)}", *decisions.path_entries]
    texts = {file: "".join(f"{line}\n" for line in lines) for file, lines in maps.items()}
    tag = digest(parent["name"], *texts.values(), length=12)
    return {"tag": tag, "maps": {file: text.replace(_TAG, tag) for file, text in texts.items()}}


def _key(host: str, dot: str) -> tuple[str, str, str]:
    """The map, the key, and a host that only this key stands for."""
    if host.startswith("**."):
        return SUFFIXES, f"{host[2:]}/{dot}{_TAG}", f"{_OTHER}.{_OTHER}{host[2:]}"
    if host.startswith("*."):
        return KEYS, f"{host[2:]}/*{dot}{_TAG}", f"{_OTHER}{host[1:]}"
    return KEYS, f"{host}/{dot}{_TAG}", host


def lookup_rows(parent: Tree) -> tuple[list[Tree], list[Tree]]:
    """The ACL rows and action rows. They are all conditions, so that a request pays for no more than it needs."""
    is_http = parent.get("type") == "http"
    # The last header, as in the ACLs' variable. A condition would try each.
    fetches = [HOST.replace("(host)", "(host,-1)")] if is_http else sni_fetches(parent)
    acls = {
        "loaded": [f"str(tag:{parent['name']}),map_str({KEYS}),set-var({TABLE_TAG}) -m found"],
        "host": [*_host_lookups(fetches), _lookup(f"str(/other),concat(,{TABLE_TAG})", f"map_str({KEYS})")],
        "paths": [f"var({_FOUND}) -m beg ="],
    }
    conditions = ["loaded host !paths"]
    if is_http:
        acls["climbs"] = [f"path,concat(/?),set-var({_PATH}) {CLIMBING}"]
        for name, letter in (("climbing", "c"), ("path", "n")):
            acls[name] = [_lookup(f"var({_FOUND}),concat({letter},{_PATH})", f"map_beg({KEYS})")]
        conditions += ["paths climbs climbing", "paths !climbs path"]
    rows = [
        {"name": f"pfkube_table_{name}", "expression": "custom", "value": test} for name in acls for test in acls[name]
    ]
    return rows, [
        {"action": "use_backend", "use_backendbackend": f"%[var({_FOUND})]", "acl": _in_full(condition)}
        for condition in conditions
    ]


def _host_lookups(fetches: Sequence[str]) -> Iterator[str]:
    for dot, trimmed in (("", ""), (".", f",{WITHOUT_FINAL_DOT}")):
        for cut, star, converter in (
            ("", "", f"map_str({KEYS})"),
            (f",{WITHOUT_FIRST_LABEL}", "*", f"map_str({KEYS})"),
            ("", "", f"map_end({SUFFIXES})"),
        ):
            for fetch in fetches:
                yield _lookup(f"{fetch}{trimmed}{cut},concat(/{star}{dot},{TABLE_TAG})", converter)


def _lookup(key: str, converter: str) -> str:
    return f"{key},{converter},set-var({_FOUND}) -m found"


def _in_full(condition: str) -> str:
    return " ".join(f"{'!' * name.startswith('!')}pfkube_table_{name.lstrip('!')}" for name in condition.split())
