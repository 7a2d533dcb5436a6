# SPDX-License-Identifier: GPL-3.0-or-later
"""Services as records."""

from __future__ import annotations

from typing import TypedDict

from ..kinds import SERVICE, Raw
from ..place import Place
from ..reader import Reader
from ..selection import Selection
from .record import Record, balancer_status, common, sorted_addresses
from .source import Source, used_annotations

_SOURCE_RANGES = "service.beta.kubernetes.io/load-balancer-source-ranges"


class ServicePort(TypedDict):
    name: str
    protocol: str
    port: int
    node_port: int | None
    app_protocol: str


class KubeService(Record):
    type: str
    addresses: list[str]
    hostnames: list[str]
    external_ips: list[str]
    external_name: str
    cluster_ips: list[str]
    ip_families: list[str]
    ports: list[ServicePort]
    external_traffic_policy: str
    health_check_node_port: int | None
    source_ranges: list[str]
    load_balancer_class: str
    load_balancer_ip: str
    ip_family_policy: str
    ip_modes: list[str]
    session_affinity: str


def services(reader: Reader, selection: Selection) -> list[KubeService]:
    return reader.records(SERVICE, selection, _record)


def _record(raw: Raw) -> KubeService:
    root = Place(raw)
    base = common(SERVICE, root)
    spec = root["spec"].required()
    addresses, hostnames = balancer_status(root)
    # A headless Service has the word None for an address.
    given = [field for field in spec["clusterIPs"].each() or [spec["clusterIP"]] if field.value != "None"]
    cluster_ips = [address for field in given if (address := field.address())]
    families = [family.required().choice(("IPv4", "IPv6")) for family in spec["ipFamilies"].each()]
    return {
        **base,
        "type": spec["type"].choice(("ClusterIP", "NodePort", "LoadBalancer", "ExternalName"), "ClusterIP"),
        "addresses": addresses,
        "hostnames": hostnames,
        "external_ips": sorted_addresses(field.address() for field in spec["externalIPs"].each()),
        "external_name": spec["externalName"].text().lower().removesuffix("."),
        "cluster_ips": cluster_ips,
        "ip_families": families or ["IPv6" if ":" in address else "IPv4" for address in cluster_ips],
        "ports": [port for field in spec["ports"].each() if (port := _port(field))],
        "external_traffic_policy": spec["externalTrafficPolicy"].choice(("Cluster", "Local"), "Cluster"),
        "health_check_node_port": spec["healthCheckNodePort"].port(),
        "source_ranges": _source_ranges(spec, base["annotations"]),
        "load_balancer_class": spec["loadBalancerClass"].text(),
        "load_balancer_ip": spec["loadBalancerIP"].text().strip(),
        "ip_family_policy": spec["ipFamilyPolicy"].text() or "SingleStack",
        "ip_modes": sorted(
            {entry["ipMode"].text() for entry in root["status"]["loadBalancer"]["ingress"].each()} - {""}
        ),
        "session_affinity": spec["sessionAffinity"].text() or "None",
    }


def _port(entry: Place) -> ServicePort | None:
    port = entry["port"].port()
    if not port:
        entry.complain("has no usable port")
        return None
    return {
        "name": entry["name"].text(),
        "protocol": entry["protocol"].choice(("TCP", "UDP", "SCTP"), "TCP"),
        "port": port,
        "node_port": entry["nodePort"].port(),
        "app_protocol": entry["appProtocol"].text().lower(),
    }


def _source_ranges(spec: Place, annotations: dict[str, str]) -> list[str]:
    # Bad ranges stay in the list: dropping the only one would open the Service to everybody.
    ranges = [field.text() for field in spec["loadBalancerSourceRanges"].each()]
    if not ranges and annotations.get(_SOURCE_RANGES, "").strip():
        ranges = annotations[_SOURCE_RANGES].split(",")
    return [text.strip() for text in ranges]


def _used_part(service: KubeService) -> KubeService | None:
    # Traefik's routes get their names from its Service's externalIPs, whatever its type.
    is_internal = service["type"] in ("ClusterIP", "ExternalName") and not service["external_ips"]
    is_grpc = any(port["app_protocol"] == "grpc" for port in service["ports"])
    return None if is_internal and not is_grpc and not used_annotations(service["annotations"]) else service


SERVICES = Source(
    name="services", lookup="services", title="Services", read=services, kinds=(SERVICE,), used_part=_used_part
)
