# SPDX-License-Identifier: GPL-3.0-or-later
"""A run's first read of the firewall, made in a thread while the caller works out its request.

The commit loses the race if the config or a service's state has changed since.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace

from .._model.kind import Service
from .._model.request import Plan, Request
from .._model.target import Receipt, Target
from .._schema.draft import Snapshot


class EarlyRead:
    live = True

    def __init__(self, read: Callable[[], Snapshot]) -> None:
        self._target: Target
        # With the time of its end, on the monotonic clock.
        self._outcome: Future[tuple[Snapshot, float]] = Future()
        self._is_used = False
        threading.Thread(target=self._run, args=(read,), daemon=True).start()

    def _run(self, read: Callable[[], Snapshot]) -> None:
        try:
            self._outcome.set_result((read(), time.monotonic()))
        except BaseException as error:
            self._outcome.set_exception(error)

    def wait(self) -> BaseException | None:
        """Returns what the read has raised."""
        return self._outcome.exception()

    def of(self, target: Target) -> EarlyRead:
        self._target = target
        return self

    def read(self, services: Sequence[Service], owner: str) -> Snapshot:
        if not self._is_used:
            self._is_used = True
            snapshot, ended = self._outcome.result()
            if all(one.name in snapshot.services for one in services):
                return replace(
                    snapshot,
                    services={one.name: snapshot.services[one.name] for one in services},
                    age=snapshot.age + time.monotonic() - ended,
                    is_recalled=True,
                )
        return self._target.read(services, owner)

    def commit(self, plan: Plan, request: Request) -> Receipt:
        return self._target.commit(plan, request)
