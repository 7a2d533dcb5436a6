# SPDX-License-Identifier: GPL-3.0-or-later
"""Compares the entries of two configs: one node before and after a plan, or the two nodes of an HA pair."""

from __future__ import annotations

import json
from collections.abc import Collection

from .._model.backlog import ABSENT, Missed
from .._model.catalog import Catalog
from .._model.kind import Entry
from .._model.marker import digest
from .._schema.draft import Draft
from .._schema.fields import EXTRA, Values
from .._schema.secrets import masked
from .saved import PASSED_THROUGH


def portable_services(catalog: Catalog) -> frozenset[str]:
    """Those whose entries suit both nodes, as pfSense can copy them, and that we may write to either."""
    return frozenset(name for name, one in catalog.services.items() if one.sync_switch and not one.only_copied)


def version_of(entry: Entry | None) -> str:
    """Leaves out what each node has of its own: the times in a marker, and fields that no run has set."""
    if not entry:
        return ABSENT
    marker = entry.marker
    holder = [marker.owner, marker.scope, marker.source] if marker else []
    return digest(json.dumps([holder, _meant(entry)], sort_keys=True), length=12)


def _meant(entry: Entry) -> Values:
    passed = entry.marker.note(PASSED_THROUGH) if entry.marker else []
    extra = {key: value for key, value in entry.values.get(EXTRA, {}).items() if key in passed}
    return {**entry.values, EXTRA: extra}


def by_key(entries: list[Entry]) -> dict[str, Entry]:
    """Where a key occurs twice, the marked entry counts."""
    return {entry.key: entry for entry in sorted(entries, key=lambda entry: entry.marker is not None)}


def entries_of(draft: Draft, catalog: Catalog, services: Collection[str]) -> dict[tuple[str, str], Entry]:
    """By the name of a kind or an annex, and the key."""
    lists = {name: kind.storage.load(draft) for name, kind in catalog.kinds.items() if kind.service.name in services}
    lists |= {annex.name: annex.load(draft) for annex in catalog.pairing.annexes if annex.service.name in services}
    return {(name, key): entry for name, entries in lists.items() for key, entry in by_key(entries).items()}


def differences(old: Draft, new: Draft, catalog: Catalog, services: Collection[str], now: float) -> list[Missed]:
    """What would make `old` like `new`. An entry that has a marker in neither is not ours to compare."""
    unequal = [name for name in services if any(old.get(one) != new.get(one) for one in catalog.services[name].paths)]
    had, has = entries_of(old, catalog, unequal), entries_of(new, catalog, unequal)
    found = []
    for place, entry in {**had, **has}.items():
        before, after, kind = had.get(place), has.get(place), catalog.kinds.get(place[0])
        marker = (after and after.marker) or (before and before.marker)
        if (kind and not marker) or version_of(before) == version_of(after):
            continue
        found.append(
            Missed(
                *place,
                label=kind.label_of(entry.values) if kind else entry.key,
                owner=marker.owner if marker else "",
                time=now,
                replaces=[version_of(before)],
                version=version_of(after),
                marker=str(after.marker or "") if after else "",
                values=after.values if after and masked(after.values) == after.values else None,
            )
        )
    return found
