# SPDX-License-Identifier: GPL-3.0-or-later
"""Where Traefik's routes are served. They have no status, so it is at Traefik's own Service."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._schema.fields import Values
from .._kube.selection import Selection
from .._kube.sources.record import Record
from .._kube.sources.service import KubeService
from .controllers import service_of
from .exposed import Destination, Exposed
from .feature import FORBIDDEN, Needs, Read, Records

_NEED = "traefik_services"
# Where k3s and Traefik's chart put it. It is not sought by its labels, which any tenant can copy.
_USUAL = ("kube-system/traefik", "traefik/traefik")
_REMEDY = (
    "give it the annotation dns.pfsense.org/target, or name Traefik's Service in pfsense_ingress_controller_service"
)


def _candidates(route: Record, settings: Values) -> tuple[str, ...]:
    named = service_of(route, settings)
    return (named,) if named else _USUAL


def controller_needs(records: Records, settings: Values) -> Needs:
    """A route that has a target needs no right to list Services."""
    if "traefik_routes" not in settings["sources"] or not records["traefik_routes"]:
        return {}
    names = {one.partition("/")[2] for route in records["traefik_routes"] for one in _candidates(route, settings)}
    named = Selection(field_selector="" if len(names) > 1 else f"metadata.name={names.pop()}")
    return {_NEED: Read("services", named, may_be_forbidden=True)}


def at_the_controller(route: Exposed, records: Records, settings: Values) -> Exposed:
    targets = [replace(_controller(route.record, records, settings), annotations=route.record["annotations"])]
    return replace(route, targets=targets, hosts=dict.fromkeys(route.hosts, targets))


def controller_service(route: Record, records: Records, settings: Values) -> KubeService | None:
    found = {f"{service['namespace']}/{service['name']}": service for service in records[_NEED]}
    return next((found[name] for name in _candidates(route, settings) if name in found), None)


def _controller(route: Record, records: Records, settings: Values) -> Destination:
    service = controller_service(route, records, settings)
    if _NEED in records.get(FORBIDDEN, {}):
        lack = (
            "this account may not list Services, among which is Traefik's; allow that, or give it a target annotation"
        )
    elif not service:
        lack = f"there is no Service {' or '.join(_candidates(route, settings))}; {_REMEDY}"
    elif service["problems"]:
        lack = f"{service['source']} is malformed: {service['problems'][0]}"
    else:
        lack = f"{service['source']} has no external address; wait for one, or {_REMEDY}"
        return Destination(service["addresses"] or service["external_ips"], service["hostnames"], {}, lack=lack)
    return Destination([], [], {}, lack=lack)
