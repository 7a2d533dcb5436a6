# SPDX-License-Identifier: GPL-3.0-or-later
"""Makes the changes that a node of an HA pair has missed, and keeps the backlog of those that the other has."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from .._model import backlog
from .._model.backlog import ABSENT, Missed
from .._model.catalog import Catalog
from .._model.kind import Entry, Kind, Service, Validator
from .._model.marker import Marker, split_marker
from .._model.pairing import CatchUp
from .._model.request import Change, Plan, Request
from .._schema.draft import Draft
from .._schema.errors import Refusal
from .saved import PASSED_THROUGH
from .versions import by_key, differences, portable_services, version_of


def backlog_of(draft: Draft, catalog: Catalog) -> list[Missed]:
    path = catalog.pairing.backlog_path
    return backlog.decode(draft.text(path), path) if path else []


def catch_up_services(request: Request) -> set[str]:
    """Those to read."""
    catch_up, catalog = request.catch_up or CatchUp(), request.catalog
    services = {name: kind.service.name for name, kind in catalog.kinds.items()}
    services |= {annex.name: annex.service.name for annex in catalog.pairing.annexes}
    return {services[change.kind] for change in catch_up.replay if change.kind in services} | catch_up.confirm


def replay(plan: Plan, request: Request) -> set[str]:
    """Returns the services that the plan must now look after. It comes before the request's own lists."""
    if not request.catch_up:
        return set()
    draft, missed = plan.draft, request.catch_up.replay

    def due(name: str, service: Service) -> list[Missed]:
        status = draft.status(service.name)
        is_usable = request.includes(service) and status.installed and not status.missing_functions
        return [change for change in missed if change.kind == name] if is_usable else []

    lists = [(kind, changes) for kind in request.catalog.kinds.values() if (changes := due(kind.name, kind.service))]
    leaving = [(kind, _replay_list(plan, request, kind, changes)) for kind, changes in lists]
    for kind, entries in reversed(leaving):
        _remove_unused(plan, request, kind, entries)
    services = {change.kind.service.name for change in plan.changes}
    for annex in request.catalog.pairing.annexes:
        for change in due(annex.name, annex.service):
            if _applies(change, by_key(annex.load(draft)).get(change.key)):
                annex.put(draft, change.key, change.values)
                plan.settings.append(f"took {annex.noun} from the other node: {change.label}")
                services.add(annex.service.name)
    if owners := sorted({change.entry.marker.owner for change in plan.changes if change.entry.marker}):
        plan.settings.append(f"caught up with the other node on the entries of {', '.join(owners)}")
    return services | request.catch_up.confirm


def _applies(change: Missed, found: Entry | None) -> bool:
    """Any other version than those that it replaces may be a newer one."""
    is_known = change.version == ABSENT or change.values is not None
    return is_known and change.version != version_of(found) and version_of(found) in change.replaces


def _replay_list(plan: Plan, request: Request, kind: Kind, changes: Sequence[Missed]) -> list[Entry]:
    """Returns the entries that are to go once nothing refers to them."""
    entries = kind.storage.load(plan.draft)
    saved = by_key(entries)
    changes = [change for change in changes if _applies(change, saved.get(change.key))]
    touched = {id(saved[change.key]) for change in changes if change.key in saved}
    validator = kind.validator(plan.draft)
    for entry in entries:
        if id(entry) not in touched:
            validator.add(entry)
    made = []
    for change in sorted(changes, key=lambda change: kind.rank(change.values) if change.values else 0):
        old, marker = saved.get(change.key), split_marker(change.marker)[0]
        if marker and (kind.name, change.label) not in request.refused:
            # What does not suit this node is left to its owner's next run.
            with suppress(Refusal):
                made.append(Change(kind, marker.scope, old, _admitted(kind, change, marker, old, validator)))
    gone = [saved[change.key] for change in changes if change.version == ABSENT]
    _save(plan, request, kind, [*([] if kind.users else _removals(kind, gone)), *made], entries)
    return gone if kind.users else []


def _admitted(kind: Kind, change: Missed, marker: Marker, old: Entry | None, validator: Validator) -> Entry:
    passed = old.marker.note(PASSED_THROUGH) if old and old.marker else []
    new = kind.storage.build(kind.options.withdraw(change.values or {}, passed), marker, old, validator.draft)
    validator.admit(new, old)
    validator.add(new)
    return new


def _removals(kind: Kind, entries: list[Entry]) -> list[Change]:
    return [Change(kind, entry.marker.scope if entry.marker else "", entry, None) for entry in entries]


def _remove_unused(plan: Plan, request: Request, kind: Kind, leaving: list[Entry]) -> None:
    keys = {entry.key for entry in leaving}
    # In rounds, since one removal can free another.
    while kind.users and (free := keys - kind.users(plan.draft).keys()):
        entries = kind.storage.load(plan.draft)
        _save(plan, request, kind, _removals(kind, [by_key(entries)[key] for key in sorted(free)]), entries)
        keys -= free


def _save(plan: Plan, request: Request, kind: Kind, changes: list[Change], entries: list[Entry]) -> None:
    """A storage saves for one owner and scope at a time."""
    groups: dict[tuple[str, str], list[Change]] = {}
    for change in changes:
        marker = change.entry.marker
        groups.setdefault((marker.owner if marker else request.owner, change.scope), []).append(change)
    for (owner, scope), group in groups.items():
        saved = by_key(entries)
        successors = {id(saved[change.before.key]): change.after for change in group if change.before}
        staying = [successors.get(id(entry), entry) for entry in entries]
        added = [change.after for change in group if not change.before]
        kind.storage.save(plan.draft, [entry for entry in (*staying, *added) if entry], owner, scope)
        entries = kind.storage.load(plan.draft)
    plan.changes += changes


def finish_catch_up(plan: Plan, request: Request, now: float) -> None:
    """For a plan that is otherwise complete."""
    catalog, catch_up = request.catalog, request.catch_up
    if catch_up and catch_up.replay:
        plan.changes = _net(plan.changes)
    # A secondary that is written by its own URL is ahead of its primary too.
    if not catch_up and plan.draft.snapshot.facts and catalog.ha_role(plan.draft.original()) == "secondary":
        catch_up = CatchUp(note=portable_services(catalog))
    if not catch_up or not catalog.pairing.backlog_path:
        return
    fresh = [*catch_up.add, *differences(plan.draft.original(), plan.draft, catalog, catch_up.note, now)]
    if not fresh and not catch_up.is_settled:
        return
    had = backlog_of(plan.draft, catalog)
    waiting = [change for change in had if not (catch_up.is_settled and catch_up.is_settled(change))]
    # An entry that is again as it was leaves the other node nothing to do.
    has = [change for change in backlog.newest([*waiting, *fresh]) if change.version != change.replaces[0]]
    if has != had:
        plan.draft.put(catalog.pairing.backlog_path, backlog.encode(has))
        noted = f"noted that the other node has yet to get {len(has)} changes"
        plan.settings.append(noted if has else "cleared the backlog of changes for the other node")


def _net(changes: list[Change]) -> list[Change]:
    """One change for an entry that was both replayed and planned."""
    found: dict[tuple[str, str], Change] = {}
    for change in changes:
        place = change.kind.name, change.entry.key
        if earlier := found.pop(place, None):
            change = replace(change, before=earlier.before)
            if version_of(change.before) == version_of(change.after):
                continue
        found[place] = change
    return list(found.values())
