# SPDX-License-Identifier: GPL-3.0-or-later
"""One run: read, plan, commit; and plan again, a bounded number of times, when the firewall has moved on."""

from __future__ import annotations

import random
import time
from dataclasses import replace
from typing import Any

from .._model.request import Plan, Request
from .._model.target import Receipt, Target
from .._planner.oversize import Oversize
from .._planner.plan import make_plan
from .._planner.replay import catch_up_services
from .._planner.work import possible_services
from .._schema.draft import Snapshot
from .._schema.errors import EdgeError, EntriesRefused, RaceLost, Refusal, ReplyLost, TooLarge
from .origin import Origin

# In each round at least one contender wins, so this many owners can sync at the same moment.
MAX_RACES = 16
now = time.time


def preview(target: Target, origin: Origin, **for_this_node: Any) -> Plan:
    return _Rounds(target, origin, for_this_node).plan()


def run(target: Target, origin: Origin, **for_this_node: Any) -> tuple[Plan, Receipt]:
    """The keywords replace fields of the request."""
    rounds = _Rounds(target, origin, for_this_node)
    unconfirmed: tuple[Plan, ReplyLost] | None = None
    races = 0
    while races < MAX_RACES:
        try:
            plan = rounds.plan()
        except EdgeError as error:
            if unconfirmed:
                raise _uncertain(unconfirmed[1], error) from None
            raise
        if not plan.changed:
            if not unconfirmed:
                return plan, Receipt()
            warning = f"{unconfirmed[1]} A second look shows that the change is saved and running."
            return _with_unknown_ways(unconfirmed[0]), Receipt([warning])
        try:
            receipt = target.commit(plan, rounds.request)
        except RaceLost:
            races += 1
            time.sleep(random.uniform(0, 0.1 * races))
            rounds.forget_reads()
        except EntriesRefused as error:
            rounds.refuse(plan, error)
        except TooLarge as error:
            rounds.oversize.blame(plan, error)
        except ReplyLost as error:
            if rounds.request.check_mode:
                raise
            if unconfirmed:
                raise _uncertain(error) from None
            # pfSense serves one call at a time, so the next read also waits for this commit.
            unconfirmed = plan, error
            rounds.forget_reads()
        else:
            for service, obstacle in receipt.obstacles.items():
                plan.choose(service, plan.applies[service], obstacle)
            if not unconfirmed:
                return plan, receipt
            receipt.warnings.append(f"{unconfirmed[1]} A second attempt finished the change.")
            return (plan if plan.draft.edits() else _with_unknown_ways(unconfirmed[0])), receipt
    if unconfirmed:
        raise _uncertain(unconfirmed[1])
    raise _KeptChanging(f"The firewall's config changed between reading and writing {MAX_RACES} times in a row,")


def _with_unknown_ways(plan: Plan) -> Plan:
    """The reply that was lost would have said which of two ways the firewall took."""
    for service, apply in plan.applies.items():
        if apply.otherwise:
            plan.applies[service] = replace(apply, how=f"{apply.how} or {apply.otherwise.how}")
    return plan


class _KeptChanging(EdgeError):
    def outcome(self, node: str) -> str:
        written = f"the {node} was not written" if node else "nothing was written"
        remedy = "See Diagnostics > Backup & Restore > Config History for what keeps saving it, and run again."
        return f"so {written}. {remedy}"


class _Rounds:
    """What one run has learnt from one target. A plan that changes something never rests on the older of two reads."""

    def __init__(self, target: Target, origin: Origin, for_this_node: dict[str, Any]) -> None:
        self._target, self._origin, self._for_this_node = target, origin, for_this_node
        self._refused: dict[tuple[str, str], Refusal] = {}
        self.oversize = Oversize()
        self._snapshot: Snapshot | None = None
        self._services: set[str] = set()
        self._may_be_stale = self._is_stale = False

    @property
    def request(self) -> Request:
        request = self.oversize.left_out_of(self._origin.request)
        return replace(request, refused=self._refused, **self._for_this_node)

    def forget_reads(self) -> None:
        self._snapshot, self._is_stale = None, True

    def refuse(self, plan: Plan, error: EntriesRefused) -> None:
        """Nothing was written, so the snapshot still holds. Each call leaves out more entries, so this ends."""
        if error.reasons.keys() <= self._refused.keys():
            raise error
        refused = {**error.reasons, **self._refused}
        for kind in self.request.catalog.kinds.values():
            if kind.refused_next:
                refused = {**kind.refused_next(kind, plan, self.request, error.reasons), **refused}
        self._refused = refused

    def plan(self) -> Plan:
        while True:
            snapshot = self._read()
            if self._is_stale:
                self._refresh()
                continue
            try:
                plan = make_plan(snapshot, self.request, now())
            except EdgeError:
                # What a newer run has saved can trip a guard.
                if self._may_be_stale and self._refresh():
                    continue
                raise
            if not (self._may_be_stale and (plan.changed or plan.failures) and self._refresh()):
                plan.failures += self.oversize.failures()
                return plan

    def _read(self) -> Snapshot:
        needed = possible_services(self.request) | catch_up_services(self.request)
        if self._snapshot is None or not needed <= self._services:
            self._services |= needed
            services = [service for name, service in self.request.catalog.services.items() if name in self._services]
            self._snapshot = replace(self._target.read(services, self.request.owner), partner=self.request.partner)
            self._may_be_stale = self._origin.may_predate(self._snapshot, time.monotonic())
        return self._snapshot

    def _refresh(self) -> bool:
        self._may_be_stale = self._is_stale = False
        return self._origin.refresh()


def _uncertain(lost: ReplyLost, since: EdgeError | None = None) -> EdgeError:
    message = f"{lost} The change may or may not be saved. The next run compares and finishes it."
    if since:
        message += f"\nThe second look failed: {since.text()}"
    return ReplyLost(message)
