# SPDX-License-Identifier: GPL-3.0-or-later
"""The states that write, for one list of one kind in one scope. Pure: entries in, entries out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from .._model.claims import Claim
from .._model.kind import Entry, Validator, are_neighbours, held_by, is_solver
from .._model.request import KEEPING_CAUSES, Skip
from .._schema.errors import Conflict, Refusal, Unneeded
from .claims import in_order, read_claims
from .damping import damp
from .fates import Fate, Fates
from .saved import SavedList

# A change travels one link of a chain of claims in each. Every trial is a sound plan.
_MAX_TRIALS = 20
_WAITING = "the deletion guard keeps it; if it is to go, run once with pfsense_allow_mass_delete=true"


@dataclass
class ListPlan:
    """`updates` pairs each old entry, if any, with the one that takes its place."""

    updates: list[tuple[Entry | None, Entry]] = field(default_factory=list)
    removals: list[Entry] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Entries that would go, and stay because of the deletion guard.
    waiting: list[Entry] = field(default_factory=list)
    # Entries that are not saved, as another already does their work.
    implied: list[Entry] = field(default_factory=list)
    # The objects that asked to publish something.
    claimants: set[str] = field(default_factory=set)


def plan_list(saved: SavedList, config: Sequence[Any], waiting: frozenset[str]) -> ListPlan:
    """`waiting` names the objects whose entries the deletion guard keeps."""
    validator = saved.kind.validator(saved.draft)
    wanted, faults = read_claims(saved, config, validator)
    if saved.part.state == "deleted":
        return _delete(saved, wanted, faults)
    completed = validator.complete(wanted, saved.outlook(saved.entries))
    for _trial in range(_MAX_TRIALS):
        claims, remarks = completed
        remarks = [replace(skip, scope=saved.part.scope) for skip in remarks]
        outcome = _serve(saved, validator, claims, faults, remarks, waiting)
        earlier, completed = completed, validator.complete(wanted, saved.outlook(_expected(saved, outcome)))
        if completed == earlier:
            break
    outcome.claimants = {claim.source for claim in wanted} | {skip.source for skip in faults}
    outcome.warnings = list(dict.fromkeys([*validator.warnings, *outcome.warnings]))
    return outcome


def _serve(
    saved: SavedList,
    validator: Validator,
    claims: list[Claim],
    faults: list[Skip],
    remarks: list[Skip],
    waiting: frozenset[str],
) -> ListPlan:
    # A new claim may wait for ever on what it rests on. That must not stop its object from dropping other entries.
    active = {claim.source for claim in claims}
    binding = [
        skip for skip in remarks if skip.cause != "pending" or skip.name in saved.by_key or skip.source not in active
    ]
    keeping = [skip for skip in (*saved.part.skipped, *faults, *binding) if skip.cause in KEEPING_CAUSES]
    while True:
        keeps = partial(Fates(saved, (), keeping).keeps, validator=validator)
        joined = validator.join(claims, saved.outlook(saved.entries), keeps)
        served, held = damp(saved, in_order(saved, joined))
        outcome = _Attempt(saved).publish(served, Fates(saved, served, keeping, remarks), waiting)
        # A fault found on the way may concern an object whose other entries were about to go: those stay too.
        doomed = {entry.source for entry in outcome.removals} - {skip.source for skip in keeping}
        late = [skip for skip in outcome.skipped if skip.cause in KEEPING_CAUSES and skip.source in doomed]
        if not late:
            break
        keeping += late
    outcome.skipped[:0] = [*faults, *remarks, *held]
    return outcome


def _expected(saved: SavedList, outcome: ListPlan) -> list[Entry]:
    gone = {id(entry) for entry in outcome.removals} | {id(old) for old, _new in outcome.updates}
    staying = [entry for entry in saved.entries if id(entry) not in gone]
    return [*staying, *(new for _old, new in outcome.updates), *outcome.implied]


def _delete(saved: SavedList, claims: list[Claim], faults: list[Skip]) -> ListPlan:
    keys = {claim.key for claim in claims}
    outcome = ListPlan(removals=[entry for entry in saved.own if entry.key in keys], skipped=faults)
    for claim in claims:
        held = saved.by_key.get(claim.key)
        if held and not saved.is_own(held):
            reason = f"it is held by {held.holder}, and only own entries are removed"
            outcome.skipped.append(saved.skip("conflict", reason, claim.source, saved.kind.label_of(held.values)))
    return outcome


class _Attempt:
    """One pass over the claims, with a validator of its own."""

    def __init__(self, saved: SavedList) -> None:
        self._saved, self._label = saved, saved.kind.label_of
        self._validator = saved.kind.validator(saved.draft)
        self._outcome = ListPlan()
        # By key, the entry that no later claim can change.
        self._winners: dict[str, Entry] = {}
        # The keys whose saved entries stay although a claim on them was refused.
        self._staying: set[str] = set()

    def publish(self, claims: list[Claim], fates: Fates, waiting: frozenset[str]) -> ListPlan:
        outcome = self._outcome
        taken_over = self._sort_out(fates)
        for claim in claims:
            try:
                if claim.key in self._winners:
                    self._yield_to(self._winners[claim.key], claim)
                else:
                    self._winners[claim.key] = self._settle(claim)
            except Refusal as error:
                self._refuse(claim, error)
        evicted = {claim.key for claim in claims} - self._staying - set(self._winners)
        outcome.removals += [entry for entry in self._saved.own if entry.key in evicted]
        if taken_over:
            won = {self._label(entry.values) for entry in self._winners.values()}
            replaced = {id(old) for old, _new in outcome.updates}
            outcome.removals += [
                entry for entry in taken_over if self._label(entry.values) in won and id(entry) not in replaced
            ]
        if waiting:
            self._keep_waiting(waiting)
        outcome.warnings = self._validator.warnings
        return outcome

    def _sort_out(self, fates: Fates) -> list[Entry]:
        """Returns the entries of others that are being taken over."""
        taken_over = []
        for entry in self._saved.entries:
            fate = fates.of(entry, self._validator)
            if fate is Fate.STAYS:
                self._validator.add(entry)
            elif fate is Fate.RESERVED:
                self._validator.add(entry)
                self._winners[entry.key] = entry
            elif fate is Fate.CLAIMED:
                self._validator.expect(entry)
            elif fate is Fate.GOES:
                self._outcome.removals.append(entry)
            elif fate is Fate.TAKEN_OVER:
                taken_over.append(entry)
        return taken_over

    def _yield_to(self, winner: Entry, claim: Claim) -> None:
        """A second claim on a key is harmless if it asks for the same."""
        if self._saved.build(claim).values == winner.values:
            return
        if is_solver(claim.source):
            raise Unneeded(f"{winner.source or 'another entry'} has it, and an ACME solver gives way")
        if not claim.source and not winner.source:
            raise Refusal("it is listed twice with different options; remove one")
        raise Conflict(f"{winner.source or 'another entry'} has it with other values; make them agree, or remove one")

    def _settle(self, claim: Claim) -> Entry:
        saved, label = self._saved, self._label(claim.given)
        old = saved.by_key.get(claim.key)
        if old and not saved.is_own(old) and label not in saved.request.take_over:
            raise held_by(old)
        if refusal := saved.request.refused.get((saved.kind.name, label)):
            raise refusal
        new = saved.build(claim)
        if old and (new.values, new.marker) == (old.values, old.marker):
            new = old
        try:
            self._validator.admit(new, old)
        except Unneeded as reason:
            # It still has the key, so that a younger object cannot give the name another meaning.
            self._outcome.skipped.append(saved.refuse(reason, claim.source, label))
            self._outcome.implied.append(new)
            return new
        self._validator.add(new)
        if new is not old:
            self._outcome.updates.append((old, new))
        return new

    def _refuse(self, claim: Claim, error: Refusal) -> None:
        saved, old = self._saved, self._saved.by_key.get(claim.key)
        self._outcome.skipped.append(saved.refuse(error, claim.source, self._label(claim.given)))
        if not old or claim.key in self._winners or error.evicts:
            return
        # A refused claim keeps no entry alive that an object of another namespace has let go.
        if saved.part.state == "overridden" and saved.is_own(old) and not are_neighbours(old.source, claim.source):
            return
        self._validator.add(old)
        self._staying.add(claim.key)
        if saved.is_held_by(claim):
            self._winners[claim.key] = old

    def _keep_waiting(self, waiting: frozenset[str]) -> None:
        """They pass the validator last, so one that is in the way of an object that exists still goes."""
        saved, outcome = self._saved, self._outcome
        without_ours = saved.kind.validator(saved.draft)
        for entry in saved.entries:
            if not saved.is_own(entry):
                without_ours.add(entry)
        removals, outcome.removals = outcome.removals, []
        for entry in removals:
            if saved.is_own(entry) and entry.source in waiting and not self._is_in_the_way(entry, without_ours):
                self._validator.add(entry)
                outcome.waiting.append(entry)
                outcome.skipped.append(saved.skip("waiting", _WAITING, entry.source, self._label(entry.values)))
            else:
                outcome.removals.append(entry)

    def _is_in_the_way(self, entry: Entry, without_ours: Validator) -> bool:
        error = _refusal(self._validator, entry)
        return error is not None and (isinstance(error, Conflict) or not _refusal(without_ours, entry))


def _refusal(validator: Validator, entry: Entry) -> Refusal | None:
    try:
        validator.admit(entry, entry)
    except Refusal as error:
        return error
    return None
