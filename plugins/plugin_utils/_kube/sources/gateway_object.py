# SPDX-License-Identifier: GPL-3.0-or-later
"""Gateways, TCPRoutes and UDPRoutes as records. Only an annotation gives one of them a name."""

from __future__ import annotations

from typing import Any

from ..kinds import GATEWAY, GATEWAY_GROUP, LISTENER_SET, NAMESPACE, ApiKind, Raw
from ..place import Place
from ..reader import Reader
from ..selection import Selection
from .gateway import Attachment, route_record, used_attachments
from .listeners import Parents, read_gateway
from .record import Record, common
from .source import Source, used_annotations

_PORT_ROUTES = (
    ApiKind("TCPRoute", "tcproutes", GATEWAY_GROUP, None),
    ApiKind("UDPRoute", "udproutes", GATEWAY_GROUP, None),
)


class GatewayObject(Record):
    # Of a Gateway.
    gateway_class: str
    addresses: list[str]
    hostnames: list[str]
    # Of a route.
    attachments: list[Attachment]
    pending: str
    refused: str


def gateways(reader: Reader, selection: Selection) -> list[GatewayObject]:
    parents = Parents(reader, cluster_wide=not selection.namespaces)
    records = [_gateway(raw) for raw in reader.select(GATEWAY, selection)]
    records += [_route(kind, raw, parents) for kind in _PORT_ROUTES for raw in reader.select(kind, selection)]
    return sorted(records, key=lambda record: (record["namespace"], record["name"], record["kind"]))


def asks_for_names(record: Record) -> bool:
    """A malformed object may be one whose annotations could not be read."""
    names = (key.partition("/")[2] for key in used_annotations(record["annotations"]))
    return "hostname" in names or bool(record["problems"])


def _gateway(raw: Raw) -> GatewayObject:
    root = Place(raw)
    gateway = read_gateway(root)
    return {
        **common(GATEWAY, root),
        "gateway_class": gateway.gateway_class,
        "addresses": gateway.addresses,
        "hostnames": gateway.hostnames,
        "attachments": [],
        "pending": "",
        "refused": "",
    }


def _route(kind: ApiKind, raw: Raw, parents: Parents) -> GatewayObject:
    route = route_record(kind, raw, parents)
    return {
        **common(kind, Place(raw, problems=route["problems"])),
        "gateway_class": "",
        "addresses": [],
        "hostnames": [],
        "attachments": route["attachments"],
        "pending": route["pending"],
        "refused": route["refused"],
    }


def _used_part(record: GatewayObject) -> dict[str, Any] | None:
    return {**record, "attachments": used_attachments(record["attachments"])} if asks_for_names(record) else None


GATEWAYS = Source(
    name="gateways",
    lookup="gateways",
    title="Gateways, TCPRoutes and UDPRoutes",
    read=gateways,
    kinds=(GATEWAY, *_PORT_ROUTES),
    related_kinds=(GATEWAY, LISTENER_SET, NAMESPACE),
    on_by_default=False,
    used_part=_used_part,
)
