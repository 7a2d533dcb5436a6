# SPDX-License-Identifier: GPL-3.0-or-later
"""The choice between a Service's status addresses and its node ports, where only the firewall's config can decide."""

from __future__ import annotations

import ipaddress
from collections.abc import Sequence

from ..._schema.draft import Draft
from ..._schema.fields import Field, Table, Values
from ..._schema.tree import Tree
from ..._schema.values import BOOL, MAPPING, NETWORKS, WORDS, Type, address_or_none, is_unroutable, list_of
from ..network.subnets import fixed_addresses
from ..network.system import interfaces
from .layout import BACKENDS
from .maintenance import keep_disabled
from .rules import PATTERNS_PER_LINE, chunks

_Address = ipaddress.IPv4Address | ipaddress.IPv6Address
_FALLBACK = Table(
    # The backend's options for the way through the nodes, if there is one.
    Field("options", MAPPING),
    # The names of the servers that a pending Service would have, if it had a status address.
    Field("awaited", list_of(WORDS)),
    Field("service", WORDS),
    Field("source_ranges", NETWORKS),
    Field("frontend_checks_sources", BOOL),
)
FALLBACK = Field("fallback", Type(MAPPING.spec, _FALLBACK.parse), private=True)


def choose_servers(given: Values, options: Table, draft: Draft, warnings: list[str]) -> Values:
    """A backend's options, without `fallback`."""
    backend = dict(given)
    fallback = backend.pop("fallback", {})
    saved: Tree = next((tree for tree in draft.rows(BACKENDS) if tree.get("name") == backend["name"]), {})
    if fallback or backend.get("keep_servers"):
        backend = _choose(backend, fallback, options.read(saved, draft), options, draft, warnings)
    return keep_disabled(backend, saved, warnings)


def _choose(
    backend: Values, fallback: Values, saved: Values, options: Table, draft: Draft, warnings: list[str]
) -> Values:
    nodes = options.parse({"name": backend["name"], **fallback.get("options", {})})
    ranges, awaited = fallback.get("source_ranges", []), fallback.get("awaited", [])
    servers = (saved if backend.get("keep_servers") else backend).get("servers", [])
    usable = [one for one in servers if not (one.get("name") in awaited and is_unroutable(one.get("address", "")))]
    if usable != servers:
        backend.update(servers=usable, keep_servers=False)
    # A status that goes blank usually comes back, and its address works meanwhile.
    stands_in = bool(awaited) and not any(server.get("name") in awaited for server in usable)
    both_ways = {server["name"] for server in nodes.get("servers", [])}
    direct = _addresses([server for server in usable if server.get("name") not in both_ways])
    # In transparent mode the Service sees the client's own address.
    shut_out = not backend.get("transparent_interface") and _shut_out(
        draft, ranges, direct, _addresses(nodes.get("servers", []))
    )
    if nodes.get("servers") and (stands_in or shut_out):
        backend = {**backend, **nodes, "keep_servers": False}
    elif shut_out:
        warnings.append(
            f"The source ranges of {fallback.get('service')} leave out the firewall, so the cluster drops the "
            f"connections of the backend {backend['name']}. Add the firewall's address to them, or use node ports."
        )
    # Node ports admit everybody, also those that stay from an earlier run.
    if shut_out and (both_ways or stands_in) and not fallback.get("frontend_checks_sources"):
        backend["advanced"] = "\n".join(filter(None, [*_source_lines(ranges), backend.get("advanced")]))
    if not usable and not backend.get("servers"):
        warnings.append(
            f"The backend {backend['name']} has no servers, so nothing that is sent to it gets an answer. "
            "Give its Service an address or node ports."
        )
    return backend


def _addresses(servers: list[Values]) -> list[_Address]:
    literals = (address_or_none(server.get("address", "")) for server in servers)
    return [ipaddress.ip_address(literal) for literal in literals if literal]


def _shut_out(draft: Draft, ranges: Sequence[str], direct: list[_Address], nodes: list[_Address]) -> bool:
    """Whether the ranges may lack an address from which the firewall connects to the Service."""
    networks = [ipaddress.ip_network(network) for network in ranges]
    if not networks:
        return False
    own = [address for tree in interfaces(draft).values() for address in fixed_addresses(tree)]
    facing_nodes = [address for address in own if any(node in address.network for node in nodes)]
    for server in direct or nodes:
        # kube-proxy looks at the ranges of each family alone.
        allowed = [network for network in networks if network.version == server.version]
        if not allowed or any(network.prefixlen == 0 for network in allowed):
            continue
        family = [address for address in own if address.version == server.version]
        # An address outside every subnet is routed to a node.
        sources = (
            [address for address in family if server in address.network]
            or [address for address in family if address in facing_nodes]
            or family
        )
        if not sources or not all(any(source.ip in network for network in allowed) for source in sources):
            return True
    return False


def _source_lines(networks: list[str]) -> list[str]:
    acls = [f"acl pfkube_in_ranges src {' '.join(chunk)}" for chunk in chunks(networks, PATTERNS_PER_LINE)]
    return [*acls, "tcp-request content reject unless pfkube_in_ranges"]
