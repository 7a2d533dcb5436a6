# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the role pfsense_dns."""

from __future__ import annotations

from ...module_utils._schema.fields import Field, Table, list_of_rows
from ...module_utils._schema.values import (
    ADDRESSES,
    BOOL,
    HOST,
    NAME,
    WORDS,
    list_of,
    number,
)
from .selection import selection_fields
from .value_types import PATTERN, RESOLVER

_FRONTEND = Table(Field("frontend", NAME), Field("addresses", ADDRESSES), Field("same_as", HOST), identity=["frontend"])
VARIABLES = Table(
    Field("resolver", RESOLVER, default="auto"),
    *selection_fields("ingresses", "services", "gateway_routes"),
    Field("service_label_selector", WORDS, default=""),
    Field("service_field_selector", WORDS, default=""),
    Field("service_allowed_hosts", PATTERN, default=""),
    Field("domains", list_of(HOST), default=[]),
    Field("exclude_domains", list_of(HOST), default=[]),
    Field("external_dns", BOOL, default=True),
    Field("resolve_hostnames", BOOL, default=False),
    Field("wildcards", BOOL, default=False),
    Field("frontends", list_of_rows(_FRONTEND), default=[]),
    Field("proxied_only", BOOL, default=False),
    Field("flap_limit", number(0, 20), default=3),
    Field("flap_window", number(1, 86400), default=600),
)
