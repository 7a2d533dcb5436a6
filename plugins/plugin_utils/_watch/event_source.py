# SPDX-License-Identifier: GPL-3.0-or-later
"""The event source at work: updates come in from the watches, and one event goes out for each sync."""

from __future__ import annotations

import asyncio
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import closing
from typing import Any

from ...module_utils._model.marker import SOURCE
from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.fields import Values
from .._kube.access import Access
from .._kube.client.cluster import ClusterReader
from .._kube.client.watch import Update, Watch
from .._kube.opening import connect
from .._kube.sources.registry import SOURCES
from .mirror import Mirror
from .outcomes import take_outcome
from .pacing import Outcome, Pacer, Start
from .settings import read_settings

_TICK = 0.1
_NAMED_OBJECTS = 20
_OVERDUE_SECONDS = 900

_log = logging.getLogger("pfkube.edge")


class Changes:
    """The watches, each in a thread of its own, and the mirrors that they feed."""

    def __init__(self, settings: Values) -> None:
        self._access = Access(settings["kubeconfig"], settings["context"], in_cluster=settings["in_cluster"])
        self._mirrors = [Mirror(SOURCES[name], settings) for name in settings["sources"]]
        self._updates: deque[Update] = deque()
        self._stop = threading.Event()
        self._unheard = {subject for mirror in self._mirrors for subject in mirror.subjects}
        # Missing credentials stop the rulebook here. An API server that is down is waited for.
        self._connect()
        watches = [Watch(subject, self._connect, self._updates.append, self._stop) for subject in self._unheard]
        self._threads = [threading.Thread(target=watch.run, daemon=True) for watch in watches]
        for thread in self._threads:
            thread.start()

    def _connect(self) -> ClusterReader:
        return ClusterReader(connect(self._access, os.environ))

    @property
    def ready(self) -> bool:
        """Every watch has tried its first list, so no change can fall between it and the first sync."""
        return not self._unheard

    def take(self) -> set[str]:
        """The objects that changed since the last call."""
        if not all(thread.is_alive() for thread in self._threads):
            raise EdgeError("A watch of the cluster has ended; see the error above. Start the rulebook again.")
        updates = [self._updates.popleft() for _update in range(len(self._updates))]
        self._unheard -= {update.subject for update in updates}
        return {name for mirror in self._mirrors for name in mirror.apply(updates)}

    def close(self) -> None:
        self._stop.set()


async def emit_syncs(put: Callable[[Values], Awaitable[None]], arguments: Mapping[str, Any]) -> None:
    settings = read_settings(arguments)
    pacer = Pacer(settings["settle"], settings["max_wait"], settings["resync"], settings["retry"])

    async def tick() -> None:
        await asyncio.sleep(_TICK)
        pacer.note(await asyncio.to_thread(changes.take), time.monotonic())

    async def sync(start: Start) -> Outcome:
        _log.info("Starting a sync (%s); changed objects: %d.", start.reason, len(start.changed))
        await put(_event(start))
        started, patience = time.monotonic(), _OVERDUE_SECONDS
        while not (outcome := take_outcome(settings["ruleset"], time.monotonic() - started)):
            await tick()
            if time.monotonic() - started > patience:
                patience += _OVERDUE_SECONDS
                _log.warning(
                    "No sync starts until the last one sets the fact pfkube_finished. If it is no longer running, "
                    "compare the rules with those of the rulebook pfkube.edge.sync."
                )
        return outcome

    with closing(Changes(settings)) as changes:
        while True:
            await tick()
            if changes.ready and (start := pacer.start(time.monotonic())):
                outcome = await sync(start)
                pacer.finish(outcome, time.monotonic())
                if outcome is Outcome.LOGIN_REFUSED:
                    break
                level = logging.INFO if outcome is Outcome.SUCCEEDED else logging.WARNING
                _log.log(level, "The sync %s.", outcome.value)
    # Returning would end the rulebook, and whatever restarts it would try the login again.
    while True:
        _log.error(
            "The firewall refused the login, so no more syncs start: three failed logins lock this machine out. "
            "Correct the account, then start the rulebook again."
        )
        await asyncio.sleep(settings["resync"])


def _event(start: Start) -> Values:
    """A playbook gets this as a variable, so of the cluster's text it holds only plain object names."""
    objects = list(filter(SOURCE.fullmatch, start.changed))[:_NAMED_OBJECTS]
    return {"pfkube_sync": {"reason": start.reason, "changed": len(start.changed), "objects": objects}}
