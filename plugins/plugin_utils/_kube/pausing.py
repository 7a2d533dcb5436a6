# SPDX-License-Identifier: GPL-3.0-or-later
"""The annotation that keeps an object's entries, or on kube-system the whole owner's, as they are."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._schema.errors import Refusal
from ...module_utils._schema.values import parse_bool
from .kinds import Raw
from .place import Place

PAUSED = "pfsense.org/paused"
PAUSED_REASON = f"its entries stay as they are until the annotation {PAUSED} is removed"


def is_paused(annotations: Mapping[str, str]) -> bool:
    """A misspelt value pauses too, as whoever wrote it is in a hurry."""
    try:
        return PAUSED in annotations and parse_bool(annotations[PAUSED].strip() or False)
    except Refusal:
        return True


def is_paused_object(raw: Raw | None) -> bool:
    return is_paused(Place(raw)["metadata"]["annotations"].texts())
