# SPDX-License-Identifier: GPL-3.0-or-later
"""What kubespray 2.31 computes for the API server from an inventory, its defects included."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.values import NETWORKS, address_or_none
from .._variables.api_port import API_PORT
from .groups import derived_cluster
from .inventory import BALANCER, BIND, NAME, Groups, Host, HostVars, control_plane, members

LOCAL, PROXY_PORT = "loadbalancer_apiserver_localhost", "loadbalancer_apiserver_port"
_LOOPBACK = {4: "127.0.0.1", 6: "::1"}
_SERVICE_RANGES = {
    4: ("kube_service_addresses", "10.233.0.0/18"),
    6: ("kube_service_addresses_ipv6", "fd85:ee78:d8a6:8607::1000/116"),
}


def bracketed(host: str) -> str:
    address = address_or_none(host)
    return f"[{address}]" if address and ":" in address else host


class Cluster:
    def __init__(self, hostvars: HostVars, groups: Groups) -> None:
        self._hostvars = hostvars
        self._nodes: dict[str, ClusterHost] = {}
        self.control_plane = control_plane(groups)
        self.k8s_cluster = derived_cluster(groups)

    def node(self, name: str) -> ClusterHost:
        if name not in self._nodes:
            self._nodes[name] = ClusterHost(name, self._hostvars, self)
        return self._nodes[name]

    @cached_property
    def host_sans(self) -> list[str | None]:
        """One attribute at a time, across the control plane."""
        rows = [
            (
                node.main_access_ip,
                node.main_ip,
                node.route_address(4),
                node.route_address(6),
                node.fact("hostname"),
                node.fact("fqdn"),
            )
            for node in map(self.node, self.control_plane)
        ]
        return [value for column in zip(*rows, strict=True) for value in column]


class ClusterHost(Host):
    """A value is None where kubespray's evaluation fails."""

    def __init__(self, name: str, hostvars: HostVars, cluster: Cluster) -> None:
        super().__init__(name, hostvars[name])
        self.cluster = cluster
        self.is_control_plane = name in cluster.control_plane
        self.is_external = self.has(BALANCER)

    @property
    def main_ip(self) -> str:
        return self.own_address(self.version) or _LOOPBACK[self.version]

    @property
    def main_access_ip(self) -> str:
        return self.access_address(self.version) or _LOOPBACK[self.version]

    @property
    def is_local(self) -> bool:
        return bool(self.get(LOCAL, not self.is_external))

    @property
    def bind_address(self) -> str:
        return str(self.get(BIND, "::"))

    @property
    def own_port(self) -> str:
        return str(self.get("kube_apiserver_port", API_PORT))

    @property
    def proxy_port(self) -> str:
        return str(self.get(PROXY_PORT, self.own_port))

    @property
    def external_port(self) -> str:
        return str(self.balancer.get("port", self.own_port))

    @property
    def external_name(self) -> str | None:
        if self.has(NAME):
            return str(self.get(NAME) or "")
        address = self.balancer.get("address")
        return "localhost" if self.is_local else None if address is None else str(address)

    @property
    def local_proxy(self) -> str:
        kind = str(self.get("loadbalancer_apiserver_type", "nginx"))
        wanted = self.is_local and (not self.is_control_plane or self.bind_address != "::")
        return kind if wanted and kind in ("nginx", "haproxy") else "none"

    @property
    def global_endpoint(self) -> str | None:
        if self.is_external:
            name = self.external_name
            return None if name is None else f"https://{bracketed(name)}:{self.external_port}"
        if self.is_local:
            return f"https://localhost:{self.proxy_port}"
        if not self.cluster.control_plane:
            return None
        return f"https://{bracketed(self.cluster.node(self.cluster.control_plane[0]).main_access_ip)}:{self.own_port}"

    @property
    def endpoint(self) -> str | None:
        if self.is_external or not self.is_control_plane:
            return self.global_endpoint
        return f"https://{bracketed(self.bind_address.replace('::', '127.0.0.1'))}:{self.own_port}"

    @property
    def control_plane_endpoint(self) -> str | None:
        if not self.is_external:
            return f"{bracketed(self.main_ip)}:{self.own_port}"
        return None if self.external_name is None else f"{self.external_name}:{self.external_port}"

    @property
    def sans(self) -> list[str]:
        domain = self.get("dns_domain", self.get("cluster_name", "cluster.local"))
        wanted = [
            ["kubernetes", "kubernetes.default", "kubernetes.default.svc", f"kubernetes.default.svc.{domain}"],
            [self._service_address(), "localhost", "127.0.0.1", "::1"],
            [self.external_name, self.balancer.get("address"), self.get("supplementary_addresses_in_ssl_keys")],
            self.cluster.host_sans,
            [self.get("kube_override_hostname", self.name), self.get("kube_vip_address")],
        ]
        # Ansible's `unique` ignores case.
        unique: dict[str, str] = {}
        for name in _flattened(wanted):
            unique.setdefault(name.lower(), name)
        return list(unique.values())

    def _service_address(self) -> str:
        # The sample inventory repeats the default, a template that only kubespray's own plays can evaluate.
        with suppress(EdgeError):
            if self.has("kube_apiserver_ip"):
                return str(self.get("kube_apiserver_ip"))
        variable, default = _SERVICE_RANGES[self.version]
        first = str(self.get("kube_service_subnets") or self.get(variable) or default).split(",")[0]
        return str(ipaddress.ip_network(self.parse(variable, first or default, NETWORKS)[0]).network_address + 1)

    def report(self) -> dict[str, Any]:
        values = {
            "main_ip": self.main_ip,
            "main_access_ip": self.main_access_ip,
            "kube_apiserver_endpoint": self.endpoint,
            "kube_apiserver_global_endpoint": self.global_endpoint,
            "in_k8s_cluster": self.name in self.cluster.k8s_cluster,
            "local_proxy": self.local_proxy,
        }
        if self.is_control_plane:
            values |= {"control_plane_endpoint": self.control_plane_endpoint}
        known = {key: {"error": "undefined"} if value is None else value for key, value in values.items()}
        return {**known, "apiserver_sans": self.sans} if self.is_control_plane else known


def _flattened(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _flattened(item)
    elif value:
        yield str(value)


def endpoints(hostvars: HostVars, groups: Groups) -> dict[str, dict[str, Any]]:
    cluster = Cluster(hostvars, groups)
    return {name: cluster.node(name).report() for name in members(groups, *groups)}
