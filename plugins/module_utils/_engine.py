# SPDX-License-Identifier: GPL-3.0-or-later
"""One run: read, plan, commit; and plan again, a bounded number of times, when the firewall has moved on."""

from __future__ import annotations

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from ._draft import Snapshot
from ._errors import EdgeError, EntriesRefused, RaceLost, ReplyLost
from ._kind import Service
from ._plan import make_plan, services_of
from ._request import Plan, Request
from ._tree import Tree

# In each round at least one contender wins, so this many owners can sync at the same moment.
MAX_ROUNDS = 16
now = time.time


@dataclass
class Receipt:
    """What the target says after a commit: warnings, and details by service such as BGP sessions."""

    warnings: list[str] = field(default_factory=list)
    details: dict[str, Tree] = field(default_factory=dict)


class Target(Protocol):
    live: bool

    def read(self, services: Sequence[Service], owner: str) -> Snapshot: ...

    def commit(self, plan: Plan, request: Request) -> Receipt:
        """Checks the plan and, unless in check mode, saves, applies and verifies it."""


def preview(target: Target, request: Request) -> Plan:
    return make_plan(target.read(services_of(request), request.owner), request, now())


def run(target: Target, request: Request) -> tuple[Plan, Receipt]:
    services = services_of(request)
    unconfirmed: tuple[Plan, ReplyLost] | None = None
    for round_number in range(1, MAX_ROUNDS + 1):
        plan = make_plan(_read(target, services, request, unconfirmed), request, now())
        if not plan.changed:
            if not unconfirmed:
                return plan, Receipt()
            warning = f"{unconfirmed[1]} A second look shows that the change is saved and running."
            return unconfirmed[0], Receipt([warning])
        try:
            receipt = target.commit(plan, request)
        except RaceLost:
            time.sleep(random.uniform(0, 0.1 * round_number))
        except EntriesRefused as error:
            refused = {(error.kind, name): reason for name, reason in error.reasons.items()}
            request = replace(request, refused={**request.refused, **refused})
        except ReplyLost as error:
            if request.check_mode:
                raise
            if unconfirmed:
                raise _uncertain(error) from None
            unconfirmed = plan, error
        else:
            if not unconfirmed:
                return plan, receipt
            receipt.warnings.append(f"{unconfirmed[1]} A second attempt finished the change.")
            return (plan if plan.draft.edits() else unconfirmed[0]), receipt
    raise EdgeError(
        f"The firewall's config changed between reading and writing {MAX_ROUNDS} times in a row, so nothing was "
        "written. See Diagnostics > Backup & Restore > Config History for what keeps saving it, and run again."
    )


def _read(
    target: Target, services: list[Service], request: Request, unconfirmed: tuple[Plan, ReplyLost] | None
) -> Snapshot:
    # pfSense serves one call at a time, so this read also waits for a commit whose reply was lost.
    try:
        return target.read(services, request.owner)
    except EdgeError:
        if unconfirmed:
            raise _uncertain(unconfirmed[1]) from None
        raise


def _uncertain(error: ReplyLost) -> EdgeError:
    return EdgeError(f"{error} The change may or may not be saved. The next run compares and finishes it.")
