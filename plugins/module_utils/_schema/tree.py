# SPDX-License-Identifier: GPL-3.0-or-later
"""pfSense's config as nested values, and the rules for what survives its XML round trip."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from .errors import Refusal

Tree = dict[str, Any]

# pfSense tells a list from a single value by the tag's name alone.
_LIST_TAGS = """
    acls alias aliasurl allowedip allowedhostname authserver bridged build_port_path ca cacert cert crl clone config
    container columnitem checkipservice depends_on_package disk dnsserver dnsupdate domainoverrides dyndns
    earlyshellcmd element encryption-algorithm-option field fieldname gateway_item gateway_group gif gre group
    hash-algorithm-option hosts ifgroupentry igmpentry interface_array item key lagg laggroup lbaction lbpool l7rules
    lbprotocol member menu tab mobilegroup mobilekey monitor_type mount npt ntpserver onetoone openvpn-server
    openvpn-client openvpn-csc option package passthrumac phase1 phase2 ppp pppoe priv proxyarpnet pool qinqentry queue
    pages pipe radnsserver roll route row rrddatafile rule schedule service servernat servers sshkeyfile
    serversdisabled shellcmd staticmap subqueue switch swport timerange tunnel user vip virtual_server vlan vlangroup
    voucherdbfile vxlan wgpeer winsserver wolentry widget xmldatafile
"""
LIST_TAGS = frozenset(_LIST_TAGS.split())
# Of the tags that pfSense wraps in CDATA, the ones that occur in entries of ours.
CDATA_PREFIXES = ("aclname", "descr", "detail", "email", "password", "state", "text", "username")

_KEY = re.compile(r"[a-z_][a-z0-9_.-]*")
_MAX_DEPTH = 8
_NOT_BASE64 = bytes(byte for byte in range(256) if not re.fullmatch(rb"[A-Za-z0-9+/]", bytes([byte])))


def dig(node: Any, path: str) -> Any:
    """The value at `a/b/0/c`, or None."""
    if "/" not in path and isinstance(node, dict):
        return node.get(path)
    for step in path.split("/"):
        if isinstance(node, dict):
            node = node.get(step)
        elif isinstance(node, list) and step.isdigit() and int(step) < len(node):
            node = node[int(step)]
        else:
            return None
    return node


def rows(node: Any, path: str = "") -> list[Tree]:
    """The entries of a list, which pfSense reads back as missing or as "" when it is empty."""
    found = dig(node, path) if path else node
    return [row for row in found if isinstance(row, dict)] if isinstance(found, list) else []


def text(node: Any, path: str = "") -> str:
    found = dig(node, path) if path else node
    return found if isinstance(found, str) else ""


@lru_cache(maxsize=4)
def from_base64(stored: str) -> str:
    """Text that pfSense keeps as base64. Bytes that are not UTF-8 come back unchanged from `to_base64`."""
    # As lenient as PHP, which passes over foreign characters and a dangling one.
    letters = stored.encode(errors="replace").translate(None, _NOT_BASE64)
    whole = letters[:-1] if len(letters) % 4 == 1 else letters
    return base64.b64decode(whole + b"==").decode(errors="surrogateescape")


def to_base64(plain: str) -> str:
    return base64.b64encode(plain.encode(errors="surrogateescape")).decode()


def storable(key: str, value: Any, on: str, depth: int = 0) -> Any:
    """A YAML value as pfSense will read it back; None for "leave it out". `on` spells a ticked box."""
    if not _KEY.fullmatch(key):
        raise Refusal(f"{key!r} cannot be a field in config.xml; use lower-case letters, digits, '_' and '-'")
    if depth > _MAX_DEPTH:
        raise Refusal(f"field {key} is nested more than {_MAX_DEPTH} levels deep; no pfSense field is")
    if isinstance(value, (list, tuple)):
        if value and key not in LIST_TAGS:
            raise Refusal(f"pfSense cannot store a list directly in {key}; write it as {key}: {{item: [...]}}")
        items = [_storable_item(key, item, on, depth) for item in value]
        return [item for item in items if item is not None] or None
    item = _storable_item(key, value, on, depth)
    return [item] if key in LIST_TAGS and item is not None else item


def _storable_item(key: str, value: Any, on: str, depth: int) -> Any:
    if isinstance(value, Mapping):
        fields = {str(name): storable(str(name), inner, on, depth + 1) for name, inner in value.items()}
        return {name: inner for name, inner in fields.items() if inner is not None} or None
    if isinstance(value, (list, tuple)):
        raise Refusal(f"pfSense cannot store a list inside the list {key}; make each item a mapping")
    if value is None or isinstance(value, bool):
        return on if value else None
    plain = str(value).strip()
    if not plain.isprintable() or not (plain.isascii() or key.startswith(CDATA_PREFIXES)):
        raise Refusal(f"field {key} would not survive in config.xml; keep it to one line of plain ASCII")
    return plain or None
