# SPDX-License-Identifier: GPL-3.0-or-later
"""Edits well-formed XML so that every byte outside the edits stays as it was.

lxml cannot: it tells no byte offsets, and it writes <a></a> as <a/>, &quot; as a quotation mark and CRLF as LF.
"""

from __future__ import annotations

import html
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

from .._schema.tree import CDATA_PREFIXES, LIST_TAGS

# Comments, CDATA and processing instructions.
NOT_TAGS = re.compile(rb"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:]]>|\Z)|<\?.*?(?:\?>|\Z)", re.DOTALL)
_TAG = rb"""<(?P<closing>/?)(?P<name>[^\s/>]+)[^>"']*(?:(?:"[^"]*"|'[^']*')[^>"']*)*>"""
_MARKUP = re.compile(NOT_TAGS.pattern + b"|" + _TAG, re.DOTALL)
_COMMENT = re.compile(rb"<!--.*?-->", re.DOTALL)
# A stored format. It stands right before the element that it speaks of. pfSense reads no comment, and saves none.
_NOTE = re.compile(rb"<!-- pfkube1: (?:added|was (\S+)) -->(?=\s*\Z)")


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

    def put(self, steps: list[str], items: list[Any], staying: Collection[int] = ()) -> None:
        """Replaces the elements at this path, but for those at the places `staying`.

        An item is a value, or the place among them of one that stays.
        """
        *above, tag = steps
        parent = self._root
        for step in above:
            parent.raw = None
            parent = _child(parent, step) or self._append(parent, step)
        parent.raw = None
        indent = self._make_room(parent)
        old = [child for child in parent.children if child.tag == tag]
        new = [
            old[item] if isinstance(item, int) else _Element(tag, self._newline + indent, self._xml(tag, item, indent))
            for item in items
        ]
        if tag not in LIST_TAGS and old and new:
            old[0].raw, old[0].children = new[0].raw, []
            return
        entries = [child for place, child in enumerate(old) if place not in staying]
        parent.children = _arranged(parent.children, entries, new)
        if not parent.children and not parent.tail.strip():
            parent.tail = b""
        # A comment above an entry that goes is still the operator's text.
        kept = {id(child) for child in new}
        comments = (_NOTE.sub(b"", child.lead).rstrip() for child in entries if id(child) not in kept)
        parent.tail = b"".join(comments) + parent.tail

    def spelling(self, steps: list[str]) -> bytes:
        """The bytes of the first element at this path. Empty if there is none."""
        found = self._along(steps)
        return _serialise(found[-1])[len(found[-1].lead) :] if found else b""

    def is_spelt_as_ours(self, steps: list[str], text: str) -> bool:
        return self.spelling(steps) == self._xml(steps[-1], text, b"")

    def note(self, steps: list[str], earlier: bytes) -> None:
        """Says in a comment how the element was spelt, or with no bytes that it was not there."""
        element = self._opened(steps)
        said = b"was " + quote_from_bytes(earlier).replace("-", "%2D").encode() if earlier else b"added"
        element.lead += b"<!-- pfkube1: " + said + b" -->"

    def noted(self, steps: list[str]) -> bytes | None:
        found = self._along(steps)
        note = _NOTE.search(found[-1].lead) if found else None
        return unquote_to_bytes(note[1] or b"") if note else None

    def restore(self, steps: list[str], earlier: bytes) -> None:
        """Gives the element these bytes, or with none removes it. A comment that is new in it outlasts it."""
        parent, element = self._opened(steps[:-1]), self._opened(steps)
        comments = [found for found in _COMMENT.findall(self.spelling(steps)) if found not in earlier]
        element.lead = _NOTE.sub(b"", element.lead)
        element.lead += b"".join(found + self._newline + _indent(element.lead) for found in comments)
        if earlier:
            element.raw, element.children = earlier, []
            return
        parent.raw, parent.children = None, [child for child in parent.children if child is not element]
        parent.tail = element.lead.rstrip() + parent.tail
        if not parent.children and not parent.tail.strip():
            parent.tail = b""

    def to_bytes(self) -> bytes:
        return _serialise(self._root) + self._epilogue

    def _along(self, steps: list[str]) -> list[_Element]:
        """The elements from the root to this path. Empty if that is not there."""
        found = [self._root]
        for step in steps:
            child = _child(found[-1], step)
            if not child:
                return []
            found.append(child)
        return found

    def _opened(self, steps: list[str]) -> _Element:
        """The element, whose lead or bytes are about to change."""
        *above, element = self._along(steps)
        for parent in above:
            parent.raw = None
        return element

    def _make_room(self, parent: _Element) -> bytes:
        """Gives the closing tag of an empty element its own line, and returns the indent for a child."""
        if parent.children:
            return _indent(parent.children[0].lead)
        parent.tail = parent.tail.rstrip() + self._newline + _indent(parent.lead)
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


def _child(parent: _Element, tag: str) -> _Element | None:
    return next((child for child in parent.children if child.tag == tag), None)


def _arranged(children: list[_Element], old: list[_Element], new: list[_Element]) -> list[_Element]:
    """With `new` for `old`, which need not be neighbours. Those in both share the places that they had."""
    was, remains = set(map(id, old)), set(map(id, new))
    # Each one that remains, with the newcomers that follow it. The first run has newcomers only.
    runs: list[list[_Element]] = [[]]
    for element in new:
        if id(element) in was:
            runs.append([])
        runs[-1].append(element)
    waiting = iter(runs)
    result = []
    for child in children:
        if old and child is old[0]:
            result += next(waiting)
        if id(child) not in was:
            result.append(child)
        elif id(child) in remains:
            result += next(waiting)
    return result + next(waiting, [])


def _indent(lead: bytes) -> bytes:
    last_line = _NOTE.sub(b"", lead).rpartition(b"\n")[2]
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
