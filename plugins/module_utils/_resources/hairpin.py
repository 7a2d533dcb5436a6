# SPDX-License-Identifier: GPL-3.0-or-later
"""The layout in which a transparent backend cannot work."""

from __future__ import annotations

from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_network

from .._draft import Draft
from .._errors import Refusal
from .._tree import text
from .system import interface_key, interfaces

Network = IPv4Network | IPv6Network


def refuse_hairpin(servers: Iterable[str], clients: Iterable[str], draft: Draft) -> None:
    """A server answers a client of its own subnet directly, so HAProxy's connection in that client's name hangs.

    Clients are addresses, networks, interfaces or `any`.
    """
    subnets = {key: _subnets(key, draft) for key in interfaces(draft)}
    attached = [subnet for found in subnets.values() for subnet in found]
    hosts = [host for server in servers for host in _networks(server)]
    homes = [*hosts, *(subnet for subnet in attached if any(_overlap(subnet, host) for host in hosts))]
    for client in clients:
        name = client.lower().removesuffix("_ipv4").removesuffix("_ipv6")
        if name in ("any", "0.0.0.0", "::"):
            places = homes
        else:
            places = _networks(name) or ([] if name == "localhost" else subnets[interface_key(name, draft)])
        shared = [home for home in homes for place in places if _overlap(home, place)]
        if shared:
            raise Refusal(
                f"transparent mode cannot work, because clients at {client} share {shared[-1]} with the servers, whose "
                "replies would bypass the firewall; turn it off, or use the PROXY protocol"
            )


def _subnets(key: str, draft: Draft) -> list[Network]:
    tree = interfaces(draft)[key]
    return [
        found for end in ("", "v6") for found in _networks(f"{text(tree, 'ipaddr' + end)}/{text(tree, 'subnet' + end)}")
    ]


def _networks(written: str) -> list[Network]:
    try:
        return [ip_network(written, strict=False)]
    except ValueError:
        return []


def _overlap(first: Network, second: Network) -> bool:
    return first.network_address in second or second.network_address in first
