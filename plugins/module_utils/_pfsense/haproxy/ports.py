# SPDX-License-Identifier: GPL-3.0-or-later
"""Who may listen where: the firewall's own services first, then the frontend that is there already."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.kind import Entry
from ..._schema.draft import Draft
from ..._schema.errors import Aborted, Conflict, Displaced, Refusal
from ..network.own_ports import OwnPort, own_ports
from ..network.sockets import Socket, overlap, sockets_of
from .layout import is_active, is_shared

_Holders = dict[int, list[tuple[str, Entry]]]


def is_tenants(entry: Entry) -> bool:
    """Any other frontend was written by the operator, or in a namespace that the operator trusts."""
    return entry.source.startswith("Service/")


def _others(holders: _Holders, socket: Socket, entry: Entry) -> Iterator[tuple[str, Entry]]:
    address, port = socket
    return (
        (taken, other) for taken, other in holders.get(port, []) if other.key != entry.key and overlap(taken, address)
    )


def _held_by(address: str, port: int, holder: Entry) -> str:
    verb = "already listens on" if is_active(holder.stored) else "is disabled for now, and keeps"
    return f"the frontend {holder.key} {verb} {address} port {port}; choose another"


class Ports:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._own = own_ports(draft)
        self._taken: _Holders = {}
        # For saved frontends whose turn is yet to come, and for those that the operator has disabled.
        self._reserved: _Holders = {}
        self._expected: dict[str, Entry] = {}
        # Each frontend that took a reserved port, with the one that has to leave it.
        self._borrowed: set[tuple[str, str]] = set()

    def listening(self, entry: Entry) -> list[Socket]:
        return self._sockets(entry) if is_active(entry.stored) else []

    def firewalls(self, socket: Socket) -> OwnPort | None:
        address, port = socket
        return next((own for own in self._own.get(port, []) if own.covers(address)), None)

    def reserve(self, entry: Entry) -> None:
        self._expected[entry.key] = entry
        for address, port in self._sockets(entry):
            self._reserved.setdefault(port, []).append((address, entry))

    def take(self, entry: Entry) -> None:
        old = self._expected.pop(entry.key, None)
        for _address, port in self._sockets(old) if old else ():
            self._reserved[port] = [held for held in self._reserved[port] if held[1] is not old]
        for address, port in self.listening(entry):
            for _taken, other in _others(self._taken, (address, port), entry):
                if (other.key, entry.key) in self._borrowed and not other.source:
                    raise Aborted(
                        f"The frontend {other.key} asks for {address} port {port}, which the frontend {entry.key} "
                        "does not give up. Choose another port for one of them."
                    )
            self._taken.setdefault(port, []).append((address, entry))

    def require_free(self, entry: Entry, old: Entry | None) -> None:
        sockets, had = self.listening(entry), set(self.listening(old) if old else [])
        for socket in sorted(sockets, key=had.__contains__):
            if own := self.firewalls(socket):
                if socket not in had:
                    raise Refusal(own.objection(socket[0]))
                # The operator's may be what serves a whole site, so it is reported and left as it is.
                raise (Displaced if is_tenants(entry) else Conflict)(own.objection(socket[0]))
        for socket in sockets:
            for taken, other in _others(self._taken, socket, entry):
                if socket not in had or (not entry.source and (other.key, entry.key) in self._borrowed):
                    raise Conflict(_held_by(taken, socket[1], other))
                if other.shares_holder(entry):
                    raise Displaced(_held_by(taken, socket[1], other))
            for taken, other in _others(self._reserved, socket, entry) if socket not in had else ():
                # The frontends of one list may swap ports, and the operator may replace one that is disabled.
                yields = other.source == entry.source if is_active(other.stored) else not is_tenants(entry)
                if not yields:
                    raise Conflict(_held_by(taken, socket[1], other))
                self._borrowed.add((entry.key, other.key))

    def _sockets(self, entry: Entry) -> list[Socket]:
        return [] if is_shared(entry.stored) else sockets_of(entry.stored, self.draft)
