# SPDX-License-Identifier: GPL-3.0-or-later
"""What the operator has disabled stays disabled. An entry that a run disables says so in its marker."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .._schema.fields import EXTRA, Values
from .._schema.tree import Tree
from .marker import Marker

_NOTE = "off"
# Among an entry's values on their way to the storage: what the note is to say, if the entry ends up disabled.
_REASON = "_switch"
_ASKED, _WITH_PARENT = "asked", "parent"


@dataclass(frozen=True)
class Switch:
    """An option with its two values, and the pfSense field behind it."""

    noun: str
    option: str
    on: object
    off: object
    key: str
    is_off: Callable[[Tree], bool]
    marker: Callable[[Tree], Marker | None]

    def is_operators(self, saved: Tree) -> bool:
        """Whether the entry is disabled, and not by a run."""
        return bool(saved) and self.is_off(saved) and not self._reason(saved)

    def asks_off(self, given: Values) -> bool:
        extra = given.get(EXTRA, {})
        if self.key in extra:
            return self.is_off({self.key: extra[self.key]} if extra[self.key] else {})
        return bool(given.get(self.option) == self.off)

    def respect(self, name: str, given: Values, saved: Tree, warnings: list[str], disabled_parent: str = "") -> Values:
        """The options to store. Only the option itself, given in so many words, overrules the operator."""
        insists = given.get(self.option) == self.on
        if self.is_operators(saved) and not insists:
            if not self.asks_off(given):
                warnings.append(
                    f"The {self.noun} {name} was disabled on the firewall, and stays disabled. Enable it in the GUI "
                    "when it is wanted again."
                )
            return self._with(given, self.off)
        if self.asks_off(given):
            return {**given, _REASON: _ASKED}
        reason = self._reason(saved)
        if disabled_parent and not insists:
            warnings.append(f"The {self.noun} {name} is disabled for as long as its parent {disabled_parent} is.")
            return {**self._with(given, self.off), _REASON: reason or _WITH_PARENT}
        if reason == _WITH_PARENT:
            given = {self.option: self.on, **given}
        return {**given, _REASON: reason} if reason else given

    def noted(self, marker: Marker, values: Values, tree: Tree) -> Marker:
        """The marker for a tree that was written from these values."""
        if _REASON not in values:
            return marker
        return marker.with_note(_NOTE, [values[_REASON]] if self.is_off(tree) else [])

    def _reason(self, saved: Tree) -> str:
        marker = self.marker(saved)
        return "".join(marker.note(_NOTE)) if marker else ""

    def _with(self, given: Values, value: object) -> Values:
        values = {**given, self.option: value}
        if self.key in given.get(EXTRA, {}):
            values[EXTRA] = {key: inner for key, inner in given[EXTRA].items() if key != self.key}
        return values
