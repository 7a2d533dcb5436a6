# SPDX-License-Identifier: GPL-3.0-or-later
"""When a change is too large for the firewall, the namespaces that grow most keep what they have."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._model.kind import Entry, namespace_of
from .._model.request import Plan, Request, Skip, TransactionPart
from .._schema.errors import TooLarge
from .._schema.values import first_few

_REASON = "its namespace grows by more than the firewall can take, so it keeps what it last published; publish less"


@dataclass
class Oversize:
    """The objects that one run leaves as they are."""

    _problem: str = ""
    _namespaces: list[str] = field(default_factory=list)
    _sources: set[str] = field(default_factory=set)

    def blame(self, plan: Plan, error: TooLarge) -> None:
        """Raises the error if no namespace is left that grows."""
        objects: Counter[str] = Counter()
        for change in plan.changes:
            objects[change.entry.source] += _size(change.after) - _size(change.before)
        growing = {source for source in +objects if namespace_of(source)} - self._sources
        namespaces: Counter[str] = Counter()
        for source in sorted(growing):
            namespaces[namespace_of(source)] += objects[source]
        if not namespaces:
            raise error
        # Each round plans anew, so among many namespaces they are taken in ever larger batches.
        blamed = [name for name, _growth in namespaces.most_common(max(1, len(self._namespaces) // 2))]
        self._problem = self._problem or error.text()
        self._namespaces += blamed
        self._sources.update(source for source in growing if namespace_of(source) in blamed)

    def left_out_of(self, request: Request) -> Request:
        if not self._sources:
            return request
        return replace(request, parts=[self._left_out_of(part) for part in request.parts])

    def failures(self) -> list[str]:
        if not self._sources:
            return []
        names = list(dict.fromkeys(self._namespaces))
        listed = first_few(names, 10)
        return [f"{self._problem} What grows in these namespaces is skipped, and other changes go ahead: {listed}."]

    def _left_out_of(self, part: TransactionPart) -> TransactionPart:
        if part.state in ("deleted", "gathered"):
            return part
        configs = [*(config for _kind, config in part.lists), *(composed.items for composed in part.composed)]
        skipped = self._sources.intersection(_source(item) for config in configs for item in config)
        return replace(
            part,
            lists=[(kind, [item for item in config if _source(item) not in skipped]) for kind, config in part.lists],
            skipped=[*part.skipped, *(Skip("invalid", _REASON, source) for source in sorted(skipped))],
        )


def _size(entry: Entry | None) -> int:
    return len(repr(entry.values)) if entry else 0


def _source(item: Any) -> str:
    return str(item.get("source") or "") if isinstance(item, Mapping) else ""
