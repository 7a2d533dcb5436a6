# SPDX-License-Identifier: GPL-3.0-or-later
"""Servers that the operator has taken out of a generated backend stay out."""

from __future__ import annotations

from ..._model.marker import split_marker
from ..._schema.fields import Values
from ..._schema.tree import Tree, from_base64, rows, text

_OUT = ("disabled", "inactive")


def keep_disabled(backend: Values, saved: Tree, warnings: list[str]) -> Values:
    """For the backends of Services, controllers and the API endpoint. Only the GUI gives their servers a status."""
    out = {text(row, "name"): row["status"] for row in rows(saved, "ha_servers/item") if row.get("status") in _OUT}
    marker = split_marker(from_base64(text(saved, "advanced_backend")))[0] if out else None
    if not marker or not (
        marker.source.startswith(("Service/", "Gateway/", "Controller/")) or marker.scope == "apiserver"
    ):
        return backend
    servers = backend.get("servers", [])
    held = [server["name"] for server in servers if server["name"] in out and "status" not in server]
    warnings += [
        f"The server {name} of the backend {backend['name']} was disabled on the firewall, and stays disabled. Enable "
        "it in the GUI when it is wanted again."
        for name in (out if backend.get("keep_servers") else held)
    ]
    if not held:
        return backend
    return {
        **backend,
        "servers": [{**one, "status": out[one["name"]]} if one["name"] in held else one for one in servers],
    }
