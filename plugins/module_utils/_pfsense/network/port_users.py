# SPDX-License-Identifier: GPL-3.0-or-later
"""Who already has a port that a forward would take: one of the firewall's own services, or an earlier forward."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from ..._model.kind import Paths
from ..._schema.draft import Draft
from ..._schema.tree import Tree, dig, text
from ..._schema.values import address_or_none
from .nat_detours import forwards, includes
from .own_ports import OPENVPN_SERVERS, OwnPort, own_ports
from .rule_fields import SLOT, words
from .sockets import addresses_at, port_ranges
from .system import VIPS, interfaces

_IPSEC, _WIREGUARD = "ipsec/phase1", "installedpackages/wireguard/tunnels/item"
UDP_PORT_PATHS: Paths = {_IPSEC: ("disabled",), _WIREGUARD: ("name", "enabled", "listenport")}


def _own_udp_ports(draft: Draft) -> Iterator[OwnPort]:
    yield OwnPort(123, "time server")
    yield from (OwnPort(port, "DHCP") for port in (67, 68, 546, 547))
    for server in draft.rows(OPENVPN_SERVERS):
        if "disable" not in server and not text(server, "protocol").upper().startswith("TCP"):
            port = text(server, "local_port")
            yield OwnPort(int(port) if port.isdecimal() else 1194, "OpenVPN server")
    if any("disabled" not in tunnel for tunnel in draft.rows(_IPSEC)):
        yield from (OwnPort(port, "IPsec") for port in (500, 4500))
    for tunnel in draft.rows(_WIREGUARD):
        if tunnel.get("enabled") != "no" and text(tunnel, "listenport").isdecimal():
            yield OwnPort(int(tunnel["listenport"]), f"WireGuard tunnel {text(tunnel, 'name')}")


def protocols_of(forward: Tree) -> list[str]:
    return [one for one in ("tcp", "udp") if one in text(forward, "protocol").lower().replace("any", "tcp/udp")]


def _destination(forward: Tree) -> str:
    return text(forward, "destination/network") or text(forward, "destination/address")


def _title(forward: Tree) -> str:
    marker = SLOT.marker(forward)
    name = words(forward)[0] if marker else text(forward, "descr")
    return f"the port forward {name or 'without a description'}" + (f" of owner {marker.owner}" if marker else "")


class PortUsers:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        # By destination and port, for the usual forward. Any other is asked each time.
        self._simple: dict[tuple[str, int], list[Tree]] = {}
        self._others: list[Tree] = []

    @cached_property
    def _own(self) -> dict[tuple[str, int], list[OwnPort]]:
        tcp = [own for found in own_ports(self._draft).values() for own in found]
        udp = [*_own_udp_ports(self._draft), *(own for own in tcp if own.also_udp)]
        found: dict[tuple[str, int], list[OwnPort]] = {}
        for protocol, ports in (("tcp", tcp), ("udp", udp)):
            for own in ports:
                found.setdefault((protocol, own.port), []).append(own)
        return found

    @cached_property
    def _firewalls_addresses(self) -> list[str]:
        """Those at which people reach the firewall itself. A virtual IP with a marker was made for something else."""
        shared = [
            text(vip, "subnet") for vip in self._draft.rows(VIPS) if vip.get("mode") == "carp" and not SLOT.marker(vip)
        ]
        return [
            address for place in (*interfaces(self._draft), *shared) for address in addresses_at(place, self._draft)
        ]

    def add_forward(self, forward: Tree) -> None:
        port, place = text(forward, "destination/port"), _destination(forward)
        if port.isdecimal() and address_or_none(place) == place and dig(forward, "destination/not") is None:
            self._simple.setdefault((place, int(port)), []).append(forward)
        else:
            self._others.append(forward)

    def own_service(self, address: str, protocol: str, port: int) -> str:
        """The service of the firewall that a forward of this would cut off, in words."""
        if address not in self._firewalls_addresses:
            return ""
        own = next((own for own in self._own.get((protocol, port), []) if own.covers(address)), None)
        return f"{protocol.upper()} port {port} of the firewall's {own.user}" if own else ""

    def forward_at(self, address: str, protocol: str, port: int) -> str:
        """A forward that takes this, in words."""
        known = (*self._simple.get((address, port), ()), *self._others)
        return next((_title(rule) for rule in known if forwards(rule, address, port, self._draft, protocol)), "")

    def own_service_under(self, forward: Tree) -> str:
        spans = list(port_ranges(text(forward, "destination/port"), self._draft))
        found = (
            self.own_service(address, protocol, port)
            for protocol, port in self._own
            if protocol in protocols_of(forward) and any(port in span for span in spans)
            for address in self._firewalls_addresses
            if forwards(forward, address, port, self._draft, protocol)
        )
        return next(filter(None, found), "")

    def forward_before(self, forward: Tree) -> str:
        """One that takes connections which this forward is meant for. Forwards for other clients can share a port."""
        place, spans = _destination(forward), list(port_ranges(text(forward, "destination/port"), self._draft))
        simple = (rule for (address, port), rules in self._simple.items() if address == place for rule in rules)
        for rule in (*simple, *self._others):
            if (
                "disabled" not in rule
                and rule.get("interface") == forward["interface"]
                and (text(rule, "ipprotocol") or "inet") == forward["ipprotocol"]
                and set(protocols_of(rule)) & set(protocols_of(forward))
                and (dig(rule, "source/any") is not None or rule.get("source") == forward["source"])
                and any(
                    one.start < other.stop and other.start < one.stop
                    for one in spans
                    for other in port_ranges(text(rule, "destination/port") or "1-65535", self._draft)
                )
                and self._covers(rule, place)
            ):
                return _title(rule)
        return ""

    def _covers(self, rule: Tree, place: str) -> bool:
        if _destination(rule) in ("", place):
            return dig(rule, "destination/not") is None
        addresses = addresses_at(place.removesuffix("ip"), self._draft) if place else []
        found = any(includes(_destination(rule), address, self._draft) for address in addresses)
        return found != (dig(rule, "destination/not") is not None)
