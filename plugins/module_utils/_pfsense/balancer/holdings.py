# SPDX-License-Identifier: GPL-3.0-or-later
"""Which Service holds which address and port. The entries that serve it are the only record of that."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ..._model.marker import Marker
from ..._schema.draft import Draft
from ..._schema.tree import Tree, rows, text
from ..._schema.values import address_or_none, address_order, is_unroutable
from ..haproxy.layout import FRONTEND_SLOT, FRONTENDS
from ..network.nat_detours import FORWARDS
from ..network.rule_fields import SLOT, words
from ..network.sockets import listener_address, literal
from ..network.system import IPV6_ALLOWED, VIPS
from ..network.virtual_ips import VIRTUAL_IP_SERVICE
from .pools import is_interfaces, version_of
from .wishes import is_pooled

# A place, a protocol and a port.
Socket = tuple[str, str, int]
_DECIDED = "load_balancers"


@dataclass
class Holding:
    places: set[str] = field(default_factory=set)
    sockets: set[Socket] = field(default_factory=set)


def holdings(draft: Draft, owner: str, scope: str | None = None) -> dict[str, Holding]:
    """By Service."""
    found: dict[str, Holding] = {}

    def note(marker: Marker | None, written: str, protocol: str = "", port: str = "") -> None:
        place = address_or_none(written) or (written if is_interfaces(written) else "")
        if place and marker and marker.is_of(owner, scope) and marker.source.startswith("Service/"):
            holding = found.setdefault(marker.source, Holding())
            holding.places.add(place)
            holding.sockets.update([(place, protocol, int(port))] if port.isdecimal() else [])

    for vip in draft.rows(VIPS):
        note(SLOT.marker(vip), text(vip, "subnet"))
    for frontend in draft.rows(FRONTENDS):
        if is_pooled(text(frontend, "name"), marker := FRONTEND_SLOT.marker(frontend)):
            for row in rows(frontend, "a_extaddr/item"):
                note(marker, listener_address(row), "tcp", text(row, "extaddr_port"))
    for forward in draft.rows(FORWARDS):
        if is_pooled(words(forward)[0], marker := SLOT.marker(forward)):
            note(marker, _place_of(forward), text(forward, "protocol"), text(forward, "destination/port"))
    return found


def decide(draft: Draft, places: Mapping[str, Iterable[str]]) -> None:
    """Notes where these Services are after this run. One that is nowhere has no places."""
    draft.decided.setdefault(_DECIDED, {}).update(places)


def served(draft: Draft, owner: str) -> dict[str, list[str]]:
    """By Service that has a place, its addresses. One that it leaves in this run is not among them."""
    places = {source: holding.places for source, holding in holdings(draft, owner).items()}
    places |= draft.decided.get(_DECIDED, {})
    return {
        source: sorted(filter(None, (address_at(place, draft) for place in own)), key=address_order)
        for source, own in places.items()
        if own
    }


def _place_of(forward: Tree) -> str:
    named = text(forward, "destination/address") or text(forward, "destination/network")
    if not named.endswith("ip"):
        return named
    return named.removesuffix("ip") + ("_ipv6" if forward.get("ipprotocol") == "inet6" else "_ipv4")


def address_at(place: str, draft: Draft) -> str:
    """Empty for an interface whose address the config does not hold, unless a live firewall has told it."""
    running = draft.status(VIRTUAL_IP_SERVICE.name).details.get("addresses") or {}
    address = address_or_none(literal(place, draft)) or address_or_none(text(running, place))
    # On PPPoE, pfSense tells a link-local address where there is no other.
    return address if address and not is_unroutable(address) else ""


def lack_of_address(place: str, draft: Draft) -> str:
    """Why an interface's own address cannot be given out, or ""."""
    if version_of(place) == 6 and not draft.has(IPV6_ALLOWED):
        return "IPv6 is not allowed on the firewall; allow it under System > Advanced > Networking"
    if draft.status(VIRTUAL_IP_SERVICE.name).state and not address_at(place, draft):
        interface = place.rpartition("_ipv")[0]
        return f"{interface} has no IPv{version_of(place)} address at present; see Status > Interfaces"
    return ""
