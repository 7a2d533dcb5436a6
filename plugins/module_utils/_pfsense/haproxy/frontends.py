# SPDX-License-Identifier: GPL-3.0-or-later
"""HAProxy frontends, primary and shared."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ..._model.hazard import Hazard
from ..._model.kind import Entry, Kind, Validator
from ..._model.storage import ListStorage
from ..._model.switch import Switch
from ..._schema.draft import Draft
from ..._schema.errors import Conflict, Displaced, Refusal, Unneeded
from ..._schema.fields import Field, Table, Values, nested, set_key, stored
from ..._schema.tree import Tree, rows, text
from ..._schema.values import (
    ASCII_LINE,
    BOOL,
    NAME,
    PORT,
    WORDS,
    address_or_none,
    choice,
    list_of,
    matching,
    number,
)
from ..kpc.entries import KPC_DECLARATIONS
from ..network.nat_detours import detours, has_detours
from ..network.sockets import listener_address, literal, port_ranges, sockets_of
from ..network.system import (
    IPV6_ALLOWED,
    VIPS,
    certificate_name,
    certificates_named,
    interface_key,
    interfaces,
)
from .backends import MILLISECONDS
from .frontend_lines import ADVANCED, ALLOWED_SOURCES, FORWARD_FOR, REDIRECT_TO_HTTPS, settle_lines
from .layout import ALPN, BACKENDS, FRONTEND_SLOT, FRONTENDS, Layout, backends_of, is_active, is_shared
from .ports import Ports, is_tenants
from .refusals import drop_orphans, refuse_rivals
from .rules import follows_routes, is_generated
from .served_certificates import certificate_ids, write_certificates
from .service import HAPROXY

_KEYWORD = matching(r"[a-z0-9_-]+", "pfSense's name for it, such as host_matches or use_backend")


def _write_address(row: Tree, address: str, draft: Draft) -> None:
    literal = address_or_none(address)
    row["extaddr"] = "custom" if literal else _bind_key(address, draft)
    set_key(row, "extaddr_custom", literal)


def _bind_key(address: str, draft: Draft) -> str:
    """pfSense's key for `wan`, `wan address`, `DMZ_ipv6` or `any`. It would bind an unknown key to every address."""
    address = address.removesuffix(" address")
    name = re.sub(r"(?i)_ipv[46]$", "", address)
    family = address[len(name) :].lower() or "_ipv4"
    if not address_or_none(name):
        return (name.lower() if name.lower() in ("any", "localhost") else interface_key(name, draft)) + family
    mode = next((vip.get("mode") for vip in draft.rows(VIPS) if vip.get("subnet") == name), None)
    if mode == "carp":
        return name
    if mode == "ipalias" and ":" not in name:
        return f"{name}_ipv4"
    raise Refusal(f"pfSense knows no virtual IP {name} to listen on; add it, or give the address as a custom one")


def _write_parent(tree: Tree, parent: str | None, draft: Draft) -> None:
    set_key(tree, "secondary", parent and "yes")
    set_key(tree, "primary_frontend", parent)


def _read_certificates(tree: Tree, draft: Draft) -> list[str]:
    return [certificate_name(refid, draft) for refid in certificate_ids(tree)]


LISTENER = Table(
    Field(
        "address",
        WORDS,
        ("extaddr", "extaddr_custom"),
        lambda row, draft: listener_address(row),
        _write_address,
        needed=True,
    ),
    stored("port", "extaddr_port", PORT, needed=True),
    stored("tls", "extaddr_ssl", BOOL),
    stored("options", "extaddr_advanced", ASCII_LINE),
    on="yes",
)
ACL = Table(
    stored("name", "name", NAME, needed=True),
    stored("expression", "expression", _KEYWORD, needed=True),
    stored("value", "value", ASCII_LINE),
    stored("case_sensitive", "casesensitive", BOOL),
    stored("negate", "not", BOOL),
    on="yes",
)
ACTION = Table(
    stored("action", "action", _KEYWORD, default="use_backend"),
    stored("condition", "acl", ASCII_LINE),
    stored("backend", "use_backendbackend", NAME),
    stored("directive", "customcustomaction", ASCII_LINE),
    on="yes",
)

OPTIONS = Table(
    stored("name", "name", NAME),
    FRONTEND_SLOT.description(ASCII_LINE),
    stored("status", "status", choice("active", disabled="disable"), default="active"),
    Field(
        "parent",
        NAME,
        ("secondary", "primary_frontend"),
        lambda tree, draft: is_shared(tree) and text(tree, "primary_frontend"),
        _write_parent,
    ),
    stored("type", "type", choice("http", "https", "tcp"), default="http"),
    nested("listen", "a_extaddr/item", LISTENER),
    stored("default_backend", "backend_serverpool", NAME),
    nested("acls", "ha_acls/item", ACL),
    nested("actions", "a_actionitems/item", ACTION),
    Field(
        "certificates",
        list_of(WORDS),
        ("ssloffload", "ssloffloadcert", "ha_certificates"),
        _read_certificates,
        write_certificates,
    ),
    stored("client_timeout_ms", "client_timeout", MILLISECONDS),
    stored("max_connections", "max_connections", number(1, 2**31 - 1)),
    FORWARD_FOR,
    ALLOWED_SOURCES,
    REDIRECT_TO_HTTPS,
    # For a shared frontend that only adds the certificate of a Secret.
    Field("only_for_tls", BOOL, private=True),
    ADVANCED,
    identity=["name"],
    on="yes",
    reserved=["desc"],
)


_SWITCH = Switch(
    "frontend", "status", "active", "disabled", "status", lambda tree: not is_active(tree), FRONTEND_SLOT.marker
)


class _Validator(Validator):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.layout = Layout(draft)
        self.ports = Ports(draft)
        self.listed: dict[str, Values] = {}
        self.disabled = {name for name, tree in self.layout.frontends.items() if _SWITCH.is_operators(tree)}

    def prepare(self, values: Values) -> Values:
        name = _identity(values)
        saved = self.layout.frontends.get(name, {})
        parent = values.get("parent") or text(values, "extra/primary_frontend")
        if not parent and "listen" not in values and is_shared(saved):
            parent = text(saved, "primary_frontend")
        self.listed[name] = values
        if values.get("only_for_tls"):
            values = self._for_tls(values, parent)
        if "certificates" in values:
            values = {**values, "certificates": [self._held(one, name, saved) for one in values["certificates"]]}
        # An active shared frontend would keep a disabled parent listening, without TLS.
        values = _SWITCH.respect(name, values, saved, self.warnings, parent if parent in self.disabled else "")
        if _SWITCH.asks_off(values):
            self.disabled.add(name)
        else:
            self.disabled.discard(name)
            self._warn_of_detours(values, saved)
        return values

    def _for_tls(self, values: Values, name: str) -> Values:
        parent = self.listed.get(name) or OPTIONS.read(self.layout.frontends.get(name, {}), self.draft)
        if not any(listener.get("tls") for listener in parent.get("listen", [])):
            raise Unneeded(f"the frontend {name} does not end TLS")
        if not all(certificates_named(one, self.draft) for one in values.get("certificates", [])):
            raise Unneeded("its certificate is not on the firewall")
        extra = {"ssl_crtlist_advanced": ALPN} if parent.get("type", "http") == "http" else {}
        return {**values, "only_for_tls": False, "extra": extra}

    def _held(self, name: str, frontend: str, saved: Tree) -> str:
        """A name that has come to stand for several certificates goes on meaning the one that is served."""
        namesakes = certificates_named(name, self.draft)
        served = [refid for refid in certificate_ids(saved) if refid in namesakes]
        if len(namesakes) < 2 or not served:
            return name
        self.warnings.append(
            Hazard(
                f"{len(namesakes)} certificates are named {name}, so the frontend {frontend} keeps its own, "
                f"{served[0]}. To serve another, rename the old one under System > Certificates."
            )
        )
        return served[0]

    def _warn_of_detours(self, values: Values, saved: Tree) -> None:
        if has_detours(self.draft):
            with suppress(Refusal):
                tree = OPTIONS.write(OPTIONS.complete(values, OPTIONS.read(saved, self.draft)), saved, self.draft)
                sockets = [] if is_shared(tree) else sockets_of(tree, self.draft)
                self.warnings += detours(_identity(values), sockets, self.draft)

    def expect(self, old: Entry) -> None:
        if is_active(old.stored) or _SWITCH.is_operators(old.stored):
            self.ports.reserve(old)

    def admit(self, entry: Entry, old: Entry | None) -> None:
        tree, values = entry.stored, entry.values
        if is_generated(self.layout.frontends.get(entry.key, {})):
            raise Conflict("a frontend of that name holds generated routes; choose another name")
        if is_shared(tree):
            primary = self._admit_shared(values)
        else:
            primary = tree
            self._admit_primary(entry, old)
        if any(row.get("action") == "use_backend" and not row.get("backend") for row in values.get("actions", [])):
            raise Refusal("a use_backend action names no backend; give it one")
        for backend in backends_of(tree):
            self.layout.require_backend(backend, primary if is_active(tree) else None)

    def add(self, entry: Entry) -> None:
        self.layout.frontends[entry.key] = entry.stored
        self.layout.note_frontend(entry.stored)
        self.ports.take(entry)
        if entry.marker and _SWITCH.is_operators(entry.stored):
            self.ports.reserve(entry)

    def _admit_shared(self, values: Values) -> Tree:
        parent = self.layout.parent(values.get("parent", ""))
        for option in ("allowed_sources", "redirect_to_https"):
            if option in values:
                raise Refusal(f"pfSense ignores {option} on a shared frontend; set it on the parent")
        if values.get("status") == "active" and not is_active(parent):
            raise Refusal(f"its parent {parent['name']} is disabled, and would listen without TLS; enable that first")
        return parent

    def _admit_primary(self, entry: Entry, old: Entry | None) -> None:
        listeners = entry.values.get("listen", [])
        if not listeners:
            raise Refusal("it has neither listen nor parent; give it one of them")
        if any(listener.get("tls") for listener in listeners) and not entry.values.get("certificates"):
            raise Refusal(
                "it listens with TLS and has no certificates; name one, or let the ingress feature serve the "
                "cluster's with pfsense_ingress_secret_namespaces"
            )
        if entry.values.get("redirect_to_https") and entry.values.get("type") != "http":
            raise Refusal("only a frontend of type http can redirect; remove redirect_to_https")
        for row in rows(entry.stored, "a_extaddr/item"):
            key = text(row, "extaddr")
            if key not in ("", "custom") and _bind_key(key, self.draft) != key:
                raise Refusal(f"pfSense does not know the listen address {key}; use {_bind_key(key, self.draft)}")
            if is_active(entry.stored) and (lack := self._lack_of_address(key)):
                raise (Displaced if old else Refusal)(f"{lack}, so pfSense would listen on every address; mend that")
        self.ports.require_free(entry, old)

    def _lack_of_address(self, key: str) -> str:
        name, _separator, version = key.rpartition("_ipv")
        interface = interfaces(self.draft).get(name)
        if version == "6" and not self.draft.has(IPV6_ALLOWED):
            return "IPv6 is not allowed under System > Advanced > Networking"
        if interface is not None and "enable" not in interface:
            return f"the interface {name} is disabled"
        if interface is not None and not interface.get("ipaddrv6" if version == "6" else "ipaddr"):
            return f"the interface {name} has no IPv{version} address"
        return ""

    def may_keep(self, entry: Entry, option: str, allowed: Sequence[str]) -> bool:
        """The limit `listen` is for Services, and holds texts such as `lan 5000-5099`."""
        if option != "listen":
            return super().may_keep(entry, option, allowed)
        sockets = set(self.ports.listening(entry)) if is_tenants(entry) else set()
        if any(map(self.ports.firewalls, sockets)):
            return False
        for address, _space, ports in (written.rpartition(" ") for written in allowed if sockets):
            with suppress(Refusal):
                place = literal(address_or_none(address) or _bind_key(address, self.draft), self.draft)
                sockets -= {(place, port) for span in port_ranges(ports, self.draft) for port in span}
        return not sockets


def _users(draft: Draft) -> Mapping[str, str]:
    shared = (tree for tree in draft.rows(FRONTENDS) if is_shared(tree) and not follows_routes(tree))
    users = {text(tree, "primary_frontend"): f"the shared frontend {text(tree, 'name')}" for tree in shared}
    for backend in draft.rows(BACKENDS):
        for server in rows(backend, "ha_servers/item"):
            users[text(server, "forwardto")] = f"the backend {text(backend, 'name')}"
    return users


def _identity(values: Values) -> str:
    return str(values.get("name", ""))


def _brief(values: Values) -> str:
    if "parent" in values:
        return f"shared with {values['parent']}"
    sockets = ", ".join(
        f"{listener.get('address')} port {listener.get('port')}" + " with TLS offload" * bool(listener.get("tls"))
        for listener in values.get("listen", [])
    )
    sockets += ", redirecting to HTTPS" * bool(values.get("redirect_to_https"))
    return f"{values.get('type')} on {sockets}" + ("" if values.get("status") == "active" else ", disabled")


HAPROXY_FRONTENDS = Kind(
    name="haproxy_frontends",
    noun="frontend",
    service=HAPROXY,
    options=OPTIONS,
    storage=ListStorage(
        FRONTENDS, OPTIONS, FRONTEND_SLOT, _identity, settle_lines, hidden=is_generated, switch=_SWITCH
    ),
    identity=_identity,
    brief=_brief,
    validator=_Validator,
    rank=lambda values: int("parent" in values or "primary_frontend" in values.get("extra", {})),
    users=_users,
    adopter=KPC_DECLARATIONS,
    tidy=drop_orphans,
    refused_next=refuse_rivals,
)
