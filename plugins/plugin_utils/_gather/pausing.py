# SPDX-License-Identifier: GPL-3.0-or-later
"""The result of a sync that kube-system has paused."""

from __future__ import annotations

from typing import Any

from ...module_utils._schema.errors import Aborted
from .._kube.pausing import PAUSED
from .play import Play


def paused_result(play: Play) -> dict[str, Any] | None:
    """For a play that has made its options. It has the keys of any other result."""
    if not (play.cluster_was_read and play.cluster.is_paused()):
        return None
    return {
        "changed": False,
        "paused": True,
        "counts": dict.fromkeys(("added", "changed", "removed", "skipped"), 0),
        **{key: [] for key in ("changes", "skips", "sessions")},
        **{key: {} for key in ("services", "reload_reasons")},
        **dict.fromkeys(("saved", "checked_by_daemons"), False),
        "summary": [
            f"Owner {play.owner} is paused, so the firewall stays as it is. "
            f"To go on: kubectl annotate namespace kube-system {PAUSED}-"
        ],
    }


def require_unpaused(play: Play) -> None:
    """For a second read within a run."""
    if paused := paused_result(play):
        raise Aborted(f"{paused['summary'][0]}\n")
