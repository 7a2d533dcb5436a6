# SPDX-License-Identifier: GPL-3.0-or-later
"""The base of the action plugins that run a role's transaction."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from ansible.utils.display import Display

from ...module_utils._model.marker import SOURCE
from ...module_utils._model.request import STRICT_CAUSES
from ...module_utils._schema.fields import Values
from .._gather.play import Play
from .._gather.settings import ignored_variables
from .action import VariablesAction, warn
from .one_sync import one_sync

_ARTIFACT_ITEMS = 20


class SyncAction(VariablesAction):
    # It ends soon, so its few cycles can wait.
    OBJECTS_BETWEEN_COLLECTIONS = 1_500_000

    def options(self, play: Play, arguments: Mapping[str, Any]) -> Values | None:
        """Those of the transaction, or None if no feature is enabled."""
        raise NotImplementedError

    def act(self, play: Play, arguments: Mapping[str, Any]) -> dict[str, Any]:
        play.warnings += [f"{found}. {remedy}" for found, remedy in ignored_variables(play)]
        make_options, reports = partial(self.options, play, arguments), arguments.get("report", False)
        try:
            result = one_sync(play, make_options, self._task.check_mode, self._task.diff, self.one_at_a_time, reports)
        finally:
            for warning in play.warnings:
                warn(warning)
        # A run can fail after making its other changes, and Ansible shows no diff for a task that fails.
        if result.get("failed") and result.get("diff") and not self._task.no_log:
            Display().display("".join(line for part in result["diff"] for line in _diff_lines(part)))
        if "summary" not in result:
            return result
        result = {**result, "artifact": {play.owner: _artifact(result)} if "counts" in result else {}}
        return self._reported(result) if reports and not result.get("failed") else result

    def _reported(self, result: dict[str, Any]) -> dict[str, Any]:
        text = "\n".join(map(_printable, result["summary"]))
        if result["changed"] and result.get("diff"):
            # Ansible prints this after the diff, which would otherwise push the summary off the screen.
            result["diff"][-1]["prepared"] = f"{text}\n"
        elif not self._task.no_log:
            Display().display(text)
        stats = {"data": {"pfkube_edge": result["artifact"]}, "per_host": False, "aggregate": True}
        return {**result, "ansible_stats": stats}


def _printable(line: str) -> str:
    """A cluster's text must not steer the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)


def _diff_lines(part: Mapping[str, str]) -> Iterator[str]:
    before, after = (part[side].splitlines(keepends=True) for side in ("before", "after"))
    return difflib.unified_diff(before, after, f"before: {part['before_header']}", f"after: {part['after_header']}")


def _artifact(result: Mapping[str, Any]) -> dict[str, Any]:
    """AWX hands this to later jobs as variables, so of the cluster's text it holds only plain object names."""

    def objects(conflicts: bool) -> list[str]:
        skips = [skip for skip in result["skips"] if (skip["cause"] == "conflict") == conflicts]
        skips.sort(key=lambda skip: skip["cause"] not in STRICT_CAUSES)
        named = (f"{skip['source']}: {skip['cause']}" for skip in skips if SOURCE.fullmatch(skip["source"]))
        return list(dict.fromkeys(named))[:_ARTIFACT_ITEMS]

    return {
        "changed": result["changed"],
        "counts": {**result["counts"], "conflicts": sum(skip["cause"] == "conflict" for skip in result["skips"])},
        "conflicts": objects(conflicts=True),
        "skips": objects(conflicts=False),
        "services": result["services"],
    }
