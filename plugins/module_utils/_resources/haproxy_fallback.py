# SPDX-License-Identifier: GPL-3.0-or-later
"""The choice between a Service's status addresses and its node ports, where only the firewall's config can decide."""

from __future__ import annotations

import ipaddress
from collections.abc import Sequence

from .._draft import Draft
from .._fields import Field, Table, Values
from .._tree import Tree, rows, text
from .._values import BOOL, MAPPING, NETWORKS, WORDS, Type, address_or_none, list_of
from .haproxy import BACKENDS
from .haproxy_rules import PATTERNS_PER_LINE, chunks
from .subnets import fixed_addresses
from .system import interfaces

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
    if not fallback and not backend.get("keep_servers"):
        return backend
    saved: Tree = next((tree for tree in draft.rows(BACKENDS) if tree.get("name") == backend["name"]), {})
    earlier = {text(row, "name") for row in rows(saved, "ha_servers/item")}
    nodes = options.parse({"name": backend["name"], **fallback.get("options", {})})
    ranges, awaited = fallback.get("source_ranges", []), fallback.get("awaited")
    # A status that goes blank usually comes back, and its address works meanwhile.
    stands_in = bool(awaited and earlier.isdisjoint(awaited))
    kept = options.read(saved, draft) if backend.get("keep_servers") else backend
    # In transparent mode the Service sees the client's own address.
    shut_out = not backend.get("transparent_interface") and _shut_out(draft, ranges, kept, nodes)
    if nodes.get("servers") and (stands_in or shut_out):
        backend = {**backend, **nodes, "keep_servers": False}
        # Node ports admit everybody.
        if shut_out and not fallback.get("frontend_checks_sources"):
            backend["advanced"] = "\n".join(filter(None, [*_source_lines(ranges), backend.get("advanced")]))
    elif shut_out:
        warnings.append(
            f"The source ranges of {fallback.get('service')} leave out the firewall, so the cluster drops the "
            f"connections of the backend {backend['name']}. Add the firewall's address to them, or use node ports."
        )
    if backend.get("keep_servers") and not earlier:
        warnings.append(
            f"The backend {backend['name']} has no servers, so nothing that is sent to it gets an answer. "
            "Give its Service an address or node ports."
        )
    return backend


def _addresses(backend: Values) -> list[ipaddress.IPv4Address | ipaddress.IPv6Address]:
    literals = (address_or_none(server.get("address", "")) for server in backend.get("servers", []))
    return [ipaddress.ip_address(literal) for literal in literals if literal]


def _shut_out(draft: Draft, ranges: Sequence[str], direct: Values, nodes: Values) -> bool:
    """Whether the ranges may lack an address from which the firewall connects to the Service."""
    networks = [ipaddress.ip_network(network) for network in ranges]
    if not networks:
        return False
    own = [address for tree in interfaces(draft).values() for address in fixed_addresses(tree)]
    node_addresses = _addresses(nodes)
    facing_nodes = [address for address in own if any(node in address.network for node in node_addresses)]
    for server in _addresses(direct) or node_addresses:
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
