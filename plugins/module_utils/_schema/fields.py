# SPDX-License-Identifier: GPL-3.0-or-later
"""Tables of options: each gives the argument spec, the validation and the conversion to and from pfSense's tree."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .draft import Draft
from .errors import Refusal
from .tree import Tree, rows, storable, text
from .values import MAPPING, Type, shown

Values = dict[str, Any]

EXTRA = "extra"
# Kept on the entry, but no part of what it means.
_BOOKKEEPING = frozenset({"id", "_index"})


@dataclass(frozen=True)
class Field:
    """One option. Without `read` and `write` it is input only. `write` gets None to unset the option."""

    option: str
    type: Type
    keys: tuple[str, ...] = ()
    read: Callable[[Tree, Draft], Any] | None = None
    write: Callable[[Tree, Any, Draft], None] | None = None
    default: Any = None
    # An entry cannot exist without it, though `merged` and `deleted` may leave it out.
    needed: bool = False
    rows: Table | None = None
    # Only the features give it, so it is in no argument spec.
    private: bool = False


def is_unset(value: Any) -> bool:
    return value is None or value is False or value in ("", [], {})


def _without_unset(values: Values) -> Values:
    return {option: value for option, value in values.items() if value or (value is not None and not is_unset(value))}


def set_key(tree: Tree, key: str, value: Any) -> None:
    if is_unset(value):
        tree.pop(key, None)
    else:
        tree[key] = value


def stored(option: str, key: str, type: Type, default: Any = None, needed: bool = False, off: str = "") -> Field:
    """An option that is one pfSense field. `off` is the word, such as `none`, that the GUI saves for unset."""

    def read(tree: Tree, draft: Draft) -> Any:
        spelling = text(tree.get(key))
        return None if spelling in ("", off) else type.decode(spelling)

    def write(tree: Tree, value: Any, draft: Draft) -> None:
        set_key(tree, key, off if value is None else type.encode(value))

    return Field(option, type, (key,), read, write, default, needed)


def nested(option: str, path: str, table: Table) -> Field:
    """An option that is a list of rows, at a path such as `ha_servers/item` or `row`."""
    key, _slash, inner = path.partition("/")

    def read(tree: Tree, draft: Draft) -> list[Values]:
        return [table.read(row, draft) for row in rows(tree, path)]

    def write(tree: Tree, value: list[Values] | None, draft: Draft) -> None:
        before = {table.row_key(table.read(row, draft)): row for row in rows(tree, path)}
        after = [table.write(row, before.get(table.row_key(row), {}), draft) for row in value or []]
        set_key(tree, key, {inner: after} if inner and after else after)

    return Field(option, list_of_rows(table), (key,), read, write, rows=table)


def list_of_rows(table: Table) -> Type:
    def parse(value: Any) -> list[Values]:
        if not isinstance(value, (list, tuple)):
            raise Refusal("it must be a list of mappings")
        parsed = [table.parse(row) for row in value]
        names = [table.row_key(row) for row in parsed] if table.identity else []
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise Refusal(f"{twice} is listed twice; remove one")
        return parsed

    return Type({"type": "list", "elements": "dict", "options": table.spec()}, parse)


class Table:
    """`identity` names the options that must always be given. `on` allows `extra`, and spells a ticked box in it."""

    def __init__(self, *fields: Field, identity: Iterable[str] = (), on: str = "", reserved: Iterable[str] = ()):
        self.identity = tuple(identity)
        self.fields = {field.option: field for field in fields}
        self._on = on
        self._stored = [(field.option, field.read, field.write) for field in fields if field.read and field.write]
        self._reserved = frozenset(reserved).union(*(self.fields[option].keys for option in self.identity))
        self._modelled = self._reserved.union(_BOOKKEEPING, *(field.keys for field in fields))
        if on:
            self.fields[EXTRA] = Field(EXTRA, Type(MAPPING.spec, self._parse_extra))
        self._defaults = {option: field.default for option, field in self.fields.items()}
        self._nested = [(field.option, field.rows) for field in fields if field.rows]
        self._needed = [field.option for field in fields if field.needed]

    def spec(self) -> dict[str, Any]:
        """The argument spec. It has no defaults, which would make `merged` reset what nobody mentioned."""
        return {
            option: {**field.type.spec, **({"required": True} if option in self.identity else {})}
            for option, field in self.fields.items()
            if not field.private
        }

    def parse(self, given: Any) -> Values:
        """The options that were given, in their normal form."""
        values: Values = {}
        for option, value in MAPPING.parse(given).items():
            if option not in self.fields:
                raise Refusal(f"there is no option {shown(option)}; {suggest(str(option), self.spec())}")
            if value is not None:
                try:
                    values[option] = self.fields[option].type.parse(value)
                except Refusal as error:
                    raise Refusal(f"{option}: {error}") from None
        _require(values, self.identity)
        return values

    def complete(self, given: Values, base: Values | None = None) -> Values:
        """Every option of an entry: what was given over `base`, or over the defaults."""
        values = {**(self._defaults if base is None else base), **given}
        for option, table in self._nested:
            if option in given:
                values[option] = table._complete_rows(given[option], (base or {}).get(option, []))
        _require(values, self._needed)
        return _without_unset(values)

    def read(self, tree: Tree, draft: Draft) -> Values:
        values = {option: read(tree, draft) for option, read, _write in self._stored}
        if self._on:
            values[EXTRA] = {key: value for key, value in tree.items() if key not in self._modelled and value}
        return _without_unset(values)

    def write(self, values: Values, before: Tree, draft: Draft, mark: Callable[[Tree], None] | None = None) -> Tree:
        """A copy of `before` with these values. Only options that differ are written, so all else survives."""
        tree = dict(before)
        current = self.read(before, draft) if before else {}
        for option, _read, write in self._stored:
            # A backend's description is found by the marker beside it, so that must be there first.
            if mark and option == "description":
                mark(tree)
            if not before or values.get(option) != current.get(option):
                try:
                    write(tree, values.get(option), draft)
                except Refusal as error:
                    raise type(error)(f"{option}: {error}") from None
        for key, value in values.get(EXTRA, {}).items():
            if value is not None or tree.get(key):
                set_key(tree, key, value)
        return tree

    def row_key(self, values: Values) -> str:
        options = self.identity or [option for option in self.fields if option != EXTRA]
        return " ".join(str(values.get(option, "")) for option in options)

    def passed_through(self, values: Values) -> list[str]:
        """The fields set through `extra` that no option stands for, as `key` or `option:key`."""
        if EXTRA not in values and not self._nested:
            return []
        found = {key for key, value in values.get(EXTRA, {}).items() if value and key not in self._modelled}
        for option, table in self._nested:
            found.update(f"{option}:{key}" for row in values.get(option, []) for key in table.passed_through(row))
        return sorted(found)

    def withdraw(self, values: Values, passed: list[str]) -> Values:
        """The values, also removing each of the `passed` fields that they do not set."""
        if not passed:
            return values
        result = {**values, EXTRA: {**{key: None for key in passed if ":" not in key}, **values.get(EXTRA, {})}}
        for option, field in self.fields.items():
            if field.rows and option in values:
                inner = [key.partition(":")[2] for key in passed if key.startswith(f"{option}:")]
                result[option] = [field.rows.withdraw(row, inner) for row in values[option]]
        return result

    def _complete_rows(self, given: list[Values], base: list[Values]) -> list[Values]:
        if not self.identity:
            return [self.complete(row) for row in given]
        merged = {self.row_key(row): row for row in base}
        for row in given:
            merged[self.row_key(row)] = self.complete(row, merged.get(self.row_key(row)))
        return list(merged.values())

    def _parse_extra(self, value: Any) -> Tree:
        extra = {str(key): storable(str(key), inner, self._on) for key, inner in MAPPING.parse(value).items()}
        reserved = sorted(self._reserved.intersection(extra))
        if reserved:
            raise Refusal(f"the field {reserved[0]} holds the entry's name or its marker; use the option for it")
        return extra


def suggest(word: str, known: Iterable[str]) -> str:
    names = sorted(known)
    close = difflib.get_close_matches(word, names, n=1)
    return f"did you mean {close[0]}?" if close else f"use one of {', '.join(names) or '(there are none)'}"


def create_or_choose(word: str, known: Collection[str]) -> str:
    return f"create it, or {suggest(word, known)}" if known else "create it"


def _require(values: Mapping[str, Any], options: Iterable[str]) -> None:
    for option in options:
        if is_unset(values.get(option)):
            raise Refusal(f"{option} is missing or empty; give it a value")
