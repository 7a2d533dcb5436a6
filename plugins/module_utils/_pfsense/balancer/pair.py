# SPDX-License-Identifier: GPL-3.0-or-later
"""Pools on an HA pair. Only the primary can make a virtual IP, so it alone gives out addresses."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from ..._model.request import Skip
from ..._schema.draft import Draft
from ..._schema.errors import Conflict, Pending, Refusal, Unneeded
from .allocation import Firewall, Grant, asked_for, pool_that_allows
from .holdings import Holding
from .pools import Pool, version_of
from .wishes import Wish

_NO_ADDRESS = "the primary gives it no address"
_STAYS = "it stays for as long as the primary keeps it"


def lacks_primary(draft: Draft) -> bool:
    partner = draft.snapshot.partner
    return bool(partner and partner.is_primary and not partner.config)


def verdicts(held: Mapping[str, Holding], unread: Collection[str]) -> Iterator[Skip]:
    """For the Services that have gone. The primary's deletion guard has seen all their entries, so it decides."""
    for source in sorted(unread):
        if source in held and held[source].sockets:
            yield Skip("pending", _STAYS, source)
        else:
            yield Skip("ignored", _NO_ADDRESS, source)


class AsOnPrimary:
    """In place of an allocation: each Service gets the addresses and ports that it has in `held`, and no others."""

    def __init__(
        self, pools: Sequence[Pool], firewall: Firewall, held: Mapping[str, Holding], wishes: Sequence[Wish]
    ) -> None:
        self.grants: list[Grant] = []
        self.faults: list[tuple[str, Refusal]] = []
        self.frozen: dict[str, Pool] = {}
        for wish in wishes:
            sockets = held.get(wish.source, Holding()).sockets
            by_version = {version_of(place): place for place, _protocol, _port in sorted(sockets)}
            places = [by_version[version] for version in wish.versions if version in by_version]
            if not (pool := pool_that_allows(pools, wish.source, places)):
                self.faults.append((wish.source, Unneeded(_NO_ADDRESS)))
                continue
            if pool not in asked_for(pools, wish, firewall):
                self.frozen[wish.source] = pool
                self.faults.append((wish.source, Pending(_STAYS)))
                continue
            self.grants.append(grant := Grant(wish, pool, places))
            for port in (port for port in wish.ports if (places[0], port.protocol, port.port) in sockets):
                if reason := next(filter(None, (firewall.port_obstacle(wish, one, port, True) for one in places)), ""):
                    self.faults.append((wish.source, Conflict(reason)))
                else:
                    grant.ports.append(port)
