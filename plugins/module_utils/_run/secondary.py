# SPDX-License-Identifier: GPL-3.0-or-later
"""The secondary of an HA pair: as check mode sees it, and its share of a result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from .._model.kind import CopiedItems, Service
from .._model.request import Plan, Request
from .._model.target import Receipt, Target
from .._schema.draft import Draft, Snapshot
from .._schema.errors import EdgeError
from .._schema.tree import Tree
from .report import Result


@dataclass(frozen=True)
class Copies:
    items: CopiedItems
    added: Mapping[str, Tree]

    def absent_from(self, snapshot: Snapshot) -> list[str]:
        return sorted(self.added.keys() - set(map(self.items.key, Draft(snapshot).rows(self.items.path))))


class AsIfCopied:
    """In check mode pfSense copies nothing, so the items are taken as copied."""

    def __init__(self, target: Target, copies: Copies) -> None:
        self.live = target.live
        self._target, self._copies, self._path = target, copies, copies.items.path
        self._found = Snapshot({})

    def read(self, services: Sequence[Service], owner: str) -> Snapshot:
        self._found = found = self._target.read(services, owner)
        absent = [self._copies.added[key] for key in self._copies.absent_from(found)]
        return replace(found, values={**found.values, self._path: [*Draft(found).rows(self._path), *absent]})

    def commit(self, plan: Plan, request: Request) -> Receipt:
        # The firewall's own checks must see the copies too, so they go along as an edit.
        draft = Draft(self._found)
        for path in (self._path, *(edit.path for edit in plan.draft.edits())):
            draft.put(path, plan.draft.get(path))
        return self._target.commit(replace(plan, draft=draft), request)


def together(results: Sequence[Result]) -> Result:
    """Those of several plans for one node."""
    joined: Result = {}
    for result in results:
        for key, value in result.items():
            known = joined.get(key)
            if known is None:
                joined[key] = value
            elif key == "counts":
                joined[key] = {name: count + value[name] for name, count in known.items()}
            elif isinstance(value, list):
                joined[key] = known + [item for item in value if key == "summary" or item not in known]
            else:
                joined[key] = {**known, **value} if isinstance(value, dict) else known or value
    return joined


def both_results(primary: Result, secondary: Result, failed: Result | None) -> Result:
    """`failed` says why the secondary is not in step. `secondary` is empty if nothing was done there."""
    messages = [primary["msg"]] if primary.get("failed") else []
    if secondary.get("failed") and secondary["msg"] not in messages:
        messages.append(f"On the secondary: {secondary['msg']}")
    messages += [failed["msg"]] if failed else []
    diffs = {"diff": primary["diff"] + secondary.pop("diff", [])} if "diff" in primary else {}
    return {
        **primary,
        **diffs,
        **(failed or {}),
        **({"failed": True, "msg": "\n".join(messages)} if messages else {}),
        "changed": primary["changed"] or secondary.get("changed", False),
        "summary": [*primary["summary"], *(f"Secondary: {line}" for line in secondary.get("summary", []))],
        **({"secondary": secondary} if secondary else {}),
    }


def secondary_alone(secondary: Result, outage: EdgeError, check_mode: bool) -> Result:
    """With the primary down, the secondary's values stand for the pair."""
    context = "On the primary: " if check_mode else "The secondary is in step, and the primary is not. "
    messages = [context + outage.text(), *([secondary["msg"]] if secondary.get("failed") else [])]
    return {
        **secondary,
        "failed": True,
        "login_refused": False,
        "msg": "\n".join(messages),
        "summary": [f"Secondary: {line}" for line in secondary["summary"]],
        "secondary": {key: value for key, value in secondary.items() if key != "diff"},
    }
