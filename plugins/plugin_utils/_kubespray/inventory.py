# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads a kubespray inventory as a play before `cluster.yml` sees it: without kubespray's defaults."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ansible.errors import AnsibleError
from jinja2 import Undefined, UndefinedError

from ...module_utils._schema.errors import EdgeError, Refusal
from ...module_utils._schema.values import ADDRESS, HOST, MAPPING, PORT, Type, address_or_none
from .._variables.api_port import API_PORT

Groups = Mapping[str, Sequence[str]]
HostVars = Mapping[str, Mapping[str, Any]]

BALANCER, NAME, BIND = "loadbalancer_apiserver", "apiserver_loadbalancer_domain_name", "kube_apiserver_bind_address"
_CONTROL_PLANE = ("kube_control_plane", "kube-master")
_OTHER_NODES = ("kube_node", "kube-node", "calico_rr", "calico-rr", "k8s_cluster", "k8s-cluster")


class Backend(TypedDict):
    name: str
    address: str
    port: int


class Endpoint(TypedDict):
    """`name` is empty where clients dial the address."""

    address: str
    port: int
    name: str


class Host:
    """One host's variables. Each is evaluated only when asked for: others may need what kubespray defines later."""

    def __init__(self, name: str, variables: Mapping[str, Any]) -> None:
        self.name, self._variables = name, variables
        self._where = f" of host {name}" if name else ""

    def has(self, variable: str) -> bool:
        return variable in self._variables

    def get(self, variable: str, default: Any = None) -> Any:
        try:
            return _evaluated(self._variables[variable]) if self.has(variable) else default
        except (AnsibleError, UndefinedError):
            raise EdgeError(
                f"The variable {variable}{self._where} cannot be evaluated. kubespray's defaults, main_ip and "
                "ungathered facts do not exist here: define what it refers to, or write the value itself."
            ) from None

    def parse(self, variable: str, value: Any, type: Type) -> Any:
        try:
            return type.parse(value)
        except Refusal as error:
            raise EdgeError(f"The variable {variable}{self._where} is not valid: {error}.") from None

    def fact(self, name: str) -> Any:
        return self.get(f"ansible_{name}") or (self._variables.get("ansible_facts") or {}).get(name)

    def route_address(self, version: int) -> str | None:
        address = (self.fact(f"default_ipv{version}") or {}).get("address")
        return str(address) if address else None

    @property
    def version(self) -> int:
        """The family of `main_ip`. As in kubespray, the text "false" is true."""
        return 4 if self.get("ipv4_stack", True) else 6

    def own_address(self, version: int) -> str | None:
        given = self.get(address_variable("ip", version))
        return str(given) if given else self.route_address(version)

    def access_address(self, version: int) -> str | None:
        given = self.get(address_variable("access_ip", version))
        return str(given) if given else self.own_address(version)

    @property
    def balancer(self) -> dict[str, Any]:
        return dict(self.parse(BALANCER, self.get(BALANCER) or {}, MAPPING))

    @property
    def api_port(self) -> int:
        return int(self.parse("kube_apiserver_port", self.get("kube_apiserver_port", API_PORT), PORT))

    @property
    def specific_bind_address(self) -> str | None:
        address = str(self.parse(BIND, self.get(BIND, "::"), ADDRESS))
        return None if ipaddress.ip_address(address).is_unspecified else address


def _evaluated(value: Any) -> Any:
    """Plain data. For what it cannot evaluate, `hostvars` gives the template before 2.19 and a marker since."""
    if isinstance(value, Undefined) or (isinstance(value, str) and ("{{" in value or "{%" in value)):
        raise UndefinedError
    if isinstance(value, Mapping):
        return {str(key): _evaluated(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_evaluated(item) for item in value]
    return value if value is None or isinstance(value, (bool, int, float)) else "".join(str(value))


def address_variable(stem: str, version: int) -> str:
    return stem if version == 4 else f"{stem}6"


def members(groups: Groups, *names: str) -> list[str]:
    return list(dict.fromkeys(str(host) for name in names for host in groups.get(name, ())))


def control_plane(groups: Groups) -> list[str]:
    return members(groups, *_CONTROL_PLANE)


def cluster_hosts(groups: Groups) -> list[str]:
    """Every host that runs a kubelet, the control plane first."""
    return members(groups, *_CONTROL_PLANE, *_OTHER_NODES)


def endpoint(variables: Mapping[str, Any]) -> Endpoint:
    """The external endpoint that one host's kubespray variables name."""
    host = Host("", variables)
    balancer = host.balancer
    if not balancer.get("address"):
        flat = f" kubespray ignores the flat key {BALANCER}.address." if host.has(f"{BALANCER}.address") else ""
        raise EdgeError(
            f"The inventory names no address for the API endpoint.{flat} "
            f"Set {BALANCER}: {{address: 192.0.2.10, port: 6443}} in group_vars/all."
        )
    name = host.get(NAME)
    return {
        "address": host.parse(f"{BALANCER}.address", balancer["address"], ADDRESS),
        "port": host.parse(f"{BALANCER}.port", balancer["port"], PORT) if "port" in balancer else host.api_port,
        "name": host.parse(NAME, name, HOST) if name and not address_or_none(str(name)) else "",
    }


def backends(hostvars: HostVars, groups: Groups, vip: str = "") -> list[Backend]:
    """Where each API server listens. Without `vip`, the address in `loadbalancer_apiserver` counts as the VIP."""
    found = [_backend(Host(name, hostvars[name]), vip) for name in control_plane(groups)]
    if not found:
        raise EdgeError("The inventory has no control-plane host. Put each one into the group kube_control_plane.")
    require_distinct(found, f"Give each host its own ip, access_ip or {BIND}.")
    return found


def require_distinct(servers: Sequence[Backend], remedy: str) -> None:
    seen: dict[tuple[str, int], Backend] = {}
    for server in servers:
        first = seen.setdefault((server["address"], server["port"]), server)
        if first is not server:
            raise EdgeError(
                f"The API servers {first['name']} and {server['name']} are both at {server['address']} "
                f"port {server['port']}. {remedy}"
            )


def _backend(host: Host, vip: str) -> Backend:
    address, variable = host.specific_bind_address, BIND
    if not address:
        access, own = (address_variable(stem, host.version) for stem in ("access_ip", "ip"))
        variable = access if host.get(access) else own
        given = host.access_address(host.version)
        if not given:
            raise EdgeError(
                f"The inventory has no address for the control-plane host {host.name}. "
                f"Set {own} for it, or gather its facts in an earlier play."
            )
        address = str(host.parse(variable, given, ADDRESS))
    if address == address_or_none(vip or str(host.balancer.get("address"))):
        remedy = f"Set {variable} to the host's own address" + ("" if variable == BIND else f", or set {BIND} to that")
        raise EdgeError(
            f"The {variable} of host {host.name} is the VIP {address}, so the balancer would forward to itself. "
            f"{remedy}."
        )
    if ipaddress.ip_address(address).is_loopback:
        raise EdgeError(
            f"The {variable} of host {host.name} is the loopback address {address}, which no balancer can reach. "
            "Set it to the host's own address."
        )
    return {"name": host.name, "address": address, "port": host.api_port}
