# SPDX-License-Identifier: GPL-3.0-or-later
"""One host's view of its variables and of the inventory."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils._schema.fields import Table, Values
from .._kubespray import inventory
from .._variables.table import read_variables


class Play:
    """`variable` gives a variable's templated value, or None."""

    def __init__(self, variable: Callable[[str], Any], task_vars: Mapping[str, Any]) -> None:
        self.variable = variable
        self.host = str(task_vars["inventory_hostname"])
        self.groups: inventory.Groups = task_vars["groups"]
        self.hostvars: inventory.HostVars = task_vars["hostvars"]
        self.hosts: list[str] = list(task_vars["ansible_play_hosts_all"])

    def read(self, prefix: str, table: Table) -> Values:
        return read_variables(self.variable, prefix, table)

    def endpoint(self, own: Values) -> inventory.Endpoint:
        """The role's own variables go before kubespray's. With its own address, nothing of the old endpoint counts."""
        inherited = [] if own["address"] else [inventory.BALANCER, f"{inventory.BALANCER}.address", inventory.NAME]
        given = {name: self.variable(name) for name in [*inherited, "kube_apiserver_port"]}
        if own["address"]:
            given[inventory.BALANCER] = {"address": own["address"]}
        found = inventory.endpoint({name: value for name, value in given.items() if value is not None})
        return {
            "address": found["address"],
            "port": own["port"] or found["port"],
            "name": own.get("name") or found["name"],
        }
