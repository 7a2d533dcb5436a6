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
from ..network.subnets import Network, firewall_addresses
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


def save_lists(draft: Draft, wanted: Mapping[str, list[str]], guarded: set[str], marker: Marker) -> None:
    """Brings the lists of one owner and scope to `wanted`. One that something still names is never removed.

    Those in `guarded` deny what no cluster may announce.
    """
    named = {text(tree, key) for tree in draft.rows(PEERS) for key in ("prefixfilter_in", "prefixfilter_out")}
    named.update(text(tree, key) for tree in draft.rows(ROUTE_MAPS) for key in ("prefix_match", "nexthop_pl"))
    foreign = unmarked_names(draft)
    missing = {(name, kind): wanted[name] for name in wanted if name not in foreign for kind in ("IPv4", "IPv6")}

    def built(name: str, kind: str, prefixes: list[str], before: Tree) -> Tree:
        networks = [network for network in map(ipaddress.ip_network, prefixes) if kind == f"IPv{network.version}"]
        denials = _never_learned(networks, draft) if name in guarded else []
        permits = [_permit(network, name.endswith("-in")) for network in networks]
        return _built(name, kind, [*_numbered(denials, permits, before), _DENY_THE_REST], marker, before)

    trees = []
    for tree in draft.rows(PREFIX_LISTS):
        name, kind = text(tree, "name"), text(tree, "iptype")
        if (name, kind) in missing:
            trees.append(built(name, kind, missing.pop((name, kind)), tree))
        elif name in named or not is_owned(tree, marker.owner, marker.scope):
            trees.append(tree)
    trees += [built(name, kind, prefixes, {}) for (name, kind), prefixes in missing.items()]
    draft.put(PREFIX_LISTS, trees)


def _never_learned(networks: list[Network], draft: Draft) -> list[Tree]:
    """Only the rows that these pools need, so that an ordinary list has none and does not follow the interfaces."""
    # Two halves make a default route too.
    wide = [network.supernet(new_prefix=0) for network in networks if network.prefixlen <= 1]
    denied = [{"action": "deny", "source": str(network), "le": "1"} for network in wide[:1]]
    own = {
        str(ipaddress.ip_network(one.ip)) for one in firewall_addresses(draft) for pool in networks if one.ip in pool
    }
    return denied + [{"action": "deny", "source": source} for source in sorted(own, key=address_order)]


def _permit(network: Network, inbound: bool) -> Tree:
    row = {"action": "permit", "source": str(network)}
    return {**row, "le": str(network.max_prefixlen)} if inbound and network.num_addresses > 1 else row


def _numbered(denials: list[Tree], permits: list[Tree], before: Tree) -> list[Tree]:
    """A row keeps its number where it can, so that a reload leaves it, and its routes, alone.

    Permits have the tens. Denials have the numbers between, from 1 on, and only push aside a permit that they reach.
    """
    saved = {
        (text(row, "action"), text(row, "source")): int(text(row, "seq"))
        for row in rows(before, "row")
        if text(row, "seq").isdecimal()
    }
    taken = set(saved.values())
    result: list[Tree] = []
    for group, numbers in ((denials, (seq for seq in count(1) if seq % 10)), (permits, count(10, 10))):
        floor = max((int(row["seq"]) for row in result), default=0)
        for row in group:
            seq = saved.get((row["action"], row["source"]), 0)
            if seq <= floor:
                seq = next(number for number in numbers if number > floor and number not in taken)
            result.append({"seq": str(seq), **row})
    return sorted(result, key=lambda row: int(row["seq"]))


def _built(name: str, kind: str, wanted: list[Tree], marker: Marker, before: Tree) -> Tree:
    saved = [{key: value for key, value in row.items() if value} for row in rows(before, "row")]
    if saved == wanted and is_owned(before, marker.owner, marker.scope):
        return before
    tree = {**before, "name": name, "iptype": kind, "row": wanted}
    SLOT.mark(tree, marker)
    return tree
