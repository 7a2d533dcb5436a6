# SPDX-License-Identifier: GPL-3.0-or-later
"""What HAProxy makes of the rules in one of kpc's shared frontends."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..._schema.tree import Tree, rows, text
from ..haproxy.rules import ANY_HOST

_OWN_ACL = re.compile(r"-rule-\d+$")
_BY_HOST = re.compile(r"(?:hdr\(host\)|req_ssl_sni) (?P<method>-m reg |-m str )?-i (?P<host>\S+)(?P<rest>.*)")
_BY_PATH = re.compile(r"path -m (?P<method>beg|str) (?P<path>\S+)")


@dataclass(frozen=True)
class KpcRule:
    host: str
    backend: str
    # Only a rule with no host looks at the path. It is a prefix of characters, not of elements.
    path: str = ""
    is_exact: bool = False
    # kpc puts the test of the path on the host's line, where HAProxy takes each word for another pattern of hosts.
    parts_of_other_hosts: tuple[str, ...] = ()

    def takes_host(self, host: str) -> bool:
        if self.host in (ANY_HOST, host, f"*.{host.partition('.')[2]}"):
            return True
        return any(part in host for part in self.parts_of_other_hosts)

    def takes_path(self, path: str) -> bool:
        return path == self.path if self.is_exact else path.startswith(self.path)


def rules_in(frontend: Tree) -> list[KpcRule | None]:
    """In their order, without those of a template. None stands for one that kpc would not have written so."""
    return [
        _rule(text(acl, "value"), text(action, "use_backendbackend"))
        for action in rows(frontend, "a_actionitems/item")
        if action.get("action") == "use_backend" and _OWN_ACL.search(text(action, "acl"))
        for acl in rows(frontend, "ha_acls/item")
        if acl.get("name") == action["acl"]
    ]


def _rule(test: str, backend: str) -> KpcRule | None:
    if found := _BY_PATH.fullmatch(test):
        return KpcRule(ANY_HOST, backend, found["path"], found["method"] == "str")
    found = _BY_HOST.fullmatch(test)
    if not found:
        return None
    if found["method"] != "-m reg ":
        return KpcRule(found["host"].lower(), backend)
    host = found["host"].replace("\\", "").removeprefix("^").removesuffix("$").removesuffix("(:[0-9]+)?")
    words = tuple(word for word in found["rest"].split() if not word.startswith("/"))
    return KpcRule(host.replace("[^.]+", "*").lower(), backend, parts_of_other_hosts=words)
