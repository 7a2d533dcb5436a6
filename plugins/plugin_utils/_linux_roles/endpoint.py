# SPDX-License-Identifier: GPL-3.0-or-later
"""The API endpoint that a role for Linux hosts works with."""

from __future__ import annotations

from ...module_utils._schema.fields import Values
from .._gather.play import Play
from .._kubespray import inventory


def endpoint_of(play: Play, own: Values) -> inventory.Endpoint:
    """The role's own variables go before kubespray's. With its own address, nothing of the old endpoint counts."""
    inherited = [] if own["address"] else [inventory.BALANCER, f"{inventory.BALANCER}.address", inventory.NAME]
    given = {name: play.variable(name) for name in [*inherited, "kube_apiserver_port"]}
    if own["address"]:
        given[inventory.BALANCER] = {"address": own["address"]}
    found = inventory.endpoint({name: value for name, value in given.items() if value is not None})
    return {"address": found["address"], "port": own["port"] or found["port"], "name": own.get("name") or found["name"]}
