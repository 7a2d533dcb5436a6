# SPDX-License-Identifier: GPL-3.0-or-later
"""The saved entries of one kind as one scope sees them, and what a claim would make of one."""

from __future__ import annotations

from collections.abc import Sequence

from .._model.claims import Claim, Outlook
from .._model.followed import MOVED
from .._model.kind import Entry, Kind, is_solver
from .._model.marker import WAITED, Marker
from .._model.request import Binding, Request, Skip, TransactionPart
from .._schema.draft import Draft
from .._schema.errors import Aborted, Displaced, Refusal

PASSED_THROUGH = "fields"


class SavedList:
    def __init__(
        self, kind: Kind, part: TransactionPart, request: Request, binding: Binding, draft: Draft, now: float
    ) -> None:
        self.kind, self.part, self.request, self.draft = kind, part, request, draft
        self._binding, self.now = binding, now
        self._stamp = Marker(request.owner, part.scope, binding.tag)
        self.entries = kind.storage.load(draft)
        self.own = [entry for entry in self.entries if self.is_own(entry)]
        # Where a key occurs twice, ours is the one that counts.
        self.by_key = {entry.key: entry for entry in [*reversed(self.entries), *reversed(self.own)]}

    def is_own(self, entry: Entry) -> bool:
        return entry.marker is not None and entry.marker.is_of(self.request.owner, self.part.scope)

    def is_held_by(self, claim: Claim) -> bool:
        old = self.by_key.get(claim.key)
        return bool(old and claim.source and (old.source == claim.source or claim.inherits) and self.is_own(old))

    def outlook(self, expected: Sequence[Entry]) -> Outlook:
        own = {entry.key: entry for entry in reversed(self.own)}
        return Outlook(self.request.owner, own, expected, self.is_own, self.request.take_over)

    def serves(self, claim: Claim) -> bool:
        """Whether an entry of ours already is what the claim asks for."""
        old = self.by_key.get(claim.key)
        try:
            return bool(old and self.is_own(old) and self.build(claim).values == old.values)
        except Refusal:
            return False

    def skip(self, cause: str, reason: str, source: str, name: str) -> Skip:
        return Skip(cause, reason, source, name, self.part.scope)

    def refuse(self, error: Refusal, source: str, name: str) -> Skip:
        """Stops the run for a faulty entry that the operator wrote."""
        if error.cause == "invalid" and not source:
            raise Aborted(f"The {self.kind.noun} {name} is not valid: {error}.")
        cause = "ignored" if isinstance(error, Displaced) and is_solver(source) else error.cause
        return self.skip(cause, str(error), source, name)

    def build(self, claim: Claim) -> Entry:
        options, old = self.kind.options, self.by_key.get(claim.key)
        merged_into = old if self.part.state == "merged" else None
        marker = self._marker(claim.source or (merged_into.source if merged_into else ""), old)
        if claim.moved is not None:
            marker = marker.with_note(MOVED, list(map(str, claim.moved)))
        for name, parts in claim.notes.items():
            if (parts or marker.notes) and marker.note(name) != parts:
                marker = marker.with_note(name, parts)
        values = options.complete(claim.given, merged_into.values if merged_into else None)
        # The marker lists what `extra` has set, which tells those fields from the ones that are not ours to remove.
        earlier, passed = marker.note(PASSED_THROUGH), options.passed_through(claim.given)
        if merged_into:
            passed = sorted({*earlier, *passed})
        else:
            values = options.withdraw(values, earlier)
        if passed != earlier:
            marker = marker.with_note(PASSED_THROUGH, passed)
        if old and (values, marker) == (old.values, old.marker):
            return old
        return self.kind.storage.build(values, marker, old, self.draft)

    def _marker(self, source: str, old: Entry | None) -> Marker:
        if not old or not old.marker:
            return self._stamp.with_source(source)
        notes = old.marker.with_note(WAITED, []).notes if old.marker.notes else ()
        cluster = old.marker.cluster if self.is_own(old) and not self._binding.is_new else self._stamp.cluster
        fields, kept = (self._stamp.owner, self._stamp.scope, cluster, source, notes), old.marker
        if fields == (kept.owner, kept.scope, kept.cluster, kept.source, kept.notes):
            return kept
        marker = Marker(*fields)
        return marker if old.source in ("", source) else marker.with_note(MOVED, [])
