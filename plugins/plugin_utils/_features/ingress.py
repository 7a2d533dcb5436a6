# SPDX-License-Identifier: GPL-3.0-or-later
"""The role pfsense_ingress: which hosts and paths HAProxy routes to a cluster."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...module_utils._model.request import KEEPING_CAUSES
from ...module_utils._pfsense.haproxy.routes import is_challenge
from ...module_utils._pfsense.haproxy.rules import ANY_HOST
from ...module_utils._schema.errors import Denied, EdgeError, Refusal
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import parse_list, shown
from .._kube.sources.record import Record
from .._kube.sources.traefik import TCP_ROUTE
from .._variables.damping import damping_options
from .._variables.ingress import VARIABLES
from .client_rules import ClientRules
from .exposed import exposed, routing_selections, selected
from .feature import Feature, Needs, Records
from .frontend_templates import templated_frontends
from .paths import WHOLE_HOST
from .private_hosts import PrivateHosts
from .rules import Rule, regex_hosts, rules_of
from .served import served_hosts, served_needs
from .service_backends import ServiceServers, backend_needs, unique_name
from .skips import Skips, oldest_first

_PREFIX = "haproxy-ingress-proxy.pfsense.org/"


@dataclass
class _Wish:
    """What one object asks of the proxy."""

    record: Record
    frontends: list[str]
    rules: list[Rule]
    options: Values = field(default_factory=dict)
    templates: list[Values] = field(default_factory=list)


class _Routes:
    def __init__(self, records: Records, settings: Values) -> None:
        self.records, self.settings, self.skips = records, settings, Skips()
        created = [frontend for frontend in settings["create_frontends"] if not frontend.get("parent")]
        names = [str(frontend.get("name")) for frontend in created]
        self.frontends = settings["frontends"] or [name for name in names if name not in settings["allowed_frontends"]]
        self.backend, self.tls_backend = settings["backend"], settings["tls_backend"]
        if settings["controller_service"]:
            self.backend = self.backend or unique_name(settings["owner"], "ingress")
            if any(frontend.get("type") == "https" for frontend in created):
                self.tls_backend = self.tls_backend or unique_name(settings["owner"], "ingress-tls")
        self.backend = self.backend or self.tls_backend
        self.allowed = {
            "frontend": [*self.frontends, *settings["allowed_frontends"]],
            "backend": [*filter(None, (self.backend, self.tls_backend)), *settings["allowed_backends"]],
            "certificate": settings["allowed_certificates"],
        }
        self.templates: list[Values] = []
        self.served = served_hosts(records, settings)
        self.client_rules = ClientRules(selected(records, settings))

    def entries(self) -> Iterator[Values]:
        wishes = list(self._wishes())
        # Taken first, so that one object's fault narrows nothing for another.
        kept_off = {frontend: self.served.kept_off(frontend) for frontend in self.allowed["frontend"]}
        wishes = list(filter(self._grant, wishes))
        private = PrivateHosts(kept_off, self.unsettled())
        for wish in wishes:
            if not wish.options.get("passthrough_only"):
                private.note_opened(wish.frontends, wish.rules)
        for wish in wishes:
            needs = {template["parent"]: template["name"] for template in wish.templates}
            for frontend in wish.frontends:
                place = {"frontend": frontend, "needs_frontend": needs.get(frontend), **wish.options}
                for rule in wish.rules:
                    limits = private.options(frontend, rule)
                    if rule.exceptions and limits:
                        self._refuse_exceptions(wish.record, frontend, rule, limits["never_widen"][0])
                        continue
                    if rule.alias_of and limits:
                        self.served.objects[limits["never_widen"][0]].setdefault(rule.host, [])
                    yield {**place, **self._match(rule), **rule.conditions, **limits}

    def _refuse_exceptions(self, record: Record, frontend: str, rule: Rule, private: str) -> None:
        reason = (
            f"the proxy cannot test {', '.join(rule.exceptions)}, so other requests for {shown(rule.path.text)} would "
            f"reach {private}, which is kept off {frontend}; give the rule only hosts and the paths to route"
        )
        self.skips.add(record, "conflict", reason, rule.host)

    def _wishes(self) -> Iterator[_Wish]:
        chosen = exposed(self.records, self.settings, f"{_PREFIX}enabled", self.skips)
        found = {item.record["source"]: item for item in chosen}
        regexes = regex_hosts(item.record for item in found.values())
        for record in oldest_first(item.record for item in found.values()):
            item = found[record["source"]]
            try:
                rules = rules_of(item, regexes, self.skips)
                wish = _Wish(record, self._frontends(record), list(self._wanted(record, rules)))
            except Refusal as error:
                self.skips.add(record, error.cause, error)
                continue
            awaited = [host.replace("*", "**") for host in item.awaited if self._is_allowed_host(host)]
            for host in (*awaited, *(rule.host for rule in wish.rules)):
                self.served.put_on(record["source"], host, wish.frontends)
            for rule in rules:
                if self._hides_the_client(record, rule):
                    self.served.put_on(record["source"], rule.host, [])
            yield wish

    def _hides_the_client(self, record: Record, rule: Rule) -> str:
        """The object that tests the client, and would not see it through this route."""
        return "" if self.settings["proxy_protocol"] else self.client_rules.reached_by(record, rule)

    def _grant(self, wish: _Wish) -> bool:
        """Fills in what the object's annotations ask for, if the operator allows it."""
        try:
            wish.options = self._options(wish.record)
            parents, trusted = wish.frontends if wish.rules else [], self.settings["trusted_namespaces"]
            wish.templates = templated_frontends(wish.record, parents, self.settings["owner"], trusted)
        except Refusal as error:
            self.skips.add(wish.record, error.cause, error)
            self._on_only_where_routed(wish)
            return False
        if wish.templates:
            self.templates += wish.templates
            self._on_only_where_routed(wish)
        return True

    def _on_only_where_routed(self, wish: _Wish) -> None:
        for rule in wish.rules:
            self.served.put_on(wish.record["source"], rule.host, [])

    def _match(self, rule: Rule) -> Values:
        """With `widen`, the path is what remains if the whole host may not be forwarded."""
        is_pattern = rule.path.type == "Pattern"
        path = (rule.path.narrowed() or WHOLE_HOST) if is_pattern else rule.path
        on_request = self.settings["whole_hosts"] and rule.host != ANY_HOST and path != WHOLE_HOST
        widen = is_pattern or (on_request and not is_challenge(path.text))
        return {"host": rule.host, "path": path.text, "path_type": path.type, "widen": widen or None}

    def _require_allowed(self, option: str, name: str) -> None:
        if name not in self.allowed[option]:
            raise Refusal(f"it asks for the {option} {shown(name)}, which is not in pfsense_ingress_allowed_{option}s")

    def _frontends(self, record: Record) -> list[str]:
        chosen = []
        wanted = parse_list(record["annotations"].get(f"{_PREFIX}frontend", "")) or self.frontends
        if not wanted:
            raise Denied(f"it names no frontend; set pfsense_ingress_frontends, or annotate it with {_PREFIX}frontend")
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
        is_for_tls = self.tls_backend != self.backend and options["backend"] == self.tls_backend
        if record["kind"] in ("TLSRoute", TCP_ROUTE) or is_for_tls:
            options["passthrough_only"] = True
        return options

    def _wanted(self, record: Record, rules: list[Rule]) -> Iterator[Rule]:
        for rule in rules:
            name = rule.host.replace("**", "*")
            if rule.is_default_backend and not self.settings["default_backends"]:
                remedy = "set pfsense_ingress_default_backends to route it"
                self.skips.add(record, "ignored", f"its default backend would take every request; {remedy}")
            elif rule.host == ANY_HOST and not (rule.is_default_backend or self.settings["hostless_rules"]):
                setting = "pfsense_ingress_hostless_rules"
                self.skips.add(record, "ignored", f"a rule has no host; set {setting} to route it")
                self.skips[-1]["setting"] = setting
            elif rule.host != ANY_HOST and not self._is_allowed_host(name):
                self.skips.add(record, "ignored", "it does not match pfsense_ingress_allowed_hosts", name)
            elif tester := self._hides_the_client(record, rule):
                whose = "a rule" if rule.needs_client_address else f"{rule.path.text} leads to a rule of {tester} that"
                reason = f"{whose} tests ClientIP, and behind the proxy every client has the firewall's address"
                self.skips.add(record, "denied", f"{reason}; set pfsense_ingress_proxy_protocol to route it", name)
            else:
                yield rule

    def _is_allowed_host(self, name: str) -> bool:
        return re.search(self.settings["allowed_hosts"], name) is not None

    def unsettled(self) -> set[str]:
        """The objects that only keep their earlier routes."""
        return {skip["source"] for skip in self.skips if skip["cause"] in KEEPING_CAUSES}

    def controller_backends(self) -> Iterator[Values]:
        if not self.settings["controller_service"]:
            return
        namespace, name = self.settings["controller_service"].split("/")
        source, endpoints = f"Service/{namespace}/{name}", ServiceServers(self.records, self.settings)
        ports = {self.backend: self.settings["controller_port"], self.tls_backend: self.settings["controller_tls_port"]}
        for backend in filter(None, ports):
            try:
                options = endpoints.backend(endpoints.service(namespace, name), ports[backend], self.skips)
                proxy_protocol = self.settings["proxy_protocol"] or None
                yield {"name": backend, **options, "proxy_protocol": proxy_protocol, "source": source}
            except Refusal as error:
                self.skips.note(source, "invalid", error, backend)


def proxied_hosts(records: Records, settings: Values) -> tuple[dict[str, set[str]], set[str]]:
    """For each host that this feature routes, its frontends. And the objects that only keep their earlier routes."""
    routes = _Routes(records, settings)
    hosts: dict[str, set[str]] = {}
    for route in routes.entries():
        if not is_challenge(route["path"]):
            hosts.setdefault(route["host"].replace("**", "*"), set()).add(route["frontend"])
    return hosts, routes.unsettled()


def _without_active_status(frontend: Values) -> Values:
    """Said aloud, that default would enable a frontend that the operator has disabled."""
    return {option: value for option, value in frontend.items() if (option, value) != ("status", "active")}


def _related(records: Records, settings: Values) -> Needs:
    namespace, _slash, name = settings["controller_service"].partition("/")
    return {**served_needs(settings), **backend_needs(records, settings, {(namespace, name)} if name else set())}


def _build(records: Records, settings: Values) -> Values:
    routes = _Routes(records, settings)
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
        "haproxy_settings": {"enable": settings["haproxy_enable"]},
        "haproxy_backends": list(routes.controller_backends()),
        "haproxy_frontends": [*map(_without_active_status, settings["create_frontends"]), *routes.templates],
        "haproxy_routes": entries,
        "haproxy_served_hosts": routes.served.options(routes.unsettled()),
        "haproxy_requires": {
            "frontends": routes.frontends,
            "backends": [routes.backend, routes.tls_backend],
        },
        "skipped": routes.skips,
        # What the operator no longer allows goes, even for an object that is pending or faulty.
        "keep_only": {"frontend": routes.allowed["frontend"], "backend": routes.allowed["backend"]},
        **damping_options(settings),
    }


INGRESS = Feature("ingress", VARIABLES, _build, routing_selections, _related)
