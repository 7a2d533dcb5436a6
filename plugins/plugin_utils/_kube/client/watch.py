# SPDX-License-Identifier: GPL-3.0-or-later
"""Follows one list of a cluster's objects for as long as it takes, through expired watches and outages."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ....module_utils._schema.errors import EdgeError
from ....module_utils._schema.tree import dig
from ..kinds import ApiKind, Raw
from ..names import as_text
from ..reader import Forbidden
from .cluster import ClusterReader, Listing
from .transport import StatusError

WATCH_SECONDS = 60
DISCOVERY_SECONDS = 30
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 8.0

_log = logging.getLogger("pfkube.edge")


@dataclass(frozen=True)
class Subject:
    kind: ApiKind
    namespace: str = ""
    label_selector: str = ""


class Update(NamedTuple):
    """`type` is ADDED, MODIFIED or DELETED for one object, LISTED for all, or FAILED for none."""

    subject: Subject
    type: str
    objects: list[Raw]
    error: EdgeError | None = None


class Watch:
    """`connect` is called again after each failure, which picks up a renewed token and a new CRD."""

    def __init__(
        self,
        subject: Subject,
        connect: Callable[[], ClusterReader],
        report: Callable[[Update], None],
        stop: threading.Event,
        log: logging.Logger = _log,
    ) -> None:
        self._subject, self._connect, self._report, self._stop, self._log = subject, connect, report, stop, log
        self._pause = FIRST_PAUSE
        self._complaint = ""

    def run(self) -> None:
        subject = self._subject
        while not self._stop.is_set():
            try:
                cluster = self._connect()
                listing = cluster.listing(subject.kind, subject.namespace, subject.label_selector)
                self._report(Update(subject, "LISTED", listing.objects if listing else []))
                if listing:
                    listing = listing._replace(objects=[])
                    self._follow_if_allowed(cluster, listing)
                else:
                    self._stop.wait(DISCOVERY_SECONDS)
            except EdgeError as error:
                self._report(Update(subject, "FAILED", [], error))
                self._wait_after(error)

    def _follow_if_allowed(self, cluster: ClusterReader, listing: Listing) -> None:
        """An account that may only list is served by listing again and again."""
        try:
            self._follow(cluster, listing)
        except Forbidden as error:
            self._wait_after(error)

    def _follow(self, cluster: ClusterReader, listing: Listing) -> None:
        kind, selector, version = self._subject.kind, self._subject.label_selector, listing.resource_version
        while not self._stop.is_set():
            started = time.monotonic()
            for type, raw in cluster.events(kind, listing.path, selector, version, WATCH_SECONDS):
                if self._stop.is_set():
                    return
                version = as_text(dig(raw, "metadata/resourceVersion")) or version
                if type != "BOOKMARK":
                    self._report(Update(self._subject, type, [raw]))
            self._pause, self._complaint = FIRST_PAUSE, ""
            # A proxy that ends each watch at once must not cause a flood of requests.
            self._stop.wait(started + FIRST_PAUSE - time.monotonic())

    def _wait_after(self, error: EdgeError) -> None:
        is_routine = isinstance(error, StatusError) and error.status == 410
        if not is_routine and str(error) != self._complaint:
            self._complaint = str(error)
            self._log.warning("Not watching %s, and trying again. %s", self._subject.kind.plural, error)
        self._stop.wait(self._pause)
        self._pause = min(2 * self._pause, LONGEST_PAUSE)
