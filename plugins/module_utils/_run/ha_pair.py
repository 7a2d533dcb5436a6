# SPDX-License-Identifier: GPL-3.0-or-later
"""One task on an HA pair: the secondary gets from us what pfSense does not copy to it."""

from __future__ import annotations

from .._model.request import Plan
from .._model.target import Target
from .._schema.errors import EdgeError
from . import engine
from .report import Result, failure
from .secondary import Copies, with_copies
from .task import Task


def warn_of_secondary(task: Task, plan: Plan) -> None:
    """For a run that was given one firewall."""
    catalog = task.origin.request.catalog
    uncopied = plan.services - catalog.copied_services(plan.draft)
    if uncopied and catalog.ha_role(plan.draft.original()) == "primary":
        titles = ", ".join(catalog.services[name].title for name in sorted(uncopied))
        task.warn(f"pfSense does not copy {titles} to this firewall's secondary. Give that in pfsense_secondary_url.")


def run_on_both(task: Task, primary: Target, secondary: Target, timeout: int) -> Result:
    """Raises EdgeError only before the secondary is touched."""
    services, copies = _share_out(task, engine.preview(primary, task.origin))
    if not services:
        return task.run(primary)[1]
    if copies:
        # The secondary's entries need these, which only a write to the primary brings there.
        _plan, result = task.run(primary)
        return _joined(result, _run_on_secondary(task, secondary, services, copies, timeout))
    # The sync that a write to the primary sets off would save over a write to the secondary made meanwhile.
    other = _run_on_secondary(task, secondary, services, copies, timeout)
    try:
        _plan, result = task.run(primary, secondary_changed=other["changed"])
    except EdgeError as error:
        failed = failure(error)
        if other["changed"] and not task.origin.request.check_mode:
            failed = failure(error, "The secondary is changed, and the primary is not in step. ", "primary")
        refused = failed["login_refused"] or other.get("login_refused", False)
        return {**failed, "changed": other["changed"], "login_refused": refused}
    return _joined(result, other)


def _share_out(task: Task, preview: Plan) -> tuple[frozenset[str], list[Copies]]:
    """The services to write to the secondary, and what pfSense must bring there first."""
    request = task.origin.request
    copied = request.catalog.copied_services(preview.draft)
    services, copies = set(), []
    for name, service in request.catalog.services.items():
        items = service.only_copied
        if name in copied:
            if items and (added := items.added(preview.draft)):
                copies.append(Copies(items, added))
        elif items:
            if name in preview.services:
                remedy = "Turn that on under System > High Availability."
                task.warn(f"Only pfSense can copy {items.noun}s to the secondary. {remedy}")
        # In an uninstall, the secondary may still hold what the primary is rid of.
        elif name in preview.services or request.remove_scopes:
            services.add(name)
    return frozenset(services), copies


def _run_on_secondary(
    task: Task, secondary: Target, services: frozenset[str], copies: list[Copies], timeout: int
) -> Result:
    request = task.origin.request
    try:
        for awaited in copies:
            secondary = with_copies(secondary, awaited, request, timeout)
        return task.run(secondary, "Secondary: ", only_services=services, allow_secondary=True)[1]
    except EdgeError as error:
        context = "On the secondary: " if request.check_mode else "The primary is in step, and the secondary is not. "
        return failure(error, context, "secondary")


def _joined(primary: Result, secondary: Result) -> Result:
    messages = [primary["msg"]] if primary.get("failed") else []
    if "summary" not in secondary:
        return {**primary, **secondary, "changed": primary["changed"], "msg": "\n".join([*messages, secondary["msg"]])}
    if secondary.get("failed") and secondary["msg"] not in messages:
        messages.append(f"On the secondary: {secondary['msg']}")
    diffs = {"diff": primary["diff"] + secondary.pop("diff")} if "diff" in primary else {}
    return {
        **primary,
        **diffs,
        **({"failed": True, "msg": "\n".join(messages)} if messages else {}),
        "changed": primary["changed"] or secondary["changed"],
        "summary": [*primary["summary"], *(f"Secondary: {line}" for line in secondary["summary"])],
        "secondary": secondary,
    }
