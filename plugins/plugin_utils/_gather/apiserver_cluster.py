# SPDX-License-Identifier: GPL-3.0-or-later
"""The endpoint, the API servers and the nodes: from a kubespray inventory, or from the role's own variables."""

from __future__ import annotations

import ipaddress
import os
from collections import ChainMap
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from ...module_utils._schema.errors import Aborted, EdgeError
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import BOOL, address_or_none
from .._kubespray import group_vars, inventory
from .._kubespray.computed import Cluster, bracketed
from .._kubespray.inventory import BALANCER, NAME, Backend, Endpoint, Host
from .._kubespray.preflight import preflight, some
from .._variables.api_port import API_PORT
from .play import Play


class ApiCluster:
    """Reads `groups` and `hostvars`, which `--limit` does not narrow. With a plain list of servers it reads neither."""

    def __init__(self, play: Play, settings: Values) -> None:
        self.play, self.settings = play, settings
        groups = {} if settings["servers"] else play.groups
        self.hostvars = play.owned_hosts(inventory.cluster_hosts(groups))
        self.groups = {group: [name for name in names if name in self.hostvars] for group, names in groups.items()}
        self.hosts = [Host(name, variables) for name, variables in self.hostvars.items()]
        if not settings["servers"] and not inventory.control_plane(self.groups):
            raise EdgeError(
                f"Owner {play.owner} has no API server. Use an inventory with the group kube_control_plane, or list "
                "the addresses in pfsense_apiserver_servers."
            )

    @cached_property
    def endpoint(self) -> Endpoint:
        def kubespray(name: str) -> Any:
            # The host that runs the play need not be in the cluster's groups.
            return self.hosts[0].get(name) if self.hosts and self.hosts[0].has(name) else self.play.variable(name)

        theirs = Host("", {BALANCER: kubespray(BALANCER)}).balancer
        ours = {option: self.settings[option] for option in ("address", "port") if self.settings[option]}
        if not ours.get("address") and not theirs.get("address"):
            raise EdgeError(
                f"The API endpoint has no address. Set {BALANCER}: {{address: 192.0.2.10, port: 6443}} in "
                "group_vars/all, or set pfsense_apiserver_address."
                + "".join(f"\n- {finding}" for finding in preflight(self.hostvars, self.groups))
            )
        # The name of an endpoint at another address is in use there, and moves only when asked to.
        elsewhere = "address" in ours and address_or_none(str(theirs.get("address"))) not in (None, ours["address"])
        variables = {
            BALANCER: {**theirs, **ours},
            NAME: self.settings["name"] or (None if elsewhere else kubespray(NAME)),
            "kube_apiserver_port": kubespray("kube_apiserver_port") or API_PORT,
        }
        return inventory.endpoint(variables)

    @cached_property
    def servers(self) -> list[Backend]:
        vip = self.endpoint["address"]
        if self.hosts:
            return inventory.backends(self.hostvars, self.groups, vip)
        for address, _port in self.settings["servers"]:
            if address == vip or ipaddress.ip_address(address).is_loopback:
                raise EdgeError(
                    f"pfsense_apiserver_servers lists {address}, which is the VIP or a loopback address. "
                    "List each server's own address."
                )
        return [
            {"name": f"{address}-{port}", "address": address, "port": port}
            for address, port in self.settings["servers"]
        ]

    def node_addresses(self) -> list[str]:
        """The addresses and networks from which nodes connect."""
        found = list(self.settings["nodes"])
        for host in self.hosts:
            own = [address for address in _addresses(host) if address != self.endpoint["address"]]
            if not own and not self.settings["nodes"]:
                raise EdgeError(
                    f"The inventory has no address for the node {host.name}, so pfsense_apiserver_allowed_sources "
                    "could lock it out. Set ip for it, or list the nodes' networks in pfsense_apiserver_nodes."
                )
            found += own
        return found

    @property
    def group_vars_file(self) -> Path | None:
        """A relative path starts from the inventory's folder."""
        given = os.path.expanduser(self.settings["group_vars_file"] or "")
        if not given:
            return None
        folders = (host.get("inventory_dir") for host in self.hosts)
        folder = next(filter(None, folders), None) or self.play.variable("inventory_dir") or os.getcwd()
        return Path(os.path.realpath(os.path.join(folder, given)))

    def check(self) -> None:
        """Stops where the endpoint cannot work, and adds warnings for the other traps."""
        self._require_free_address()
        hostvars = self.hostvars
        if self.group_vars_file:
            group_vars.read_own(self.group_vars_file)
            coming = group_vars.kubespray_variables(self.endpoint)
            hostvars = {name: ChainMap(coming, cast(Values, variables)) for name, variables in hostvars.items()}
        findings = preflight(hostvars, self.groups)
        # Beside an endpoint that the inventory names, this one works whatever is wrong with that.
        named = any(self._names_vip(Host(name, variables)) for name, variables in hostvars.items())
        if named and any(finding.fatal for finding in findings):
            fatal_first = sorted(findings, key=lambda finding: not finding.fatal)
            raise Aborted("With this inventory, kubespray cannot use the API endpoint.", listed=fatal_first)
        self.play.warnings += [*map(str, findings), *self._bypassing()]

    def _names_vip(self, host: Host) -> bool:
        return address_or_none(str(host.balancer.get("address"))) == self.endpoint["address"]

    def _require_free_address(self) -> None:
        vip = self.endpoint["address"]
        for host in self.hosts:
            if vip in _addresses(host, with_access=False):
                raise EdgeError(f"The VIP {vip} is the address of the node {host.name}. Choose a free address.")
            kube_vip = host.parse("kube_vip_enabled", host.get("kube_vip_enabled") or False, BOOL)
            if kube_vip and address_or_none(str(host.get("kube_vip_address"))) == vip:
                raise EdgeError(
                    f"kube-vip and the firewall would both claim {vip}. Set kube_vip_enabled: false, or give the "
                    "firewall another address."
                )

    def _bypassing(self) -> Iterator[str]:
        cluster, endpoint = Cluster(self.hostvars, self.groups), self.endpoint
        urls = [f"https://{bracketed(host)}:{endpoint['port']}" for host in (endpoint["name"], endpoint["address"])]
        others = []
        for name in self.hostvars:
            with suppress(EdgeError):
                others += [name] if str(cluster.node(name).endpoint).lower().replace(".:", ":") not in urls else []
        if others:
            remedy = (
                f"It will once a new command reads {self.group_vars_file}, unless other variables override that file."
                if self.group_vars_file
                else f"For a new cluster set {BALANCER} and {NAME} in group_vars/all, or have them written with "
                "pfsense_apiserver_group_vars_file; for a running one see docs/apiserver-migration.md."
            )
            yield f"{some(others)}: kubespray does not use the firewall's API endpoint. {remedy}"


def apiserver_settings(play: Play, own: Values) -> Values:
    cluster = ApiCluster(play, own)
    endpoint, servers = cluster.endpoint, cluster.servers
    cluster.check()
    return {
        "endpoint": endpoint,
        "servers": servers,
        "nodes": cluster.node_addresses() if own["allowed_sources"] else [],
        "from_inventory": bool(cluster.hosts),
        "has_secondary": bool(play.transaction["secondary_url"]),
    }


def _addresses(host: Host, with_access: bool = True) -> list[str]:
    """Those that are known without contacting the host."""
    found = []
    for read in (host.own_address, host.route_address, *([host.access_address] if with_access else [])):
        for version in (4, 6):
            with suppress(EdgeError):
                found.append(address_or_none(read(version) or ""))
    return list(filter(None, found))
