# SPDX-License-Identifier: GPL-3.0-or-later
"""From options to a task's result. The modules and the roles both come through here."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from . import _engine, _findings, _report
from ._arguments import COMMON_SPEC, request_from, targets_from
from ._errors import EdgeError, LoginRefused
from ._kind import Kind
from ._request import Plan, Request
from ._resources import ha
from ._resources.catalog import SERVICES

Result = dict[str, Any]


def execute(
    options: Mapping[str, Any], kind: Kind | None, check_mode: bool, diff: bool, warn: Callable[[str], None]
) -> Result:
    """With no kind, the options are those of `transaction`."""

    def run(target: _engine.Target, request: Request, prefix: str = "") -> tuple[Plan, Result]:
        plan, receipt = _engine.run(target, request)
        result = _report.result(plan, receipt, request, target.live)
        if plan.gathered:
            result["gathered"] = _report.gathered(plan)[kind.name] if kind else _report.gathered(plan)
        if diff:
            result["diff"] = _report.diff(plan, prefix)
        for warning in _report.warnings(plan, receipt):
            warn(prefix + warning)
        return plan, result

    try:
        params = _with_defaults(options)
        request = request_from(params, kind, check_mode)
        primary, secondary = targets_from(params, os.environ)
        plan, result = run(primary, request)
    except EdgeError as error:
        return failure(error)

    saved = plan.draft.original()
    missing = plan.services - ha.copied_services(saved)
    if missing and not secondary and ha.role(saved) == "primary":
        titles = ", ".join(service.title for name, service in SERVICES.items() if name in missing)
        warn(f"pfSense does not copy {titles} to this firewall's secondary. Give that one in pfsense_secondary_url.")
    if secondary and "virtual_ips" in missing:
        warn(
            "Virtual IPs differ between the nodes, so only pfSense can copy them. Turn that on under High Availability."
        )
    missing -= {"virtual_ips"}
    if not missing or not secondary:
        return result
    try:
        request = replace(request, only_services=frozenset(missing), allow_secondary=True)
        return _joined(result, run(secondary, request, "Secondary: ")[1])
    except EdgeError as error:
        return {
            **result,
            **failure(error, "The primary is in step, and the secondary is not. "),
            "changed": result["changed"],
        }


def examine(options: Mapping[str, Any]) -> Result:
    """The result of the module `info`."""
    params = _with_defaults(options)
    try:
        primary, secondary = targets_from(params, os.environ)
    except EdgeError as error:
        return failure(error)
    result = _findings.examine(primary, params["owner"] or "", params)
    errors = [result.pop("error", None)]
    if secondary and not isinstance(errors[0], LoginRefused):
        other = _findings.examine(secondary, params["owner"] or "", {**params, "url": params["secondary_url"]})
        errors.append(other.get("error"))
        result["findings"] += [
            {**found, "subject": f"secondary: {found['subject']}"}
            for found in other["findings"]
            if found["subject"] != "HA"
        ]
    refused = any(isinstance(error, LoginRefused) for error in errors)
    return {**result, "changed": False, "summary": _findings.lines(result["findings"]), "login_refused": refused}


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
    return {
        **primary,
        **diffs,
        "changed": primary["changed"] or secondary["changed"],
        "summary": [*primary["summary"], *(f"Secondary: {line}" for line in secondary["summary"])],
        "secondary": secondary,
    }
