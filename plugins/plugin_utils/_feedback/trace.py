# SPDX-License-Identifier: GPL-3.0-or-later
"""What one sync did, for those who report on it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...module_utils._model.request import Plan
from .._gather.play import Play
from .._kube.client.cluster import ClusterReader


@dataclass
class Trace:
    play: Play
    # The features that it ran.
    scopes: list[str] = field(default_factory=list)
    # Each with the prefix that names its node of an HA pair.
    plans: list[tuple[str, Plan]] = field(default_factory=list)
    result: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0
    # Whether it came as far as the firewall's turn.
    reached_the_engine: bool = False

    def observe(self, prefix: str, plan: Plan) -> None:
        self.plans.append((prefix, plan))

    @property
    def plan(self) -> Plan | None:
        """The primary's, unless that node was down. None if the sync did not get so far."""
        return next((plan for _prefix, plan in sorted(self.plans, key=lambda one: bool(one[0]))), None)

    @property
    def failed(self) -> bool:
        return bool(self.result.get("failed"))

    @property
    def changed_objects(self) -> set[str]:
        changes = self.plan.changes if self.plan else []
        return {entry.source for change in changes for entry in (change.before, change.after) if entry}

    @property
    def concerns_a_cluster(self) -> bool:
        """Whether a live cluster's objects have been brought to a live firewall."""
        play = self.play
        is_live = bool(self.plan and self.result.get("checked_by_daemons"))
        return is_live and play.cluster_was_read and isinstance(play.cluster, ClusterReader)
