# SPDX-License-Identifier: GPL-3.0-or-later
"""Stores an entry as one override or several, in a form that pfSense's own page can save again.

That page drops all aliases if the first has no host part. So such an alias is an override of its own, whose marker
names its entry.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..._model.kind import Entry
from ..._model.marker import Marker, join_marker, split_marker
from ..._model.storage import ListStorage
from ..._schema.draft import Draft
from ..._schema.fields import Values
from ..._schema.tree import Tree, rows, text
from .hosts import full_name

_ALIAS_OF = "alias-of"
# What PHP takes for empty.
_NO_HOST = ("", "0")


@dataclass(frozen=True)
class Overrides:
    """An entry's stored form is the list of its overrides."""

    host_list: ListStorage
    # The forwarder's page allows only one address in an override.
    one_to_an_address: bool = False

    def load(self, draft: Draft) -> list[Entry]:
        trees, known = draft.get(self.host_list.path), draft.snapshot.memo((self.host_list.path, "lists"))
        if id(trees) not in known:
            known[id(trees)] = trees, self._load(draft)
        return list(known[id(trees)][1])

    def _load(self, draft: Draft) -> list[Entry]:
        groups: dict[object, list[Entry]] = {}
        homes: dict[tuple[str, str, str], list[Entry]] = {}
        aliases = []
        for alone in self._each_alone(draft):
            marker = alone.marker
            if marker and marker.notes and (names := marker.note(_ALIAS_OF)):
                aliases.append(((names[0], marker.owner, marker.scope), alone))
                continue
            group = groups.setdefault((alone.key, marker) if marker and self.one_to_an_address else id(alone), [])
            group.append(alone)
            if marker:
                homes.setdefault((alone.key, marker.owner, marker.scope), group)
        for home, alone in aliases:
            (homes.get(home) or groups.setdefault(home, [])).append(alone)
        return [self._entry(group, draft) for group in groups.values()]

    def _each_alone(self, draft: Draft) -> Iterator[Entry]:
        for tree in draft.rows(self.host_list.path):
            entry = self.host_list.remembered(tree, draft)
            yield Entry(entry.key, entry.values, entry.marker, [tree])

    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        entry = self.host_list.build(values, marker, old and replace(old, stored=_joined(old.stored)), draft)
        aliases = rows(entry.stored, "aliases/item")
        staying = [row for row in aliases if text(row, "host") not in _NO_HOST]
        trees = [{**entry.stored, "aliases": {"item": staying} if staying else ""} if aliases else entry.stored]
        noted = replace(marker, notes=((_ALIAS_OF, entry.key),))
        trees += [_as_override(row, entry.stored["ip"], noted) for row in aliases if row not in staying]
        if self.one_to_an_address:
            trees = [{**tree, "ip": address} for tree in trees for address in entry.values["addresses"]]
        return replace(entry, stored=trees)

    def save(self, draft: Draft, entries: list[Entry], owner: str, scope: str) -> None:
        # Each name keeps its place, since the first name of an address is the one that points back.
        saved = draft.rows(self.host_list.path)
        places = {id(tree): place for place, tree in enumerate(saved)}
        trees = [tree for entry in entries for tree in entry.stored]
        staying = set(map(id, trees))
        vacated = {full_name(tree): places[id(tree)] for tree in reversed(saved) if id(tree) not in staying}

        def place(tree: Tree) -> int:
            return places[id(tree)] if id(tree) in places else vacated.get(full_name(tree), len(saved))

        draft.put(self.host_list.path, sorted(trees, key=place))

    def _entry(self, group: list[Entry], draft: Draft) -> Entry:
        if len(group) == 1 and _ALIAS_OF not in text(group[0].stored[0].get("descr")):
            return group[0]
        trees = [alone.stored[0] for alone in group]
        entry = self.host_list.entry(_joined(trees), draft)
        return Entry(entry.key, entry.values, entry.marker, trees)


def _joined(trees: list[Tree]) -> Tree:
    """The one override that these stand for. It has no address if an edit has left them disagreeing."""
    if len(trees) == 1 and _ALIAS_OF not in text(trees[0], "descr"):
        return trees[0]
    own: list[Tree] = []
    aliases: dict[str, Tree] = {}
    addresses: dict[str, set[str]] = {}
    remains: Tree = {}
    for tree in trees:
        addresses.setdefault(full_name(tree), set()).update(text(tree, "ip").split(","))
        marker, description = split_marker(text(tree, "descr"))
        if not marker or not (names := marker.note(_ALIAS_OF)):
            own.append(tree)
            continue
        aliases[full_name(tree)] = {
            "host": text(tree, "host"),
            "domain": text(tree, "domain"),
            "description": description,
        }
        remains = {"host": "", "domain": names[0], "descr": str(marker.with_note(_ALIAS_OF, []))}
    agree = len(set(map(frozenset, addresses.values()))) == 1
    joined = {**(own[0] if own else remains), "ip": ",".join(text(tree, "ip") for tree in own if agree)}
    if aliases:
        joined["aliases"] = {"item": [*rows(joined, "aliases/item"), *aliases.values()]}
    return joined


def _as_override(alias: Tree, addresses: str, marker: Marker) -> Tree:
    description = join_marker(marker, text(alias, "description"))
    return {
        "host": text(alias, "host"),
        "domain": text(alias, "domain"),
        "ip": addresses,
        "descr": description,
        "aliases": "",
    }
