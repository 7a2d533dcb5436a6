# SPDX-License-Identifier: GPL-3.0-or-later
"""The networks that the firewall is attached to, and what follows from them for transparent proxying."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Sequence

from ..._schema.draft import Draft
from ..._schema.tree import Tree, text
from ..._schema.values import address_or_none, parse_network
from .system import VIPS, interface_key, interfaces

Attached = ipaddress.IPv4Interface | ipaddress.IPv6Interface
Network = ipaddress.IPv4Network | ipaddress.IPv6Network


def attached(tree: Tree, address_key: str, bits_key: str) -> Attached | None:
    """None for what is no fixed address, such as `dhcp`."""
    try:
        return ipaddress.ip_interface(f"{text(tree, address_key)}/{text(tree, bits_key)}")
    except ValueError:
        return None


def fixed_addresses(interface: Tree) -> list[Attached]:
    return list(filter(None, [attached(interface, "ipaddr", "subnet"), attached(interface, "ipaddrv6", "subnetv6")]))


def firewall_addresses(draft: Draft) -> list[Attached]:
    """The fixed addresses of the interfaces, and the VIPs on which a program can listen."""
    vips = (tree for tree in draft.rows(VIPS) if tree.get("mode") in ("ipalias", "carp"))
    own = [address for tree in interfaces(draft).values() for address in fixed_addresses(tree)]
    return [*own, *filter(None, (attached(tree, "subnet", "subnet_bits") for tree in vips))]


def networks_at(place: str, draft: Draft) -> list[str]:
    """The networks that an address, a network, an interface or `any` stands for."""
    name = place.lower().removesuffix("_ipv4").removesuffix("_ipv6")
    if name in ("any", "0.0.0.0", "::"):
        return ["0.0.0.0/0", "::/0"]
    if address_or_none(name.partition("/")[0]):
        return [parse_network(name)]
    interface = {} if name == "localhost" else interfaces(draft)[interface_key(name, draft)]
    return [str(address.network) for address in fixed_addresses(interface)]


def hairpin(draft: Draft, servers: Iterable[str], clients: Sequence[str]) -> str:
    """Why a transparent backend with these server addresses would fail some client, or "" if it would not.

    `clients` are addresses or networks; none means anybody.
    """
    subnets = [address.network for address in firewall_addresses(draft)]
    networks = [ipaddress.ip_network(client, strict=False) for client in clients or ("0.0.0.0/0", "::/0")]
    for server in map(ipaddress.ip_address, servers):
        around: list[Network] = [subnet for subnet in subnets if server in subnet] or [ipaddress.ip_network(server)]
        for subnet in around:
            for client in networks:
                if client.version == subnet.version and client.overlaps(subnet):
                    return (
                        f"the server {server} would answer clients from {client} directly, as they share {subnet}, so "
                        "their connections would hang while the health checks stay green"
                    )
    return ""
