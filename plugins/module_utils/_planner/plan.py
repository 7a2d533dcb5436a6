# SPDX-License-Identifier: GPL-3.0-or-later
"""The planner. Pure: a snapshot and a request give the plan that both check mode and a real run use."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from .._model.kind import Service, StepContext
from .._model.request import STRICT_CAUSES, Binding, Plan, Request, Skip
from .._schema.draft import Draft, Snapshot
from .._schema.errors import EdgeError
from .._schema.values import first_few
from .deletions import Hold, Tally, holds
from .expansion import expand, refusals
from .guards import bound_cluster, guard_running, guard_services, guard_strict, guard_unapplied_edits
from .lists import draft_lists
from .replay import finish_catch_up, replay
from .work import followers, lists_of, managed_services, steps_of


def make_plan(snapshot: Snapshot, given: Request, now: float) -> Plan:
    plan, request, tallies = _draft_expanded(snapshot, given, now, {})
    # Only all the lists of a scope together show which objects have gone.
    if held := holds(plan, tallies, request):
        plan, request, _tallies = _draft_expanded(snapshot, given, now, held)
        waiting = {skip.scope for skip in plan.skipped if skip.cause == "waiting"}
        plan.failures = [hold.message for scope, hold in held.items() if scope in waiting]
    try:
        _run_steps(plan, request, after_entries=True)
    except EdgeError as error:
        # What such a step misses may be among the entries that were skipped.
        error.listed += [skip for skip in plan.skipped if skip.cause in STRICT_CAUSES and skip.name in error.concerns][
            :5
        ]
        raise

    plan.skipped = list(dict.fromkeys(plan.skipped))
    guard_strict(plan, request)
    plan.services |= followers(request, plan)
    for kind in request.catalog.kinds.values():
        if kind.tidy and kind.service.name in plan.services:
            kind.tidy(kind, plan, request)
    if any(part.adoption for part in request.parts):
        plan.warnings += request.catalog.adoption_differences(plan)
    for service in request.catalog.services.values():
        if service.name in plan.services:
            _plan_service(plan, service, request)
    if not request.remove_scopes:
        guard_running(plan, request)
    elif request.only_services is None:
        plan.warnings[:0] = _uninstall_warnings(plan.draft, request)
    finish_catch_up(plan, request, now)
    plan.outcomes = {
        name: composite.outcome(plan.draft, request) for name, composite in request.catalog.composites.items()
    }
    return plan


def _draft_expanded(
    snapshot: Snapshot, given: Request, now: float, held: Mapping[str, Hold]
) -> tuple[Plan, Request, list[Tally]]:
    """The entries of one item stand or fall together. Each round leaves out more, so this ends."""
    refused: dict[str, Skip] = {}
    while True:
        plan = Plan(Draft(snapshot))
        # First, as what the other node of a pair has given out is taken.
        plan.services = replay(plan, given)
        request, expansions = expand(given, plan.draft, held, refused)
        tallies = _draft_entries(plan, request, now, held)
        found = refusals(plan, expansions)
        if found.keys() <= refused.keys():
            plan.warnings += [warning for expansion in expansions for warning in expansion.review(plan.draft)]
            return plan, request, tallies
        refused = {**found, **refused}


def _draft_entries(plan: Plan, request: Request, now: float, held: Mapping[str, Hold]) -> list[Tally]:
    lists = lists_of(request, plan.draft)
    plan.services |= managed_services(lists, request, plan.draft)
    guard_services(plan, request)
    binding = bound_cluster(plan, request) if request.writing_parts else Binding()
    plan.skipped += [replace(skip, scope=part.scope) for part in request.writing_parts for skip in part.skipped]
    _run_steps(plan, request, after_entries=False)
    return draft_lists(plan, lists, request, binding, now, held)


def _run_steps(plan: Plan, request: Request, after_entries: bool) -> None:
    for step, values, scope in steps_of(request):
        if step.after_entries == after_entries:
            plan.settings += step.run(plan.draft, values, StepContext(request.owner, scope, plan.warnings.append))


def _plan_service(plan: Plan, service: Service, request: Request) -> None:
    draft, status = plan.draft, plan.draft.status(service.name)
    if not request.remove_scopes:
        plan.warnings += service.review(draft, request.owner)
        plan.warnings += [remark.warning for remark in service.remarks(draft, request.owner)]
    if not service.needs_apply(draft) and not status.drift:
        return
    guard_unapplied_edits(service, draft, request)
    if status.drift:
        listed = first_few(status.drift, 5)
        plan.settings.append(f"brought the running {service.title} back in step with the saved config: {listed}")
    option = service.reload_option
    wish = f"pfsense_{option} (module option {option}) is set" if service.name in request.always_reloaded else ""
    plan.choose(service.name, service.apply(draft, request.owner), wish)


def _uninstall_warnings(draft: Draft, request: Request) -> list[str]:
    markers = {marker for _kind, marker in request.catalog.markers(draft.original())}
    own = [marker for marker in markers if marker.is_of(request.owner)]
    if not own and request.secondary_changed:
        return []
    if not own:
        owners = ", ".join(sorted({marker.owner for marker in markers})) or "none"
        return [f"Owner {request.owner} has no entries. The owners on this firewall: {owners}."]
    warnings = [text for step in request.catalog.steps.values() for text in step.warn_of_removal(draft, request.owner)]
    named = request.remove_scopes - {"*"}
    if unknown := sorted(scope for scope in named if not any(marker.is_of(request.owner, scope) for marker in own)):
        scopes = ", ".join(sorted({marker.scope for marker in own}))
        warnings.append(f"Owner {request.owner} has no entries in the scope {', '.join(unknown)}. It has: {scopes}.")
    return warnings
