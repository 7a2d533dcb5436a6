# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that pass rules and port forwards have in common."""

from __future__ import annotations

import ipaddress
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._model.marker import join_marker, split_marker
from ..._model.storage import text_slot
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.fields import Field, Values, set_key
from ..._schema.tree import Tree, dig, text
from ..._schema.values import BOOL, NAME, PORT, WORDS, Type, matching, parse_network, parse_text, shown
from .system import ALIASES, interface_key

SLOT = text_slot("descr")
_ALL_IPV6 = "0::/0"
WITH_PORTS = ("tcp", "udp", "tcp/udp")


def name_of(values: Values) -> str:
    return str(values.get("name", ""))


def words(tree: Tree) -> tuple[str, str]:
    """A rule has no name of its own, so its description is `[marker] name text`."""
    name, _space, description = split_marker(text(tree, "descr"))[1].partition(" ")
    return name, description.strip()


def _put_words(tree: Tree, name: str, description: str | None) -> None:
    tree["descr"] = join_marker(SLOT.marker(tree), f"{name} {description or ''}".strip())


def require_alias(name: str, draft: Draft, for_ports: bool, forms: str) -> str:
    # pfSense would leave out a rule whose alias it cannot resolve, and say nothing.
    types = [text(alias, "type") for alias in draft.rows(ALIASES) if alias.get("name") == name]
    if not types or ("port" in types[0]) != for_ports:
        kind = "a port" if for_ports else "an address"
        raise Refusal(f"{shown(name)} is not {kind} alias of the firewall; add it there, or write {forms}")
    return name


def is_literal(address: str) -> bool:
    return "." in address or ":" in address


def families(tree: Tree) -> set[str]:
    """Those of the addresses that a rule spells out."""
    named = (text(tree, path) for path in ("source/address", "destination/address", "destination/network", "target"))
    return {"inet6" if ":" in address else "inet" for address in named if is_literal(address)}


def _side(tree: Tree, side: str) -> Tree:
    return dict(tree[side]) if isinstance(tree.get(side), dict) else {}


def _address_field(side: str) -> Field:
    def read(tree: Tree, draft: Draft) -> str:
        network = text(tree, f"{side}/network")
        # The GUI may save a virtual IP there.
        if network and not is_literal(network):
            network = "self" if network == "(self)" else re.sub(r"ip net$", " address", f"{network} net")
        negation = "not " * (dig(tree, f"{side}/not") is not None)
        address = text(tree, f"{side}/address")
        return negation + (network or ("::/0" if address == _ALL_IPV6 else address) or "any")

    def write(tree: Tree, value: str | None, draft: Draft) -> None:
        port = {key: found for key, found in _side(tree, side).items() if key == "port"}
        tree[side] = {**_stored_address(value or "any", draft), **port}

    return Field(f"{side}_address", WORDS, (side,), read, write, default="any")


def _stored_address(value: str, draft: Draft) -> Tree:
    first, _space, rest = value.partition(" ")
    if first == "not" and rest not in ("", "any"):
        return {**_stored_address(rest, draft), "not": ""}
    if value in ("any", "self"):
        return {"any": ""} if value == "any" else {"network": "(self)"}
    if rest in ("net", "address"):
        return {"network": interface_key(first, draft) + "ip" * (rest == "address")}
    if not re.search(r"[.:/]", value):
        # As a listener spells it.
        with suppress(Refusal):
            if not any(alias.get("name") == value for alias in draft.rows(ALIASES)):
                return {"network": interface_key(value, draft) + "ip"}
        return {"address": require_alias(value, draft, False, "any, self, 'lan net', 'lan address' or 192.0.2.0/24")}
    network = ipaddress.ip_network(parse_network(value))
    written = str(network if network.num_addresses > 1 else network[0])
    # pfSense takes what starts with "::" for a host in the interface's own prefix.
    return {"address": _ALL_IPV6 if written == "::/0" else written}


def parse_ports(value: Any) -> str:
    """A port, a range as `first-last`, or other text as it is."""
    found = re.fullmatch(r"(\d+)(?:[-:](\d+))?", parse_text(value))
    if not found:
        return parse_text(value)
    first, last = PORT.parse(found[1]), PORT.parse(found[2] or found[1])
    if first > last:
        raise Refusal(f"{shown(value)} runs backwards; write {last}-{first}")
    return str(first) if first == last else f"{first}-{last}"


def _write_port(tree: Tree, port: str | None, draft: Draft) -> None:
    if port and not re.fullmatch(r"\d+(-\d+)?", port):
        require_alias(port, draft, True, "443 or 30000-32767")
    tree["destination"] = _side(tree, "destination")
    set_key(tree["destination"], "port", port)


def presence(option: str) -> Field:
    def write(tree: Tree, on: bool | None, draft: Draft) -> None:
        tree.pop(option, None)
        tree.update({option: ""} if on else {})

    return Field(option, BOOL, (option,), lambda tree, draft: option in tree, write)


NAME_FIELD = Field(
    "name",
    NAME,
    ("descr",),
    lambda tree, draft: words(tree)[0],
    lambda tree, name, draft: _put_words(tree, name, words(tree)[1]),
)
DESCRIPTION = Field(
    "description",
    matching(r"[^\\\x00-\x1f\x7f]*", "one line without a backslash"),
    ("descr",),
    lambda tree, draft: words(tree)[1],
    lambda tree, description, draft: _put_words(tree, words(tree)[0], description),
)
INTERFACE = Field(
    "interface",
    WORDS,
    ("interface",),
    lambda tree, draft: text(tree, "interface"),
    lambda tree, name, draft: tree.update(interface=interface_key(name, draft)),
    needed=True,
)
SOURCE_ADDRESS = _address_field("source")
# No default: a forgotten destination must not open everything.
DESTINATION_ADDRESS = replace(_address_field("destination"), default=None, needed=True)
DESTINATION_PORT = Field(
    "destination_port",
    Type({"type": "str"}, parse_ports),
    ("destination",),
    lambda tree, draft: text(tree, "destination/port"),
    _write_port,
)
