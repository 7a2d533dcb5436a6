# SPDX-License-Identifier: GPL-3.0-or-later
"""Counts what takes up PHP's memory in parts of a config: the values themselves, and what pfSense makes of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sized
from typing import Any

from .._model.catalog import Catalog
from .._schema.draft import Snapshot
from .._schema.tree import text

# Bytes in PHP 7.4, which needs no less than later versions.
_ARRAY, _SLOT, _STRING = 56, 40, 32


def footprint(values: Mapping[str, Any], catalog: Catalog, snapshot: Snapshot) -> Counter[str]:
    """`values` are by path. `tree` and `text` are their bytes in PHP's arrays and in config.xml."""
    found: Counter[str] = Counter()
    for path, value in values.items():
        # Most items of a list are the same before and after a change.
        items = value if isinstance(value, list) else [value]
        sizes = [snapshot.once(_sizes, item) for item in items]
        found["tree"] += sum(tree for tree, _text in sizes) + (_table_bytes(value) if items is value else 0)
        found["text"] += sum(written for _tree, written in sizes)
        for service in catalog.services.values():
            if path in service.footprint:
                found += snapshot.once(service.footprint[path], value)
    return found


def _sizes(node: Any) -> tuple[int, int]:
    return _tree_bytes(node), _text_bytes(node)


def _table_bytes(node: Sized) -> int:
    return _ARRAY + _SLOT * max(8, 1 << (len(node) - 1).bit_length())


def _tree_bytes(node: Any) -> int:
    if not isinstance(node, (dict, list)):
        return _STRING + len(text(node).encode(errors="replace"))
    table = _table_bytes(node)
    if isinstance(node, list):
        return table + sum(map(_tree_bytes, node))
    return table + sum(_STRING + len(key) + _tree_bytes(value) for key, value in node.items())


def _text_bytes(node: Any) -> int:
    if isinstance(node, list):
        return sum(map(_text_bytes, node))
    if isinstance(node, dict):
        return sum(2 * len(key) + 12 + _text_bytes(value) for key, value in node.items())
    plain = text(node)
    # These travel as entities or escapes.
    escaped = sum(map(plain.count, "&<>\"'\\")) + len(plain.encode(errors="replace")) - len(plain)
    return len(plain) + 5 * escaped
