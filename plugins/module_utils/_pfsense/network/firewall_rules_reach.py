# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads the rules far enough to tell when a listener is certainly out of reach. An alias may match anything."""

from __future__ import annotations

import ipaddress
import re

from ..._schema.draft import Draft
from ..._schema.tree import Tree, dig, text
from .subnets import fixed_addresses
from .system import interfaces

RULES = "filter/rule"


def obstacle(draft: Draft, interface: str, address: str, port: int) -> str:
    """Why no TCP client on the interface gets to this address of the firewall, with the remedy; or "" if one may."""
    family = "inet6" if ":" in address else "inet"
    rules = [
        rule
        for rule in draft.rows(RULES)
        if "disabled" not in rule
        and (text(rule, "ipprotocol") or "inet") in (family, "inet46")
        and text(rule, "protocol") in ("", "any", "tcp", "tcp/udp")
    ]
    # Floating rules and those of interface groups come first, and may apply here.
    shared = [rule for rule in rules if "floating" in rule or text(rule, "interface") not in interfaces(draft)]
    own = [rule for rule in rules if "floating" not in rule and rule.get("interface") == interface]
    for rule in [*(rule for rule in shared if rule.get("type") == "pass"), *own]:
        matches = (_has_address(rule, address, draft), _has_port(text(rule, "destination/port"), port))
        if text(rule, "type") in ("", "pass") and False not in matches:
            return ""
        from_anywhere = dig(rule, "source/any") is not None and not text(rule, "source/port")
        if rule.get("type") in ("block", "reject") and all(matches) and from_anywhere and not rule.get("sched"):
            name = text(rule, "descr") or text(rule, "tracker")
            return f"the rule '{name}' stops them first; put a pass rule above it under Firewall > Rules"
    return (
        "no rule passes them; add one with the module firewall_rules or, for the API endpoint, with "
        "pfsense_apiserver_pass_rule=true"
    )


def _has_address(rule: Tree, address: str, draft: Draft) -> bool | None:
    """None where only pf can tell."""
    network, own = text(rule, "destination/network"), ipaddress.ip_address(address)
    if dig(rule, "destination/any") is not None or network == "(self)":
        found = True
    elif network in interfaces(draft):
        # pfSense counts an interface's VIPs among its subnets.
        if not any(own in fixed.network for fixed in fixed_addresses(interfaces(draft)[network])):
            return None
        found = True
    elif network.removesuffix("ip") in interfaces(draft):
        found = False
    else:
        try:
            found = own in ipaddress.ip_network(text(rule, "destination/address"), strict=False)
        except ValueError:
            return None
    return found != (dig(rule, "destination/not") is not None)


def _has_port(written: str, port: int) -> bool | None:
    found = re.fullmatch(r"(\d+)(?:[-:](\d+))?", written)
    if found:
        return int(found[1]) <= port <= int(found[2] or found[1])
    return None if written else True
