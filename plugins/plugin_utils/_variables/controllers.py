# SPDX-License-Identifier: GPL-3.0-or-later
"""The items of pfsense_ingress_controllers."""

from __future__ import annotations

from collections import Counter
from typing import Any

from ...module_utils._schema.errors import Refusal
from ...module_utils._schema.fields import Field, Table, Values, is_unset
from ...module_utils._schema.values import BOOL, HOST, NAME, WORDS, Type, choice, list_of, shown
from .value_types import ENTRIES, NAMES, NAMESPACED, TEXTS

SELECTORS = ("classes", "default", "gateways", "gateway_classes")
WAYS_IN = ("service", "host_ports", "backend", "tls_backend")
CONTROLLER = Table(
    Field("name", NAME),
    Field("classes", TEXTS),
    Field("default", BOOL),
    Field("gateways", list_of(NAMESPACED)),
    Field("gateway_classes", TEXTS),
    Field("frontends", NAMES),
    Field("allowed_frontends", NAMES),
    Field("service", NAMESPACED),
    Field("host_ports", BOOL),
    Field("node_selector", WORDS),
    Field("port", WORDS),
    Field("tls_port", WORDS),
    Field("backend", NAME),
    Field("tls_backend", NAME),
    Field("tls", BOOL),
    Field("ca", WORDS),
    Field("server_name", HOST),
    Field("proxy_protocol", choice("v1", "v2")),
    identity=["name"],
)


def _require_sense(item: Values) -> None:
    def given(*options: str) -> list[str]:
        return [option for option in options if not is_unset(item.get(option))]

    is_found = given("service", "host_ports")
    if not given(*WAYS_IN) and (given("classes", "default") or not given(*SELECTORS)):
        raise Refusal(
            "it has no way in; give it service, host_ports or backend. Only one that is chosen by gateways or "
            "gateway_classes alone needs none"
        )
    if not is_found and (unused := given("port", "tls_port")):
        raise Refusal(f"{unused[0]} has no effect without service or host_ports; remove it")
    if given("node_selector") and not given("host_ports"):
        raise Refusal("node_selector has no effect without host_ports; remove it")
    if not is_found and given(*WAYS_IN) and (unused := given("tls", "ca", "server_name")):
        raise Refusal(f"{unused[0]} has no effect on a backend that exists already; set it there")
    if item.get("tls") is False and (needing := given("ca", "server_name")):
        raise Refusal(f"{needing[0]} needs TLS; remove it, or tls")
    if is_found and item.get("backend") and item["backend"] == item.get("tls_backend"):
        raise Refusal("backend and tls_backend are the same, and a backend is either HTTP or TCP; remove one")
    for option in () if item.get("service") else given("port", "tls_port"):
        if not item[option].isdecimal():
            raise Refusal(f"{option} is {shown(item[option])}, and only a Service has names for ports; give a number")


def _claims(item: Values) -> list[str]:
    """What no other controller may have."""
    claims = [f"the name {item['name']}"]
    for option, noun in (("classes", "class"), ("gateways", "Gateway"), ("gateway_classes", "Gateway class")):
        claims += [f"the {noun} {name}" for name in item.get(option, [])]
    if item.get("service") or item.get("host_ports"):
        claims += [f"the backend {item[option]}" for option in ("backend", "tls_backend") if option in item]
    claims += ["default: true"] if item.get("default") else []
    return claims if any(map(item.get, SELECTORS)) else [*claims, "no classes or Gateways"]


def _parse(value: Any) -> list[Values]:
    items = []
    for position, given in enumerate(ENTRIES.parse(value), 1):
        try:
            items.append(CONTROLLER.parse({option: one for option, one in given.items() if one != ""}))
            _require_sense(items[-1])
        except Refusal as error:
            raise Refusal(f"the controller {shown(given.get('name') or position)}: {error}") from None
    for claim, count in Counter(claim for item in items for claim in _claims(item)).items():
        if count > 1:
            raise Refusal(f"{count} controllers have {claim}; change all but one")
    return items


CONTROLLERS = Type(ENTRIES.spec, _parse)
