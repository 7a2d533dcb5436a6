# SPDX-License-Identifier: GPL-3.0-or-later
"""The API endpoint that a role for Linux hosts works with."""

from __future__ import annotations

from typing import Any

from ...module_utils._schema.fields import Values
from .._gather.play import Play
from .._kubespray import inventory


def endpoint_of(play: Play, own: Values) -> inventory.Endpoint:
    """The role's own variables go before kubespray's. With its own address, nothing of the old endpoint counts."""
    inherited = [] if own["address"] else [inventory.BALANCER, f"{inventory.BALANCER}.address", inventory.NAME]
    given = {name: _kubespray_variable(play, name) for name in [*inherited, "kube_apiserver_port"]}
    if own["address"]:
        given[inventory.BALANCER] = {"address": own["address"]}
    found = inventory.endpoint({name: value for name, value in given.items() if value is not None})
    return {"address": found["address"], "port": own["port"] or found["port"], "name": own.get("name") or found["name"]}


def _kubespray_variable(play: Play, name: str) -> Any:
    """A host outside the cluster, such as a balancer of its own, lacks the group_vars of k8s_cluster."""
    servers = inventory.control_plane(play.groups)
    if not servers or play.host in inventory.cluster_hosts(play.groups):
        return play.variable(name)
    first = inventory.Host(servers[0], play.hostvars[servers[0]])
    if name == "kube_apiserver_port":
        return first.get(name) if first.has(name) and not play.overrides(name) else play.variable(name)
    # An endpoint that this host has for itself counts, even where the cluster has another.
    return play.variable(name) if play.can_evaluate(name) or not first.has(name) else first.get(name)
