# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs one step of a migration on the hosts that it concerns. The documentation is in modules/apiserver_endpoint.py."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._gather.play import Play
from ..plugin_utils._linux_roles.action import NodeAction
from ..plugin_utils._linux_roles.migration import module_arguments


class ActionModule(NodeAction):
    def act_on_host(self, play: Play) -> dict[str, Any]:
        arguments = module_arguments(play)
        if arguments is None:
            return {"changed": False, "skipped": True, "summary": [], "msg": "Not for this mode or this host."}
        return self.run_module("pfkube.edge.apiserver_endpoint", arguments)
