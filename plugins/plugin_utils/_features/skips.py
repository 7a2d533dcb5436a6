# SPDX-License-Identifier: GPL-3.0-or-later
"""The objects that a feature leaves out, and the order in which it takes the others."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, TypeVar

from ...module_utils._model.marker import SOURCE
from ...module_utils._schema.errors import Refusal
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import parse_bool
from .._kube.pausing import PAUSED_REASON, is_paused
from .._kube.sources.record import Record, once
from .annotation_keys import misspelt
from .limits import excess

AnyRecord = TypeVar("AnyRecord", bound=Record)
_PROBLEMS_SHOWN = 5


class Skips(list[Values]):
    """The `skipped` list of a transaction."""

    def add(self, record: Record, cause: str, reason: object, name: str = "") -> None:
        self.note(record["source"], cause, reason, name)

    def note(self, source: str, cause: str, reason: object, name: str = "") -> None:
        fields = {"source": source, "name": name, "cause": cause, "reason": str(reason)}
        self.append({key: text if text.isprintable() else repr(text)[1:-1] for key, text in fields.items()})

    def is_usable(self, record: Record) -> bool:
        """Notes an object that is paused, malformed or too large, which then keeps what it last published."""
        if is_paused(record["annotations"]):
            self.add(record, "paused", PAUSED_REASON)
            return False
        if reason := _fault(record):
            self.add(record, "invalid", reason)
        return not reason

    def enabled(self, record: Record, annotation: str, default: bool) -> bool:
        value = record["annotations"].get(annotation, "").strip()
        try:
            enabled = parse_bool(value) if value else default
        except Refusal as error:
            self.add(record, "invalid", f"annotation {annotation}: {error}")
            return False
        if not enabled:
            self.add(record, "ignored", f"annotation {annotation} is not true")
        return enabled


@once
def _fault(record: Record) -> str:
    if reason := excess(record):
        return reason
    problems = list(islice(_problems(record), _PROBLEMS_SHOWN))
    return f"{'; '.join(problems)}; correct the object" if problems else ""


def _problems(record: Mapping[str, Any]) -> Iterator[str]:
    yield from record["problems"]
    if not record["problems"] and not SOURCE.fullmatch(record["source"]):
        yield "its name is not valid"
    # We read no annotation of a Node, so a stray one must not cost it its BGP session.
    if record["kind"] != "Node":
        yield from misspelt(record["annotations"])
    parents = {
        (attachment["gateway"], key): None
        for attachment in record.get("attachments", ())
        for key in attachment["gateway_annotations"]
    }
    for gateway, key in parents:
        yield from (f"on its Gateway {gateway}, {problem}" for problem in misspelt([key]))


def oldest_first(records: Iterable[AnyRecord]) -> list[AnyRecord]:
    """The order in which objects win conflicts. A manifest that was never applied has no age, and comes last."""
    return sorted(
        records, key=lambda record: (record["created"] or "~", record["namespace"], record["name"], record["kind"])
    )
