# SPDX-License-Identifier: GPL-3.0-or-later
"""HAProxy entries written in pfSense's own field names, as kubernetes-pfsense-controller takes them, as options."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._schema.fields import Values
from ...module_utils._schema.tree import from_base64


def _passed_through(definition: Mapping[str, Any], *taken: str) -> Values:
    # An empty field means "unset", which is also what leaving it out means.
    return {key: value for key, value in definition.items() if key not in taken and value not in (None, "")}


def frontend_from(definition: Mapping[str, Any]) -> Values:
    return {
        "name": definition.get("name"),
        "description": definition.get("desc"),
        "extra": _passed_through(definition, "name", "desc"),
    }


def backend_from(definition: Mapping[str, Any]) -> Values:
    return {
        "name": definition.get("name"),
        "advanced": from_base64(str(definition.get("advanced_backend") or "")),
        "extra": _passed_through(definition, "name", "advanced_backend", "ha_servers", "id"),
    }


def server_from(definition: Mapping[str, Any], **fixed: Any) -> Values:
    """`fixed` gives the name, address and port where the cluster decides them."""
    options = {key: fixed.get(key, definition.get(key)) or None for key in ("name", "address", "port")}
    return {**options, "extra": _passed_through(definition, *options, "id", "_index")}
