# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs a firewall module with the connection that the variables give. meta/runtime.yml routes each of them here."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ansible.parsing.mod_args import ModuleArgsParser
from ansible.plugins.action import ActionBase

from ..module_utils._model.request import STATES
from ..module_utils._run.report import failure
from ..module_utils._schema.errors import EdgeError
from ..module_utils._schema.fields import Values
from ..plugin_utils._ansible.action import variable_reader, warn
from ..plugin_utils._ansible.composing import evaluate_in_order
from ..plugin_utils._ansible.connection import Connection
from ..plugin_utils._ansible.sync import SyncAction
from ..plugin_utils._features.catalog import FEATURES
from ..plugin_utils._gather.play import Play
from ..plugin_utils._gather.settings import enabled_features
from ..plugin_utils._gather.transaction import options_from

_TRANSACTION, _CERTIFICATES = "pfkube.edge.transaction", "pfkube.edge.certificates"
_DEFAULTS_KEYS = (_TRANSACTION, "group/pfkube.edge.firewall")


class ActionModule(SyncAction):
    _supports_async = True
    # Those of a task with config_from.
    ARGUMENTS: Mapping[str, Any] = {
        "config_from": {"type": "list", "elements": "str"},
        "scope": {"type": "str", "default": "default"},
        "state": {"type": "str", "choices": list(STATES), "default": "merged"},
    }

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        if self._task.args.get("config_from") and self._task.resolved_action == _TRANSACTION:
            self._supports_async = False
            self._drop_module_defaults()
            return super().run(tmp, task_vars)
        return self._run_module(task_vars or {})

    def _drop_module_defaults(self) -> None:
        """A play's defaults for its own modules, such as another owner, must not reach the roles."""
        defaults = [layer.get(key, {}) for layer in self._task.module_defaults or [] for key in _DEFAULTS_KEYS]
        unwanted = {option for options in self._templar.template(defaults) for option in options}
        # What the task itself says stays, and is refused as unsupported.
        written = ModuleArgsParser(self._task.get_ds(), self._task.collections).parse(skip_action_validation=True)[1]
        unwanted.difference_update(self.ARGUMENTS, written)
        if "config_file" in unwanted:
            warn("The config_file of module_defaults does not apply to this task. To preview, set pfsense_config_file.")
        self._task.args = {option: value for option, value in self._task.args.items() if option not in unwanted}

    def options(self, play: Play, arguments: Mapping[str, Any]) -> Values | None:
        names, scope = arguments["config_from"], arguments["scope"]

        def make_parts(reading: Play) -> list[Values]:
            parts = evaluate_in_order(names, reading, self._templar)
            if not isinstance(parts, list) or not all(isinstance(part, dict) for part in parts):
                raise EdgeError(f"The variable {names[-1]} is not a list of mappings.", "Write it as config.")
            # Before 2.19, `omit` is a text that Ansible takes out only of a task's arguments.
            omitted = reading.task_vars.get("omit")
            given = ({option: value for option, value in part.items() if value != omitted} for part in parts)
            return [{"scope": scope, "state": arguments["state"], **part} for part in given]

        if scope in FEATURES and not enabled_features(play, scope):
            return None
        return options_from(play, make_parts)

    def _carries_keys(self) -> bool:
        config = self._task.args.get("config")
        items = [item for item in config if isinstance(item, Mapping)] if isinstance(config, list) else []
        has_list = any(item.get("certificates") for item in items)
        return self._task.resolved_action == _CERTIFICATES or (self._task.resolved_action == _TRANSACTION and has_list)

    def _is_pipelining_enabled(self, module_style: str, wrap_async: bool = False) -> bool:
        """Without it, Ansible writes a module's arguments to a temporary file."""
        return self._carries_keys() or bool(super()._is_pipelining_enabled(module_style, wrap_async))

    def _run_module(self, variables: dict[str, Any]) -> dict[str, Any]:
        result: dict[str, Any] = ActionBase.run(self, None, variables)
        try:
            if self._carries_keys() and (self._task.async_val or not self._connection.has_pipelining):
                raise EdgeError(
                    "With async or this connection, Ansible would write the private keys to a temporary file.",
                    "Run the task on localhost, without async.",
                )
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
