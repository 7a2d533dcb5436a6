# SPDX-License-Identifier: GPL-3.0-or-later
"""One task's run on one firewall, from the engine to the result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._model.kind import Kind
from .._model.request import Plan
from .._model.target import Target
from . import engine, report
from .origin import Origin


@dataclass(frozen=True)
class Task:
    origin: Origin
    # That of a resource module; None for a transaction.
    kind: Kind | None
    diff: bool
    warn: Callable[[str], None]
    # Gets each plan that has been carried out, with the prefix that names its node.
    observe: Callable[[str, Plan], None]

    def run(self, target: Target, prefix: str = "", **for_this_node: Any) -> tuple[Plan, report.Result]:
        """The keywords replace fields of the request."""
        plan, receipt = engine.run(target, self.origin, **for_this_node)
        self.observe(prefix, plan)
        result = report.result(plan, receipt, self.origin.request, target.live)
        if plan.gathered:
            gathered = report.gathered(plan)
            result["gathered"] = gathered[self.kind.name] if self.kind else gathered
        if self.diff:
            result["diff"] = report.diff(plan, prefix)
        for warning in report.warnings(plan, receipt):
            self.warn(prefix + warning)
        return plan, result
