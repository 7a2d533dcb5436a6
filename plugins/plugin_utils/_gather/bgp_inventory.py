# SPDX-License-Identifier: GPL-3.0-or-later
"""What an inventory says about BGP: its hosts' addresses, and kubespray's MetalLB, kube-vip and Calico variables."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._pfsense.bgp.peers import ASN
from ...module_utils._schema.errors import EdgeError, Refusal
from ...module_utils._schema.fields import Values, suggest
from ...module_utils._schema.values import (
    MAPPING,
    NETWORKS,
    address_or_none,
    parse_bool,
    parse_list,
    parse_network,
    shown,
)
from .._kubespray import inventory
from .play import Play

_ADDRESS_VARIABLES = ("access_ip", "ip", "access_ip6", "ip6")


def _host_variable(play: Play, host: str, name: str) -> Any:
    try:
        return play.hostvars[host].get(name)
    except AnsibleError:
        raise Refusal(f"its variable {name} cannot be evaluated without facts; give it a plain value") from None


def _hosts_of(play: Play, groups: list[str]) -> list[str]:
    known = play.groups
    for group in groups:
        if group not in known:
            raise EdgeError(f"pfsense_bgp_node_groups: the inventory has no group {group}; {suggest(group, known)}.")
    return sorted(play.owned_hosts(inventory.members(known, *groups)))


def _host_addresses(play: Play, host: str) -> list[str]:
    """In the order of preference. No node is contacted and no name is resolved."""
    addresses = []
    for name in _ADDRESS_VARIABLES:
        value = _host_variable(play, host, name)
        address = address_or_none(str(value).strip())
        if value and not address:
            raise Refusal(f"its variable {name} is {shown(value)}, which is no IP address; correct it")
        addresses += [address] if address else []
    # The way that Ansible reaches a host counts only if the cluster's own variables are missing.
    return addresses or list(filter(None, [address_or_none(str(_host_variable(play, host, "ansible_host") or host))]))


@dataclass
class Speakers:
    """All that the enabled speakers say. More than one AS on a side gives no default."""

    cluster_asns: set[int] = field(default_factory=set)
    firewall_asns: set[int] = field(default_factory=set)
    prefixes: list[str] = field(default_factory=list)


class _Kubespray:
    def __init__(self, play: Play) -> None:
        self.play, self.found = play, Speakers()
        self.nodes = play.owned_hosts(inventory.cluster_hosts(play.groups))

    def get(self, name: str, default: Any = None) -> Any:
        """That of the first node that has it, whichever host runs the play, unless the play itself sets it."""
        node = next((node for node, variables in self.nodes.items() if name in variables), None)
        if node and not self.play.overrides(name):
            value = _host_variable(self.play, node, name)
        else:
            value = self.play.variable(name)
        return default if value is None or value == "" else value

    def metallb(self) -> None:
        config = MAPPING.parse(self.get("metallb_config", {})) if parse_bool(self.get("metallb_enabled", True)) else {}
        peers = [MAPPING.parse(peer) for peer in _part(_part(config, "layer3"), "metallb_peers").values()]
        self.found.cluster_asns.update(ASN.parse(peer["my_asn"]) for peer in peers if peer.get("my_asn"))
        self.found.firewall_asns.update(ASN.parse(peer["peer_asn"]) for peer in peers if peer.get("peer_asn"))
        pools = _part(config, "address_pools")
        routed = {name for peer in peers for name in parse_list(peer.get("address_pool") or [])}
        for name in sorted(routed or pools.keys() - set(parse_list(config.get("layer2") or []))):
            for span in parse_list(_part(pools, name).get("ip_range") or []):
                self.found.prefixes += _networks(str(span))

    def kube_vip(self) -> None:
        if parse_bool(self.get("kube_vip_enabled", True)) and parse_bool(self.get("kube_vip_bgp_enabled", False)):
            self.found.cluster_asns.add(ASN.parse(self.get("kube_vip_local_as", 65000)))
            self.found.firewall_asns.add(ASN.parse(self.get("kube_vip_bgp_peeras", 65000)))
            self.found.prefixes += map(parse_network, parse_list(self.get("kube_vip_address", [])))

    def calico(self) -> None:
        if self.get("kube_network_plugin", "calico") != "calico" or not parse_bool(self.get("peer_with_router", False)):
            return
        self.found.cluster_asns.add(ASN.parse(self.get("local_as") or self.get("global_as_num", 64512)))
        peers = [MAPPING.parse(peer) for peer in parse_list(self.get("peers", []))]
        self.found.firewall_asns.update(ASN.parse(peer["as"]) for peer in peers if peer.get("as"))
        # With a router, Calico's mesh is off, and pods reach each other only through the router's routes.
        spans = [self.get("kube_pods_subnet", "10.233.64.0/18")]
        if parse_bool(self.get("calico_advertise_cluster_ips", False)):
            spans.append(self.get("kube_service_addresses", "10.233.0.0/18"))
        for kind in ("loadbalancer", "external"):
            spans += parse_list(self.get(f"calico_advertise_service_{kind}_ips", []))
        self.found.prefixes += map(parse_network, spans)


def _part(mapping: Mapping[str, Any], key: str) -> dict[str, Any]:
    found: dict[str, Any] = MAPPING.parse(mapping.get(key) or {})
    return found


def _networks(span: str) -> Iterator[str]:
    """A network, or exactly the networks that make up a range `first-last`."""
    first, dash, last = span.partition("-")
    if not dash:
        yield parse_network(span)
        return
    try:
        yield from map(
            str, ipaddress.summarize_address_range(*(ipaddress.ip_address(end.strip()) for end in (first, last)))
        )
    except (TypeError, ValueError):
        raise Refusal(f"{shown(span)} is not a range; write one such as 198.51.100.10-198.51.100.50") from None


def _speakers(play: Play) -> Speakers:
    kubespray = _Kubespray(play)
    readers = {"metallb_config": kubespray.metallb, "kube-vip": kubespray.kube_vip, "Calico": kubespray.calico}
    for title, read in readers.items():
        try:
            read()
        except Refusal as error:
            raise EdgeError(
                f"The inventory's {title} settings give no BGP defaults: {error}. Correct them, or set "
                "pfsense_bgp_kubespray_defaults=false."
            ) from None
    return kubespray.found


def _defaults(play: Play, own: Values) -> Values:
    needed = ["cluster_asn", "prefixes", *(["firewall_asn"] if own["enable_daemon"] else [])]
    missing = [option for option in needed if not own[option]]
    if not missing or not own["kubespray_defaults"]:
        return {}
    found = _speakers(play)
    defaults: Values = {"prefixes": NETWORKS.parse(found.prefixes)}
    for option, numbers in (("cluster_asn", found.cluster_asns), ("firewall_asn", found.firewall_asns)):
        defaults[option] = min(numbers) if len(numbers) == 1 else None
        if len(numbers) > 1 and option in missing:
            listed = " and ".join(map(str, sorted(numbers)))
            play.warnings.append(f"The inventory names AS {listed}, so pfsense_bgp_{option} has no default. Set it.")
    return {option: defaults[option] for option in missing}


def bgp_settings(play: Play, own: Values) -> Values:
    hosts: list[Values] = []
    for name in _hosts_of(play, own["node_groups"]):
        try:
            hosts.append({"name": name, "addresses": _host_addresses(play, name)})
        except Refusal as error:
            hosts.append({"name": name, "problem": str(error)})
    return {"defaults": _defaults(play, own), "hosts": hosts, "take_over": play.transaction["take_over"]}
