# SPDX-License-Identifier: GPL-3.0-or-later
"""Nodes as records."""

from __future__ import annotations

from ....module_utils._schema.values import is_unroutable
from ..kinds import NODE, Raw
from ..place import Place
from ..reader import Reader
from ..selection import Selection
from .record import Record, common, sorted_addresses
from .source import Source

_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
_EXCLUDED = "node.kubernetes.io/exclude-from-external-load-balancers"
# As in the cloud-provider library, any other value excludes the node, an empty one too.
_FALSE_IN_GO = ("false", "False", "FALSE", "f", "F", "0")
_AUTOSCALER_TAINT = "ToBeDeletedByClusterAutoscaler"


class Node(Record):
    addresses: list[str]
    address: str
    internal_ips: list[str]
    external_ips: list[str]
    ready: bool
    unschedulable: bool
    control_plane: bool
    excluded: bool
    leaving: bool


def nodes(reader: Reader, selection: Selection) -> list[Node]:
    return reader.records(NODE, selection, _record)


def _record(raw: Raw) -> Node:
    root = Place(raw)
    base = common(NODE, root)
    spec, status = root["spec"], root["status"]
    internal, external = _addresses(status, "InternalIP"), _addresses(status, "ExternalIP")
    first_of_family: dict[bool, str] = {}
    for address in internal + external:
        if not is_unroutable(address):
            first_of_family.setdefault(":" in address, address)
    addresses = sorted_addresses(first_of_family.values())
    conditions = {entry["type"].text(): entry["status"].text() for entry in status["conditions"].each()}
    taints = [taint["key"].text() for taint in spec["taints"].each()]
    return {
        **base,
        "addresses": addresses,
        "address": addresses[0] if addresses else "",
        "internal_ips": internal,
        "external_ips": external,
        "ready": conditions.get("Ready", "").lower() == "true",
        "unschedulable": spec["unschedulable"].flag(),
        "control_plane": any(label in base["labels"] for label in _CONTROL_PLANE),
        "excluded": base["labels"].get(_EXCLUDED, "false") not in _FALSE_IN_GO,
        "leaving": base["deleting"] or _AUTOSCALER_TAINT in taints,
    }


def _addresses(status: Place, wanted: str) -> list[str]:
    """In the node's own order, because its first address is the one that the kubelet chose."""
    found = (entry["address"].address() for entry in status["addresses"].each() if entry["type"].text() == wanted)
    return list(dict.fromkeys(filter(None, found)))


NODES = Source(name="nodes", lookup="node_ips", title="Nodes", read=nodes, kinds=(NODE,))
