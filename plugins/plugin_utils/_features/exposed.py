# SPDX-License-Identifier: GPL-3.0-or-later
"""Ingresses, Gateway routes and Traefik's routes in one shape, so that DNS and the proxy treat all alike."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeGuard, cast

from ...module_utils._schema.errors import Refusal
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import parse_bool, parse_list
from .._kube.pausing import is_paused
from .._kube.selection import Selection
from .._kube.sources.gateway import Attachment, GatewayRoute
from .._kube.sources.ingress import Ingress
from .._kube.sources.record import Record
from .._kube.sources.traefik import HTTP_ROUTE, TCP_ROUTE, TraefikRoute
from .feature import Records
from .skips import Skips

# The sources whose objects have hosts.
ROUTING_SOURCES = ("ingresses", "gateway_routes", "traefik_routes")
Routing = Ingress | GatewayRoute | TraefikRoute
# Given a Gateway's namespace/name and class, of which either is empty if it is not known: whether it may count.
GatewayTest = Callable[[str, str], bool]


@dataclass
class Destination:
    """Where a host is served. `annotations` are those of the object that has the addresses."""

    addresses: list[str]
    hostnames: list[str]
    annotations: dict[str, str]
    # For a Gateway's listener: the names that it accepts.
    listener_hostname: str = ""
    # Why it may have no address, and what to do then.
    lack: str = ""


@dataclass
class Exposed:
    record: Record
    targets: list[Destination]
    hosts: dict[str, list[Destination]] = field(default_factory=dict)
    # For a Gateway route: the protocols of the listeners that serve each host, or with "" any host.
    protocols: dict[str, set[str]] = field(default_factory=dict)
    # Hosts that it does not keep off its frontends, though they have no route: those that a Gateway of a chosen class
    # has yet to decide on, or that only Traefik can match.
    awaited: list[str] = field(default_factory=list)
    # For a Gateway route: those on the chosen Gateways.
    attachments: list[Attachment] = field(default_factory=list)


def selection(settings: Values, prefix: str = "") -> Selection:
    selectors = settings[f"{prefix}label_selector"], settings[f"{prefix}field_selector"]
    return Selection(tuple(settings["namespaces"]), *selectors)


def routing_selections(settings: Values) -> dict[str, Selection]:
    return {source: selection(settings) for source in ROUTING_SOURCES if source in settings["sources"]}


def selected(records: Records, settings: Values) -> list[Routing]:
    return [record for source in routing_selections(settings) for record in records[source]]


def exposed(
    records: Records, settings: Values, switch: str, skips: Skips, may_take: GatewayTest = lambda *gateway: True
) -> Iterator[Exposed]:
    """The objects that a feature may publish. `switch` is the annotation that turns one on or off."""
    classes = settings["classes"]
    for record in selected(records, settings):
        # Opting out takes effect whatever else is wrong with the object.
        if not opts_out(record, switch) and not skips.is_usable(record):
            continue
        if not skips.enabled(record, switch, settings["default_enabled"]):
            continue
        if is_ingress(record):
            if _is_of_a_chosen_class(record, record["ingress_class"], classes, skips):
                targets = [Destination(record["addresses"], record["hostnames"], record["annotations"])]
                yield Exposed(record, targets, dict.fromkeys(record["hosts"], targets))
        elif is_traefik_route(record):
            if _is_of_a_chosen_class(record, ingress_class(record), classes, skips):
                yield _from_traefik_route(record, skips)
        else:
            route = _from_route(cast(GatewayRoute, record), settings, may_take, skips)
            if route.targets or route.awaited:
                yield route


def is_ingress(record: Record) -> TypeGuard[Ingress]:
    return record["kind"] == "Ingress"


def is_traefik_route(record: Record) -> TypeGuard[TraefikRoute]:
    return record["kind"] in (HTTP_ROUTE, TCP_ROUTE)


def is_gateway_route(record: Record) -> TypeGuard[GatewayRoute]:
    return "attachments" in record


def ingress_class(record: Record) -> str:
    """A Traefik that has no class serves both the routes without one and those of the class traefik."""
    return str(cast(Values, record)["ingress_class"] or ("traefik" if is_traefik_route(record) else ""))


def is_chosen(settings: Values, gateway: str, gateway_class: str) -> bool:
    return gateway in (settings["gateways"] or [gateway]) and gateway_class in (settings["classes"] or [gateway_class])


def chosen_gateway(settings: Values) -> str:
    """What `is_chosen` asks for, in words."""
    if settings["gateways"]:
        return "Gateway that is chosen"
    return "Gateway of a chosen class" if settings["classes"] else "Gateway"


def _is_of_a_chosen_class(record: Record, own: str, classes: list[str], skips: Skips) -> bool:
    if classes and own not in classes:
        skips.add(record, "ignored", f"its class is not one of {', '.join(classes)}")
        return False
    return True


def opts_out(record: Record, switch: str) -> bool:
    written = record["annotations"].get(switch, "").strip()
    try:
        return bool(written) and not parse_bool(written) and not is_paused(record["annotations"])
    except Refusal:
        return False


def _from_traefik_route(route: TraefikRoute, skips: Skips) -> Exposed:
    targets = [Destination([], [], route["annotations"])]
    found = Exposed(route, targets, dict.fromkeys(route["hosts"], targets))
    for unread in route["unread"]:
        skips.add(route, "invalid" if unread["faulty"] else "ignored", unread["reason"])
        if not unread["faulty"] and not tests_the_client(unread["conditions"]):
            found.awaited += unread["hosts"]
    return found


def tests_the_client(conditions: list[str]) -> bool:
    return "ClientIP" in conditions or "!ClientIP" in conditions


def on_gateways(route: GatewayRoute, attachments: list[Attachment]) -> Exposed:
    found = Exposed(route, [], attachments=attachments)
    for attachment in attachments:
        target = Destination(
            attachment["addresses"],
            attachment["hostnames"],
            attachment["gateway_annotations"],
            attachment["listener_hostname"],
        )
        found.targets.append(target)
        for host in attachment["hosts"]:
            found.hosts.setdefault(host, []).append(target)
        for host in attachment["hosts"] or [""]:
            found.protocols.setdefault(host, set()).add(attachment["protocol"])
    return found


def _from_route(route: GatewayRoute, settings: Values, may_take: GatewayTest, skips: Skips) -> Exposed:
    def may_count(gateway: str, gateway_class: str) -> bool:
        return (not gateway or gateway in (settings["gateways"] or [gateway])) and may_take(gateway, gateway_class)

    def counts(gateway: str, gateway_class: str) -> bool:
        return is_chosen(settings, gateway, gateway_class) and may_take(gateway, gateway_class)

    found = on_gateways(route, [one for one in route["attachments"] if counts(one["gateway"], one["gateway_class"])])
    undecided = [(one["gateway"], one["gateway_class"]) for one in route["undecided"]]
    pending = route["pending"] if any(may_count(*one) for one in undecided) else ""
    if any(counts(*one) for one in undecided):
        found.awaited = sorted(set(route["requested_hosts"]) - set(route["hosts"]))
    if pending or route["refused"]:
        # By name too, so that a host that is moving here from an Ingress stays in the meantime.
        for host in _awaited_hosts(route) or [""]:
            skips.add(route, "pending" if pending else "invalid", pending or route["refused"], host)
    elif not found.attachments and any(
        is_chosen(settings, one["gateway"], one["gateway_class"]) for one in route["attachments"]
    ):
        skips.add(route, "ignored", "no controller has its Gateway; add that to one in pfsense_ingress_controllers")
    elif not found.attachments:
        skips.add(route, "ignored", f"it is not attached to a {chosen_gateway(settings)}")
    return found


def _awaited_hosts(route: GatewayRoute) -> list[str]:
    annotated = [
        name.lower().removesuffix(".")
        for key, value in route["annotations"].items()
        if key.endswith("/hostname")
        for name in parse_list(value)
    ]
    return sorted({*route["requested_hosts"], *annotated} - set(route["hosts"]))
