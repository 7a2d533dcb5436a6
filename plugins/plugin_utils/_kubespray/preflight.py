# SPDX-License-Identifier: GPL-3.0-or-later
"""The traps in kubespray's endpoint variables, each with its effect and its remedy."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.values import address_or_none, first_few
from .computed import LOCAL, PROXY_PORT, Cluster, ClusterHost
from .inventory import BALANCER, BIND, NAME, Groups, HostVars, cluster_hosts

# Whether it is fatal, and what to say.
_Found = Iterator[tuple[bool, str]]


@dataclass
class Trap:
    """It is `fatal` if the external endpoint cannot work."""

    fatal: bool
    text: str
    hosts: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{some(self.hosts)}: {self.text}"


def some(hosts: list[str]) -> str:
    return first_few(hosts, 3)


def preflight(hostvars: HostVars, groups: Groups) -> list[Trap]:
    cluster = Cluster(hostvars, groups)
    traps: dict[str, Trap] = {}
    for name in cluster_hosts(groups):
        for check in _CHECKS:
            try:
                found = list(check(cluster.node(name)))
            except EdgeError as error:
                # kubespray may well be able to evaluate it.
                found = [(False, f"not all traps were checked. {str(error).replace(f' of host {name}', '')}")]
            for fatal, text in found:
                hosts = traps.setdefault(text, Trap(fatal, text)).hosts
                if name not in hosts[-1:]:
                    hosts.append(name)
    return list(traps.values())


def _spelling(node: ClusterHost) -> _Found:
    for key in ("address", "port"):
        if node.has(f"{BALANCER}.{key}"):
            yield False, f"kubespray ignores the flat key {BALANCER}.{key}. Write {BALANCER}: {{{key}: ...}}."
    written = node.get(LOCAL)
    if isinstance(written, str) and written.lower() in ("false", "no", "off", "0"):
        yield False, f"{LOCAL} is the text '{written}', which kubespray takes as true. Write a YAML or JSON boolean."


def _groups(node: ClusterHost) -> _Found:
    if node.name not in node.cluster.k8s_cluster:
        text = (
            "since 2.27 kubespray derives no k8s_cluster from the old group names, so cluster.yml would skip its node "
            "plays. Rename the groups to kube_control_plane, kube_node and k8s_cluster."
        )
        yield False, text


def _external_name(node: ClusterHost) -> _Found:
    if not node.is_external:
        return
    name, port = node.external_name, node.external_port
    if not name:
        yield (
            True,
            f"kubespray has no host for the endpoint. Set {BALANCER}.address, and {NAME} to a name or not at all.",
        )
    elif ":" in name:
        text = (
            f"kubeadm gets the controlPlaneEndpoint {name}:{port} without brackets, and takes it for another "
            f"address. Set {NAME} to a name."
        )
        yield True, text
    elif name == "localhost":
        proxied = node.local_proxy != "none" and node.proxy_port == port
        served = node.is_control_plane and not node.specific_bind_address and node.own_port == port
        effect = "which bypasses the VIP" if proxied or served else "where nothing listens"
        text = (
            f"with both balancers on and no name, the endpoint is {node.endpoint}, {effect}. "
            f"Set {LOCAL}: false, or set {NAME}."
        )
        yield not (proxied or served), text


def _wildcard_bind(node: ClusterHost) -> _Found:
    if not node.is_control_plane or node.bind_address == "::" or node.specific_bind_address:
        return
    remedy = f"Remove {BIND}: the default '::' listens on IPv4 too."
    if not node.is_external:
        yield False, f"{BIND} makes the endpoint {node.endpoint}, which the certificate does not name. {remedy}"
    if node.local_proxy != "none" and node.proxy_port == node.own_port:
        yield node.is_external, f"{BIND} makes kubespray put a local proxy on the API server's own port. {remedy}"


def _specific_bind(node: ClusterHost) -> _Found:
    address = node.is_control_plane and node.specific_bind_address
    if not address:
        return
    if not node.is_external and "::" in node.bind_address:
        text = (
            f"kubespray replaces the '::' in {BIND}, which gives the endpoint {node.endpoint}. "
            f"Write all eight groups of the address, or set {BALANCER}."
        )
        yield False, text
    advertised = node.own_address(node.version)
    if advertised and address_or_none(advertised) != address:
        text = (
            f"the API server listens on {address} and advertises {advertised}, so Pods cannot reach it through the "
            f"kubernetes Service. Give ip (or ip6) and {BIND} the same address."
        )
        yield False, text
    if advertised and not node.is_external and address not in map(address_or_none, node.sans):
        text = (
            f"the endpoint {node.endpoint} is outside the certificate. "
            f"Add {address} to supplementary_addresses_in_ssl_keys."
        )
        yield False, text


def _vip_as_access_ip(node: ClusterHost) -> _Found:
    vip = address_or_none(str(node.balancer.get("address")))
    if vip and address_or_none(node.main_access_ip) == vip and address_or_none(node.main_ip) != vip:
        text = (
            f"access_ip is the VIP {vip}, so whatever kubespray sends to one host, such as etcd's traffic, goes to "
            f"the balancer. The API's backends need {BIND} then. Remove access_ip, or set it for each host."
        )
        yield False, text


def _proxy_port(node: ClusterHost) -> _Found:
    if not node.is_external and node.is_local and node.proxy_port != node.own_port:
        text = (
            f"the CNI is sent to localhost:{node.proxy_port}, which control-plane hosts without a proxy keep closed, "
            f"and kube-proxy to port {node.own_port}, which workers keep closed. Set {PROXY_PORT}: {node.own_port}."
        )
        yield False, text


def _kube_vip(node: ClusterHost) -> _Found:
    if not node.is_external and node.get("kube_vip_enabled") and node.get("kube_vip_address"):
        text = (
            f"kube-vip's address {node.get('kube_vip_address')} is in the certificate and is nobody's endpoint. "
            f"Set {BALANCER}.address to it, or disable kube-vip."
        )
        yield False, text


_CHECKS: tuple[Callable[[ClusterHost], _Found], ...] = (
    _spelling,
    _groups,
    _external_name,
    _wildcard_bind,
    _specific_bind,
    _vip_as_access_ip,
    _proxy_port,
    _kube_vip,
)
