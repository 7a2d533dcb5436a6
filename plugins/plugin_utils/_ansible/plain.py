# SPDX-License-Identifier: GPL-3.0-or-later
"""Ansible's values as plain Python ones."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def plain(value: Any) -> Any:
    """Without Ansible's lazy containers, tags and vault wrappers."""
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return value if value is None or isinstance(value, (bool, int, float)) else "".join(str(value))
