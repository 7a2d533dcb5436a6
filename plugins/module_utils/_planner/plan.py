# SPDX-License-Identifier: GPL-3.0-or-later
"""The planner. Pure: a snapshot and a request give the plan that both check mode and a real run use."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .._model.kind import Alternatives, Entry, Kind, Service, StepContext, TransactionStep
from .._model.marker import WAITED, Marker
from .._model.request import STRICT_CAUSES, Binding, Change, Plan, Request, Skip, TransactionPart
from .._pfsense.catalog import KINDS, SERVICES, STEPS
from .._pfsense.haproxy.frontends import HAPROXY_FRONTENDS
from .._pfsense.haproxy.routes import HAPROXY_ROUTES
from .._pfsense.kpc.adoption import adopt_entries, retire_frontends, show_as_found
from .._schema.draft import Draft, Snapshot
from .._schema.errors import EdgeError, Refusal
from .deletions import Hold, Tally, count_losses, guard_deletions, holds
from .guards import bound_cluster, guard_running, guard_services, guard_strict, guard_unapplied_edits
from .states import ListPlanner

Work = tuple[Kind, TransactionPart, Sequence[Any]]


def make_plan(snapshot: Snapshot, request: Request, now: float) -> Plan:
    parts = [_for_this_node(part, request) for part in request.parts]
    writing = [part for part in parts if part.state != "gathered"]
    plan, tallies = _draft_entries(snapshot, parts, request, now, {})
    # Only all the lists of a scope together show which objects have gone.
    if held := holds(plan, tallies, request):
        plan, _tallies = _draft_entries(snapshot, parts, request, now, held)
        waiting = {skip.scope for skip in plan.skipped if skip.cause == "waiting"}
        plan.failures = [hold.message for scope, hold in held.items() if scope in waiting]
    try:
        _run_steps(plan, writing, request.owner, after_entries=True)
    except EdgeError as error:
        # What such a step misses may be among the entries that were skipped.
        causes = [
            skip for skip in plan.skipped if skip.cause in STRICT_CAUSES and skip.name and skip.name in str(error)
        ]
        raise EdgeError("\n- ".join(map(str, [error, *causes[:5]]))) from None

    plan.skipped = list(dict.fromkeys(plan.skipped))
    guard_strict(plan, request)
    for service in SERVICES.values():
        if service.name in plan.services:
            _plan_service(plan, service, request)
    if not request.remove_scopes:
        guard_running(plan, request)
    elif request.only_services is None:
        plan.warnings[:0] = _uninstall_warnings(plan.draft, request)
    return plan


def _draft_entries(
    snapshot: Snapshot, parts: list[TransactionPart], request: Request, now: float, held: Mapping[str, Hold]
) -> tuple[Plan, list[Tally]]:
    plan = Plan(Draft(snapshot))
    work = [*_work(plan.draft, parts), *_leftovers(plan.draft, request)]
    work = [item for item in work if request.only_services is None or item[0].service.name in request.only_services]
    work.sort(key=lambda item: list(KINDS).index(item[0].name))
    writing = [part for part in parts if part.state != "gathered"]
    plan.services = {kind.service.name for kind, part, _config in work if part.state != "gathered"}
    plan.services |= {name for part in writing for step, _values in part.steps for name in _served(step, plan.draft)}
    if request.remove_scopes:
        # A package that is gone leaves its settings behind, and ours among them can still be removed.
        plan.services = {name for name in plan.services if plan.draft.status(name).installed}
    guard_services(plan, request)
    binding = bound_cluster(plan, request) if writing else Binding()
    plan.skipped += [replace(skip, scope=part.scope) for part in writing for skip in part.skipped]

    _run_steps(plan, writing, request.owner, after_entries=False)
    return plan, _plan_entries(plan, work, request, binding, now, held)


def services_of(request: Request) -> list[Service]:
    """Every service that the request may concern, in the order of applying."""
    names = {name for part in request.parts for step, _values in part.steps for name in _served(step)}
    for part in request.parts:
        for wanted, _config in part.lists:
            names.update(kind.service.name for kind in _kinds(wanted))
    return [service for service in SERVICES.values() if service.name in names or request.remove_scopes]


def _kinds(wanted: Kind | Alternatives, draft: Draft | None = None) -> Sequence[Kind]:
    """The kinds that suit this firewall. Without a draft, every one that may."""
    if isinstance(wanted, Kind):
        return (wanted,)
    return wanted.choose(draft) if draft else wanted.kinds


def _served(step: TransactionStep, draft: Draft | None = None) -> set[str]:
    """The step's service. Without a draft, every one that it may choose."""
    if isinstance(step.service, Service):
        return {step.service.name}
    return {kind.service.name for kind in _kinds(step.service, draft)}


def _for_this_node(part: TransactionPart, request: Request) -> TransactionPart:
    if request.only_services is None:
        return part
    return replace(part, steps=[item for item in part.steps if _served(item[0]) & request.only_services])


def _work(draft: Draft, parts: list[TransactionPart]) -> Iterator[Work]:
    seen = set()
    for part in parts:
        for wanted, config in part.lists:
            for kind in _kinds(wanted, draft):
                if (kind.name, part.scope) in seen:
                    raise EdgeError(f"{kind.name} is given twice for scope {part.scope}. Join the two lists.")
                seen.add((kind.name, part.scope))
                adapt = None if isinstance(wanted, Kind) else wanted.adapt
                yield kind, part, adapt(kind, config) if adapt else config


def _leftovers(draft: Draft, request: Request) -> Iterator[Work]:
    """An empty list for each kind that has entries in a scope that is to be removed."""
    for kind in KINDS.values() if request.remove_scopes else ():
        markers = {entry.marker for entry in kind.storage.load(draft) if entry.marker}
        named = [None] if "*" in request.remove_scopes else list(request.remove_scopes)
        for scope in sorted(
            {marker.scope for marker in markers if any(marker.is_of(request.owner, one) for one in named)}
        ):
            yield kind, TransactionPart(scope, "overridden"), []


def _plan_entries(
    plan: Plan, work: list[Work], request: Request, binding: Binding, now: float, held: Mapping[str, Hold]
) -> list[Tally]:
    # What others may refer to is removed last, and users before what they use.
    postponed: list[tuple[ListPlanner, list[Entry]]] = []
    adoptions, tallies = [], []
    for kind, part, config in work:
        adopted = adopt_entries(kind, part, config, Marker(request.owner, part.scope, binding.tag), plan.draft)
        planner = ListPlanner(kind, part, request, binding, plan.draft, now)
        if part.state == "gathered":
            plan.gathered.setdefault(kind.name, []).extend(_gathered(entry) for entry in planner.own)
            continue
        hold = held.get(part.scope)
        outcome = planner.run(config, hold.sources if hold else frozenset())
        tallies.append(count_losses(planner, outcome))
        plan.skipped += outcome.skipped
        plan.warnings += outcome.warnings
        _save(plan, planner, planner.entries, outcome.updates, [] if kind.users else outcome.removals)
        if hold and hold.needs_note:
            _note_waiting(plan, planner, outcome.waiting)
        if kind.users and outcome.removals:
            postponed.append((planner, outcome.removals))
        if adopted:
            adoptions.append((kind, part.scope, adopted, planner.own))
        if part.adoption and kind is HAPROXY_ROUTES:
            gone = retire_frontends(plan, part, request.owner)
            guard_deletions(HAPROXY_FRONTENDS, part.scope, gone, len(part.adoption.listed), request)
    for planner, removals in reversed(postponed):
        _remove_unused(plan, planner, removals)
    for adoption in adoptions:
        show_as_found(plan, *adoption)
    return tallies


def _note_waiting(plan: Plan, planner: ListPlanner, waiting: list[Entry]) -> None:
    kind, keys = planner.kind, {entry.key for entry in waiting}
    entries, noted = kind.storage.load(plan.draft), 0
    for index, old in enumerate(entries):
        if old.marker and old.key in keys and planner.is_own(old):
            with suppress(Refusal):
                new = kind.storage.build(old.values, old.marker.with_note(WAITED, ["1"]), old, plan.draft)
                # Some markers have no room for a note.
                if new.marker != old.marker:
                    entries[index], noted = new, noted + 1
    if noted:
        kind.storage.save(plan.draft, entries, planner.request.owner, planner.part.scope)
        plan.settings.append(f"noted in the markers of {noted} {kind.noun}s that their removal waits")


def _uninstall_warnings(draft: Draft, request: Request) -> list[str]:
    saved = draft.original()
    markers = {entry.marker for kind in KINDS.values() for entry in kind.storage.load(saved) if entry.marker}
    own = [marker for marker in markers if marker.is_of(request.owner)]
    if not own and request.secondary_changed:
        return []
    if not own:
        owners = ", ".join(sorted({marker.owner for marker in markers})) or "none"
        return [f"Owner {request.owner} has no entries. The owners on this firewall: {owners}."]
    warnings = [
        text for step in STEPS.values() if step.warn_of_removal for text in step.warn_of_removal(draft, request.owner)
    ]
    named = request.remove_scopes - {"*"}
    if unknown := sorted(scope for scope in named if not any(marker.is_of(request.owner, scope) for marker in own)):
        scopes = ", ".join(sorted({marker.scope for marker in own}))
        warnings.append(f"Owner {request.owner} has no entries in the scope {', '.join(unknown)}. It has: {scopes}.")
    return warnings


def _run_steps(plan: Plan, parts: list[TransactionPart], owner: str, after_entries: bool) -> None:
    for part in parts:
        for step, values in part.steps:
            if step.after_entries == after_entries:
                plan.settings += step.run(plan.draft, values, StepContext(owner, part.scope, plan.warnings.append))


def _gathered(entry: Entry) -> dict[str, Any]:
    return {**entry.values, "source": entry.source} if entry.source else entry.values


def _save(
    plan: Plan,
    planner: ListPlanner,
    entries: list[Entry],
    updates: list[tuple[Entry | None, Entry]],
    removals: list[Entry],
) -> None:
    kind, scope = planner.kind, planner.part.scope
    successors = {id(old): new for old, new in updates if old}
    gone = {id(entry) for entry in removals}
    result = [successors.get(id(entry), entry) for entry in entries if id(entry) not in gone]
    result += [new for old, new in updates if not old]
    before = plan.draft.edits()
    kind.storage.save(plan.draft, result, planner.request.owner, scope)
    plan.changes += [Change(kind, scope, old, new) for old, new in updates]
    plan.changes += [Change(kind, scope, entry, None) for entry in removals]
    if not updates and not removals and plan.draft.edits() != before:
        plan.settings.append(f"rebuilt the stored form of the {kind.noun}s, as the config around them has changed")


def _remove_unused(plan: Plan, planner: ListPlanner, removals: list[Entry]) -> None:
    kind = planner.kind
    waiting = {entry.key for entry in removals}
    # In rounds, since one removal can free another: a peer its group, a shared frontend its parent.
    while waiting and kind.users:
        users = kind.users(plan.draft)
        entries = kind.storage.load(plan.draft)
        own = [entry for entry in entries if entry.key in waiting and planner.is_own(entry)]
        free = [entry for entry in own if entry.key not in users]
        if not free:
            for entry in own:
                reason = f"the {kind.noun} is not removed while {users[entry.key]} uses it; change that first"
                plan.skipped.append(Skip("in use", reason, entry.source, entry.key, planner.part.scope))
            return
        _save(plan, planner, entries, [], free)
        waiting -= {entry.key for entry in free}


def _plan_service(plan: Plan, service: Service, request: Request) -> None:
    draft, status = plan.draft, plan.draft.status(service.name)
    if not request.remove_scopes:
        plan.warnings += service.review(draft, request.owner)
    edited = any(edit.path in service.paths for edit in draft.edits())
    if not status.drift and not (edited and service.live_view(draft) != service.live_view(draft.original())):
        return
    guard_unapplied_edits(service, status, request)
    if status.drift:
        listed = ", ".join(status.drift[:5]) + (f" and {len(status.drift) - 5} more" if status.drift[5:] else "")
        plan.settings.append(f"brought the running {service.title} back in step with the saved config: {listed}")
    plan.applies[service.name] = apply = service.apply(draft, request.owner)
    if apply.disruption and status.state == "running":
        plan.warnings.append(apply.disruption)
