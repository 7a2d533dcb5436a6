# SPDX-License-Identifier: GPL-3.0-or-later
"""The base of the action plugins that turn a role's variables into the arguments of a module for a Linux host."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._schema.errors import EdgeError
from .._ansible.action import VariablesAction
from .._gather.play import Play


class NodeAction(VariablesAction):
    _requires_connection = True

    def act_on_host(self, play: Play) -> dict[str, Any]:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        variables = self._task_vars = task_vars or {}
        if self._task.args:
            return {"failed": True, "msg": f"{self._task.action} takes no options. Set the variables of its role."}
        try:
            return self.act_on_host(self._play(variables))
        except EdgeError as error:
            return {"failed": True, "changed": False, "msg": str(error)}

    def run_module(self, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        try:
            result: dict[str, Any] = self._execute_module(name, dict(arguments), task_vars=self._task_vars)
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        changes = result.get("changes", [])
        result["summary"] = [*map(_line, changes), *result.pop("notes", [])]
        if self._task.diff:
            result["diff"] = list(map(_diff, changes))
        return result


def _line(change: Mapping[str, str]) -> str:
    before, after = change["before"].splitlines(), change["after"].splitlines()
    if len(before) > 1 or len(after) > 1 or not before:
        return f"{change['name']}: adds {', '.join(line.strip() for line in after if line not in before)}"
    return f"{change['name']}: {change['before']} -> {change['after'] or 'unset'}"


def _diff(change: Mapping[str, str]) -> dict[str, str]:
    sides = {side: "".join(f"{line}\n" for line in change[side].splitlines()) for side in ("before", "after")}
    return {**sides, "before_header": change["name"], "after_header": change["name"]}
