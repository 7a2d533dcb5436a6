# SPDX-License-Identifier: GPL-3.0-or-later
"""The routes that the objects' wishes come to: for each frontend, host and path, a way to a controller."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from ...module_utils._model.request import KEEPING_CAUSES
from ...module_utils._pfsense.haproxy.routes import is_challenge
from ...module_utils._pfsense.haproxy.rules import ANY_HOST
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import shown
from .controller_backends import ControllerBackends
from .controllers import Controller, mixture
from .exposed import is_ingress, is_traefik_route
from .feature import Records
from .paths import WHOLE_HOST
from .private_hosts import PrivateHosts
from .rules import Rule
from .served import served_hosts
from .skips import Skips
from .ways import Mode, Way, usual_ways, ways_of
from .wishes import Wish, Wishes


@dataclass
class _Route:
    wish: Wish
    rule: Rule
    options: Values
    # From a frontend of type http, and from one of type https. Neither, if the backend is the operator's own.
    direct: Way | None = None
    passthrough: Way | None = None

    @property
    def place(self) -> tuple[object, ...]:
        """Routes that agree in this must agree in their backend."""
        options = self.options
        path = WHOLE_HOST if options["widen"] else (options["path"], options["path_type"])
        return self.wish.controller, options["frontend"], options["host"], path

    @property
    def own_place(self) -> tuple[object, ...]:
        """Only the routes of one namespace follow each other."""
        return self.wish.record["namespace"], self.place


class Routing:
    """With `names_only`, the records need not have what the controllers' backends are made of."""

    def __init__(self, records: Records, settings: Values, names_only: bool = False) -> None:
        self._settings, self.skips = settings, Skips()
        self.served = served_hosts(records, settings)
        self._backends = None if names_only else ControllerBackends(records, settings, self.skips)
        wishes = Wishes(records, settings, self.served, self.skips, self._fault_of)
        self.controllers, asked = wishes.controllers, list(wishes)
        # Taken first, so that one object's fault narrows nothing for another.
        kept_off = {name: self.served.kept_off(name) for one in self.controllers for name in one.all_frontends}
        self._wishes = list(filter(wishes.grant, asked))
        self.templates = [template for wish in self._wishes for template in wish.templates]
        routes = list(self._of_wishes(kept_off))
        self._choose_tls(routes)
        self._routes = list(self._without_needless_redirects(routes))
        self._choose_http2()

    def unsettled(self) -> set[str]:
        """The objects that only keep their earlier routes."""
        return {skip["source"] for skip in self.skips if skip["cause"] in KEEPING_CAUSES}

    def entries(self) -> Iterator[Values]:
        for route in self._routes:
            controller, way = route.wish.controller, route.direct or route.passthrough
            if way:
                backends = {"backend": way.backend, "tls_backend": route.passthrough and route.passthrough.backend}
            elif "backend" not in route.options:
                backends = {"backend": controller.backend, "tls_backend": controller.tls_backend or None}
            else:
                backends = {}
            # The firewall alone knows what the operator's own backend speaks.
            yield {**route.options, **backends, **({"needs_http2": True} if route.wish.http2 and not way else {})}

    def backends(self) -> list[Values]:
        usual = [way for controller in self.controllers for way in usual_ways(controller)]
        used = dict.fromkeys(way for route in self._routes for way in (route.direct, route.passthrough) if way)
        return list(self._backends.entries([*used, *usual])) if self._backends else []

    def warnings(self) -> list[str]:
        routed = (wish for wish in self._wishes if wish.rules and wish.frontends and "backend" not in wish.options)
        rest = [wish for wish in routed if wish.controller.takes_the_rest]
        if not self._backends:
            return []
        mixed = mixture([wish.item for wish in rest], self._backends.addresses(rest[0].controller)) if rest else []
        return list(dict.fromkeys([*mixed, *self._backends.warnings]))

    def _fault_of(self, controller: Controller) -> str:
        return self._backends.fault(controller) if self._backends else ""

    def _of_wishes(self, kept_off: dict[str, dict[str, list[str]]]) -> Iterator[_Route]:
        unsettled = self.unsettled()
        private = {controller: PrivateHosts(kept_off, unsettled) for controller in self.controllers}
        for wish in self._wishes:
            if not wish.options.get("passthrough_only"):
                private[wish.controller].note_opened(wish.frontends, wish.rules)
        # Where two of an object's controllers share a frontend, the first gets the host.
        first: dict[tuple[str, str, str], Controller] = {}
        for wish in self._wishes:
            needs = {template["parent"]: template["name"] for template in wish.templates}
            ways = [self._ways(wish, rule) for rule in wish.rules]
            for frontend in wish.frontends:
                place = {"frontend": frontend, "needs_frontend": needs.get(frontend), **wish.options}
                for rule, (direct, passthrough) in zip(wish.rules, ways, strict=True):
                    if first.setdefault((wish.record["source"], frontend, rule.host), wish.controller) is not (
                        wish.controller
                    ):
                        continue
                    limits = private[wish.controller].options(frontend, rule)
                    if rule.exceptions and limits:
                        self._refuse_exceptions(wish, frontend, rule, limits["never_widen"][0])
                        continue
                    if rule.alias_of and limits:
                        self.served.objects[limits["never_widen"][0]].setdefault(rule.host, [])
                    options = {**place, **self._match(rule), **rule.conditions, **limits}
                    yield _Route(wish, rule, options, direct, passthrough)

    def _ways(self, wish: Wish, rule: Rule) -> tuple[Way | None, Way | None]:
        controller = wish.controller
        if "backend" in wish.options or not controller.makes_backends:
            return None, None
        direct, passthrough = ways_of(controller, rule, wish.item.attachments)
        is_plain_by_exception = direct and direct.mode is Mode.PLAIN and controller.tls and not direct.gateway
        if is_plain_by_exception and self._backends and not self._backends.has_plain_port(controller):
            return Way(controller, Mode.ENCRYPTED), passthrough
        return direct, passthrough

    def _refuse_exceptions(self, wish: Wish, frontend: str, rule: Rule, private: str) -> None:
        reason = (
            f"the proxy cannot test {', '.join(rule.exceptions)}, so other requests for {shown(rule.path.text)} would "
            f"reach {private}, which is kept off {frontend}; give the rule only hosts and the paths to route"
        )
        self.skips.add(wish.record, "conflict", reason, rule.host)

    def _match(self, rule: Rule) -> Values:
        """With `widen`, the path is what remains if the whole host may not be forwarded."""
        is_pattern = rule.path.type == "Pattern"
        path = (rule.path.narrowed() or WHOLE_HOST) if is_pattern else rule.path
        on_request = self._settings["whole_hosts"] and rule.host != ANY_HOST and path != WHOLE_HOST
        widen = is_pattern or (on_request and not is_challenge(path.text))
        return {"host": rule.host, "path": path.text, "path_type": path.type, "widen": widen or None}

    def _choose_tls(self, routes: list[_Route]) -> None:
        """Traefik's plain port answers 404 for a route with TLS. A plain Ingress for the same path keeps that port."""
        asking = [route for route in routes if route.rule.needs_tls and not is_challenge(route.rule.path.text)]
        ingresses = (route for route in (routes if asking else ()) if is_ingress(route.wish.record))
        staying_plain = {route.own_place for route in ingresses if not route.rule.needs_tls}
        has_tls = cache(self._backends.has_tls_beside_plain) if self._backends else lambda _controller: False
        for route in asking:
            is_plain = route.direct and route.direct.mode is Mode.PLAIN and not route.direct.gateway
            if is_plain and route.own_place not in staying_plain and has_tls(route.wish.controller):
                route.direct = Way(route.wish.controller, Mode.HTTPS_ONLY)

    def _without_needless_redirects(self, routes: list[_Route]) -> Iterator[_Route]:
        """A path has one backend, and a redirect that won it would answer the HTTPS requests too."""
        secure = [route for route in routes if route.direct and route.direct.mode is Mode.HTTPS_ONLY]
        places, own_places = {route.place for route in secure}, {route.own_place for route in secure}
        for route in routes:
            frontend = route.options["frontend"]
            # Its redirect is usually in a middleware, which is not read.
            is_plain_twin = is_traefik_route(route.wish.record) and not route.rule.needs_tls
            if secure and route.options.get("cleartext_only") and route.place in places:
                reason = f"it only redirects to HTTPS, as {frontend} does for the host's HTTPS route"
                self.skips.add(route.wish.record, "ignored", reason)
            elif is_plain_twin and route.own_place in own_places:
                reason = f"a route with TLS has the same path, so {frontend} redirects plain requests to that"
                self.skips.add(route.wish.record, "ignored", reason)
            else:
                yield route

    def _choose_http2(self) -> None:
        """HTTP/2 carries any request, so the routes of a namespace that share a path with one for gRPC follow it."""
        asking = {route.own_place for route in self._routes if route.wish.http2}
        for route in self._routes if asking else ():
            if route.direct and route.direct.mode is not Mode.PASSTHROUGH and route.own_place in asking:
                route.direct = replace(route.direct, http2=True)


def proxied_hosts(records: Records, settings: Values) -> tuple[dict[str, set[str]], set[str]]:
    """For each host that the proxy routes, its frontends. And the objects that only keep their earlier routes."""
    routing = Routing(records, settings, names_only=True)
    hosts: dict[str, set[str]] = {}
    for route in routing.entries():
        if not is_challenge(route["path"]):
            hosts.setdefault(route["host"].replace("**", "*"), set()).add(route["frontend"])
    return hosts, routing.unsettled()
