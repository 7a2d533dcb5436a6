# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the role pfsense_ingress."""

from __future__ import annotations

from ...module_utils._schema.fields import Table
from ...module_utils._schema.values import BOOL, NAME, WORDS, choice, list_of
from .controllers import CONTROLLER, CONTROLLERS
from .damping import damping_fields
from .selection import selection_fields
from .table import Variable
from .value_types import ENTRIES, NAMES, NAMESPACED, TEXTS

VARIABLES = Table(
    Variable(
        "frontends",
        NAMES,
        default=[],
        description="The default parent frontends. If empty, those of O(pfsense_ingress_create_frontends).",
    ),
    Variable(
        "backend",
        NAME,
        default="",
        description="The default backend. With O(pfsense_ingress_controller_service), the name of the backend to "
        "create.",
    ),
    Variable(
        "tls_backend", NAME, default="", description="The same, for parents of type C(https), which pass TLS through."
    ),
    Variable(
        "allowed_frontends",
        NAMES,
        default=[],
        description="The frontends that an annotation may choose, besides the defaults.",
    ),
    Variable(
        "allowed_backends",
        NAMES,
        default=[],
        description="The backends that an annotation may choose, besides the defaults.",
    ),
    Variable("allowed_certificates", TEXTS, default=[], description="The certificates that an annotation may choose."),
    Variable(
        "secret_namespaces",
        NAMES,
        default=[],
        description="The namespaces in which the TLS Secrets that objects name are read and served.",
    ),
    Variable(
        "secrets",
        list_of(NAMESPACED),
        default=[],
        description="Further TLS Secrets, as C(namespace/name). Each is served for every name that it holds.",
    ),
    Variable(
        "trusted_namespaces",
        NAMES,
        default=[],
        description="Namespaces that may use C(frontendDefinitionTemplate), and so write HAProxy directives.",
    ),
    *selection_fields(
        "ingresses",
        "gateway_routes",
        switch="haproxy-ingress-proxy.pfsense.org/enabled",
        off_until_listed=("traefik_routes",),
    ),
    Variable(
        "hostless_rules",
        BOOL,
        default=False,
        description="Whether a rule without a host is routed. It matches every host.",
    ),
    Variable(
        "default_backends",
        BOOL,
        default=False,
        description="Whether an Ingress's default backend is routed. It takes all that no rule matches, also from the "
        "parent's own default backend.",
    ),
    Variable("whole_hosts", BOOL, default=False, description="Whether to ignore paths and forward each host whole."),
    Variable(
        "create_frontends",
        ENTRIES,
        default=[],
        description="Frontends to create, as O(pfkube.edge.haproxy_frontends#module:config). One with C(pass_rule) "
        "gets a pass rule for each of its ports.",
    ),
    Variable(
        "controller_service",
        NAMESPACED,
        default="",
        description="The ingress controller's Service, as C(namespace/name), from which to create the backend. "
        "The names of Traefik's routes get its addresses.",
    ),
    Variable(
        "controller_port",
        WORDS,
        default="80",
        description="That Service's HTTP port, by number or name. To a port for HTTPS, requests are encrypted again.",
    ),
    Variable("controller_tls_port", WORDS, default="443", description="That Service's HTTPS port, by number or name."),
    Variable(
        "proxy_protocol",
        choice("v1", "v2"),
        default="",
        description="The PROXY protocol version that the created backends send. If empty, none.",
    ),
    Variable(
        "controllers",
        CONTROLLERS,
        default=[],
        description="Ingress controllers, each with its classes or Gateways, its way in and its frontends. The page "
        f"C(docs/controllers.md) explains the keys: {', '.join(f'C({option})' for option in CONTROLLER.fields)}.",
    ),
    *damping_fields("backend"),
)
