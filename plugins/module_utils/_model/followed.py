# SPDX-License-Identifier: GPL-3.0-or-later
"""Where an entry follows addresses in the cluster. A kind that says so has their flapping damped."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from .._schema.draft import Draft
from .._schema.fields import Field, Values
from .._schema.values import WORDS, list_of

# The addresses at each place of an entry, such as a server of a backend.
Places = Mapping[str, tuple[str, ...]]
# The marker's note of the times at which the entry moved.
MOVED = "moved"
# For a kind's options: the addresses that a person has written down. A move to them is never held.
PINNED = Field("pinned", list_of(WORDS), private=True)


@dataclass(frozen=True)
class Followed:
    """An entry moves when one of its places gets another address. A place that comes or goes is no move."""

    read: Callable[[Values], Places]
    # The values, with these addresses at these places.
    write: Callable[[Values, Places], Values]
    # Given a saved entry's values: those of its addresses that the daemon finds dead.
    dead: Callable[[Values, Draft], Collection[str]] = lambda values, draft: ()
    # Whether the address is the entry's key, so that a move replaces one entry of an object by another.
    is_key: bool = False


def in_option(option: str) -> Followed:
    """For an option that is one address, or a list that changes as a whole."""

    def read(values: Values) -> Places:
        found = values.get(option)
        return {option: (found,) if isinstance(found, str) else tuple(found)} if found else {}

    def write(values: Values, places: Places) -> Values:
        return {**values, option: places[option][0] if isinstance(values[option], str) else list(places[option])}

    return Followed(read, write)


def in_rows(option: str, name: str, address: str) -> Followed:
    """For an option that lists rows, each with a name and an address."""

    def read(values: Values) -> Places:
        return {row[name]: (row[address],) for row in values.get(option, []) if row.get(name) and row.get(address)}

    def write(values: Values, places: Places) -> Values:
        rows = [{**row, address: places[row[name]][0]} if row.get(name) in places else row for row in values[option]]
        return {**values, option: rows}

    return Followed(read, write)
