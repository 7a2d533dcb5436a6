# SPDX-License-Identifier: GPL-3.0-or-later
"""What follows from a refused frontend: for others that wait for its port, and for its backend."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from ..._model.kind import Kind, Refusals
from ..._model.marker import Marker
from ..._model.request import Change, Plan, Request
from ..._schema.draft import Draft
from ..._schema.errors import PortRefused, Refusal
from ..._schema.tree import Tree, rows, text
from .backends import HAPROXY_BACKENDS, SLOT, backend_users
from .layout import BACKENDS, FRONTENDS


def refuse_rivals(frontends: Kind, plan: Plan, request: Request, refused: Refusals) -> Refusals:
    """The frontends that lost a port to one which the firewall then refused. Each would be the next to be refused."""
    closed: dict[str, list[tuple[set[str], Refusal]]] = {}
    for tree in plan.draft.rows(FRONTENDS):
        refusal = refused.get((frontends.name, text(tree, "name")))
        if isinstance(refusal, PortRefused) and (places := _places(tree).get(refusal.port)):
            closed.setdefault(refusal.port, []).append((places, refusal))
    losers = {skip.name for skip in plan.skipped if skip.cause == "conflict"} if closed else set()
    rivals: dict[tuple[str, str], Refusal] = {}
    for scope, given in _given(frontends, request):
        if given.get("name") not in losers:
            continue
        with suppress(Refusal):
            for port, wanted in _places(_stored(frontends, given, Marker(request.owner, scope), plan.draft)).items():
                for places, refusal in closed.get(port, []):
                    if places <= wanted:
                        rivals[frontends.name, given["name"]] = refusal
    return rivals


def drop_orphans(frontends: Kind, plan: Plan, request: Request) -> None:
    """A Service's backend exists for its frontend alone, so it goes, or never comes, where that is refused."""
    skipped = {(skip.scope, skip.source, skip.name) for skip in plan.skipped if skip.source.startswith("Service/")}
    suspects = {
        given.get("default_backend"): (scope, given["source"])
        for scope, given in _given(frontends, request)
        if (scope, given.get("source"), given.get("name")) in skipped
    }
    if not suspects:
        return
    users, orphans = backend_users(plan.draft), {}
    for tree in plan.draft.rows(BACKENDS):
        name = text(tree, "name")
        marker = SLOT.marker(tree) if name in suspects and name not in users else None
        if marker and marker.is_of(request.owner) and (marker.scope, marker.source) == suspects[name]:
            orphans[name] = marker.scope
    if not orphans:
        return
    plan.draft.put(BACKENDS, [tree for tree in plan.draft.rows(BACKENDS) if text(tree, "name") not in orphans])
    plan.changes = [
        change for change in plan.changes if change.kind is not HAPROXY_BACKENDS or change.entry.key not in orphans
    ]
    saved = HAPROXY_BACKENDS.storage.load(plan.draft.original())
    plan.changes += [Change(HAPROXY_BACKENDS, orphans[old.key], old, None) for old in saved if old.key in orphans]


def _given(frontends: Kind, request: Request) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for part in request.parts:
        for kind, config in part.lists:
            if kind is frontends and part.state not in ("deleted", "gathered"):
                yield from ((part.scope, given) for given in config if isinstance(given, Mapping))


def _stored(frontends: Kind, given: Mapping[str, Any], marker: Marker, draft: Draft) -> Tree:
    options = frontends.options
    values = options.complete(options.parse({key: value for key, value in given.items() if key != "source"}))
    return dict(frontends.storage.build(values, marker, None, draft).stored)


def _places(frontend: Tree) -> dict[str, set[str]]:
    """By port, the addresses that a frontend listens on, as pfSense stores them."""
    places: dict[str, set[str]] = {}
    for row in rows(frontend, "a_extaddr/item"):
        places.setdefault(text(row, "extaddr_port"), set()).add(text(row, "extaddr") + text(row, "extaddr_custom"))
    return places
