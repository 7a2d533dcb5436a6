# SPDX-License-Identifier: GPL-3.0-or-later
"""One inventory may hold the clusters of several owners."""

from __future__ import annotations

from collections.abc import Iterable

from .._kubespray.inventory import Host, HostVars
from .run import Run


def owned_hosts(run: Run, names: Iterable[str]) -> HostVars:
    """Those of these hosts that have the run's owner, or none."""
    everyone = {name: run.task_vars["hostvars"][name] for name in names}
    return {
        name: variables
        for name, variables in everyone.items()
        if str(Host(name, variables).get("pfsense_owner") or run.owner) == run.owner
    }
