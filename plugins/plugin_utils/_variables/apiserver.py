# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the role pfsense_apiserver."""

from __future__ import annotations

import re
from typing import Any

from ...module_utils._pfsense.network.virtual_ips import CARP_PASSWORD, VHID
from ...module_utils._schema.fields import Table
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
from .api_port import API_PORT
from .table import Variable
from .value_types import RESOLVER, TEXTS


def _parse_server(value: Any) -> tuple[str, int]:
    written = parse_text(value)
    found = re.fullmatch(r"\[(.*)\](?::(.*))?", written) or re.fullmatch(r"([^:]*):([^:]*)", written)
    address, port = found.groups() if found else (written, None)
    return parse_address(address), API_PORT if port is None else PORT.parse(port)


_SERVER = Type({"type": "str"}, _parse_server)
VARIABLES = Table(
    Variable("interface", WORDS, description="Where the VIP lives, such as V(lan), or a CARP address to stack it on."),
    Variable("address", ADDRESS, description="The VIP. If empty, C(loadbalancer_apiserver.address)."),
    Variable(
        "port",
        PORT,
        description="The VIP's port. If empty, C(loadbalancer_apiserver.port), or else C(kube_apiserver_port).",
    ),
    Variable("name", HOST, description="The endpoint's DNS name. If empty, C(apiserver_loadbalancer_domain_name)."),
    Variable(
        "servers",
        list_of(_SERVER),
        default=[],
        description="The API servers as addresses, with V(:port) unless it is 6443. If empty, the inventory's control "
        "plane.",
    ),
    Variable(
        "extra_ports",
        list_of(PORT),
        default=[],
        description="Further TCP ports of the VIP that go to the same port of each server, such as V(9345) for RKE2.",
    ),
    Variable(
        "vip_mode",
        choice("ipalias", "carp", "existing"),
        default="ipalias",
        description="How the firewall gets the address; with V(existing) it has it already.",
    ),
    Variable("vhid", VHID, description="The VHID for V(carp). If empty, the lowest that is free on the interface."),
    Variable("carp_password", CARP_PASSWORD, description="The password for V(carp)."),
    Variable(
        "check",
        choice("readyz", "connect"),
        default="readyz",
        description="The health check; V(readyz) is an anonymous GET of C(/readyz) over TLS.",
    ),
    Variable(
        "idle_timeout",
        number(1, 2_000_000),
        default=4 * 3600,
        description="Seconds for which a connection may stay silent.",
    ),
    Variable(
        "allowed_sources",
        NETWORKS,
        default=[],
        description="The networks that may connect, besides the nodes. If empty, all.",
    ),
    Variable(
        "nodes",
        NETWORKS,
        default=[],
        description="Addresses or networks of nodes that the inventory has no address for.",
    ),
    Variable(
        "transparent_interface",
        NAME,
        description="The servers' interface, to show them the clients' addresses. Refused where it would hairpin.",
    ),
    Variable("dns", BOOL, default=True, description="Whether to publish the endpoint's name on the firewall."),
    Variable(
        "resolver",
        RESOLVER,
        default="auto",
        description="Where to publish it; V(auto) is whichever resolver is enabled.",
    ),
    Variable("pass_rule", BOOL, default=False, description="Whether to add a pass rule for each port of the VIP."),
    Variable(
        "pass_rule_interfaces",
        TEXTS,
        default=[],
        description="The interfaces that get those rules. If empty, the VIP's.",
    ),
    Variable(
        "allow_change",
        BOOL,
        default=False,
        description="Consent to changing the address, port, name, interface, mode or VHID of a live endpoint.",
    ),
    Variable(
        "group_vars_file",
        WORDS,
        description="A file to write kubespray's matching variables to. A relative path starts from the inventory's "
        "folder.",
    ),
)
