# SPDX-License-Identifier: GPL-3.0-or-later
"""From options to a task's result. The modules and the roles both come through here."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from . import _engine, _report
from ._arguments import COMMON_SPEC, request_from, target_from
from ._errors import EdgeError, LoginRefused
from ._kind import Kind


def execute(
    options: Mapping[str, Any], kind: Kind | None, check_mode: bool, diff: bool, warn: Callable[[str], None]
) -> dict[str, Any]:
    """With no kind, the options are those of `transaction`."""
    params = {name: spec.get("default") for name, spec in COMMON_SPEC.items()} | dict(options)
    try:
        request = request_from(params, kind, check_mode)
        target = target_from(params, os.environ)
        plan, receipt = _engine.run(target, request)
    except EdgeError as error:
        return failure(error)
    result = _report.result(plan, receipt, request, target.live)
    if plan.gathered:
        result["gathered"] = _report.gathered(plan)[kind.name] if kind else _report.gathered(plan)
    if diff:
        result["diff"] = _report.diff(plan)
    for warning in _report.warnings(plan, receipt):
        warn(warning)
    return result


def failure(error: EdgeError) -> dict[str, Any]:
    return {"failed": True, "changed": False, "msg": str(error), "login_refused": isinstance(error, LoginRefused)}
