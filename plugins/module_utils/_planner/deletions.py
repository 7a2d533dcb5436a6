# SPDX-License-Identifier: GPL-3.0-or-later
"""The deletion guard. When too much of a scope would go, the removals wait; a list without objects stops the run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .._model.kind import Entry, Kind, is_incidental
from .._model.marker import WAITED
from .._model.request import Plan, Request
from .._schema.errors import Aborted
from .saved import SavedList
from .states import ListPlan

FREE_DELETIONS = 3
# The source of a skip which says that the choice of objects is itself at fault.
EVERY_OBJECT = "*"
_REMEDY = (
    "Check the cluster, namespaces and selectors. If it is intended, run once with pfsense_allow_mass_delete=true "
    "(module option allow_mass_delete)."
)


@dataclass(frozen=True)
class Tally:
    """What a plan does to the entries of one list, the incidental ones aside."""

    kind: Kind
    scope: str
    before: list[Entry]
    after: list[Entry]
    lost: list[Entry]
    # The objects that the run has read, whatever became of them.
    seen: set[str]
    # Whether its entries exist only to be referred to. Those of a composite's items serve by themselves.
    is_accessory: bool


@dataclass(frozen=True)
class Hold:
    """The objects of one scope whose removals wait, and why."""

    sources: frozenset[str]
    message: str
    # Whether the next run would count too few of them, as this one adds other objects.
    needs_note: bool = False


def count_losses(saved: SavedList, outcome: ListPlan) -> Tally:
    """Stops the run if too many of the lost entries have no object behind them."""
    kind, part = saved.kind, saved.part

    def counted(entries: Iterable[Entry]) -> list[Entry]:
        return [entry for entry in entries if not is_incidental(entry.source)]

    replaced = {id(entry) for entry in outcome.removals} | {id(old) for old, _new in outcome.updates}
    before = counted(saved.own)
    after = [entry for entry in before if id(entry) not in replaced]
    # An entry that only passes to another object is not lost.
    passed_on = {kind.identity(new.values) for _old, new in outcome.updates}
    if len(after) < len(before):
        passed_on |= {kind.identity(entry.values) for entry in after}
    after += counted(new for _old, new in outcome.updates)
    lost = [entry for entry in before if id(entry) in replaced and kind.identity(entry.values) not in passed_on]
    by_object = part.state == "overridden"
    listed = [entry for entry in lost if not (by_object and entry.source)]
    guard_deletions(kind, part.scope, listed, len(before), saved.request)
    lost = [entry for entry in lost if by_object and entry.source]
    seen = outcome.claimants | {skip.source for skip in part.skipped}
    is_accessory = bool(kind.users) and not any(kind in one.composite.kinds for one in part.composed)
    return Tally(kind, part.scope, before, after, lost, seen, is_accessory)


def guard_deletions(kind: Kind, scope: str, doomed: list[Entry], total: int, request: Request) -> None:
    if _is_lifted(request) or not _is_too_many(len(doomed), total):
        return
    examples = ", ".join(kind.label_of(entry.values) for entry in doomed[:3])
    raise Aborted(
        f"This run would remove {len(doomed)} of the {total} {kind.noun}s of owner {request.owner} in scope {scope} "
        f"({examples}, ...). {_REMEDY}"
    )


def holds(plan: Plan, tallies: Sequence[Tally], request: Request) -> dict[str, Hold]:
    """By scope, for a plan in which nothing waits yet."""
    found = {}
    for scope in () if _is_lifted(request) else dict.fromkeys(tally.scope for tally in tallies):
        # An entry that stays because it is in use is no loss.
        touched = {change.before.source for change in plan.changes if change.before and change.scope == scope}
        own = [tally for tally in tallies if tally.scope == scope]
        if hold := _judge(own, touched, f"of owner {request.owner} in scope {scope}"):
            found[scope] = hold
    return found


def _judge(tallies: list[Tally], touched: set[str], place: str) -> Hold | None:
    before = _sources(entry for tally in tallies for entry in tally.before)
    after = _sources(entry for tally in tallies for entry in tally.after)
    emptied = touched - after
    lost = [entry for tally in tallies for entry in tally.lost if entry.source in emptied]
    if lost and any(EVERY_OBJECT in tally.seen for tally in tallies):
        return _hold(_sources(lost), f"the entries of the objects {place}, as no object is selected any more")
    # An object that opted out or was denied is still there, so its entries go at once.
    gone = _sources(lost).difference(*(tally.seen for tally in tallies))
    waited = any(entry.marker and entry.marker.note(WAITED) for entry in lost if entry.source in gone)
    many_gone = _is_too_many(len(gone), 0 if waited else len(before))
    others = [entry for entry in lost if not (many_gone and entry.source in gone)]
    if len(others) > FREE_DELETIONS and _nothing_is_left(tallies):
        return _hold(_sources(lost), f"everything that the objects {place} publish, {len(lost)} entries")
    if not many_gone:
        return None
    what = f"the entries of {len(gone)} of the {len(before)} objects {place}, which have gone"
    return _hold(gone, what, needs_note=not _is_too_many(len(gone), len(after | gone)))


def _nothing_is_left(tallies: list[Tally]) -> bool:
    """What exists only to be referred to is nothing by itself."""
    ends = [tally for tally in tallies if not tally.is_accessory and _sources(tally.before)]
    return not any(_sources(tally.after) for tally in tallies if not (ends and tally.is_accessory))


def _hold(sources: set[str], what: str, needs_note: bool = False) -> Hold:
    examples = ", ".join(sorted(sources)[:3]) + (", ..." if len(sources) > 3 else "")
    message = f"This run would remove {what} ({examples}). Those removals wait, and other changes go ahead. {_REMEDY}"
    return Hold(frozenset(sources), message, needs_note)


def _sources(entries: Iterable[Entry]) -> set[str]:
    return {entry.source for entry in entries} - {""}


def _is_too_many(count: int, total: int) -> bool:
    return count > max(FREE_DELETIONS, total / 2)


def _is_lifted(request: Request) -> bool:
    return request.allow_mass_delete or bool(request.remove_scopes)
