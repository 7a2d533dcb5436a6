# SPDX-License-Identifier: GPL-3.0-or-later
"""A config.xml as pfSense reads it, within limits of size and depth."""

from __future__ import annotations

import html
import re
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .._schema.draft import Edit
from .._schema.errors import EdgeError
from .._schema.tree import LIST_TAGS
from .xml_layout import NOT_TAGS, XmlLayout

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

try:
    from lxml import etree
except ImportError as error:
    LXML_ERROR: ImportError | None = error
else:
    LXML_ERROR = None

MAX_DEPTH = 64
MAX_ELEMENTS = 1_000_000

_CDATA = re.compile(r"<!\[CDATA\[(.*?)]]>", re.DOTALL)
_ENTITY = re.compile(r"&#?\w+;")


class Document:
    def __init__(self, data: bytes, name: str) -> None:
        self._data, self._name = data, name
        self._root = _parse(data, name)

    @cached_property
    def _layout(self) -> XmlLayout:
        return XmlLayout(self._data)

    @property
    def root_tag(self) -> str:
        return str(self._root.tag).lower()

    def value(self, path: str) -> Any:
        if not path:
            return _value(self._root)
        steps = _steps(path)
        found = self._find(steps)
        if steps[-1] in LIST_TAGS:
            return [value for value in map(_value, found) if value != ""] or None
        return _value(found[0]) if found else None

    def apply(self, edit: Edit, lasting: Collection[str] = ()) -> None:
        """An element that the edit leaves empty goes too, unless it is a top-level section or among `lasting`.

        Where taking the edit back by that rule would not give the same bytes, a comment notes what was there.
        """
        steps = _steps(edit.path)
        paths = [steps[:depth] for depth in range(len(steps) - (steps[-1] in LIST_TAGS), 0, -1)]

        def lasts(path: list[str]) -> bool:
            return len(path) == 1 or path == steps or "/".join(path) in lasting

        notes = [
            (path, self._layout.spelling(path))
            for path in paths
            if self._needs_note(path, edit.value, is_edited=path == steps, lasts=lasts(path))
        ]
        self._set(steps, edit.value)
        for path, earlier in notes:
            self._layout.note(path, earlier)
        for path in paths:
            found, noted = self._find(path), self._layout.noted(path)
            if found and noted is not None and _value(found[0]) == self._value_of(noted, path[-1]):
                self._layout.restore(path, noted)
                self._read_again()
            elif found and edit.value is None and not lasts(path) and _value(found[0]) == "":
                self._layout.restore(path, b"")
                self._read_again()
        self._data = self._layout.to_bytes()

    def to_bytes(self) -> bytes:
        return self._data

    def _needs_note(self, path: list[str], value: Any, is_edited: bool, lasts: bool) -> bool:
        if value is None or self._layout.noted(path) is not None:
            return False
        found = self._find(path)
        if not is_edited:
            return not len(found[0]) if found else lasts
        if not found:
            # An empty element is a ticked box.
            return bool(value)
        return not len(found[0]) and not self._layout.is_spelt_as_ours(path, _text(found[0]))

    def _value_of(self, noted: bytes, tag: str) -> str | None:
        """None for a note that somebody has damaged."""
        try:
            element = _parse(noted or f"<{tag}/>".encode(), self._name)
        except EdgeError:
            return None
        return _text(element) if element.tag.lower() == tag and not len(element) else None

    def _set(self, steps: list[str], value: Any) -> None:
        items = value if isinstance(value, list) else [value]
        # An edit's numbers count the entries of a list, and pfSense takes no empty element for one.
        filled = [bool(len(element) or _text(element)) for element in self._find(steps)]
        entries = [place for place, is_filled in enumerate(filled) if is_filled]
        empty = [place for place, is_filled in enumerate(filled) if not is_filled and steps[-1] in LIST_TAGS]
        self._layout.put(
            steps, [entries[item] if isinstance(item, int) else item for item in items if item is not None], empty
        )
        self._read_again()

    def _read_again(self) -> None:
        self._root = _parse(self._layout.to_bytes(), self._name)

    def _find(self, steps: list[str]) -> list[Element]:
        found = [self._root]
        for tag in steps:
            if not found:
                break
            parent = found[0]
            found = [child for child in parent if child.tag.lower() == tag]
            if len(found) > 1 and tag not in LIST_TAGS:
                raise EdgeError(
                    f"{self._name} has <{tag}> twice in <{parent.tag.lower()}>, which pfSense refuses.", "Remove one."
                )
        return found


def _steps(path: str) -> list[str]:
    # The only index in a path is the 0 of a package's `config/0`, which is the first element of that name.
    return [step for step in path.split("/") if step != "0"]


def _value(element: Element) -> Any:
    if not len(element):
        return _text(element)
    tree: dict[str, Any] = {}
    for child in element:
        tag, value = child.tag.lower(), _value(child)
        if tag in LIST_TAGS:
            tree.setdefault(tag, []).extend([value] if value != "" else [])
        else:
            tree[tag] = value
    return tree


def _text(element: Element) -> str:
    """pfSense decodes entities inside CDATA too, and trims tabs and line breaks on both sides of its borders."""
    text = element.text or ""
    if "&" in text or not text.isprintable():
        # lxml shows the borders only in markup. The pieces lie outside and inside CDATA by turns.
        markup = etree.tostring(element, encoding="unicode", with_tail=False)
        pieces = _CDATA.split(markup[markup.index(">") + 1 : markup.rindex("<")])
        pieces[0::2] = [html.unescape(piece).strip("\t\r\n") for piece in pieces[0::2]]
        pieces[1::2] = [_without_entities(piece.strip("\t\r\n")) for piece in pieces[1::2]]
        text = "".join(pieces)
    return text if text.strip() else ""


def _without_entities(text: str) -> str:
    # html.unescape alone would also take the "&copy" of "?a&copy=1" for one.
    return _ENTITY.sub(lambda found: html.unescape(found[0]), text)


def _parse(data: bytes, name: str) -> Element:
    if LXML_ERROR:
        raise EdgeError(
            f"{name} cannot be read without the Python package lxml ({LXML_ERROR}).",
            "Install it for the Python that runs this task: pip install lxml",
        )
    if b"<!DOCTYPE" in data and b"<!DOCTYPE" in NOT_TAGS.sub(b"", data):
        raise EdgeError(f"{name} has a DOCTYPE, which no pfSense config has, so it is not read.", "Use a fresh backup.")
    # Estimates, so that the refusal comes before the memory is spent. Attributes and CDATA take as much as elements.
    elements = data.count(b"<") - data.count(b"</") - data.count(b"<!") - data.count(b"<?")
    if max(elements, data.count(b'="') + data.count(b"='"), data.count(b"<![")) > MAX_ELEMENTS:
        raise EdgeError(f"{name} has more than {MAX_ELEMENTS:,} elements, which no pfSense config has.")
    too_deep = EdgeError(f"{name} is nested more than {MAX_DEPTH} levels deep, which no pfSense config is.")
    parser = etree.XMLParser(
        encoding="utf-8",
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        strip_cdata=False,
        # A backup's RRD data or captive portal files can pass lxml's own limit of 10 MB for one text.
        huge_tree=True,
    )
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError:
        fault = next(iter(parser.error_log.filter_from_errors()))
        # With huge_tree, depth is the only limit of libxml2's own that a file of this size can reach.
        if fault.type_name == "ERR_RESOURCE_LIMIT":
            raise too_deep from None
        is_cut = data.lstrip().startswith(b"<") and b"</pfsense>" not in data
        # Not lxml's message, which can quote a password.
        words = fault.type_name.removeprefix("ERR_").replace("_", " ").lower()
        raise EdgeError(
            f"{name} {'is cut off' if is_cut else 'is not well-formed XML'} "
            f"({words}: line {fault.line}, column {fault.column}).",
            "Download the backup again.",
        ) from None
    if root.xpath("/*" * (MAX_DEPTH + 1)):
        raise too_deep
    return root
