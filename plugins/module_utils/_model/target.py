# SPDX-License-Identifier: GPL-3.0-or-later
"""What a run needs of a firewall or a file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from .._schema.draft import Snapshot
from .._schema.tree import Tree
from .kind import Service
from .request import Plan, Request


@dataclass
class Receipt:
    """What the target says after a commit: warnings, and details by service such as BGP sessions."""

    warnings: list[str] = field(default_factory=list)
    details: dict[str, Tree] = field(default_factory=dict)
    # By service, what rules out its planned apply. Check mode learns this too.
    obstacles: dict[str, str] = field(default_factory=dict)


class Target(Protocol):
    live: bool

    def read(self, services: Sequence[Service], owner: str) -> Snapshot: ...

    def commit(self, plan: Plan, request: Request) -> Receipt:
        """Checks the plan and, unless in check mode, saves, applies and verifies it."""


class PairedTarget(Target, Protocol):
    def request_sync(self) -> None:
        """Has pfSense copy its settings to its HA secondary, as after a save. It does not wait for that."""
