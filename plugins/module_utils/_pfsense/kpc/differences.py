# SPDX-License-Identifier: GPL-3.0-or-later
"""All that clients would notice of an adoption.

It compares the config as found with the config as planned, and knows no cause. So it also names a difference that
nobody has foreseen.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.kind import Entry
from ..._model.request import Change, Plan
from .answers import changed_answers
from .entries import has_kpc_text
from .routing import changed_routing


def differences(plan: Plan) -> list[str]:
    taken = [change for change in plan.changes if change.before and not change.before.marker]
    if not taken:
        return []
    return [*changed_answers(plan.draft), *changed_routing(plan.draft), *_changed_entries(taken)]


def _changed_entries(taken: list[Change]) -> Iterator[str]:
    """Declared backends and frontends, and peers. Values are left to the diff, which hides the secret ones."""
    for change in taken:
        before, after = change.before, change.after
        if not before or has_kpc_text(before):
            continue
        what = f"{change.kind.noun} {change.kind.label_of(before.values)}"
        if not after:
            yield f"Adoption removes the {what}."
            continue
        old, new = _options(before), _options(after)
        if options := sorted(option for option in {*old, *new} if old.get(option) != new.get(option)):
            yield f"Adoption changes the {what}, in its {', '.join(options)}. --diff shows how."


def _options(entry: Entry) -> dict[str, object]:
    options = {option: value for option, value in entry.values.items() if option != "description"}
    if "servers" in options:
        options["servers"] = sorted(options["servers"], key=lambda server: server.get("name", ""))
    return options
