# SPDX-License-Identifier: GPL-3.0-or-later
"""Where the VIP lives on this host, and whether somebody else has it."""

from __future__ import annotations

import ipaddress
import json
import socket
import ssl
from typing import Any

from ..system import NodeError, Report, run
from .link import adverts, who_has
from .settings import Balancer

# Adverts are a second apart.
_LISTEN_SECONDS = 2.5
_CONNECT_SECONDS = 2
_REMEDY = "Choose an address that no machine has, or take it from that one first."


def _links() -> list[dict[str, Any]]:
    return list(json.loads(run(["ip", "-json", "address", "show"])))


def _held(links: list[dict[str, Any]]) -> list[tuple[str, ipaddress.IPv4Interface | ipaddress.IPv6Interface]]:
    return [
        (link["ifname"], ipaddress.ip_interface(f"{entry['local']}/{entry['prefixlen']}"))
        for link in links
        for entry in link.get("addr_info", [])
    ]


def place_of(balancer: Balancer) -> dict[str, Any]:
    """The interface for the VIP, and this host's other addresses."""
    vip, links = ipaddress.ip_address(balancer.address), _links()
    held = _held(links)
    if any(own.ip == vip and own.network.num_addresses > 1 for _name, own in held):
        raise NodeError(f"The VIP {vip} is a fixed address of this host. Choose an address that no host has.")
    beside = sorted({name for name, own in held if vip in own.network and own.ip != vip})
    if balancer.interface:
        if balancer.interface not in [link["ifname"] for link in links]:
            raise NodeError(f"This host has no interface {balancer.interface}. Correct apiserver_keepalived_interface.")
    elif len(beside) != 1:
        raise NodeError(
            f"{len(beside)} interfaces of this host are in the network of the VIP {vip}. "
            "Correct the address, or set apiserver_keepalived_interface."
        )
    addresses = [str(own.ip) for _name, own in held if own.ip != vip]
    return {"interface": balancer.interface or beside[0], "addresses": addresses}


def refuse_if_taken(balancer: Balancer, is_member: bool, report: Report) -> None:
    """`is_member` says that this host's keepalived is already set up for the VIP."""
    vip, links = balancer.address, _links()
    for name, own in _held(links):
        if str(own.ip) == vip and not is_member:
            raise NodeError(f"Another program, such as kube-vip, has put the VIP {vip} on {name}. Stop it first.")
    link = next(link for link in links if link["ifname"] == balancer.interface)
    if link.get("link_type") != "ether" or "UP" not in link["flags"]:
        report.warnings.append(f"{balancer.interface} is down or no Ethernet, so nobody was asked for the VIP {vip}.")
        return
    try:
        _Holders(balancer, link["address"], {link.get("address", "") for link in links}).judge(is_member)
    except OSError as error:
        raise NodeError(
            f"Cannot ask on {balancer.interface} who has the VIP {vip}: {error.strerror or error}. Run as root, or "
            "set apiserver_keepalived_probe_address=false."
        ) from None


class _Holders:
    """The other machines that answer for the VIP. Only balancers of this endpoint may."""

    def __init__(self, balancer: Balancer, mac: str, own_macs: set[str]) -> None:
        self._balancer, self._mac, self._own_macs = balancer, mac, own_macs

    def _besides(self, fellows: list[str]) -> set[str]:
        """Both are asked at once, as the VIP may move, and a host may answer from several interfaces."""
        found = who_has([self._balancer.address, *fellows], self._balancer.interface, self._mac)
        return found.pop(self._balancer.address).difference(self._own_macs, *found.values())

    def judge(self, is_member: bool) -> None:
        balancer, vip = self._balancer, self._balancer.address
        # Unicast adverts do not reach a host that the holder has yet to hear of.
        fellows = list(balancer.peers)
        strangers = self._besides(fellows)
        if not strangers:
            return
        for sender, router_id in adverts(vip, balancer.interface, _LISTEN_SECONDS):
            if sender in fellows:
                continue
            if not is_member:
                self._check_fellow(sender, router_id)
            fellows.append(sender)
            if not self._besides(fellows):
                return
        if strangers := self._besides(fellows):
            raise NodeError(
                f"Another machine answers for the VIP {vip} on {balancer.interface}, from {min(strangers)}. {_REMEDY} "
                "If it is a balancer of this cluster, let its VRRP adverts (IP protocol 112) in. If the network "
                "answers for every address, set apiserver_keepalived_probe_address=false."
            )

    def _check_fellow(self, sender: str, router_id: int) -> None:
        balancer = self._balancer
        if router_id != balancer.router_id:
            raise NodeError(
                f"{sender} advertises the VIP {balancer.address} with the VRRP id {router_id}, not "
                f"{balancer.router_id}, so both would hold it. {_REMEDY} If it is a balancer of this cluster, give "
                "both the same apiserver_keepalived_router_id."
            )
        if sender not in [backend["address"] for backend in balancer.backends] and _serves_others(balancer):
            raise NodeError(
                f"{sender} holds the VIP {balancer.address}, and no API server of this inventory answers through it, "
                f"so it serves another cluster. {_REMEDY}"
            )


def _serves_others(balancer: Balancer) -> bool:
    """Two clusters with one VIP also have one router id, so only the certificates tell them apart."""
    behind = {_certificate(balancer.address, balancer.port) for _turn in range(len(balancer.backends) + 1)} - {None}
    return bool(behind) and not any(_certificate(one["address"], one["port"]) in behind for one in balancer.backends)


def _certificate(address: str, port: int) -> bytes | None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        with context.wrap_socket(socket.create_connection((address, port), _CONNECT_SECONDS)) as connection:
            return connection.getpeercert(binary_form=True)
    except OSError:
        return None
