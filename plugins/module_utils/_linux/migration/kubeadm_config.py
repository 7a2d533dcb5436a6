# SPDX-License-Identifier: GPL-3.0-or-later
"""Edits a kubeadm ClusterConfiguration line by line, so that comments and other documents stay as they are."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

from .. import urls
from ..system import NodeError

ENDPOINT = "controlPlaneEndpoint"
_DEFAULT_PORT = 6443
_ITEM = re.compile(r""" *- +["']?(\*\.)?[\w.:-]+["']?\s*(#.*)?""")
_INLINE_LIST = re.compile(r"""\[[\w\s.:*,"'-]*\]|null""")
_KIND = re.compile(r"""^kind:[ \t]+["']?ClusterConfiguration\b""", re.MULTILINE)


def _bare(value: str) -> str:
    return re.sub(r"(^|\s)#.*", "", value).strip().strip("\"'")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


class ClusterConfiguration:
    """`name` is for messages. A form that cannot be edited with certainty is refused."""

    def __init__(self, text: str, name: str) -> None:
        self._name = name
        parts = re.split(r"^(---.*\n)", text, flags=re.MULTILINE)
        found = [index for index, part in enumerate(parts) if _KIND.search(part)]
        if len(found) != 1:
            raise self._refusal("it does not hold exactly one `kind: ClusterConfiguration`")
        self._before, self._after = "".join(parts[: found[0]]), "".join(parts[found[0] + 1 :])
        self._lines = parts[found[0]].splitlines()

    def _refusal(self, cause: str) -> NodeError:
        return NodeError(f"{self._name} cannot be edited: {cause}. Write it as plain block YAML, as kubeadm does.")

    def text(self) -> str:
        return self._before + "\n".join(self._lines) + "\n" + self._after

    def _find(self, key: str, indent: int, among: Iterable[int]) -> int | None:
        pattern = re.compile(rf"""{" " * indent}["']?{key}["']?:(\s|$)""")
        return next((index for index in among if pattern.match(self._lines[index])), None)

    def _top(self, key: str) -> int | None:
        return self._find(key, 0, range(len(self._lines)))

    def _value(self, index: int) -> str:
        return _bare(self._lines[index].partition(":")[2])

    def _children(self, parent: int) -> list[int]:
        """The lines below a key, without comments. List items may stand as far left as their key."""
        depth, found = _indent(self._lines[parent]), []
        for index, line in enumerate(self._lines[parent + 1 :], parent + 1):
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            if _indent(line) <= depth and not line.startswith(" " * depth + "- "):
                break
            found.append(index)
        return found

    def get(self, key: str) -> str:
        index = self._top(key)
        if index is not None and (self._children(index) or self._value(index).startswith(("*", "&"))):
            raise self._refusal(f"{key} is not a plain value on one line")
        return "" if index is None else self._value(index)

    def put(self, key: str, value: str) -> None:
        index = self._top(key)
        place = slice(len(self._lines), None) if index is None else slice(index, index + 1)
        self._lines[place] = [f"{key}: {json.dumps(value)}"] if value else []

    def endpoint(self) -> str:
        """As a URL, or empty."""
        value = self.get(ENDPOINT)
        if value.count(":") > 1 and not value.startswith("["):
            value = f"[{value}]"
        return urls.join(*urls.split(f"https://{value}", _DEFAULT_PORT)) if value else ""

    def set_endpoint(self, url: str) -> None:
        self.add_names([])
        self.put(ENDPOINT, url[len("https://") :])

    def names(self) -> list[str]:
        key = self._names_key()
        items, inline = [self._lines[item] for item in self._children(key)], self._value(key)
        if not inline and all(map(_ITEM.fullmatch, items)):
            return [_bare(item.strip()[2:]) for item in items]
        if not items and _INLINE_LIST.fullmatch(inline):
            return [] if inline == "null" else list(filter(None, map(_bare, inline[1:-1].split(","))))
        raise self._refusal("apiServer.certSANs is not a plain list")

    def add_names(self, names: Iterable[str]) -> list[str]:
        """Adds to certSANs, and returns what was new.

        The endpoint's host goes in too: kubeadm puts it in a certificate only for as long as it is the endpoint.
        """
        wanted = [*([urls.split(self.endpoint())[0]] if self.endpoint() else []), *map(urls.normal, names)]
        if not wanted:
            return []
        key, listed = self._names_key(), self.names()
        items, inline = self._children(key), self._value(key)
        new = [name for name in dict.fromkeys(wanted) if name not in map(urls.normal, listed)]
        if new:
            margin = " " * _indent(self._lines[items[0] if items else key])
            if inline:
                self._lines[key] = f"{margin}certSANs:"
            end = (items[-1] if items else key) + 1
            self._lines[end:end] = [f"{margin}- {json.dumps(name)}" for name in (listed if inline else []) + new]
        return new

    def _names_key(self) -> int:
        """The line of apiServer.certSANs, which is made if need be."""
        section = self._top("apiServer")
        if section is None:
            section = len(self._lines)
            self._lines.append("apiServer:")
        elif self._value(section) in ("{}", "null"):
            self._lines[section] = "apiServer:"
        children = self._children(section)
        if self._value(section) or any(self._lines[child].lstrip().startswith(("<<", "{")) for child in children):
            raise self._refusal("apiServer is not a plain mapping")
        indent = _indent(self._lines[children[0]]) if children else 2
        key = self._find("certSANs", indent, children)
        if key is None:
            key = section + 1
            self._lines.insert(key, " " * indent + "certSANs:")
        return key
