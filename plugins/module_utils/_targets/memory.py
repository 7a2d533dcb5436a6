# SPDX-License-Identifier: GPL-3.0-or-later
"""Refuses a commit that would run out of PHP's memory half-way, or would leave too little for later runs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping

from .._model.catalog import Catalog
from .._schema.draft import Draft
from .._schema.errors import TooLarge
from .footprint import footprint

# Peak bytes for each unit of a footprint, fitted to real PHP. tests/integration/test_memory.py holds them to it.
# For the larger of the old and the new config. This covers a read, and a removal, of all of it.
_HELD = {
    "tree": 1.6,
    "text": 4.7,
    "names": 450,
    "records": 620,
    "record_bytes": 1.6,
    "pointers": 1850,
    "lines": 140,
    "repeats": 4,
}
# Further, for what the request carries.
_SENT = {"tree": 1, "text": 4.9}
# Further, for what replaces saved entries, as the old and the new are compared.
_REPLACED = {"names": 1700, "record_bytes": 5.2, "pointers": 3150}
# For the parts of the config that are not read. A save still copies them.
_UNREAD = {"tree": 3, "text": 5}
# PHP takes memory in blocks of 2 MB, and cannot fill them all.
_SLACK = 5 * 2**20
_MARGIN = 1.1
# A change leaves as much free as it takes, up to this share of the limit.
_RESERVE = 0.1
_UNITS = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30}


def require_memory(draft: Draft, catalog: Catalog) -> None:
    written = re.fullmatch(r"(\d+)([KMG]?)", draft.snapshot.facts["memory_limit"].strip().upper())
    if not written:
        return
    limit = int(written[1]) * _UNITS[written[2]]
    needed = needed_memory(draft, catalog, limit)
    if needed > limit:
        raise TooLarge(
            f"This change needs about {needed // 2**20 + 1} MB of PHP's memory on the firewall, whose limit is "
            f"{written[0]}. Publish fewer objects or addresses, or raise the limit under System > Advanced > "
            "Miscellaneous."
        )


def needed_memory(draft: Draft, catalog: Catalog, limit: int) -> int:
    facts, edits = draft.snapshot.facts, draft.edits()
    before = footprint(draft.snapshot.values, catalog, draft.snapshot)
    edited = footprint({edit.path: draft.snapshot.values[edit.path] for edit in edits}, catalog, draft.snapshot)
    after = before - edited + footprint({edit.path: draft.get(edit.path) for edit in edits}, catalog, draft.snapshot)
    sent = footprint({edit.path: _without_indexes(edit.value) for edit in edits}, catalog, draft.snapshot)
    unread = Counter(tree=int(facts["config_memory"]), text=int(facts["config_bytes"])) - before
    fixed = int(facts["memory_used"]) - int(facts["config_memory"]) + _SLACK + _bytes(unread, _UNREAD)

    replaced = sent & (before + sent - after)
    now = fixed + _bytes(before | after, _HELD) + _bytes(sent, _SENT) + _bytes(replaced, _REPLACED)
    growth = _bytes(after, _HELD) - _bytes(before, _HELD)
    # The way out of a config that is too full gets no margin.
    if growth < 0:
        return int(now)
    later = _MARGIN * (fixed + _bytes(after, _HELD)) + min(growth, _RESERVE * limit)
    return int(max(_MARGIN * now, later))


def _without_indexes(value: object) -> object:
    return [item for item in value if not isinstance(item, int)] if isinstance(value, list) else value


def _bytes(counts: Counter[str], prices: Mapping[str, float]) -> float:
    return sum(counts[unit] * price for unit, price in prices.items())
