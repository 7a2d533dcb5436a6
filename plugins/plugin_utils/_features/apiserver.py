# SPDX-License-Identifier: GPL-3.0-or-later
"""The role pfsense_apiserver: a VIP, a TCP passthrough and a name in front of a cluster's API servers."""

from __future__ import annotations

import re

from ...module_utils._model.marker import digest
from ...module_utils._pfsense.haproxy.apiserver import SCOPE, frontend_description
from ...module_utils._schema.errors import Aborted, EdgeError
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import (
    address_or_none,
)
from .._kubespray.inventory import Backend, Endpoint
from .._variables.apiserver import VARIABLES
from .dns import dns_lists
from .feature import Feature, Records


def _virtual_ips(settings: Values, endpoint: Endpoint) -> list[Values]:
    if settings["vip_mode"] == "existing":
        return []
    if not settings["interface"]:
        raise EdgeError(
            f"pfsense_apiserver_interface is not set. Name the interface for the VIP {endpoint['address']}, such as "
            "lan, or set pfsense_apiserver_vip_mode=existing if the firewall has that address already."
        )
    vip = {"address": endpoint["address"], "interface": settings["interface"], "description": "Kubernetes API"}
    if settings["vip_mode"] == "ipalias":
        copied = address_or_none(settings["interface"]) or settings["interface"].lower() in ("lo0", "localhost")
        if settings["has_secondary"] and not copied:
            raise Aborted(
                f"pfSense never copies an IP alias on {settings['interface']} to the secondary, so the API endpoint "
                "could not fail over. Set pfsense_apiserver_vip_mode=carp, or give a CARP address to stack it on in "
                "pfsense_apiserver_interface."
            )
        return [vip]
    if not settings["carp_password"]:
        raise EdgeError("A CARP address needs a password. Set pfsense_apiserver_carp_password.")
    return [{**vip, "mode": "carp", "vhid": settings["vhid"], "password": settings["carp_password"]}]


def _plain_name(name: str) -> str:
    """A name that HAProxy and its package accept, and that stays distinct."""
    plain = re.sub(r"[^A-Za-z0-9._-]", "_", name)
    return name if re.fullmatch(r"\w[\w.-]{1,62}", name, re.ASCII) else f"_{plain[:50]}-{digest(name)}"


def _backend(name: str, settings: Values, servers: list[Backend], readyz: bool) -> Values:
    return {
        "name": name,
        "servers": [{**server, "name": _plain_name(server["name"]), "check_tls": readyz} for server in servers],
        "balance": "roundrobin",
        **({"check": "http", "check_method": "GET", "check_path": "/readyz"} if readyz else {"check": "tcp"}),
        "check_interval_ms": 2000,
        "server_options": "fall 2 rise 2",
        # Without it, a busy API server would have only the interval in which to answer.
        "advanced": "timeout check 5s",
        "connect_timeout_ms": 3000,
        "server_timeout_ms": settings["idle_timeout"] * 1000,
        "retries": min(max(3, len(servers)), 100),
        "redispatch": True,
        "transparent_interface": settings["transparent_interface"],
    }


def _pass_rules(settings: Values, address: str, ports: dict[str, int]) -> list[Values]:
    interfaces = settings["pass_rule_interfaces"] or list(filter(None, [settings["interface"]]))
    if not interfaces or any(map(address_or_none, interfaces)):
        raise EdgeError("The pass rule has no interface. Name one in pfsense_apiserver_pass_rule_interfaces.")
    return [
        {
            "name": f"{name}-{_plain_name(interface.lower())}",
            "interface": interface,
            "destination_address": address,
            "destination_port": port,
        }
        for interface in interfaces
        for name, port in ports.items()
    ]


def _build(records: Records, settings: Values) -> Values:
    endpoint: Endpoint = settings["endpoint"]
    servers: list[Backend] = settings["servers"]
    address, main = endpoint["address"], f"{settings['owner']}-apiserver"
    if endpoint["port"] in settings["extra_ports"]:
        raise EdgeError(f"pfsense_apiserver_extra_ports lists the endpoint's own port {endpoint['port']}. Remove it.")
    extra = {f"{main}-{port}": port for port in settings["extra_ports"]}
    ports = {main: endpoint["port"], **extra}

    backends = [_backend(main, settings, servers, settings["check"] == "readyz")]
    for name, port in extra.items():
        hosts: dict[str, Backend] = {server["address"]: {**server, "port": port} for server in servers}
        backends.append(_backend(name, settings, list(hosts.values()), readyz=False))
    server_addresses = [server["address"] for server in servers]
    clients = [*settings["allowed_sources"], *settings["nodes"]]
    frontends = [
        {
            "name": name,
            "description": frontend_description(endpoint["name"]) if name == main else None,
            "type": "tcp",
            "listen": [{"address": address, "port": port}],
            "default_backend": name,
            "client_timeout_ms": settings["idle_timeout"] * 1000,
            "allowed_sources": clients and [*clients, *server_addresses],
        }
        for name, port in ports.items()
    ]
    names = [{"name": endpoint["name"], "addresses": [address]}] if endpoint["name"] and settings["dns"] else []
    return {
        "virtual_ips": _virtual_ips(settings, endpoint),
        "firewall_rules": _pass_rules(settings, address, ports) if settings["pass_rule"] else [],
        "haproxy_settings": {"enable": settings["haproxy_enable"]},
        "haproxy_backends": backends,
        "haproxy_frontends": frontends,
        **dns_lists(settings["resolver"], names),
        "apiserver_guard": {
            "owner": settings["owner"],
            "frontend": main,
            "address": address,
            "port": endpoint["port"],
            # kubespray sends its control-plane hosts through the endpoint too.
            "clients": [*clients, *server_addresses] if settings["from_inventory"] else clients,
            "allow_change": settings["allow_change"],
        },
    }


APISERVER = Feature(SCOPE, VARIABLES, ("haproxy", "virtual_ips", "filter", "unbound", "dnsmasq"), _build)
