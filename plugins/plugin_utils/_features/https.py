# SPDX-License-Identifier: GPL-3.0-or-later
"""Completes the proxy's entries for HTTPS: certificates, the listeners that serve them, and pass rules."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._pfsense.haproxy.layout import ALPN, STRICT_SNI
from ...module_utils._pfsense.haproxy.routes import is_challenge
from ...module_utils._pfsense.haproxy.rules import ANY_HOST
from ...module_utils._schema.errors import EdgeError, Refusal
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import parse_bool
from .controllers import Controllers
from .feature import Records
from .service_backends import unique_name
from .tls_secrets import Secrets, uses_secrets


def with_https(part: Values, records: Records, settings: Values) -> Values:
    frontends = [dict(frontend) for frontend in part["haproxy_frontends"]]
    rules = [{"frontend": frontend.get("name")} for frontend in frontends if _pop_pass_rule(frontend)]
    part = {**part, "haproxy_frontends": frontends, "haproxy_pass_rules": rules, "certificates": []}
    with_grpc = _with_grpc(part)
    for frontend in frontends:
        if frontend.get("name") in with_grpc and frontend.get("type", "http") == "http":
            _add_to_tls_listeners(frontend, ALPN)
    return _with_secrets(part, records, settings) if uses_secrets(settings) else part


def _is_on(options: Mapping[str, Any], option: str, frontend: Values) -> bool:
    try:
        return parse_bool(options.get(option) or False)
    except Refusal as error:
        raise EdgeError(f"pfsense_ingress_create_frontends: {option} of {frontend.get('name')}: {error}.") from None


def _pop_pass_rule(frontend: Values) -> bool:
    is_wanted = _is_on(frontend, "pass_rule", frontend)
    frontend.pop("pass_rule", None)
    if is_wanted and frontend.get("parent"):
        raise EdgeError(
            f"pfsense_ingress_create_frontends: {frontend.get('name')} is a shared frontend, and has no port to pass.",
            "Set pass_rule on its parent.",
        )
    return is_wanted


def _with_grpc(part: Values) -> set[str]:
    """The frontends that have a route to a backend of HTTP/2."""
    backends = {backend["name"] for backend in part["haproxy_backends"] if backend.get("purpose", {}).get("http2")}
    return {route["frontend"] for route in part["haproxy_routes"] if route["backend"] in backends}


def _tls_listeners(frontend: Values) -> list[Values]:
    """What is malformed is left for the frontend's own check."""
    listed = frontend.get("listen")
    listeners = (one for one in (listed if isinstance(listed, list) else ()) if isinstance(one, dict))
    return [listener for listener in listeners if _is_on(listener, "tls", frontend)]


def _add_to_tls_listeners(frontend: Values, words: str) -> None:
    def completed(listener: Values) -> Values:
        options = str(listener.get("options") or "")
        is_given = words.split()[0] in f"{options} {frontend.get('extra')}"
        return listener if is_given else {**listener, "options": f"{options} {words}".strip()}

    if listeners := _tls_listeners(frontend):
        frontend["listen"] = [completed(one) if one in listeners else one for one in frontend["listen"]]


def _with_secrets(part: Values, records: Records, settings: Values) -> Values:
    secrets, owner = Secrets(records, settings, part["skipped"]), settings["owner"]
    frontends: list[Values] = part["haproxy_frontends"]
    # Of a frontend that is not made here, only the planner knows whether it ends TLS.
    plain = {frontend.get("name") for frontend in frontends if not _tls_listeners(frontend)}

    def with_secret(route: Values) -> Values:
        is_unfit = route["frontend"] in plain or route["host"] == ANY_HOST or is_challenge(route["path"])
        if is_unfit or route.get("certificate"):
            return route
        return {**route, "secret": secrets.for_route(route["source"], route["host"])}

    routes = list(map(with_secret, part["haproxy_routes"]))
    placeholder = _give_placeholder(frontends, f"{owner}_placeholder")
    parents = {name: None for one in Controllers(settings) for name in one.all_frontends if name not in plain}
    shared = [
        {
            "name": unique_name(owner, parent, "tls", *source.split("/")[1:]),
            "parent": parent,
            "certificates": [certificate],
            "only_for_tls": True,
            "source": source,
        }
        for source, certificate in secrets.of_operator().items()
        for parent in parents
    ]
    return {
        **part,
        "certificates": [*placeholder, *secrets.entries()],
        "haproxy_frontends": [*frontends, *shared],
        "haproxy_routes": routes,
    }


def _give_placeholder(frontends: list[Values], name: str) -> list[Values]:
    """pfSense needs a first certificate, and HAProxy would serve that one for any name. So no tenant's may be it."""
    bare = [frontend for frontend in frontends if _tls_listeners(frontend) and not frontend.get("certificates")]
    for frontend in bare:
        frontend["certificates"] = [name]
        _add_to_tls_listeners(frontend, STRICT_SNI)
        if frontend.get("type", "http") == "http":
            _add_to_tls_listeners(frontend, ALPN)
    return [{"name": name, "placeholder": True}] if bare else []
