# SPDX-License-Identifier: GPL-3.0-or-later
"""What a change does to the sessions that exist, said before it is made."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..._model.kind import Entry
from ..._schema.draft import Status
from ..._schema.fields import Values
from ..._schema.values import first_few
from .peers import is_group

_LISTED = 10


@dataclass(frozen=True)
class Effects:
    """The options of one daemon, by what a reload with a new value does to a session that is up."""

    title: str
    resetting: tuple[str, ...]
    # These are settled when a session opens.
    waiting: tuple[str, ...]
    filtering: tuple[str, ...]
    reset_command: str


def _in_force(entries: Sequence[Entry]) -> dict[str, tuple[Entry, Values]]:
    """Each neighbour, with the values that it has itself or from its group."""
    known = {entry.key: entry.values for entry in entries}
    return {
        entry.key: (entry, {**known.get(entry.values.get("peer_group", ""), {}), **entry.values})
        for entry in entries
        if entry.values.get("peer_group") or not is_group(entry.key)
    }


def _listed(entries: Sequence[Entry]) -> str:
    by_holder: dict[str, list[str]] = {}
    for entry in entries:
        by_holder.setdefault(f"owner {entry.marker.owner}" if entry.marker else "the operator's", []).append(entry.key)
    return "; ".join(f"{first_few(keys, _LISTED)} ({holder})" for holder, keys in by_holder.items())


def warnings(
    effects: Effects, before: Sequence[Entry], after: Sequence[Entry], owner: str, status: Status
) -> Iterator[str]:
    """Only the owner's own sessions are known to be up or down. Those of others are always named."""
    down = {session["peer"] for session in status.details.get("sessions", []) if session["state"] != "Established"}
    earlier, hold_times = _in_force(before), dict(status.details.get("hold_times") or {})
    reset: dict[str, list[Entry]] = {}
    waiting: dict[str, list[Entry]] = {}
    filtered: dict[str, list[Entry]] = {}
    for key, (entry, values) in _in_force(after).items():
        is_own = bool(entry.marker and entry.marker.is_of(owner))
        if key not in earlier or (is_own and (key in down or status.state not in ("running", ""))):
            continue
        changed = {
            option for option in {*values, *earlier[key][1]} if values.get(option) != earlier[key][1].get(option)
        }
        resetting = changed.intersection(effects.resetting)
        # The lower of the two sides' hold times counts, so a higher one than ours dates from an earlier setting.
        is_behind = isinstance(values.get("hold_time"), int) and hold_times.get(key, 0) > values["hold_time"]
        unsettled = changed.intersection(effects.waiting) | ({"hold_time"} if is_behind else set())
        for found, options in (
            (reset, resetting),
            (waiting, set() if resetting else unsettled),
            (filtered, set() if is_own else changed.intersection(effects.filtering)),
        ):
            if options:
                found.setdefault(", ".join(sorted(options)), []).append(entry)
    for options_text, entries in reset.items():
        yield (
            f"The new {options_text} resets the BGP sessions with {_listed(entries)}. Each comes back only if its "
            "speaker's settings agree."
        )
    for options_text, entries in waiting.items():
        yield (
            f"The BGP sessions with {_listed(entries)} have yet to take up the new {options_text}: {effects.title} "
            f"leaves a live session as it is. Once its speaker agrees, reset each with `{effects.reset_command}`, "
            "which withdraws its routes until it is back."
        )
    for options_text, entries in filtered.items():
        yield f"The new {options_text} also changes which routes pass to or from {_listed(entries)}."
