# SPDX-License-Identifier: GPL-3.0-or-later
"""Takes over the entries that an earlier tool has left, as far as they belong to this cluster."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from .._model.kind import Entry
from .._model.marker import SOURCE, Marker
from .._model.request import KEEPING_CAUSES, Change, Plan
from .._schema.draft import Draft
from .._schema.errors import Refusal
from .saved import SavedList
from .work import Work


def adopt_entries(work: Work, marker: Marker, draft: Draft) -> dict[str, Entry]:
    """Marks them as ours, after which they are planned like any other. Returns them as they were, by key."""
    kind, part, config = work
    if not part.adoption or not kind.adopter:
        return {}
    wanted = {skip.name for skip in part.skipped if skip.cause in KEEPING_CAUSES}
    option = kind.options.identity[0]
    for item in config:
        with suppress(Refusal):
            wanted.add(kind.options.fields[option].type.parse(item.get(option)))
    ours = wanted | part.adoption.listed
    detached = kind.adopter.detach(ours, draft)
    found = [*kind.storage.load(draft), *detached]
    holders = _holders(work, [entry for entry in found if not entry.marker and entry.key in ours], draft)
    entries, adopted = [], {}
    for entry in found:
        if entry.marker or entry.key not in ours or not kind.adopter.recognises(entry, part.adoption):
            entries.append(entry)
        elif entry.key not in adopted:
            adopted[entry.key] = entry
            held = replace(marker, source=holders.get(entry.key, ""))
            entries.append(kind.storage.build(entry.values, held, entry if entry.stored else None, draft))
    if part.state in ("replaced", "overridden"):
        kind.adopter.check([entry for key, entry in adopted.items() if key in wanted], config)
    if adopted:
        kind.storage.save(draft, entries, marker.owner, marker.scope)
    return adopted


def _holders(work: Work, entries: list[Entry], draft: Draft) -> dict[str, str]:
    """By key, the object that asks for the entry as it is, or else one that is pending or faulty and so keeps it."""
    kind, part, config = work
    by_key = {entry.key: entry for entry in reversed(entries)}
    validator = kind.validator(draft)
    agreeing, keeping = [], [(skip.name, skip.source) for skip in part.skipped if skip.cause in KEEPING_CAUSES]
    for item in config if entries else ():
        options = dict(item)
        source, key = str(options.pop("source", None) or ""), str(options.get(kind.options.identity[0]))
        if key not in by_key:
            continue
        try:
            given = validator.prepare(kind.options.parse(options))
        except Refusal as error:
            keeping += [(key, source)] if error.cause in KEEPING_CAUSES else []
            continue
        if kind.brief({**by_key[key].values, **given}) == kind.brief(by_key[key].values):
            agreeing.append((key, source))
    return {key: source for key, source in reversed([*agreeing, *keeping]) if SOURCE.fullmatch(source)}


def show_as_found(plan: Plan, saved: SavedList, adopted: Mapping[str, Entry]) -> None:
    """Makes the plan's changes start from the entries as they were, and lists those that got only a marker."""
    marked = {entry.key: entry for entry in saved.own if entry.key in adopted}
    for index, change in enumerate(plan.changes):
        if change.kind is saved.kind and change.before and marked.pop(change.before.key, None):
            plan.changes[index] = replace(change, before=adopted[change.before.key])
    plan.changes += [Change(saved.kind, saved.part.scope, adopted[key], entry) for key, entry in marked.items()]
