# SPDX-License-Identifier: GPL-3.0-or-later
"""Frontends and backends that are declared in kubernetes-pfsense-controller's form, in ConfigMaps or in variables."""

from __future__ import annotations

from ...module_utils._errors import EdgeError, Pending, Refusal
from ...module_utils._fields import Values
from .._kube import declaration, records
from .._kube.fields import Field
from .._kube.records import Resource
from .._kube.source import Selection
from .definitions import backend_from, frontend_from, server_from
from .run import Run, Skips, oldest_first
from .service_backends import Endpoints

_FROM_VARIABLES = "pfsense_services_declarations"


def declared_entries(
    run: Run, settings: Values, endpoints: Endpoints, skips: Skips
) -> tuple[list[Values], list[Values]]:
    """The backends and the frontends. The operator's variables win over ConfigMaps."""
    given = Field(settings["declarations"], _FROM_VARIABLES)
    resources = [("", resource) for resource in declaration.resources(given, "default")]
    if given.problems:
        raise EdgeError(f"The variable {'; '.join(given.problems)}. Correct it.")
    # With no namespace named, a selection would mean all of them.
    if "declarations" in settings["sources"] and settings["trusted_namespaces"]:
        for found in oldest_first(records.declarations(run.cluster, Selection(tuple(settings["trusted_namespaces"])))):
            if skips.sound(found):
                resources += [(found["source"], resource) for resource in found["resources"]]

    backends, frontends = [], []
    for source, resource in resources:
        definition = resource["definition"]
        if resource["type"] == "frontend":
            # pfSense takes a frontend with no status as disabled.
            frontends.append({**frontend_from(definition), "status": "disabled", "source": source})
            continue
        backend = {**backend_from(definition), "source": source}
        try:
            backends.append({**backend, "servers": _servers(resource, endpoints)})
        except Refusal as error:
            skips.note(source, error.cause, error, str(definition["name"]))
            backends += [{**backend, "keep_servers": True}] if isinstance(error, Pending) else []
    return backends, frontends


def _servers(resource: Resource, endpoints: Endpoints) -> list[Values]:
    servers = []
    for server in resource["ha_servers"]:
        if server["type"] == "node-static":
            servers.append(server_from(server["definition"]))
            continue
        service = endpoints.service(server["serviceNamespace"], server["serviceName"])
        port = endpoints.port(service, server["servicePort"])
        found = endpoints.servers(service, port, via_nodes=service["type"] != "LoadBalancer")
        servers += [server_from(server["definition"], **fixed) for fixed in found]
    return servers
