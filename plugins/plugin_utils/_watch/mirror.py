# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps what a sync would use of each watched object, and so tells the updates that matter from the rest."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

from ...module_utils._schema.fields import Values
from .._kube.client.watch import Subject, Update
from .._kube.kinds import ApiKind, Raw
from .._kube.names import identity
from .._kube.reader import Reader
from .._kube.selection import Selection
from .._kube.sources.source import Source, used_annotations
from .settings import ANY_LABEL, subjects

# A record's source, such as Ingress/shop/web, and the digest of what a sync uses of it.
_Digests = set[tuple[str, bytes]]


class _Held(Reader):
    """Objects that are at hand, already chosen by namespace and label."""

    def __init__(self, objects: Mapping[ApiKind, list[Raw]]) -> None:
        super().__init__("the cluster")
        self._objects = objects

    def cluster_id(self) -> None:
        return None

    def get(self, kind: ApiKind, namespace: str, name: str) -> None:
        return None

    def _read(self, kind: ApiKind, namespace: str, label_selector: str) -> list[Raw]:
        return self._objects.get(kind, [])

    def _lacks_namespace(self, name: str) -> bool:
        return False


class Mirror:
    """The objects of one source."""

    def __init__(self, source: Source[Any], settings: Values) -> None:
        self.subjects = subjects(source, settings)
        self._source = source
        self._labels = settings["labels"]
        self._objects: dict[Subject, dict[tuple[str, str], Raw]] = {subject: {} for subject in self.subjects}
        self._digests: dict[Subject, dict[tuple[str, str], _Digests]] = {subject: {} for subject in self.subjects}
        self._digests_of_all: _Digests = set()

    def apply(self, updates: Iterable[Update]) -> set[str]:
        """The objects, as Kind/namespace/name, that a sync would now see differently."""
        ours = [update for update in updates if update.subject in self.subjects and update.type != "FAILED"]
        if ours and self._source.related_kinds:
            differences = self._apply_together(ours)
        else:
            differences = {difference for update in ours for difference in self._apply_alone(update)}
        return {name for name, _digest in differences}

    def _apply_alone(self, update: Update) -> _Digests:
        """Each object gives its record alone, so only its digest is kept."""
        kind, known = update.subject.kind, self._digests[update.subject]
        concerned = list(known) if update.type == "LISTED" else [identity(kind, raw) for raw in update.objects]
        before = {digest for key in concerned for digest in known.pop(key, ())}
        present = [] if update.type == "DELETED" else update.objects
        after = {identity(kind, raw): self._digest({kind: [raw]}) for raw in present}
        known.update(after)
        return before ^ set().union(*after.values())

    def _apply_together(self, updates: list[Update]) -> _Digests:
        """A change of one object can change any record, so the objects are kept and all are read again."""
        for update in updates:
            known = self._objects[update.subject]
            if update.type == "LISTED":
                known.clear()
            for raw in update.objects:
                if update.type == "DELETED":
                    known.pop(identity(update.subject.kind, raw), None)
                else:
                    known[identity(update.subject.kind, raw)] = raw
        objects: dict[ApiKind, list[Raw]] = {}
        for subject, known in self._objects.items():
            objects.setdefault(subject.kind, []).extend(known.values())
        before, self._digests_of_all = self._digests_of_all, self._digest(objects)
        return before ^ self._digests_of_all

    def _digest(self, objects: Mapping[ApiKind, list[Raw]]) -> _Digests:
        digests = set()
        for record in self._source.read(_Held(objects), Selection()):
            if part := self._source.used_part(record):
                used = {**part, "annotations": used_annotations(record["annotations"])}
                if ANY_LABEL not in self._labels:
                    used["labels"] = {key: record["labels"].get(key) for key in self._labels}
                text = json.dumps(used, sort_keys=True, default=str)
                digests.add((record["source"], hashlib.sha256(text.encode()).digest()))
        return digests
