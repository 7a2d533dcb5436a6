# SPDX-License-Identifier: GPL-3.0-or-later
"""What the LoadBalancer Services of our class ask for. Which address each gets is for the planner to decide."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ...module_utils._schema.errors import Denied, Pending, Refusal
from ...module_utils._schema.fields import Values
from ...module_utils._schema.tree import rows
from ...module_utils._schema.values import ADDRESS, ADDRESSES, NAME, choice
from .._kube.selection import Selection
from .._kube.sources import endpoint_slice
from .._kube.sources.service import KubeService
from .feature import FORBIDDEN, Needs, Read, Records
from .limits import excess_of_pooled
from .load_balancers import annotation, backend_annotations, source_ranges
from .service_backends import BACKEND_OPTIONS, ServiceServers, is_pooled, node_checks
from .skips import Skips, oldest_first

_PREFIX = "service.pfsense.org/"


def _addresses_of_node(node: Any) -> Values:
    return {"addresses": [*node["internal_ips"], *node["external_ips"]]}


def pool_needs(services: Iterable[KubeService], settings: Values) -> Needs:
    pooled = [service for service in services if is_pooled(service, settings)]
    if not pooled:
        return {}
    needs = {
        "nodes": Read("nodes", Selection(label_selector=settings["node_selector"])),
        "node_addresses": Read("nodes", condense=_addresses_of_node),
    }
    if namespaces := sorted({service["namespace"] for service in pooled if _follows_pods(service)}):
        # One list of all is cheaper than many, and the right for it is given for the whole cluster anyway.
        chosen = Selection(namespaces=tuple(namespaces) if len(namespaces) <= 5 else ())
        needs["pod_nodes"] = Read("endpoint_slices", chosen, may_be_forbidden=True, condense=endpoint_slice.used_part)
    return needs


def _asks_to_forward(service: KubeService) -> bool:
    return service["annotations"].get(f"{_PREFIX}mode", "").strip() == "forward"


def _follows_pods(service: KubeService) -> bool:
    """pf has no health checks."""
    forwards = _asks_to_forward(service) or any(port["protocol"] == "UDP" for port in service["ports"])
    return forwards and service["external_traffic_policy"] == "Local"


class PooledServices:
    def __init__(self, records: Records, settings: Values, endpoints: ServiceServers, skips: Skips) -> None:
        self._records, self._settings, self._endpoints, self._skips = records, settings, endpoints, skips
        self._pod_nodes: dict[tuple[str, str], set[str]] = {}
        for found in records.get("pod_nodes", []):
            self._pod_nodes.setdefault((found["namespace"], found["service"]), set()).update(found["nodes"])

    def lists(self, services: list[KubeService]) -> Values:
        """The options of a transaction."""
        settings = self._settings
        pooled = [service for service in services if is_pooled(service, settings)]
        others = (
            address for service in services if not is_pooled(service, settings) for address in service["addresses"]
        )
        of_nodes = (address for node in self._records.get("node_addresses", []) for address in node["addresses"])
        nodes = self._endpoints.nodes if pooled else []
        return {
            "load_balancers": list(self._wishes(pooled)),
            "load_balancer_settings": {
                "pools": settings["pools"],
                "nodes": [{key: node[key] for key in ("name", "addresses", "ready")} for node in nodes],
                "cluster_addresses": sorted({*of_nodes, *others}) if pooled else [],
                "reserved_listeners": [
                    one for made in settings["ingress_frontends"] for one in rows(made.get("listen"))
                ],
            },
        }

    def _wishes(self, services: list[KubeService]) -> Iterator[Values]:
        for service in oldest_first(services):
            try:
                if self._skips.is_usable(service):
                    yield self._wish(service)
            except Refusal as error:
                self._skips.add(service, error.cause, error)

    def _wish(self, service: KubeService) -> Values:
        # First, so that a Service with a bad range is closed whatever else is wrong with it.
        ranges = source_ranges(service)
        if reason := excess_of_pooled(service, len(self._endpoints.nodes)):
            raise Refusal(reason)
        versions = self._versions(service)
        backend = {**BACKEND_OPTIONS, **node_checks(service), **backend_annotations(service)}
        if service["session_affinity"] == "ClientIP":
            # With any other hash, HAProxy cannot take a new server while it runs.
            backend |= {"balance": "source", "advanced": "hash-type consistent"}
        return {
            "source": service["source"],
            "ports": self._ports(service),
            "versions": versions,
            "needs_all_versions": service["ip_family_policy"] != "PreferDualStack",
            "pool": annotation(service, f"{_PREFIX}pool", NAME),
            "addresses": _requested(service, versions),
            "share": annotation(service, f"{_PREFIX}share", NAME),
            "source_ranges": ranges,
            "affinity": service["session_affinity"] == "ClientIP",
            **self._locality(service),
            "backend": backend,
            "shown": service["addresses"],
            "shown_wrongly": bool(service["hostnames"] or "VIP" in service["ip_modes"]),
        }

    def _versions(self, service: KubeService) -> list[int]:
        wanted = [int(family[-1]) for family in service["ip_families"]] or [4]
        on_nodes = {6 if ":" in address else 4 for node in self._endpoints.nodes for address in node["addresses"]}
        needed = wanted[:1] if service["ip_family_policy"] == "PreferDualStack" else wanted
        for version in set(needed) - on_nodes:
            raise Pending(
                f"no node has an IPv{version} address, so it keeps what it has; check the nodes and "
                "pfsense_services_node_selector"
            )
        return [version for version in wanted if version in on_nodes]

    def _ports(self, service: KubeService) -> list[Values]:
        mode = annotation(service, f"{_PREFIX}mode", choice("proxy", "forward")) or "proxy"
        ports = []
        for port in service["ports"]:
            if port["protocol"] == "SCTP":
                self._skips.add(service, "denied", f"port {port['port']} is SCTP; only TCP and UDP are served")
            elif not port["node_port"]:
                raise Refusal(
                    f"port {port['port']} has no node port, and the firewall sends its traffic there; set "
                    "allocateLoadBalancerNodePorts to true"
                )
            else:
                ports.append(
                    {
                        "protocol": port["protocol"].lower(),
                        "port": port["port"],
                        "node_port": port["node_port"],
                        "mode": mode if port["protocol"] == "TCP" else "forward",
                    }
                )
        if not ports:
            raise Denied("it has no TCP or UDP port; give it one")
        return ports

    def _locality(self, service: KubeService) -> Values:
        if not _follows_pods(service):
            return {}
        if "pod_nodes" in self._records.get(FORBIDDEN, {}):
            raise Refusal(
                "with externalTrafficPolicy Local a forward must know the nodes of its pods, and this account may not "
                "list endpointslices; apply deploy/rbac-load-balancer.yml"
            )
        return {"local": True, "local_nodes": sorted(self._pod_nodes.get((service["namespace"], service["name"]), ()))}


def _requested(service: KubeService, versions: list[int]) -> list[str]:
    addresses: list[str] = annotation(service, f"{_PREFIX}addresses", ADDRESSES) or []
    if not addresses and service["load_balancer_ip"]:
        try:
            addresses = [ADDRESS.parse(service["load_balancer_ip"])]
        except Refusal as error:
            raise Refusal(f"spec.loadBalancerIP: {error}") from None
    asked = [6 if ":" in address else 4 for address in addresses]
    if len(set(asked)) < len(asked) or not set(asked) <= set(versions):
        families = " and ".join(f"one IPv{version}" for version in versions)
        raise Refusal(f"it asks for {', '.join(addresses[:3])}, and can have {families} address; correct that")
    return addresses
