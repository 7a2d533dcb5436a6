# SPDX-License-Identifier: GPL-3.0-or-later
"""What needs a virtual IP, and so keeps it from being removed."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator, Mapping

from ..._model.kind import Paths
from ..._schema.draft import Draft
from ..._schema.tree import Tree, rows, text
from ..._schema.values import address_or_none
from ..haproxy.layout import FRONTENDS, SECTION
from .nat_detours import FORWARDS, ONE_TO_ONE, OUTBOUND
from .own_ports import OPENVPN_SERVERS
from .subnets import attached, fixed_addresses
from .system import VIPS, interfaces

_GATEWAYS, _HAPROXY_CARP = "gateways/gateway_item", f"{SECTION}/carpdev"
# By list: what an entry is called, and the fields in which it may name a VIP, by address or as _vip<uniqid>.
_REFERRERS = {
    FORWARDS: ("port forward", ("destination/address", "destination/network")),
    OUTBOUND: ("outbound NAT rule", ("target", "targetip")),
    ONE_TO_ONE: ("1:1 NAT rule", ("external",)),
    OPENVPN_SERVERS: ("OpenVPN server", ("interface", "ipaddr")),
    "openvpn/openvpn-client": ("OpenVPN client", ("interface", "ipaddr")),
    "ipsec/phase1": ("IPsec tunnel", ("interface",)),
}
USER_PATHS: Paths = {
    **{
        path: ("descr", "description", *(field.partition("/")[0] for field in fields))
        for path, (_noun, fields) in _REFERRERS.items()
    },
    _GATEWAYS: ("name", "interface", "gateway"),
    _HAPROXY_CARP: None,
}


def vip_address(tree: Tree) -> str:
    return address_or_none(text(tree, "subnet")) or text(tree, "subnet")


def listen_address(row: Tree) -> str:
    """The literal address of a frontend's listener, or "" if it names an interface."""
    key = text(row, "extaddr")
    return address_or_none(text(row, "extaddr_custom") if key in ("", "custom") else key.partition("_ipv")[0]) or ""


def _references(draft: Draft) -> Iterator[tuple[str, str]]:
    for path, (noun, fields) in _REFERRERS.items():
        for tree in draft.rows(path):
            name = text(tree, "descr") or text(tree, "description") or "without a description"
            yield from ((text(tree, field), f"the {noun} {name}") for field in fields)
    for tree in draft.rows(VIPS):
        yield text(tree, "interface"), f"the IP alias {vip_address(tree)}"
    for tree in draft.rows(FRONTENDS):
        for row in rows(tree, "a_extaddr/item"):
            yield listen_address(row) or text(row, "extaddr").partition("_ipv")[0], f"the frontend {text(tree, 'name')}"
    yield draft.text(_HAPROXY_CARP), "HAProxy's CARP monitor"


def _gateways(draft: Draft) -> Iterator[tuple[str, str]]:
    """A gateway outside its interface's own subnet is reached through a VIP."""
    for gateway in draft.rows(_GATEWAYS):
        key, literal = text(gateway, "interface"), address_or_none(text(gateway, "gateway"))
        if not literal:
            continue
        address = ipaddress.ip_address(literal)
        if any(address in own.network for own in fixed_addresses(interfaces(draft).get(key, {}))):
            continue
        ways = (attached(tree, "subnet", "subnet_bits") for tree in draft.rows(VIPS) if tree.get("interface") == key)
        first = next((way for way in ways if way and address in way.network), None)
        if first:
            yield str(first.ip), f"the gateway {text(gateway, 'name')}"


def users(draft: Draft) -> Mapping[str, str]:
    by_id = {f"_vip{text(tree, 'uniqid')}": vip_address(tree) for tree in draft.rows(VIPS)}
    found = (*_references(draft), *_gateways(draft))
    return {by_id.get(name) or address_or_none(name.partition("/")[0]) or "": user for name, user in found}
