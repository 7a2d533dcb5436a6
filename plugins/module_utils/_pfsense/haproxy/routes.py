# SPDX-License-Identifier: GPL-3.0-or-later
"""Routes: one host and path of one object, on one parent frontend."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ..._model.claims import Claim, Outlook
from ..._model.kind import Entry, Kind, Validator, are_neighbours, held_by
from ..._model.request import Plan, Request, Skip
from ..._schema.draft import Draft
from ..._schema.errors import Conflict, Denied, Displaced, Refusal, Unneeded
from ..._schema.fields import Field, Table, Values
from ..._schema.tree import Tree, rows, text
from ..._schema.values import BOOL, NAME, WORDS, Type, choice, list_of, matching, parse_host, parse_text
from ..kpc.frontends import retire_frontends
from .backends import speaks_http2
from .host_holders import settle_secrets
from .layout import BACKENDS, FRONTENDS, Layout, hosts_routed_by, is_active, parent_of, routing_parent
from .ledger import Ledgers, Pack, is_disabled_by_hand, pack_of, route_key
from .reach import faced_by
from .renewals import note_renewal
from .rules import ANY_HOST, CHALLENGES, tier_of, wider_hosts
from .service import HAPROXY
from .sni_delay import settle_delays
from .sni_lists import settle_sni_lists
from .table_frontends import settle_table_frontends

_WHOLE_HOST = {"path": "/", "path_type": "Prefix"}
# pfSense pastes a path into haproxy.cfg as it is, so nothing that HAProxy reads as syntax may pass.
PATH_PATTERN = r"/[A-Za-z0-9._~!&()*+,;=:@%/-]{0,1000}"
_PATH = matching(PATH_PATTERN, "a path that starts with '/' and has only ASCII letters, digits and ._~!&()*+,;=:@%/-")


def _parse_path(value: Any) -> str:
    # Spaces around a path are part of it, and would be trimmed.
    return str(_PATH.parse(value if str(value) == str(value).strip() else repr(value)))


def parse_route_host(value: Any) -> str:
    host = parse_text(value)
    if host.startswith("**."):
        return "*" + parse_host(host[1:], wildcard=True)
    return host if host == ANY_HOST else parse_host(host, wildcard=True)


OPTIONS = Table(
    Field("host", Type({"type": "str"}, parse_route_host)),
    Field("frontend", NAME),
    Field("path", Type({"type": "str"}, _parse_path)),
    Field("path_type", choice("Prefix", "Exact")),
    Field("backend", NAME, needed=True),
    Field("tls_backend", NAME),
    Field("passthrough_only", BOOL),
    Field("cleartext_only", BOOL),
    Field("protocols", list_of(choice("HTTP", "HTTPS"))),
    Field("needs_http2", BOOL, private=True),
    Field("widen", BOOL),
    Field("never_widen", list_of(WORDS)),
    Field("unless_routed", BOOL),
    Field("certificate", WORDS),
    Field("secret", matching(r"[A-Za-z0-9][A-Za-z0-9._-]{0,399}", "the name of a certificate, without spaces")),
    Field("needs_frontend", NAME),
    identity=["host", "frontend"],
)
# The other options decide whether and how a route is stored.
_STORED = ("host", "frontend", "path", "path_type", "backend", "certificate", "secret")
# The key of `keep_only` for texts such as `lan-http traefik`, a frontend and a backend. A final * stands for any text.
KEEP_PAIRS = "frontend_and_backend"


def _label(values: Values) -> str:
    return str(values["host"]).replace("**", "*")


def is_whole_host(route: Values) -> bool:
    return _WHOLE_HOST.items() <= route.items()


def is_challenge(path: str) -> bool:
    """Whether it is the path of an ACME challenge, which never stands for its whole host."""
    return f"{path}/".startswith(CHALLENGES)


class _Validator(Validator):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.layout = Layout(draft)
        self.hosts: dict[tuple[str, str], Entry] = {}
        self.matches: dict[str, Entry] = {}
        self.manual_hosts: dict[tuple[str, str], str] = {}
        self.disabled: dict[Pack, str] = {}
        self.tls_backends = {
            text(tree, "name")
            for tree in draft.rows(BACKENDS)
            if any(row.get("ssl") == "yes" for row in rows(tree, "ha_servers/item"))
        }
        for tree in draft.rows(FRONTENDS):
            if pack := pack_of(tree):
                if is_disabled_by_hand(tree):
                    self.disabled[pack] = text(tree, "name")
            elif is_active(tree):
                self.layout.note_frontend(tree)
                parent = parent_of(tree)
                self.manual_hosts.update({(parent, host): text(tree, "name") for host in hosts_routed_by(tree)})

    def prepare(self, values: Values) -> Values:
        route = {**_WHOLE_HOST, **values}
        parent = self.layout.frontends.get(route["frontend"], {})
        if needed := route.get("needs_frontend"):
            if needed not in self.layout.frontends:
                raise Refusal("the shared frontend that it needs could not be made; see why that was skipped")
            # That frontend may be what restricts access.
            if is_active(parent) and not is_active(self.layout.frontends[needed]):
                raise Denied(f"the shared frontend {needed}, which it needs, is disabled; enable that")
        offloading = {row.get("extaddr_ssl") == "yes" for row in rows(parent, "a_extaddr/item")}
        if parent.get("type") == "https":
            route = self._by_sni(route)
        elif parent:
            self._require_fitting_protocol(route, offloading)
            self._warn_without_http2(route)
            route = self._widened(route) if route.get("widen") else route
        if True not in offloading:
            route.pop("certificate", None)
        if True not in offloading or "certificate" in route or route["host"] == ANY_HOST or is_challenge(route["path"]):
            route.pop("secret", None)
        return {option: value for option, value in route.items() if option in _STORED}

    def complete(self, claims: list[Claim], outlook: Outlook) -> tuple[list[Claim], list[Skip]]:
        return settle_secrets(claims, outlook, self.draft)

    def _by_sni(self, route: Values) -> Values:
        sees_no_path = f"frontend {route['frontend']} routes by SNI and sees no path"
        if is_challenge(route["path"]):
            raise Unneeded(f"it is an ACME challenge, and the {sees_no_path}")
        if route.get("cleartext_only") or route.get("protocols") == ["HTTP"]:
            raise Unneeded(f"it serves only plain HTTP, and the frontend {route['frontend']} passes TLS through")
        if route.get("widen") or not is_whole_host(route):
            if private := self._private_object(route):
                raise Conflict(
                    f"the {sees_no_path}, so it would also open {private}, which is kept off it; "
                    "use a frontend of type http, or add the path / to open the whole host"
                )
            if not route.get("widen"):
                self.warnings.append(f"The {sees_no_path}, so all of {_label(route)} is forwarded.")
        return {**route, **_WHOLE_HOST, "backend": route.get("tls_backend") or route.get("backend")}

    def _widened(self, route: Values) -> Values:
        private = self._private_object(route)
        if private and is_whole_host(route):
            raise Conflict(
                f"only the controller can match its path, and forwarding the whole host would open {private}, "
                f"which is kept off {route['frontend']}; start the path with a fixed part"
            )
        return route if private else {**route, **_WHOLE_HOST}

    def _private_object(self, route: Values) -> str:
        """An object that forwarding the whole host would expose."""
        exempt: set[str] = set()
        for host in (route["host"], *wider_hosts(route["host"])) if route.get("unless_routed") else ():
            exempt |= self._routed.get((route["frontend"], host), set())
        return next((one for one in route.get("never_widen", []) if one not in exempt), "")

    @cached_property
    def _routed(self) -> dict[tuple[str, str], set[str]]:
        """By frontend and host, the objects that have a saved route."""
        found: dict[tuple[str, str], set[str]] = {}
        for entry in Ledgers().load(self.draft):
            found.setdefault((entry.values["frontend"], entry.values["host"]), set()).add(entry.source)
        return found

    def _require_fitting_protocol(self, route: Values, offloading: set[bool]) -> None:
        frontend = f"the frontend {route['frontend']}"
        if route.get("passthrough_only"):
            raise Unneeded(f"it needs TLS passthrough, and {frontend} is not of type https")
        if route.get("cleartext_only") and False not in offloading:
            raise Unneeded(f"it only redirects to HTTPS, and {frontend} takes nothing else")
        encrypts = route.get("backend") in self.tls_backends
        if route.get("protocols") == ["HTTPS"] and True not in offloading and not encrypts:
            raise Unneeded(f"its listener is for HTTPS, and {frontend} takes only plain HTTP")
        if route.get("protocols") == ["HTTP"] and encrypts:
            raise Unneeded(f"its listener is for plain HTTP, and the backend {route['backend']} uses TLS")

    def _warn_without_http2(self, route: Values) -> None:
        backends = self.draft.rows(BACKENDS) if route.get("needs_http2") else []
        if any(tree.get("name") == route.get("backend") and not speaks_http2(tree) for tree in backends):
            self.warnings.append(
                f"gRPC calls to {_label(route)} will fail, as the backend {route['backend']} speaks only HTTP/1.1. "
                "Give the route a backend whose servers have 'proto h2' or 'alpn h2', or have the backend made."
            )

    def _warn_if_disabled(self, entry: Entry, parent: Tree) -> None:
        name = "" if is_active(parent) else entry.values["frontend"]
        if self.disabled and entry.marker and not name:
            pack = Pack(entry.marker.owner, entry.marker.scope, entry.values["frontend"], tier_of(entry.values["host"]))
            name = self.disabled.get(pack, "")
        if name:
            self.warnings.append(
                f"The frontend {name} is disabled, so its routes are saved and not served. "
                "To serve them, enable it under Services > HAProxy."
            )

    def may_keep(self, entry: Entry, option: str, allowed: Sequence[str]) -> bool:
        if option != KEEP_PAIRS:
            return super().may_keep(entry, option, allowed)
        pair = f"{entry.values['frontend']} {entry.values['backend']}"
        return pair in allowed or any(one.endswith("*") and pair.startswith(one[:-1]) for one in allowed)

    def admit(self, entry: Entry, old: Entry | None) -> None:
        values = entry.values
        parent = routing_parent(self.layout, values["frontend"])
        self.layout.require_backend(values["backend"], parent)
        self._warn_if_disabled(entry, parent)
        place = values["frontend"], _label(values)
        if place in self.manual_hosts and not old:
            raise Conflict(f"a rule of the frontend {self.manual_hosts[place]} already routes it; remove that rule")
        holder = self.hosts.get(place)
        if not old and holder and not holder.shares_holder(entry):
            raise held_by(holder)
        rival = self.matches.get(route_key(values))
        if rival and rival.values["backend"] != values["backend"]:
            raise Displaced(
                f"{rival.source or 'another route'} sends {values['path']} to the backend {rival.values['backend']}; "
                "make them agree, or remove one"
            )
        if rival and not old and not are_neighbours(rival.source, entry.source):
            # With an entry of its own, it could later displace the holder, or pin it to this backend.
            raise Unneeded(f"{rival.source} already sends {values['path']} to this backend")

    def add(self, entry: Entry) -> None:
        self.hosts.setdefault((entry.values["frontend"], _label(entry.values)), entry)
        self.matches.setdefault(route_key(entry.values), entry)
        self.expect(entry)

    def expect(self, old: Entry) -> None:
        # A backend keeps the mode in which it already serves, whoever asks for the other.
        self.layout.note_use(old.values["backend"], self.layout.frontends.get(old.values["frontend"], {}))


def _facing(route: Values, draft: Draft) -> str:
    parent = next((tree for tree in draft.rows(FRONTENDS) if tree.get("name") == route["frontend"]), {})
    faced = faced_by(parent, draft)
    return f", facing {' and '.join(faced)}" if faced else ""


def _tidy(kind: Kind, plan: Plan, request: Request) -> None:
    settle_delays(plan, request)
    settle_table_frontends(plan, request.owner)
    settle_sni_lists(plan, request.owner)
    note_renewal(plan)


HAPROXY_ROUTES = Kind(
    name="haproxy_routes",
    noun="route",
    service=HAPROXY,
    options=OPTIONS,
    storage=Ledgers(),
    identity=route_key,
    brief=lambda values: f"{values['path_type']} {values['path']} on {values['frontend']} to {values['backend']}",
    validator=_Validator,
    label=_label,
    retire=retire_frontends,
    tidy=_tidy,
    context=_facing,
)
