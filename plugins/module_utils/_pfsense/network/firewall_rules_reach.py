# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads the rules far enough to tell when a listener is certainly out of reach. An alias may match anything."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable
from typing import NamedTuple

from ..._schema.draft import Draft
from ..._schema.tree import Tree, dig, text
from ..._schema.values import address_or_none
from .sockets import addresses_at
from .subnets import fixed_addresses
from .system import interfaces

RULES = "filter/rule"


class Packet(NamedTuple):
    """As the rules see it: after a port forward, it has the target's address and port."""

    interface: str
    # For an interface with no fixed address, the word that `literal` gives.
    address: str
    port: int
    protocol: str = "tcp"
    is_forwarded: bool = False


def obstacle(draft: Draft, interface: str, address: str, port: int) -> str:
    """Why no TCP client on the interface gets to this address of the firewall, with the remedy; or "" if one may."""
    passes, blocker = verdict(draft, draft.rows(RULES), Packet(interface, address, port))
    if passes:
        return ""
    if blocker:
        return f"the rule '{blocker}' stops them first; put a pass rule above it under Firewall > Rules"
    return (
        "no rule passes them; add one with the module firewall_rules or, for the API endpoint, with "
        "pfsense_apiserver_pass_rule=true"
    )


def verdict(draft: Draft, among: Iterable[Tree], packet: Packet) -> tuple[bool, str]:
    """Whether it may pass, and else the name of the rule that stops it, if one does."""
    family = "inet6" if ":" in packet.address else "inet"
    rules = [
        rule
        for rule in among
        if "disabled" not in rule
        and (text(rule, "ipprotocol") or "inet") in (family, "inet46")
        and text(rule, "protocol") in ("", "any", packet.protocol, "tcp/udp")
    ]
    # Floating rules and those of interface groups come first, and may apply here.
    keys = interfaces(draft)
    shared = [rule for rule in rules if "floating" in rule or text(rule, "interface") not in keys]
    own = [rule for rule in rules if "floating" not in rule and rule.get("interface") == packet.interface]
    for rule in [*(rule for rule in shared if rule.get("type") == "pass"), *own]:
        matches = (_has_address(rule, packet, draft), _has_port(text(rule, "destination/port"), packet.port))
        if text(rule, "type") in ("", "pass") and False not in matches:
            return True, ""
        from_anywhere = dig(rule, "source/any") is not None and not text(rule, "source/port")
        if rule.get("type") in ("block", "reject") and all(matches) and from_anywhere and not rule.get("sched"):
            return False, text(rule, "descr") or text(rule, "tracker") or "without a description"
    return False, ""


def _has_address(rule: Tree, packet: Packet, draft: Draft) -> bool | None:
    """None where only pf can tell."""
    network = text(rule, "destination/network")
    if dig(rule, "destination/any") is not None:
        found = True
    elif network == "(self)":
        found = not packet.is_forwarded
    elif network not in interfaces(draft) and network.removesuffix("ip") in interfaces(draft):
        found = packet.address in addresses_at(network.removesuffix("ip"), draft)
    elif not address_or_none(packet.address):
        return None
    elif network in interfaces(draft):
        own = ipaddress.ip_address(packet.address)
        found = any(own in fixed.network for fixed in fixed_addresses(interfaces(draft)[network]))
        # pfSense counts an interface's VIPs among its subnets.
        if not found and not packet.is_forwarded:
            return None
    else:
        try:
            named = ipaddress.ip_network(text(rule, "destination/address"), strict=False)
        except ValueError:
            return None
        found = ipaddress.ip_address(packet.address) in named
    return found != (dig(rule, "destination/not") is not None)


def _has_port(written: str, port: int) -> bool | None:
    found = re.fullmatch(r"(\d+)(?:[-:](\d+))?", written)
    if found:
        return int(found[1]) <= port <= int(found[2] or found[1])
    return None if written else True
