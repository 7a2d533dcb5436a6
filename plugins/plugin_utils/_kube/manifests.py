# SPDX-License-Identifier: GPL-3.0-or-later
"""Manifest files as a reader of objects."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.tree import dig
from .documents import MIB, parse, read_text
from .kinds import DEPLOYMENT, INGRESS, NAMESPACE, REFERENCE_GRANT, SECRET, ApiKind, Raw
from .names import as_text, identity, source_of
from .place import Place
from .reader import Reader
from .selection import all_match, parse_labels
from .sources.registry import SOURCES, default_kinds

MAX_FILES = 20_000
MAX_TOTAL_SIZE = 128 * MIB
_SUFFIXES = (".yaml", ".yml", ".json")
# By API group and name.
_Kinds = dict[tuple[str, str], ApiKind]


class ManifestReader(Reader):
    def __init__(self, paths: Sequence[str]) -> None:
        super().__init__("the manifests")
        self._objects: dict[ApiKind, list[Raw]] = {kind: [] for kind in (*default_kinds(), NAMESPACE, DEPLOYMENT)}
        self._kinds = {(kind.group, kind.name): kind for kind in self._objects}
        # An Ingress with a retired or mistaken apiVersion gets a record with a problem, and so does not look deleted.
        self._kinds |= {("extensions", "Ingress"): INGRESS, ("", "Ingress"): INGRESS}
        # For each source that is off until listed, its further kinds. Their faults count only once they are read.
        self._optional = [own for source in SOURCES.values() if (own := source.all_kinds - self._objects.keys())]
        self._optional += [{SECRET}, {REFERENCE_GRANT}]
        self._objects |= {kind: [] for kinds in self._optional for kind in kinds}
        self._faults: dict[ApiKind, EdgeError] = {}
        self._origins: dict[tuple[ApiKind, str], tuple[str, Raw]] = {}
        self._files = self._size = 0
        for path in paths:
            self._load(os.path.expanduser(path))
        self._namespaces = {identity(NAMESPACE, raw)[1]: raw for raw in self._objects[NAMESPACE]}

    def cluster_id(self) -> str | None:
        return as_text(dig(self._namespaces, "kube-system/metadata/uid")) or None

    def get(self, kind: ApiKind, namespace: str, name: str) -> Raw | None:
        if kind in self._faults:
            raise self._faults[kind]
        return self._origins.get((kind, source_of(kind, namespace, name)), ("", None))[1]

    def _read(self, kind: ApiKind, namespace: str, label_selector: str) -> list[Raw]:
        if kind in self._faults:
            raise self._faults[kind]
        found = [raw for raw in self._objects[kind] if not namespace or identity(kind, raw)[0] == namespace]
        terms = parse_labels(label_selector)

        def selected(raw: Raw) -> bool:
            root = Place(raw)
            # Unreadable labels might have matched: better a record with a problem than a deletion.
            return all_match(terms, root["metadata"]["labels"].texts()) or bool(root.problems)

        return list(filter(selected, found)) if terms else found

    def _lacks_namespace(self, name: str) -> bool:
        # Nobody writes these two by hand, so together they show a saved list of all namespaces.
        complete = "default" in self._namespaces and "kube-system" in self._namespaces
        if not complete or name in self._namespaces:
            return False
        return not any(identity(kind, raw)[0] == name for kind, found in self._objects.items() for raw in found)

    def _load(self, path: str) -> None:
        if not os.path.exists(path):
            raise EdgeError(f"The manifest path {os.path.abspath(path)} does not exist.", "Check its spelling.")
        if not os.path.isdir(path):
            if not self._load_file(path):
                raise EdgeError(
                    f"The manifest file {path} holds no Kubernetes manifests: nothing in it has apiVersion and kind.",
                    "Check that it is the right file.",
                )
        elif not sum(map(self._load_file, _files_in(path))):
            raise EdgeError(
                f"The manifest folder {path} holds no Kubernetes manifests in any {', '.join(_SUFFIXES)} file.",
                "Check that it is the right folder.",
            )

    def _load_file(self, path: str) -> bool:
        """Returns whether the file holds manifests, of whatever kind."""
        what = f"The manifest file {path}"
        text = read_text(path, what)
        self._files += 1
        self._size += len(text)
        if self._files > MAX_FILES or self._size > MAX_TOTAL_SIZE:
            raise EdgeError(
                f"The manifests exceed the limit of {MAX_FILES:,} files or {MAX_TOTAL_SIZE // MIB} MiB, at {path}.",
                "Name only the folders that hold the objects to publish.",
            )
        if not text.strip():
            # This is what a failed `kubectl get > file` leaves behind.
            raise EdgeError(
                f"{what} is empty.", "Save it again or remove it; an empty List means that there is nothing."
            )
        documents = [document for document in parse(text, what) if document is not None]
        found = self._load_documents(documents, path, self._kinds)
        for kinds in self._optional:
            try:
                self._load_documents(documents, path, {(kind.group, kind.name): kind for kind in kinds})
            except EdgeError as error:
                self._faults = {**dict.fromkeys(kinds, error), **self._faults}
        return found

    def _load_documents(self, documents: list[Any], path: str, kinds: _Kinds) -> bool:
        if not _looks_like_manifest(documents, kinds):
            return False
        for number, document in enumerate(documents, 1):
            # Helm prints "Pulled:" and "Digest:" lines above a chart from a registry.
            if _looks_like_manifest(document, kinds) or not isinstance(document, dict):
                for kind, raw in _unpack(document, f"The manifest file {path}, document {number}", {}, kinds):
                    self._keep(kind, raw, path)
        return True

    def _keep(self, kind: ApiKind, raw: Raw, path: str) -> None:
        namespace, name = identity(kind, raw)
        source = source_of(kind, namespace, name)
        # Patches repeat a Deployment, and nothing is published from one.
        if name and (kind, source) in self._origins and kind is not DEPLOYMENT:
            first_path, first = self._origins[kind, source]
            if _comparable(first) != _comparable(raw):
                places = f"in {path}" if path == first_path else f"in {first_path} and in {path}"
                raise EdgeError(f"{source} is defined twice, differently, {places}.", "Remove one of the two.")
            return
        self._origins[kind, source] = (path, raw)
        self._objects[kind].append(raw)


def _files_in(folder: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise EdgeError(
            f"The manifest folder {error.filename} cannot be read: {error.strerror}.", "Check its permissions."
        )

    visited = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(_SUFFIXES) and not name.startswith("."):
                yield os.path.join(parent, name)


def _looks_like_manifest(document: Any, kinds: _Kinds) -> bool:
    """True for a damaged manifest too, but not for its neighbours, such as Chart.yaml, values.yaml and patches."""
    if isinstance(document, list):
        return any(_looks_like_manifest(item, kinds) for item in document)
    if not isinstance(document, dict):
        return False
    if "apiVersion" not in document:
        is_ours = any(document.get("kind") == name for _group, name in kinds)
        return (is_ours and "metadata" in document) or set(document) == {"kind"}
    return len(document) == 1 or not document.keys().isdisjoint(("kind", "metadata", "items", "spec", "data"))


def _unpack(document: Any, where: str, implied: Raw, kinds: _Kinds) -> Iterator[tuple[ApiKind, Raw]]:
    """The objects of our kinds. The items of a typed list have its apiVersion and kind as `implied`."""
    if isinstance(document, list):
        for number, item in enumerate(document, 1):
            yield from _unpack(item, f"{where}, item {number}", implied, kinds)
        return
    if not isinstance(document, dict):
        raise _damaged(where, "is not an object")
    raw = {**implied, **document}
    for key in ("apiVersion", "kind"):
        if not raw.get(key) or not isinstance(raw[key], str):
            raise _damaged(where, f"has no {key}")
    group, name = raw["apiVersion"].rpartition("/")[0], raw["kind"]
    item_name = name.removesuffix("List")
    if name == "List" or (name != item_name and (group, item_name) in kinds):
        if "items" not in raw or not isinstance(raw["items"], list | None):
            raise _damaged(where, "is a list without items")
        if dig(raw, "metadata/continue"):
            raise _damaged(where, "is only one page of a list")
        implied = {"apiVersion": raw["apiVersion"], "kind": item_name} if item_name else {}
        yield from _unpack(raw["items"] or [], where, implied, kinds)
    elif "items" in raw and name in ("L", "Li", "Lis"):
        raise _damaged(where, "ends inside its kind")
    elif not group.endswith("config.k8s.io") and all(raw[key] is None for key in raw.keys() - {"apiVersion", "kind"}):
        raise _damaged(where, "has nothing but apiVersion and kind")
    elif kind := kinds.get((group, name)):
        yield kind, raw
    elif meant := _kind_meant(group, name, kinds):
        raise EdgeError(f"{where}, misspells the apiVersion or kind of its {meant}.", "Correct it: case matters.")


def _kind_meant(group: str, name: str, kinds: _Kinds) -> str | None:
    spellings = {(kind_group, kind_name.lower()): kind_name for kind_group, kind_name in kinds}
    return spellings.get((group.strip().lower(), unicodedata.normalize("NFKC", name).strip(" .").lower()))


def _damaged(where: str, fault: str) -> EdgeError:
    return EdgeError(f"{where}, {fault}.", "Correct it, or save the file again if it is cut off.")


def _comparable(raw: Raw) -> Raw:
    """Without what differs between two saved copies of one unchanged object."""
    ignored = ("namespace", "resourceVersion", "managedFields")
    return {**raw, "metadata": {key: value for key, value in raw["metadata"].items() if key not in ignored}}
