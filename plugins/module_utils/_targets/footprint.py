# SPDX-License-Identifier: GPL-3.0-or-later
"""Counts what takes up PHP's memory in parts of a config: the values themselves, and what pfSense makes of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

from .._pfsense.dns import dnsmasq, unbound
from .._pfsense.haproxy.service import BACKENDS, FRONTENDS
from .._schema.tree import Tree, from_base64, rows, text

# Bytes in PHP 7.4, which needs no less than later versions.
_ARRAY, _SLOT, _STRING = 56, 40, 32


def footprint(values: Mapping[str, Any]) -> Counter[str]:
    """`values` are by path. `tree` and `text` are their bytes in PHP's arrays and in config.xml."""
    found: Counter[str] = Counter()
    for path, value in values.items():
        found["tree"] += _tree_bytes(value)
        found["text"] += _text_bytes(value)
        if path in (unbound.HOSTS, dnsmasq.HOSTS):
            _count_records(rows(value), found)
        elif path == unbound.CUSTOM:
            options = from_base64(text(value))
            found.update(dict.fromkeys(("names", "records"), options.count("local-data")), record_bytes=len(options))
        elif path in (FRONTENDS, BACKENDS):
            _count_lines(rows(value), found)
    return found


def _tree_bytes(node: Any) -> int:
    if not isinstance(node, (dict, list)):
        return _STRING + len(text(node).encode(errors="replace"))
    table = _ARRAY + _SLOT * max(8, 1 << (len(node) - 1).bit_length())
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


def _count_records(overrides: list[Tree], found: Counter[str]) -> None:
    """Each name has a record for each address, and each address one that points back."""
    pointers: set[str] = set()
    for override in overrides:
        addresses = text(override, "ip").split(",")
        pointers.update(addresses)
        for named in (override, *rows(override, "aliases/item")):
            length = len(text(named, "host")) + len(text(named, "domain"))
            found["names"] += 1
            found["records"] += len(addresses)
            found["record_bytes"] += length * len(addresses) + len(text(override, "ip"))
    found["pointers"] += len(pointers)


def _count_lines(entries: list[Tree], found: Counter[str]) -> None:
    """The lines of haproxy.cfg that are not one to a field. A transparent backend is written once for each family."""
    copies = 2 if any(entry.get("transparent_clientip") == "yes" for entry in entries) else 1
    for entry in entries:
        if "ha_servers" in entry or "advanced_backend" in entry:
            raw = from_base64(text(entry, "advanced_backend"))
            found["repeats"] += copies * len(text(entry, "advanced")) * len(rows(entry, "ha_servers/item"))
        else:
            # That of a shared frontend is not rendered.
            raw = "" if entry.get("secondary") == "yes" else from_base64(text(entry, "advanced"))
        found["lines"] += copies * raw.count("\n")
