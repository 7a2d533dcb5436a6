# SPDX-License-Identifier: GPL-3.0-or-later
"""Flap damping: a claim whose address changes too often asks for the saved one. The rest of it goes ahead."""

from __future__ import annotations

import math
from dataclasses import replace

from .._model.claims import Claim
from .._model.followed import MOVED, Followed, Places
from .._model.kind import Entry
from .._model.request import Skip
from .saved import SavedList

# How long after its last move an entry may be held at an address that is known to be dead.
DEAD_SECONDS = 60


def damp(saved: SavedList, claims: list[Claim]) -> tuple[list[Claim], list[Skip]]:
    """The claims to serve, and a skip for each that is held."""
    if not (saved.kind.follows and saved.part.damping.changes):
        return claims, []
    damper = _Damper(saved, saved.kind.follows, claims)
    return [damper.damped(claim) for claim in claims], damper.skipped


class _Damper:
    def __init__(self, saved: SavedList, follows: Followed, claims: list[Claim]) -> None:
        self._saved, self._follows, self._now = saved, follows, saved.now
        self.skipped: list[Skip] = []
        # By key, what its holder asked for, and the addresses at which it stays.
        self._held: dict[str, tuple[Places, Places]] = {}
        # By object, the entries that nobody asks for any more.
        self._left: dict[str, list[Entry]] = {}
        claimed = {claim.key for claim in claims}
        for entry in saved.own if follows.is_key else ():
            if entry.source and entry.key not in claimed:
                self._left.setdefault(entry.source, []).append(entry)

    def damped(self, claim: Claim) -> Claim:
        saved = self._saved.by_key.get(claim.key)
        if saved and saved.values == claim.given and claim.key not in self._held:
            return claim
        wanted = self._follows.read(claim.given)
        asked, kept = self._held.get(claim.key, (None, {}))
        if wanted == asked:
            # It agrees with the holder, and must go on doing so.
            return self._staying(claim, kept)
        old = self._predecessor(claim, wanted)
        if not old or not old.marker:
            return claim
        left = _left_behind(self._follows.read(old.values), wanted)
        if not left:
            return claim
        kept = {place: addresses for place, addresses in left.items() if not claim.pinned.issuperset(wanted[place])}
        if not kept:
            return replace(claim, moved=())
        limit = self._saved.part.damping
        times = (int(time) for time in old.marker.note(MOVED) if time.isdecimal())
        recent = sorted(time for time in times if abs(self._now - time) < limit.seconds)[-limit.changes :]
        wait = self._end_of_hold(old, kept, recent) - self._now
        if wait <= 0:
            return replace(claim, moved=(*recent, int(self._now))[-limit.changes :])
        self._held[claim.key] = wanted, kept
        target = ", ".join([address for place in kept for address in wanted[place]][:3])
        reason = (
            f"it flaps: its address changed {len(recent)} times in {limit.seconds} seconds, so the change to {target} "
            f"is held for up to {math.ceil(wait / 60)} min; find what moves it, or pin the address"
        )
        self.skipped.append(self._saved.skip("held", reason, claim.source, self._saved.kind.label_of(old.values)))
        return self._staying(claim, kept)

    def _predecessor(self, claim: Claim, wanted: Places) -> Entry | None:
        if old := self._saved.by_key.get(claim.key):
            # A new holder does not answer for the flapping of the last.
            is_same_holder = old.source in ("", claim.source) or (
                not claim.source and self._saved.part.state == "merged"
            )
            return old if self._saved.is_own(old) and is_same_holder else None
        candidates = self._left.get(claim.source, [])
        return next((entry for entry in candidates if self._follows.read(entry.values).keys() == wanted.keys()), None)

    def _end_of_hold(self, old: Entry, kept: Places, recent: list[int]) -> float:
        limit = self._saved.part.damping
        if len(recent) < limit.changes:
            return self._now
        dead = self._follows.dead(old.values, self._saved.draft)
        is_dead = any(address in dead for addresses in kept.values() for address in addresses)
        return min(recent[0] + limit.seconds, recent[-1] + DEAD_SECONDS if is_dead else math.inf)

    def _staying(self, claim: Claim, kept: Places) -> Claim:
        given = self._follows.write(claim.given, kept)
        return replace(claim, key=self._saved.kind.identity({**given, "source": claim.source}), given=given)


def _left_behind(had: Places, wanted: Places) -> Places:
    """The saved addresses of the places that move. One that only passes to another place has not moved."""
    before, after = set(had.values()), set(wanted.values())
    return {
        place: addresses
        for place, addresses in had.items()
        if place in wanted and addresses not in after and wanted[place] not in before
    }
