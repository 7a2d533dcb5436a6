# SPDX-License-Identifier: GPL-3.0-or-later
"""Edits well-formed XML so that every byte outside the edits stays as it was.

lxml cannot: it tells no byte offsets, and it writes <a></a> as <a/>, &quot; as a quotation mark and CRLF as LF.
"""

from __future__ import annotations

import html
import re
from dataclasses import dataclass, field
from typing import Any

from .._schema.tree import CDATA_PREFIXES

# Comments, CDATA and processing instructions.
NOT_TAGS = re.compile(rb"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:]]>|\Z)|<\?.*?(?:\?>|\Z)", re.DOTALL)
_TAG = rb"""<(?P<closing>/?)(?P<name>[^\s/>]+)[^>"']*(?:(?:"[^"]*"|'[^']*')[^>"']*)*>"""
_MARKUP = re.compile(NOT_TAGS.pattern + b"|" + _TAG, re.DOTALL)


@dataclass(slots=True)
class _Element:
    """`lead` is what stands before it. `raw` is its bytes, until an edit reaches into it."""

    tag: str
    lead: bytes
    raw: bytes | memoryview | None = None
    opening: bytes = b""
    tail: bytes = b""
    children: list[_Element] = field(default_factory=list)


class XmlLayout:
    def __init__(self, data: bytes) -> None:
        self._newline = next((ending for ending in (b"\r\n", b"\n") if ending in data[:4096]), b"")
        self._root, self._epilogue = _split(data)
        self._unit = _indent(self._root.children[0].lead) if self._root.children else b"\t"

    def put(self, steps: list[str], items: list[Any]) -> None:
        """Replaces the elements at this path. An item is a value, or the place among them of one that stays."""
        *above, tag = steps
        parent = self._root
        for step in above:
            parent.raw = None
            parent = next((child for child in parent.children if child.tag == step), None) or self._append(parent, step)
        parent.raw = None
        indent = self._make_room(parent)
        old = [child for child in parent.children if child.tag == tag]
        new = [
            old[item] if isinstance(item, int) else _Element(tag, self._newline + indent, self._xml(tag, item, indent))
            for item in items
        ]
        position = parent.children.index(old[0]) if old else len(parent.children)
        others = [child for child in parent.children if child.tag != tag]
        parent.children = others[:position] + new + others[position:]
        if not parent.children and not parent.tail.strip():
            parent.tail = b""
        # A comment above an entry that goes is still the operator's text.
        kept = {id(child) for child in new}
        parent.tail = b"".join(child.lead.rstrip() for child in old if id(child) not in kept) + parent.tail

    def to_bytes(self) -> bytes:
        return _serialise(self._root) + self._epilogue

    def _make_room(self, parent: _Element) -> bytes:
        """Gives the closing tag of an empty element its own line, and returns the indent for a child."""
        if parent.children:
            return _indent(parent.children[0].lead)
        parent.tail = self._newline + _indent(parent.lead)
        return _indent(parent.lead) + self._unit

    def _append(self, parent: _Element, tag: str) -> _Element:
        child = _Element(tag, self._newline + self._make_room(parent), opening=f"<{tag}>".encode())
        parent.children.append(child)
        return child

    def _xml(self, tag: str, value: Any, indent: bytes) -> bytes:
        if isinstance(value, dict):
            deeper = indent + self._unit
            items = [
                (key, item) for key, inner in value.items() for item in (inner if isinstance(inner, list) else [inner])
            ]
            content = b"".join(self._newline + deeper + self._xml(key, item, deeper) for key, item in items)
            content += self._newline + indent if items else b""
        else:
            content = html.escape(value, quote=False).replace('"', "&quot;").encode()
            if content and tag.startswith(CDATA_PREFIXES):
                content = b"<![CDATA[" + content + b"]]>"
        return b"<%s>%s</%s>" % (tag.encode(), content, tag.encode())


def _indent(lead: bytes) -> bytes:
    last_line = lead.rpartition(b"\n")[2]
    return b"" if last_line.strip() else last_line


def _serialise(element: _Element) -> bytes:
    if element.raw is not None:
        return element.lead + element.raw
    opening = re.sub(rb"\s*/>$", b">", element.opening)
    closing = b"</" + re.split(rb"[\s>]", opening[1:])[0] + b">"
    return b"".join([element.lead, opening, *map(_serialise, element.children), element.tail, closing])


def _split(data: bytes) -> tuple[_Element, bytes]:
    """The root element, and what follows it."""
    view = memoryview(data)
    stack = [(_Element("", b""), 0)]
    cursor = 0
    for tag in _MARKUP.finditer(data):
        if not tag["name"]:
            continue
        between, cursor = data[cursor : tag.start()], tag.end()
        if tag["closing"]:
            stack[-1][0].tail = between
        else:
            element = _Element(tag["name"].decode().lower(), between, opening=tag[0])
            stack[-1][0].children.append(element)
            stack.append((element, tag.start()))
        if tag["closing"] or tag[0].endswith(b"/>"):
            element, start = stack.pop()
            element.raw = view[start:cursor]
    return stack[0][0].children[0], data[cursor:]
