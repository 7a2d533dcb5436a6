# SPDX-License-Identifier: GPL-3.0-or-later
"""Gateways and ListenerSets: which listeners a parent has, and which routes each one admits."""

from __future__ import annotations

from dataclasses import dataclass

from ..kinds import GATEWAY, GATEWAY_GROUP, LISTENER_SET, NAMESPACE, ApiKind, Raw
from ..names import identity, source_of
from ..place import Place
from ..reader import Reader
from ..secrets import SecretReference, reference_to
from ..selection import LabelTerm, all_match
from .record import common, sorted_addresses, sorted_names

_NAME_LABEL = "kubernetes.io/metadata.name"
# Each is tried for each route. An API server allows 64, but a manifest can hold any number.
_MAX_LISTENERS = 256
_MAX_SECRETS = 64
_ROUTE_KINDS = {
    "HTTP": ("HTTPRoute", "GRPCRoute"),
    "HTTPS": ("HTTPRoute", "GRPCRoute"),
    "TLS": ("TLSRoute", "TCPRoute"),
    "TCP": ("TCPRoute",),
    "UDP": ("UDPRoute",),
}


class Undecided(Exception):
    """It cannot be told yet whether a route attaches. The text says why."""


class NotAttached(Exception):
    """A route does not attach. The text says why."""


@dataclass(frozen=True)
class Admission:
    """The namespaces that a listener takes routes from, or a Gateway takes ListenerSets from."""

    mode: str
    home: str
    terms: tuple[LabelTerm, ...]


@dataclass(frozen=True)
class Listener:
    name: str
    protocol: str
    port: int
    hostname: str
    route_kinds: tuple[str, ...]
    admission: Admission
    problems: list[str]
    secrets: list[SecretReference]


@dataclass(frozen=True)
class Parent:
    """A Gateway, or a ListenerSet with the name, class and addresses of its Gateway."""

    gateway: str
    gateway_class: str
    annotations: dict[str, str]
    addresses: list[str]
    hostnames: list[str]
    listeners: list[Listener]
    listener_sets: Admission


class Parents:
    """Finds parents and namespaces, reading only those that a route needs."""

    def __init__(self, reader: Reader, cluster_wide: bool) -> None:
        self._reader = reader
        # An account that is confined to some namespaces may not list across all.
        self._cluster_wide = cluster_wide
        self._indexes: dict[tuple[ApiKind, str], dict[tuple[str, str], Raw]] = {}
        self._parents: dict[tuple[ApiKind, str, str], Parent] = {}

    def get(self, kind: ApiKind, namespace: str, name: str) -> Parent:
        key = (kind, namespace, name)
        if key not in self._parents:
            source = source_of(*key)
            raw = self._find(*key)
            if raw is None:
                raise Undecided(f"{source} is not in {self._reader.description}")
            root = Place(raw)
            parent = read_gateway(root) if kind is GATEWAY else self._listener_set(root)
            if root.problems:
                raise Undecided(f"{source} is malformed: {root.problems[0]}")
            self._parents[key] = parent
        return self._parents[key]

    def admits(self, admission: Admission, namespace: str) -> bool:
        if admission.mode != "Selector":
            return admission.mode == "All" or (admission.mode == "Same" and namespace == admission.home)
        labels = {}
        if any(term.key != _NAME_LABEL for term in admission.terms):
            root = Place(self._find(NAMESPACE, "", namespace))
            labels = root["metadata"]["labels"].texts()
            if not root.present or root.problems:
                raise Undecided(f"a selector needs the labels of Namespace/{namespace}, which is missing or malformed")
        # The API server sets this label on every namespace.
        return all_match(admission.terms, {**labels, _NAME_LABEL: namespace})

    def _find(self, kind: ApiKind, namespace: str, name: str) -> Raw | None:
        key = (kind, "" if self._cluster_wide else namespace)
        if key not in self._indexes:
            self._indexes[key] = {identity(kind, raw): raw for raw in self._reader.objects(*key)}
        return self._indexes[key].get((namespace, name))

    def _listener_set(self, root: Place) -> Parent:
        base = common(LISTENER_SET, root)
        reference = root["spec"]["parentRef"]
        namespace, name = reference["namespace"].namespace(base["namespace"]), reference["name"].required().text()
        if root.problems:
            raise Undecided(f"{base['source']} is malformed: {root.problems[0]}")
        gateway = self.get(GATEWAY, namespace, name)
        if not self.admits(gateway.listener_sets, base["namespace"]):
            raise NotAttached(f"the allowedListeners of Gateway/{gateway.gateway} do not admit {base['source']}")
        return Parent(
            gateway.gateway,
            gateway.gateway_class,
            {**gateway.annotations, **base["annotations"]},
            gateway.addresses,
            gateway.hostnames,
            _listeners(root, LISTENER_SET, base["namespace"]),
            gateway.listener_sets,
        )


def read_gateway(root: Place) -> Parent:
    base = common(GATEWAY, root)
    entries = [(entry["type"].text() or "IPAddress", entry["value"]) for entry in root["status"]["addresses"].each()]
    return Parent(
        f"{base['namespace']}/{base['name']}",
        root["spec"]["gatewayClassName"].text(),
        base["annotations"],
        sorted_addresses(value.address() for form, value in entries if form == "IPAddress"),
        sorted_names(value.host() for form, value in entries if form == "Hostname"),
        _listeners(root, GATEWAY, base["namespace"]),
        _admission(root["spec"]["allowedListeners"]["namespaces"], base["namespace"], "None"),
    )


def _listeners(root: Place, kind: ApiKind, namespace: str) -> list[Listener]:
    listeners = []
    for entry in root["spec"]["listeners"].required().at_most(_MAX_LISTENERS).each():
        # A faulty listener holds up only the routes that could use it.
        entry.problems = []
        protocol = entry["protocol"].required().text()
        route_kinds: tuple[str, ...] = _ROUTE_KINDS.get(protocol, ())
        if allowed := entry["allowedRoutes"]["kinds"].each():
            names = {item["kind"].text() for item in allowed if group_of(item) == GATEWAY_GROUP}
            route_kinds = tuple(name for name in route_kinds if name in names)
        listeners.append(
            Listener(
                entry["name"].required().text(),
                protocol,
                entry["port"].required().port() or 0,
                entry["hostname"].host(wildcard=True),
                route_kinds,
                _admission(entry["allowedRoutes"]["namespaces"], namespace, "Same"),
                entry.problems,
                _secrets(entry["tls"], kind, namespace),
            )
        )
    return listeners


def _secrets(tls: Place, kind: ApiKind, namespace: str) -> list[SecretReference]:
    references = [] if tls["mode"].text() == "Passthrough" else tls["certificateRefs"].each()[:_MAX_SECRETS]
    return [
        reference_to(one["namespace"].text() or namespace, one["name"].text(), kind.name, namespace)
        for one in references
        if not one["group"].text() and one["kind"].text() in ("", "Secret")
    ]


def group_of(reference: Place) -> str:
    """An empty group is the core group; only a missing one means the Gateway API's."""
    return reference["group"].text() if reference["group"].present else GATEWAY_GROUP


def _admission(namespaces: Place, home: str, default: str) -> Admission:
    mode = namespaces["from"].choice(("Same", "All", "Selector", "None"), default)
    if mode != "Selector":
        return Admission(mode, home, ())
    selector = namespaces["selector"]
    terms = [LabelTerm(key, "In", (value,)) for key, value in selector["matchLabels"].texts().items()]
    for expression in selector["matchExpressions"].each():
        operator = expression["operator"].required().choice(("In", "NotIn", "Exists", "DoesNotExist"))
        values = tuple(value.text() for value in expression["values"].each())
        terms.append(LabelTerm(expression["key"].required().text(), operator, values))
    # In Kubernetes an empty selector matches everything, and a missing one nothing.
    return Admission(mode if selector.present else "None", home, tuple(terms))
