# SPDX-License-Identifier: GPL-3.0-or-later
"""Parses YAML and JSON within limits of size and depth. Messages never quote the text, which may hold secrets."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from itertools import chain
from typing import Any

import yaml

from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.text import decode

MIB = 1024 * 1024
MAX_FILE_BYTES = 64 * MIB
MAX_DEPTH = 100
MAX_VALUES = 4_000_000
# Aliases may add this much, or ten times the size of the text if that is more.
MIN_ALIAS_ALLOWANCE = 4 * MIB
_VALUE_WEIGHT = 16

# A value, and its weight and height with all aliases written out.
_Built = tuple[Any, int, int]
_BaseLoader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NO_ANCHOR = "an alias has no finished anchor before it (quote a value that starts with *)"
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WORDS: dict[str, bool | None] = {
    spelling: value
    for word, value in {**_BOOLEANS, "null": None, "~": None, "": None}.items()
    for spelling in (word, word.upper(), word.title())
}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_UNQUOTED = "?"
_TYPED_TAGS = {_UNQUOTED, *(f"tag:yaml.org,2002:{name}" for name in ("bool", "int", "null"))}
_SPACE = re.compile(r"\s*")


def read_text(path: str, what: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise EdgeError(f"{what} cannot be read: {error.strerror}.", "Check the path and its permissions.") from None
    if len(data) > MAX_FILE_BYTES:
        raise EdgeError(
            f"{what} is larger than the limit of {MAX_FILE_BYTES // MIB} MiB.", "Split it into several files."
        )
    return decode(data, what)[0]


def parse(text: str, what: str) -> list[Any]:
    """The documents in a text. Keys are strings; values are strings, whole numbers, booleans or None."""
    # Files that were joined with cat keep their byte order marks.
    text = text.replace("\n\ufeff", "\n")
    # An estimate, so that the refusal comes before the time and the memory are spent.
    if max(text.count("\n"), text.count(",") + text.count("{") + text.count("[")) > MAX_VALUES:
        raise _too_many(what)
    json_fault = ""
    if text.lstrip().startswith(("{", "[")):
        try:
            return _parse_json(text, what)
        except json.JSONDecodeError as error:
            # It may still be YAML in flow style.
            json_fault = f"is not valid JSON at line {error.lineno}: {error.msg}"
    try:
        return _parse_yaml(text, what)
    except RecursionError:
        raise _too_deep(what) from None
    except yaml.YAMLError as error:
        fault = json_fault or _yaml_fault(error)
    if re.search(r"^ *\t|\xa0", text, re.MULTILINE) and not json_fault:
        raise EdgeError(
            f"{what} {fault}.", "It holds tabs or no-break spaces; YAML must be laid out with plain spaces."
        )
    if "{{" in text:
        raise EdgeError(f"{what} {fault}.", "If it is a template, render it first; if not, check that it is complete.")
    raise EdgeError(f"{what} {fault}.", "Correct it, or save it again if it is cut off.")


def _yaml_fault(error: yaml.YAMLError) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"is not valid YAML at line {error.problem_mark.line + 1}: {error.problem}"
    return "is not valid YAML: it holds control characters"


def _too_deep(what: str) -> EdgeError:
    return EdgeError(
        f"{what} is nested deeper than the limit of {MAX_DEPTH} levels.", "Check that it is the right file."
    )


def _too_many(what: str) -> EdgeError:
    return EdgeError(f"{what} holds more than the limit of {MAX_VALUES:,} lines or values.", "Split it up.")


def _parse_json(text: str, what: str) -> list[Any]:
    decoder = json.JSONDecoder(parse_float=str, parse_constant=str, parse_int=_plain_scalar)
    documents = []
    position = 0
    # jq and kubectl can print several documents in a row.
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        try:
            document, position = decoder.raw_decode(text, space.end())
        except RecursionError:
            raise _too_deep(what) from None
        documents.append(document)
    level: list[Any] = [documents]
    for _depth in range(MAX_DEPTH + 1):
        children = (parent.values() if isinstance(parent, dict) else parent for parent in level)
        level = [child for values in children for child in values if isinstance(child, (dict, list))]
    if level:
        raise _too_deep(what)
    return documents


def _plain_scalar(text: str) -> object:
    # Whatever would not survive the trip back to text stays text: 1.10, 007, 12:30, dates.
    if text in _WORDS:
        return _WORDS[text]
    return int(text) if _INTEGER.fullmatch(text) else text


def _parse_yaml(text: str, what: str) -> list[Any]:
    try:
        return _Loader(text, what).documents()
    except yaml.composer.ComposerError:
        return _AnchorReusingLoader(text, what).documents()


def _fault(problem: str, place: Any) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)


class _Loader(_BaseLoader):
    """PyYAML's C loader, which by itself limits neither depth nor aliases.

    The values are made here: for a List of 10,000 Ingresses, CSafeLoader takes 8.1 s and 285 MB, and this
    2.4 s and 76 MB. It also reads 1.10 and 12:30 as numbers.
    """

    def __init__(self, text: str, what: str) -> None:
        super().__init__(text)
        self._what = what
        self._depth = self._nodes = 0
        self._allowance = max(MIN_ALIAS_ALLOWANCE, 10 * len(text))

    def documents(self) -> list[Any]:
        roots = []
        while self.check_node():
            roots.append(root := self.get_node())
            _refuse_joined_objects(root)
            self._build(root)
        return self._values(roots, 0)[0]

    def resolve(self, kind: type, value: str | None, implicit: Any) -> str:
        return _UNQUOTED if kind is yaml.ScalarNode and implicit[0] else ""

    def descend_resolver(self, parent: Any, index: Any) -> None:
        """PyYAML calls this before each node, so the limits hold before its C stack or the memory runs out."""
        self._depth += 1
        self._nodes += 1
        if self._depth > MAX_DEPTH + 1:
            raise _too_deep(self._what)
        if self._nodes > 2 * MAX_VALUES:
            raise _too_many(self._what)
        if type(index) is int and index > 0:
            # Nodes take far more memory than values, so those of a list's finished item go at once.
            self._build(parent.value[-1])

    def ascend_resolver(self) -> None:
        self._depth -= 1

    def _build(self, node: Any) -> _Built:
        if type(node) is yaml.ScalarNode:
            value = _plain_scalar(node.value) if node.tag in _TYPED_TAGS else node.value
            return value, _VALUE_WEIGHT + len(node.value), 0
        if node.end_mark is None or node.value is None:
            raise _fault(_NO_ANCHOR, node)
        if type(node.value) is list:
            # The result takes the place of the children, where an alias finds it. Until then, None shows a loop.
            children, node.value = node.value, None
            is_list = type(node) is yaml.SequenceNode
            values, weight, height = self._values(children if is_list else chain(*children), node.start_mark.index)
            if height >= MAX_DEPTH:
                raise _too_deep(self._what)
            node.value = values if is_list else _mapping(children, values[1::2]), _VALUE_WEIGHT + weight, height + 1
        built: _Built = node.value
        return built

    def _values(self, nodes: Iterable[Any], position: int) -> tuple[list[Any], int, int]:
        """With their total weight and greatest height. `position` is where their parent starts in the text."""
        values, total, highest = [], 0, 0
        for node in nodes:
            value, weight, height = self._build(node)
            values.append(value)
            total += weight
            if height > highest:
                highest = height
            if node.start_mark.index >= position:
                position = node.end_mark.index
                continue
            # For an alias PyYAML gives the anchor's node, which lies further back.
            self._allowance -= weight
            if self._allowance < 0:
                raise EdgeError(
                    f"{self._what} has aliases that expand beyond the limit, at line {node.start_mark.line + 1}.",
                    "Write the repeated parts out.",
                )
        return values, total, highest


class _AnchorReusingLoader(_Loader, yaml.composer.Composer):
    """YAML lets an anchor be defined again. The C loader does not, so such a text takes PyYAML's slower way."""

    def __init__(self, text: str, what: str) -> None:
        super().__init__(text, what)
        self.anchors = {}

    def check_node(self) -> bool:
        while self.check_event(yaml.StreamStartEvent, yaml.DocumentStartEvent, yaml.DocumentEndEvent):
            self.get_event()
        return not self.check_event(yaml.StreamEndEvent)

    def get_node(self) -> Any:
        return self.compose_node(None, None)

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if not isinstance(event, yaml.AliasEvent):
            self.anchors.pop(event.anchor, None)
        elif event.anchor not in self.anchors:
            raise _fault(_NO_ANCHOR, event)
        return super().compose_node(parent, index)


def _mapping(pairs: list[tuple[Any, Any]], values: list[Any]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for (key, _node), value in zip(pairs, values, strict=True):
        if type(key) is not yaml.ScalarNode:
            raise _fault("a key is not a string", key)
        if key.value != "<<" or key.tag != _UNQUOTED:
            mapping[key.value] = value
            continue
        for defaults in value if isinstance(value, list) else [value]:
            if not isinstance(defaults, dict):
                raise _fault("<< takes a mapping or a list of mappings", key)
            for name, default in defaults.items():
                mapping.setdefault(name, default)
    return mapping


def _refuse_joined_objects(root: Any) -> None:
    """Deeper down the last value of a key wins, as in kubectl. At the top it would swallow a whole object."""
    if type(root) is yaml.MappingNode and type(root.value) is list:
        for name in ("kind", "resources"):
            keys = [key for key, _node in root.value if key.value == name]
            if len(keys) > 1:
                raise _fault(f"the key {name} is repeated, so a '---' line may be missing", keys[1])
