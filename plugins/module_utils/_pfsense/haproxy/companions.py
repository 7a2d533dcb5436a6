# SPDX-License-Identifier: GPL-3.0-or-later
"""Shared frontends that serve the routes of every owner on a parent. Each bears the marker of one that needs it."""

from __future__ import annotations

from ..._model.marker import Marker, digest
from ..._model.request import Plan
from ..._schema.draft import Draft
from ..._schema.tree import Tree, text
from .layout import FRONTEND_SLOT, FRONTENDS, parent_of
from .rules import holds_routes


def is_of(tree: Tree, owner: str) -> bool:
    marker = FRONTEND_SLOT.marker(tree)
    return marker is not None and marker.is_of(owner)


def parents_of(owner: str, plan: Plan) -> list[str]:
    """Those on which this owner has, or had, anything. In an HA pair, a run may also change other owners' routes."""
    trees = (*plan.draft.original().rows(FRONTENDS), *plan.draft.rows(FRONTENDS))
    return sorted({parent_of(tree) for tree in trees if is_of(tree, owner)} | edited_parents(plan.draft))


def members_by_parent(draft: Draft) -> dict[str, list[Tree]]:
    members: dict[str, list[Tree]] = {}
    for tree in draft.rows(FRONTENDS):
        members.setdefault(parent_of(tree), []).append(tree)
    return members


def edited_parents(draft: Draft) -> set[str]:
    """Those whose routes have changed."""
    old, new = (
        {parent: list(filter(holds_routes, trees)) for parent, trees in members_by_parent(config).items()}
        for config in (draft.original(), draft)
    )
    return {parent for parent in (*old, *new) if old.get(parent, []) != new.get(parent, [])}


def holder(users: list[Tree], old: Tree, owner: str, note: tuple[str, str]) -> Marker:
    """It changes hands only when its holder needs it no more.

    No routes of version 0.1 may be among the users, as that version would remove a frontend that has its marker.
    """
    held = FRONTEND_SLOT.marker(old)
    chosen = min(
        filter(None, map(FRONTEND_SLOT.marker, users)),
        key=lambda one: (not held or not one.is_of(held.owner, held.scope), not one.is_of(owner), str(one)),
    )
    return Marker(chosen.owner, chosen.scope, chosen.cluster, notes=(note,))


def free_name(parent: str, word: str, members: list[Tree]) -> str:
    """One whose marker the operator has removed keeps its name."""
    taken = {text(tree, "name") for tree in members}
    names = (f"pfkube-{parent[:40]}-{word}-{digest(parent, str(attempt))}" for attempt in range(len(taken) + 1))
    return next(name for name in names if name not in taken)
