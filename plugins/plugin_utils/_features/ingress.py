# SPDX-License-Identifier: GPL-3.0-or-later
"""The role pfsense_ingress: which hosts and paths HAProxy routes to a cluster."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from ...module_utils._errors import EdgeError, Refusal
from ...module_utils._fields import Field, Table, Values
from ...module_utils._marker import digest
from ...module_utils._request import KEEPING_CAUSES
from ...module_utils._resources.haproxy_rules import ANY_HOST
from ...module_utils._values import BOOL, NAME, WORDS, choice, parse_list, shown
from .._kube.records import Record
from .definitions import frontend_from
from .exposed import Exposed, exposed, selection_fields
from .run import ENTRIES, NAMES, NAMESPACED, TEXTS, Feature, Run, Skips, oldest_first
from .service_backends import Endpoints, unique_name

_PREFIX = "haproxy-ingress-proxy.pfsense.org/"

VARIABLES = Table(
    Field("frontends", NAMES, default=[]),
    Field("backend", NAME, default=""),
    Field("tls_backend", NAME, default=""),
    Field("allowed_frontends", NAMES, default=[]),
    Field("allowed_backends", NAMES, default=[]),
    Field("allowed_certificates", TEXTS, default=[]),
    Field("trusted_namespaces", NAMES, default=[]),
    *selection_fields("ingresses", "gateway_routes"),
    Field("hostless_rules", BOOL, default=False),
    Field("default_backends", BOOL, default=False),
    Field("whole_hosts", BOOL, default=False),
    Field("create_frontends", ENTRIES, default=[]),
    Field("controller_service", NAMESPACED, default=""),
    Field("controller_port", WORDS, default="80"),
    Field("controller_tls_port", WORDS, default="443"),
    Field("proxy_protocol", choice("v1", "v2"), default=""),
)


class _Routes:
    def __init__(self, run: Run, settings: Values) -> None:
        self.run, self.settings, self.skips = run, settings, Skips()
        created = [frontend for frontend in settings["create_frontends"] if not frontend.get("parent")]
        self.frontends = settings["frontends"] or [str(frontend.get("name")) for frontend in created]
        self.backend, self.tls_backend = settings["backend"], settings["tls_backend"]
        if settings["controller_service"]:
            self.backend = self.backend or unique_name(run.owner, "ingress")
            if any(frontend.get("type") == "https" for frontend in created):
                self.tls_backend = self.tls_backend or unique_name(run.owner, "ingress-tls")
        self.backend = self.backend or self.tls_backend
        self.allowed = {
            "frontend": [*self.frontends, *settings["allowed_frontends"]],
            "backend": [*filter(None, (self.backend, self.tls_backend)), *settings["allowed_backends"]],
            "certificate": settings["allowed_certificates"],
        }
        self.templates: list[Values] = []

    def entries(self) -> Iterator[Values]:
        found = {
            item.record["source"]: item for item in exposed(self.run, self.settings, f"{_PREFIX}enabled", self.skips)
        }
        for record in oldest_first(item.record for item in found.values()):
            try:
                options = self._options(record)
                frontends = self._frontends(record)
                rules = list(dict.fromkeys(self._rules(found[record["source"]])))
                templates = self._templated(record, frontends) if rules else []
            except Refusal as error:
                self.skips.add(record, error.cause, error)
                continue
            self.templates += templates
            needs = {template["parent"]: template["name"] for template in templates}
            for frontend in frontends:
                place = {"frontend": frontend, "needs_frontend": needs.get(frontend)}
                for host, path, path_type in rules:
                    yield {**place, "host": host, "path": path, "path_type": path_type, **options}

    def _require_allowed(self, option: str, name: str) -> None:
        if name not in self.allowed[option]:
            raise Refusal(f"it asks for the {option} {shown(name)}, which is not in pfsense_ingress_allowed_{option}s")

    def _frontends(self, record: Record) -> list[str]:
        chosen = []
        wanted = parse_list(record["annotations"].get(f"{_PREFIX}frontend", "")) or self.frontends
        if not wanted:
            raise Refusal(f"it names no frontend; set pfsense_ingress_frontends, or annotate it with {_PREFIX}frontend")
        for name in dict.fromkeys(wanted):
            try:
                self._require_allowed("frontend", name)
                chosen.append(name)
            except Refusal as error:
                self.skips.add(record, error.cause, error)
        return chosen

    def _options(self, record: Record) -> Values:
        options: Values = {"source": record["source"]}
        for option in ("backend", "certificate"):
            name = record["annotations"].get(_PREFIX + option, "").strip()
            if name:
                self._require_allowed(option, name)
                options[option] = name
        if options.get("backend", self.backend) == self.backend:
            if not self.backend:
                raise Refusal(f"it names no backend; set pfsense_ingress_backend, or annotate it with {_PREFIX}backend")
            options.update(backend=self.backend, tls_backend=self.tls_backend or None)
        if record["kind"] == "TLSRoute" or options["backend"] == self.tls_backend != self.backend:
            options["passthrough_only"] = True
        return options

    def _rules(self, item: Exposed) -> Iterator[tuple[str, str, str]]:
        for host, path, path_type in item.rules:
            name = host.replace("**", "*")
            if not host and not self.settings["hostless_rules"]:
                self.skips.add(
                    item.record, "ignored", "a rule has no host; set pfsense_ingress_hostless_rules to route it"
                )
            elif host and not re.search(self.settings["allowed_hosts"], name):
                self.skips.add(item.record, "ignored", "it does not match pfsense_ingress_allowed_hosts", name)
            elif host == ANY_HOST or (host.startswith("**") and item.record["kind"] == "Ingress"):
                self.skips.add(item.record, "invalid", f"{shown(host)} is not a host name; correct it")
            elif host and self.settings["whole_hosts"]:
                yield host, "/", "Prefix"
            else:
                yield host or ANY_HOST, path, path_type
        if item.has_default_backend and self.settings["default_backends"]:
            yield ANY_HOST, "/", "Prefix"
        elif item.has_default_backend:
            reason = "its default backend would take every request; set pfsense_ingress_default_backends to route it"
            self.skips.add(item.record, "ignored", reason)

    def _templated(self, record: Record, frontends: list[str]) -> list[Values]:
        """A shared frontend for each parent, with the template's certificates and rules. The routes stay packed."""
        annotation = f"{_PREFIX}frontendDefinitionTemplate"
        written = record["annotations"].get(annotation, "").strip()
        if not written:
            return []
        # The template may be what restricts access, so the object is not routed without it.
        if record["namespace"] not in self.settings["trusted_namespaces"]:
            raise Refusal(
                f"{annotation} holds HAProxy directives; add its namespace to pfsense_ingress_trusted_namespaces"
            )
        try:
            template = json.loads(written)
        except (ValueError, RecursionError) as error:
            raise Refusal(f"{annotation} is not JSON ({error}); correct it") from None
        if not isinstance(template, dict):
            raise Refusal(f"{annotation} is not a JSON object; correct it")
        shared = {
            key: value
            for key, value in template.items()
            if key not in ("desc", "status", "secondary", "primary_frontend")
        }
        return [
            {
                **frontend_from(
                    {
                        **shared,
                        "name": f"pfkube-{record['name'][:40]}-{digest(self.run.owner, record['source'], parent)}",
                    }
                ),
                "parent": parent,
                "source": record["source"],
            }
            for parent in frontends
        ]

    def controller_backends(self) -> Iterator[Values]:
        if not self.settings["controller_service"]:
            return
        namespace, name = self.settings["controller_service"].split("/")
        source, endpoints = f"Service/{namespace}/{name}", Endpoints(self.run)
        ports = {self.backend: self.settings["controller_port"], self.tls_backend: self.settings["controller_tls_port"]}
        for backend in filter(None, ports):
            try:
                options = endpoints.backend(endpoints.service(namespace, name), ports[backend], self.skips)
                proxy_protocol = self.settings["proxy_protocol"] or None
                yield {"name": backend, **options, "proxy_protocol": proxy_protocol, "source": source}
            except Refusal as error:
                self.skips.note(source, "invalid", error, backend)


def proxied_hosts(run: Run, settings: Values) -> tuple[dict[str, set[str]], set[str]]:
    """For each host that this feature routes, its frontends. And the objects that only keep their earlier routes."""
    routes = _Routes(run, settings)
    hosts: dict[str, set[str]] = {}
    for route in routes.entries():
        hosts.setdefault(route["host"].replace("**", "*"), set()).add(route["frontend"])
    return hosts, {skip["source"] for skip in routes.skips if skip["cause"] in KEEPING_CAUSES}


def _build(run: Run, settings: Values) -> Values:
    routes = _Routes(run, settings)
    if not routes.allowed["frontend"]:
        raise EdgeError(
            "The proxy has no frontend. Name existing ones in pfsense_ingress_frontends, or describe new ones in "
            "pfsense_ingress_create_frontends."
        )
    if not routes.allowed["backend"]:
        raise EdgeError(
            "The proxy has no backend. Name an existing one in pfsense_ingress_backend, or the ingress controller's "
            "Service in pfsense_ingress_controller_service."
        )
    entries = list(routes.entries())
    return {
        "haproxy_settings": {"enable": run.shared["haproxy_enable"]},
        "haproxy_backends": list(routes.controller_backends()),
        "haproxy_frontends": [*settings["create_frontends"], *routes.templates],
        "haproxy_routes": entries,
        "haproxy_requires": {
            "frontends": routes.frontends,
            "backends": [routes.backend, routes.tls_backend],
        },
        "skipped": routes.skips,
        # What the operator no longer allows goes, even for an object that is pending or faulty.
        "keep_only": {"frontend": routes.allowed["frontend"], "backend": routes.allowed["backend"]},
    }


INGRESS = Feature("ingress", VARIABLES, _build)
