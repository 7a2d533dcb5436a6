# SPDX-License-Identifier: GPL-3.0-or-later
"""A config.xml as pfSense reads it, edited so that every byte outside the edits stays as it was."""

from __future__ import annotations

import html
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

from .._draft import Edit
from .._errors import EdgeError
from .._tree import CDATA_PREFIXES, LIST_TAGS

MAX_DEPTH = 64
MAX_ELEMENTS = 1_000_000

_OPENING_TAG = re.compile(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")
_ENTITY = re.compile(r"&#?\w+;")


@dataclass(slots=True)
class _Element:
    """`lead` is what stands before it. `raw` is its bytes, until an edit reaches into it."""

    tag: str
    lead: bytes
    raw: bytes | memoryview | None = None
    opening: bytes = b""
    tail: bytes = b""
    text: str = ""
    children: list[_Element] = field(default_factory=list)


class Document:
    def __init__(self, data: bytes, name: str) -> None:
        self._name = name
        self._newline = next((ending for ending in (b"\r\n", b"\n") if ending in data[:4096]), b"")
        self._root, self._epilogue = _parse(data, name)
        self._unit = _indent(self._root.children[0].lead) if self._root.children else b"\t"

    @property
    def root_tag(self) -> str:
        return self._root.tag

    def value(self, path: str) -> Any:
        *steps, last = _steps(path)
        parent: _Element | None = self._root
        for step in steps:
            parent = parent and self._child(parent, step)
        if parent is None:
            return None
        if last in LIST_TAGS:
            return _values([child for child in parent.children if child.tag == last]) or None
        element = self._child(parent, last)
        return element and _value(element)

    def apply(self, edit: Edit, lasting: Collection[str] = ()) -> None:
        """An element that the edit leaves empty goes too, unless it is a top-level section or among `lasting`."""
        self._set(edit)
        above = edit.path.rpartition("/")[0].removesuffix("/0")
        if edit.value is None and "/" in above and above not in lasting and not self.value(above):
            self.apply(Edit(above, None), lasting)

    def _set(self, edit: Edit) -> None:
        *steps, last = _steps(edit.path)
        parent = self._root
        for step in steps:
            child = self._child(parent, step) or self._append(parent, step)
            parent.raw, parent = None, child
        parent.raw = None
        old = [child for child in parent.children if child.tag == last]
        indent = _indent(parent.children[0].lead) if parent.children else _indent(parent.lead) + self._unit
        listed = [child for child in old if _value(child) != ""]
        items = edit.value if isinstance(edit.value, list) else [] if edit.value is None else [edit.value]
        new = [
            listed[item]
            if isinstance(item, int)
            else _Element(last, self._newline + indent, self._xml(last, item, indent))
            for item in items
        ]
        position = parent.children.index(old[0]) if old else len(parent.children)
        others = [child for child in parent.children if child.tag != last]
        if not parent.children:
            parent.tail = self._newline + _indent(parent.lead)
        parent.children = others[:position] + new + others[position:]
        if not parent.children and not parent.tail.strip():
            parent.tail = b""
        # A comment above an entry that goes is still the operator's text.
        kept = {id(child) for child in new}
        parent.tail = b"".join(child.lead.rstrip() for child in old if id(child) not in kept) + parent.tail

    def to_bytes(self) -> bytes:
        return _serialise(self._root) + self._epilogue

    def _child(self, parent: _Element, tag: str) -> _Element | None:
        found = [child for child in parent.children if child.tag == tag]
        if len(found) > 1 and tag not in LIST_TAGS:
            raise EdgeError(f"{self._name} has <{tag}> twice in <{parent.tag}>, which pfSense refuses. Remove one.")
        return found[0] if found else None

    def _append(self, parent: _Element, tag: str) -> _Element:
        indent = _indent(parent.children[0].lead) if parent.children else _indent(parent.lead) + self._unit
        if not parent.children:
            parent.tail = self._newline + _indent(parent.lead)
        parent.children.append(_Element(tag, self._newline + indent, opening=f"<{tag}>".encode()))
        return parent.children[-1]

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


def _steps(path: str) -> list[str]:
    # The only index in a path is the 0 of a package's `config/0`, which is the first element of that name.
    return [step for step in path.split("/") if step != "0"]


def _indent(lead: bytes) -> bytes:
    last_line = lead.rpartition(b"\n")[2]
    return b"" if last_line.strip() else last_line


def _value(element: _Element) -> Any:
    if not element.children:
        return element.text if element.text.strip() else ""
    tree: dict[str, Any] = {}
    for child in element.children:
        if child.tag in LIST_TAGS:
            tree.setdefault(child.tag, []).extend(_values([child]))
        else:
            tree[child.tag] = _value(child)
    return tree


def _values(elements: list[_Element]) -> list[Any]:
    return [value for value in map(_value, elements) if value != ""]


def _serialise(element: _Element) -> bytes:
    if element.raw is not None:
        return element.lead + element.raw
    opening = re.sub(rb"\s*/>$", b">", element.opening)
    closing = b"</" + re.split(rb"[\s>]", opening[1:])[0] + b">"
    return b"".join([element.lead, opening, *map(_serialise, element.children), element.tail, closing])


def _parse(data: bytes, name: str) -> tuple[_Element, bytes]:
    # expat, because it tells the byte offset of each tag.
    parser = expat.ParserCreate("utf-8")
    view = memoryview(data)
    stack = [(_Element("", b""), 0)]
    cursor = count = 0
    in_cdata = False

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal cursor, count
        count += 1
        if count > MAX_ELEMENTS:
            raise EdgeError(f"{name} has more than {MAX_ELEMENTS:,} elements, which no pfSense config has.")
        if len(stack) > MAX_DEPTH:
            raise EdgeError(f"{name} is nested more than {MAX_DEPTH} levels deep, which no pfSense config is.")
        position = parser.CurrentByteIndex
        opening = _OPENING_TAG.match(data, position)
        element = _Element(tag.lower(), data[cursor:position], opening=opening[0] if opening else b"")
        stack[-1][0].children.append(element)
        stack.append((element, position))
        cursor = position + len(element.opening)

    def end(tag: str) -> None:
        nonlocal cursor
        element, position = stack.pop()
        if not element.opening.endswith(b"/>"):
            element.tail = data[cursor : parser.CurrentByteIndex]
            cursor = data.index(b">", parser.CurrentByteIndex) + 1
        element.raw = view[position:cursor]

    def characters(chunk: str) -> None:
        element = stack[-1][0]
        if not element.children:
            chunk = chunk.strip("\t\r\n")
            element.text += _ENTITY.sub(lambda found: html.unescape(found[0]), chunk) if in_cdata else chunk

    def cdata(inside: bool) -> None:
        nonlocal in_cdata
        in_cdata = inside

    def doctype(*declaration: object) -> None:
        raise EdgeError(f"{name} has a DOCTYPE, which no pfSense config has, so it is not read. Use a fresh backup.")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, characters
    parser.StartCdataSectionHandler, parser.EndCdataSectionHandler = lambda: cdata(True), lambda: cdata(False)
    parser.StartDoctypeDeclHandler = doctype
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        cause = "is cut off" if len(stack) > 1 and b"</pfsense>" not in data else "is not well-formed XML"
        raise EdgeError(f"{name} {cause} ({error}). Download the backup again.") from None
    return stack[0][0].children[0], data[cursor:]
