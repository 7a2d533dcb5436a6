# SPDX-License-Identifier: GPL-3.0-or-later
"""Options that pfSense has no field for, kept as pieces of one of HAProxy's base64 pass-through texts."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ..._schema.draft import Draft
from ..._schema.fields import Field, set_key
from ..._schema.tree import Tree, from_base64, text, to_base64
from ..._schema.values import Type


class PassThrough:
    """Each piece is known by its pattern. What no pattern claims is the user's own text."""

    def __init__(self, key: str, separator: str) -> None:
        self.key, self.separator = key, separator
        self._patterns: dict[str, re.Pattern[str]] = {}

    def claim(self, pattern: str) -> re.Pattern[str]:
        return self._patterns.setdefault(pattern, re.compile(pattern, re.MULTILINE))

    def find(self, tree: Tree, pattern: re.Pattern[str]) -> list[str]:
        return pattern.findall(self._text(tree))

    def replace(self, tree: Tree, pattern: re.Pattern[str] | None, new: str) -> None:
        """Replaces one piece, or with None the user's text. Pieces keep a fixed order, ahead of that text."""
        old = self._text(tree)
        pieces = [
            new if known is pattern else self.separator.join(found[0] for found in known.finditer(old))
            for known in self._patterns.values()
        ]
        pieces.append(self._rest(tree) if pattern else new)
        set_key(tree, self.key, to_base64(self.separator.join(filter(None, pieces))))

    def option(
        self, option: str, type: Type, pattern: str, render: Callable[[Any], str], decode: Callable[[list[str]], Any]
    ) -> Field:
        claimed = self.claim(pattern)

        def read(tree: Tree, draft: Draft) -> Any:
            found = self.find(tree, claimed)
            return decode(found) if found else None

        def write(tree: Tree, value: Any, draft: Draft) -> None:
            self.replace(tree, claimed, "" if value is None else render(value))

        return Field(option, type, (self.key,), read, write)

    def rest(self, option: str, type: Type) -> Field:
        return Field(
            option,
            type,
            (self.key,),
            lambda tree, draft: self._rest(tree),
            lambda tree, value, draft: self.replace(tree, None, value or ""),
        )

    def _text(self, tree: Tree) -> str:
        return from_base64(text(tree.get(self.key))).replace("\r", "")

    def _rest(self, tree: Tree) -> str:
        rest = self._text(tree)
        for pattern in self._patterns.values():
            rest = pattern.sub("", rest)
        return "\n".join(line.rstrip() for line in rest.strip().splitlines() if line.strip())
