# SPDX-License-Identifier: GPL-3.0-or-later
"""Where a change stops forwarding UDP to. A client that keeps sending would keep its state there alive for ever."""

from __future__ import annotations

from ..._schema.draft import Draft
from ..._schema.tree import Tree, text
from ..._schema.values import address_or_none
from .nat_detours import FORWARDS
from .rule_fields import SLOT
from .sockets import members, port_ranges


def stale_targets(draft: Draft) -> list[list[str | int]]:
    """Each as an address, a first and a last port."""
    return [list(target) for target in sorted(_targets(draft.original()) - _targets(draft))]


def _targets(draft: Draft) -> set[tuple[str, int, int]]:
    return {
        (address, *ports)
        for rule in draft.rows(FORWARDS)
        if SLOT.marker(rule) and "udp" in text(rule, "protocol") and "disabled" not in rule
        for ports in target_ports(rule, draft)
        for address in target_addresses(rule, draft)
    }


def target_addresses(forward: Tree, draft: Draft) -> list[str]:
    found = (
        member.removesuffix("/128" if ":" in member else "/32") for member in members(text(forward, "target"), draft)
    )
    return list(filter(None, map(address_or_none, found)))


def target_ports(forward: Tree, draft: Draft) -> list[tuple[int, int]]:
    """pfSense stores only the first port of a range, whose length is that of the destination's."""
    outside, inside = text(forward, "destination/port"), text(forward, "local-port")
    spans = list(port_ranges(outside, draft))
    if inside.isdecimal():
        width = len(spans[0]) if spans and "-" in outside else 1
        return [(int(inside), int(inside) + width - 1)]
    return [(span[0], span[-1]) for span in spans if span]
