# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the role apiserver_keepalived."""

from __future__ import annotations

from ...module_utils._schema.fields import Field, Table
from ...module_utils._schema.values import (
    ADDRESS,
    ADDRESSES,
    BOOL,
    NETWORKS,
    PORT,
    choice,
    matching,
    number,
)
from .value_types import PATH, PROGRAM

VARIABLES = Table(
    Field("address", ADDRESS),
    Field("port", PORT),
    Field("interface", matching(r"[\w.@-]{1,15}", "an interface's name, such as eth0"), default=""),
    Field("router_id", number(1, 255)),
    Field("priority", number(1, 254), default=100),
    Field("peers", ADDRESSES, default=[]),
    Field("check", choice("readyz", "connect"), default="readyz"),
    Field("idle_timeout", number(1, 2_000_000), default=14400),
    Field("allowed_sources", NETWORKS, default=[]),
    Field("allow_change", BOOL, default=False),
    Field("take_over", BOOL, default=False),
    Field("haproxy_config", PATH, default="/etc/haproxy/haproxy.cfg"),
    Field("keepalived_config", PATH, default="/etc/keepalived/keepalived.conf"),
    Field("systemctl", PROGRAM, default="systemctl"),
)
