# SPDX-License-Identifier: GPL-3.0-or-later
"""What a target read, and the edits that a plan makes to it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from time import time as now
from typing import Any, TypeVar, cast

from .tree import Tree, rows, text

Result = TypeVar("Result")


@dataclass(frozen=True)
class Status:
    """A service as the target found it."""

    installed: bool = True
    # running, stopped, disabled or standby (a CARP backup); empty for a file.
    state: str = ""
    unapplied_edits: bool = False
    # Where the daemon differs from this owner's saved entries.
    drift: tuple[str, ...] = ()
    details: Tree = field(default_factory=dict)
    missing_functions: tuple[str, ...] = ()
    # Whether edits to the filter wait in the GUI. Only a service whose apply can reload the filter tells.
    unapplied_rules: bool = False


@dataclass(frozen=True)
class Partner:
    """The other node of an HA pair."""

    is_primary: bool
    # A primary's is the config as this run leaves it. None if the node is down.
    config: Draft | None


@dataclass(frozen=True)
class Snapshot:
    """Parts of the config by path. No path lies inside another."""

    values: Mapping[str, Any]
    services: Mapping[str, Status] = field(default_factory=dict)
    digests: Mapping[str, str] = field(default_factory=dict)
    # From a live firewall: version, php, memory_limit, memory_used, config_memory and config_bytes.
    facts: Mapping[str, str] = field(default_factory=dict)
    # For at least so many seconds before the read, nobody had saved the config.
    age: float = 0
    partner: Partner | None = None
    # Read a while before the plan, so a service may have stopped or started since.
    is_recalled: bool = False
    time: float = field(default_factory=now, compare=False)
    # By purpose, what has been worked out from its parts. All its drafts share this.
    memos: dict[object, dict[Any, Any]] = field(default_factory=dict, compare=False, repr=False)

    def memo(self, purpose: object) -> dict[Any, Any]:
        return self.memos.setdefault(purpose, {})

    def once(self, function: Callable[[Any], Result], part: object) -> Result:
        """For a function of nothing but a part of the config. No part is ever changed in place."""
        memo = self.memo(function)
        # The part is kept, so that no other can get its id.
        if id(part) not in memo:
            memo[id(part)] = part, function(part)
        return cast(Result, memo[id(part)][1])

    @property
    def primary(self) -> Draft | None:
        """For a secondary whose primary is up."""
        return self.partner.config if self.partner and self.partner.is_primary else None


@dataclass(frozen=True)
class Edit:
    """The new value at a path: None removes it.

    In a list, a number stands for the entry now at that index, so entries of others never make a round trip.
    """

    path: str
    value: str | Tree | list[int | Tree] | None


class Draft:
    """The config as it will be. Entries are replaced, never changed in place."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        # The commit compares exactly these paths, so a change elsewhere costs no retry.
        self.consulted: set[str] = set()
        # By composite, what it has decided. The entries that it gives up stay in the draft until all lists are planned.
        self.decided: dict[str, Any] = {}
        self._changed: dict[str, Any] = {}

    def get(self, path: str) -> Any:
        self.consulted.add(path)
        return self._changed[path] if path in self._changed else self.snapshot.values[path]

    def rows(self, path: str) -> list[Tree]:
        return rows(self.get(path))

    def text(self, path: str) -> str:
        return text(self.get(path))

    def has(self, path: str) -> bool:
        return self.get(path) is not None

    def put(self, path: str, value: str | Tree | list[Tree] | None) -> None:
        self.consulted.add(path)
        before = self.snapshot.values[path]
        if value == (rows(before) if isinstance(value, list) else before):
            self._changed.pop(path, None)
        else:
            self._changed[path] = value

    def with_secondary(self) -> list[Draft]:
        """Where to look for an owner's entries. A secondary that was down may still have those that have gone here."""
        partner = self.snapshot.partner
        return [self, partner.config] if partner and partner.config and not partner.is_primary else [self]

    def status(self, service: str) -> Status:
        return self.snapshot.services.get(service, Status())

    def original(self) -> Draft:
        return Draft(self.snapshot)

    def edits(self) -> list[Edit]:
        return [Edit(path, self._compact(path, value)) for path, value in self._changed.items()]

    def _compact(self, path: str, value: str | Tree | list[Tree] | None) -> str | Tree | list[int | Tree] | None:
        if not isinstance(value, list):
            return value
        before = self.snapshot.values[path]
        index = {id(entry): number for number, entry in enumerate(before if isinstance(before, list) else [])}
        return [index.get(id(entry), entry) for entry in value] or None
