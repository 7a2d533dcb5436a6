# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the role pfsense_ingress."""

from __future__ import annotations

from ...module_utils._schema.fields import Field, Table
from ...module_utils._schema.values import (
    BOOL,
    NAME,
    WORDS,
    choice,
)
from .selection import selection_fields
from .value_types import ENTRIES, NAMES, NAMESPACED, TEXTS

VARIABLES = Table(
    Field("frontends", NAMES, default=[]),
    Field("backend", NAME, default=""),
    Field("tls_backend", NAME, default=""),
    Field("allowed_frontends", NAMES, default=[]),
    Field("allowed_backends", NAMES, default=[]),
    Field("allowed_certificates", TEXTS, default=[]),
    Field("trusted_namespaces", NAMES, default=[]),
    *selection_fields("ingresses", "gateway_routes"),
    Field("hostless_rules", BOOL, default=False),
    Field("default_backends", BOOL, default=False),
    Field("whole_hosts", BOOL, default=False),
    Field("create_frontends", ENTRIES, default=[]),
    Field("controller_service", NAMESPACED, default=""),
    Field("controller_port", WORDS, default="80"),
    Field("controller_tls_port", WORDS, default="443"),
    Field("proxy_protocol", choice("v1", "v2"), default=""),
)
