# SPDX-License-Identifier: GPL-3.0-or-later
"""Sets up one balancer host. The documentation is in modules/apiserver_keepalived.py."""

from __future__ import annotations

from functools import partial
from typing import Any

from ..plugin_utils._gather.play import Play
from ..plugin_utils._linux_roles.action import NodeAction
from ..plugin_utils._linux_roles.keepalived import serve


class ActionModule(NodeAction):
    def act_on_host(self, play: Play) -> dict[str, Any]:
        return serve(play, partial(self.run_module, "pfkube.edge.apiserver_keepalived"))
