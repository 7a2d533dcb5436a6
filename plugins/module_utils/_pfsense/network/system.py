# SPDX-License-Identifier: GPL-3.0-or-later
"""Parts of the config that several services refer to: interfaces, certificates and the firewall's own name."""

from __future__ import annotations

from ..._model.kind import Paths
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.fields import suggest
from ..._schema.tree import Tree, text
from ..._schema.values import shown

INTERFACES, CERTIFICATES, VIPS = "interfaces", "cert", "virtualip/vip"
AUTHORITIES = "ca"
HOSTNAME, DOMAIN = "system/hostname", "system/domain"
IPV6_ALLOWED = "system/ipv6allow"
ALIASES = "aliases/alias"
# All but the private key.
CERTIFICATE_FIELDS = ("refid", "descr", "crt", "caref", "pfkube")
SYSTEM_PATHS: Paths = {
    INTERFACES: ("enable", "descr", "if", "ipaddr", "subnet", "ipaddrv6", "subnetv6"),
    CERTIFICATES: CERTIFICATE_FIELDS,
    AUTHORITIES: ("refid", "descr"),
    ALIASES: ("name", "type", "address"),
    HOSTNAME: None,
    IPV6_ALLOWED: None,
    DOMAIN: None,
    VIPS: None,
}


def interfaces(draft: Draft) -> dict[str, Tree]:
    found = draft.get(INTERFACES)
    return {key: tree for key, tree in found.items() if isinstance(tree, dict)} if isinstance(found, dict) else {}


def interface_key(name: str, draft: Draft) -> str:
    """The key, such as opt1, of an interface given by its key or by the label that the GUI shows."""
    keys = {text(tree, "descr").lower(): key for key, tree in interfaces(draft).items() if text(tree, "descr")}
    keys.update({key: key for key in interfaces(draft)})
    if name.lower() not in keys:
        raise Refusal(f"the firewall has no interface {shown(name)}; {suggest(name.lower(), keys)}")
    return keys[name.lower()]


def certificates_named(name: str, draft: Draft) -> list[str]:
    return _named(name, draft.rows(CERTIFICATES))


def _named(name: str, entries: list[Tree]) -> list[str]:
    return [text(entry, "refid") for entry in entries if name in (entry.get("descr"), entry.get("refid"))]


def certificate_id(name: str, draft: Draft) -> str:
    """The refid of a certificate given by its name or its refid."""
    return _refid(name, draft.rows(CERTIFICATES), "certificate")


def authority_id(name: str, draft: Draft) -> str:
    """The same, of a CA."""
    return _refid(name, draft.rows(AUTHORITIES), "CA")


def _refid(name: str, entries: list[Tree], noun: str) -> str:
    found = _named(name, entries)
    if not found:
        raise Refusal(f"the firewall has no {noun} named {shown(name)}; add it under System > Certificates")
    if len(found) > 1:
        raise Refusal(f"{len(found)} {noun}s are named {shown(name)}; rename one, or give an id: {', '.join(found)}")
    return found[0]


def certificate_name(refid: str, draft: Draft) -> str:
    """The name by which `certificate_id` finds this certificate."""
    names = {text(entry, "refid"): text(entry, "descr") for entry in draft.rows(CERTIFICATES)}
    name = names.get(refid)
    return name if name and list(names.values()).count(name) == 1 else refid
