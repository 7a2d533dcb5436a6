# SPDX-License-Identifier: GPL-3.0-or-later
"""What the backend of an ingress controller is for. Its options follow from that and from the firewall's config."""

from __future__ import annotations

from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.fields import Field, Table, Values
from ..._schema.tree import Tree, text
from ..._schema.values import BOOL, HOST, MAPPING, NAME, WORDS, Type, choice, list_of
from ..network.subnets import firewall_addresses

_PURPOSE = Table(
    # The frontends that it may serve: those that must exist by name, and those that this run makes by type.
    Field("frontends", list_of(NAME)),
    Field("coming_types", list_of(WORDS)),
    # It is left out unless one of them has this type.
    Field("only_for", choice("http", "https")),
    # Why it cannot be made, which matters only if it is not left out.
    Field("fault", WORDS),
    # The cluster chose its addresses.
    Field("foreign_addresses", BOOL),
    # One that is also used to pass TLS through must not encrypt that again.
    Field("tls", choice("always", "unless_passthrough")),
    Field("ca", WORDS),
    Field("server_name", HOST),
    Field("https_only", BOOL),
    Field("http2", BOOL),
)
PURPOSE = Field("purpose", Type(MAPPING.spec, _PURPOSE.parse), private=True)
# Once a connection is upgraded, this replaces the frontend's own timeout too.
_LASTING = "timeout tunnel 1h"
_REDIRECT = "http-request redirect scheme https code 308 unless { ssl_fc }"


class Purpose:
    def __init__(self, given: Values, frontends: list[Tree]) -> None:
        self._given = given
        named = (tree for tree in frontends if tree.get("name") in given.get("frontends", []))
        self._types = {*given.get("coming_types", []), *(text(tree, "type") for tree in named)}

    @property
    def is_needed(self) -> bool:
        return "only_for" not in self._given or self._given["only_for"] in self._types

    def require_possible(self, backend: Values, draft: Draft) -> None:
        if "fault" in self._given:
            raise Refusal(self._given["fault"])
        own = {str(address.ip) for address in firewall_addresses(draft)} if self._given.get("foreign_addresses") else ()
        for server in backend.get("servers", []):
            if server.get("address") in own:
                raise Refusal(
                    f"its address {server['address']} is the firewall's own; give it another, or name the Service "
                    "behind it in pfsense_ingress_controllers"
                )

    def fitted(self, backend: Values) -> Values:
        """Servers that are kept stay as they are, since their ports do."""
        given, fitted, words = self._given, dict(backend), []
        encrypts = given.get("tls") == "always" or ("tls" in given and "https" not in self._types)
        if encrypts:
            verified = {"ca": given["ca"]} if "ca" in given else {}
            fitted["servers"] = [{**server, "tls": True, **verified} for server in backend.get("servers", [])]
            words.append(_naming(given.get("server_name", "")))
        if given.get("http2"):
            words.append("alpn h2,http/1.1" if encrypts else "proto h2 ws h1")
            # The check would take on the server's protocol, and kube-proxy's port has no HTTP/2.
            words += ["check-proto h1"] if backend.get("check") == "http" else []
        if words:
            fitted["server_options"] = " ".join(words)
        return _with_line(fitted, _REDIRECT) if given.get("https_only") else fitted


def lasting(backend: Values, saved: Values, options: Table) -> Values:
    """Lets WebSockets stay idle. An upgrade is no reason to reload HAProxy, so an old backend waits for a change."""
    return backend if options.complete(backend) == saved else _with_line(backend, _LASTING)


def _naming(server_name: str) -> str:
    if server_name:
        return f"sni str({server_name}) check-sni {server_name} verifyhost {server_name}"
    # A check has no host to name, so it would get the controller's default certificate.
    return "sni req.fhdr(host),field(1,:/),lower no-check-ssl"


def _with_line(backend: Values, line: str) -> Values:
    return {**backend, "advanced": "\n".join(filter(None, [backend.get("advanced"), line]))}
