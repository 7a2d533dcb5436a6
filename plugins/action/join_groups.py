# SPDX-License-Identifier: GPL-3.0-or-later
"""Adds a host to groups. The documentation is in modules/join_groups.py."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.plugins.action import add_host


class ActionModule(add_host.ActionModule):
    # Otherwise the strategies free and host_pinned end the run, even where the task would be skipped.
    BYPASS_HOST_LOOP = False
    ARGUMENTS: Mapping[str, Any] = {
        "name": {"type": "str", "required": True},
        "groups": {"type": "list", "elements": "str", "required": True},
    }

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        self.validate_argument_spec(dict(self.ARGUMENTS))
        result: dict[str, Any] = super().run(tmp, task_vars)
        return result
