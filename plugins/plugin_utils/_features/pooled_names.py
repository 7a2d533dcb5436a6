# SPDX-License-Identifier: GPL-3.0-or-later
"""The names that lead to a Service of the pools. The plan knows its address before any status does."""

from __future__ import annotations

from typing import Any, cast

from ...module_utils._schema.fields import Values
from .._kube.selection import Selection
from .._kube.sources.service import KubeService
from .controllers import service_of
from .exposed import Destination, is_traefik_route
from .feature import Needs, Read, Records
from .service_backends import is_pooled
from .traefik_controller import controller_service

_NEED = "pooled_controller"


def pooled_name_needs(settings: Values) -> Needs:
    named = {settings["controller_service"], *(item.get("service", "") for item in settings["controllers"])} - {""}
    if not named or not settings["pooled_classes"]:
        return {}
    if len(named) > 1:
        return {_NEED: Read("services")}
    namespace, _slash, name = named.pop().partition("/")
    return {_NEED: Read("services", Selection(field_selector=f"metadata.namespace={namespace},metadata.name={name}"))}


def balancer_of(record: Any, destinations: list[Destination], records: Records, settings: Values) -> str:
    """The Service of the pools whose address these destinations have, or are about to get."""
    service = _service_of(record, records, settings) if settings["pooled_classes"] else None
    if not service or not is_pooled(service, settings):
        return ""
    is_its_status = all(not one.hostnames and set(one.addresses) <= set(service["addresses"]) for one in destinations)
    return service["source"] if is_its_status else ""


def _service_of(record: Any, records: Records, settings: Values) -> KubeService | None:
    if record["kind"] == "Service":
        return cast(KubeService, record)
    if is_traefik_route(record):
        return controller_service(record, records, settings)
    classes = settings["controller_classes"]
    is_behind = record["kind"] == "Ingress" and (not classes or record["ingress_class"] in classes)
    source = f"Service/{service_of(record, settings)}" if is_behind else ""
    return next((service for service in records.get(_NEED, ()) if service["source"] == source), None)
