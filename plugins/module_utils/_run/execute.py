# SPDX-License-Identifier: GPL-3.0-or-later
"""From options to a task's result. The modules and the roles both come through here."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from .._model.kind import Kind
from .._model.request import Plan
from .._model.target import Target
from .._pfsense.catalog import SERVICES
from .._pfsense.network import ha
from .._schema.errors import EdgeError, LoginRefused
from . import doctor, engine, report
from .arguments import COMMON_SPEC, request_from, targets_from
from .origin import Origin
from .secondary import with_copied_vips

Result = dict[str, Any]


def execute(
    options: Mapping[str, Any], kind: Kind | None, check_mode: bool, diff: bool, warn: Callable[[str], None]
) -> Result:
    """With no kind, the options are those of `transaction`."""

    def run(target: Target, prefix: str = "", **for_this_node: Any) -> Result:
        plan, receipt = engine.run(target, origin, **for_this_node)
        request = replace(origin.request, **for_this_node)
        result = report.result(plan, receipt, request, target.live)
        if plan.gathered:
            result["gathered"] = report.gathered(plan)[kind.name] if kind else report.gathered(plan)
        if diff:
            result["diff"] = report.diff(plan, prefix)
        for warning in report.warnings(plan, receipt):
            warn(prefix + warning)
        if not secondary and target.live and ha.role(plan.draft.original()) == "primary" and _uncopied(plan):
            titles = ", ".join(SERVICES[name].title for name in sorted(_uncopied(plan)))
            warn(f"pfSense does not copy {titles} to this firewall's secondary. Give that in pfsense_secondary_url.")
        return result

    try:
        params = _with_defaults(options)
        origin = Origin(options, lambda given: request_from(_with_defaults(given), kind, check_mode))
        primary, secondary = targets_from(params, os.environ)
        if not secondary:
            return run(primary)
        preview = engine.preview(primary, origin)
        missing = _uncopied(preview)
        if "virtual_ips" in missing:
            warn("Only pfSense can copy virtual IPs to the secondary. Turn that on under System > High Availability.")
        if origin.request.remove_scopes:
            # The secondary may still hold what the primary is rid of.
            missing = set(SERVICES) - ha.copied_services(preview.draft.original())
        missing.discard("virtual_ips")
        if not missing:
            return run(primary)
        # The secondary's listeners need these VIPs, which only a write to the primary brings there.
        coming = ha.vips_to_copy(preview.draft)
        result = run(primary) if coming else None
    except EdgeError as error:
        return failure(error)

    # Else the secondary comes first: the sync that a write to the primary sets off would save over one made meanwhile.
    try:
        node = with_copied_vips(secondary, coming, origin.request, params["verify_timeout"])
        other = run(node, "Secondary: ", only_services=frozenset(missing), allow_secondary=True)
    except EdgeError as error:
        context = "On the secondary: " if check_mode else "The primary is in step, and the secondary is not. "
        other = _failure_of("secondary", error, context)
    try:
        result = result or run(primary, secondary_changed=other["changed"])
    except EdgeError as error:
        failed = failure(error)
        if other["changed"] and not check_mode:
            failed = _failure_of("primary", error, "The secondary is changed, and the primary is not in step. ")
        refused = failed["login_refused"] or other.get("login_refused", False)
        return {**failed, "changed": other["changed"], "login_refused": refused}
    if "summary" in other:
        return _joined(result, other)
    return {**result, **other, "changed": result["changed"], "msg": "\n".join(_messages(result, other))}


def _messages(*results: Result) -> list[str]:
    return [result["msg"] for result in results if result.get("failed")]


def _failure_of(node: str, error: EdgeError, context: str) -> Result:
    """An error speaks of one firewall, and the other may have been changed."""
    failed = failure(error, context)
    for nothing, the in (("Nothing", "The"), ("nothing", "the")):
        failed["msg"] = re.sub(rf"{nothing} was (changed|written|saved)", rf"{the} {node} was not \1", failed["msg"])
    return failed


def _uncopied(primary: Plan) -> set[str]:
    """The services of the run that pfSense does not copy to a secondary."""
    return primary.services - ha.copied_services(primary.draft.original())


def examine(options: Mapping[str, Any]) -> Result:
    """The result of the module `info`."""
    params = _with_defaults(options)
    try:
        primary, secondary = targets_from(params, os.environ)
    except EdgeError as error:
        return failure(error)
    result = doctor.examine(primary, params["owner"] or "", params)
    errors = [result.pop("error", None)]
    if secondary and not isinstance(errors[0], LoginRefused):
        other = doctor.examine(secondary, params["owner"] or "", {**params, "url": params["secondary_url"]})
        errors.append(other.get("error"))
        result["findings"] += [
            {**found, "subject": f"secondary: {found['subject']}"}
            for found in other["findings"]
            if found["subject"] != "HA"
        ]
    refused = any(isinstance(error, LoginRefused) for error in errors)
    return {**result, "changed": False, "summary": doctor.lines(result["findings"]), "login_refused": refused}


def failure(error: EdgeError, context: str = "") -> Result:
    return {
        "failed": True,
        "changed": False,
        "msg": f"{context}{error}",
        "login_refused": isinstance(error, LoginRefused),
    }


def _with_defaults(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: spec.get("default") for name, spec in COMMON_SPEC.items()} | dict(options)


def _joined(primary: Result, secondary: Result) -> Result:
    diffs = {"diff": primary["diff"] + secondary.pop("diff")} if "diff" in primary else {}
    messages = _messages(primary)
    messages += [f"On the secondary: {message}" for message in _messages(secondary) if message not in messages]
    return {
        **primary,
        **diffs,
        **({"failed": True, "msg": "\n".join(messages)} if messages else {}),
        "changed": primary["changed"] or secondary["changed"],
        "summary": [*primary["summary"], *(f"Secondary: {line}" for line in secondary["summary"])],
        "secondary": secondary,
    }
