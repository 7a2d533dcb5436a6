# SPDX-License-Identifier: GPL-3.0-or-later
"""A list whose items become entries of several kinds, in a way that only the firewall's config can settle."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .._schema.draft import Draft
from .._schema.fields import Table, Values
from .kind import Kind, Paths

if TYPE_CHECKING:
    from .request import Request, Skip, TransactionPart


@dataclass(frozen=True)
class Circumstances:
    draft: Draft
    owner: str
    # The objects that have gone, and whose entries the deletion guard keeps.
    waiting: frozenset[str]
    # By name, the entries of an earlier expansion that the planner refused.
    refused: Mapping[str, Skip]


@dataclass(frozen=True)
class Expansion:
    # With the new entries in its lists.
    part: TransactionPart
    # If one of these entries is refused, the items are expanded again without it.
    names: frozenset[str] = frozenset()
    # Given the finished draft, returns warnings.
    review: Callable[[Draft], list[str]] = lambda draft: []


@dataclass(frozen=True)
class Composite:
    # The options of a part that hold the items and any settings. The outcome is returned under `name` too.
    name: str
    settings_name: str
    settings: Table
    kinds: tuple[Kind, ...]
    expand: Callable[[Composed, TransactionPart, Circumstances], Expansion]
    # Given the finished draft, also of a run that lists no items: what became of each.
    outcome: Callable[[Draft, Request], list[Values]]
    reads: Paths = field(default_factory=dict)


@dataclass(frozen=True)
class Composed:
    composite: Composite
    settings: Values
    items: Sequence[Any]
