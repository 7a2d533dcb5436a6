# SPDX-License-Identifier: GPL-3.0-or-later
"""What a run must know of HA pairs, and what it asks of a plan for one of their nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .._schema.draft import Draft
from .._schema.fields import Values
from .backlog import Missed
from .kind import Entry, Service


@dataclass(frozen=True)
class Annex:
    """What a step stores beside the entries, and must reach the other node along with them."""

    name: str
    noun: str
    service: Service
    # Its items, as entries. One without a marker is every owner's.
    load: Callable[[Draft], list[Entry]]
    # Gives the item with this key these values. None removes it.
    put: Callable[[Draft, str, Values | None], None]


@dataclass(frozen=True)
class Pairing:
    # Where a node keeps the changes that the other has missed. pfSense must not copy that path.
    backlog_path: str = ""
    annexes: Sequence[Annex] = ()
    # Given the primary as it will be saved, and the secondary if it was read: what clients notice of pfSense's sync.
    sync_disruptions: Callable[[Draft, Draft | None], list[str]] = lambda primary, secondary: []


@dataclass(frozen=True)
class CatchUp:
    """What a plan does for a node of a pair, besides the request's own lists."""

    # Changes to make first, whoever's they are.
    replay: Sequence[Missed] = ()
    # Services to hold to their saved config, although the request has no list for them.
    confirm: frozenset[str] = frozenset()
    # The services whose changes go into this node's backlog, and changes of an earlier plan that do.
    note: frozenset[str] = frozenset()
    add: Sequence[Missed] = ()
    # Whether a change can leave this node's backlog.
    is_settled: Callable[[Missed], bool] | None = None
