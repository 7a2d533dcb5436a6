# SPDX-License-Identifier: GPL-3.0-or-later
"""Addresses and ports, from pfSense's spellings to a form in which two can be compared."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..._schema.draft import Draft
from ..._schema.tree import Tree, from_base64, rows, text
from ..._schema.values import address_or_none
from .system import ALIASES, VIPS, interfaces

# The address is a literal one. For an interface with no fixed address it is a word, with a ':' in it for IPv6.
Socket = tuple[str, int]

EVERYWHERE = ("0.0.0.0", "::")
_WELL_KNOWN = {"any_ipv4": "0.0.0.0", "any_ipv6": "::", "localhost_ipv4": "127.0.0.1", "localhost_ipv6": "::1"}
_RAW_BIND = re.compile(r"(?m)^[ \t]*bind[ \t]+(\S+)")


def literal(key: str, draft: Draft) -> str:
    """The address behind one of HAProxy's keys, such as `lan_ipv4`."""
    name, _separator, version = key.rpartition("_ipv")
    configured = text(interfaces(draft).get(name), "ipaddrv6" if version == "6" else "ipaddr")
    literals = (_WELL_KNOWN.get(key), address_or_none(key), address_or_none(name), address_or_none(configured))
    return next(filter(None, literals), f"{name}:ipv6" if version == "6" else key)


def addresses_at(place: str, draft: Draft) -> list[str]:
    """The addresses behind a choice in one of pfSense's lists of interfaces."""
    if place in ("", "any", "all"):
        return list(EVERYWHERE)
    if place == "lo0" or place in interfaces(draft):
        return [literal(f"{'localhost' if place == 'lo0' else place}_ipv{version}", draft) for version in "46"]
    vips = {f"_vip{text(vip, 'uniqid')}": text(vip, "subnet") for vip in draft.rows(VIPS)}
    return list(filter(None, [address_or_none(vips.get(place, place))]))


def overlap(one: str, other: str) -> bool:
    return one == other or ((":" in one) == (":" in other) and (one in EVERYWHERE or other in EVERYWHERE))


def members(word: str, draft: Draft) -> list[str]:
    """The word itself, or what the alias of that name holds, through any nested ones."""
    if not re.fullmatch(r"\w*[A-Za-z_]\w*", word):
        return [word]
    aliases = {text(alias, "name"): text(alias, "address").split() for alias in draft.rows(ALIASES)}
    found, waiting = [], [word]
    while waiting:
        name = waiting.pop()
        if name in aliases:
            waiting += aliases.pop(name)
        else:
            found.append(name)
    return found


def port_ranges(written: str, draft: Draft) -> Iterator[range]:
    """The ports of `80`, `80,443`, `8000:8010` or an alias."""
    for word in written.split(","):
        for member in members(word.strip(), draft):
            if found := re.fullmatch(r"(\d{1,5})(?:[:-](\d{1,5}))?", member):
                yield range(int(found[1]), int(found[2] or found[1]) + 1)


def listener_address(row: Tree) -> str:
    """pfSense takes a missing key for `custom`, and binds an empty one to every address."""
    key = text(row.get("extaddr", "custom"))
    return text(row, "extaddr_custom") if key == "custom" else key or "any_ipv4"


def sockets_of(frontend: Tree, draft: Draft) -> list[Socket]:
    """Where a primary frontend listens when it is enabled, its raw `bind` lines included."""
    binds = [(listener_address(row), text(row, "extaddr_port")) for row in rows(frontend, "a_extaddr/item")]
    for line in _RAW_BIND.findall(from_base64(text(frontend, "advanced"))):
        for address, colon, ports in (word.rpartition("@")[2].rpartition(":") for word in line.split(",")):
            binds += [(address.strip("[]*"), ports)] if colon else []
    return [
        (address, port)
        for address, ports in ((literal(key or "any_ipv4", draft), ports) for key, ports in binds)
        for span in port_ranges(ports, draft)
        for port in span
    ]
