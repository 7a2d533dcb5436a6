# SPDX-License-Identifier: GPL-3.0-or-later
"""The role pfsense_ingress: the part of a transaction by which HAProxy routes a cluster's hosts and paths."""

from __future__ import annotations

from ...module_utils._pfsense.haproxy.routes import KEEP_PAIRS
from ...module_utils._schema.fields import Values
from .._variables.damping import damping_options
from .._variables.ingress import VARIABLES
from .controller_backends import controller_needs
from .controllers import Controllers
from .exposed import routing_selections
from .feature import Feature, Needs, Records
from .https import with_https
from .routing import Routing
from .served import served_needs
from .tls_secrets import secret_needs
from .ways import backend_patterns


def _without_active_status(frontend: Values) -> Values:
    """Said aloud, that default would enable a frontend that the operator has disabled."""
    return {option: value for option, value in frontend.items() if (option, value) != ("status", "active")}


def _required(controllers: Controllers) -> Values:
    """Among several controllers, one that lacks its backend must not stop the others."""
    only = controllers[0] if len(controllers) == 1 and not (controllers[0].name or controllers[0].by_gateway) else None
    return {
        "frontends": list(dict.fromkeys(name for controller in controllers for name in controller.frontends)),
        "backends": [only.backend, only.tls_backend] if only else [],
    }


def _keep_only(controllers: Controllers, settings: Values) -> Values:
    """What the operator no longer allows goes, even for an object that is pending or faulty."""
    pairs = [
        f"{frontend} {backend}"
        for controller in controllers
        for frontend in controller.all_frontends
        for backend in (*backend_patterns(controller), *settings["allowed_backends"])
    ]
    return {KEEP_PAIRS: pairs}


def _related(records: Records, settings: Values) -> Needs:
    return {**served_needs(settings), **controller_needs(records, settings), **secret_needs(records, settings)}


def _build(records: Records, settings: Values) -> Values:
    routing = Routing(records, settings)
    routing.controllers.require_complete(settings["allowed_backends"])
    part = {
        "haproxy_settings": {"enable": settings["haproxy_enable"]},
        "haproxy_backends": routing.backends(),
        "haproxy_frontends": [*map(_without_active_status, settings["create_frontends"]), *routing.templates],
        "haproxy_routes": list(routing.entries()),
        "haproxy_served_hosts": routing.served.options(routing.unsettled()),
        "haproxy_requires": _required(routing.controllers),
        "skipped": routing.skips,
        "keep_only": _keep_only(routing.controllers, settings),
        "warnings": routing.warnings(),
        **damping_options(settings),
    }
    return with_https(part, records, settings)


INGRESS = Feature("ingress", VARIABLES, ("haproxy", "certificates", "filter"), _build, routing_selections, _related)
