# SPDX-License-Identifier: GPL-3.0-or-later
"""EndpointSlices as records: the nodes on which a Service has a pod that is ready."""

from __future__ import annotations

from typing import Any

from ..kinds import ApiKind, Raw
from ..place import Place
from ..reader import Reader
from ..selection import Selection
from .record import Record, common
from .source import Source

ENDPOINT_SLICE = ApiKind("EndpointSlice", "endpointslices", "discovery.k8s.io")


class EndpointSlice(Record):
    service: str
    nodes: list[str]


def endpoint_slices(reader: Reader, selection: Selection) -> list[EndpointSlice]:
    return reader.records(ENDPOINT_SLICE, selection, _record)


def _record(raw: Raw) -> EndpointSlice:
    root = Place(raw)
    base = common(ENDPOINT_SLICE, root)
    # An endpoint that does not say counts as ready.
    ready = (one for one in root["endpoints"].each() if one["conditions"]["ready"].value is not False)
    nodes = sorted({endpoint["nodeName"].text() for endpoint in ready} - {""})
    return {**base, "service": base["labels"].get("kubernetes.io/service-name", ""), "nodes": nodes}


def used_part(record: EndpointSlice) -> dict[str, Any]:
    return {"namespace": record["namespace"], "service": record["service"], "nodes": record["nodes"]}


ENDPOINT_SLICES = Source(
    name="endpoint_slices",
    lookup="endpoint_slices",
    title="EndpointSlices",
    read=endpoint_slices,
    kinds=(ENDPOINT_SLICE,),
    on_by_default=False,
    used_part=used_part,
)
