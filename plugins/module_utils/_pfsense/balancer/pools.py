# SPDX-License-Identifier: GPL-3.0-or-later
"""The pools of addresses, and the addresses that are already somebody's."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..._model.kind import Paths, namespace_of
from ..._schema.draft import Draft
from ..._schema.errors import Aborted, Refusal
from ..._schema.fields import Field, Table, Values
from ..._schema.tree import Tree, rows, text
from ..._schema.values import BOOL, NAME, WORDS, Type, is_unroutable, list_of, parse_text, shown
from ..haproxy.layout import FRONTEND_SLOT, FRONTENDS
from ..network.nat_detours import FORWARDS, ONE_TO_ONE
from ..network.rule_fields import SLOT
from ..network.sockets import listener_address
from ..network.subnets import fixed_addresses
from ..network.system import VIPS, interface_key, interfaces
from .wishes import is_pooled

_DHCP_SERVERS = {"dhcpd": "ipaddr", "dhcpdv6": "ipaddrv6"}
_GATEWAYS = "gateways/gateway_item"
POOL_READS: Paths = {
    **{path: ("enable", "range", "pool/range", f"staticmap/{key}") for path, key in _DHCP_SERVERS.items()},
    _GATEWAYS: ("name", "gateway"),
}
_Address = ipaddress.IPv4Address | ipaddress.IPv6Address


class Span(NamedTuple):
    version: int
    first: int
    last: int

    def holds(self, address: _Address) -> bool:
        return address.version == self.version and self.first <= int(address) <= self.last

    def at(self, number: int) -> _Address:
        return ipaddress.IPv4Address(number) if self.version == 4 else ipaddress.IPv6Address(number)


def span_of(written: str) -> Span | None:
    """An address, `first-last` or a network. None for any other text."""
    with suppress(ValueError):
        if "/" in written:
            network = ipaddress.ip_network(written, strict=False)
            return Span(network.version, int(network[0]), int(network[-1]))
        start, _dash, end = written.partition("-")
        first, last = ipaddress.ip_address(start.strip()), ipaddress.ip_address((end or start).strip())
        if first.version == last.version and int(first) <= int(last):
            return Span(first.version, int(first), int(last))
    return None


def _parse_pool_item(value: Any) -> str:
    written = parse_text(value)
    span = span_of(written)
    if not span and not re.fullmatch(r"[A-Za-z]\w*", written):
        forms = "192.0.2.200, 192.0.2.200-192.0.2.220, 192.0.2.192/27 or an interface's name"
        raise Refusal(f"{shown(value)} is no address, range or network; write one such as {forms}")
    if span and any(is_unroutable(str(span.at(number))) for number in (span.first, span.last)):
        raise Refusal(
            f"{shown(value)} is loopback, link-local, multicast or unspecified; use addresses of your network"
        )
    return written


POOL = Table(
    Field("name", NAME),
    Field("interface", WORDS, needed=True),
    Field("addresses", list_of(Type({"type": "str"}, _parse_pool_item)), needed=True),
    Field("namespaces", list_of(NAME)),
    Field("automatic", BOOL, default=True),
    Field("pass_rule", BOOL),
    identity=["name"],
)


@dataclass(frozen=True)
class Pool:
    """A place is a literal address, or a word such as `wan_ipv4` for an interface's own."""

    name: str
    interface: str
    spans: tuple[Span, ...]
    own_places: tuple[str, ...]
    namespaces: tuple[str, ...]
    automatic: bool
    pass_rule: bool

    def allows(self, source: str) -> bool:
        return not self.namespaces or namespace_of(source) in self.namespaces

    def holds(self, place: str) -> bool:
        if is_interfaces(place):
            return place in self.own_places
        return any(span.holds(ipaddress.ip_address(place)) for span in self.spans)

    def has_version(self, version: int) -> bool:
        return version in (*(span.version for span in self.spans), *map(version_of, self.own_places))


def is_interfaces(place: str) -> bool:
    return "_ipv" in place


def version_of(place: str) -> int:
    return 6 if ":" in place or place.endswith("_ipv6") else 4


def read_pools(given: Iterable[Values], draft: Draft) -> list[Pool]:
    pools = []
    for values in given:
        try:
            pools.append(_pool(POOL.complete(values), draft))
        except Refusal as error:
            raise Aborted(f"The pool {values['name']} of pfsense_services_pools is not valid: {error}.") from None
    for index, pool in enumerate(pools):
        for other in pools[:index]:
            if set(pool.own_places) & set(other.own_places) or any(
                one.version == two.version and one.first <= two.last and two.first <= one.last
                for one in pool.spans
                for two in other.spans
            ):
                problem = f"The pools {other.name} and {pool.name} of pfsense_services_pools overlap."
                raise Aborted(problem, "Give each address to one of them.")
    return pools


def _pool(values: Values, draft: Draft) -> Pool:
    key = interface_key(values["interface"], draft)
    interface = interfaces(draft)[key]
    spans, own_places = [], []
    for written in values["addresses"]:
        if span := span_of(written):
            spans.append(span)
        elif interface_key(written, draft) != key:
            raise Refusal(f"the address of {written} is not on its interface {key}; make a pool for each interface")
        else:
            own_places = [f"{key}_ipv{n}" for n, field in ((4, "ipaddr"), (6, "ipaddrv6")) if interface.get(field)]
    for other_key, other in interfaces(draft).items():
        for own in fixed_addresses(other) if other_key != key else ():
            if any(span.at(end) in own.network for span in spans for end in (span.first, span.last)):
                raise Refusal(f"it has addresses of {own.network}, which is on {other_key}; make that its interface")
    flags = (bool(values.get(option)) for option in ("automatic", "pass_rule"))
    return Pool(values["name"], key, tuple(spans), tuple(own_places), tuple(values.get("namespaces", ())), *flags)


class KnownAddresses:
    """What no Service may be given. The virtual IPs of this scope are not among them."""

    def __init__(self, draft: Draft, owner: str, scope: str, in_cluster: Iterable[tuple[str, str]]) -> None:
        self._single: dict[tuple[int, int], str] = {}
        self._ranges: list[tuple[Span, str]] = []
        known = (*_of_firewall(draft, owner, scope), *_of_dhcp(draft), *_of_partner(draft, owner, scope), *in_cluster)
        for written, user in known:
            span = span_of(written)
            if span and span.first == span.last:
                self._single.setdefault((span.version, span.first), user)
            elif span:
                self._ranges.append((span, user))

    def user_of(self, address: _Address) -> str:
        in_range = (user for span, user in self._ranges if span.holds(address))
        return self._single.get((address.version, int(address))) or next(in_range, "")

    def others(self, span: Span) -> Iterator[str]:
        """The span's other addresses, in order. A range is passed in one step, as one of IPv6 can be vast."""
        number = span.first
        while number <= span.last:
            address = span.at(number)
            ends = [known.last for known, _user in self._ranges if known.holds(address)]
            if not ends and (span.version, number) not in self._single:
                yield str(address)
            number = max(ends, default=number) + 1


def _of_firewall(draft: Draft, owner: str, scope: str) -> Iterator[tuple[str, str]]:
    for key, interface in interfaces(draft).items():
        for own in fixed_addresses(interface):
            yield str(own.ip), f"the interface {key}"
            if own.network.num_addresses > 2:
                yield str(own.network[0]), f"the network {own.network} itself"
            if own.network.num_addresses > 2 and own.version == 4:
                yield str(own.network[-1]), f"broadcasts on {own.network}"
    ours = set()
    for vip in draft.rows(VIPS):
        marker, address = SLOT.marker(vip), text(vip, "subnet")
        if marker and marker.is_of(owner, scope) and marker.source.startswith("Service/"):
            ours.add(address)
            continue
        bits = f"/{text(vip, 'subnet_bits')}" if vip.get("type") == "network" else ""
        yield address + bits, "a virtual IP" + (f" of owner {marker.owner}" if marker else "")
    for rule in draft.rows(ONE_TO_ONE):
        yield text(rule, "external") + _inner_size(rule, draft), "a 1:1 NAT rule"
    yield from ((text(gateway, "gateway"), f"the gateway {text(gateway, 'name')}") for gateway in draft.rows(_GATEWAYS))
    # A routed address works with no virtual IP.
    named = [
        (text(rule, "destination/address"), "a port forward") for rule in draft.rows(FORWARDS) if not SLOT.marker(rule)
    ]
    for frontend in draft.rows(FRONTENDS):
        if not is_pooled(text(frontend, "name"), FRONTEND_SLOT.marker(frontend)):
            user = f"the frontend {text(frontend, 'name')}"
            named += [(listener_address(row), user) for row in rows(frontend, "a_extaddr/item")]
    yield from ((address, user) for address, user in named if address not in ours and "/" not in address)


def _of_partner(draft: Draft, owner: str, scope: str) -> Iterator[tuple[str, str]]:
    partner = draft.snapshot.partner
    for written, user in _of_firewall(partner.config, owner, scope) if partner and partner.config else ():
        yield written, f"{user} on the other node of the HA pair"


def _inner_size(rule: Tree, draft: Draft) -> str:
    """The external range of a 1:1 NAT rule is as large as its internal one."""
    _address, slash, bits = text(rule, "source/address").partition("/")
    for own in fixed_addresses(interfaces(draft).get(text(rule, "source/network"), {})):
        if (own.version == 6) == (":" in text(rule, "external")):
            return f"/{own.network.prefixlen}"
    return slash + bits


def _of_dhcp(draft: Draft) -> Iterator[tuple[str, str]]:
    for path, key in _DHCP_SERVERS.items():
        servers = draft.get(path)
        for name, server in servers.items() if isinstance(servers, dict) else ():
            for pool in (server, *rows(server, "pool")) if isinstance(server, dict) and "enable" in server else ():
                yield f"{text(pool, 'range/from')}-{text(pool, 'range/to')}", f"the DHCP range of {name}"
            yield from ((text(mapping, key), "a DHCP mapping") for mapping in rows(server, "staticmap"))
