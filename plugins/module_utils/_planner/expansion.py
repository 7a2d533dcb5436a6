# SPDX-License-Identifier: GPL-3.0-or-later
"""Turns the items of composite lists into entries, before any list is planned."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._model.composite import Circumstances, Expansion
from .._model.request import STRICT_CAUSES, Plan, Request, Skip
from .._schema.draft import Draft
from .._schema.errors import EdgeError
from .deletions import Hold


def expand(
    request: Request, draft: Draft, held: Mapping[str, Hold], refused: Mapping[str, Skip]
) -> tuple[Request, list[Expansion]]:
    parts, expansions = [], []
    for part in request.parts:
        waiting = held[part.scope].sources if part.scope in held else frozenset()
        expanded = part
        for composed in part.composed:
            if part.state != "overridden":
                raise EdgeError(f"{composed.composite.name} needs the state overridden, as it settles a whole scope.")
            expansion = composed.composite.expand(
                composed, expanded, Circumstances(draft, request.owner, waiting, refused)
            )
            expansions.append(expansion)
            expanded = expansion.part
        parts.append(expanded)
    return replace(request, parts=parts), expansions


def refusals(plan: Plan, expansions: Sequence[Expansion]) -> dict[str, Skip]:
    """The entries of these expansions that did not get in."""
    names = {name for expansion in expansions for name in expansion.names}
    return {skip.name: skip for skip in plan.skipped if skip.name in names and skip.cause in STRICT_CAUSES}
