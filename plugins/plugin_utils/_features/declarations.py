# SPDX-License-Identifier: GPL-3.0-or-later
"""Frontends and backends that are declared in kubernetes-pfsense-controller's form, in ConfigMaps or in variables."""

from __future__ import annotations

from ...module_utils._schema.errors import EdgeError, Pending, Refusal
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import address_or_none
from .._kube.place import Place
from .._kube.selection import Selection
from .._kube.sources import declaration
from .._kube.sources.declaration import Resource
from .definitions import backend_from, frontend_from, server_from
from .feature import Records
from .service_backends import ServiceServers, needs_fallback, restriction
from .skips import Skips, oldest_first

_FROM_VARIABLES = "pfsense_services_declarations"


def declaration_selections(settings: Values) -> dict[str, Selection]:
    # With no namespace named, a selection would mean all of them.
    if "declarations" in settings["sources"] and settings["trusted_namespaces"]:
        return {"declarations": Selection(tuple(settings["trusted_namespaces"]))}
    return {}


def _resources(records: Records, settings: Values, skips: Skips) -> list[tuple[str, Resource]]:
    """Each with its source. The operator's variables win over ConfigMaps."""
    given = Place(settings["declarations"], _FROM_VARIABLES)
    resources = [("", resource) for resource in declaration.resources(given, "default")]
    if given.problems:
        raise EdgeError(f"The variable {'; '.join(given.problems)}.", "Correct it.")
    for found in oldest_first(records["declarations"] if declaration_selections(settings) else []):
        if skips.is_usable(found):
            resources += [(found["source"], resource) for resource in found["resources"]]
    return resources


def declared_services(records: Records, settings: Values) -> set[tuple[str, str]]:
    """The namespace and name of each Service that a declared backend refers to."""
    return {
        (server["serviceNamespace"], server["serviceName"])
        for _source, resource in _resources(records, settings, Skips())
        for server in resource["ha_servers"]
        if server["type"] != "node-static"
    }


def declared_entries(
    records: Records, settings: Values, endpoints: ServiceServers, skips: Skips
) -> tuple[list[Values], list[Values]]:
    """The backends and the frontends."""
    backends, frontends = [], []
    for source, resource in _resources(records, settings, skips):
        definition = resource["definition"]
        if resource["type"] == "frontend":
            # pfSense takes a frontend with no status as disabled.
            frontends.append({**frontend_from(definition), "status": "disabled", "source": source})
            continue
        backend = {**backend_from(definition), "source": source}
        try:
            options, pending = _servers(resource, endpoints)
        except Refusal as error:
            skips.note(source, error.cause, error, str(definition["name"]))
            continue
        backends.append({**backend, **options})
        if pending:
            skips.note(source, pending.cause, pending, str(definition["name"]))
    return backends, frontends


def _servers(resource: Resource, endpoints: ServiceServers) -> tuple[Values, Pending | None]:
    """A backend's options for its servers, and what it is waiting for."""
    services = {
        number: endpoints.service(server["serviceNamespace"], server["serviceName"])
        for number, server in enumerate(resource["ha_servers"])
        if server["type"] != "node-static"
    }
    # One Service's source ranges cannot be put on a backend that it shares with another.
    alone = len({service["source"] for service in services.values()}) == 1
    servers, others, awaited, pending = [], [], [], None
    fallback: Values = {}
    is_whole = True
    for number, server in enumerate(resource["ha_servers"]):
        service = services.get(number)
        found: list[Values] = [{}]
        instead = found
        if service:
            port = endpoints.port(service, server["servicePort"])
            try:
                found = instead = endpoints.servers(service, port, endpoints.only_by_nodes(service))
            except Pending as error:
                found, instead, pending = [], [], error
                awaited.append(service["name"])
            is_direct = not endpoints.only_by_nodes(service)
            if is_direct and needs_fallback(service) and (alone or not service["source_ranges"]):
                instead = endpoints.node_ports(service, port)
                fallback = restriction(service)
        is_whole = is_whole and bool(instead)
        servers += [server_from(server["definition"], **fixed) for fixed in found]
        others += [server_from(server["definition"], **fixed) for fixed in instead]
    options: Values = {"keep_servers": True} if pending else {"servers": servers}
    written = (str(server["definition"].get("address", "")) for server in resource["ha_servers"])
    if pinned := [address_or_none(address) or address.lower() for address in written if address]:
        options["pinned"] = pinned
    if fallback:
        # The nodes would be listed twice for two Services, and a server's name must be unique.
        usable = is_whole and len({server["name"] for server in others}) == len(others)
        options["fallback"] = {**fallback, "awaited": awaited, "options": {"servers": others} if usable else {}}
    return options, pending
