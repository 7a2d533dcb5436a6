# SPDX-License-Identifier: GPL-3.0-or-later
"""Plans each list in turn and puts it into the draft, where the next one sees it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress

from .._model.kind import Entry
from .._model.marker import WAITED, Marker
from .._model.request import Binding, Change, Plan, Request
from .._schema.errors import Refusal
from .._schema.fields import Values
from .adoption import adopt_entries, show_as_found
from .deletions import Hold, Tally, count_losses, guard_deletions
from .saved import SavedList
from .states import plan_list
from .work import Work


def draft_lists(
    plan: Plan, lists: Sequence[Work], request: Request, binding: Binding, now: float, held: Mapping[str, Hold]
) -> list[Tally]:
    # What others may refer to is removed last, and users before what they use.
    postponed: list[tuple[SavedList, list[Entry]]] = []
    adoptions, tallies = [], []
    for work in lists:
        kind, part, config = work
        adopted = adopt_entries(work, Marker(request.owner, part.scope, binding.tag), plan.draft)
        saved = SavedList(kind, part, request, binding, plan.draft, now)
        if part.state == "gathered":
            plan.gathered.setdefault(kind.name, []).extend(map(_gathered, saved.own))
            continue
        hold = held.get(part.scope)
        outcome = plan_list(saved, config, hold.sources if hold else frozenset())
        tallies.append(count_losses(saved, outcome))
        plan.skipped += outcome.skipped
        plan.warnings += outcome.warnings
        _save(plan, saved, saved.entries, outcome.updates, [] if kind.users else outcome.removals)
        if hold and hold.needs_note:
            _note_waiting(plan, saved, outcome.waiting)
        if kind.users and outcome.removals:
            postponed.append((saved, outcome.removals))
        if adopted:
            adoptions.append((saved, adopted))
        if part.adoption and kind.retire:
            retired_kind, lost = kind.retire(plan, part, request.owner)
            guard_deletions(retired_kind, part.scope, lost, len(part.adoption.listed), request)
    for saved, removals in reversed(postponed):
        _remove_unused(plan, saved, removals)
    for saved, adopted in adoptions:
        show_as_found(plan, saved, adopted)
    return tallies


def _gathered(entry: Entry) -> Values:
    return {**entry.values, "source": entry.source} if entry.source else entry.values


def _save(
    plan: Plan, saved: SavedList, entries: list[Entry], updates: list[tuple[Entry | None, Entry]], removals: list[Entry]
) -> None:
    kind, scope = saved.kind, saved.part.scope
    successors = {id(old): new for old, new in updates if old}
    gone = {id(entry) for entry in removals}
    result = [successors.get(id(entry), entry) for entry in entries if id(entry) not in gone]
    result += [new for old, new in updates if not old]
    before = plan.draft.edits()
    kind.storage.save(plan.draft, result, saved.request.owner, scope)
    plan.changes += [Change(kind, scope, old, new) for old, new in updates]
    plan.changes += [Change(kind, scope, entry, None) for entry in removals]
    if not updates and not removals and plan.draft.edits() != before:
        plan.settings.append(f"rebuilt the stored form of the {kind.noun}s, as the config around them has changed")


def _note_waiting(plan: Plan, saved: SavedList, waiting: list[Entry]) -> None:
    kind, keys = saved.kind, {entry.key for entry in waiting}
    entries, noted = kind.storage.load(plan.draft), 0
    for index, old in enumerate(entries):
        if old.marker and old.key in keys and saved.is_own(old):
            with suppress(Refusal):
                new = kind.storage.build(old.values, old.marker.with_note(WAITED, ["1"]), old, plan.draft)
                # Some markers have no room for a note.
                if new.marker != old.marker:
                    entries[index] = new
                    noted += 1
    if noted:
        kind.storage.save(plan.draft, entries, saved.request.owner, saved.part.scope)
        plan.settings.append(f"noted in the markers of {noted} {kind.noun}s that their removal waits")


def _remove_unused(plan: Plan, saved: SavedList, removals: list[Entry]) -> None:
    kind = saved.kind
    remaining = {entry.key for entry in removals}
    # In rounds, since one removal can free another: a member its group, a child its parent.
    while remaining and kind.users:
        users = kind.users(plan.draft)
        entries = kind.storage.load(plan.draft)
        own = [entry for entry in entries if entry.key in remaining and saved.is_own(entry)]
        free = [entry for entry in own if entry.key not in users]
        if not free:
            for entry in own:
                reason = f"the {kind.noun} is not removed while {users[entry.key]} uses it; change that first"
                plan.skipped.append(saved.skip("in use", reason, entry.source, entry.key))
            return
        _save(plan, saved, entries, [], free)
        remaining -= {entry.key for entry in free}
