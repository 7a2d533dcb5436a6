# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the role apiserver_keepalived."""

from __future__ import annotations

from ...module_utils._schema.fields import Table
from ...module_utils._schema.values import ADDRESS, ADDRESSES, BOOL, NETWORKS, PORT, choice, matching, number
from .table import Variable
from .value_types import PATH, PROGRAM, TEXTS

VARIABLES = Table(
    Variable(
        "address", ADDRESS, description="The VIP. If empty, address and port are kubespray's C(loadbalancer_apiserver)."
    ),
    Variable("port", PORT, description="The port on the VIP. If empty, kubespray's."),
    Variable(
        "interface",
        matching(r"[\w.@-]{1,15}", "an interface's name, such as eth0"),
        default="",
        description="Where the VIP lives. If empty, the interface that is in the VIP's network.",
    ),
    Variable(
        "router_id", number(1, 255), description="The VRRP id, unique on its network. If empty, the VIP's last byte."
    ),
    Variable(
        "priority",
        number(1, 254),
        default=100,
        description="This host's VRRP priority. It decides an election among the hosts that can serve, and takes the "
        "VIP from no working host.",
    ),
    Variable(
        "peers",
        ADDRESSES,
        default=[],
        description="The addresses of all balancer hosts, for unicast VRRP. If empty, multicast is used.",
    ),
    Variable(
        "check",
        choice("readyz", "connect"),
        default="readyz",
        description="How API servers are checked; V(connect) is for clusters without anonymous requests.",
    ),
    Variable(
        "idle_timeout",
        number(1, 2_000_000),
        default=14400,
        description="Seconds for which a watch or a shell may be silent.",
    ),
    Variable(
        "allowed_sources",
        NETWORKS,
        default=[],
        description="The networks that may connect, besides the nodes. If empty, all.",
    ),
    Variable("allow_change", BOOL, default=False, description="Whether a VIP or port that is being served may change."),
    Variable(
        "take_over",
        BOOL,
        default=False,
        description="Whether files that configure something else, and edits among the role's lines, are replaced.",
    ),
    Variable(
        "probe_address",
        BOOL,
        default=True,
        description="Whether to ask the network for the VIP, and refuse one that another machine answers for.",
    ),
    Variable(
        "haproxy_config",
        PATH,
        default="/etc/haproxy/haproxy.cfg",
        description="The file that the service C(haproxy) reads.",
    ),
    Variable(
        "keepalived_config",
        PATH,
        default="/etc/keepalived/keepalived.conf",
        description="The file that the service C(keepalived) reads.",
    ),
    Variable("systemctl", PROGRAM, default="systemctl", description="The program that manages both services."),
    Variable(
        "packages", TEXTS, default=["haproxy", "keepalived"], description="The packages to install. If empty, none."
    ),
)
