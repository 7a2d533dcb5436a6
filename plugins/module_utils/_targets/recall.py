# SPDX-License-Identifier: GPL-3.0-or-later
"""For a caller that runs again and again: a run starts from the last read, and so costs no request unless it commits.

The commit compares the config and the services' states with those of that read, and loses the race if they differ.
"""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import replace

from .._model.catalog import Catalog
from .._model.kind import Service
from .._model.request import Plan, Request
from .._model.target import Receipt, Target
from .._schema.draft import Draft, Snapshot
from .footprint import footprint


class Recall:
    live = True

    def __init__(self) -> None:
        self._target: Target
        self._asked: tuple[Sequence[Service], str] | None = None
        self._snapshot: Snapshot | None = None
        self._may_recall = False
        # Whether the present run has sent the firewall nothing.
        self.is_silent = False

    def of(self, target: Target) -> Recall:
        """Starts a run."""
        self._target, self._may_recall, self.is_silent = target, True, False
        return self

    def forget(self) -> None:
        self._snapshot, self.is_silent = None, False

    def read(self, services: Sequence[Service], owner: str) -> Snapshot:
        may_recall, self._may_recall = self._may_recall, False
        if may_recall and self._snapshot and self._snapshot.services.keys() >= {one.name for one in services}:
            self.is_silent = True
            # Whatever the caller has read elsewhere is newer.
            return replace(self._snapshot, is_recalled=True, age=math.inf, time=time.time())
        self.forget()
        self._asked = services, owner
        self._snapshot = self._target.read(services, owner)
        return self._snapshot

    def commit(self, plan: Plan, request: Request) -> Receipt:
        self.forget()
        return self._target.commit(plan, request)

    def renew(self, catalog: Catalog) -> None:
        """After a run that has committed, reads for the next one, and works out what that will ask of the config."""
        if self._asked and not self._snapshot:
            snapshot = self.read(*self._asked)
            list(catalog.markers(Draft(snapshot)))
            footprint(snapshot.values, catalog, snapshot)
