# SPDX-License-Identifier: GPL-3.0-or-later
"""The secondary of an HA pair, once pfSense has copied to it what this run adds to the primary."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from .._model.kind import CopiedItems, Service
from .._model.request import Plan, Request
from .._model.target import Receipt, Target
from .._schema.draft import Draft, Snapshot
from .._schema.errors import EdgeError
from .._schema.tree import Tree

_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Copies:
    items: CopiedItems
    added: Mapping[str, Tree]

    def absent_from(self, snapshot: Snapshot) -> list[str]:
        return sorted(self.added.keys() - set(map(self.items.key, Draft(snapshot).rows(self.items.path))))


def with_copies(secondary: Target, copies: Copies, request: Request, timeout: int) -> Target:
    """Waits for pfSense to copy them. In check mode it never will, so they are taken as copied."""
    if request.check_mode:
        return _AsIfCopied(secondary, copies)
    deadline = time.monotonic() + timeout
    while absent := copies.absent_from(secondary.read([], request.owner)):
        if time.monotonic() > deadline:
            raise EdgeError(
                f"pfSense has not copied the {copies.items.noun} {', '.join(absent)} to it within {timeout} seconds. "
                "Check the sync under System > High Availability, and run again."
            )
        time.sleep(_POLL_SECONDS)
    return secondary


class _AsIfCopied:
    def __init__(self, target: Target, copies: Copies) -> None:
        self.live = target.live
        self._target, self._copies, self._path = target, copies, copies.items.path
        self._found = Snapshot({})

    def read(self, services: Sequence[Service], owner: str) -> Snapshot:
        self._found = found = self._target.read(services, owner)
        absent = [self._copies.added[key] for key in self._copies.absent_from(found)]
        return replace(found, values={**found.values, self._path: [*Draft(found).rows(self._path), *absent]})

    def commit(self, plan: Plan, request: Request) -> Receipt:
        # The firewall's own checks must see the copies too, so they go along as an edit.
        draft = Draft(self._found)
        for path in (self._path, *(edit.path for edit in plan.draft.edits())):
            draft.put(path, plan.draft.get(path))
        return self._target.commit(replace(plan, draft=draft), request)
