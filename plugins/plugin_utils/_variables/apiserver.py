# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the role pfsense_apiserver."""

from __future__ import annotations

import re
from typing import Any

from ...module_utils._pfsense.network.virtual_ips import CARP_PASSWORD, VHID
from ...module_utils._schema.fields import Field, Table
from ...module_utils._schema.values import (
    ADDRESS,
    BOOL,
    HOST,
    NAME,
    NETWORKS,
    PORT,
    WORDS,
    Type,
    choice,
    list_of,
    number,
    parse_address,
    parse_text,
)
from .value_types import RESOLVER, TEXTS

API_PORT = 6443


def _parse_server(value: Any) -> tuple[str, int]:
    written = parse_text(value)
    found = re.fullmatch(r"\[(.*)\](?::(.*))?", written) or re.fullmatch(r"([^:]*):([^:]*)", written)
    address, port = found.groups() if found else (written, None)
    return parse_address(address), API_PORT if port is None else PORT.parse(port)


_SERVER = Type({"type": "str"}, _parse_server)
VARIABLES = Table(
    Field("interface", WORDS),
    Field("address", ADDRESS),
    Field("port", PORT),
    Field("name", HOST),
    Field("servers", list_of(_SERVER), default=[]),
    Field("extra_ports", list_of(PORT), default=[]),
    Field("vip_mode", choice("ipalias", "carp", "existing"), default="ipalias"),
    Field("vhid", VHID),
    Field("carp_password", CARP_PASSWORD),
    Field("check", choice("readyz", "connect"), default="readyz"),
    Field("idle_timeout", number(1, 2_000_000), default=4 * 3600),
    Field("allowed_sources", NETWORKS, default=[]),
    Field("nodes", NETWORKS, default=[]),
    Field("transparent_interface", NAME),
    Field("dns", BOOL, default=True),
    Field("resolver", RESOLVER, default="auto"),
    Field("pass_rule", BOOL, default=False),
    Field("pass_rule_interfaces", TEXTS, default=[]),
    Field("allow_change", BOOL, default=False),
    Field("group_vars_file", WORDS),
)
