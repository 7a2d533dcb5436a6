# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps what a sync would use of each watched object, and so tells the updates that matter from the rest."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .._kube import kinds
from .._kube.client.watch import Subject, Update
from .._kube.kinds import ApiKind, Raw
from .._kube.names import identity, source_of
from .._kube.reader import Reader
from .._kube.selection import Selection
from .._kube.sources import records

ANY_LABEL = "*"
# Other annotations that count, such as the ingress class, have keys of their own in the records.
_ANNOTATION_DOMAINS = (".pfsense.org", ".external-dns.kubernetes.io", ".external-dns.alpha.kubernetes.io")
# Each of these objects gives its record alone. A route's record depends on Gateways and Namespaces too.
_READERS: dict[ApiKind, Callable[[Reader, Selection], Sequence[records.Record]]] = {
    kinds.INGRESS: records.ingresses,
    kinds.SERVICE: records.services,
    kinds.NODE: records.nodes,
    kinds.CONFIG_MAP: records.declarations,
}


class _Held(Reader):
    """Objects that are at hand, already chosen by namespace and label."""

    def __init__(self, objects: Mapping[ApiKind, list[Raw]]) -> None:
        super().__init__("the cluster")
        self._objects = objects

    def cluster_id(self) -> None:
        return None

    def _read(self, kind: ApiKind, namespace: str, label_selector: str) -> list[Raw]:
        return self._objects.get(kind, [])

    def _lacks_namespace(self, name: str) -> bool:
        return False


class Mirror:
    """`labels` are the label keys that selectors use."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = labels
        self._digests: dict[Subject, dict[str, bytes]] = {}
        self._gateway_objects: dict[Subject, dict[str, Raw]] = {}
        self._routes: dict[str, bytes] = {}

    def apply(self, updates: Iterable[Update]) -> set[str]:
        """The objects, as Kind/namespace/name, that a sync would now see differently."""
        changed: set[str] = set()
        routes_are_stale = False
        for update in updates:
            if update.subject.kind in _READERS:
                changed |= self._apply_alone(update)
            elif update.type != "FAILED":
                self._keep(update)
                routes_are_stale = True
        if routes_are_stale:
            before, self._routes = self._routes, self._route_digests()
            changed |= _differences(before, self._routes)
        return changed

    def _apply_alone(self, update: Update) -> set[str]:
        kind, known = update.subject.kind, self._digests.setdefault(update.subject, {})
        concerned = list(known) if update.type == "LISTED" else [_source(kind, raw) for raw in update.objects]
        before = {source: known.pop(source) for source in concerned if source in known}
        present = [] if update.type == "DELETED" else update.objects
        after = self._digest(_READERS[kind](_Held({kind: present}), Selection()))
        known.update(after)
        return _differences(before, after)

    def _keep(self, update: Update) -> None:
        known = self._gateway_objects.setdefault(update.subject, {})
        if update.type == "LISTED":
            known.clear()
        for raw in update.objects:
            if update.type == "DELETED":
                known.pop(_source(update.subject.kind, raw), None)
            else:
                known[_source(update.subject.kind, raw)] = raw

    def _route_digests(self) -> dict[str, bytes]:
        objects: dict[ApiKind, list[Raw]] = {}
        for subject, known in self._gateway_objects.items():
            objects.setdefault(subject.kind, []).extend(known.values())
        return self._digest(records.gateway_routes(_Held(objects), Selection()))

    def _digest(self, found: Iterable[records.Record]) -> dict[str, bytes]:
        return {
            record["source"]: hashlib.sha256(json.dumps(used, sort_keys=True, default=str).encode()).digest()
            for record in found
            if (used := self._used(record))
        }

    def _used(self, record: Mapping[str, Any]) -> dict[str, Any] | None:
        used = {**record, "annotations": _ours(record["annotations"])}
        if ANY_LABEL not in self._labels:
            used["labels"] = {key: record["labels"].get(key) for key in self._labels}
        if record["kind"] == "Service" and record["type"] in ("ClusterIP", "ExternalName") and not used["annotations"]:
            return None
        if record["kind"] == "Ingress":
            # The Service behind a path is the ingress controller's business.
            used["rules"] = [
                (rule["host"], [(path["path"], path["path_type"]) for path in rule["paths"]])
                for rule in record["rules"]
            ]
        if "attachments" in record:
            used["attachments"] = [
                {**attachment, "gateway_annotations": _ours(attachment["gateway_annotations"])}
                for attachment in record["attachments"]
            ]
        return used


def _ours(annotations: Mapping[str, str]) -> dict[str, str]:
    return {key: text for key, text in annotations.items() if f".{key.partition('/')[0]}".endswith(_ANNOTATION_DOMAINS)}


def _source(kind: ApiKind, raw: Raw) -> str:
    return source_of(kind, *identity(kind, raw))


def _differences(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> set[str]:
    return {source for source, _digest in before.items() ^ after.items()}
