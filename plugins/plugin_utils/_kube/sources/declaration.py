# SPDX-License-Identifier: GPL-3.0-or-later
"""The declarative ConfigMaps of kubernetes-pfsense-controller as records."""

from __future__ import annotations

from dataclasses import replace
from typing import TypedDict

from ....module_utils._schema.errors import EdgeError
from ..documents import parse
from ..kinds import CONFIG_MAP, Raw
from ..place import Place
from ..reader import Reader
from ..selection import Selection, parse_labels
from .record import Record, common
from .source import Source

LABEL = "pfsense.org/type=declarative"


class Resource(TypedDict):
    type: str
    definition: Raw
    # Each has type and definition; a node-service also has serviceName, serviceNamespace and servicePort.
    ha_servers: list[Raw]


class Declaration(Record):
    resources: list[Resource]


def declarations(reader: Reader, selection: Selection) -> list[Declaration]:
    selector = f"{LABEL},{selection.label_selector}" if parse_labels(selection.label_selector) else LABEL
    return [_record(raw) for raw in reader.select(CONFIG_MAP, replace(selection, label_selector=selector))]


def _record(raw: Raw) -> Declaration:
    root = Place(raw)
    base = common(CONFIG_MAP, root)
    entries = _entries(root["data"]["data"])
    return {**base, "resources": resources(entries, base["namespace"])}


def _entries(data: Place) -> Place:
    nothing = Place(None, "resources", data.problems)
    if not (text := data.required().text()):
        return nothing
    try:
        documents = [document for document in parse(text, data.path) if document is not None]
    except EdgeError as error:
        data.problems.append(str(error))
        return nothing
    if len(documents) != 1 or not isinstance(documents[0], dict):
        data.complain("must be one YAML mapping with the key resources")
        return nothing
    return Place(documents[0], "", data.problems)["resources"].required()


def resources(entries: Place, namespace: str) -> list[Resource]:
    """The well-formed resources. `namespace` is where Services are looked for by default."""
    found: list[Resource] = []
    for entry in entries.each():
        entry.problems = []
        kind = entry["type"].required().choice(("backend", "frontend"))
        entry["definition"]["name"].required().text()
        servers = [_server(server, namespace) for server in entry["ha_servers"].each()] if kind == "backend" else []
        if not entry.problems:
            found.append({"type": kind, "definition": entry["definition"].mapping(), "ha_servers": servers})
        entries.problems.extend(entry.problems)
    return found


def _server(entry: Place, namespace: str) -> Raw:
    kind = entry["type"].required().choice(("node-service", "node-static"))
    server: Raw = {"type": kind, "definition": entry["definition"].mapping()}
    if kind == "node-static":
        entry["definition"].required()
    elif kind == "node-service":
        port = entry["servicePort"].required()
        server["serviceName"] = entry["serviceName"].required().text()
        server["serviceNamespace"] = entry["serviceNamespace"].namespace(namespace)
        server["servicePort"] = port.port() if port.text().isdigit() else port.text()
        if port.text() == "0":
            port.complain("is 0, which is not a port")
    return server


DECLARATIONS = Source(
    name="declarations",
    lookup="declarations",
    title="declarations",
    read=declarations,
    kinds=(CONFIG_MAP,),
    label_selector=LABEL,
    needs_trust=True,
)
