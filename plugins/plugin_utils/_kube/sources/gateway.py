# SPDX-License-Identifier: GPL-3.0-or-later
"""Gateway API routes as records, with the listeners that they are attached to."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypedDict

from ....module_utils._schema.values import shown
from ..kinds import GATEWAY, GATEWAY_GROUP, LISTENER_SET, NAMESPACE, ROUTES, ApiKind, Raw
from ..names import source_of
from ..place import Place
from ..reader import Reader
from ..secrets import SecretReference
from ..selection import Selection
from .listeners import Listener, NotAttached, Parent, Parents, Undecided, group_of
from .record import Record, common, sorted_names
from .source import Source, used_annotations

_PARENT_KINDS = {kind.name: kind for kind in (GATEWAY, LISTENER_SET)}


class Attachment(TypedDict):
    gateway: str
    gateway_class: str
    gateway_annotations: dict[str, str]
    listener: str
    protocol: str
    port: int
    listener_hostname: str
    tls_secrets: list[SecretReference]
    hosts: list[str]
    addresses: list[str]
    hostnames: list[str]


class Match(TypedDict):
    path: str
    path_type: str


class UndecidedParent(TypedDict):
    """Each is empty if it is not known."""

    gateway: str
    gateway_class: str


class GatewayRoute(Record):
    attachments: list[Attachment]
    matches: list[Match]
    # Every rule answers with a redirect to HTTPS.
    redirects_to_https: bool
    hosts: list[str]
    # Otherwise its hosts are those of its listeners.
    has_hostnames: bool
    # Its own names and those that it would take from its listeners, whether or not they accept it.
    requested_hosts: list[str]
    requested_classes: list[str]
    # Some parent is undecided, so `attachments` may be incomplete.
    pending: str
    undecided: list[UndecidedParent]
    # Every parent has decided, and none takes the route.
    refused: str


@dataclass(frozen=True)
class _Reference:
    kind: ApiKind
    namespace: str
    name: str
    section: str
    port: int | None

    def __str__(self) -> str:
        return source_of(self.kind, self.namespace, self.name)


def gateway_routes(reader: Reader, selection: Selection) -> list[GatewayRoute]:
    parents = Parents(reader, cluster_wide=not selection.namespaces)
    records = [route_record(kind, raw, parents) for kind in ROUTES for raw in reader.select(kind, selection)]
    return sorted(records, key=lambda record: (record["namespace"], record["name"], record["kind"]))


def intersect(listener_hostname: str | None, name: str) -> str | None:
    """The names that both cover, or None. An empty name covers all; a wildcard covers one label or more."""
    first, second = ((text or "").lower().removesuffix(".") for text in (listener_hostname, name))
    for wide, narrow in ((first, second), (second, first)):
        if not wide or wide == narrow or (wide.startswith("*.") and narrow.endswith(wide[1:])):
            return narrow or None
    return None


def route_record(kind: ApiKind, raw: Raw, parents: Parents) -> GatewayRoute:
    root = Place(raw)
    base = common(kind, root)
    spec = root["spec"].required()
    names = [field.required().host(wildcard=True) for field in spec["hostnames"].each()]
    references = [
        found for field in spec["parentRefs"].at_most(64).each() if (found := _reference(field, base["namespace"]))
    ]
    rules = spec["rules"].each()
    matches = dict.fromkeys(_path(kind, match) for rule in rules or [Place({})] for match in _matches(rule))
    attachments: list[Attachment] = []
    undecided: list[UndecidedParent] = []
    requested, classes, pending, refused = list(names), [], [], []
    # Without its own names, a malformed route would take on the listener's.
    for reference in [] if root.problems else references:
        gateway, gateway_class = f"{reference.namespace}/{reference.name}" if reference.kind is GATEWAY else "", ""
        try:
            parent = parents.get(reference.kind, reference.namespace, reference.name)
            gateway, gateway_class = parent.gateway, parent.gateway_class
            requested += [host for listener in _named(parent, reference) for host in _shared_hosts(listener, names)]
            classes.append(parent.gateway_class)
            _check_status(root, reference, base["namespace"])
            for listener in _admitting(parents, parent, reference, base):
                attachment = _attachment(parent, listener, names)
                if attachment and attachment not in attachments:
                    attachments.append(attachment)
            if not attachments:
                raise NotAttached(f"no listener of {reference} shares a host name with the route")
        except Undecided as reason:
            pending.append(str(reason))
            undecided.append({"gateway": gateway, "gateway_class": gateway_class})
        except NotAttached as reason:
            refused.append(str(reason))
    attachments.sort(key=lambda found: (found["gateway"], found["listener"], found["port"], found["listener_hostname"]))
    return {
        **base,
        "attachments": attachments,
        "matches": [{"path": path, "path_type": path_type} for path, path_type in matches],
        "redirects_to_https": bool(rules) and all(map(_redirects_to_https, rules)),
        "hosts": sorted_names(host for attachment in attachments for host in attachment["hosts"]),
        "has_hostnames": bool(names),
        "requested_hosts": sorted_names(requested),
        "requested_classes": sorted_names(classes),
        "pending": "; ".join(sorted_names(pending)),
        "undecided": undecided,
        "refused": "" if attachments or pending or root.problems else "; ".join(sorted_names(refused)),
    }


def _matches(rule: Place) -> list[Place]:
    return rule["matches"].each() or [Place({})]


def _path(kind: ApiKind, match: Place) -> tuple[str, str]:
    """The path and its type. A gRPC method is the path /service/method."""
    if kind.name != "GRPCRoute":
        path_type = match["path"]["type"].choice(("Exact", "PathPrefix", "RegularExpression"), "PathPrefix")
        return match["path"]["value"].text() or "/", path_type
    service, method = match["method"]["service"].text(), match["method"]["method"].text()
    if match["method"]["type"].text() == "RegularExpression" or (method and not service):
        return f"/({service or '.+'})/({method or '.+'})", "RegularExpression"
    return (f"/{service}/{method}", "Exact") if method else (f"/{service}", "PathPrefix")


def _redirects_to_https(rule: Place) -> bool:
    return any(one["requestRedirect"]["scheme"].text() == "https" for one in rule["filters"].each())


def _reference(field: Place, namespace: str) -> _Reference | None:
    """None for a parent that is no Gateway or ListenerSet, such as a mesh's Service."""
    kind = _PARENT_KINDS.get(field["kind"].text() or GATEWAY.name)
    if not kind or group_of(field) != GATEWAY_GROUP:
        return None
    return _Reference(
        kind,
        field["namespace"].namespace(namespace),
        field["name"].required().text(),
        field["sectionName"].text(),
        field["port"].port(),
    )


def _check_status(route: Place, reference: _Reference, namespace: str) -> None:
    """Returns if a controller has accepted this generation of the route on this parent."""
    exact, loose = [], []
    section, port = reference.section, reference.port
    for entry in route["status"]["parents"].each():
        other = _reference(entry["parentRef"], namespace)
        if other == reference:
            exact.append(entry)
        # Some controllers leave the section or the port out of the status.
        elif other and replace(other, section=other.section or section, port=other.port or port) == reference:
            loose.append(entry)
    conditions = [
        condition
        for entry in exact or loose
        for condition in entry["conditions"].each()
        if condition["type"].text() == "Accepted"
    ]
    if not conditions:
        raise Undecided(f"no controller has reported on the route for {reference} yet")
    generation = route["metadata"]["generation"].number() or 0
    current = [item for item in conditions if (item["observedGeneration"].number() or generation) >= generation]
    if not current:
        raise Undecided(f"the status for {reference} is stale: it is older than generation {generation} of the route")
    reasons = {condition["status"].text().lower(): condition["reason"].text() for condition in current}
    if "true" in reasons:
        return
    if set(reasons) == {"false"} and reasons["false"] != "Pending":
        raise NotAttached(f"{reference} did not accept the route: {shown(reasons['false'])}")
    raise Undecided(f"{reference} has not decided on the route yet")


def _named(parent: Parent, reference: _Reference) -> list[Listener]:
    return [
        listener
        for listener in parent.listeners
        if reference.section in ("", listener.name) and reference.port in (None, listener.port)
    ]


def _shared_hosts(listener: Listener, names: list[str]) -> list[str]:
    return sorted_names(intersect(listener.hostname, name) or "" for name in names or [""])


def _admitting(parents: Parents, parent: Parent, reference: _Reference, route: Record) -> list[Listener]:
    """The status needs only one listener to accept the route, so each is still checked."""
    chosen = _named(parent, reference)
    if not chosen:
        raise NotAttached(f"{reference} has no listener with the sectionName and port that the route names")
    for listener in chosen:
        if listener.problems and (route["kind"] in listener.route_kinds or not listener.protocol):
            raise Undecided(f"{reference} is malformed: {listener.problems[0]}")
    admitting = [
        listener
        for listener in chosen
        if route["kind"] in listener.route_kinds and parents.admits(listener.admission, route["namespace"])
    ]
    if not admitting:
        raise NotAttached(f"no listener of {reference} allows {route['kind']}s from the namespace {route['namespace']}")
    return admitting


def _attachment(parent: Parent, listener: Listener, names: list[str]) -> Attachment | None:
    hosts = _shared_hosts(listener, names)
    if names and not hosts:
        return None
    return {
        "gateway": parent.gateway,
        "gateway_class": parent.gateway_class,
        "gateway_annotations": dict(parent.annotations),
        "listener": listener.name,
        "protocol": listener.protocol,
        "port": listener.port,
        "listener_hostname": listener.hostname,
        "tls_secrets": [one.copy() for one in listener.secrets],
        "hosts": hosts,
        "addresses": list(parent.addresses),
        "hostnames": list(parent.hostnames),
    }


def used_attachments(attachments: list[Attachment]) -> list[Attachment]:
    return [{**one, "gateway_annotations": used_annotations(one["gateway_annotations"])} for one in attachments]


def _used_part(route: GatewayRoute) -> dict[str, Any]:
    return {**route, "attachments": used_attachments(route["attachments"])}


GATEWAY_ROUTES = Source(
    name="gateway_routes",
    lookup="gateway_routes",
    title="Gateway routes",
    read=gateway_routes,
    kinds=ROUTES,
    related_kinds=(GATEWAY, LISTENER_SET, NAMESPACE),
    used_part=_used_part,
)
