# SPDX-License-Identifier: GPL-3.0-or-later
"""The TCP ports of the firewall's own services.

They are taken from the config, since trying a port proves nothing: FreeBSD lets HAProxy bind one address beside
another program's wildcard, and HAProxy then gets that address's connections.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..._model.kind import Paths
from ..._schema.draft import Draft
from ..._schema.tree import text
from ..bgp import frr
from .sockets import EVERYWHERE, addresses_at, overlap
from .system import interfaces

OPENVPN_SERVERS = "openvpn/openvpn-server"
_GUI, _SSH, _PORTALS = "system/webgui", "system/ssh", "captiveportal"
_OPENBGPD, _STATS_PORT = "installedpackages/openbgpd/config/0", "installedpackages/haproxy/localstatsport"
# Single fields, as their neighbours hold keys and passwords.
OWN_PORT_PATHS: Paths = {
    **{
        f"{section}/{key}": None
        for section, keys in {
            _GUI: ("protocol", "port", "disablehttpredirect"),
            _SSH: ("enable", "port"),
            "unbound": ("enable", "port", "enablessl", "tlsport", "active_interface"),
            "dnsmasq": ("enable", "port", "interface", "strictbind"),
            _OPENBGPD: ("asnum", "listenip"),
        }.items()
        for key in keys
    },
    _STATS_PORT: None,
    OPENVPN_SERVERS: ("description", "disable", "protocol", "interface", "ipaddr", "local_port"),
    _PORTALS: ("enable", "zoneid", "httpslogin", "listenporthttp", "listenporthttps"),
}


@dataclass(frozen=True)
class OwnPort:
    port: int
    user: str
    # How to free it, where there is a way.
    remedy: str = ""
    addresses: Sequence[str] = EVERYWHERE
    also_udp: bool = False

    def covers(self, address: str) -> bool:
        return any(overlap(address, own) for own in self.addresses)

    def objection(self, address: str) -> str:
        socket = f"[{address}]:{self.port}" if ":" in address else f"{address}:{self.port}"
        remedy = f", or {self.remedy}" if self.remedy else ""
        return (
            f"HAProxy cannot listen on {socket}, as another program does: port {self.port} belongs to the firewall's "
            f"{self.user}; choose another port{remedy}"
        )


def own_ports(draft: Draft) -> dict[int, list[OwnPort]]:
    found: dict[int, list[OwnPort]] = {}
    for service in (_admin_access, _resolvers, _openvpn, _captive_portals, _packages):
        for own in service(draft):
            found.setdefault(own.port, []).append(own)
    return found


def _port(written: str, default: int) -> int:
    return int(written) if written.isdecimal() else default


def _admin_access(draft: Draft) -> Iterator[OwnPort]:
    page = "under System > Advanced > Admin Access"
    protocol, port = draft.text(f"{_GUI}/protocol"), draft.text(f"{_GUI}/port")
    # Every real config names the protocol. One that was cut down says nothing of a GUI.
    if protocol or port:
        number = _port(port, 443 if protocol == "https" else 80)
        yield OwnPort(number, "GUI, on every address", f"give the GUI another 'TCP port' {page}")
    if protocol == "https" and not draft.has(f"{_GUI}/disablehttpredirect"):
        yield OwnPort(80, "GUI redirect, on every address", f"tick 'Disable webConfigurator redirect rule' {page}")
    if draft.has(f"{_SSH}/enable"):
        yield OwnPort(_port(draft.text(f"{_SSH}/port"), 22), "SSH server", f"set another 'SSH port' {page}")


def _chosen(path: str, draft: Draft) -> list[str]:
    return [address for place in draft.text(path).split(",") for address in addresses_at(place, draft)]


def _resolvers(draft: Draft) -> Iterator[OwnPort]:
    if draft.has("unbound/enable"):
        addresses = _chosen("unbound/active_interface", draft)
        remedy = "leave that address out of the interfaces under Services > DNS Resolver"
        yield OwnPort(_port(draft.text("unbound/port"), 53), "DNS Resolver", remedy, addresses, also_udp=True)
        if draft.has("unbound/enablessl"):
            yield OwnPort(_port(draft.text("unbound/tlsport"), 853), "DNS over TLS service", remedy, addresses)
        yield OwnPort(953, "DNS Resolver, which is controlled through it", addresses=["127.0.0.1"])
    if draft.has("dnsmasq/enable"):
        bound = _chosen("dnsmasq/interface", draft) if draft.has("dnsmasq/strictbind") else EVERYWHERE
        remedy = "bind it strictly to other interfaces under Services > DNS Forwarder"
        yield OwnPort(_port(draft.text("dnsmasq/port"), 53), "DNS Forwarder", remedy, bound, also_udp=True)


def _openvpn(draft: Draft) -> Iterator[OwnPort]:
    for server in draft.rows(OPENVPN_SERVERS):
        protocol = text(server, "protocol").upper()
        if "disable" in server or not protocol.startswith("TCP"):
            continue
        addresses: Sequence[str] = EVERYWHERE
        if protocol != "TCP":
            # What is neither an interface nor a VIP is a gateway group, which moves between interfaces.
            places = addresses_at(text(server, "ipaddr") or text(server, "interface"), draft) or [
                address for key in interfaces(draft) for address in addresses_at(key, draft)
            ]
            addresses = [address for address in places if (":" in address) == (protocol == "TCP6")]
        user = f"OpenVPN server {text(server, 'description')}".strip()
        yield OwnPort(_port(text(server, "local_port"), 1194), user, "move that under VPN > OpenVPN", addresses)


def _captive_portals(draft: Draft) -> Iterator[OwnPort]:
    zones = draft.get(_PORTALS)
    for name, zone in zones.items() if isinstance(zones, dict) else ():
        if isinstance(zone, dict) and "enable" in zone:
            first = 8000 + _port(text(zone, "zoneid"), 0)
            yield OwnPort(_port(text(zone, "listenporthttp"), first), f"captive portal {name}")
            if "httpslogin" in zone:
                yield OwnPort(_port(text(zone, "listenporthttps"), first + 1), f"captive portal {name}")


def _packages(draft: Draft) -> Iterator[OwnPort]:
    if frr.is_enabled(draft):
        yield OwnPort(179, "BGP daemon")
    elif draft.text(f"{_OPENBGPD}/asnum"):
        yield OwnPort(179, "BGP daemon", addresses=_chosen(f"{_OPENBGPD}/listenip", draft))
    if port := _port(draft.text(_STATS_PORT), 0):
        yield OwnPort(port, "HAProxy statistics", "move those under Services > HAProxy", ["127.0.0.1"])
