# SPDX-License-Identifier: GPL-3.0-or-later
"""The log of one cluster's syncs: each change, and each skip, warning or failure when it is new."""

from __future__ import annotations

import logging

from ...module_utils._pfsense.catalog import CATALOG
from ...module_utils._run.report import change_lines, skip_warnings
from .._feedback.trace import Trace


class Journal:
    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._standing: set[str] = set()
        self._state = ""

    def record(self, trace: Trace) -> None:
        for prefix, plan in trace.plans:
            lines = [*change_lines(plan), *(f"* {setting}" for setting in plan.settings)]
            for name, apply in plan.applies.items():
                if apply.is_reload:
                    because = f", as {apply.reason}" if apply.reason else ""
                    lines.append(f"{CATALOG.services[name].title} {apply.how}{because}.")
            for line in lines:
                self._log.info("%s%s", prefix, line)
        for source, addresses in trace.result.get("statuses", {}).items():
            self._log.info("* %s gets the status %s", source, ", ".join(addresses) or "<pending>")
        self._record_standing(trace)
        if trace.failed:
            self._change_state(logging.ERROR, f"The sync failed. {trace.result['msg']}")
        elif trace.result.get("paused"):
            self._change_state(logging.WARNING, trace.result["summary"][0])
        else:
            self._change_state(logging.INFO, "In step with the cluster.")

    def _record_standing(self, trace: Trace) -> None:
        skips = [f"! {skip}" for skip in trace.plan.skipped] if trace.plan else []
        # A run also warns of its first skips.
        repeated = {prefix + warning for prefix, plan in trace.plans for warning in skip_warnings(plan)}
        warnings = [warning for warning in trace.play.warnings if warning not in repeated]
        for level, lines in ((logging.INFO, skips), (logging.WARNING, warnings)):
            for line in dict.fromkeys(lines):
                if line not in self._standing:
                    self._log.log(level, "%s", line)
        self._standing = {*skips, *warnings, *(() if trace.plan else self._standing)}

    def _change_state(self, level: int, state: str) -> None:
        if state != self._state:
            self._state = state
            self._log.log(level, "%s", state)
