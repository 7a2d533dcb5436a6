# SPDX-License-Identifier: GPL-3.0-or-later
"""Ingresses as records."""

from __future__ import annotations

from typing import Any, TypedDict

from ....module_utils._schema.values import shown
from ..kinds import INGRESS, Raw
from ..place import Place
from ..reader import Reader
from ..selection import Selection
from .record import Record, balancer_status, common, sorted_names
from .source import Source

_API_VERSION = "networking.k8s.io/v1"


class IngressPath(TypedDict):
    path: str
    path_type: str
    # Empty and None for a backend that is not a Service.
    service: str
    port: int | str | None


class IngressRule(TypedDict):
    host: str
    paths: list[IngressPath]


class IngressTls(TypedDict):
    hosts: list[str]
    secret: str


class Ingress(Record):
    ingress_class: str
    hosts: list[str]
    tls_hosts: list[str]
    tls: list[IngressTls]
    rules: list[IngressRule]
    default_backend: bool
    addresses: list[str]
    hostnames: list[str]


def ingresses(reader: Reader, selection: Selection) -> list[Ingress]:
    return reader.records(INGRESS, selection, _record)


def _record(raw: Raw) -> Ingress:
    root = Place(raw)
    base = common(INGRESS, root)
    if (version := root["apiVersion"].text()) not in ("", _API_VERSION):
        root["apiVersion"].complain(f"is {shown(version)}, which Kubernetes does not serve: use {_API_VERSION}")
    spec = root["spec"]
    rules = [rule for field in spec["rules"].each() if (rule := _rule(field))]
    default_backend = bool(spec["defaultBackend"].mapping())
    if not spec["rules"].value and not default_backend:
        spec.complain("has neither rules nor a defaultBackend")
    tls = list(map(_tls, spec["tls"].each()))
    addresses, hostnames = balancer_status(root)
    return {
        **base,
        "ingress_class": spec["ingressClassName"].text() or base["annotations"].get("kubernetes.io/ingress.class", ""),
        "hosts": sorted_names(rule["host"] for rule in rules),
        "tls_hosts": sorted_names(host for entry in tls for host in entry["hosts"]),
        "tls": tls,
        "rules": rules,
        "default_backend": default_backend,
        "addresses": addresses,
        "hostnames": hostnames,
    }


def _tls(entry: Place) -> IngressTls:
    hosts = sorted_names(host.host(wildcard=True) for host in entry["hosts"].each())
    return {"hosts": hosts, "secret": entry["secretName"].text()}


def _rule(rule: Place) -> IngressRule | None:
    host = rule.required()["host"].host(wildcard=True)
    # An empty host matches every request, so an unreadable one must not turn into it.
    if not isinstance(rule.value, dict) or (not host and rule["host"].value not in (None, "")):
        return None
    http = rule["http"]
    if http.present:
        http["paths"].required()
    return {"host": host, "paths": [_path(path) for path in http["paths"].each()]}


def _path(entry: Place) -> IngressPath:
    path = entry["path"].text()
    path_type = entry["pathType"].required().choice(("Exact", "Prefix", "ImplementationSpecific"))
    if not path.startswith("/") and (path or path_type in ("Exact", "Prefix")):
        entry["path"].complain(f"is {shown(path)}, which does not start with /")
    backend = entry["backend"]
    if backend["resource"].present:
        return {"path": path, "path_type": path_type, "service": "", "port": None}
    service = backend["service"]
    name = service["name"].required().text()
    port = service["port"]["number"].port() or service["port"]["name"].text() or None
    if name and not port:
        service["port"].complain("has no usable number or name")
    return {"path": path, "path_type": path_type, "service": name, "port": port}


def _used_part(ingress: Ingress) -> dict[str, Any]:
    """The Service behind a path is the ingress controller's business."""
    rules = [(rule["host"], [(path["path"], path["path_type"]) for path in rule["paths"]]) for rule in ingress["rules"]]
    return {**ingress, "rules": rules}


INGRESSES = Source(
    name="ingresses", lookup="ingresses", title="Ingresses", read=ingresses, kinds=(INGRESS,), used_part=_used_part
)
