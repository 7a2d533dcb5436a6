# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether anything but this scope's load balancers stands in the way of a Service's port."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress

from ..._model.marker import Marker
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.fields import Values
from ..._schema.tree import text
from ..haproxy.frontends import LISTENER
from ..haproxy.layout import FRONTEND_SLOT, FRONTENDS, is_active, is_shared
from ..network.nat_detours import FORWARDS
from ..network.own_ports import own_ports
from ..network.port_users import PortUsers
from ..network.rule_fields import SLOT, words
from ..network.sockets import listener_address, literal, overlap, sockets_of
from .pools import is_interfaces
from .wishes import Port

_FORWARD_INSTEAD = "annotate the Service with service.pfsense.org/mode: forward"


class FreePorts:
    """`stays` says by its name and marker whether a saved entry counts. `reserved` are listeners yet to be made."""

    def __init__(
        self, draft: Draft, stays: Callable[[str, Marker | None], bool], reserved: Iterable[Values], no_proxy: str
    ) -> None:
        self._draft, self._no_proxy, self._own = draft, no_proxy, own_ports(draft)
        self._users = PortUsers(draft)
        for forward in draft.rows(FORWARDS):
            if stays(words(forward)[0], SLOT.marker(forward)):
                self._users.add_forward(forward)
        self._listeners: dict[int, list[tuple[str, str]]] = {}
        for frontend in draft.rows(FRONTENDS):
            name, marker = text(frontend, "name"), FRONTEND_SLOT.marker(frontend)
            # One of ours that the operator has disabled keeps its port.
            if not is_shared(frontend) and (is_active(frontend) or marker) and stays(name, marker):
                for address, port in sockets_of(frontend, draft):
                    self._listeners.setdefault(port, []).append((address, f"the frontend {name}"))
        for listener in reserved:
            with suppress(Refusal):
                values = LISTENER.complete(LISTENER.parse(listener))
                address = literal(listener_address(LISTENER.write(values, {}, draft)), draft)
                self._listeners.setdefault(values["port"], []).append((address, "pfsense_ingress_create_frontends"))

    def obstacle(self, place: str, port: Port, is_held: bool) -> str:
        """The cause and the remedy; empty if the port is free."""
        address, what = literal(place, self._draft), f"{port.protocol.upper()} port {port.port}"
        if user := self._users.forward_at(address, port.protocol, port.port):
            return f"{user} takes {what}; choose another port, or remove that forward"
        if port.mode == "forward" and (user := self._users.own_service(address, port.protocol, port.port)):
            return f"it would take {user}; choose another port, or a pool with addresses of its own"
        if port.mode == "proxy":
            if self._no_proxy:
                return f"{self._no_proxy}, or {_FORWARD_INSTEAD}"
            if own := next((own for own in self._own.get(port.port, []) if own.covers(address)), None):
                remedies = ["choose another port", own.remedy, "" if is_interfaces(place) else _FORWARD_INSTEAD]
                return f"{what} belongs to the firewall's {own.user}; {', or '.join(filter(None, remedies))}"
        # A forward on an address of its own takes nothing from a frontend that listens everywhere.
        is_near = overlap if port.mode == "proxy" or is_interfaces(place) else str.__eq__
        listeners = self._listeners.get(port.port, []) if port.protocol == "tcp" and not is_held else []
        user = next((user for other, user in listeners if is_near(other, address)), "")
        return f"{user} has {what}; choose another port" if user else ""
