# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs one step of a migration on the hosts that it concerns. The documentation is in modules/apiserver_endpoint.py."""

from __future__ import annotations

from functools import partial
from typing import Any

from ..plugin_utils._gather.play import Play
from ..plugin_utils._linux_roles.action import NodeAction
from ..plugin_utils._linux_roles.migration import act


class ActionModule(NodeAction):
    def act_on_host(self, play: Play) -> dict[str, Any]:
        return act(play, bool(self._task.check_mode), partial(self.run_module, "pfkube.edge.apiserver_endpoint"))
