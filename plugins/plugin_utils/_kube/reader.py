# SPDX-License-Identifier: GPL-3.0-or-later
"""What a cluster and a set of manifest files have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TypeVar

from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.values import shown
from .kinds import NAMESPACE, ApiKind, Raw
from .names import identity, is_namespace
from .pausing import is_paused_object
from .selection import Selection, parse_fields, parse_labels

Made = TypeVar("Made")


class Forbidden(EdgeError):
    """The cluster does not allow the account this read."""


class Reader(ABC):
    """Reads each thing once. A read is complete or it raises. Callers must not change the objects."""

    def __init__(self, description: str) -> None:
        self.description = description
        self._lists: dict[tuple[ApiKind, str, str], list[Raw]] = {}

    @abstractmethod
    def cluster_id(self) -> str | None:
        """The UID of kube-system. None if manifests do not hold it, "unknown" if a cluster will not tell."""

    def is_paused(self) -> bool:
        """Whether kube-system has the annotation that stops the whole owner."""
        found = (raw for raw in self.objects(NAMESPACE) if identity(NAMESPACE, raw)[1] == "kube-system")
        return is_paused_object(next(found, None))

    @abstractmethod
    def get(self, kind: ApiKind, namespace: str, name: str) -> Raw | None:
        """One object of a built-in kind, with no right to list it. None if there is none. It is not remembered."""

    @abstractmethod
    def _read(self, kind: ApiKind, namespace: str, label_selector: str) -> list[Raw]: ...

    @abstractmethod
    def _lacks_namespace(self, name: str) -> bool:
        """True only if it is certain that there is no such namespace."""

    def objects(self, kind: ApiKind, namespace: str = "", label_selector: str = "") -> list[Raw]:
        """The objects in one namespace, which need not exist, or in all."""
        key = (kind, namespace, label_selector)
        if key not in self._lists:
            self._lists[key] = self._read(*key)
        return self._lists[key]

    def listed(self) -> Iterator[tuple[ApiKind, Raw]]:
        """What has been read so far."""
        return ((kind, raw) for (kind, _namespace, _selector), found in self._lists.items() for raw in found)

    def records(self, kind: ApiKind, selection: Selection, make: Callable[[Raw], Made]) -> list[Made]:
        """For records that depend on nothing but their own object."""
        return list(map(make, self.select(kind, selection)))

    def select(self, kind: ApiKind, selection: Selection) -> list[Raw]:
        """The objects that a user asked for, sorted by namespace and name."""
        # Checked here, so that both readers refuse the same selectors in the same words.
        parse_labels(selection.label_selector)
        # Applied here, because the fields that a server can select on depend on its version.
        terms = parse_fields(selection.field_selector, kind)
        found: list[Raw] = []
        if kind.namespaced and selection.namespaces:
            for namespace in sorted(set(selection.namespaces)):
                found += self._in_named_namespace(kind, namespace, selection.label_selector.strip())
        else:
            found += self.objects(kind, "", selection.label_selector.strip())
        chosen = (raw for raw in found if all(term.matches(kind, raw) for term in terms))
        return sorted(chosen, key=lambda raw: identity(kind, raw))

    def _in_named_namespace(self, kind: ApiKind, namespace: str, label_selector: str) -> list[Raw]:
        if not is_namespace(namespace):
            raise EdgeError(
                f"{shown(namespace)} is not a namespace name.",
                "Use lower-case letters, digits and hyphens; to read all namespaces, name none.",
            )
        found = self.objects(kind, namespace, label_selector)
        # Kubernetes answers a misspelt namespace with an empty list, which would read as "delete everything".
        if not found and self._lacks_namespace(namespace):
            raise EdgeError(
                f"The namespace {shown(namespace)} does not exist in {self.description}.",
                "Correct its name, or take it off the list of namespaces.",
            )
        return found
