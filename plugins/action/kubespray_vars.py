# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes the group_vars file for the API endpoint. The documentation is in modules/kubespray_vars.py."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..plugin_utils._ansible.action import VariablesAction
from ..plugin_utils._features.apiserver import APISERVER
from ..plugin_utils._gather.apiserver_cluster import ApiCluster
from ..plugin_utils._gather.play import Play
from ..plugin_utils._gather.settings import enabled_features
from ..plugin_utils._kubespray import group_vars


class ActionModule(VariablesAction):
    def act(self, play: Play, arguments: Mapping[str, Any]) -> dict[str, Any]:
        cluster = ApiCluster(play, play.variables_of(APISERVER)) if enabled_features(play, APISERVER.name) else None
        path = cluster.group_vars_file if cluster else None
        if not cluster or not path:
            return {"changed": False, "skipped": True, "msg": "No group_vars file is asked for."}
        before, after = group_vars.read_own(path), group_vars.render(cluster.endpoint)
        if before != after and not self._task.check_mode:
            group_vars.write(path, after)
        diff = {"before_header": str(path), "after_header": str(path), "before": before, "after": after}
        return {"changed": before != after, "path": str(path), **({"diff": diff} if self._task.diff else {})}
