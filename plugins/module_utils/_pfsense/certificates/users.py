# SPDX-License-Identifier: GPL-3.0-or-later
"""Who uses a certificate. Any package may, so its id is looked for in the whole config."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import Any

from ..._schema.draft import Draft
from ..._schema.tree import Tree, rows, text
from ..haproxy.layout import BACKENDS, FRONTENDS, SECTION
from ..haproxy.ledger import routes_in
from ..haproxy.rules import holds_routes, holds_sni_list
from ..network.system import CERTIFICATES
from .saved import SLOT

SERVICE_NAME = "certificates"
_USERS = {
    "system/webgui": "the GUI",
    "system/user": "a user",
    "openvpn": "OpenVPN",
    "ipsec": "IPsec",
    "captiveportal": "the captive portal",
    "unbound": "the DNS Resolver",
    "crl": "a revocation list",
}


def _mentions(node: Any, refids: Collection[str], path: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _mentions(value, refids, f"{path}/{key}".lstrip("/"))
    elif isinstance(node, list):
        for value in node:
            yield from _mentions(value, refids, path)
    elif node in refids:
        yield node, path


def details_in_file(value_at: Callable[[str], Any]) -> Tree:
    """As the agent gives them: by id, a place outside HAProxy that names a marked certificate."""
    refids = {text(tree, "refid") for tree in rows(value_at(CERTIFICATES)) if SLOT.marker(tree)}
    found = _mentions(value_at(""), refids, "") if refids else ()
    return {"mentions": {refid: path for refid, path in found if not path.startswith((f"{CERTIFICATES}/", SECTION))}}


def users_outside_haproxy(draft: Draft) -> dict[str, str]:
    """By id."""
    mentions = draft.status(SERVICE_NAME).details.get("mentions") or {}
    return {
        refid: next((user for start, user in _USERS.items() if path.startswith(start)), f"the setting {path}")
        for refid, path in mentions.items()
    }


def certificate_users(draft: Draft) -> dict[str, str]:
    """By name. The lists for SNI do not count, as they follow the routes."""
    names = {text(tree, "refid"): text(tree, "descr") for tree in draft.rows(CERTIFICATES) if SLOT.marker(tree)}
    by_id, by_name = users_outside_haproxy(draft), {}
    for noun, path in (("frontend", FRONTENDS), ("backend", BACKENDS)) if names else ():
        for tree in (tree for tree in draft.rows(path) if not holds_sni_list(tree)):
            by_id |= {refid: f"the {noun} {text(tree, 'name')}" for refid, _path in _mentions(tree, names, "")}
            for route in routes_in(tree, draft) if holds_routes(tree) else ():
                by_name[route.values.get("secret", "")] = route.source or "a route"
    return by_name | {names[refid]: user for refid, user in by_id.items() if refid in names}
