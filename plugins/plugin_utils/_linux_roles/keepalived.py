# SPDX-License-Identifier: GPL-3.0-or-later
"""The role apiserver_keepalived: one host's settings, and the layouts that cannot work."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath

import jinja2

from ...module_utils._linux.balancer.files import CHECK_SCRIPT, MARKER
from ...module_utils._linux.urls import host_and_port
from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import ADDRESS, BOOL, address_or_none
from .._gather.play import Play
from .._kubespray import inventory
from .._variables.keepalived import VARIABLES
from .endpoint import endpoint_of

_TEMPLATES = Path(__file__).parents[3] / "roles" / "apiserver_keepalived" / "templates"
_FOR_THE_HOST = (
    "address",
    "port",
    "listener",
    "backends",
    "router_id",
    "peers",
    "probe_address",
    "interface",
    "allow_change",
    "take_over",
    "haproxy_config",
    "keepalived_config",
    "systemctl",
)


def serve(play: Play, run_module: Callable[[Values], Values]) -> Values:
    """A host has no Jinja, so it is first asked about itself, and then given its files."""
    values = read_settings(play)
    settings = {name: values[name] for name in _FOR_THE_HOST}
    found = run_module({"settings": settings})
    if found.get("failed"):
        return found
    settings["interface"] = found["host"]["interface"]
    return run_module({"settings": {**settings, "texts": render(values, found["host"])}})


def render(values: Values, host: Values) -> dict[str, str]:
    # Not Ansible's templar: its settings and its version must not change a byte, since a change reloads a daemon.
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    variables = {
        **values,
        "host": host,
        "marker": MARKER,
        "host_and_port": host_and_port,
        "stats_socket": "/run/haproxy-apiserver.sock",
        "check_socket": "/run/haproxy-apiserver-check.sock",
        "check_script": PurePosixPath(values["keepalived_config"]).with_name(CHECK_SCRIPT),
    }
    files = {"haproxy": "haproxy.cfg.j2", "keepalived": "keepalived.conf.j2", "check": "check.py.j2"}
    return {name: templates.get_template(file).render(variables) for name, file in files.items()}


def read_settings(play: Play) -> Values:
    values = play.read("apiserver_keepalived", VARIABLES)
    endpoint = endpoint_of(play, values)
    vip = ipaddress.ip_address(endpoint["address"])
    backends = inventory.backends(play.hostvars, play.groups, str(vip))
    _refuse_rivals(play, endpoint)
    for peer in values["peers"]:
        if ipaddress.ip_address(peer).version != vip.version:
            raise EdgeError(f"The peer {peer} in apiserver_keepalived_peers is not IPv{vip.version}, as the VIP is.")
        if ipaddress.ip_address(peer) == vip:
            raise EdgeError(f"The VIP {vip} is in apiserver_keepalived_peers. Choose an address that no host has.")
    ranges = list(values["allowed_sources"])
    if ranges:
        ranges += [str(vip), *_node_addresses(play, vip.version)]
    computed = {
        "address": str(vip),
        "port": endpoint["port"],
        "listener": host_and_port(str(vip), endpoint["port"]),
        "backends": [{**each, "name": re.sub(r"[^A-Za-z0-9_.-]", "_", each["name"])} for each in backends],
        # The same on every host, and different for the VIPs of a /24.
        "router_id": values["router_id"] or vip.packed[-1] or 255,
        "allowed_sources": list(dict.fromkeys(ranges)),
    }
    return {**values, **computed}


def _refuse_rivals(play: Play, endpoint: inventory.Endpoint) -> None:
    for name in inventory.control_plane(play.groups):
        host = inventory.Host(name, play.hostvars[name])
        kube_vip = host.parse("kube_vip_enabled", host.get("kube_vip_enabled") or False, BOOL)
        if kube_vip and address_or_none(str(host.get("kube_vip_address"))) == endpoint["address"]:
            raise EdgeError(f"kube-vip claims {endpoint['address']} too. Disable it, or choose another address.")
        if name == play.host and host.api_port == endpoint["port"] and not host.specific_bind_address:
            raise EdgeError(
                f"The API server of {name} listens on port {host.api_port} of every address, so HAProxy cannot have "
                f"that port on the VIP. Set {inventory.BIND} to each control-plane host's own address, or give "
                "the endpoint another port."
            )


def _node_addresses(play: Play, version: int) -> list[str]:
    found = []
    variable = inventory.address_variable("ip", version)
    for name in inventory.cluster_hosts(play.groups):
        host = inventory.Host(name, play.hostvars[name])
        given = [host.own_address(version), host.access_address(version)]
        if not given[0]:
            raise EdgeError(f"The allowed sources must admit {name}, whose address is unknown. Set {variable} for it.")
        found += [host.parse(variable, address, ADDRESS) for address in given]
    return found
