# SPDX-License-Identifier: GPL-3.0-or-later
"""The secondary of an HA pair, once it has the virtual IPs that this run adds to the primary."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._model.kind import Service
from .._model.request import Plan, Request
from .._model.target import Receipt, Target
from .._pfsense.network.system import VIPS
from .._pfsense.network.virtual_ips_users import vip_address
from .._schema.draft import Draft, Snapshot
from .._schema.errors import EdgeError
from .._schema.tree import Tree

_POLL_SECONDS = 0.5


def with_copied_vips(secondary: Target, vips: Mapping[str, Tree], request: Request, timeout: int) -> Target:
    """Waits for pfSense to copy them. In check mode it never will, so they are taken as copied."""
    if not vips:
        return secondary
    if request.check_mode:
        return _WithCopiedVips(secondary, vips)
    deadline = time.monotonic() + timeout
    while absent := _absent(vips, secondary.read([], request.owner)):
        if time.monotonic() > deadline:
            raise EdgeError(
                f"pfSense has not copied the virtual IP {', '.join(absent)} to it within {timeout} seconds. "
                "Check the sync under System > High Availability, and run again."
            )
        time.sleep(_POLL_SECONDS)
    return secondary


def _absent(vips: Mapping[str, Tree], snapshot: Snapshot) -> list[str]:
    return sorted(vips.keys() - set(map(vip_address, Draft(snapshot).rows(VIPS))))


class _WithCopiedVips:
    """For check mode alone."""

    def __init__(self, target: Target, vips: Mapping[str, Tree]) -> None:
        self.target, self.vips, self.live = target, vips, target.live
        self.found = Snapshot({})

    def read(self, services: Sequence[Service], owner: str) -> Snapshot:
        self.found = found = self.target.read(services, owner)
        vips = [*Draft(found).rows(VIPS), *(self.vips[address] for address in _absent(self.vips, found))]
        return replace(found, values={**found.values, VIPS: vips})

    def commit(self, plan: Plan, request: Request) -> Receipt:
        # The firewall's own checks must see the VIPs too, so they go along as an edit.
        draft = Draft(self.found)
        for path in (VIPS, *(edit.path for edit in plan.draft.edits())):
            draft.put(path, plan.draft.get(path))
        return self.target.commit(replace(plan, draft=draft), request)
