# SPDX-License-Identifier: GPL-3.0-or-later
"""Asks the machines on one link who has an address, and listens for who advertises it by VRRP."""

from __future__ import annotations

import ipaddress
import select
import socket
import struct
import time
from collections.abc import Iterator
from typing import Any

_ARP, _ARP_REPLY = 0x0806, 2
_SOLICITATION, _ADVERTISEMENT, _OWN_MAC_OPTION, _TARGET_MAC_OPTION = 135, 136, 1, 2
_VRRP, _VRRP_HEADER = 112, 8
_ROUNDS, _ROUND_SECONDS = 3, 0.15


def _received(channel: socket.socket, seconds: float) -> Iterator[tuple[bytes, Any]]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if select.select([channel], [], [], max(deadline - time.monotonic(), 0))[0]:
            yield channel.recvfrom(2048)


def _raw_socket(version: int, protocol: int, interface: str) -> socket.socket:
    channel = socket.socket(socket.AF_INET if version == 4 else socket.AF_INET6, socket.SOCK_RAW, protocol)
    channel.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())
    return channel


def who_has(addresses: list[str], interface: str, own_mac: str) -> dict[str, set[str]]:
    """By address, all of one family, the MAC addresses that answer for it."""
    ask = _solicit if ":" in addresses[0] else _ask_by_arp
    packed = {ipaddress.ip_address(address).packed: address for address in addresses}
    found: dict[str, set[str]] = {address: set() for address in addresses}
    for address, mac in ask(list(packed), interface, bytes.fromhex(own_mac.replace(":", ""))):
        if address in packed:
            found[packed[address]].add(mac.hex(":"))
    return found


def _ask_by_arp(addresses: list[bytes], interface: str, own_mac: bytes) -> Iterator[tuple[bytes, bytes]]:
    # With no sender address it is a probe (RFC 5227), which changes nobody's cache.
    request = struct.pack("!HHBBH", 1, 0x0800, 6, 4, 1) + own_mac + bytes(4 + 6)
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as channel:
        channel.bind((interface, _ARP))
        for _round in range(_ROUNDS):
            for address in addresses:
                channel.sendto(request + address, (interface, _ARP, 0, 0, b"\xff" * 6))
            for packet, _sender in _received(channel, _ROUND_SECONDS):
                if packet[6:8] == struct.pack("!H", _ARP_REPLY):
                    yield packet[14:18], packet[8:14]


def _solicit(addresses: list[bytes], interface: str, own_mac: bytes) -> Iterator[tuple[bytes, bytes]]:
    with _raw_socket(6, socket.IPPROTO_ICMPV6, interface) as channel:
        channel.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_HOPS, 255)
        for _round in range(_ROUNDS):
            for address in addresses:
                group = ipaddress.IPv6Address("ff02::1:ff00:0") + int.from_bytes(address[-3:], "big")
                request = bytes([_SOLICITATION]) + bytes(7) + address + bytes([_OWN_MAC_OPTION, 1]) + own_mac
                channel.sendto(request, (str(group), 0, 0, socket.if_nametoindex(interface)))
            for packet, _sender in _received(channel, _ROUND_SECONDS):
                if packet[0] == _ADVERTISEMENT and packet[24:25] == bytes([_TARGET_MAC_OPTION]):
                    yield packet[8:24], packet[26:32]


def adverts(vip: str, interface: str, seconds: float) -> Iterator[tuple[str, int]]:
    """The sender and the router id of each advert for the VIP, as it comes."""
    address, index = ipaddress.ip_address(vip), socket.if_nametoindex(interface)
    size = len(address.packed)
    with _raw_socket(address.version, _VRRP, interface) as channel:
        if address.version == 4:
            membership = socket.inet_aton("224.0.0.18") + bytes(4) + struct.pack("i", index)
            channel.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        else:
            membership = ipaddress.IPv6Address("ff02::12").packed + struct.pack("I", index)
            channel.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP, membership)
        for packet, sender in _received(channel, seconds):
            # Only IPv4 comes with its header.
            advert = packet[(packet[0] & 0x0F) * 4 :] if address.version == 4 else packet
            if address.packed in (advert[at : at + size] for at in range(_VRRP_HEADER, len(advert), size)):
                yield sender[0].partition("%")[0], advert[1]
