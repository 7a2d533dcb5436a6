# SPDX-License-Identifier: GPL-3.0-or-later
"""The prefix lists behind `accept_prefixes` and `announce_prefixes`.

A peer names one list for both address families, so each list is stored twice under one name: for IPv4 and for IPv6.
"""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from itertools import count

from ..._model.marker import Marker
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.tree import Tree, rows, text
from ..._schema.values import address_order, parse_network
from .frr import FILTERS, PEERS, PREFIX_LISTS, ROUTE_MAPS
from .peers import SLOT, is_owned

OPTION_OF = {"in": "accept_prefixes", "out": "announce_prefixes"}
# To FRR an empty list permits everything, and a reload removes rows before it adds any.
_DENY_THE_REST = {"seq": "1000000", "action": "deny", "any": "on"}


def list_name(peer: str, direction: str) -> str:
    return f"pfkube-{peer.replace(':', '_')}-{direction}"


def chosen(tree: Tree, key: str) -> str:
    """The GUI saves `none` for a choice that is not made."""
    return "" if text(tree, key) == "none" else text(tree, key)


def filters_of(tree: Tree, direction: str) -> list[str]:
    return [chosen(tree, key) for key in FILTERS if key.endswith(f"_{direction}") and chosen(tree, key)]


def permitted(name: str, draft: Draft) -> list[str]:
    found = set()
    for tree in draft.rows(PREFIX_LISTS):
        for row in rows(tree, "row") if text(tree, "name") == name else []:
            try:
                if text(row, "action") == "permit" and not text(row, "any"):
                    found.add(parse_network(text(row, "source")))
            except Refusal:
                continue
    return sorted(found, key=address_order)


def unmarked_names(draft: Draft) -> set[str]:
    return {text(tree, "name") for tree in draft.rows(PREFIX_LISTS) if not SLOT.marker(tree)}


def save_lists(draft: Draft, wanted: Mapping[str, list[str]], marker: Marker) -> None:
    """Brings the lists of one owner and scope to `wanted`. One that something still names is never removed."""
    named = {text(tree, key) for tree in draft.rows(PEERS) for key in ("prefixfilter_in", "prefixfilter_out")}
    named.update(text(tree, key) for tree in draft.rows(ROUTE_MAPS) for key in ("prefix_match", "nexthop_pl"))
    foreign = unmarked_names(draft)
    missing = {(name, kind): wanted[name] for name in wanted if name not in foreign for kind in ("IPv4", "IPv6")}
    trees = []
    for tree in draft.rows(PREFIX_LISTS):
        name, kind = text(tree, "name"), text(tree, "iptype")
        if (name, kind) in missing:
            trees.append(_built(name, kind, missing.pop((name, kind)), marker, tree))
        elif name in named or not is_owned(tree, marker.owner, marker.scope):
            trees.append(tree)
    trees += [_built(name, kind, prefixes, marker, {}) for (name, kind), prefixes in missing.items()]
    draft.put(PREFIX_LISTS, trees)


def _built(name: str, kind: str, prefixes: list[str], marker: Marker, before: Tree) -> Tree:
    # A prefix keeps its number, so that a reload leaves its row, and its routes, alone.
    numbers = {text(row, "source"): text(row, "seq") for row in rows(before, "row") if text(row, "seq").isdecimal()}
    free = (str(seq) for seq in count(10, 10) if str(seq) not in numbers.values())
    permits = []
    for prefix in prefixes:
        network = ipaddress.ip_network(prefix)
        if kind == f"IPv{network.version}":
            row = {"seq": numbers.get(prefix) or next(free), "action": "permit", "source": prefix}
            within = name.endswith("-in") and network.prefixlen < network.max_prefixlen
            permits.append({**row, "le": str(network.max_prefixlen)} if within else row)
    wanted = [*sorted(permits, key=lambda row: int(row["seq"])), _DENY_THE_REST]
    saved = [{key: value for key, value in row.items() if value} for row in rows(before, "row")]
    if saved == wanted and is_owned(before, marker.owner, marker.scope):
        return before
    tree = {**before, "name": name, "iptype": kind, "row": wanted}
    SLOT.mark(tree, marker)
    return tree
