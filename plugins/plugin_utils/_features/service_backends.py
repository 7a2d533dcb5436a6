# SPDX-License-Identifier: GPL-3.0-or-later
"""Where HAProxy reaches a Service: at its status addresses, or at a port of each node."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from ...module_utils._model.marker import digest
from ...module_utils._pfsense.haproxy.backends import IDLE_TIMEOUT_MS
from ...module_utils._schema.errors import EdgeError, Pending, Refusal, Unneeded
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import is_unroutable, parse_network, shown
from .._kube.selection import Selection, all_match, parse_labels
from .._kube.sources.node import Node
from .._kube.sources.service import KubeService, ServicePort
from .feature import FORBIDDEN, Needs, Read, Records
from .skips import Skips

BACKEND_OPTIONS: Values = {
    "balance": "leastconn",
    "redispatch": True,
    "connect_timeout_ms": 5000,
    "server_timeout_ms": IDLE_TIMEOUT_MS,
}


def unique_name(*parts: str) -> str:
    """Readable, and never the same for other parts: `a-b`, `c` differs from `a`, `b-c`."""
    return "-".join([*(part[:40] for part in parts), digest(*parts)])


def is_pooled(service: KubeService, settings: Values) -> bool:
    """Whether the firewall is this Service's load balancer, so that its status leads back there."""
    return service["type"] == "LoadBalancer" and service["load_balancer_class"] in settings["pooled_classes"]


def _status_addresses(service: KubeService) -> list[str]:
    return [address for address in service["addresses"] if not is_unroutable(address)]


def needs_fallback(service: KubeService) -> bool:
    """Whether a LoadBalancer may be out of the firewall's reach at its status addresses."""
    return service["type"] == "LoadBalancer" and bool(service["source_ranges"] or not _status_addresses(service))


def restriction(service: KubeService) -> Values:
    """The part of a backend's `fallback` that says who may connect. kube-proxy passes over a bad range."""
    ranges = []
    for written in service["source_ranges"]:
        with suppress(Refusal):
            ranges.append(parse_network(written))
    return {"service": service["source"], "source_ranges": ranges}


def node_checks(service: KubeService) -> Values:
    if service["external_traffic_policy"] != "Local" or not service["health_check_node_port"]:
        return {}
    return {"check": "http", "check_path": "/healthz", "check_port": service["health_check_node_port"]}


def node_servers(nodes: list[Node], port: int, families: list[str]) -> list[Values]:
    return [
        {"name": node["name"][:190] + ("_ipv6" if ":" in address else ""), "address": address, "port": port}
        for node in nodes
        for address in (node["addresses"] if families else node["addresses"][:1])
        if not families or ("IPv6" if ":" in address else "IPv4") in families
    ]


def backend_needs(
    records: Records,
    settings: Values,
    named: set[tuple[str, str]],
    balanced: Iterable[KubeService] = (),
    node_selector: str = "",
) -> Needs:
    """For backends of the `balanced` Services, and of others that are `named` by namespace and name."""
    needs = {"all_services": Read("services")} if named else {}
    found = [one for one in records.get("all_services", []) if (one["namespace"], one["name"]) in named]
    if any(_may_use_nodes(service) or is_pooled(service, settings) for service in (*found, *balanced)):
        # A LoadBalancer needs no right to list the nodes.
        needs["nodes"] = Read("nodes", Selection(label_selector=node_selector), may_be_forbidden=True)
    return needs


def _may_use_nodes(service: KubeService) -> bool:
    chosen = {
        key: service["annotations"].get(f"haproxy-service.pfsense.org/{key}", "") for key in ("targets", "check-port")
    }
    asks_for_nodes = chosen["targets"].strip().lower() == "nodes" or bool(chosen["check-port"].strip())
    has_node_port = any(port["node_port"] for port in service["ports"])
    return has_node_port and (service["type"] == "NodePort" or asks_for_nodes or needs_fallback(service))


class ServiceServers:
    """Works on the records that `backend_needs` asks for."""

    def __init__(self, records: Records, settings: Values) -> None:
        self._records, self._settings = records, settings
        self._nodes_forbidden: str = records.get(FORBIDDEN, {}).get("nodes", "")
        self._services: dict[tuple[str, str], KubeService] = {
            (found["namespace"], found["name"]): found for found in records.get("all_services", [])
        }

    @cached_property
    def nodes(self) -> list[Node]:
        return self.chosen_nodes("")

    def chosen_nodes(self, selector: str) -> list[Node]:
        """As for a cloud's load balancer, readiness does not count: the health checks decide."""
        if self._nodes_forbidden:
            raise EdgeError(self._nodes_forbidden)
        terms = parse_labels(selector)
        staying = [node for node in self._records["nodes"] if not node["leaving"] and all_match(terms, node["labels"])]
        # In a cluster of control-plane nodes alone, every node has the label that excludes it.
        return [node for node in staying if not node["excluded"]] or staying

    def service(self, namespace: str, name: str) -> KubeService:
        found = self._services.get((namespace, name))
        if not found:
            raise Refusal(f"there is no Service {shown(f'{namespace}/{name}')}; create it, or correct the name")
        if found["problems"]:
            raise Refusal(f"{found['source']} is malformed: {'; '.join(found['problems'])}")
        return found

    def port(self, service: KubeService, wanted: object) -> ServicePort:
        """The TCP port with this name or number."""
        found = [port for port in service["ports"] if str(wanted) in (port["name"], str(port["port"]))]
        if not found:
            known = ", ".join(str(port["port"]) for port in service["ports"])
            raise Refusal(f"{service['source']} has no port {shown(wanted)}; use one of {known}")
        tcp = [port for port in found if port["protocol"] == "TCP"]
        if not tcp:
            raise Unneeded(f"port {found[0]['port']} is {found[0]['protocol']}, and HAProxy balances only TCP")
        return tcp[0]

    def only_by_nodes(self, service: KubeService) -> bool:
        return service["type"] != "LoadBalancer" or is_pooled(service, self._settings)

    def backend(self, service: KubeService, wanted_port: object, skips: Skips, via_nodes: bool = False) -> Values:
        """The options of a backend for one port. The planner chooses between its `servers` and its `fallback`."""
        port = self.port(service, wanted_port)
        via_nodes = via_nodes or self.only_by_nodes(service)
        options = dict(BACKEND_OPTIONS)
        try:
            options["servers"] = self.servers(service, port, via_nodes)
        except Pending as error:
            skips.add(service, error.cause, error)
            options["keep_servers"] = True
        if via_nodes:
            return {**options, **node_checks(service)}
        if not needs_fallback(service):
            return options
        nodes = {"servers": self.node_ports(service, port), **node_checks(service)}
        awaited = [] if "servers" in options else [service["name"]]
        return {**options, "fallback": {"options": nodes, "awaited": awaited, **restriction(service)}}

    def node_ports(self, service: KubeService, port: ServicePort) -> list[Values]:
        """The servers that could stand in for a LoadBalancer's status addresses, if there are any."""
        try:
            return [] if self._nodes_forbidden else self.servers(service, port, via_nodes=True)
        except Pending:
            return []

    def servers(self, service: KubeService, port: ServicePort, via_nodes: bool) -> list[Values]:
        if service["type"] not in ("LoadBalancer", "NodePort"):
            raise Refusal(f"{service['source']} has type {service['type']}; make it NodePort or LoadBalancer")
        if not via_nodes:
            addresses = _status_addresses(service)
            if not addresses:
                lack = "no address yet"
                if service["addresses"]:
                    lack = f"only the address {service['addresses'][0]}, which names no other machine"
                instead = "; without any, its node ports are used" if port["node_port"] else ""
                raise Pending(f"{service['source']} has {lack}, so any earlier servers stay{instead}")
            return [
                {"name": service["name"] + (f"_{number}" if number else ""), "address": address, "port": port["port"]}
                for number, address in enumerate(addresses)
            ]
        if not port["node_port"]:
            raise Pending(f"port {port['port']} of {service['source']} has no node port, so any earlier servers stay")
        servers = node_servers(self.nodes, port["node_port"], service["ip_families"])
        if not servers:
            raise Pending(f"no node has an address for {service['source']}, so any earlier servers stay")
        return servers
