# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps one Kubernetes Event for each object up to date. Nothing here can fail a sync."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from typing import NamedTuple

from ...module_utils._model.marker import digest
from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.tree import text
from .._gather.transaction import firewall_name
from .._kube.client.cluster import ClusterReader
from .._kube.client.transport import StatusError
from .._kube.kinds import EVENT, ApiKind, Raw
from .._kube.names import identity, source_of
from .._kube.place import Place
from .._kube.reader import Forbidden
from .notices import WITHDRAWN, Notice, notices
from .trace import Trace

# An API server drops an Event an hour after its last write.
RENEWAL_SECONDS = 1800
_LABEL = "pfsense.org/sync"
_WRITERS = 4
_TIME = "%Y-%m-%dT%H:%M:%SZ"


class _Said(NamedTuple):
    notice: Notice
    # When it was written, and how often. One that was never worth writing has 0 for both.
    time: float = 0
    times: int = 0


class Events:
    """Those of one owner, firewall and set of features, so that runs of different roles leave each other's alone."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn, self._label = warn, ""
        # All by the object's UID.
        self._said: dict[str, _Said] = {}
        self._wanted: dict[str, Notice] = {}
        self._objects: dict[str, Raw] = {}
        # Until the cluster has told what earlier runs have said: those whose entries have changed.
        self._changed: set[str] = set()
        self._knows_the_past = False

    def take(self, trace: Trace, changed: Collection[str]) -> None:
        """`changed` names the objects whose entries the sync has changed."""
        play, plan = trace.play, trace.plan
        if not plan:
            return
        self._label = digest(play.owner, firewall_name(play), *sorted(trace.scopes), length=16)
        listed = {source_of(kind, *identity(kind, raw)): (kind, raw) for kind, raw in play.cluster.listed()}
        found = notices(plan, play.owner, trace.scopes, {source: raw for source, (_kind, raw) in listed.items()})
        uids = {source: text(raw, "metadata/uid") for source, (_kind, raw) in listed.items()}
        if not self._knows_the_past:
            self._changed |= {uids[source] for source in changed if source in uids}
        self._objects = {uids[source]: _reference(*listed[source]) for source in listed}
        self._wanted = {uids[source]: notice for source, notice in found.items()}

    def write(self, cluster: ClusterReader) -> None:
        """Writes those that are due. What fails is tried again by the next call."""
        if not self._label:
            return
        try:
            if not self._knows_the_past:
                self._recall(cluster)
        except EdgeError as error:
            self._complain(error)
            return
        self._said = {uid: said for uid, said in self._said.items() if uid in self._objects}
        wanted = dict.fromkeys(self._said, WITHDRAWN) | self._wanted
        due = {uid: notice for uid, notice in wanted.items() if self._is_due(uid, notice)}
        errors: dict[str, EdgeError] = {}

        def write(uid: str, notice: Notice) -> None:
            """A namespace that refuses one, as it does while it is deleted, is spared the rest. So is a dead server."""
            namespace = self._objects[uid].get("namespace", "default")
            if not errors.keys() & {namespace, ""} and (error := self._write(cluster, uid, notice)):
                errors[namespace if isinstance(error, (Forbidden, StatusError)) else ""] = error

        with ThreadPoolExecutor(_WRITERS) as writers:
            list(writers.map(write, due, due.values()))
        if errors:
            self._complain(errors[min(errors)])

    def _recall(self, cluster: ClusterReader) -> None:
        """An unchanged run writes nothing, so a Normal Event that has expired is not made again."""
        listing = cluster.listing(EVENT, "", f"{_LABEL}={self._label}")
        self._said = {uid: _Said(WITHDRAWN._replace(message="")) for uid in self._changed}
        for uid, notice in self._wanted.items():
            if uid not in self._changed:
                self._said[uid] = _Said(notice)
        for event in map(Place, listing.objects if listing else ()):
            notice = Notice(*(event[key].text() for key in Notice._fields))
            written = datetime.strptime(event["lastTimestamp"].time() or "1970-01-01T00:00:00Z", _TIME)
            said = _Said(notice, written.replace(tzinfo=timezone.utc).timestamp(), event["count"].number() or 1)
            self._said[event["involvedObject"]["uid"].text()] = said
        self._knows_the_past = True

    def _is_due(self, uid: str, notice: Notice) -> bool:
        said = self._said.get(uid)
        if not said or said.notice != notice:
            return True
        return notice.type == "Warning" and time.time() - said.time > RENEWAL_SECONDS

    def _write(self, cluster: ClusterReader, uid: str, notice: Notice) -> EdgeError | None:
        about, earlier, now = self._objects[uid], self._said.get(uid), time.time()
        times = earlier.times + 1 if earlier and earlier.notice == notice else 1
        stamp = time.strftime(_TIME, time.gmtime(now))
        name = f"{about['name'][:200].rstrip('.-')}.{digest(self._label, uid, length=16)}"
        event = {
            "apiVersion": "v1",
            "kind": EVENT.name,
            "metadata": {"name": name, "namespace": about.get("namespace", "default"), "labels": {_LABEL: self._label}},
            "involvedObject": about,
            "source": {"component": "pfkube.edge"},
            **notice._asdict(),
            "firstTimestamp": stamp,
            "lastTimestamp": stamp,
            "count": times,
        }
        try:
            cluster.apply(EVENT, event)
        except EdgeError as error:
            return error
        self._said[uid] = _Said(notice, now, times)
        return None

    def _complain(self, error: EdgeError) -> None:
        remedy = " deploy/rbac-events.yml has the rights." if isinstance(error, Forbidden) else ""
        self._warn(f"Events are not written. {error}{remedy}")


def _reference(kind: ApiKind, raw: Raw) -> Raw:
    namespace, name = identity(kind, raw)
    version = text(raw, "apiVersion") or f"{kind.group}/{kind.version}".lstrip("/")
    reference = {"apiVersion": version, "kind": kind.name, "name": name, "uid": text(raw, "metadata/uid")}
    return {**reference, "namespace": namespace} if namespace else reference
