# SPDX-License-Identifier: GPL-3.0-or-later
"""Lets one replica work at a time, through a Lease in the cluster that it serves."""

from __future__ import annotations

import logging
import math
import secrets
import socket
import threading
import time
from collections.abc import Callable
from datetime import datetime, timezone
from functools import cache

from ...module_utils._schema.errors import EdgeError
from .._kube.client.cluster import ClusterReader
from .._kube.client.transport import StatusError
from .._kube.kinds import LEASE, Raw
from .._kube.place import Place

_ATTEMPTS = 5


@cache
def _identity() -> str:
    """One for the process, as several of its owners may share a cluster and a Lease."""
    return f"{socket.gethostname()}_{secrets.token_hex(4)}"


class Lease:
    """Only this machine's monotonic clock counts: a Lease has expired once it has been seen unchanged for its time."""

    def __init__(self, name: str, seconds: int, connect: Callable[[], ClusterReader], log: logging.Logger) -> None:
        self._namespace, self._name = name.split("/")
        self._seconds, self._connect, self._log = seconds, connect, log
        self._identity = _identity()
        self._cluster: ClusterReader | None = None
        self._seen: tuple[object, float] = None, 0
        self._held_until = -math.inf
        self._said = ""
        # Whether another replica is known to work.
        self.is_anothers = False

    @property
    def is_held(self) -> bool:
        return time.monotonic() < self._held_until

    def keep(self, done: threading.Event, on_turn: Callable[[], None]) -> None:
        """Takes and renews it until `done`, and then gives it up."""
        while not done.is_set():
            self._attempt(self._renew)
            on_turn()
            done.wait(self._seconds / 7)
        if self.is_held:
            self._attempt(self._release)

    def _attempt(self, step: Callable[[ClusterReader], None]) -> None:
        """Again, if another has written the Lease in between."""
        for _attempt in range(_ATTEMPTS):
            try:
                self._cluster = self._cluster or self._connect()
                step(self._cluster)
            except EdgeError as error:
                if isinstance(error, StatusError) and error.status == 409:
                    continue
                self._cluster, self.is_anothers = None, False
                self._say(logging.WARNING, f"The Lease {self._name} cannot be taken or renewed. {error}")
            return

    def _renew(self, cluster: ClusterReader) -> None:
        began = time.monotonic()
        raw = cluster.get(LEASE, self._namespace, self._name) or {}
        spec = Place(raw)["spec"]
        holder = spec["holderIdentity"].text()
        if spec.value != self._seen[0]:
            self._seen = spec.value, time.monotonic()
        has_expired = began - self._seen[1] > (spec["leaseDurationSeconds"].number() or self._seconds)
        self.is_anothers = holder not in ("", self._identity) and not has_expired
        if self.is_anothers:
            self._held_until = -math.inf
            self._say(logging.INFO, f"Waiting, as {holder} has the Lease {self._name}.")
            return
        self._save(cluster, raw, self._identity)
        # Well before another replica may take it.
        self._held_until = began + self._seconds * 2 / 3
        self._say(logging.INFO, f"This replica has the Lease {self._name}.")

    def _release(self, cluster: ClusterReader) -> None:
        raw = cluster.get(LEASE, self._namespace, self._name) or {}
        if Place(raw)["spec"]["holderIdentity"].text() == self._identity:
            self._save(cluster, raw, "")

    def _save(self, cluster: ClusterReader, raw: Raw, holder: str) -> None:
        now = f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%S.%fZ}"
        metadata = raw.get("metadata") or {"namespace": self._namespace, "name": self._name}
        spec = {"holderIdentity": holder, "leaseDurationSeconds": self._seconds, "renewTime": now}
        cluster.save(LEASE, {"apiVersion": f"{LEASE.group}/v1", "kind": LEASE.name, "metadata": metadata, "spec": spec})

    def _say(self, level: int, message: str) -> None:
        if message != self._said:
            self._said = message
            self._log.log(level, "%s", message)
