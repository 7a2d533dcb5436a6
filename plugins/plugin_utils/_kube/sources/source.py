# SPDX-License-Identifier: GPL-3.0-or-later
"""The description of one source of records."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar, get_args, get_type_hints

from ..kinds import ApiKind
from ..reader import Reader
from ..selection import Selection
from .record import Record

AnyRecord = TypeVar("AnyRecord", bound=Record)
# Other annotations that count, such as the ingress class, have keys of their own in the records.
_ANNOTATION_DOMAINS = (".pfsense.org", ".external-dns.kubernetes.io", ".external-dns.alpha.kubernetes.io")
# Those of ingress controllers that decide a route's hosts, paths or protocol, without their prefixes.
_CONTROLLERS_ANNOTATIONS = (
    *("server-alias", "use-regex", "rewrite-target", "router.pathmatcher"),
    *("backend-protocol", "server-proto", "service.serversscheme", "grpc-services", "upstream-protocol.h2c"),
)


def _whole(record: Record) -> Record:
    return record


@dataclass(frozen=True)
class Source(Generic[AnyRecord]):
    # As in pfsense_dns_sources.
    name: str
    # The lookup plugin, without the collection's name.
    lookup: str
    # Its objects, as messages call them.
    title: str
    read: Callable[[Reader, Selection], list[AnyRecord]]
    # Each object of these kinds gives one record.
    kinds: tuple[ApiKind, ...]
    # What the records also depend on, in any namespace, such as a route's Gateway.
    related_kinds: tuple[ApiKind, ...] = ()
    # Objects without this label are not the source's.
    label_selector: str = ""
    # Its objects can hold daemon directives, so they are read only in namespaces that the operator names.
    needs_trust: bool = False
    # Otherwise it is off until it is listed.
    on_by_default: bool = True
    # The part of a record that a sync uses, or None for none of it. Only a change in that part starts a sync, and
    # the doctor misses only the objects that have one.
    used_part: Callable[[AnyRecord], Mapping[str, Any] | None] = _whole

    @property
    def all_kinds(self) -> set[ApiKind]:
        return {*self.kinds, *self.related_kinds}

    @cached_property
    def keys(self) -> frozenset[str]:
        """Those that each of its records has, by the type that `read` returns a list of."""
        (record_type,) = get_args(get_type_hints(self.read)["return"])
        return frozenset(record_type.__required_keys__)


def used_annotations(annotations: Mapping[str, str]) -> dict[str, str]:
    return {key: text for key, text in annotations.items() if _is_used(*key.partition("/")[::2])}


def _is_used(prefix: str, name: str) -> bool:
    return f".{prefix}".endswith(_ANNOTATION_DOMAINS) or name in _CONTROLLERS_ANNOTATIONS
