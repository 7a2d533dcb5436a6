# SPDX-License-Identifier: GPL-3.0-or-later
"""Where rules stand in the one list of all interfaces, and the separators that point into it by position."""

from __future__ import annotations

from collections.abc import Mapping

from ..._schema.draft import Draft
from ..._schema.tree import Tree, text
from .firewall_rules_reach import RULES

SEPARATORS = "filter/separator"


def _tab(rule: Tree) -> str:
    return "floatingrules" if "floating" in rule else text(rule, "interface").lower()


def rearrange(draft: Draft, successors: Mapping[int, Tree | None], added: list[Tree]) -> None:
    """`successors` gives, by a rule's id(), what takes its place or None. A rule that is new to its tab comes last."""
    staying: list[Tree] = []
    moved: list[Tree] = []
    stays: dict[str, list[bool]] = {}
    for rule in draft.rows(RULES):
        successor = successors.get(id(rule), rule)
        in_place = successor is not None and _tab(successor) == _tab(rule)
        stays.setdefault(_tab(rule), []).append(in_place)
        if successor is not None:
            (staying if in_place else moved).append(successor)
    draft.put(RULES, [*staying, *moved, *added])
    tabs = draft.get(SEPARATORS)
    if isinstance(tabs, dict):
        draft.put(SEPARATORS, {tab: shifted(found, stays.get(tab, [])) for tab, found in tabs.items()})


def shifted(separators: object, stays: list[bool]) -> object:
    """Row frK is above the tab's rule K, so it moves up by one for each rule above it that has left."""
    if not isinstance(separators, dict):
        return separators
    result = dict(separators)
    for name, separator in separators.items():
        row = text(separator, "row/0").removeprefix("fr")
        gone = stays[: int(row)].count(False) if row.isdecimal() else 0
        if gone:
            result[name] = {**separator, "row": [f"fr{int(row) - gone}"]}
    return result
