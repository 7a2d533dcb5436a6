# SPDX-License-Identifier: GPL-3.0-or-later
"""Parses YAML and JSON within limits of size and depth. Messages never quote the text, which may hold secrets."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml

from ...module_utils._errors import EdgeError
from ...module_utils._text import decode

MIB = 1024 * 1024
MAX_FILE_BYTES = 64 * MIB
MAX_DEPTH = 100
MAX_VALUES = 4_000_000
# Aliases may add this much, or ten times the size of the text if that is more.
MIN_ALIAS_ALLOWANCE = 4 * MIB
_VALUE_WEIGHT = 16

_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MERGE = object()
_NO_KEY = object()
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WORDS: dict[str, bool | None] = {
    spelling: value
    for word, value in {**_BOOLEANS, "null": None, "~": None, "": None}.items()
    for spelling in (word, word.upper(), word.title())
}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("bool", "int", "null")}
_SPACE = re.compile(r"\s*")


def read_text(path: str, what: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise EdgeError(f"{what} cannot be read: {error.strerror}. Check the path and its permissions.") from None
    if len(data) > MAX_FILE_BYTES:
        raise EdgeError(f"{what} is larger than the limit of {MAX_FILE_BYTES // MIB} MiB. Split it into several files.")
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
        return _Builder(text, what).documents()
    except yaml.YAMLError as error:
        fault = json_fault or _yaml_fault(error)
    if re.search(r"^ *\t|\xa0", text, re.MULTILINE) and not json_fault:
        raise EdgeError(f"{what} {fault}. It holds tabs or no-break spaces; YAML must be laid out with plain spaces.")
    if "{{" in text:
        raise EdgeError(f"{what} {fault}. If it is a template, render it first; if not, check that it is complete.")
    raise EdgeError(f"{what} {fault}. Correct it, or save it again if it is cut off.")


def _yaml_fault(error: yaml.YAMLError) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"is not valid YAML at line {error.problem_mark.line + 1}: {error.problem}"
    return "is not valid YAML: it holds control characters"


def _too_deep(what: str) -> EdgeError:
    return EdgeError(f"{what} is nested deeper than the limit of {MAX_DEPTH} levels. Check that it is the right file.")


def _too_many(what: str) -> EdgeError:
    return EdgeError(f"{what} holds more than the limit of {MAX_VALUES:,} lines or values. Split it up.")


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


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not been read yet."""

    value: Any
    anchor: str | None = None
    weight_before: int = 0
    height: int = 1
    key: Any = _NO_KEY
    # Those that may not be repeated. Keys that << brought in do not count.
    own_keys: tuple[str, ...] = ()


class _Builder:
    """Builds values from libyaml's events.

    PyYAML's own loader is slower, overflows the C stack on deep nesting and puts no bound on aliases.
    """

    def __init__(self, text: str, what: str) -> None:
        self._parser = _Parser(text)
        self._what = what
        self._stack = [_Open([])]
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._weight = 0
        self._allowance = max(MIN_ALIAS_ALLOWANCE, 10 * len(text))

    def documents(self) -> list[Any]:
        next_event: Any = self._parser.get_event
        for _count in range(2 * MAX_VALUES):
            event = next_event()
            kind = type(event)
            if kind is yaml.ScalarEvent:
                self._scalar(event)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                if len(self._stack) > MAX_DEPTH:
                    raise _too_deep(self._what)
                self._stack.append(_Open({} if kind is yaml.MappingStartEvent else [], event.anchor, self._weight))
                self._weight += _VALUE_WEIGHT
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                done = self._stack.pop()
                if done.anchor:
                    self._anchors[done.anchor] = (done.value, self._weight - done.weight_before, done.height)
                self._add(done.value, done.height, event)
            elif kind is yaml.AliasEvent:
                self._alias(event)
            elif kind is yaml.StreamEndEvent:
                return list(self._stack[0].value)
        raise _too_many(self._what)

    def _scalar(self, event: Any) -> None:
        value = event.value
        weight = _VALUE_WEIGHT + len(value)
        self._weight += weight
        parent = self._stack[-1]
        plain = event.tag is None and not event.style
        if parent.key is _NO_KEY and type(parent.value) is dict:
            parent.key = _MERGE if value == "<<" and plain else value
            # Deeper down the last value wins, as in kubectl. Here it would swallow a whole object.
            if len(self._stack) == 2 and value in ("kind", "resources"):
                if value in parent.own_keys:
                    raise self._fault(f"the key {value} is repeated, so a '---' line may be missing", event)
                parent.own_keys += (value,)
        else:
            if plain or event.tag in _TYPED_TAGS:
                value = _plain_scalar(value)
            self._add(value, 0, event)
        if event.anchor:
            self._anchors[event.anchor] = (value, weight, 0)

    def _alias(self, event: Any) -> None:
        if event.anchor not in self._anchors:
            raise self._fault("an alias has no finished anchor before it (quote a value that starts with *)", event)
        value, weight, height = self._anchors[event.anchor]
        self._weight += weight
        self._allowance -= weight
        if self._allowance < 0:
            raise EdgeError(
                f"{self._what} has aliases that expand beyond the limit, at line {event.start_mark.line + 1}. "
                "Write the repeated parts out."
            )
        if len(self._stack) - 1 + height > MAX_DEPTH:
            raise _too_deep(self._what)
        self._add(value, height, event)

    def _add(self, value: Any, height: int, event: Any) -> None:
        parent = self._stack[-1]
        if height >= parent.height:
            parent.height = height + 1
        if type(parent.value) is list:
            parent.value.append(value)
            return
        key, parent.key = parent.key, _NO_KEY
        if key is _NO_KEY:
            if not isinstance(value, str):
                raise self._fault("a key is not a string", event)
            parent.key = value
        elif key is _MERGE:
            for defaults in value if isinstance(value, list) else [value]:
                if not isinstance(defaults, dict):
                    raise self._fault("<< takes a mapping or a list of mappings", event)
                for name, default in defaults.items():
                    parent.value.setdefault(name, default)
        else:
            parent.value[key] = value

    @staticmethod
    def _fault(problem: str, event: Any) -> yaml.YAMLError:
        return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
