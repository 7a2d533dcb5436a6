# SPDX-License-Identifier: GPL-3.0-or-later
"""The types of options: how a person may write a value, and how pfSense spells it."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from .errors import Refusal
from .secrets import HIDDEN

_LABEL = r"[a-z0-9_](?:[a-z0-9_-]*[a-z0-9_])?"
_HOST = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")
_TRUE, _FALSE = ("true", "yes", "on", "y", "t", "1"), ("false", "no", "off", "n", "f", "0")


@dataclass(frozen=True)
class Type:
    """`parse` gives the normal form or raises Refusal. `decode` never raises: others write the config too."""

    spec: Mapping[str, Any]
    parse: Callable[[Any], Any]
    encode: Callable[[Any], str] = str
    decode: Callable[[str], Any] = str


def shown(value: Any) -> str:
    """A value that may come from a cluster, fit for one line of a message."""
    quoted = repr(str(value))
    return quoted if len(quoted) <= 100 else f"{quoted[:96]}...'"


def first_few(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def parse_text(value: Any) -> str:
    if not isinstance(value, str) and isinstance(value, (Mapping, list, tuple, bool)):
        raise Refusal("it must be a single piece of text; put it in quotes")
    return str(value).strip()


def parse_bool(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in _TRUE + _FALSE:
        raise Refusal(f"{shown(value)} is not a boolean; use true or false")
    return word in _TRUE


def parse_list(value: Any) -> list[Any]:
    """A list, or the comma-separated text that annotations, `-e` and surveys give."""
    if value == "":
        return []
    if not isinstance(value, (str, list)) and isinstance(value, Mapping):
        raise Refusal("it must be a list, not a mapping")
    items = value if isinstance(value, (list, tuple)) else re.split(r"[,\n]", str(value))
    items = [item.strip() if isinstance(item, str) else item for item in items]
    return [item for item in items if item not in ("", None)]


def parse_address(value: Any) -> str:
    address = address_or_none(parse_text(value))
    if address is None:
        raise Refusal(f"{shown(value)} is not an IP address; write one such as 192.0.2.10 or 2001:db8::10")
    return address


@lru_cache(maxsize=4096)
def address_or_none(value: str) -> str | None:
    try:
        return None if "%" in value else str(ipaddress.ip_address(value))
    except ValueError:
        return None


@lru_cache(maxsize=4096)
def is_unroutable(address: str) -> bool:
    """Whether it is loopback, link-local, multicast, broadcast or unspecified, and so names no other machine.

    Text that is no address gives False.
    """
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return False
    parsed = getattr(parsed, "ipv4_mapped", None) or parsed
    if parsed.version == 4 and (parsed.packed[0] == 0 or parsed.packed == b"\xff" * 4):
        return True
    return parsed.is_loopback or parsed.is_link_local or parsed.is_multicast or parsed.is_unspecified


def parse_network(value: Any) -> str:
    try:
        return str(ipaddress.ip_network(parse_text(value).replace("%", "?"), strict=False))
    except ValueError:
        raise Refusal(f"{shown(value)} is not a network; write one such as 192.0.2.0/24") from None


@lru_cache(maxsize=4096)
def address_order(value: str) -> tuple[int, int, str]:
    """Sorts addresses and networks by number, IPv4 first."""
    try:
        address = ipaddress.ip_address(value.partition("/")[0])
    except ValueError:
        return 9, 0, value
    return address.version, int(address), value


def parse_host(value: Any, wildcard: bool = False) -> str:
    """A DNS name as people type it, in the one form that is stored."""
    name = parse_text(value).lower().removesuffix(".")
    star = "*." if wildcard and name.startswith("*.") else ""
    name = name.removeprefix(star)
    if not name.isascii():
        name = _punycode(name)
    if not _HOST.fullmatch(name) or (name[-1].isdigit() and address_or_none(name)):
        raise Refusal(f"{shown(value)} is not a host name; use labels of letters, digits and inner '-', joined by dots")
    if len(star + name) > 253 or max(map(len, name.split("."))) > 63:
        raise Refusal(f"{shown(value)} is too long for DNS; keep each label to 63 characters and the name to 253")
    return star + name


def _punycode(name: str) -> str:
    try:
        import idna
    except ImportError:
        raise Refusal(f"{shown(name)} needs the Python library idna; install it, or write the xn-- form") from None
    try:
        return idna.encode(name, uts46=True).decode().removesuffix(".")
    except UnicodeError as error:
        raise Refusal(f"{shown(name)} is not a valid international name ({error}); correct it") from None


def matching(pattern: str, wanted: str, secret: bool = False) -> Type:
    """Text that matches the pattern whole. `wanted` says so in words."""
    compiled = re.compile(pattern)

    def parse(value: Any) -> str:
        plain = parse_text(value)
        if secret and plain == HIDDEN:
            raise Refusal("it is the placeholder that hides a secret in results; give the secret itself")
        if not compiled.fullmatch(plain):
            raise Refusal(f"{'the value' if secret else shown(value)} is not allowed; use {wanted}")
        return plain

    return Type({"type": "str", "no_log": True} if secret else {"type": "str"}, parse)


def number(low: int, high: int) -> Type:
    def parse(value: Any) -> int:
        if not re.fullmatch(r"[0-9]{1,20}", str(value).strip()) or not low <= int(value) <= high:
            raise Refusal(f"{shown(value)} is out of range; use a whole number from {low} to {high}")
        return int(value)

    return Type({"type": "int"}, parse, decode=lambda stored: int(stored) if stored.isdecimal() else stored)


def flag(on: str) -> Type:
    return Type({"type": "bool"}, parse_bool, lambda value: on if value else "", bool)


def choice(*words: str, **spelt: str) -> Type:
    """One of the words. A keyword gives pfSense's spelling of a word."""
    stored = {**{word: word for word in words}, **spelt}
    meaning = {spelling: word for word, spelling in stored.items()}

    def parse(value: Any) -> str:
        if parse_text(value) not in stored:
            raise Refusal(f"{shown(value)} is not a choice; use one of {', '.join(stored)}")
        return parse_text(value)

    spec = {"type": "str", "choices": list(stored)}
    return Type(spec, parse, lambda word: stored.get(word, word), lambda spelling: meaning.get(spelling, spelling))


def list_of(item: Type, order: Callable[[Any], Any] | None = None) -> Type:
    """Without duplicates; sorted if the order carries no meaning. Stored with commas."""

    def tidy(items: list[Any]) -> list[Any]:
        unique = list(dict.fromkeys(items))
        return sorted(unique, key=order) if order and unique[1:] else unique

    return Type(
        {"type": "list", "elements": item.spec["type"]},
        lambda value: tidy([item.parse(part) for part in parse_list(value)]),
        lambda items: ",".join(item.encode(part) for part in items),
        lambda stored: tidy([item.decode(part) for part in parse_list(stored)]),
    )


def _parse_lines(value: Any) -> str:
    lines = [line.rstrip() for line in parse_text(value).splitlines()]
    if not all(line.replace("\t", " ").isprintable() for line in lines):
        raise Refusal("it holds a control character; remove that")
    return "\n".join(line for line in lines if line)


def _parse_words(value: Any) -> str:
    if not parse_text(value).isprintable():
        raise Refusal("it holds a line break or a control character; keep it to one line")
    return parse_text(value)


def _parse_mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, (dict, Mapping)):
        raise Refusal("it must be a mapping of names to values")
    return dict(value)


BOOL = flag("yes")
MAPPING = Type({"type": "dict"}, _parse_mapping)
WORDS = Type({"type": "str"}, _parse_words)
LINES = Type({"type": "str"}, _parse_lines)
# Outside CDATA, pfSense before 2.9 cannot read back letters such as an accented e.
ASCII_LINE = matching(r"[ -~]*", "one line of plain ASCII")
NAME = matching(r"[A-Za-z0-9_][A-Za-z0-9._-]{0,199}", "up to 200 letters, digits, '.', '_' and '-'")
HOST = Type({"type": "str"}, parse_host)
HOST_OR_WILDCARD = Type({"type": "str"}, lambda value: parse_host(value, wildcard=True))
ADDRESS = Type({"type": "str"}, parse_address, decode=lambda stored: address_or_none(stored) or stored)
ADDRESSES = list_of(ADDRESS, address_order)
NETWORKS = list_of(Type({"type": "str"}, parse_network), address_order)
PORT = number(1, 65535)
