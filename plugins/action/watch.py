# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps clusters and their firewalls in step until it is stopped. The documentation is in modules/watch.py."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from contextvars import copy_context
from functools import cache
from typing import Any

from ansible.utils.display import Display

from ..module_utils._schema.errors import EdgeError
from ..plugin_utils._ansible.action import VariablesAction, variable_reader
from ..plugin_utils._gather.play import Play
from ..plugin_utils._watch.supervisor import serve

# Those that a task has beyond its host's.
_OF_THE_PLAY = ("hostvars", "ansible_play_hosts", "ansible_play_hosts_all")


class ActionModule(VariablesAction):
    ARGUMENTS: Mapping[str, Any] = {"hosts": {"type": "list", "elements": "str"}}
    NEEDS_OWNER = False

    def act(self, play: Play, arguments: Mapping[str, Any]) -> dict[str, Any]:
        turn = threading.Lock()
        plays = [self._play_of(host, play, turn) for host in arguments["hosts"] or [play.host]]
        serve(plays, self._task.check_mode, Display().display)
        return {"changed": False}

    def _play_of(self, host: str, own: Play, turn: threading.Lock) -> Play:
        """Each variable is evaluated once, and by one thread at a time."""
        variables = own.task_vars
        if host not in own.hostvars:
            raise EdgeError(f"The host {host} is not in the inventory.", "Correct the option hosts.")
        if host != own.host:
            variables = {**variables["hostvars"].raw_get(host), **{name: variables[name] for name in _OF_THE_PLAY}}
        evaluate = variable_reader(self._templar.copy_with_new_env(available_variables=variables), variables)
        context = copy_context()

        @cache
        def variable(name: str) -> Any:
            with turn:
                return context.run(evaluate, name)

        return Play(variable, variables)
