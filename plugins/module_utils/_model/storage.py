# SPDX-License-Identifier: GPL-3.0-or-later
"""The usual storage: each entry is one item of a list in the config, with the marker in a text field."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from .._schema.draft import Draft
from .._schema.fields import Field, Table, Values, set_key
from .._schema.tree import Tree, text
from .._schema.values import Type
from .kind import Entry
from .marker import Marker, join_marker, split_marker
from .switch import Switch


@dataclass(frozen=True)
class MarkerSlot:
    """The text that holds the marker, followed by the entry's description."""

    keys: tuple[str, ...]
    get: Callable[[Tree], str]
    put: Callable[[Tree, str], None]

    def marker(self, tree: Tree) -> Marker | None:
        return split_marker(self.get(tree))[0]

    def mark(self, tree: Tree, marker: Marker) -> None:
        found, description = split_marker(self.get(tree))
        if found != marker:
            self.put(tree, join_marker(marker, description))

    def description(self, type: Type) -> Field:
        def write(tree: Tree, value: str | None, draft: Draft) -> None:
            self.put(tree, join_marker(self.marker(tree), value or ""))

        return Field("description", type, self.keys, lambda tree, draft: split_marker(self.get(tree))[1], write)


def text_slot(key: str) -> MarkerSlot:
    return MarkerSlot((key,), lambda tree: text(tree.get(key)), lambda tree, value: set_key(tree, key, value))


@dataclass(frozen=True)
class ListStorage:
    path: str
    options: Table
    slot: MarkerSlot
    identity: Callable[[Values], str]
    # Given the new tree and the old one, makes last adjustments in place.
    finish: Callable[[Tree, Tree], None] | None = None
    # Items for which this is true belong to another kind that shares the list.
    hidden: Callable[[Tree], bool] | None = None
    switch: Switch | None = None

    def entry(self, tree: Tree, draft: Draft) -> Entry:
        values = self.options.read(tree, draft)
        return Entry(self.identity(values), values, self.slot.marker(tree), tree)

    def remembered(self, tree: Tree, draft: Draft) -> Entry:
        """For a long list that a run loads again and again, and whose options rest on nothing but their item."""
        known = draft.snapshot.memo(self.path)
        # An entry holds its tree, so no other can get that id.
        if id(tree) not in known:
            known[id(tree)] = self.entry(tree, draft)
        return cast(Entry, known[id(tree)])

    def load(self, draft: Draft) -> list[Entry]:
        return [self.entry(tree, draft) for tree in draft.rows(self.path) if not (self.hidden and self.hidden(tree))]

    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        before = old.stored if old else {}
        tree = self.options.write(values, before, draft, lambda tree: self.slot.mark(tree, marker))
        # `write` marks only on its way to a description, which a kind need not have.
        self.slot.mark(tree, marker)
        if self.finish:
            self.finish(tree, before)
        if self.switch:
            self.slot.mark(tree, self.switch.noted(marker, values, tree))
        return self.entry(tree, draft)

    def save(self, draft: Draft, entries: list[Entry], owner: str, scope: str) -> None:
        trees = [entry.stored for entry in entries]
        if self.hidden:
            for position, tree in enumerate(draft.rows(self.path)):
                if self.hidden(tree):
                    trees.insert(position, tree)
        draft.put(self.path, trees)
