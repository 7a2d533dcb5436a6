# SPDX-License-Identifier: GPL-3.0-or-later
"""A TCP load balancer for each annotated Service, as a cloud's network load balancer would give it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ...module_utils._pfsense.haproxy.backends import IDLE_TIMEOUT_MS
from ...module_utils._schema.errors import Denied, Refusal
from ...module_utils._schema.fields import Values
from ...module_utils._schema.tree import rows
from ...module_utils._schema.values import (
    PORT,
    WORDS,
    Type,
    address_or_none,
    choice,
    number,
    parse_bool,
    parse_list,
    parse_network,
    shown,
)
from .._kube.sources.service import KubeService
from .service_backends import ServiceServers, unique_name
from .skips import Skips, oldest_first

_PREFIX = "haproxy-service.pfsense.org/"
_FLAG = Type({}, parse_bool)


def _place(address: str) -> str:
    return address_or_none(address) or address.lower()


def annotation(service: KubeService, key: str, type: Type) -> Any:
    """None if it is missing or blank."""
    written = service["annotations"].get(key, "").strip()
    try:
        return type.parse(written) if written else None
    except Refusal as error:
        raise Refusal(f"annotation {key}: {error}") from None


def source_ranges(service: KubeService) -> list[str]:
    try:
        return [parse_network(network) for network in service["source_ranges"]]
    except Refusal as error:
        raise Denied(f"it is closed, as one of its source ranges is not valid: {error}") from None


def backend_annotations(service: KubeService) -> Values:
    """The options that a Service chooses for the backends of its proxies."""
    options = {"proxy_protocol": annotation(service, f"{_PREFIX}proxy-protocol", choice("v1", "v2"))}
    if seconds := annotation(service, f"{_PREFIX}check-interval", number(1, 3600)):
        options["check_interval_ms"] = seconds * 1000
    if port := annotation(service, f"{_PREFIX}check-port", WORDS):
        options |= {"check": "tcp", "check_path": None, "check_port": _check_port(service, port)}
    return options


def _check_port(service: KubeService, written: str) -> int:
    """A port of the Service stands for its node port. Any other number is a port of the nodes."""
    for port in service["ports"]:
        if written in (port["name"], str(port["port"])) and port["protocol"] == "TCP" and port["node_port"]:
            return port["node_port"]
    if not written.isdecimal():
        raise Refusal(f"annotation {_PREFIX}check-port: the Service has no TCP node port {shown(written)}; correct it")
    return int(annotation(service, f"{_PREFIX}check-port", PORT))


def balanced(services: Iterable[KubeService], skips: Skips) -> Iterator[KubeService]:
    """Those that ask for a load balancer."""
    for service in oldest_first(services):
        if not skips.is_usable(service) or f"{_PREFIX}enabled" not in service["annotations"]:
            continue
        if not skips.enabled(service, f"{_PREFIX}enabled", False):
            continue
        if service["type"] in ("LoadBalancer", "NodePort"):
            yield service
        else:
            skips.add(service, "denied", f"it has type {service['type']}; make it NodePort or LoadBalancer")


class LoadBalancers:
    def __init__(self, settings: Values, endpoints: ServiceServers, skips: Skips) -> None:
        self.settings, self.endpoints, self.skips = settings, endpoints, skips
        self.allowed_addresses = {
            _place(address) for address in (*settings["addresses"], *settings["allowed_addresses"])
        }
        listeners = [
            listener for frontend in settings["ingress_frontends"] for listener in rows(frontend.get("listen"))
        ]
        self.reserved = {(_place(str(one.get("address"))), str(one.get("port"))) for one in listeners}

    def limits(self) -> list[str]:
        """Where a faulty Service may go on listening."""
        return [
            f"{place} {ports}" for place in sorted(self.allowed_addresses) for ports in self.settings["allowed_ports"]
        ]

    def entries(self, services: Iterable[KubeService]) -> Iterator[tuple[str, Values]]:
        """The frontend and the backend of each port, each with the name of its list."""
        for service in balanced(services, self.skips):
            listeners = parse_list(service["annotations"].get(f"{_PREFIX}ports", ""))
            for listener in listeners or self._all_ports(service):
                name = ""
                try:
                    wanted, _colon, outside = (part.strip() for part in listener.partition(":"))
                    port = self.endpoints.port(service, wanted)
                    outer = PORT.parse(outside or port["port"])
                    name = unique_name(self.settings["owner"], service["namespace"], service["name"], str(outer))
                    frontend = self._frontend(service, name, outer, {port["name"], str(port["port"])})
                    # Its source ranges hold even if the backend turns out to be faulty.
                    yield "haproxy_frontends", frontend
                    yield "haproxy_backends", self._backend(service, frontend, port["port"])
                except Refusal as error:
                    self.skips.add(service, error.cause, error, name)

    def _all_ports(self, service: KubeService) -> list[str]:
        for port in service["ports"]:
            if port["protocol"] != "TCP":
                self.skips.add(
                    service, "ignored", f"port {port['port']} is {port['protocol']}, and HAProxy balances only TCP"
                )
        return [str(port["port"]) for port in service["ports"] if port["protocol"] == "TCP"]

    def _frontend(self, service: KubeService, name: str, port: int, port_names: set[str]) -> Values:
        annotations = service["annotations"]
        if not any(
            int(span.split("-")[0]) <= port <= int(span.split("-")[-1]) for span in self.settings["allowed_ports"]
        ):
            raise Denied(f"port {port} is not in pfsense_services_allowed_ports")
        addresses = parse_list(annotations.get(f"{_PREFIX}addresses", "")) or self.settings["addresses"]
        if not addresses:
            raise Denied(
                f"it has nowhere to listen; set pfsense_services_addresses, or annotate it with {_PREFIX}addresses"
            )
        for address in addresses:
            if _place(address) not in self.allowed_addresses:
                raise Denied(f"the address {shown(address)} is not in pfsense_services_allowed_addresses")
            if {(_place(address), str(port)), ("any", str(port))} & self.reserved:
                raise Denied(f"port {port} on {address} belongs to pfsense_ingress_create_frontends; choose another")
        certificate = annotations.get(f"{_PREFIX}certificate", "").strip()
        tls_ports = parse_list(annotations.get(f"{_PREFIX}tls-ports", ""))
        known = {word for found in service["ports"] for word in (found["name"], str(found["port"]))}
        if unknown := sorted(set(tls_ports) - known):
            raise Refusal(f"annotation {_PREFIX}tls-ports: the Service has no port {shown(unknown[0])}; correct it")
        tls = bool(port_names.intersection(tls_ports) if tls_ports else certificate)
        if tls and certificate not in self.settings["allowed_certificates"]:
            raise Denied(f"the certificate {shown(certificate)} is not in pfsense_services_allowed_certificates")
        sources = source_ranges(service)
        if not self.settings["transparent_interface"] and annotation(service, f"{_PREFIX}transparent", _FLAG):
            raise Denied("it asks for transparent mode; set pfsense_services_transparent_interface to allow that")
        return {
            "name": name,
            "type": "tcp",
            "listen": [
                {"address": address, "port": port, "tls": tls} for address in dict.fromkeys(map(_place, addresses))
            ],
            "certificates": [certificate] if tls else [],
            "allowed_sources": sources,
            "default_backend": name,
            "client_timeout_ms": IDLE_TIMEOUT_MS,
            "source": service["source"],
        }

    def _backend(self, service: KubeService, frontend: Values, port: int) -> Values:
        targets = annotation(service, f"{_PREFIX}targets", choice("nodes", "status"))
        if targets == "status" and service["type"] != "LoadBalancer":
            raise Refusal(f"only a LoadBalancer has status addresses; remove {_PREFIX}targets")
        chosen = backend_annotations(service)
        if targets == "status" and "check_port" in chosen:
            raise Refusal(f"{_PREFIX}check-port is a port of the nodes; remove it, or {_PREFIX}targets")
        backend = {
            "name": frontend["name"],
            **self.endpoints.backend(service, port, self.skips, targets == "nodes" or "check_port" in chosen),
            **chosen,
            "source": service["source"],
        }
        if "fallback" in backend:
            backend["fallback"]["frontend_checks_sources"] = True
            if targets == "status":
                del backend["fallback"]["options"]
        if not annotation(service, f"{_PREFIX}transparent", _FLAG):
            return backend
        # With no source ranges, the clients are taken to be the neighbours of the addresses that it listens on.
        clients = frontend["allowed_sources"] or [listener["address"] for listener in frontend["listen"]]
        return {**backend, "transparent_interface": self.settings["transparent_interface"], "clients": clients}
