# SPDX-License-Identifier: GPL-3.0-or-later
"""The options of an FRR group or neighbour, and their stored form."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..._model.kind import Entry
from ..._model.marker import Marker
from ..._model.storage import ListStorage
from ..._model.switch import Switch
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.fields import Field, Table, Values, set_key, stored
from ..._schema.tree import Tree, text
from ..._schema.values import NETWORKS, Type, address_or_none, choice, flag, matching, number, parse_text, shown
from ..network.system import VIPS, interface_key
from . import peers, pools
from .frr import PEERS
from .frr_filters import OPTION_OF, chosen, filters_of, list_name, permitted, save_lists

_ON = flag("on")
_SECONDS = number(1, 65535)
_FILTER = matching(r"[A-Za-z0-9._-]{0,128}", "the name of a filter: letters, digits, '.', '_' and '-'")
SOURCE = matching(r"[ -~]{0,64}", "an interface or an address")


def _parse_remote_as(value: Any) -> str:
    word = parse_text(value)
    try:
        return word if word in ("internal", "external", "") else str(peers.ASN.parse(value))
    except Refusal as error:
        raise Refusal(f"{error}, or internal or external") from None


def peer_of(tree: Tree) -> str:
    return str(peers.PEER.decode(text(tree, "peer")))


def _is_ipv4(tree: Tree) -> bool:
    return not peers.is_group(peer_of(tree)) and ":" not in peer_of(tree)


def uses_kernel_key(tree: Tree) -> bool:
    return text(tree, "password_type").startswith(("both", "setkey"))


def _shown_if(field: Field, condition: Callable[[Tree], object]) -> Field:
    """Where the condition fails, the stored field follows from others, and is no option of this entry."""
    read = field.read
    return replace(field, read=lambda tree, draft: read(tree, draft) if read and condition(tree) else None)


def _prefix_list(direction: str) -> Field:
    key = f"prefixfilter_{direction}"
    field = stored(f"prefix_list_{direction}", key, _FILTER, off="none")
    return _shown_if(field, lambda tree: text(tree, key) != list_name(peer_of(tree), direction))


def _read_source(tree: Tree, draft: Draft) -> str | None:
    source = text(tree, "updatesource").rpartition("|")[2]
    return None if source == "default" else address_or_none(source) or source


def _write_source(tree: Tree, source: str | None, draft: Draft) -> None:
    """The GUI's choices are an interface, in one family, or a virtual IP."""
    address = address_or_none(source or "")
    known = {str(found.ip): key for key, found in peers.connected(draft)}
    for vip in draft.rows(VIPS):
        if text(vip, "mode") in ("carp", "ipalias"):
            known[address_or_none(text(vip, "subnet")) or ""] = f"_vip{text(vip, 'uniqid')}|{text(vip, 'subnet')}"
    if address and address not in known:
        raise Refusal(f"the firewall has no address {shown(address)}; give an interface, a CARP VIP or an IP alias")
    tree["updatesource"] = known[address] if address else interface_key(source, draft) if source else "default"
    tree["updatesource_type"] = "ipv6" if ":" in (address or peer_of(tree)) else "ipv4"


# Unset, it is left out: the GUI's `disabled` on a member would override its group.
_SEND_COMMUNITY = _shown_if(
    stored("send_community", "sendcommunity", choice("standard", "extended", "both", default="enabled")),
    lambda tree: text(tree, "sendcommunity") != "disabled",
)

OPTIONS = Table(
    stored("peer", "peer", peers.PEER),
    peers.SLOT.description(matching(r"[ -{}~]*", "one line of plain ASCII without '|'")),
    stored("peer_group", "peergroup", peers.GROUP, off="none"),
    stored("remote_as", "asnum", Type({"type": "str"}, _parse_remote_as)),
    Field("accept_prefixes", NETWORKS),
    Field("announce_prefixes", NETWORKS),
    pools.SHARED,
    _prefix_list("in"),
    _prefix_list("out"),
    stored("route_map_in", "routemap_in", _FILTER, off="none"),
    stored("route_map_out", "routemap_out", _FILTER, off="none"),
    stored("max_prefixes", "maximumprefix_num", number(1, 2**32 - 1)),
    _shown_if(stored("both_families", "bothaf", _ON), _is_ipv4),
    stored("keepalive", "timers_keepalive", _SECONDS),
    stored("hold_time", "timers_holdtime", peers.HOLD_TIME),
    stored("connect_retry", "timers_connect", _SECONDS),
    stored("multihop", "ebgpmultihop", peers.HOPS),
    Field("update_source", SOURCE, ("updatesource", "updatesource_type"), _read_source, _write_source),
    stored("bfd", "bfdenable", _ON),
    stored("password", "password", peers.PASSWORD),
    _shown_if(
        stored(
            "password_type", "password_type", choice("both-bidir", "both", "frr", "setkey-bidir", "setkey"), off="none"
        ),
        lambda tree: text(tree, "password"),
    ),
    stored("passive", "passive", _ON),
    stored("shutdown", "shutdown", _ON),
    stored("graceful_restart", "grmode", choice("restart", "helper", "disable"), off="default"),
    stored("next_hop_self", "nexthopself", choice("enabled", "force"), off="disabled"),
    stored("soft_reconfiguration", "softreconfigurationinbound", _ON),
    _SEND_COMMUNITY,
    *peers.CONDITIONS,
    pools.IS_CLUSTER,
    identity=["peer"],
    on="on",
    reserved=["descr"],
)


def _finish(tree: Tree, before: Tree) -> None:
    # FreeBSD signs and checks segments only with a kernel key for each direction.
    if text(tree, "password") and not chosen(tree, "password_type"):
        tree["password_type"] = "both-bidir"
    # One timer alone is a syntax error, or is dropped.
    keepalive, hold_time = text(tree, "timers_keepalive"), text(tree, "timers_holdtime")
    if hold_time.isdecimal() and not keepalive:
        set_key(tree, "timers_keepalive", str(int(hold_time) // 3))
    if keepalive.isdecimal() and not hold_time:
        set_key(tree, "timers_holdtime", str(min(int(keepalive) * 3, 65535)))


SWITCH = Switch(
    "BGP peer", "shutdown", False, True, "shutdown", lambda tree: bool(tree.get("shutdown")), peers.SLOT.marker
)
_LIST = ListStorage(PEERS, OPTIONS, peers.SLOT, peers.identity, _finish, switch=SWITCH)


class _Storage:
    """What follows from an entry's group, or lives in a prefix list, is worked out at each save."""

    def load(self, draft: Draft) -> list[Entry]:
        return [_loaded(tree, draft) for tree in draft.rows(PEERS)]

    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        def rivals() -> list[Entry]:
            return [_loaded(tree, draft) for tree in peers.of_others(draft.rows(PEERS), marker.owner)]

        entry = _LIST.build(
            values, pools.noted(pools.guarded(marker, values, draft), values, old, rivals, draft), old, draft
        )
        prefixes = {option: values[option] for option in (*OPTION_OF.values(), pools.SHARED.option) if option in values}
        return peers.Peer(entry.key, {**entry.values, **prefixes}, entry.marker, entry.stored, values.get("group_as"))

    def save(self, draft: Draft, entries: list[Entry], owner: str, scope: str) -> None:
        groups: dict[str, Tree] = {}
        trees = {}
        lists = {}
        guarded = {list_name(entry.key, "in") for entry in entries if pools.is_guarded(entry)}
        for entry in sorted(entries, key=lambda entry: peers.rank(entry.values)):
            own = peers.is_owned(entry.stored, owner, scope)
            group = groups.get(entry.values.get("peer_group", ""), {})
            trees[id(entry)] = _completed(entry, group) if own else entry.stored
            if peers.is_group(entry.key):
                groups[entry.key] = trees[id(entry)]
            if own:
                lists.update(
                    {list_name(entry.key, way): entry.values.get(OPTION_OF[way], []) for way in own_lists(entry)}
                )
        draft.put(PEERS, _groups_first([trees[id(entry)] for entry in entries], owner, scope))
        save_lists(draft, lists, guarded, Marker(owner, scope))


def _loaded(tree: Tree, draft: Draft) -> Entry:
    entry = _LIST.remembered(tree, draft)
    further = {**_prefixes(entry, draft), **pools.shared_in(entry.marker)}
    return replace(entry, values={**entry.values, **further}) if further else entry


def _prefixes(entry: Entry, draft: Draft) -> Values:
    found = {
        option: permitted(list_name(entry.key, direction), draft)
        for direction, option in OPTION_OF.items()
        if text(entry.stored, f"prefixfilter_{direction}") == list_name(entry.key, direction)
    }
    return {option: prefixes for option, prefixes in found.items() if prefixes}


def own_lists(entry: Entry) -> list[str]:
    """The directions in which the entry has a list of its own. With no outbound filter at all, it announces nothing."""
    others = set(filters_of(entry.stored, "out")) - {list_name(entry.key, "out")}
    silent = not others and not entry.values.get("peer_group")
    return [way for way, option in OPTION_OF.items() if entry.values.get(option) or (way == "out" and silent)]


def _completed(entry: Entry, group: Tree) -> Tree:
    tree, fields = entry.stored, {}
    for direction in OPTION_OF:
        key, name = f"prefixfilter_{direction}", list_name(entry.key, direction)
        if direction in own_lists(entry):
            fields[key] = name
        elif text(tree, key) == name:
            fields[key] = "none"
    # The package writes filters only into the families of an entry, and FRR speaks IPv4 with every neighbour.
    if not _is_ipv4(tree) and (not group or text(group, "bothaf")):
        fields["bothaf"] = "on"
    # The package makes a kernel key only for a neighbour that asks for one itself, even with its group's password.
    if not text(tree, "password"):
        inherits = text(group, "password") and uses_kernel_key(group)
        fields["password_type"] = group["password_type"] if inherits else "none"
    same = all(chosen(tree, key) == chosen(fields, key) for key in fields)
    return tree if same else {**tree, **fields}


def _groups_first(trees: list[Tree], owner: str, scope: str) -> list[Tree]:
    """FRR rejects a member that comes before its group. Only own entries move."""
    places = {peer_of(tree): place for place, tree in enumerate(trees)}
    moved: dict[int, float] = {}
    for place, tree in enumerate(trees):
        group = places.get(chosen(tree, "peergroup"), -1)
        if group > place and peers.is_owned(trees[group], owner, scope):
            moved.setdefault(group, place - 0.5)
        elif group > place and peers.is_owned(tree, owner, scope):
            moved[place] = group + 0.5
    return [trees[place] for place in sorted(range(len(trees)), key=lambda place: moved.get(place, place))]


STORAGE = _Storage()
