# SPDX-License-Identifier: GPL-3.0-or-later
"""The five states, for one list of one kind in one scope. Pure: entries in, entries out."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._model.kind import Entry, Kind, Validator, are_neighbours, held_by, is_solver
from .._model.marker import SOURCE, WAITED, Marker
from .._model.request import KEEPING_CAUSES, Binding, Request, Skip, TransactionPart
from .._schema.draft import Draft
from .._schema.errors import Conflict, Displaced, EdgeError, Refusal, Unneeded
from .._schema.fields import Values
from .._schema.values import shown

_PASSED_THROUGH, _MOVED = "fields", "moved"
_WAITING = "the deletion guard keeps it; if it is to go, run once with pfsense_allow_mass_delete=true"


@dataclass(frozen=True)
class Claim:
    key: str
    given: Values
    source: str


@dataclass
class ListPlan:
    """`updates` pairs each old entry, if any, with the one that takes its place."""

    updates: list[tuple[Entry | None, Entry]] = field(default_factory=list)
    removals: list[Entry] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Entries that would go, and stay because of the deletion guard.
    waiting: list[Entry] = field(default_factory=list)
    # The objects that asked to publish something.
    claimants: set[str] = field(default_factory=set)


class ListPlanner:
    def __init__(
        self, kind: Kind, part: TransactionPart, request: Request, binding: Binding, draft: Draft, now: float
    ) -> None:
        self.kind, self.part, self.request, self.draft, self.now = kind, part, request, draft, now
        self.stamp = Marker(request.owner, part.scope, binding.tag)
        self._rebinds = binding.is_new
        self.entries = kind.storage.load(draft)
        self.own = [entry for entry in self.entries if self.is_own(entry)]
        # Where a key occurs twice, ours is the one that counts.
        self._by_key = {entry.key: entry for entry in [*reversed(self.entries), *reversed(self.own)]}
        self._unwanted = {(skip.source, skip.name) for skip in part.skipped if skip.cause in ("denied", "ignored")}

    def is_own(self, entry: Entry) -> bool:
        return entry.marker is not None and entry.marker.is_of(self.request.owner, self.part.scope)

    def run(self, config: Sequence[Any], waiting: frozenset[str] = frozenset()) -> ListPlan:
        """`waiting` names the objects whose entries the deletion guard keeps."""
        validator = self.kind.validator(self.draft)
        claims, faults = self._claims(config, validator)
        if self.part.state == "deleted":
            return self._delete(claims, faults)
        # A fault found on the way may concern an object whose other entries were about to go: those stay too.
        keeping = [skip for skip in (*self.part.skipped, *faults) if skip.cause in KEEPING_CAUSES]
        while True:
            outcome = self._publish(claims, keeping, waiting)
            doomed = {entry.source for entry in outcome.removals} - {skip.source for skip in keeping}
            late = [skip for skip in outcome.skipped if skip.cause in KEEPING_CAUSES and skip.source in doomed]
            if not late:
                outcome.skipped[:0] = faults
                outcome.claimants = {claim.source for claim in claims} | {skip.source for skip in faults}
                outcome.warnings = list(dict.fromkeys([*validator.warnings, *outcome.warnings]))
                return outcome
            keeping += late

    def _claims(self, config: Sequence[Any], validator: Validator) -> tuple[list[Claim], list[Skip]]:
        claims, faults = [], []
        for position, item in enumerate(config, 1):
            options = dict(item) if isinstance(item, Mapping) else None
            source = str(options.pop("source", None) or "") if options else ""
            if source and not SOURCE.fullmatch(source):
                raise EdgeError(f"The source {shown(source)} cannot go into a marker. Write it as Kind/namespace/name.")
            try:
                given = validator.prepare(self.kind.options.parse(options))
                claims.append(Claim(self.kind.identity({**given, "source": source}), given, source))
            except Refusal as error:
                name = (options or {}).get(self.kind.options.identity[0])
                faults.append(self._refused(error, source, f"number {position}" if name is None else shown(name)[1:-1]))
        return sorted(claims, key=self._precedence), faults

    def _precedence(self, claim: Claim) -> tuple[int, bool, int, bool]:
        """Holders, then those whom the saved entry already serves, then newcomers. Solvers come last of all."""
        rank = self.kind.rank(claim.given) if self.kind.rank else 0
        if self._holds(claim):
            # A name that is saved beside its wildcard was there first, as the wildcard would have answered for it.
            standing = int(self.kind.label_of(claim.given).startswith("*."))
        else:
            # What the operator lists is never a newcomer.
            standing = 0 if not claim.source else 2 if self._is_served(claim) else 3
        # Where two objects hold one thing under different keys, the one that wants it changed gives way.
        changes = self._holds(claim) and claim.given != self._by_key[claim.key].values
        return rank, is_solver(claim.source), standing, changes

    def _is_served(self, claim: Claim) -> bool:
        old = self._by_key.get(claim.key)
        try:
            return bool(old and self.is_own(old) and self._build(claim, old).values == old.values)
        except Refusal:
            return False

    def _holds(self, claim: Claim) -> bool:
        old = self._by_key.get(claim.key)
        return bool(old and claim.source and old.source == claim.source and self.is_own(old))

    def _refused(self, error: Refusal, source: str, name: str) -> Skip:
        if error.cause == "invalid" and not source:
            raise EdgeError(f"The {self.kind.noun} {name} is not valid: {error}. Nothing was changed.")
        cause = "ignored" if isinstance(error, Displaced) and is_solver(source) else error.cause
        return Skip(cause, str(error), source, name, self.part.scope)

    def _delete(self, claims: list[Claim], faults: list[Skip]) -> ListPlan:
        keys = {claim.key for claim in claims}
        outcome = ListPlan(removals=[entry for entry in self.own if entry.key in keys], skipped=faults)
        for claim in claims:
            held = self._by_key.get(claim.key)
            if held and not self.is_own(held):
                error = Conflict(f"it is held by {held.holder}, and only own entries are removed")
                outcome.skipped.append(self._refused(error, claim.source, self.kind.label_of(held.values)))
        return outcome

    def _publish(self, claims: list[Claim], keeping: list[Skip], waiting: frozenset[str]) -> ListPlan:
        outcome, validator, label = ListPlan(), self.kind.validator(self.draft), self.kind.label_of
        winners, yielding = self._sort_out(claims, keeping, validator, outcome)
        staying: set[str] = set()
        for claim in claims:
            try:
                if claim.key in winners:
                    self._yield_to(winners[claim.key], claim)
                else:
                    winners[claim.key] = self._settle(claim, validator, outcome)
            except Refusal as error:
                outcome.skipped.append(self._refused(error, claim.source, label(claim.given)))
                old = self._by_key.get(claim.key)
                if old and claim.key not in winners and not error.evicts and self._outlasts(old, claim):
                    validator.add(old)
                    staying.add(claim.key)
                    if self._holds(claim):
                        winners[claim.key] = old
        evicted = {claim.key for claim in claims} - staying - set(winners)
        outcome.removals += [entry for entry in self.own if entry.key in evicted]
        if yielding:
            taken = {label(entry.values) for entry in winners.values()}
            replaced = {id(old) for old, _new in outcome.updates}
            outcome.removals += [
                entry for entry in yielding if label(entry.values) in taken and id(entry) not in replaced
            ]
        if waiting:
            self._keep_waiting(outcome, validator, waiting)
        outcome.warnings = validator.warnings
        return outcome

    def _outlasts(self, old: Entry, refused: Claim) -> bool:
        """A refused claim keeps no entry alive that an object of another namespace has let go."""
        return self.part.state != "overridden" or not self.is_own(old) or are_neighbours(old.source, refused.source)

    def _keep_waiting(self, outcome: ListPlan, validator: Validator, waiting: frozenset[str]) -> None:
        """They pass the validator last, so one that is in the way of an object that exists still goes."""
        without_ours = self.kind.validator(self.draft)
        for entry in self.entries:
            if not self.is_own(entry):
                without_ours.add(entry)
        removals, outcome.removals = outcome.removals, []
        for entry in removals:
            waits = self.is_own(entry) and entry.source in waiting
            error = _refusal(validator, entry) if waits else None
            if not waits or (error and (isinstance(error, Conflict) or not _refusal(without_ours, entry))):
                outcome.removals.append(entry)
                continue
            validator.add(entry)
            outcome.waiting.append(entry)
            label = self.kind.label_of(entry.values)
            outcome.skipped.append(Skip("waiting", _WAITING, entry.source, label, self.part.scope))

    def _sort_out(
        self, claims: list[Claim], keeping: list[Skip], validator: Validator, outcome: ListPlan
    ) -> tuple[dict[str, Entry], list[Entry]]:
        """Decides on the entries that no claim will settle.

        Returns those that a pending or faulty object holds on to, and those of others that are being taken over.
        """
        label = self.kind.label_of
        kept_sources = {skip.source for skip in keeping if skip.source}
        awaited: dict[str, set[str]] = {}
        for skip in self.part.skipped:
            if skip.cause in KEEPING_CAUSES and not is_solver(skip.source):
                awaited.setdefault(skip.name, set()).add(skip.source)
        still_served = {(claim.source, label(claim.given)) for claim in claims if claim.source}

        def is_awaited(entry: Entry) -> bool:
            """Whether the name is passing to a neighbour that is not ready for it."""
            name = label(entry.values)
            heirs = () if (entry.source, name) in still_served else awaited.get(name, ())
            return any(are_neighbours(entry.source, heir) for heir in heirs)

        wanted = {claim.key for claim in claims if not is_solver(claim.source)}
        claimed = {claim.key for claim in claims}
        by_holders = {claim.key: claim for claim in claims if self._holds(claim)}
        claimed_by = {(claim.key, claim.source) for claim in claims}
        taking = self.request.take_over.intersection(label(claim.given) for claim in claims)
        held, yielding = {}, []
        for entry in self.entries:
            if not self.is_own(entry):
                if label(entry.values) in taking:
                    yielding.append(entry)
                    continue
            elif (
                entry.key not in claimed and self.part.state == "overridden" and not self._may_be_kept(entry, validator)
            ):
                outcome.removals.append(entry)
                continue
            elif is_solver(entry.source) and entry.key in wanted:
                continue
            elif entry.key not in claimed and entry.source in kept_sources and self._pins(entry, by_holders):
                outcome.removals.append(entry)
                continue
            elif entry.source in kept_sources and (entry.key, entry.source) not in claimed_by:
                held[entry.key] = entry
            elif entry.key in claimed:
                validator.expect(entry)
                continue
            elif self.kind.loses_source and kept_sources and not entry.source:
                pass
            elif self.part.state == "overridden" and not is_awaited(entry):
                outcome.removals.append(entry)
                continue
            validator.add(entry)
        return held, yielding

    def _pins(self, kept: Entry, by_holders: Mapping[str, Claim]) -> bool:
        """Whether this wildcard, which also answers its apex, would stop another namespace from changing that name."""
        apex = by_holders.get(kept.key.removeprefix("*."))
        return bool(apex and not are_neighbours(apex.source, kept.source) and not self._is_served(apex))

    def _may_be_kept(self, entry: Entry, validator: Validator) -> bool:
        if (entry.source, self.kind.label_of(entry.values)) in self._unwanted:
            return False
        return all(validator.may_keep(entry, option, allowed) for option, allowed in self.part.keep_only.items())

    def _yield_to(self, winner: Entry, claim: Claim) -> None:
        """A second claim on a key is harmless if it asks for the same."""
        if self._build(claim, self._by_key.get(claim.key)).values == winner.values:
            return
        if is_solver(claim.source):
            raise Unneeded(f"{winner.source or 'another entry'} has it, and an ACME solver gives way")
        if not claim.source and not winner.source:
            raise Refusal("it is listed twice with different options; remove one")
        raise Conflict(f"{winner.source or 'another entry'} has it with other values; make them agree, or remove one")

    def _settle(self, claim: Claim, validator: Validator, outcome: ListPlan) -> Entry:
        old = self._by_key.get(claim.key)
        label = self.kind.label_of(claim.given)
        if old and not self.is_own(old) and label not in self.request.take_over:
            raise held_by(old)
        if (self.kind.name, label) in self.request.refused:
            raise self.request.refused[self.kind.name, label]
        new = self._damp(old, self._build(claim, old), outcome)
        if old and (new.values, new.marker) == (old.values, old.marker):
            new = old
        try:
            validator.admit(new, old)
        except Unneeded as reason:
            # It still has the key, so that a younger object cannot give the name another meaning.
            outcome.skipped.append(self._refused(reason, claim.source, label))
            return new
        validator.add(new)
        if new is not old:
            outcome.updates.append((old, new))
        return new

    def _build(self, claim: Claim, old: Entry | None) -> Entry:
        options = self.kind.options
        merging = old is not None and self.part.state == "merged"
        notes = old.marker.with_note(WAITED, []).notes if old and old.marker and old.marker.notes else ()
        marker = replace(self.stamp, source=claim.source or (old.source if old and merging else ""), notes=notes)
        if old and old.marker and self.is_own(old) and not self._rebinds:
            marker = replace(marker, cluster=old.marker.cluster)
        if old and old.source not in ("", marker.source):
            marker = marker.with_note(_MOVED, [])
        values = options.complete(claim.given, old.values if old and merging else None)
        # The marker lists what `extra` has set, which tells those fields from the ones that are not ours to remove.
        earlier, passed = marker.note(_PASSED_THROUGH), options.passed_through(claim.given)
        if merging:
            passed = sorted({*earlier, *passed})
        else:
            values = options.withdraw(values, earlier)
        if passed != earlier:
            marker = marker.with_note(_PASSED_THROUGH, passed)
        if old and (values, marker) == (old.values, old.marker):
            return old
        return self.kind.storage.build(values, marker, old, self.draft)

    def _damp(self, old: Entry | None, new: Entry, outcome: ListPlan) -> Entry:
        option, limit = self.kind.damped, self.part.damping
        if not (option and limit.changes and old and new.marker and self.is_own(old)):
            return new
        # A new holder does not answer for the flapping of the last.
        if old.values.get(option) == new.values.get(option) or old.source not in ("", new.source):
            return new
        times = [int(time) for time in new.marker.note(_MOVED) if time.isdecimal()]
        recent = sorted(time for time in times if abs(self.now - time) < limit.seconds)
        if len(recent) < limit.changes:
            marker = new.marker.with_note(_MOVED, [str(time) for time in (*recent, int(self.now))])
            return self.kind.storage.build(new.values, marker, old, self.draft)
        wait = math.ceil((recent[-limit.changes] + limit.seconds - self.now) / 60)
        reason = (
            f"it flaps: its address changed {len(recent)} times in {limit.seconds} seconds, so the change to "
            f"{self.kind.brief(new.values)} is held for up to {wait} min; find what moves it, or pin a target"
        )
        outcome.skipped.append(Skip("held", reason, new.source, self.kind.label_of(new.values), self.part.scope))
        return old


def _refusal(validator: Validator, entry: Entry) -> Refusal | None:
    try:
        validator.admit(entry, entry)
    except Refusal as error:
        return error
    return None
