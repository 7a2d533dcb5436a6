# SPDX-License-Identifier: GPL-3.0-or-later
"""A cluster's objects in memory. Whatever a sync reads is watched from then on, until a sync no longer reads it."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from ...module_utils._schema.errors import EdgeError
from .._kube.client.cluster import ClusterReader
from .._kube.client.transport import Transport
from .._kube.client.watch import Subject, Update, Watch
from .._kube.kinds import NAMESPACE, NODE, SECRET, SECRET_METADATA, ApiKind, Raw
from .._kube.names import identity, source_of
from .._kube.reader import Forbidden, Made
from .._kube.selection import Selection
from .._kube.sources.record import LAST_APPLIED, Lasting

_Key = tuple[str, str]


def _slim(kind: ApiKind, raw: Raw) -> Raw:
    """Without what no record uses and changes often. A Secret's annotations may hold its data."""
    metadata = raw["metadata"] if isinstance(raw.get("metadata"), dict) else {}
    if kind == SECRET_METADATA:
        return {"metadata": {key: metadata.get(key) for key in ("namespace", "name", "resourceVersion")}}
    for key in ("managedFields", "resourceVersion"):
        metadata.pop(key, None)
    if isinstance(metadata.get("annotations"), dict):
        metadata["annotations"].pop(LAST_APPLIED, None)
    if kind.version:
        # An event has these, and an item of a list has not.
        raw = {key: value for key, value in raw.items() if key not in ("kind", "apiVersion")}
    if kind == NODE and isinstance(status := raw.get("status"), dict):
        conditions = [{key: one.get(key) for key in ("type", "status")} for one in status.get("conditions") or ()]
        raw["status"] = {"addresses": status.get("addresses"), "conditions": conditions}
    return raw


class _List:
    """One watched list. `on_change` gets the objects that differ."""

    def __init__(self, subject: Subject, on_change: Callable[[set[str]], None]) -> None:
        self._kind, self._on_change = subject.kind, on_change
        self.ended = threading.Event()
        self._news = threading.Condition()
        self._objects: dict[_Key, Raw] = {}
        self._is_complete = False
        self._error: EdgeError | None = None

    def take(self, update: Update) -> None:
        kind = self._kind
        given = {identity(kind, raw): _slim(kind, raw) for raw in update.objects}
        with self._news:
            known, earlier = self._objects, self._error
            gone = given if update.type == "DELETED" else known.keys() - given if update.type == "LISTED" else ()
            differing = {key for key in gone if known.pop(key, None) is not None}
            for key, raw in given.items() if update.type != "DELETED" else ():
                # An object that is the same keeps its identity, and so its record.
                if known.get(key) != raw:
                    known[key] = raw
                    differing.add(key)
            is_first = not self._is_complete and not earlier
            self._is_complete, self._error = not update.error, update.error
            self._news.notify_all()
        if is_first or self.ended.is_set():
            return
        has_recovered = earlier and not update.error
        has_lost_its_right = isinstance(update.error, Forbidden) and not isinstance(earlier, Forbidden)
        if has_recovered or has_lost_its_right:
            self._on_change({kind.plural})
        self._on_change({source_of(kind, *key) for key in differing})

    def objects(self, patience: float) -> dict[_Key, Raw]:
        """Raises if the list is not complete, and does not become so within that many seconds."""

        def is_decided() -> bool:
            return self._is_complete or isinstance(self._error, Forbidden) or self.ended.is_set()

        with self._news:
            # The first list takes as long as it takes.
            self._news.wait_for(lambda: is_decided() or self._error)
            self._news.wait_for(is_decided, patience)
            if self.ended.is_set() or not self._is_complete:
                raise (self._error or EdgeError("The watch has ended.")).with_traceback(None)
            return dict(self._objects)

    def end(self) -> None:
        with self._news:
            self.ended.set()
            self._objects.clear()
            self._news.notify_all()


class Cache:
    """`on_change` is called from other threads, with the objects that have changed."""

    # For a watch that has expired or broken to list again, before a sync fails.
    PATIENCE = 5
    # Credentials are read again this often, as tokens are renewed.
    _CONNECTION_SECONDS = 60

    def __init__(
        self, connect: Callable[[], Transport], on_change: Callable[[set[str]], None], log: logging.Logger
    ) -> None:
        self._connect, self._on_change, self._log = connect, on_change, log
        self._lock = threading.Lock()
        self._lists: dict[Subject, _List] = {}
        self._connection: tuple[float, Transport] | None = None
        # What the last complete read has made and fetched.
        self.records: dict[tuple[Any, int], tuple[Raw, Any]] = {}
        self.secrets: dict[_Key, tuple[Raw, Raw | None]] = {}
        self.named_secrets: set[str] = set()
        self._is_closed = False

    def transport(self) -> Transport:
        found = self._connection
        if not found or time.monotonic() - found[0] > self._CONNECTION_SECONDS:
            found = self._connection = time.monotonic(), self._connect()
        return found[1]

    def reconnect(self) -> None:
        self._connection = None

    def objects(self, subject: Subject) -> dict[_Key, Raw]:
        with self._lock:
            if self._is_closed:
                raise EdgeError("The watch has ended.")
            if not (watched := self._lists.get(subject)):
                tell = self._tell_of_secrets if subject.kind == SECRET_METADATA else self._on_change
                watched = self._lists[subject] = _List(subject, tell)
                watch = Watch(subject, lambda: ClusterReader(self._connect()), watched.take, watched.ended, self._log)
                threading.Thread(target=_run, args=(watch, watched), daemon=True).start()
        try:
            return watched.objects(self.PATIENCE)
        finally:
            if watched.ended.is_set():
                self._lists.pop(subject, None)

    def _tell_of_secrets(self, changed: set[str]) -> None:
        self._on_change({name for name in changed if name in self.named_secrets or "/" not in name})

    def close(self) -> None:
        self._is_closed = True
        self.keep_only(None)

    def keep_only(self, reader: CachedReader | None) -> None:
        """What that reader has read. With none, the next one lists everything again."""
        with self._lock:
            for subject in self._lists.keys() - (reader.subjects if reader else set()):
                self._lists.pop(subject).end()
        self.records, self.secrets = (reader.made, reader.secrets) if reader else ({}, {})
        self.named_secrets = {source_of(SECRET_METADATA, *key) for key in self.secrets}


def _run(watch: Watch, watched: _List) -> None:
    try:
        watch.run()
    finally:
        # A list that nothing keeps up to date must not be used.
        watched.end()


class CachedReader(ClusterReader):
    """For one sync, which sees each list as it was when it first asked."""

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache.transport())
        self._cache = cache
        self._by_subject: dict[Subject, dict[_Key, Raw]] = {}
        self.subjects: set[Subject] = set()
        self.made: dict[tuple[Any, int], tuple[Raw, Any]] = {}
        self.secrets: dict[_Key, tuple[Raw, Raw | None]] = {}

    def _watched(self, subject: Subject) -> dict[_Key, Raw]:
        if subject not in self._by_subject:
            self.subjects.add(subject)
            self._by_subject[subject] = self._cache.objects(subject)
        return self._by_subject[subject]

    def _read(self, kind: ApiKind, namespace: str, label_selector: str) -> list[Raw]:
        return list(self._watched(Subject(kind, namespace, label_selector)).values())

    def _namespace(self, name: str) -> Raw | None:
        try:
            return self._watched(Subject(NAMESPACE)).get(("", name))
        except Forbidden:
            return super()._namespace(name)

    def records(self, kind: ApiKind, selection: Selection, make: Callable[[Raw], Made]) -> list[Made]:
        found = []
        for raw in self.select(kind, selection):
            # The object is kept beside its record, so no other can have its id.
            key = make, id(raw)
            self.made[key] = self.made.get(key) or self._cache.records.get(key) or (raw, Lasting(make(raw)))
            found.append(self.made[key][1])
        return found

    def get(self, kind: ApiKind, namespace: str, name: str) -> Raw | None:
        """Of a namespace's Secrets only the versions are watched. One that is named is fetched when it changes."""
        if kind != SECRET:
            return super().get(kind, namespace, name)
        key = namespace, name
        self._cache.named_secrets.add(source_of(SECRET_METADATA, *key))
        try:
            version = self._watched(Subject(SECRET_METADATA, namespace)).get(key, {})
        except Forbidden:
            return super().get(kind, namespace, name)
        known = self._cache.secrets.get(key)
        if not known or known[0] != version:
            known = version, super().get(kind, namespace, name) if version else None
        self.secrets[key] = known
        return known[1]
