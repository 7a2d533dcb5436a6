# SPDX-License-Identifier: GPL-3.0-or-later
"""The items of a wanted list, and what one that rests on other entries may know of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from .._schema.fields import Values
from .kind import Entry


@dataclass(slots=True)
class Claim:
    """One item of a wanted list. It is never changed, and not frozen only because that is slow to make."""

    key: str
    given: Values
    source: str
    pinned: frozenset[str] = frozenset()
    # The times to note, if it moves the entry.
    moved: tuple[int, ...] | None = None
    # For the entry's marker. An empty one is removed from it.
    notes: Mapping[str, list[str]] = field(default_factory=dict)
    # Its object shared the saved entry with the one in the marker, and so holds it now.
    inherits: bool = False


@dataclass(frozen=True)
class Outlook:
    owner: str
    # By key, this scope's entries before the run.
    saved: Mapping[str, Entry]
    # Everybody's entries as the latest trial of the plan leaves them.
    expected: Sequence[Entry]
    is_own: Callable[[Entry], bool]
    take_over: frozenset[str]


# Whether an object is pending or faulty, and may keep its part of an entry.
Keeps = Callable[[str, Entry], bool]
