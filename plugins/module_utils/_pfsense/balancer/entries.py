# SPDX-License-Identifier: GPL-3.0-or-later
"""The entries that serve a Service at the addresses that it was given."""

from __future__ import annotations

import ipaddress
from collections import defaultdict
from collections.abc import Sequence

from ..._model.marker import digest
from ..._schema.draft import Draft
from ..._schema.fields import Values
from ..._schema.tree import text
from ..haproxy.backends import IDLE_TIMEOUT_MS
from ..network import ha
from ..network.subnets import attached
from ..network.system import ALIASES, VIPS, interfaces
from ..network.virtual_ips import VIRTUAL_IP_SERVICE
from ..network.virtual_ips_users import vip_address
from .allocation import Grant
from .holdings import lack_of_address
from .pools import Pool, is_interfaces, version_of
from .wishes import Port, Wish, alias_name, entry_name


def carp_parent(pool: Pool, address: str, draft: Draft) -> str:
    """The CARP address with which a virtual IP is to fail over, if its interface has one."""
    wanted = ipaddress.ip_address(address)
    carps = [vip for vip in draft.rows(VIPS) if vip.get("mode") == "carp" and vip.get("interface") == pool.interface]
    parents = [
        own for vip in carps if (own := attached(vip, "subnet", "subnet_bits")) and own.version == wanted.version
    ]
    parent = min(parents, key=lambda own: wanted not in own.network, default=None)
    return str(parent.ip) if parent else ""


def place_obstacle(pool: Pool, address: str, draft: Draft) -> str:
    if "enable" not in interfaces(draft)[pool.interface]:
        return f"the interface {pool.interface} of the pool {pool.name} is disabled; enable it"
    if is_interfaces(address):
        return lack_of_address(address, draft)
    role, partner = ha.role(draft), draft.snapshot.partner
    if partner:
        role = "secondary" if partner.is_primary else "primary"
    if role != "standalone" and not carp_parent(pool, address, draft):
        return (
            f"this firewall is one of an HA pair, and {pool.interface} has no IPv{version_of(address)} CARP address "
            "with which the Service's could fail over; add one"
        )
    if role == "primary" and not (draft.text(ha.PEER) and draft.has(VIRTUAL_IP_SERVICE.sync_switch)):
        return (
            "this firewall is one of an HA pair, and its secondary would not get the Service's address; set up the "
            "sync under System > High Availability, and tick Virtual IPs"
        )
    return ""


class Entries:
    def __init__(self, draft: Draft, owner: str, scope: str, nodes: Sequence[Values]) -> None:
        self._draft, self._owner, self._scope, self._nodes = draft, owner, scope, nodes
        self._saved_members = {text(tree, "name"): text(tree, "address").split() for tree in draft.rows(ALIASES)}
        self._saved_parents = {vip_address(vip): text(vip, "interface") for vip in draft.rows(VIPS)}
        self._carps = {f"_vip{text(vip, 'uniqid')}": vip_address(vip) for vip in draft.rows(VIPS)}
        # By kind and name.
        self.lists: dict[str, dict[str, Values]] = defaultdict(dict)
        # By what is to be said, the Services that it concerns.
        self.notes: dict[str, list[str]] = defaultdict(list)

    def _add(self, kind: str, name: str, source: str, **options: object) -> None:
        self.lists[kind][name] = {"name": name, **options, "source": source}

    def add_vip(self, pool: Pool, address: str, source: str) -> None:
        # It stays on the CARP address that it has, even if a better one has come since.
        saved = self._carps.get(self._saved_parents.get(address, ""), "")
        stays = saved and self._saved_parents[saved] == pool.interface
        interface = saved if stays else carp_parent(pool, address, self._draft) or pool.interface
        self.lists["virtual_ips"][address] = {"address": address, "interface": interface, "source": source}

    def add(self, grant: Grant) -> None:
        for port in grant.ports:
            if port.mode == "proxy":
                self._add_proxy(grant, port)
            elif port.protocol == "tcp" and (grant.wish.backend or {}).get("proxy_protocol"):
                self.notes[_NO_HEADER].append(grant.wish.source)
            for place in grant.places:
                self._add_way_in(grant, port, place)

    def _add_proxy(self, grant: Grant, port: Port) -> None:
        wish = grant.wish
        name = entry_name(self._owner, wish.source, port)
        servers = [
            {
                "name": node["name"][:190] + ("_ipv6" if ":" in address else ""),
                "address": address,
                "port": port.node_port,
            }
            for node in self._nodes
            for address in node.get("addresses", ())
            if version_of(address) in wish.versions
        ]
        self._add("haproxy_backends", name, wish.source, **{**(wish.backend or {}), "servers": servers})
        self._add(
            "haproxy_frontends",
            name,
            wish.source,
            type="tcp",
            listen=[{"address": place, "port": port.port} for place in grant.places],
            allowed_sources=list(wish.source_ranges),
            default_backend=name,
            client_timeout_ms=IDLE_TIMEOUT_MS,
        )

    def _add_way_in(self, grant: Grant, port: Port, place: str) -> None:
        """The forward and the pass rule, as far as they are wanted."""
        wish, version = grant.wish, version_of(place)
        if port.mode == "proxy" and not grant.pool.pass_rule:
            return
        name = entry_name(self._owner, wish.source, port, version)
        match: Values = {
            "interface": grant.pool.interface,
            "ip_version": f"ipv{version}",
            "protocol": port.protocol,
            "source_address": self._clients(wish),
            "destination_address": f"{grant.pool.interface} address" if is_interfaces(place) else place,
            "destination_port": str(port.port),
        }
        if port.mode == "forward":
            target = self._targets(wish, version)
            self._add(
                "port_forwards", name, wish.source, **match, target=target, target_port=port.node_port, reflection=True
            )
            # pf filters after it has translated.
            match |= {"destination_address": target, "destination_port": str(port.node_port)}
        if grant.pool.pass_rule:
            self._add("firewall_rules", name, wish.source, **match)

    def _clients(self, wish: Wish) -> str:
        if not wish.source_ranges:
            return "any"
        name = alias_name(self._owner, wish.source, "clients")
        self._add("aliases", name, wish.source, type="network", members=list(wish.source_ranges))
        return name

    def _addresses(self, version: int, nodes: Sequence[Values]) -> list[str]:
        return [address for node in nodes for address in node.get("addresses", ()) if version_of(address) == version]

    def _usable(self, alias: str, version: int, wanted: Sequence[Values]) -> list[str]:
        """When no node is fit, it is usually for a moment, so the earlier ones stay."""
        everyone = self._addresses(version, self._nodes)
        earlier = [address for address in self._saved_members.get(alias, []) if address in everyone]
        ready = self._addresses(version, [node for node in self._nodes if node.get("ready")])
        return (
            [address for address in self._addresses(version, wanted) if address in ready]
            or earlier
            or ready
            or everyone
        )

    def shared_alias(self, version: int) -> str:
        return alias_name(self._owner, self._scope, f"nodes{version}")

    def add_shared_alias(self, version: int) -> str:
        name = self.shared_alias(version)
        if name not in self.lists["aliases"]:
            members = self._usable(name, version, self._nodes) or self._saved_members.get(name, [])
            self._add("aliases", name, "", members=members, description="The nodes that are ready")
        return name

    def _targets(self, wish: Wish, version: int) -> str:
        if not wish.local and not wish.affinity:
            return self.add_shared_alias(version)
        name = alias_name(self._owner, wish.source, f"nodes{version}")
        if name in self.lists["aliases"]:
            return name
        with_pod = [node for node in self._nodes if node["name"] in wish.local_nodes]
        members = self._usable(name, version, with_pod if wish.local else self._nodes)
        if wish.local and not with_pod:
            self.notes[_NO_POD].append(wish.source)
        elif wish.local and wish.affinity and members[1:]:
            self.notes[_NO_AFFINITY].append(wish.source)
        elif not wish.local:
            # pf takes an alias's hosts in turn. Through one node, its kube-proxy keeps a client with one pod.
            earlier = [address for address in members if address in self._saved_members.get(name, [])]
            members = sorted(earlier or members, key=lambda address: digest(wish.source, address))[:1]
        self._add("aliases", name, wish.source, members=members)
        return name


_NO_POD = (
    "No node that serves load balancers has a ready pod for {}, so with externalTrafficPolicy Local nothing answers."
)
_NO_AFFINITY = (
    "pf takes the nodes in turn, so it cannot keep the session affinity of {}. Use the mode proxy for TCP, or "
    "externalTrafficPolicy Cluster."
)
_NO_HEADER = "A forward cannot send the PROXY protocol of {}. Use the mode proxy, or remove that annotation."
