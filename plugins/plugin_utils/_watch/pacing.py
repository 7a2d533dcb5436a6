# SPDX-License-Identifier: GPL-3.0-or-later
"""When the next sync starts. Pure: every time is given, in seconds."""

from __future__ import annotations

import math
from enum import Enum
from typing import NamedTuple

# pfSense locks a client out at its third failed login within this time.
_LOCKOUT_SECONDS = 1800


class Outcome(Enum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNREPORTED = "left no artifact, so it counts as failed"
    LOGIN_REFUSED = "was refused the login"


class Start(NamedTuple):
    reason: str
    changed: list[str]


class Pacer:
    def __init__(
        self, settle: float, max_wait: float, resync: float, retry: float, longest_retry: float = math.inf
    ) -> None:
        self._settle, self._max_wait, self._resync, self._retry = settle, max_wait, resync, retry
        self._longest_retry = min(max(retry, longest_retry), resync)
        self._changed: set[str] = set()
        self._first_change = self._last_change = 0.0
        self._next_retry = retry
        # The reason and time of the sync that comes even if nothing changes. None while one runs, and after a refusal.
        self._timer: tuple[str, float] | None = ("start", float("-inf"))
        self._last_unreported = self._held_until = float("-inf")

    @property
    def has_changes(self) -> bool:
        return bool(self._changed)

    def note(self, changed: set[str], now: float) -> None:
        if changed:
            if not self._changed:
                self._first_change = now
            self._last_change = now
            self._changed |= changed

    def start(self, now: float) -> Start | None:
        """The sync that is due, if any. It counts as running until `finish`."""
        if not self._timer or now < self._held_until:
            return None
        reason, due = self._timer
        # A timer does not cut into a burst.
        if self._changed and reason != "start":
            reason, due = "change", min(self._last_change + self._settle, self._first_change + self._max_wait)
        if now < due:
            return None
        changed, self._changed, self._timer = sorted(self._changed), set(), None
        return Start(reason, changed)

    def finish(self, outcome: Outcome, now: float) -> None:
        # Each of these may have been a failed login, so there are never three within the lockout's time.
        if outcome is Outcome.UNREPORTED:
            self._held_until = self._last_unreported + _LOCKOUT_SECONDS
            self._last_unreported = now
        if outcome is Outcome.SUCCEEDED:
            self._timer, self._next_retry = ("resync", now + self._resync), self._retry
        elif outcome is not Outcome.LOGIN_REFUSED:
            wait = min(self._next_retry, self._longest_retry)
            self._timer, self._next_retry = ("retry", now + wait), 2 * wait


class WriteBudget:
    """Allows BURST writes at once, and then so many a minute."""

    BURST = 4

    def __init__(self, per_minute: float) -> None:
        self._interval = 60 / per_minute
        # When all writes so far will have been earned.
        self._even_at = -math.inf

    def allows(self, now: float) -> bool:
        return now >= self._even_at - (self.BURST - 1) * self._interval

    def spend(self, writes: int, now: float) -> None:
        self._even_at = max(self._even_at, now) + writes * self._interval
