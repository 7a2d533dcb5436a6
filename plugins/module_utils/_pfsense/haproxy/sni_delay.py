# SPDX-License-Identifier: GPL-3.0-or-later
"""Routes by SNI need their frontend to wait for the TLS hello, and HAProxy warns if it is told so twice.

So the delay is a shared frontend of its own, one to a parent, and no owner's routes depend on another's.
"""

from __future__ import annotations

import re

from ..._model.request import Plan, Request
from ..._schema.tree import Tree, from_base64, rows, text
from .companions import free_name, holder, is_of, parents_of
from .layout import FRONTENDS, is_active, is_shared, parent_of
from .ledger import is_disabled_by_hand, means_the_same, set_status
from .rules import ACCEPT_HELLO, DELAY, DELAY_NOTE, holds_delay, holds_routes, with_condition_inside, without_delay

_DELAY_LINE = re.compile(r"^\s*tcp-request\s+inspect-delay\s", re.MULTILINE)
_DELAY_ACTION = {"a_actionitems": {"item": [{"action": "custom", "customcustomaction": DELAY}]}}
# For any number of its own SNI ACLs pfSense writes one delay. It also accepts the hello ahead of every action, the
# operator's rejects included, so this form is only for a frontend where that already happens.
_DELAY_ACL = {"ha_acls": {"item": [{"name": "pfkube_delay", "expression": "ssl_sni_matches", "value": "invalid"}]}}


def settle_delays(plan: Plan, request: Request) -> None:
    """Gives one delay to each parent that this run concerns."""
    saved = plan.draft.original().rows(FRONTENDS)
    before = trees = plan.draft.rows(FRONTENDS)
    for parent in parents_of(request.owner, plan):
        trees = _settled(trees, parent, request.owner, plan.warnings)
    if trees == before:
        return
    plan.draft.put(FRONTENDS, trees)
    if before == saved:
        plan.settings.append("rebuilt the shared frontend that makes routes by SNI wait for the TLS hello")


def _settled(trees: list[Tree], parent: str, owner: str, warnings: list[str]) -> list[Tree]:
    members = [tree for tree in trees if parent_of(tree) == parent]
    old = next(filter(holds_delay, members), {})
    waiting = [tree for tree in members if holds_routes(tree) and _has_action(tree, ACCEPT_HELLO)]
    successors: dict[int, Tree] = {}
    new: Tree = {}
    # Routes that version 0.1 wrote bring their own delay, and an upgrade alone is no reason to reload HAProxy.
    if not all(_has_action(tree, DELAY) for tree in waiting):
        successors = {id(tree): without_delay(tree) for tree in waiting if is_of(tree, owner)}
        new = _delay_frontend(parent, members, waiting, old, owner)
    if is_disabled_by_hand(new) and any(map(is_active, waiting)):
        warnings.append(
            f"The frontend {new['name']} is disabled, so {parent} does not wait for the TLS hello, and its routes "
            "miss most connections. Enable it under Services > HAProxy."
        )
    if old:
        successors[id(old)] = new
    settled = [successors.get(id(tree), tree) for tree in trees]
    if new and not old:
        settled.insert(next(place for place, tree in enumerate(trees) if tree is waiting[0]), new)
    return list(filter(None, settled))


def _delay_frontend(parent: str, members: list[Tree], waiting: list[Tree], old: Tree, owner: str) -> Tree:
    """Nothing, if the operator has written a delay by hand."""
    primary = next((tree for tree in members if not is_shared(tree)), {})
    others = [tree for tree in members if is_active(tree) and not holds_routes(tree) and tree is not old]
    texts = [from_base64(text(primary, "advanced")), *(line for tree in others for line in _directives(tree))]
    if any(map(_DELAY_LINE.search, texts)):
        return {}
    expressions = (text(row, "expression") for tree in others for row in rows(tree, "ha_acls/item"))
    tree = {
        **{key: value for key, value in old.items() if key not in (*_DELAY_ACL, *_DELAY_ACTION)},
        "name": old.get("name") or free_name(parent, "delay", members),
        "secondary": "yes",
        "primary_frontend": parent,
        **(_DELAY_ACL if any(expression.startswith("ssl_sni_") for expression in expressions) else _DELAY_ACTION),
    }
    users = [tree for tree in waiting if not _has_action(tree, DELAY)]
    set_status(tree, holder(users, old, owner, (DELAY_NOTE, "sni")), is_active(primary), old)
    return old if old and means_the_same(old, tree) else tree


def _directives(tree: Tree) -> list[str]:
    custom = (row for row in rows(tree, "a_actionitems/item") if row.get("action") == "custom")
    return [text(with_condition_inside(row), "customcustomaction") for row in custom]


def _has_action(tree: Tree, start: str) -> bool:
    return any(line.startswith(start) for line in _directives(tree))
