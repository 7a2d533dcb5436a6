# SPDX-License-Identifier: GPL-3.0-or-later
"""A plan in words: the module's result, its diff and the summary. No secret gets past this file."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .._model.kind import Entry
from .._model.request import Change, Plan, Request, Skip
from .._model.target import Receipt
from .._schema.draft import Draft
from .._schema.errors import EdgeError, LoginRefused
from .._schema.secrets import masked
from .._schema.values import first_few

Result = dict[str, Any]
_SIGNS = {"added": "+", "changed": "~", "removed": "-"}
_SKIP_KEYS = ("cause", "reason", "source", "name", "scope")
_SUMMARY_LINES = 25
_QUIET_CAUSES = ("ignored",)


def result(plan: Plan, receipt: Receipt, request: Request, live: bool) -> Result:
    actions = Counter(change.action for change in plan.changes)
    counts = {**{action: actions[action] for action in _SIGNS}, "skipped": len(plan.skipped)}
    details = {name: status.details for name, status in plan.draft.snapshot.services.items()} | receipt.details
    failed = {"failed": True, "msg": "\n".join(plan.failures), "login_refused": False} if plan.failures else {}
    return {
        **failed,
        "changed": plan.changed,
        "counts": counts,
        "changes": [_change_record(change) for change in plan.changes],
        "skips": [{key: getattr(skip, key) for key in _SKIP_KEYS} for skip in plan.skipped],
        "services": {name: apply.how for name, apply in plan.applies.items()} if live else {},
        "reload_reasons": _reload_reasons(plan) if live else {},
        "sessions": [session for found in details.values() for session in found.get("sessions", [])],
        "saved": bool(plan.draft.edits()) and not request.check_mode,
        "checked_by_daemons": live,
        **{name: outcome for name, outcome in plan.outcomes.items() if outcome},
        "summary": _summary(plan, counts, request, live),
    }


def failure(error: EdgeError, context: str = "", node: str = "") -> Result:
    """`node` names the one of an HA pair that the error speaks of."""
    message = context + error.text(error.outcome(node))
    return {"failed": True, "changed": False, "msg": message, "login_refused": isinstance(error, LoginRefused)}


def gathered(plan: Plan) -> dict[str, Any]:
    return {name: masked(entries) for name, entries in plan.gathered.items()}


def warnings(plan: Plan, receipt: Receipt) -> list[str]:
    return [*plan.warnings, *receipt.warnings, *skip_warnings(plan)]


def skip_warnings(plan: Plan) -> list[str]:
    skips = [f"Skipped {skip}" for skip in _each_pending_once(plan.skipped) if skip.cause not in _QUIET_CAUSES]
    return _first(skips, "skipped; see skips in the result")


def pending_warnings(plan: Plan) -> set[str]:
    """Those of `skip_warnings` that ask nothing of the operator."""
    return {f"Skipped {skip}" for skip in _each_pending_once(plan.skipped) if skip.cause == "pending"}


def diff(plan: Plan, prefix: str) -> list[dict[str, str]]:
    parts = []
    for change in plan.changes:
        header = prefix + _title(change) + (f" ({change.entry.source})" if change.entry.source else "")
        before, after = _entry_text(change.before), _entry_text(change.after)
        if before == after:
            after += "# a hidden value changes\n"
        parts.append({"before_header": header, "after_header": header, "before": before, "after": after})
    if plan.settings:
        lines = "".join(f"{setting}\n" for setting in plan.settings)
        header = f"{prefix}settings"
        parts.append({"before_header": header, "after_header": header, "before": "", "after": lines})
    return parts


def _change_record(change: Change) -> dict[str, str]:
    return {
        "action": change.action,
        "kind": change.kind.name,
        "scope": change.scope,
        "name": change.kind.label_of(change.entry.values),
        "source": change.entry.source,
    }


def _summary(plan: Plan, counts: dict[str, int], request: Request, live: bool) -> list[str]:
    totals = ", ".join(f"{count} {word}" for word, count in counts.items())
    lines = [f"Owner {request.owner}: {totals}." + (" Check mode: nothing was written." if request.check_mode else "")]
    lines += _first(change_lines(plan), "changes; --diff shows each")
    lines += [f"* {setting}" for setting in plan.settings]
    skips = sorted(_each_pending_once(plan.skipped), key=lambda skip: skip.cause in _QUIET_CAUSES)
    lines += _first([f"! {skip}" for skip in skips], "skipped; -v shows each")
    if not live:
        return [*lines, "The target is a file: no daemon has checked or applied it."]
    services = request.catalog.services
    lines += [f"{services[name].title} needs a reload, as {reason}." for name, reason in _reload_reasons(plan).items()]
    touched = "; ".join(f"{services[name].title} {apply.how}" for name, apply in plan.applies.items())
    return [*lines, f"Services: {touched or 'none touched'}."]


def _each_pending_once(skips: list[Skip]) -> Iterator[Skip]:
    """An object that waits for its address does so in each feature, and for each of its names."""
    pending: dict[str, list[Skip]] = {}
    for skip in skips:
        if skip.cause == "pending" and skip.source:
            pending.setdefault(skip.source, []).append(skip)
        else:
            yield skip
    for own in pending.values():
        names = list(dict.fromkeys(filter(None, (skip.name for skip in own))))
        listed = first_few(names, 3)
        yield replace(own[0], name=listed, reason="; ".join(list(dict.fromkeys(skip.reason for skip in own))[:3]))


def change_lines(plan: Plan) -> list[str]:
    return [_change_line(change, plan.draft) for change in plan.changes]


def _reload_reasons(plan: Plan) -> dict[str, str]:
    return {name: apply.reason for name, apply in plan.applies.items() if apply.reason}


def _first(lines: list[str], rest: str) -> list[str]:
    # Two features may skip one object for one reason.
    lines = list(dict.fromkeys(lines))
    more = len(lines) - _SUMMARY_LINES
    return lines if more <= 0 else [*lines[:_SUMMARY_LINES], f"... and {more} more {rest}"]


def _title(change: Change) -> str:
    return f"{change.kind.noun} {change.kind.label_of(change.entry.values)}"


def _change_line(change: Change, draft: Draft) -> str:
    what = change.kind.brief(change.entry.values)
    if change.before and change.after:
        old, new = change.before.values, change.after.values
        if change.kind.brief(old) != what:
            what = f"{what}, was {change.kind.brief(old)}"
        else:
            changed, removed = sorted(one for one in new if old.get(one) != new[one]), sorted(old.keys() - new.keys())
            said = (f"{word} {', '.join(options)}" for word, options in (("new", changed), ("no", removed)) if options)
            what = "; ".join(said) or "new marker"
    elif change.after:
        what += change.kind.context(change.after.values, draft)
    source = f" ({change.entry.source})" if change.entry.source else ""
    return f"{_SIGNS[change.action]} {_title(change)}: {what}{source}"


def _entry_text(entry: Entry | None) -> str:
    if not entry:
        return ""
    lines = []
    for option, value in sorted(masked(entry.values).items()):
        if isinstance(value, list) and isinstance(value[0], dict):
            lines += [f"{option}:", *(f"  - {json.dumps(row, sort_keys=True)}" for row in value)]
        elif isinstance(value, str) and "\n" in value:
            lines += [f"{option}: |", *(f"  {line}" for line in value.splitlines())]
        else:
            lines.append(f"{option}: {value if isinstance(value, str) else json.dumps(value, sort_keys=True)}")
    if entry.marker:
        cluster = f", cluster @{entry.marker.cluster}" if entry.marker.cluster else ""
        lines.append(f"# {entry.holder}{cluster}")
    return "".join(f"{line}\n" for line in lines)
