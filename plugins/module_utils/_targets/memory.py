# SPDX-License-Identifier: GPL-3.0-or-later
"""Refuses a commit that would run out of PHP's memory half-way."""

from __future__ import annotations

import re
from typing import Any

from .._draft import Draft
from .._errors import EdgeError

# Peak bytes for each field of an edited list. Measured under PHP 8.2 with 20,000 host overrides, the dearest kind.
_NEW_FIELD, _SAVED_FIELD = 1200, 800
_UNITS = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30}


def require_memory(draft: Draft) -> None:
    facts = draft.snapshot.facts
    limit = re.fullmatch(r"(\d+)([KMG]?)", facts["memory_limit"].strip().upper())
    if not limit:
        return
    needed = int(facts["memory_used"])
    for edit in draft.edits():
        new = [item for item in edit.value if not isinstance(item, int)] if isinstance(edit.value, list) else None
        needed += _NEW_FIELD * _fields(new) + _SAVED_FIELD * _fields(draft.snapshot.values[edit.path])
    if needed > int(limit[1]) * _UNITS[limit[2]]:
        raise EdgeError(
            f"This change needs about {needed // 2**20} MB of PHP's memory on the firewall, whose limit is {limit[0]}. "
            "Publish fewer objects, or raise the limit under System > Advanced > Miscellaneous. Nothing was changed."
        )


def _fields(node: Any) -> int:
    if isinstance(node, (dict, list)):
        return sum(map(_fields, node.values() if isinstance(node, dict) else node))
    return 1
