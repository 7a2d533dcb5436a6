# SPDX-License-Identifier: GPL-3.0-or-later
"""What becomes of each saved entry before any claim is served."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto

from .._model.claims import Claim
from .._model.kind import Entry, Validator, are_neighbours, is_solver
from .._model.request import KEEPING_CAUSES, Skip
from .saved import SavedList


class Fate(Enum):
    STAYS = auto()
    GOES = auto()
    # A pending or faulty object holds on to it, against any claim.
    RESERVED = auto()
    # A claim will settle it.
    CLAIMED = auto()
    # It is an ACME solver's, and another object wants its key.
    GIVES_WAY = auto()
    # It is somebody else's, and goes if the claim on its name succeeds.
    TAKEN_OVER = auto()


class Fates:
    """`keeping` are the skips of the objects that keep what they last published.

    `incomplete` are those of the claims that rest on another entry, and could not be completed.
    """

    def __init__(
        self, saved: SavedList, claims: Sequence[Claim], keeping: Sequence[Skip], incomplete: Sequence[Skip] = ()
    ) -> None:
        self._saved, label, skipped = saved, saved.kind.label_of, saved.part.skipped
        self._keepers = {skip.source for skip in keeping if skip.source}
        self._unwanted = {(skip.source, skip.name) for skip in skipped if skip.cause in ("denied", "ignored")}
        self._heirs: dict[str, set[str]] = {}
        for skip in (*skipped, *incomplete):
            if skip.cause in KEEPING_CAUSES and not is_solver(skip.source):
                self._heirs.setdefault(skip.name, set()).add(skip.source)
        self._claimants: dict[str, set[str]] = {}
        for claim in claims:
            self._claimants.setdefault(claim.key, set()).add(claim.source)
        self._still_served = {(claim.source, label(claim.given)) for claim in claims if claim.source}
        self._by_holders = {claim.key: claim for claim in claims if saved.is_held_by(claim)}
        self._taken_over = saved.request.take_over.intersection(label(claim.given) for claim in claims)

    def of(self, entry: Entry, validator: Validator) -> Fate:
        saved = self._saved
        if not saved.is_own(entry):
            return Fate.TAKEN_OVER if saved.kind.label_of(entry.values) in self._taken_over else Fate.STAYS
        prunes = saved.part.state == "overridden"
        is_kept = entry.source in self._keepers
        if claimants := self._claimants.get(entry.key):
            if is_solver(entry.source) and not all(map(is_solver, claimants)):
                return Fate.GIVES_WAY
            return Fate.RESERVED if is_kept and entry.source not in claimants else Fate.CLAIMED
        if prunes and not self._is_allowed(entry.source, entry, validator):
            return Fate.GOES
        if is_kept:
            return Fate.GOES if self._pins_its_apex(entry) else Fate.RESERVED
        if saved.kind.loses_source and self._keepers and not entry.source:
            return Fate.STAYS
        return Fate.GOES if prunes and not self._is_awaited(entry) else Fate.STAYS

    def keeps(self, source: str, entry: Entry, validator: Validator) -> bool:
        """Whether this object is pending or faulty, and may keep what it has in the entry."""
        return source in self._keepers and self._is_allowed(source, entry, validator)

    def _is_allowed(self, source: str, entry: Entry, validator: Validator) -> bool:
        if (source, self._saved.kind.label_of(entry.values)) in self._unwanted:
            return False
        return all(validator.may_keep(entry, option, allowed) for option, allowed in self._saved.part.keep_only.items())

    def _pins_its_apex(self, kept: Entry) -> bool:
        """Whether this is a wildcard that would stop another namespace from changing its apex."""
        apex = self._by_holders.get(self._saved.kind.apex(kept.key))
        return bool(apex and not are_neighbours(apex.source, kept.source) and not self._saved.serves(apex))

    def _is_awaited(self, entry: Entry) -> bool:
        """Whether the name is passing to a neighbour that is not ready for it."""
        name = self._saved.kind.label_of(entry.values)
        if (entry.source, name) in self._still_served:
            return False
        return any(are_neighbours(entry.source, heir) for heir in self._heirs.get(name, ()))
