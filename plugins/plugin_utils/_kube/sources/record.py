# SPDX-License-Identifier: GPL-3.0-or-later
"""What all records have in common. A malformed object gives a record with `problems`, never an error."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, TypedDict, TypeVar, cast

from ....module_utils._schema.values import address_order, shown
from ..kinds import ApiKind
from ..names import identity, is_dns_name, source_of
from ..place import Place

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
Result = TypeVar("Result")


class Record(TypedDict):
    """The keys that every record has."""

    kind: str
    namespace: str
    name: str
    source: str
    created: str
    labels: dict[str, str]
    annotations: dict[str, str]
    deleting: bool
    problems: list[str]


class Lasting(dict[str, Any]):
    """A record that serves many features or syncs, and keeps what `once` has worked out from it."""

    __slots__ = ("known",)

    def __init__(self, record: Any) -> None:
        super().__init__(record)
        self.known: dict[object, Any] = {}


def as_lasting(record: Any) -> Lasting:
    return record if isinstance(record, Lasting) else Lasting(record)


def once(function: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """For a function of nothing but a record. Callers must not change its result."""

    @wraps(function)
    def remembering(record: Any) -> Result:
        if not isinstance(record, Lasting):
            return function(record)
        if function not in record.known:
            record.known[function] = function(record)
        return cast(Result, record.known[function])

    return remembering


def common(kind: ApiKind, root: Place) -> Record:
    """The record shares the list of problems with `root`, so what is read later is noted in it too."""
    metadata = root["metadata"]
    namespace, name = identity(kind, root.value)
    if metadata["name"].required().text() and not is_dns_name(name):
        metadata["name"].complain(f"is {shown(name)}, which is not a Kubernetes name")
    if kind.namespaced:
        metadata["namespace"].namespace("")
    annotations = metadata["annotations"].texts()
    annotations.pop(LAST_APPLIED, None)
    return {
        "kind": kind.name,
        "namespace": namespace,
        "name": name,
        "source": source_of(kind, namespace, name),
        "created": metadata["creationTimestamp"].time(),
        "labels": metadata["labels"].texts(),
        "annotations": annotations,
        "deleting": bool(metadata["deletionTimestamp"].text()),
        "problems": root.problems,
    }


def balancer_status(root: Place) -> tuple[list[str], list[str]]:
    """The addresses and host names in the status of an Ingress or a Service."""
    entries = root["status"]["loadBalancer"]["ingress"].each()
    return (
        sorted_addresses(entry["ip"].address() for entry in entries),
        sorted_names(entry["hostname"].host() for entry in entries),
    )


def sorted_addresses(addresses: Iterable[str]) -> list[str]:
    """In numeric order, IPv4 first, without repeats and blanks."""
    return sorted(set(addresses) - {""}, key=address_order)


def sorted_names(names: Iterable[str]) -> list[str]:
    return sorted(set(names) - {""})
