# SPDX-License-Identifier: GPL-3.0-or-later
"""The shared frontend that looks requests up in a parent's table, and the tables for a change."""

from __future__ import annotations

from ..._model.request import Plan
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.tree import Tree, text
from .companions import edited_parents, free_name, holder, is_of, members_by_parent, parents_of
from .layout import FRONTENDS, Layout, backends_of, is_active, is_shared, parent_of
from .ledger import is_disabled_by_hand, layer_in, means_the_same, set_status, upgraded
from .route_table import Layer, lookup_rows, table
from .rules import TABLE_NOTE, gives_way, holds_routes, holds_table, is_generated

_CERTIFICATE_ACLS = ("ssloffloadacl", "ssloffloadacl_an", "ssloffloadacladditional", "ssloffloadacladditional_an")


def settle_table_frontends(plan: Plan, owner: str) -> None:
    """Only along with another change to a parent's routes, as an upgrade alone is no reason to reload HAProxy."""
    draft = plan.draft
    before = trees = draft.rows(FRONTENDS)
    edited = edited_parents(draft)
    for parent in parents_of(owner, plan):
        if parent in edited:
            trees = [upgraded(tree, draft) if _is_own_pack(tree, parent, owner) else tree for tree in trees]
        trees = _settled(trees, parent, owner)
    if trees != before:
        draft.put(FRONTENDS, trees)
        if before == draft.original().rows(FRONTENDS):
            plan.settings.append("rebuilt the shared frontend that lets routes change while HAProxy runs")


def _is_own_pack(tree: Tree, parent: str, owner: str) -> bool:
    return parent_of(tree) == parent and holds_routes(tree) and is_of(tree, owner)


def _settled(trees: list[Tree], parent: str, owner: str) -> list[Tree]:
    members = [tree for tree in trees if parent_of(tree) == parent]
    old = next(filter(holds_table, members), {})
    primary = next((tree for tree in members if not is_shared(tree)), {})
    users = [tree for tree in members if holds_routes(tree) and gives_way(tree)]
    others = [tree for tree in trees if tree is not old]
    if not users:
        return others
    acls, actions = lookup_rows({**primary, "name": parent})
    new = {
        **old,
        "name": old.get("name") or free_name(parent, "table", members),
        "secondary": "yes",
        "primary_frontend": parent,
        "ha_acls": {"item": acls},
        "a_actionitems": {"item": actions},
    }
    is_usable = is_active(primary) and primary.get("type") in ("http", "https")
    set_status(new, holder(users, old, owner, (TABLE_NOTE, "routes")), is_usable, old)
    new = old if old and means_the_same(old, new) else new
    if old and _stands_between(old, members):
        return [new if tree is old else tree for tree in trees]
    first = next(filter(holds_routes, members))
    others.insert(next(place for place, tree in enumerate(others) if tree is first), new)
    return others


def _stands_between(lookups: Tree, members: list[Tree]) -> bool:
    """Whether it is ahead of all routes, and behind the hand-made rules that are."""
    deciding = [tree for tree in members if tree is lookups or holds_routes(tree) or not is_generated(tree)]
    place = next(place for place, tree in enumerate(deciding) if holds_routes(tree))
    return place > 0 and deciding[place - 1] is lookups


def tables(draft: Draft, of_all: bool) -> dict[str, Tree | str]:
    """For each parent whose routes have changed, or for all: its table, or why there is none."""
    layout, edited = Layout(draft), edited_parents(draft)
    found: dict[str, Tree | str] = {}
    for parent, members in members_by_parent(draft).items():
        if (of_all or parent in edited) and parent in layout.frontends:
            try:
                found[parent] = _table(layout.frontends[parent], members, layout, draft)
            except Refusal as reason:
                found[parent] = str(reason)
    return found


def _table(parent: Tree, members: list[Tree], layout: Layout, draft: Draft) -> Tree:
    layers: list[Layer] = []
    for tree in members:
        name = text(tree, "name")
        if holds_table(tree) and is_disabled_by_hand(tree):
            raise Refusal(f"the frontend {name} is disabled")
        if not is_active(tree):
            continue
        if is_generated(tree) and any(tree.get(flag) == "yes" for flag in _CERTIFICATE_ACLS):
            raise Refusal(f"the frontend {name} has ACLs for its certificates")
        if layers and not is_generated(tree):
            raise Refusal(f"the frontend {name} comes after generated routes")
        if holds_routes(tree):
            if not (layer := layer_in(tree, layout, draft)):
                raise Refusal(f"the frontend {name} was written by another version, or edited by hand")
            # pfSense renders such a backend under other names, one for each address family.
            if used := layout.transparent.intersection(backends_of(tree)):
                raise Refusal(f"the backend {min(used)} is transparent")
            layers.append(layer)
    if (found := table(parent, layers)) is None:
        raise Refusal(f"the frontend {parent['name']} has too many paths under its wildcard and hostless routes")
    return found
