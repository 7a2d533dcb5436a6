# SPDX-License-Identifier: GPL-3.0-or-later
"""What each object asks of the proxy, as far as the operator allows it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ...module_utils._pfsense.haproxy.rules import ANY_HOST
from ...module_utils._schema.errors import Denied, Refusal
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import parse_list, shown
from .._kube.sources.record import Record
from .._kube.sources.traefik import TCP_ROUTE
from .client_rules import ClientRules
from .controllers import Controller, Controllers, untaken
from .exposed import Exposed, exposed, is_gateway_route, on_gateways, selected
from .feature import Records
from .frontend_templates import templated_frontends
from .grpc import Grpc
from .rules import Rule, regex_hosts, rules_of
from .served import Served
from .skips import Skips, oldest_first
from .ways import reachable

_PREFIX = "haproxy-ingress-proxy.pfsense.org/"
SWITCH = f"{_PREFIX}enabled"


@dataclass
class Wish:
    """What one object asks for one of its controllers. Only a route on several Gateways has more than one."""

    item: Exposed
    controller: Controller
    frontends: list[str]
    rules: list[Rule]
    # Options of its routes. They have a backend only if an annotation chose one.
    options: Values = field(default_factory=dict)
    templates: list[Values] = field(default_factory=list)
    http2: bool = False

    @property
    def record(self) -> Record:
        return self.item.record


class Wishes:
    """Notes in `served` which hosts are on which frontends. `fault_of` says why a controller has no way in."""

    def __init__(
        self, records: Records, settings: Values, served: Served, skips: Skips, fault_of: Callable[[Controller], str]
    ) -> None:
        self._records, self._settings, self._served, self._skips = records, settings, served, skips
        self.controllers = Controllers(settings)
        self._faults = {controller: fault_of(controller) for controller in self.controllers}
        self._client_rules = ClientRules(selected(records, settings))
        self._grpc = Grpc(records.get("all_services", []))

    def __iter__(self) -> Iterator[Wish]:
        chosen = exposed(self._records, self._settings, SWITCH, self._skips, self.controllers.may_take)
        found = {item.record["source"]: item for item in chosen}
        regexes = regex_hosts(item.record for item in found.values())
        for record in oldest_first(item.record for item in found.values()):
            try:
                yield from self._of_object(found[record["source"]], regexes)
            except Refusal as error:
                self._skips.add(record, error.cause, error)

    def _of_object(self, item: Exposed, regexes: set[str]) -> list[Wish]:
        record, shares = item.record, list(self.controllers.shares(item))
        if not shares and not is_gateway_route(record):
            self._skips.add(record, "ignored", untaken(record))
        wishes: list[Wish] = []
        places: dict[str, list[str]] = {}
        closed: list[str] = []
        frontends = self._frontends(record, [controller for controller, _share in shares])
        for controller, share in shares:
            rules = rules_of(share, regexes, self._skips)
            wish = Wish(share, controller, frontends[controller], list(self._wanted(record, controller, rules)))
            awaited = [host.replace("*", "**") for host in share.awaited if self._is_allowed_host(host)]
            for host in dict.fromkeys([*awaited, *(rule.host for rule in wish.rules)]):
                places[host] = list(dict.fromkeys([*places.get(host, []), *wish.frontends]))
            closed += [rule.host for rule in rules if self._hides_the_client(record, controller, rule)]
            wishes.append(wish)
        for host, on in places.items():
            self._served.put_on(record["source"], host, on)
        for host in closed:
            self._served.put_on(record["source"], host, [])
        return wishes

    def _hides_the_client(self, record: Record, controller: Controller, rule: Rule) -> str:
        """The object that tests the client, and would not see it through this route."""
        return "" if controller.proxy_protocol else self._client_rules.reached_by(record, rule)

    def grant(self, wish: Wish) -> bool:
        """Fills in what the object's annotations ask for, if the operator allows it."""
        try:
            wish.options = self._options(wish.record, wish.controller)
            wish.http2 = self._grpc.is_asked_for(wish.record)
            parents, trusted = wish.frontends if wish.rules else [], self._settings["trusted_namespaces"]
            wish.templates = templated_frontends(wish.record, parents, self._settings["owner"], trusted)
        except Refusal as error:
            self._skips.add(wish.record, error.cause, error)
            self._on_only_where_routed(wish)
            return False
        if wish.templates:
            self._on_only_where_routed(wish)
        if "backend" not in wish.options and wish.rules:
            self._leave_out_the_unreachable(wish)
        return True

    def _on_only_where_routed(self, wish: Wish) -> None:
        for rule in wish.rules:
            self._served.put_on(wish.record["source"], rule.host, [])

    def _leave_out_the_unreachable(self, wish: Wish) -> None:
        record, attachments = wish.record, wish.item.attachments
        if fault := self._faults[wish.controller]:
            reason = f"its controller {wish.controller.name} has no way in, so any earlier routes stay: {fault}"
            self._skips.add(record, "pending", reason)
            wish.rules = []
        elif wish.controller.by_gateway and is_gateway_route(record) and not all(map(reachable, attachments)):
            wish.item = on_gateways(record, list(filter(reachable, attachments)))
            allowed = {rule.host for rule in wish.rules}
            wish.rules = [rule for rule in rules_of(wish.item, set(), self._skips) if rule.host in allowed]
            reason = "has no IP address of another machine in its status, so any earlier routes and servers stay"
            for gateway in dict.fromkeys(one["gateway"] for one in attachments if not reachable(one)):
                self._skips.note(f"Gateway/{gateway}", "pending", f"it {reason}; wait for one, or name its Service")
                self._skips.add(record, "pending", f"its Gateway {gateway} {reason}")

    def _frontends(self, record: Record, controllers: list[Controller]) -> dict[Controller, list[str]]:
        asked = list(dict.fromkeys(parse_list(record["annotations"].get(f"{_PREFIX}frontend", ""))))
        chosen = {one: [name for name in asked or one.frontends if name in one.all_frontends] for one in controllers}
        granted = {name for names in chosen.values() for name in names}
        if controllers and not asked and not granted:
            setting = controllers[0].setting("frontends")
            raise Denied(f"it names no frontend; set {setting}, or annotate it with {_PREFIX}frontend")
        for name in asked if controllers else ():
            if name not in granted:
                refusal = _not_allowed("frontend", name, controllers[0].setting("allowed_frontends"))
                self._skips.add(record, refusal.cause, refusal)
        return chosen

    def _options(self, record: Record, controller: Controller) -> Values:
        options: Values = {"source": record["source"]}
        own = {"backend": [] if controller.by_gateway else [controller.backend, controller.tls_backend]}
        for option in ("backend", "certificate"):
            if name := record["annotations"].get(_PREFIX + option, "").strip():
                if name not in (*own.get(option, ()), *self._settings[f"allowed_{option}s"]):
                    raise _not_allowed(option, name, f"pfsense_ingress_allowed_{option}s")
                options[option] = name
        if options.get("backend", controller.backend) == controller.backend:
            if not controller.backend:
                raise Refusal(f"it names no backend; set pfsense_ingress_backend, or annotate it with {_PREFIX}backend")
            options.pop("backend", None)
        if record["kind"] in ("TLSRoute", TCP_ROUTE) or options.get("backend") == controller.tls_backend:
            options["passthrough_only"] = True
        return options

    def _wanted(self, record: Record, controller: Controller, rules: list[Rule]) -> Iterator[Rule]:
        settings, skips = self._settings, self._skips
        for rule in rules:
            name = rule.host.replace("**", "*")
            if rule.is_default_backend and not settings["default_backends"]:
                remedy = "set pfsense_ingress_default_backends to route it"
                skips.add(record, "ignored", f"its default backend would take every request; {remedy}")
            elif rule.host == ANY_HOST and not (rule.is_default_backend or settings["hostless_rules"]):
                setting = "pfsense_ingress_hostless_rules"
                skips.add(record, "ignored", f"a rule has no host; set {setting} to route it")
                skips[-1]["setting"] = setting
            elif rule.host != ANY_HOST and not self._is_allowed_host(name):
                skips.add(record, "ignored", "it does not match pfsense_ingress_allowed_hosts", name)
            elif tester := self._hides_the_client(record, controller, rule):
                whose = "a rule" if rule.needs_client_address else f"{rule.path.text} leads to a rule of {tester} that"
                reason = f"{whose} tests ClientIP, and behind the proxy every client has the firewall's address"
                skips.add(record, "denied", f"{reason}; set {controller.setting('proxy_protocol')} to route it", name)
            else:
                yield rule

    def _is_allowed_host(self, name: str) -> bool:
        return re.search(self._settings["allowed_hosts"], name) is not None


def _not_allowed(option: str, name: str, setting: str) -> Refusal:
    return Refusal(f"it asks for the {option} {shown(name)}, which is not in {setting}")
