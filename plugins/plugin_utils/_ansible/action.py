# SPDX-License-Identifier: GPL-3.0-or-later
"""The base of the action plugins that take their settings from the `pfsense_*` variables."""

from __future__ import annotations

import fcntl
import gc
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ...module_utils._model.marker import digest
from ...module_utils._run.report import failure
from ...module_utils._schema.errors import EdgeError, LoginRefused
from .._gather.play import Play
from .plain import plain


def variable_reader(templar: Any, variables: Mapping[str, Any]) -> Callable[[str], Any]:
    """Gives a variable's templated value, or None."""

    def variable(name: str) -> Any:
        try:
            return plain(templar.template(variables[name])) if name in variables else None
        except AnsibleError as error:
            raise EdgeError(f"The variable {name} cannot be evaluated: {error.message}") from None

    return variable


def warn(message: str) -> None:
    Display().warning(message, formatted=False)


class VariablesAction(ActionBase):
    """Runs in Ansible's own process: a cluster's objects never pass through facts or a module's arguments."""

    _requires_connection = False
    _supports_check_mode = True
    ARGUMENTS: Mapping[str, Any] = {}
    NEEDS_OWNER = True
    OBJECTS_BETWEEN_COLLECTIONS = 200_000

    def _play(self, variables: Mapping[str, Any]) -> Play:
        return Play(variable_reader(self._templar, variables), variables)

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

    def act(self, play: Play, arguments: Mapping[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        variables = task_vars or {}
        result = super().run(tmp, variables)
        arguments = self.validate_argument_spec(dict(self.ARGUMENTS))[1]
        # This process is the task's own. A large cluster makes many objects, and hardly any cycles among them.
        gc.set_threshold(self.OBJECTS_BETWEEN_COLLECTIONS, 20, 100)
        try:
            with self._task_environment():
                play = self._play(variables)
                if self.NEEDS_OWNER:
                    play.require_owner()
                return {**result, **self.act(play, arguments)}
        except EdgeError as error:
            return {**result, **failure(error)}

    def one_at_a_time(self, options: Mapping[str, Any], work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Hosts that share a login take turns, so that a wrong password is tried once and not once for each."""
        login = [
            str(options.get(name) or os.environ.get(f"PFSENSE_{name.upper()}"))
            for name in ("url", "username", "password")
        ]
        # Ansible makes this folder for one run, and removes it afterwards.
        with open(os.path.join(constants.DEFAULT_LOCAL_TMP, f"pfkube-{digest(*login, length=8)}"), "a+") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            if os.fstat(turn.fileno()).st_size and not options.get("config_file"):
                raise LoginRefused("The firewall has refused this login earlier in this run, so it is not tried again.")
            try:
                result = work()
            except LoginRefused:
                turn.write("refused")
                raise
            turn.write("refused" if result.get("login_refused") else "")
        return result
