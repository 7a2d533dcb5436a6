# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes Events in a thread of its own, so that a slow API server holds up no sync."""

from __future__ import annotations

import logging
import threading

from ...module_utils._schema.errors import EdgeError
from .._feedback import events
from .._feedback.trace import Trace
from .._kube.client.cluster import ClusterReader
from .cache import Cache

_RETRY_SECONDS = 60
_LAST_WORD_SECONDS = 2


class Announcer:
    def __init__(self, cache: Cache, log: logging.Logger) -> None:
        self._cache, self._log = cache, log
        self._events = events.Events(self._warn)
        self._lock, self._news = threading.Lock(), threading.Event()
        # Only the newest sync counts, with the objects that any has changed.
        self._trace: Trace | None = None
        self._changed: set[str] = set()
        self._warning, self._is_closed = "", False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def take(self, trace: Trace) -> None:
        with self._lock:
            self._trace = trace
            self._changed |= trace.changed_objects
            self._news.set()

    def close(self) -> None:
        self._is_closed = True
        self._news.set()
        self._thread.join(_LAST_WORD_SECONDS)

    def _run(self) -> None:
        while not self._is_closed or self._trace:
            self._news.wait(min(_RETRY_SECONDS, events.RENEWAL_SECONDS))
            self._take_the_newest()
            try:
                self._events.write(ClusterReader(self._cache.transport()))
            except EdgeError as error:
                self._warn(f"Events are not written. {error}")

    def _take_the_newest(self) -> None:
        with self._lock:
            self._news.clear()
            trace, changed, self._trace, self._changed = self._trace, self._changed, None, set()
        if trace:
            self._events.take(trace, changed)

    def _warn(self, warning: str) -> None:
        if warning != self._warning:
            self._warning = warning
            self._log.warning("%s", warning)
