# SPDX-License-Identifier: GPL-3.0-or-later
"""The options of an OpenBGPD group or neighbour, and their stored form in the package's two lists."""

from __future__ import annotations

import ipaddress
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..._model.followed import MOVED
from ..._model.kind import Entry
from ..._model.marker import SOURCE, Marker
from ..._model.storage import ListStorage
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.fields import EXTRA, Field, Table, Values, list_of_rows, set_key, stored
from ..._schema.tree import Tree, rows, text
from ..._schema.values import BOOL, MAPPING, NETWORKS, Type, address_or_none, choice, matching, number
from ..network.system import interface_key
from . import peers, pools

GROUPS, NEIGHBORS = "installedpackages/openbgpdgroups/config", "installedpackages/openbgpdneighbors/config"
# A neighbour's description has no room for the source. A GUI save drops this field, and the next run puts it back.
SOURCE_KEY = "pfkube_source"
_MOVED_KEY = "pfkube_moved"

_WORDS = matching(r"[ -z|~]*", "one line of plain ASCII without braces")
_ANNOUNCE = choice("none", "self", "default-route", "all")
_NAMED = ("remote-as", "local-address", "multihop", "holdtime", "max-prefix", "passive")
_ANNOUNCEMENTS = tuple(f"announce {word}" for word in _ANNOUNCE.spec["choices"])


def _replace_rows(tree: Tree, concerned: Callable[[str], bool], pairs: list[tuple[str, str]]) -> None:
    kept = [row for row in rows(tree, "row") if not concerned(text(row, "parameters"))]
    set_key(
        tree, "row", kept + [{"parameters": name, **({"parmvalue": value} if value else {})} for name, value in pairs]
    )


def parameters_of(tree: Tree) -> list[tuple[str, str]]:
    """The GUI saves an empty row for a neighbour that has none."""
    return [(text(row, "parameters"), text(row, "parmvalue")) for row in rows(tree, "row") if text(row, "parameters")]


def _parameter(option: str, name: str, type: Type) -> Field:
    def read(tree: Tree, draft: Draft) -> Any:
        value = dict(parameters_of(tree)).get(name)
        return None if value is None else True if type is BOOL else type.decode(value)

    def write(tree: Tree, value: Any, draft: Draft) -> None:
        pairs = [] if value is None else [(name, "" if type is BOOL else type.encode(value))]
        _replace_rows(tree, lambda found: found == name, pairs)

    return Field(option, type, ("row",), read, write)


def _read_announce(tree: Tree, draft: Draft) -> str | None:
    return next((name.split()[1] for name, _value in parameters_of(tree) if name in _ANNOUNCEMENTS), None)


def _write_announce(tree: Tree, word: str | None, draft: Draft) -> None:
    _replace_rows(tree, _ANNOUNCEMENTS.__contains__, [(f"announce {word}", "")] if word else [])


def is_free(name: str) -> bool:
    return name not in _NAMED + _ANNOUNCEMENTS


def _read_free(tree: Tree, draft: Draft) -> list[Values]:
    return [
        {"name": name, **({"value": value} if value else {})} for name, value in parameters_of(tree) if is_free(name)
    ]


def _write_free(tree: Tree, given: list[Values] | None, draft: Draft) -> None:
    _replace_rows(tree, is_free, [(row["name"], row.get("value", "")) for row in given or []])


_PARAMETERS = list_of_rows(Table(Field("name", _WORDS), Field("value", _WORDS), identity=["name"]))
_ADDRESS_OR_INTERFACE = replace(_WORDS, decode=lambda stored: address_or_none(stored) or stored)

GROUP_OPTIONS = Table(stored("peer", "name", peers.PEER), stored("remote_as", "remoteas", peers.ASN))
NEIGHBOR_OPTIONS = Table(
    stored("peer", "neighbor", peers.PEER),
    stored("peer_group", "groupname", peers.GROUP),
    _parameter("remote_as", "remote-as", peers.ASN),
    _parameter("hold_time", "holdtime", peers.HOLD_TIME),
    _parameter("multihop", "multihop", peers.HOPS),
    _parameter("update_source", "local-address", _ADDRESS_OR_INTERFACE),
    _parameter("max_prefixes", "max-prefix", number(1, 2**32 - 1)),
    _parameter("passive", "passive", BOOL),
    Field("announce", _ANNOUNCE, ("row",), _read_announce, _write_announce),
    stored("password", "md5sigpass", peers.PASSWORD),
    stored("md5_key", "md5sigkey", matching(r"(?:[0-9A-Fa-f]{2}){0,80}", "pairs of hexadecimal digits", secret=True)),
    Field("parameters", _PARAMETERS, ("row",), _read_free, _write_free),
)
# The package has no place for these, so a group's marker notes them.
POOLS = (Field("pools", NETWORKS), pools.SHARED)
OPTIONS = Table(*NEIGHBOR_OPTIONS.fields.values(), *POOLS, *peers.CONDITIONS, Field(EXTRA, MAPPING), identity=["peer"])
_GROUP_LIST = ListStorage(GROUPS, GROUP_OPTIONS, peers.SLOT, peers.identity)
_NEIGHBOR_LIST = ListStorage(NEIGHBORS, NEIGHBOR_OPTIONS, peers.SLOT, peers.identity)


def _local_address(values: Values, draft: Draft) -> str | None:
    """The package's default is an IPv4 address, so an IPv6 neighbour always needs its own."""
    peer, source = ipaddress.ip_address(values["peer"]), values.get("update_source", "")
    if address_or_none(source):
        if (":" in source) != (peer.version == 6):
            raise Refusal(f"update_source {source} is of the other address family; give an IPv{peer.version} address")
        return address_or_none(source)
    if not source and peer.version == 4:
        return None
    wanted = source and interface_key(source, draft)
    for key, address in peers.connected(draft):
        if address.version == peer.version and (key == wanted if wanted else peer in address.network):
            return str(address.ip)
    raise Refusal(f"no interface has a static IPv{peer.version} address for it; give an address as update_source")


def _annotated(entry: Entry) -> Entry:
    """With the source of a marked neighbour, or the description of any other, by which adoption knows it."""
    source, description = text(entry.stored, SOURCE_KEY), text(entry.stored, "descr")
    if entry.marker:
        times = [time for time in text(entry.stored, _MOVED_KEY).split(",") if time.isdecimal()]
        marker = replace(entry.marker, source=source).with_note(MOVED, times)
        return replace(entry, marker=marker) if SOURCE.fullmatch(source) else entry
    return replace(entry, values={**entry.values, "description": description}) if description else entry


def _group(tree: Tree, draft: Draft) -> Entry:
    entry = _GROUP_LIST.entry(tree, draft)
    noted = pools.prefixes_in(entry.marker, "pools")
    return replace(
        entry, values={**entry.values, **({"pools": noted} if noted else {}), **pools.shared_in(entry.marker)}
    )


def _group_marker(values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Marker:
    rivals = [_group(tree, draft) for tree in peers.of_others(draft.rows(GROUPS), marker.owner)]
    if old and old.marker and "pools" not in old.values:
        # Version 0.1 noted no pools. They are not new, and are worth a write only once they matter.
        if not (rivals or pools.swallowed(values, draft) or values.get(pools.SHARED.option)):
            return marker
        old = replace(old, values=values)
    return pools.noted(marker, values, old, lambda: rivals, draft).with_note("pools", values.get("pools", []))


class _Storage:
    def load(self, draft: Draft) -> list[Entry]:
        return [*(_group(tree, draft) for tree in draft.rows(GROUPS)), *map(_annotated, _NEIGHBOR_LIST.load(draft))]

    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        before = old.stored if old else {}
        if peers.is_group(values["peer"]):
            tree = GROUP_OPTIONS.write(values, before, draft)
            peers.SLOT.mark(tree, _group_marker(values, marker, old, draft))
            return _group(tree, draft)
        tree = NEIGHBOR_OPTIONS.write({**values, "update_source": _local_address(values, draft)}, before, draft)
        tree["descr"] = str(marker.compact())
        set_key(tree, SOURCE_KEY, marker.source)
        set_key(tree, _MOVED_KEY, ",".join(marker.note(MOVED)))
        entry = _annotated(_NEIGHBOR_LIST.entry(tree, draft))
        return peers.Peer(entry.key, entry.values, entry.marker, tree, values.get("group_as"))

    def save(self, draft: Draft, entries: list[Entry], owner: str, scope: str) -> None:
        saved = {id(tree) for tree in draft.rows(NEIGHBORS)}
        neighbors = {id(entry) for entry in entries if id(entry.stored) in saved or "neighbor" in entry.stored}
        draft.put(GROUPS, [entry.stored for entry in entries if id(entry) not in neighbors])
        draft.put(NEIGHBORS, [entry.stored for entry in entries if id(entry) in neighbors])


STORAGE = _Storage()
