# SPDX-License-Identifier: GPL-3.0-or-later
"""The role's block of lines in a daemon's file. What stands before and after it is somebody else's."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ..system import read, write

MARKER = "# Written by pfkube.edge.apiserver_keepalived for"
CHECK_SCRIPT = "pfkube-apiserver-check.py"
_END = "# End of pfkube.edge.apiserver_keepalived. Your own lines go below. Checksum:"
_START = re.compile(rf"^{re.escape(MARKER)}(.*)\n", re.MULTILINE)
_LAST_LINE = re.compile(rf"^{re.escape(_END)} (\w+)$\n?", re.MULTILINE)

# Version 0.1 wrote no last line, so its block is known by its form.
_UNSEALED_HAPROXY = r"""global
    log /dev/log local0 notice
    user haproxy
    group haproxy
    maxconn 4096
    stats socket /run/haproxy-apiserver\.sock mode 600 level admin expose-fd listeners
defaults
    mode tcp
    log global
    option tcpka
    retries 3
    option redispatch 1
    timeout connect 3s
    timeout check 5s
    timeout client \d+s
    timeout server \d+s
    timeout client-fin 30s
    timeout server-fin 30s
frontend apiserver
    bind \S+ transparent
(    acl admitted src \S+
)*(    tcp-request connection reject unless admitted
)?    default_backend apiserver
backend apiserver
    balance roundrobin
(    option httpchk GET /readyz
    http-check expect status 200
)?    default-server check inter 2s fall 2 rise 2( check-ssl verify none)?
(    server \S+ \S+
)+"""
_UNSEALED_KEEPALIVED = r"""global_defs \{
    vrrp_version 3
    script_user root
    enable_script_security
\}
vrrp_script haproxy \{
    script "\S+ is-active haproxy"
    interval 1
    timeout 3
    fall 2
\}
vrrp_instance apiserver \{
    state BACKUP
    nopreempt
    interface \S+
    virtual_router_id \d+
    priority \d+
    advert_int 1
(    unicast_src_ip \S+
)?(    unicast_peer \{
(        \S+
)+    \}
)?    virtual_ipaddress \{
        \S+
    \}
    track_script \{
        haproxy
    \}
\}
"""
_UNSEALED = re.compile(f"{_UNSEALED_HAPROXY}|{_UNSEALED_KEEPALIVED}")
# In such a block, a line of these forms may be from an earlier inventory, or added by hand.
_LISTED = re.compile(r"^(?:    server .*|    acl admitted .*|        \S+)$", re.MULTILINE)


@dataclass(frozen=True)
class Layout:
    """A file in three parts. In one that is not the role's, `served` is empty and all is `block`."""

    head: str
    block: str
    tail: str
    served: str = ""
    is_edited: bool = False
    # Whether a checksum proves that the role wrote every line of the block.
    is_sealed: bool = False

    @property
    def text(self) -> str:
        return self.head + self.block + self.tail

    def doubtful_lines(self, new_block: str) -> list[str]:
        """Those that would go, and of which nobody can tell who wrote them."""
        if not self.served or self.is_sealed or self.is_edited:
            return []
        return [line.strip() for line in _LISTED.findall(self.block) if line not in new_block.splitlines()]


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:12]


def sealed(text: str) -> str:
    return f"{text}{_END} {_checksum(text)}\n"


def layout_of(text: str) -> Layout:
    start = _START.search(text)
    if not start:
        return Layout("", text, "")
    last_line = _LAST_LINE.search(text, start.end())
    found = last_line or _UNSEALED.match(text, start.end())
    end = found.end() if found else len(text)
    is_sealed = last_line is not None and last_line[1] == _checksum(text[start.start() : last_line.start()])
    is_edited = not is_sealed if last_line else not found
    return Layout(text[: start.start()], text[start.start() : end], text[end:], start[1].strip(), is_edited, is_sealed)


def place_for_copy(path: Path, text: str) -> Path:
    """An earlier copy is never overwritten."""
    places = (path.with_name(f"{path.name}.orig{f'.{number}' if number else ''}") for number in count())
    return next(place for place in places if not place.exists() or read(place) == text)


def put_back(path: Path, text: str) -> None:
    if text:
        write(path, text)
    else:
        path.unlink(missing_ok=True)
