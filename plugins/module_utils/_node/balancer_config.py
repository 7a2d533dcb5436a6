# SPDX-License-Identifier: GPL-3.0-or-later
"""The text of haproxy.cfg and keepalived.conf. Every value has been validated on the controller."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

MARKER = "# Written by pfkube.edge.apiserver_keepalived for"


def _socket(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


@dataclass
class Balancer:
    address: str
    port: int
    backends: list[dict[str, Any]]
    check: str
    idle_timeout: int
    allowed_sources: list[str]
    interface: str
    router_id: int
    priority: int
    peers: list[str]
    allow_change: bool
    take_over: bool
    haproxy_config: str
    keepalived_config: str
    systemctl: str

    @property
    def listener(self) -> str:
        return _socket(self.address, self.port)


def _text(balancer: Balancer, lines: list[str]) -> str:
    return "\n".join([f"{MARKER} {balancer.listener}", *lines, ""])


def haproxy_config(balancer: Balancer) -> str:
    readyz = balancer.check == "readyz"
    lines = [
        "global",
        "    log /dev/log local0 notice",
        "    user haproxy",
        "    group haproxy",
        "    maxconn 4096",
        # With this, a reload hands the listener over and refuses no connection.
        "    stats socket /run/haproxy-apiserver.sock mode 600 level admin expose-fd listeners",
        "defaults",
        "    mode tcp",
        "    log global",
        "    option tcpka",
        "    retries 3",
        "    option redispatch 1",
        "    timeout connect 3s",
        "    timeout check 5s",
        f"    timeout client {balancer.idle_timeout}s",
        f"    timeout server {balancer.idle_timeout}s",
        "    timeout client-fin 30s",
        "    timeout server-fin 30s",
        "frontend apiserver",
        # On a bind line, this only allows an address that the host does not hold yet. It saves a host-wide sysctl.
        f"    bind {balancer.listener} transparent",
        *(f"    acl admitted src {network}" for network in balancer.allowed_sources),
        *(["    tcp-request connection reject unless admitted"] if balancer.allowed_sources else []),
        "    default_backend apiserver",
        "backend apiserver",
        "    balance roundrobin",
        *(["    option httpchk GET /readyz", "    http-check expect status 200"] if readyz else []),
        # Only clients verify the certificate: the balancer must work before the cluster has a CA.
        f"    default-server check inter 2s fall 2 rise 2{' check-ssl verify none' if readyz else ''}",
        *(f"    server {each['name']} {_socket(each['address'], each['port'])}" for each in balancer.backends),
    ]
    return _text(balancer, lines)


def _block(name: str, *lines: str) -> list[str]:
    return [f"{name} {{", *(f"    {line}" for line in lines), "}"]


def keepalived_config(balancer: Balancer, interface: str, own_addresses: list[str], systemctl: str) -> str:
    sources = [f"unicast_src_ip {peer}" for peer in balancer.peers if peer in own_addresses]
    others = [peer for peer in balancer.peers if peer not in own_addresses]
    lines = [
        *_block("global_defs", "vrrp_version 3", "script_user root", "enable_script_security"),
        *_block("vrrp_script haproxy", f'script "{systemctl} is-active haproxy"', "interval 1", "timeout 3", "fall 2"),
        *_block(
            "vrrp_instance apiserver",
            # A host that comes back leaves the VIP where it is: each move cuts the open connections.
            "state BACKUP",
            "nopreempt",
            f"interface {interface}",
            f"virtual_router_id {balancer.router_id}",
            f"priority {balancer.priority}",
            "advert_int 1",
            *([*sources[:1], *_block("unicast_peer", *others)] if others else []),
            *_block("virtual_ipaddress", balancer.address),
            *_block("track_script", "haproxy"),
        ),
    ]
    return _text(balancer, lines)
