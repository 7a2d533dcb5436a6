# SPDX-License-Identifier: GPL-3.0-or-later
"""The names that lead to a Service of the pools. The plan knows its address before any status does."""

from __future__ import annotations

import ipaddress
from typing import Any, cast

from ...module_utils._pfsense.balancer.pools import span_of
from ...module_utils._schema.fields import Values
from .._kube.sources.service import KubeService
from .controllers import service_of
from .exposed import Destination, is_traefik_route
from .feature import Needs, Read, Records
from .service_backends import is_pooled
from .traefik_controller import controller_service

_NEED = "pooled_controller"


def pooled_name_needs(settings: Values) -> Needs:
    has_service = settings["controller_service"] or any(item.get("service") for item in settings["controllers"])
    return {_NEED: Read("services")} if has_service and settings["pooled_classes"] else {}


def balancer_of(record: Any, destinations: list[Destination], records: Records, settings: Values) -> str:
    """The Service of the pools whose address these destinations have, or are about to get."""
    service = _service_of(record, records, settings) if settings["pooled_classes"] else None
    if not service or not is_pooled(service, settings):
        return ""
    others = {address for one in destinations for address in one.addresses} - set(service["addresses"])
    if any(one.hostnames for one in destinations) or not all(_is_given_up(one, records, settings) for one in others):
        return ""
    return service["source"]


def _is_given_up(address: str, records: Records, settings: Values) -> bool:
    """A controller takes a while to copy its Service's new address into its Ingresses."""
    spans = (span_of(written) for pool in settings["pools"] for written in pool["addresses"])
    is_of_a_pool = any(span and span.holds(ipaddress.ip_address(address)) for span in spans)
    return is_of_a_pool and not any(address in service["addresses"] for service in records.get(_NEED, ()))


def _service_of(record: Any, records: Records, settings: Values) -> KubeService | None:
    if record["kind"] == "Service":
        return cast(KubeService, record)
    if is_traefik_route(record):
        return controller_service(record, records, settings)
    classes = settings["controller_classes"]
    is_behind = record["kind"] == "Ingress" and (not classes or record["ingress_class"] in classes)
    source = f"Service/{service_of(record, settings)}" if is_behind else ""
    return next((service for service in records.get(_NEED, ()) if service["source"] == source), None)
