# SPDX-License-Identifier: GPL-3.0-or-later
"""What a resolver's settings become in PHP's memory, in the units that the estimate has prices for."""

from __future__ import annotations

from collections import Counter
from typing import Any

from ..._schema.tree import from_base64, rows, text


def count_overrides(overrides: Any) -> Counter[str]:
    """Each name has a record for each address, and each address one that points back."""
    found: Counter[str] = Counter()
    pointers: set[str] = set()
    for override in rows(overrides):
        addresses = text(override, "ip").split(",")
        pointers.update(addresses)
        for named in (override, *rows(override, "aliases/item")):
            length = len(text(named, "host")) + len(text(named, "domain"))
            found["names"] += 1
            found["records"] += len(addresses)
            found["record_bytes"] += length * len(addresses) + len(text(override, "ip"))
    found["pointers"] = len(pointers)
    return found


def count_custom_options(stored: Any) -> Counter[str]:
    options = from_base64(text(stored))
    records = options.count("local-data")
    return Counter(names=records, records=records, record_bytes=len(options))
