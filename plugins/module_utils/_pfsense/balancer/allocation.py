# SPDX-License-Identifier: GPL-3.0-or-later
"""Gives each Service its addresses. Whoever holds an address or a port keeps it; among newcomers, the first wins."""

from __future__ import annotations

import ipaddress
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from ..._model.kind import are_neighbours, namespace_of
from ..._schema.errors import Conflict, Denied, Pending, Refusal
from ..._schema.fields import suggest
from ..._schema.values import shown
from .holdings import Holding, Socket
from .pools import KnownAddresses, Pool, is_interfaces, version_of
from .wishes import Port, Wish

_POOLS = "pfsense_services_pools"


@dataclass
class Grant:
    wish: Wish
    pool: Pool
    places: list[str]
    # Of the ports that it asks for, those that it gets.
    ports: list[Port] = field(default_factory=list)


@dataclass(frozen=True)
class Firewall:
    """What the allocation asks of the config."""

    known: KnownAddresses
    # Given a place, a port and whether the Service has it already: why it cannot be served there, or "".
    port_obstacle: Callable[[Wish, str, Port, bool], str]
    # Why the firewall cannot serve anything at this place of a pool, or "".
    place_obstacle: Callable[[Pool, str], str]
    # By address, the places of the interfaces.
    own_places: Mapping[str, str]
    # Whether it is an HA secondary whose primary is down.
    lacks_primary: bool = False

    def places_of(self, addresses: Sequence[str]) -> list[str]:
        return [self.own_places.get(address, address) for address in addresses]


class Allocation:
    """`staying` are the Services that are not among the wishes, and keep what they hold."""

    def __init__(
        self,
        pools: Sequence[Pool],
        firewall: Firewall,
        held: Mapping[str, Holding],
        wishes: Sequence[Wish],
        staying: set[str],
    ) -> None:
        self._pools, self._firewall, self._held = pools, firewall, held
        self.grants: list[Grant] = []
        self.faults: list[tuple[str, Refusal]] = []
        # By Service whose entries must stay as they are, its pool.
        self.frozen: dict[str, Pool] = {}
        present = staying | {wish.source for wish in wishes}
        self._tenants: dict[str, list[str]] = {}
        self._sockets: dict[Socket, str] = {}
        for source in sorted(present & held.keys()):
            for place in held[source].places:
                self._tenants.setdefault(place, []).append(source)
            self._sockets.update(dict.fromkeys(held[source].sockets, source))
        # A name may still lead to what a Service has just given up, so that is given out last.
        self._freed = sorted({place for holding in held.values() for place in holding.places} - self._tenants.keys())
        # By place, the group of the Services that this run has put there.
        self._groups: dict[str, str] = {}
        self._shared: dict[tuple[str, int], str] = {}
        self._unused: dict[tuple[str, int], Iterator[str]] = {}
        self._next_unused: dict[tuple[str, int], str] = {}
        for wish in sorted(wishes, key=self._turn):
            self._serve(wish)

    def _turn(self, wish: Wish) -> tuple[int, bool]:
        if wish.source in self._held:
            return 0, not wish.share
        return (1 if wish.addresses else 2 if wish.shown else 3), False

    def _serve(self, wish: Wish) -> None:
        try:
            grant = self._choose(wish)
            if self._firewall.lacks_primary and not set(grant.places) <= set(self._places_of(wish)):
                raise Pending("only the primary gives out addresses, and it is down; bring it back")
        except Refusal as error:
            kept = self._as_held(wish)
            if kept and kept.pool not in asked_for(self._pools, wish, self._firewall):
                # Its ports and source ranges are meant for another network, so they must not open anything here.
                self.frozen[wish.source] = kept.pool
                self.faults.append((wish.source, Refusal(f"{error}; meanwhile it stays as it was")))
                return
            said = f"{error}; meanwhile it keeps its address" if kept else str(error)
            self.faults.append((wish.source, type(error)(said)))
            if not kept:
                return
            grant = kept
        for port in wish.ports:
            if reason := next(filter(None, (self._port_obstacle(wish, place, port) for place in grant.places)), ""):
                self.faults.append((wish.source, Conflict(reason)))
            else:
                grant.ports.append(port)
        for place in grant.places:
            self._tenants[place] = list(dict.fromkeys([*self._tenants.get(place, []), wish.source]))
            self._groups.setdefault(place, wish.group)
            self._shared.setdefault((wish.group, version_of(place)), place)
            self._sockets.update({(place, port.protocol, port.port): wish.source for port in grant.ports})
        self.grants.append(grant)

    def _places_of(self, wish: Wish) -> list[str]:
        return sorted(self._held[wish.source].places) if wish.source in self._held else []

    def _as_held(self, wish: Wish) -> Grant | None:
        """A wish that cannot be met costs a Service nothing, as long as the operator still allows what it has."""
        pool = pool_that_allows(self._pools, wish.source, self._places_of(wish))
        # One that no longer asks for a pool on request, such as a public one, must leave it.
        asked = asked_for(self._pools, wish, self._firewall)
        is_mistaken = (wish.pool or wish.addresses) and not asked
        if not pool or not (pool.automatic or pool in asked or is_mistaken):
            return None
        places = [place for place in self._places_of(wish) if version_of(place) in wish.versions]
        return Grant(wish, pool, list({version_of(place): place for place in places}.values())) if places else None

    def _choose(self, wish: Wish) -> Grant:
        requested = self._firewall.places_of(wish.addresses)
        shared = [self._shared.get((wish.group, version), "") for version in wish.versions]
        showing = self._firewall.places_of(wish.shown)
        # The backlog of a stale secondary can leave it entries at an earlier address too.
        held = sorted(self._places_of(wish), key=lambda place: place not in showing)
        liked = list(filter(None, [*shared, *held, *showing]))
        errors = []
        pools = self._candidates(wish, requested)
        for pool in sorted(
            pools, key=lambda pool: next((n for n, place in enumerate(liked) if pool.holds(place)), len(liked))
        ):
            try:
                return Grant(wish, pool, self._places_in(pool, wish, requested, liked))
            except Refusal as error:
                errors.append(error)
        raise errors[0]

    def _candidates(self, wish: Wish, requested: Sequence[str]) -> list[Pool]:
        named = [pool for pool in self._pools if pool.name == wish.pool or not wish.pool]
        if wish.pool and not named:
            usable = [pool.name for pool in self._pools if pool.allows(wish.source)]
            raise Refusal(f"there is no pool {shown(wish.pool)}; {suggest(wish.pool, usable)}")
        pools = [pool for pool in named if all(map(pool.holds, requested))]
        if not pools:
            where = f"the pool {wish.pool}" if wish.pool else f"one pool of {_POOLS}"
            asked = " and ".join(wish.addresses)
            raise Refusal(f"it asks for {asked}, which is not in {where}; ask for an address of a pool, or for none")
        if not wish.pool and not requested:
            pools = [pool for pool in pools if pool.automatic]
        allowed = [pool for pool in pools if pool.allows(wish.source)]
        if allowed:
            return allowed
        namespace = namespace_of(wish.source)
        if wish.pool or requested:
            raise Denied(f"the pool {pools[0].name} is not for the namespace {namespace}; add that to its namespaces")
        raise Denied(
            f"no automatic pool is for the namespace {namespace}; name one in the annotation service.pfsense.org/pool, "
            f"or add one to {_POOLS}"
        )

    def _places_in(self, pool: Pool, wish: Wish, requested: Sequence[str], liked: Sequence[str]) -> list[str]:
        places = []
        for version in wish.versions:
            asked = [place for place in requested if version_of(place) == version]
            try:
                options = iter(asked) if asked else self._options(pool, wish, version, liked)
                places.append(self._first_free(pool, wish, version, options))
            except Refusal:
                if asked or wish.needs_all_versions or not places:
                    raise
        return places

    def _options(self, pool: Pool, wish: Wish, version: int, liked: Sequence[str]) -> Iterator[str]:
        yield from (place for place in liked if version_of(place) == version and pool.holds(place))
        # One that asks to share has no use for an address of its own.
        if (wish.group, version) in self._shared:
            return
        yield from filter(None, [self._first_unused(pool, version)])
        others = (*self._freed, *pool.own_places)
        yield from (place for place in others if version_of(place) == version and pool.holds(place))

    def _first_unused(self, pool: Pool, version: int) -> str:
        key = pool.name, version
        if key not in self._unused:
            spans = (span for span in pool.spans if span.version == version)
            self._unused[key] = chain.from_iterable(map(self._firewall.known.others, spans))
        place = self._next_unused.get(key) or next(self._unused[key], "")
        while place in self._tenants or place in self._freed:
            place = next(self._unused[key], "")
        self._next_unused[key] = place
        return place

    def _first_free(self, pool: Pool, wish: Wish, version: int, options: Iterator[str]) -> str:
        of_ports, of_address = "", ""
        for place in options:
            if reason := self._address_obstacle(pool, wish, place):
                of_address = of_address or reason
                continue
            # At an address that it has, a port that is taken costs only that port.
            ports = () if place in self._places_of(wish) else wish.ports
            reason = next(filter(None, (self._port_obstacle(wish, place, port) for port in ports)), "")
            if not reason:
                return place
            of_ports = of_ports or reason
        if of_ports or (of_address and (wish.addresses or not pool.spans or self._first_unused(pool, version))):
            raise Conflict(of_ports or of_address)
        if shared := self._shared.get((wish.group, version)):
            raise Conflict(f"the Services that it shares with have {shared}, which is not in {pool.name}; use one pool")
        if not pool.has_version(version):
            raise Refusal(
                f"the pool {pool.name} has no IPv{version} address; add some, or change the Service's families"
            )
        raise Conflict(
            f"the pool {pool.name} has no free IPv{version} address; widen it, or let Services share one with the "
            "annotation service.pfsense.org/share"
        )

    def _address_obstacle(self, pool: Pool, wish: Wish, place: str) -> str:
        is_held = place in self._places_of(wish)
        if is_interfaces(place):
            return "" if is_held else self._firewall.place_obstacle(pool, place)
        others = [source for source in self._tenants.get(place, []) if source != wish.source]
        if others and self._groups.get(place, wish.group if is_held else "") != wish.group:
            if not are_neighbours(others[0], wish.source):
                return f"a Service of another namespace has {place}; ask for another address"
            return f"{others[0]} has {place}; ask for another, or give both the same service.pfsense.org/share"
        if not is_held and not others and (user := self._firewall.known.user_of(ipaddress.ip_address(place))):
            return f"{place} is taken by {user}; ask for another address"
        return "" if is_held else self._firewall.place_obstacle(pool, place)

    def _port_obstacle(self, wish: Wish, place: str, port: Port) -> str:
        holder = self._sockets.get((place, port.protocol, port.port))
        if holder and holder != wish.source:
            who = holder if are_neighbours(holder, wish.source) else "a Service of another namespace"
            return f"{who} has {port.protocol.upper()} port {port.port} on that address; choose another port"
        return self._firewall.port_obstacle(wish, place, port, bool(holder))


def asked_for(pools: Sequence[Pool], wish: Wish, firewall: Firewall) -> list[Pool]:
    if wish.pool:
        return [pool for pool in pools if pool.name == wish.pool]
    requested = firewall.places_of(wish.addresses)
    return [pool for pool in pools if (all(map(pool.holds, requested)) if requested else pool.automatic)]


def pool_that_allows(pools: Sequence[Pool], source: str, places: Sequence[str]) -> Pool | None:
    return next((pool for pool in pools if places and pool.allows(source) and all(map(pool.holds, places))), None)
