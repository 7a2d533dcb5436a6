# SPDX-License-Identifier: GPL-3.0-or-later
"""Says which load balancers the firewall's rules keep their clients from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ..._schema.draft import Draft
from ..._schema.tree import Tree
from ..network.firewall_rules_reach import RULES, Packet, verdict
from ..network.rule_fields import SLOT, words
from ..network.sockets import literal
from ..network.system import IPV6_ALLOWED
from .allocation import Grant
from .pools import version_of
from .wishes import is_pooled

_NO_IPV6 = "IPv6 clients are blocked from {}. Allow IPv6 under System > Advanced > Networking."


def blocked(grants: Iterable[Grant], nodes: Mapping[int, str], draft: Draft) -> dict[str, list[str]]:
    """By what is to be said, the Services that it concerns. `nodes` has an address for each IP version."""
    general: list[tuple[int, Tree]] = []
    own: dict[str, list[tuple[int, Tree]]] = defaultdict(list)
    for position, rule in enumerate(draft.rows(RULES)):
        marker = SLOT.marker(rule)
        (own[marker.source] if marker and is_pooled(words(rule)[0], marker) else general).append((position, rule))
    notes: dict[str, list[str]] = defaultdict(list)
    for grant in grants:
        pool, source = grant.pool, grant.wish.source
        if 6 in map(version_of, grant.places) and not draft.has(IPV6_ALLOWED):
            notes[_NO_IPV6].append(source)
        rules = [rule for _position, rule in sorted([*general, *own[source]], key=lambda found: found[0])]
        packets = [
            Packet(pool.interface, literal(place, draft), port.port, port.protocol)
            if port.mode == "proxy"
            else Packet(pool.interface, nodes[version_of(place)], port.node_port, port.protocol, is_forwarded=True)
            for port in grant.ports
            for place in grant.places
            if port.mode == "proxy" or version_of(place) in nodes
        ]
        for passes, blocker in (verdict(draft, rules, packet) for packet in packets):
            if passes:
                continue
            remedy = "Enable its rule" if pool.pass_rule else f"Set pass_rule on the pool {pool.name}, or add a rule"
            cause = f"no rule passes them. {remedy}"
            if blocker:
                cause = f"the rule '{blocker}' stops them first. Put a pass rule above it"
            notes[f"Clients on {pool.interface} are blocked from {{}}: {cause} under Firewall > Rules."].append(source)
            break
    return notes
