# SPDX-License-Identifier: GPL-3.0-or-later
"""Port forwards and 1:1 NAT rules that take connections before a program on the firewall sees them."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..._schema.draft import Draft
from ..._schema.tree import Tree, dig, text
from .sockets import EVERYWHERE, Socket, addresses_at, members, overlap, port_ranges
from .subnets import fixed_addresses
from .system import VIPS, interfaces

FORWARDS, ONE_TO_ONE, OUTBOUND = "nat/rule", "nat/onetoone", "nat/outbound/rule"
NAT_PATHS = {
    FORWARDS: ("descr", "disabled", "nordr", "interface", "ipprotocol", "protocol", "destination"),
    ONE_TO_ONE: ("descr", "disabled", "nobinat", "interface", "external", "source"),
}


def has_detours(draft: Draft) -> bool:
    return bool(draft.rows(FORWARDS) or draft.rows(ONE_TO_ONE))


def detours(name: str, sockets: Sequence[Socket], draft: Draft) -> Iterator[str]:
    """A warning for each of a frontend's sockets that a rule takes."""
    for address, port in sockets:
        # pf takes the first rule that matches, and port forwards come first.
        taking = (("port forward", rule) for rule in draft.rows(FORWARDS) if forwards(rule, address, port, draft))
        mappings = (("1:1 NAT rule", rule) for rule in draft.rows(ONE_TO_ONE) if _maps(rule, address, draft))
        noun, rule = next(taking, None) or next(mappings, ("", {}))
        if rule and "nordr" not in rule and "nobinat" not in rule:
            label = f"the {noun} '{text(rule, 'descr')}'" if text(rule, "descr") else f"a {noun}"
            yield (
                f"Clients on {text(rule, 'interface')} do not reach the frontend {name} on port {port}, as {label} "
                "takes their connections first. Remove or disable it under Firewall > NAT, or choose another port."
            )


def forwards(rule: Tree, address: str, port: int, draft: Draft, protocol: str = "tcp") -> bool:
    if "disabled" in rule or text(rule, "protocol").lower() not in ("", "any", protocol, "tcp/udp"):
        return False
    if (text(rule, "ipprotocol") or "inet") not in ("inet46", "inet6" if ":" in address else "inet"):
        return False
    ports = text(rule, "destination/port")
    if ports and not any(port in span for span in port_ranges(ports, draft)):
        return False
    named = text(rule, "destination/network") or text(rule, "destination/address")
    negated = dig(rule, "destination/not") is not None
    if named not in ("", "(self)") and not negated:
        return includes(named, address, draft)
    if negated and (named == "(self)" or includes(named, address, draft)):
        return False
    # A rule for any destination meets only the clients of its own interface.
    interface = text(rule, "interface")
    vips = [text(vip, "subnet") for vip in draft.rows(VIPS) if vip.get("interface") == interface]
    return any(overlap(address, own) for place in (interface, *vips) for own in addresses_at(place, draft))


def _maps(rule: Tree, address: str, draft: Draft) -> bool:
    # The external range is as large as the internal one.
    _inside, slash, bits = text(rule, "source/address").partition("/")
    return "disabled" not in rule and includes(text(rule, "external") + slash + bits, address, draft)


def includes(named: str, address: str, draft: Draft) -> bool:
    """`named` is an address, a network, an alias, a VIP, an interface's subnet (`wan`) or its address (`wanip`)."""
    if named in interfaces(draft):
        networks = [str(own.network) for own in fixed_addresses(interfaces(draft)[named])]
        return any(includes(place, address, draft) for place in (f"{named}ip", *networks))
    if named.startswith("_vip") or named.removesuffix("ip") in interfaces(draft):
        return any(overlap(address, own) for own in addresses_at(named.removesuffix("ip"), draft))
    meant = [address]
    if address in EVERYWHERE:
        places = [*interfaces(draft), *(text(vip, "subnet") for vip in draft.rows(VIPS))]
        meant = [own for place in filter(None, places) for own in addresses_at(place, draft) if overlap(address, own)]
    for member in members(named, draft):
        for own in meant:
            with suppress(ValueError):
                if ipaddress.ip_address(own) in ipaddress.ip_network(member, strict=False):
                    return True
    return False
