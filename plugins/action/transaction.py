# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs a firewall module with the connection that the variables give. meta/runtime.yml routes each of them here."""

from __future__ import annotations

import os
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._run.report import failure
from ..module_utils._schema.errors import EdgeError
from ..plugin_utils._ansible.action import VariablesAction, variable_reader, warn
from ..plugin_utils._ansible.connection import Connection


class ActionModule(VariablesAction):
    _requires_connection = True
    _supports_async = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        variables = task_vars or {}
        result: dict[str, Any] = ActionBase.run(self, tmp, variables)
        try:
            with self._task_environment():
                connection = Connection(self._task.args, variable_reader(self._templar, variables), os.environ)
                # A copy: callbacks may print the task's own arguments.
                arguments = {**self._task.args, **connection.missing_options()}
        except EdgeError as error:
            return {**result, **failure(error)}
        for warning in connection.warnings:
            warn(warning)
        in_background = bool(self._task.async_val) and not self._connection.has_native_async
        result.update(self._execute_module(module_args=arguments, task_vars=variables, wrap_async=in_background))
        if not in_background:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return result
