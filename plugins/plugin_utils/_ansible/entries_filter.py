# SPDX-License-Identifier: GPL-3.0-or-later
"""The filter of a feature.

Ansible compiles every filter of a collection, anew in each task that uses one of them. So a filter imports what it
needs only when it is called, which saves half a second for each such task.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def entries_filter(feature: str) -> Callable[..., dict[str, Any]]:
    def entries(records: Any, settings: Any = None, related: Any = None) -> dict[str, Any]:
        from .._features.catalog import FEATURES
        from .composing import filtered_entries

        return filtered_entries(FEATURES[feature], records, settings, related)

    return entries
