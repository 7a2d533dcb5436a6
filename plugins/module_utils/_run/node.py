# SPDX-License-Identifier: GPL-3.0-or-later
"""One node of an HA pair, as a run last saw it."""

from __future__ import annotations

from .._model.backlog import Missed
from .._model.request import Request
from .._model.target import PairedTarget
from .._planner.replay import backlog_of
from .._schema.draft import Draft, Snapshot
from .._schema.errors import EdgeError, ReplyLost, Unreachable


class Node:
    """`error` says why it cannot be read. It then stays so for the run, as a refused login must not be repeated."""

    def __init__(self, target: PairedTarget, request: Request) -> None:
        self.target, self._owner = target, request.owner
        self.snapshot = Snapshot({})
        self.error: EdgeError | None = None
        self.backlog: list[Missed] = []
        try:
            self.backlog = backlog_of(self.read(), request.catalog)
        except EdgeError as error:
            self.error = error

    @property
    def is_down(self) -> bool:
        """A wrong certificate, URL or login is the operator's to correct, and no outage."""
        return isinstance(self.error, (Unreachable, ReplyLost))

    def read(self) -> Draft:
        """The config alone. No daemon is asked."""
        self.snapshot = self.target.read([], self._owner)
        return Draft(self.snapshot)

    def has_gone_down(self) -> bool:
        try:
            self.read()
        except EdgeError as error:
            self.error = error
        return self.is_down
