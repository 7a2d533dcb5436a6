# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads a wanted list, and puts its claims into the order in which they are served."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._model.claims import Claim
from .._model.followed import PINNED
from .._model.kind import Validator, is_solver
from .._model.marker import SOURCE
from .._model.request import Skip
from .._schema.errors import EdgeError, Refusal
from .._schema.values import shown
from .saved import SavedList

_HOLDER, _WILDCARD_HOLDER, _ALREADY_SERVED, _NEWCOMER = range(4)


def read_claims(saved: SavedList, config: Sequence[Any], validator: Validator) -> tuple[list[Claim], list[Skip]]:
    """The claims, and a skip for each item that is none."""
    kind, claims, faults = saved.kind, [], []
    for position, item in enumerate(config, 1):
        options = dict(item) if isinstance(item, Mapping) else None
        source = str(options.pop("source", None) or "") if options else ""
        if source and not SOURCE.fullmatch(source):
            raise EdgeError(f"The source {shown(source)} cannot go into a marker. Write it as Kind/namespace/name.")
        try:
            given = validator.prepare(kind.options.parse(options))
            pinned = frozenset(given.pop(PINNED.option, ()))
            claims.append(Claim(kind.identity({**given, "source": source}), given, source, pinned))
        except Refusal as error:
            name = (options or {}).get(kind.options.identity[0])
            if options and kind.label and isinstance(name, str):
                name = kind.label(options)
            faults.append(saved.refuse(error, source, f"number {position}" if name is None else shown(name)[1:-1]))
    return claims, faults


def in_order(saved: SavedList, claims: list[Claim]) -> list[Claim]:
    return sorted(claims, key=lambda claim: _precedence(saved, claim))


def _precedence(saved: SavedList, claim: Claim) -> tuple[int, bool, int, bool]:
    """Within a rank, solvers come last of all."""
    holds = saved.is_held_by(claim)
    if holds:
        # A name that is saved beside its wildcard was there first, as the wildcard would have answered for it.
        standing = _WILDCARD_HOLDER if saved.kind.apex(claim.key) else _HOLDER
    elif not claim.source:
        # What the operator lists is never a newcomer.
        standing = _HOLDER
    else:
        standing = _ALREADY_SERVED if saved.serves(claim) else _NEWCOMER
    # Where two objects hold one thing under different keys, the one that wants it changed gives way.
    changes = holds and claim.given != saved.by_key[claim.key].values
    return saved.kind.rank(claim.given), is_solver(claim.source), standing, changes
