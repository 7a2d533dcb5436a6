# SPDX-License-Identifier: GPL-3.0-or-later
"""Which objects need HTTP/2 on the way to their controller."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ...module_utils._schema.errors import Refusal
from ...module_utils._schema.values import parse_bool, parse_list
from .._kube.sources.ingress import Ingress
from .._kube.sources.record import Record
from .._kube.sources.service import KubeService
from .exposed import is_ingress

_OURS = "haproxy-ingress-proxy.pfsense.org/http2"
_TRAEFIK = "traefik.ingress.kubernetes.io/service.serversscheme"
# By annotation, the values that ask for it.
_ON_AN_INGRESS = {
    "nginx.ingress.kubernetes.io/backend-protocol": ("grpc", "grpcs"),
    "haproxy-ingress.github.io/backend-protocol": ("grpc", "grpcs", "h2", "h2-ssl"),
    "haproxy.org/server-proto": ("h2",),
}
_ON_A_SERVICE = {_TRAEFIK: ("h2c",), "haproxy.org/server-proto": ("h2",)}
_F5_SERVICES, _CONTOUR_PORTS = "nginx.org/grpc-services", "projectcontour.io/upstream-protocol.h2c"


class Grpc:
    def __init__(self, services: Iterable[KubeService]) -> None:
        self._ports = {(one["namespace"], one["name"], port) for one in services for port in _grpc_ports(one)}

    def is_asked_for(self, record: Record) -> bool:
        if written := record["annotations"].get(_OURS, "").strip():
            try:
                return parse_bool(written)
            except Refusal as error:
                raise Refusal(f"annotation {_OURS}: {error}") from None
        return record["kind"] == "GRPCRoute" or (is_ingress(record) and self._by_custom(record))

    def _by_custom(self, ingress: Ingress) -> bool:
        if _says(ingress, _ON_AN_INGRESS) or ingress["annotations"].get(_F5_SERVICES, "").strip():
            return True
        paths = (path for rule in ingress["rules"] for path in rule["paths"])
        return any((ingress["namespace"], path["service"], str(path["port"])) in self._ports for path in paths)


def _says(record: Record, customs: Mapping[str, tuple[str, ...]]) -> bool:
    return any(record["annotations"].get(key, "").strip().lower() in values for key, values in customs.items())


def _grpc_ports(service: KubeService) -> list[str]:
    """By name and by number."""
    is_whole, listed = _says(service, _ON_A_SERVICE), set(parse_list(service["annotations"].get(_CONTOUR_PORTS, "")))
    return [
        name
        for port in service["ports"]
        if is_whole or port.get("app_protocol") == "grpc" or listed & {port["name"], str(port["port"])}
        for name in (port["name"], str(port["port"]))
    ]
