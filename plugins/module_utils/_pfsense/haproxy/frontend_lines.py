# SPDX-License-Identifier: GPL-3.0-or-later
"""The options of a frontend that are kept in its pass-through text."""

from __future__ import annotations

import re

from ..._schema.draft import Draft
from ..._schema.fields import Field, set_key
from ..._schema.tree import Tree, rows, text
from ..._schema.values import BOOL, LINES, NETWORKS
from .layout import is_shared
from .pass_through import PassThrough
from .rules import CHALLENGES, PATTERNS_PER_LINE, chunks

_LINES = PassThrough("advanced", "\n")
_SWITCH = "forwardfor"
# What that switch does.
_FORWARDING = (
    "option forwardfor",
    "acl https ssl_fc",
    "http-request set-header X-Forwarded-Proto http if !https",
    "http-request set-header X-Forwarded-Proto https if https",
)
_LIMITS = re.compile(
    r"^(?:acl pfkube_allowed src (.*)|tcp-request connection reject unless pfkube_allowed)$", re.MULTILINE
)


def _source_lines(networks: list[str]) -> str:
    acls = [f"acl pfkube_allowed src {' '.join(chunk)}" for chunk in chunks(networks, PATTERNS_PER_LINE)]
    return "\n".join([*acls, "tcp-request connection reject unless pfkube_allowed"])


ALLOWED_SOURCES = _LINES.option(
    "allowed_sources",
    NETWORKS,
    _LIMITS.pattern,
    _source_lines,
    lambda found: NETWORKS.decode(",".join(" ".join(found).split())),
)
_FORWARDING_LINES = _LINES.claim(rf"^(?:{'|'.join(_FORWARDING)}) # pfkube$")
_REDIRECT = r"^http-request redirect location https://.* # pfkube$"


def _redirect_line(port: str) -> str:
    url = f"https://%[req.hdr(host),field(1,:)]{'' if port == '443' else ':' + port}%[pathq]"
    return f"http-request redirect location {url} code 308 unless {{ ssl_fc }} || {{ path_beg {CHALLENGES} }} # pfkube"


REDIRECT_TO_HTTPS = _LINES.option("redirect_to_https", BOOL, _REDIRECT, lambda on: _redirect_line("443"), bool)
ADVANCED = _LINES.rest("advanced", LINES)


def _forwards(tree: Tree) -> bool:
    return bool(tree.get(_SWITCH) or _LINES.find(tree, _FORWARDING_LINES))


def _write_switch(tree: Tree, on: bool | None, draft: Draft | None = None) -> None:
    set_key(tree, _SWITCH, on and "yes")
    if _LINES.find(tree, _FORWARDING_LINES):
        _LINES.replace(tree, _FORWARDING_LINES, "")


FORWARD_FOR = Field("forward_for", BOOL, (_SWITCH,), lambda tree, draft: _forwards(tree), _write_switch)


def settle_lines(tree: Tree, before: Tree) -> None:
    """For the lines that depend on other options."""
    _place_forward_for(tree)
    if _LINES.find(tree, redirect := _LINES.claim(_REDIRECT)):
        listeners = (row for row in rows(tree, "a_extaddr/item") if row.get("extaddr_ssl") == "yes")
        ports = [port for row in listeners if (port := text(row, "extaddr_port")).isdecimal()]
        _LINES.replace(tree, redirect, _redirect_line(ports[0] if ports and "443" not in ports else "443"))


def _place_forward_for(tree: Tree) -> None:
    """pfSense puts the switch's rules ahead of this text, and HAProxy warns of a connection rule that follows them."""
    if not _forwards(tree):
        return
    if tree.get("type") == "http" and not is_shared(tree) and _LINES.find(tree, _LIMITS):
        set_key(tree, _SWITCH, None)
        _LINES.replace(tree, _FORWARDING_LINES, "\n".join(f"{line} # pfkube" for line in _FORWARDING))
    elif _LINES.find(tree, _FORWARDING_LINES):
        _write_switch(tree, True)
