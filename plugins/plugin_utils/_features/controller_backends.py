# SPDX-License-Identifier: GPL-3.0-or-later
"""The backend for each way to a controller."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from ...module_utils._schema.errors import Refusal
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import PORT
from .._kube.sources.service import KubeService, ServicePort
from .controllers import Controller, Controllers, created_types
from .feature import FORBIDDEN, Needs, Read, Records
from .service_backends import BACKEND_OPTIONS, ServiceServers, backend_needs, node_servers
from .skips import Skips
from .ways import Mode, Way

_TLS_PROTOCOLS, _TLS_NAMES = ("https", "kubernetes.io/wss"), ("https", "websecure")


def controller_needs(records: Records, settings: Values) -> Needs:
    controllers = Controllers(settings)
    named = {_name_of_service(one) for one in controllers if one.service}
    needs = dict(backend_needs(records, settings, named))
    found = (one for one in records.get("all_services", []) if (one["namespace"], one["name"]) in named)
    if any(one.host_ports for one in controllers):
        # Services then only show which Ingresses are for gRPC.
        needs.setdefault("all_services", Read("services", may_be_forbidden=True))
    if any(one.host_ports for one in controllers) or any(service["type"] == "ClusterIP" for service in found):
        needs["nodes"] = Read("nodes", may_be_forbidden=True)
    return needs


def _name_of_service(controller: Controller) -> tuple[str, str]:
    namespace, _slash, name = controller.service.partition("/")
    return namespace, name


def _source(way: Way) -> str:
    if way.gateway:
        return f"Gateway/{way.gateway}"
    return f"Service/{way.controller.service}" if way.controller.service else f"Controller/{way.controller.name}"


class ControllerBackends:
    """Works on the records that `controller_needs` asks for."""

    def __init__(self, records: Records, settings: Values, skips: Skips) -> None:
        self._records, self._skips, self._created = records, skips, created_types(settings)
        self._servers = ServiceServers(records, settings)
        self.warnings: list[str] = []

    def fault(self, controller: Controller) -> str:
        """Why a listed controller has no way in at all."""
        if not controller.name or not (controller.service or controller.host_ports):
            return ""
        try:
            service = self._service(controller)
        except Refusal as error:
            return str(error)
        if service and service["type"] == "ExternalName":
            return f"{service['source']} has type ExternalName; make it NodePort or LoadBalancer"
        by_nodes = controller.host_ports or (service and self._servers.only_by_nodes(service))
        return str(self._records.get(FORBIDDEN, {}).get("nodes", "")).rstrip(".") if by_nodes else ""

    def addresses(self, controller: Controller) -> list[str]:
        """Those in the status of its Service."""
        with suppress(Refusal):
            if service := self._service(controller):
                return service["addresses"]
        return []

    def has_plain_port(self, controller: Controller) -> bool:
        service = None if self.fault(controller) else self._service(controller)
        return not service or _port_of(service, controller.port) is not None

    def has_tls_beside_plain(self, controller: Controller) -> bool:
        """Whether its port for HTTP takes no TLS, and it has another that does."""
        service = None if self.fault(controller) else self._service(controller)
        if controller.tls is False or _takes_tls(controller, service and _port_of(service, controller.port)):
            return False
        return not service or _port_of(service, controller.tls_port) is not None

    def entries(self, ways: Iterable[Way]) -> Iterator[Values]:
        for way in {way.backend: way for way in ways}.values():
            controller, known = way.controller, {"name": way.backend, "source": _source(way)}
            purpose = self._purpose(way)
            if fault := self.fault(controller):
                self._skips.note(known["source"], "invalid", fault, controller.backend)
                continue
            try:
                options = self._options(way, purpose)
            except Refusal as error:
                if "only_for" in purpose:
                    yield {**known, "purpose": {**purpose, "fault": str(error)}}
                else:
                    self._skips.note(known["source"], "invalid", error, way.backend)
                continue
            yield {**known, **options, "proxy_protocol": controller.proxy_protocol or None, "purpose": purpose}

    def _purpose(self, way: Way) -> Values:
        controller = way.controller
        is_optional = bool(controller.name or way.gateway)
        frontends = controller.all_frontends if is_optional else controller.frontends or controller.allowed_frontends
        purpose: Values = {
            "frontends": [name for name in frontends if name not in self._created],
            "coming_types": [self._created[name] for name in frontends if name in self._created],
            "only_for": is_optional and ("https" if way.mode is Mode.PASSTHROUGH else "http"),
            "foreign_addresses": bool(way.gateway),
            "https_only": way.mode is Mode.HTTPS_ONLY,
            "http2": way.http2,
        }
        if way.mode in (Mode.ENCRYPTED, Mode.HTTPS_ONLY):
            purpose.update(tls="always", ca=controller.ca, server_name=controller.server_name)
        return {option: value for option, value in purpose.items() if value}

    def _service(self, controller: Controller) -> KubeService | None:
        return self._servers.service(*_name_of_service(controller)) if controller.service else None

    def _options(self, way: Way, purpose: Values) -> Values:
        """Adds to the purpose what the port shows."""
        if way.gateway:
            places = enumerate(way.addresses, 1)
            servers = [{"name": f"gateway_{number}", "address": one, "port": way.port} for number, one in places]
            return {**BACKEND_OPTIONS, "servers": servers}
        controller, service = way.controller, self._service(way.controller)
        wanted = controller.port if way.mode is Mode.PLAIN else controller.tls_port
        port = self._servers.port(service, wanted) if service else None
        if way.mode is Mode.PLAIN and controller.tls is not False and _takes_tls(controller, port):
            purpose["tls"] = "always" if controller.tls_backend else "unless_passthrough"
        if service and not controller.host_ports and service["type"] != "ClusterIP":
            return self._servers.backend(service, wanted, self._skips)
        return self._on_host_ports(way, port["port"] if port else PORT.parse(wanted), service)

    def _on_host_ports(self, way: Way, port: int, service: KubeService | None) -> Values:
        controller = way.controller
        nodes = self._servers.chosen_nodes(controller.node_selector)
        servers = node_servers(nodes, port, service["ip_families"] if service else [])
        if not servers:
            which = "no node that its node_selector chooses" if controller.node_selector else "no node"
            self._skips.note(_source(way), "pending", f"{which} has an address, so any earlier servers stay")
            return {**BACKEND_OPTIONS, "keep_servers": True}
        reported = {address for ingress in self._records.get("ingresses", []) for address in ingress["addresses"]}
        if not controller.host_ports and reported.isdisjoint(server["address"] for server in servers):
            self.warnings.append(
                f"{_source(way)} has type ClusterIP, so its controller is sought on the nodes' own ports. If it is not "
                "there, make the Service NodePort or LoadBalancer. If it is, say so with host_ports in "
                "pfsense_ingress_controllers."
            )
        return {**BACKEND_OPTIONS, "servers": servers}


def _port_of(service: KubeService, wanted: str) -> ServicePort | None:
    return next((port for port in service["ports"] if wanted in (port["name"], str(port["port"]))), None)


def _takes_tls(controller: Controller, port: ServicePort | None) -> bool:
    """Whether the port for HTTP is one for HTTPS."""
    if not port:
        return controller.port in ("443", controller.tls_port)
    if port.get("app_protocol") in ("http", *_TLS_PROTOCOLS):
        return port["app_protocol"] != "http"
    return port["port"] == 443 or port["name"] in _TLS_NAMES or controller.tls_port in (port["name"], str(port["port"]))
