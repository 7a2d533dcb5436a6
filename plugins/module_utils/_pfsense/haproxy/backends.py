# SPDX-License-Identifier: GPL-3.0-or-later
"""HAProxy backends and their servers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..._model.claims import Claim, Outlook
from ..._model.followed import PINNED, in_rows
from ..._model.kind import Entry, Kind, Validator
from ..._model.marker import Marker
from ..._model.request import Skip
from ..._model.storage import ListStorage, MarkerSlot
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.fields import Field, Table, Values, nested, set_key, stored
from ..._schema.tree import Tree, from_base64, rows, text
from ..._schema.values import (
    ASCII_LINE,
    BOOL,
    LINES,
    NAME,
    PORT,
    WORDS,
    Type,
    address_or_none,
    choice,
    first_few,
    list_of,
    matching,
    number,
    parse_host,
    parse_text,
)
from ..kpc.entries import KPC_DECLARATIONS
from ..network.subnets import hairpin, networks_at
from ..network.system import authority_id, interface_key
from .fallback import FALLBACK, choose_servers
from .layout import BACKENDS, FRONTENDS, backends_of, is_transparent
from .pass_through import PassThrough
from .purpose import PURPOSE, Purpose, lasting
from .service import HAPROXY

MILLISECONDS = number(1, 2**31 - 1)
# For what a cluster publishes. pfSense's own 30 seconds would end an idle WebSocket or database connection.
IDLE_TIMEOUT_MS = 3_600_000

_LINES = PassThrough("advanced_backend", "\n")
_SERVER_WORDS = PassThrough("advanced", " ")
_MARKER_LINE = _LINES.claim(r"^[ \t]*#[ \t]*(.*\[pfkube\d+ .*)$")
_FRESH_STATE = _LINES.claim(r"^load-server-state-from-file none # pfkube$")


def _put_marker_line(tree: Tree, line: str) -> None:
    _LINES.replace(tree, _MARKER_LINE, f"# {line}")


# A backend has no description field, so the marker is a comment among its raw lines.
SLOT = MarkerSlot(("advanced_backend",), lambda tree: " ".join(_LINES.find(tree, _MARKER_LINE)), _put_marker_line)


def _parse_server_address(value: Any) -> str:
    return address_or_none(parse_text(value)) or parse_host(value)


def _write_transparent(tree: Tree, interface: str | None, draft: Draft) -> None:
    set_key(tree, "transparent_clientip", interface and "yes")
    set_key(tree, "transparent_interface", interface and interface_key(interface, draft))


SERVER = Table(
    stored("name", "name", NAME),
    stored("address", "address", Type({"type": "str"}, _parse_server_address)),
    stored("port", "port", PORT),
    stored("status", "status", choice("active", "backup", "disabled", "inactive"), default="active"),
    stored("weight", "weight", number(0, 256)),
    stored("max_connections", "maxconn", number(1, 2**31 - 1)),
    stored("tls", "ssl", BOOL),
    stored("check_tls", "checkssl", BOOL),
    Field("ca", WORDS),
    stored("options", "advanced", ASCII_LINE),
    identity=["name"],
    on="yes",
)

OPTIONS = Table(
    stored("name", "name", NAME),
    SLOT.description(WORDS),
    nested("servers", "ha_servers/item", SERVER),
    Field("keep_servers", BOOL),
    FALLBACK,
    PURPOSE,
    PINNED,
    stored("balance", "balance", choice("roundrobin", "static-rr", "leastconn", "source", "uri")),
    stored("check", "check_type", choice("none", tcp="Basic", http="HTTP", tls_hello="SSL"), default="tcp"),
    stored("check_interval_ms", "checkinter", MILLISECONDS),
    stored("check_method", "httpcheck_method", choice("GET", "HEAD", "OPTIONS", "POST", "PUT", "DELETE", "TRACE")),
    stored("check_path", "monitor_uri", matching(r"/[A-Za-z0-9._~/?&=%:,+-]*", "a path such as /healthz")),
    _SERVER_WORDS.option(
        "check_port", PORT, r"(?<!\S)port (\d+)(?!\S)", "port {}".format, lambda found: int(found[-1])
    ),
    stored("connect_timeout_ms", "connection_timeout", MILLISECONDS),
    stored("server_timeout_ms", "server_timeout", MILLISECONDS),
    stored("retries", "retries", number(1, 100)),
    _LINES.option(
        "redispatch", BOOL, r"^option redispatch 1 # pfkube$", lambda on: "option redispatch 1 # pfkube", bool
    ),
    _SERVER_WORDS.option(
        "proxy_protocol",
        choice("v1", "v2"),
        r"(?<!\S)send-proxy(-v2)?(?!\S)",
        lambda version: "send-proxy-v2" if version == "v2" else "send-proxy",
        lambda found: "v2" if found[-1] else "v1",
    ),
    Field(
        "transparent_interface",
        NAME,
        ("transparent_clientip", "transparent_interface"),
        lambda tree, draft: is_transparent(tree) and text(tree, "transparent_interface"),
        _write_transparent,
    ),
    Field("clients", list_of(WORDS)),
    _SERVER_WORDS.rest("server_options", ASCII_LINE),
    _LINES.rest("advanced", LINES),
    identity=["name"],
    on="yes",
    reserved=["advanced_backend"],
)


def _identity(values: Values) -> str:
    return str(values.get("name", ""))


def _finish(tree: Tree, before: Tree) -> None:
    if tree.get("check_type") == "HTTP" and not tree.get("httpcheck_method"):
        tree["httpcheck_method"] = "GET"


class _Storage(ListStorage):
    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        """On a reload, pfSense's state file would give a server the port or state of an earlier one of its name."""
        entry = super().build(values, marker, old, draft)
        before, after = _remembered(old.stored if old else {}), _remembered(entry.stored)
        draining = (draft.status(HAPROXY.name).details.get("draining") or {}).get(entry.key, [])
        if not any(name in draining or before.get(name, after[name]) != after[name] for name in after):
            return entry
        _LINES.replace(entry.stored, _FRESH_STATE, "load-server-state-from-file none # pfkube")
        return self.entry(entry.stored, draft)


def _remembered(tree: Tree) -> dict[str, list[str]]:
    """By server, the settings that the state file can override, or whose change drains the running server."""
    shared = [text(tree, "check_type"), text(tree, "advanced")]
    return {
        text(row, "name"): [*shared, *(text(row, key) for key in ("address", "port", "status", "weight", "advanced"))]
        for row in rows(tree, "ha_servers/item")
    }


class _Validator(Validator):
    def prepare(self, values: Values) -> Values:
        given = values.get(PURPOSE.option, {})
        purpose = Purpose(given, self.draft.rows(FRONTENDS) if given else [])
        if not purpose.is_needed:
            return values
        purpose.require_possible(values, self.draft)
        backend = purpose.fitted(choose_servers(values, OPTIONS, self.draft, self.warnings))
        clients = backend.pop("clients", [])
        if backend.pop("keep_servers", False):
            backend["servers"] = self._saved(backend).get("servers", [])
        elif "servers" in backend:
            backend["servers"] = list(map(self._verified, backend["servers"]))
        if backend.pop(PURPOSE.option, None) is not None:
            backend = lasting(backend, self._saved(backend), OPTIONS)
        if backend.get("transparent_interface"):
            servers = filter(address_or_none, (server.get("address", "") for server in backend.get("servers", [])))
            networks = [network for client in clients for network in networks_at(client, self.draft)]
            if networks and (reason := hairpin(self.draft, servers, networks)):
                raise Refusal(f"transparent mode cannot work: {reason}; turn it off, or use the PROXY protocol")
        return backend

    def complete(self, claims: list[Claim], outlook: Outlook) -> tuple[list[Claim], list[Skip]]:
        """Only a backend that is not needed still has its purpose."""
        return [claim for claim in claims if PURPOSE.option not in claim.given], []

    def _saved(self, backend: Values) -> Values:
        saved = next((tree for tree in self.draft.rows(BACKENDS) if tree.get("name") == backend["name"]), {})
        return OPTIONS.read(saved, self.draft)

    def _verified(self, server: Values) -> Values:
        """As further fields, so that a CA which was chosen in the GUI stays where none is given."""
        rest = {option: value for option, value in server.items() if option != "ca"}
        if not server.get("ca"):
            return rest
        if not server.get("tls") and not server.get("check_tls"):
            raise Refusal(f"the server {server['name']} has a ca, and no TLS to verify; give it tls or check_tls")
        fields = {"sslserververify": "yes", "ssl-server-ca": authority_id(server["ca"], self.draft)}
        return {**rest, "extra": {**server.get("extra", {}), **fields}}

    def admit(self, entry: Entry, old: Entry | None) -> None:
        for server in entry.values.get("servers", []):
            if not server.get("address") and not server.get("extra", {}).get("forwardto"):
                raise Refusal(f"the server {server.get('name')} has no address; give it one")


def speaks_http2(backend: Tree) -> bool:
    raw = [from_base64(text(backend, key)) for key in ("advanced", "advanced_backend")]
    raw += [text(server, "advanced") for server in rows(backend, "ha_servers/item")]
    return re.search(r"\b(proto|alpn|npn)\s+\S*\bh2\b", " ".join(raw)) is not None


def backend_users(draft: Draft) -> Mapping[str, str]:
    users = {}
    for tree in draft.rows(FRONTENDS):
        acls, actions = rows(tree, "ha_acls/item"), rows(tree, "a_actionitems/item")
        raw = [from_base64(text(tree, "advanced"))]
        raw += [text(row, "value") for row in acls] + [text(row, "customcustomaction") for row in actions]
        names = [*backends_of(tree), *(text(row, "backendservercountbackend") for row in acls)]
        names += re.findall(r"(?<![\w.-])([\w.-]+)_ipv(?:ANY|4|6)\b", "\n".join(raw))
        users.update(dict.fromkeys(names, f"the frontend {text(tree, 'name')}"))
    return users


def _brief(values: Values) -> str:
    servers = [
        f"{server.get('address', '')}:{server.get('port', '')}".strip(":") for server in values.get("servers", [])
    ]
    return first_few(servers, 3) or "no servers"


def _dead_addresses(values: Values, draft: Draft) -> list[str]:
    return list((draft.status(HAPROXY.name).details.get("down") or {}).get(_identity(values), []))


HAPROXY_BACKENDS = Kind(
    name="haproxy_backends",
    noun="backend",
    service=HAPROXY,
    options=OPTIONS,
    storage=_Storage(BACKENDS, OPTIONS, SLOT, _identity, _finish),
    identity=_identity,
    brief=_brief,
    validator=_Validator,
    users=backend_users,
    follows=replace(in_rows("servers", "name", "address"), dead=_dead_addresses),
    adopter=KPC_DECLARATIONS,
)
