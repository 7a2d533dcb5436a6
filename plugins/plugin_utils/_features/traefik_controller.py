# SPDX-License-Identifier: GPL-3.0-or-later
"""Where Traefik's routes are served. They have no status, so it is at Traefik's own Service."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._schema.fields import Values
from .._kube.selection import Selection
from .._kube.sources.service import KubeService
from .exposed import Destination, Exposed
from .feature import FORBIDDEN, Needs, Read, Records

_NEED = "traefik_services"
# Where k3s and Traefik's chart put it. It is not sought by its labels, which any tenant can copy.
_USUAL = ("kube-system/traefik", "traefik/traefik")
_REMEDY = (
    "give it the annotation dns.pfsense.org/target, or name Traefik's Service in pfsense_ingress_controller_service"
)


def _candidates(settings: Values) -> tuple[str, ...]:
    return (settings["controller_service"],) if settings["controller_service"] else _USUAL


def controller_needs(records: Records, settings: Values) -> Needs:
    """A route that has a target needs no right to list Services."""
    if "traefik_routes" not in settings["sources"] or not records["traefik_routes"]:
        return {}
    named = Selection(field_selector=f"metadata.name={_candidates(settings)[0].partition('/')[2]}")
    return {_NEED: Read("services", named, may_be_forbidden=True)}


def at_the_controller(route: Exposed, records: Records, settings: Values) -> Exposed:
    targets = [replace(_controller(records, settings), annotations=route.record["annotations"])]
    return replace(route, targets=targets, hosts=dict.fromkeys(route.hosts, targets))


def controller_service(records: Records, settings: Values) -> KubeService | None:
    found = {f"{service['namespace']}/{service['name']}": service for service in records[_NEED]}
    return next((found[name] for name in _candidates(settings) if name in found), None)


def _controller(records: Records, settings: Values) -> Destination:
    service = controller_service(records, settings)
    if _NEED in records.get(FORBIDDEN, {}):
        lack = (
            "this account may not list Services, among which is Traefik's; allow that, or give it a target annotation"
        )
    elif not service:
        lack = f"there is no Service {' or '.join(_candidates(settings))}; {_REMEDY}"
    elif service["problems"]:
        lack = f"{service['source']} is malformed: {service['problems'][0]}"
    else:
        lack = f"{service['source']} has no external address; wait for one, or {_REMEDY}"
        return Destination(service["addresses"] or service["external_ips"], service["hostnames"], {}, lack=lack)
    return Destination([], [], {}, lack=lack)
