# SPDX-License-Identifier: GPL-3.0-or-later
"""The cluster's ingress controllers: which objects each one takes, and which frontends it has."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import cast

from ...module_utils._model.kind import is_solver
from ...module_utils._model.marker import digest
from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import first_few, shown
from .._kube.sources.record import Record
from .exposed import Exposed, ingress_class, is_gateway_route, on_gateways
from .service_backends import unique_name


@dataclass(frozen=True, eq=False)
class Controller:
    """An item of pfsense_ingress_controllers. The one that the other variables describe has no name."""

    name: str = ""
    classes: Sequence[str] = ()
    default: bool = False
    gateways: Sequence[str] = ()
    gateway_classes: Sequence[str] = ()
    frontends: Sequence[str] = ()
    allowed_frontends: Sequence[str] = ()
    service: str = ""
    host_ports: bool = False
    node_selector: str = ""
    port: str = "80"
    tls_port: str = "443"
    backend: str = ""
    tls_backend: str = ""
    # Unset, it follows from the port.
    tls: bool | None = None
    ca: str = ""
    server_name: str = ""
    proxy_protocol: str = ""
    # Its routes go to their Gateways' own addresses. `backend` is then how their backends' names start.
    by_gateway: bool = False

    @property
    def makes_backends(self) -> bool:
        return bool(self.service or self.host_ports or self.by_gateway)

    @property
    def takes_the_rest(self) -> bool:
        return not (self.classes or self.default or self.gateways or self.gateway_classes)

    @property
    def all_frontends(self) -> list[str]:
        return [*self.frontends, *self.allowed_frontends]

    def setting(self, option: str) -> str:
        """Where the operator sets this option, for a message."""
        return f"{option} of the controller {self.name}" if self.name else f"pfsense_ingress_{option}"


class Controllers(list[Controller]):
    def __init__(self, settings: Values) -> None:
        items, created = settings["controllers"], created_types(settings)
        # A frontend that one controller names is no default for the others.
        spoken_for = {
            name for item in items for key in ("frontends", "allowed_frontends") for name in item.get(key, [])
        }
        defaults = settings["frontends"] or [
            name for name in created if name not in spoken_for and name not in settings["allowed_frontends"]
        ]
        shared = {"frontends": defaults, "allowed_frontends": settings["allowed_frontends"]}
        super().__init__(_listed(item, shared, settings["owner"]) for item in items)
        unnamed = _unnamed(settings, shared, "https" in created.values())
        if not items or ((unnamed.backend or unnamed.by_gateway) and not any(one.takes_the_rest for one in self)):
            self.append(unnamed)
        self._rest = next((one for one in self if one.takes_the_rest), None)

    def require_complete(self, allowed_backends: list[str]) -> None:
        for controller in self:
            if controller.name and not controller.all_frontends:
                raise EdgeError(
                    f"The controller {controller.name} has no frontend. Give it frontends, or set "
                    "pfsense_ingress_frontends."
                )
        if not any(controller.all_frontends for controller in self):
            raise EdgeError(
                "The proxy has no frontend. Name existing ones in pfsense_ingress_frontends, or describe new ones in "
                "pfsense_ingress_create_frontends."
            )
        if not allowed_backends and not any(controller.backend for controller in self):
            raise EdgeError(
                "The proxy has no backend. Name an existing one in pfsense_ingress_backend, or the ingress "
                "controller's Service in pfsense_ingress_controller_service."
            )

    def of_gateway(self, gateway: str, gateway_class: str) -> Controller | None:
        by_class = (one for one in self if gateway_class in one.gateway_classes)
        return next((one for one in self if gateway in one.gateways), None) or next(by_class, self._rest)

    def may_take(self, gateway: str, gateway_class: str) -> bool:
        """Whether one could take this Gateway's routes. What is not known of the Gateway is empty."""
        could_be_of_a_class = not gateway_class and any(one.gateway_classes for one in self)
        return not gateway or could_be_of_a_class or self.of_gateway(gateway, gateway_class) is not None

    def shares(self, item: Exposed) -> Iterator[tuple[Controller, Exposed]]:
        """The controllers that serve the object, in their order, each with its part of it."""
        record = item.record
        if not is_gateway_route(record):
            if controller := _of_class(record, self):
                yield controller, item
            return
        for controller in self:
            own = [one for one in item.attachments if self._has(controller, one["gateway"], one["gateway_class"])]
            undecided = (self._has(controller, one["gateway"], one["gateway_class"]) for one in record["undecided"])
            awaited = item.awaited if any(undecided) else []
            if own or awaited:
                yield controller, replace(on_gateways(record, own), awaited=awaited)

    def _has(self, controller: Controller, gateway: str, gateway_class: str) -> bool:
        return self.of_gateway(gateway, gateway_class) is controller


def _of_class(record: Record, controllers: list[Controller]) -> Controller | None:
    """The one that takes this Ingress or Traefik route."""
    name, is_unset = ingress_class(record), not cast(Values, record)["ingress_class"]
    by_class = (one for one in controllers if name in one.classes)
    by_default = (one for one in controllers if one.default and is_unset)
    return next(chain(by_class, by_default, (one for one in controllers if one.takes_the_rest)), None)


def service_of(record: Record, settings: Values) -> str:
    """The Service of that controller as namespace/name, if it has one. This needs only two of the settings."""
    controller = _of_class(record, [Controller(**item) for item in settings["controllers"]])
    return controller.service if controller else str(settings["controller_service"])


def created_types(settings: Values) -> dict[str, str]:
    """By name, the type of each parent frontend that the run makes."""
    parents = (frontend for frontend in settings["create_frontends"] if not frontend.get("parent"))
    return {str(frontend.get("name")): str(frontend.get("type") or "http") for frontend in parents}


def _listed(item: Values, shared: Values, owner: str) -> Controller:
    controller = Controller(**(item if item.get("frontends") else {**shared, **item, "frontends": shared["frontends"]}))
    if controller.backend == controller.tls_backend == "" and not controller.makes_backends:
        controller = replace(controller, by_gateway=True)
    if not controller.makes_backends:
        return replace(controller, backend=controller.backend or controller.tls_backend)
    stem = f"{owner[:40]}-{controller.name[:30]}-{digest(owner, 'controller', controller.name)}"
    return replace(
        controller,
        backend=controller.backend or stem,
        tls_backend=controller.tls_backend or f"{stem}-tls",
        tls=True if controller.ca or controller.server_name else controller.tls,
    )


def _unnamed(settings: Values, shared: Values, has_sni_frontend: bool) -> Controller:
    owner, service = settings["owner"], settings["controller_service"]
    backend, tls_backend = settings["backend"], settings["tls_backend"]
    if service:
        backend = backend or unique_name(owner, "ingress")
        tls_backend = tls_backend or (unique_name(owner, "ingress-tls") if has_sni_frontend else "")
    controller = Controller(
        **shared,
        service=service,
        port=settings["controller_port"],
        tls_port=settings["controller_tls_port"],
        backend=backend or tls_backend,
        tls_backend=tls_backend,
        proxy_protocol=settings["proxy_protocol"],
    )
    if controller.backend or not settings["gateways"]:
        return controller
    return replace(controller, gateways=settings["gateways"], by_gateway=True, backend=unique_name(owner, "gateways"))


def untaken(record: Record) -> str:
    """Why no controller takes this Ingress or Traefik route."""
    name = ingress_class(record)
    if name:
        return f"no controller has the class {name}; add it to one in pfsense_ingress_controllers"
    return "it has no class; give it one, or give one of pfsense_ingress_controllers default: true"


def mixture(items: Iterable[Exposed], addresses: list[str]) -> list[str]:
    """A warning, if these objects, which all go to the one controller at these addresses, seem to belong to others."""
    classes: set[str] = set()
    gateways: dict[tuple[str, ...], str] = {}
    for item in items:
        if is_gateway_route(item.record):
            classes.update(one["gateway_class"] for one in item.attachments)
            gateways.update({tuple(one["addresses"]): one["gateway"] for one in item.attachments if one["addresses"]})
        elif not is_solver(item.record["source"]):
            classes.add(cast(Values, item.record)["ingress_class"])
    for noun, variable, names in (("classes", "classes", classes - {""}), ("Gateways", "gateways", gateways.values())):
        if len(names) > 1:
            return [
                f"The routes of the {noun} {_some(names)} all go to one controller, which may not serve them all. "
                f"Choose its own in pfsense_ingress_{variable}, or list each controller in pfsense_ingress_controllers."
            ]
    return [
        f"The routes of the Gateway {gateway} go to the controller at {addresses[0]}, and the Gateway is at {own[0]}. "
        "To send them there, give it an item of pfsense_ingress_controllers."
        for own, gateway in gateways.items()
        if addresses and set(own).isdisjoint(addresses)
    ]


def _some(names: Iterable[str]) -> str:
    listed = [shown(name) for name in sorted(names)]
    return first_few(listed, 5)
