# SPDX-License-Identifier: GPL-3.0-or-later
"""The base of the action plugins that take their settings from the `pfsense_*` variables."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._errors import EdgeError
from ..module_utils._execute import failure
from ._features.run import Run


class VariablesAction(ActionBase):
    """Runs in Ansible's own process: a cluster's objects never pass through Jinja, facts or a module's arguments."""

    _requires_connection = False
    _supports_check_mode = True
    ARGUMENTS: Mapping[str, Any] = {}

    def act(self, run: Run, arguments: Mapping[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        variables = task_vars or {}
        result = super().run(tmp, variables)
        arguments = self.validate_argument_spec(dict(self.ARGUMENTS))[1]
        try:
            with self._task_environment():
                return {**result, **self.act(Run(lambda name: self._variable(variables, name), variables), arguments)}
        except EdgeError as error:
            return {**result, **failure(error)}

    def warn(self, message: str) -> None:
        Display().warning(message, formatted=False)

    def _variable(self, variables: Mapping[str, Any], name: str) -> Any:
        try:
            return _plain(self._templar.template(variables[name])) if name in variables else None
        except AnsibleError as error:
            raise EdgeError(f"The variable {name} cannot be evaluated: {error.message}") from None

    @contextmanager
    def _task_environment(self) -> Iterator[None]:
        """Honours the `environment` keyword, as a module would."""
        extra: dict[str, Any] = {}
        self._compute_environment_string(extra)
        before = dict(os.environ)
        os.environ.update({name: str(value) for name, value in extra.items()})
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


def _plain(value: Any) -> Any:
    """Without Ansible's lazy containers, tags and vault wrappers."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    return value if value is None or isinstance(value, (bool, int, float)) else "".join(str(value))
