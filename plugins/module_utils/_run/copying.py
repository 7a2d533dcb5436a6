# SPDX-License-Identifier: GPL-3.0-or-later
"""What pfSense's own sync is to bring to the secondary: waits for it, confirms it, and repairs what has not come."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from .._model.backlog import Missed
from .._model.catalog import Catalog
from .._model.kind import CopiedItems
from .._model.pairing import CatchUp
from .._model.request import Plan
from .._planner.versions import differences, portable_services
from .._schema.draft import Draft
from .._schema.errors import Aborted, EdgeError, LoginRefused
from .._schema.values import first_few
from . import engine
from .node import Node
from .report import Result
from .secondary import Copies
from .task import Task

_POLL_SECONDS, _LONGEST_POLL = 0.2, 2
_CHECK_SYNC = "Check the sync under System > High Availability, and the primary's notices"


def some(names: Collection[str]) -> str:
    listed = sorted(set(names))
    return first_few(listed, 3)


def lacking(source: Draft, other: Draft, items: CopiedItems, catalog: Catalog, owner: str) -> Copies:
    """The owner's items that pfSense would bring from the one config to the other."""
    # `other` may be a plan's draft, whose own edits are no difference.
    synced = Draft(replace(other.snapshot, values={**other.snapshot.values, items.path: other.rows(items.path)}))
    synced.put(items.path, source.rows(items.path))
    kinds = (kind for kind in catalog.kinds.values() if items in (kind.service.only_copied, kind.service.copied_first))
    entries = (entry for kind in kinds for entry in kind.storage.load(source))
    own = {items.key(entry.stored) for entry in entries if entry.marker and entry.marker.is_of(owner)}
    return Copies(items, {key: tree for key, tree in items.added(synced).items() if key in own})


@dataclass(frozen=True)
class _Gap:
    """Where the secondary differs from the primary: in what we can write, and in what only pfSense can."""

    changes: list[Missed]
    items: list[str]

    @property
    def names(self) -> list[str]:
        return [*self.items, *(change.label for change in self.changes)]


class Copying:
    """For the services that pfSense copies, once the primary has carried out `plan`."""

    def __init__(self, task: Task, primary: Node, secondary: Node, plan: Plan, timeout: int) -> None:
        self._task, self._primary, self._secondary, self._timeout = task, primary, secondary, timeout
        self._request = request = task.origin.request
        self._catalog, self._plan, self._expected = request.catalog, plan, plan.draft
        copied = self._catalog.copied_services(plan.draft)
        self.services = frozenset(copied if request.remove_scopes else copied & plan.services)
        self._portable = self.services & portable_services(self._catalog)

    def confirm(self, is_settled: Callable[[Missed], bool] | None) -> Result:
        """Raises EdgeError unless the secondary ends up with the owner's entries. Also tidies its backlog."""
        is_under_way = bool(self._plan.draft.edits())
        if is_under_way and self._request.check_mode:
            return self._run([], is_settled)[1]
        gap = self._await(self._timeout if is_under_way else 0)
        if gap.names and not self._request.check_mode:
            # A newer run may have changed both nodes since.
            self._expected = self._primary.read()
            gap = self._gap(self._secondary.read())
        if not gap.names:
            return self._run([], is_settled)[1]
        if is_under_way:
            if gap.items:
                raise self._not_copied(gap)
            self._task.warn(
                f"pfSense has not copied {some(gap.names)} to the secondary within {self._timeout} seconds, so this "
                f"run writes it there. {_CHECK_SYNC}."
            )
        repaired, cause = None, None
        if not gap.items:
            try:
                plan, repaired = self._run(gap.changes, is_settled)
                if not (gap := self._gap(plan.draft)).names:
                    return repaired
            except LoginRefused:
                raise
            except EdgeError as error:
                cause = error
        if is_under_way or self._sync_again(gap).names:
            raise self._not_copied(gap, cause)
        result = self._run([], is_settled)[1]
        line = f"* had pfSense copy the primary's settings again, for {some(gap.names)}"
        return {**(repaired or result), "changed": True, "summary": [*(repaired or result)["summary"], line]}

    def _gap(self, found: Draft) -> _Gap:
        owner, expected = self._request.owner, self._expected
        changes = differences(found, expected, self._catalog, self._portable, engine.now())
        lost = differences(expected, found, self._catalog, self._portable, engine.now()) if changes else []
        # A name that changed hands needs its new holder's entries, and those need what is stored beside them.
        labels = {(change.kind, change.label) for change in (*changes, *lost) if change.owner == owner}
        owners = {"", owner, *(change.owner for change in changes if (change.kind, change.label) in labels)}
        own = [
            change
            for change in changes
            if (change.kind, change.label) in labels
            or (change.kind not in self._catalog.kinds and change.owner in owners)
        ]
        lists = filter(None, (self._catalog.services[name].only_copied for name in self.services))
        items = [
            f"the {items.noun} {key}"
            for items in lists
            for source, other in ((expected, found), (found, expected))
            for key in lacking(source, other, items, self._catalog, owner).added
        ]
        return _Gap(own, items)

    def _await(self, seconds: float) -> _Gap:
        deadline, pause = time.monotonic() + seconds, _POLL_SECONDS
        found = self._secondary.read() if seconds and self.services else Draft(self._secondary.snapshot)
        while (gap := self._gap(found)).names and time.monotonic() < deadline:
            time.sleep(pause)
            found, pause = self._secondary.read(), min(pause * 1.5, _LONGEST_POLL)
        return gap

    def _sync_again(self, gap: _Gap) -> _Gap:
        found = Draft(self._secondary.snapshot)
        warn_of_sync(self._task, self._expected, found, self._secondary.backlog, will_sync=True)
        if self._request.check_mode:
            return _Gap([], [])
        self._primary.target.request_sync()
        return self._await(self._timeout)

    def _run(self, changes: list[Missed], is_settled: Callable[[Missed], bool] | None) -> tuple[Plan, Result]:
        """Makes these changes, and holds the daemons to their saved config."""
        prefix, said = "Secondary: ", {f"Secondary: {warning}" for warning in self._plan.warnings}

        def warn(warning: str) -> None:
            if warning not in said:
                self._task.warn(warning)

        # What the primary's plan has enabled or installed is not on the secondary in check mode.
        strict = self._request.strict and not (self._request.check_mode and self._plan.draft.edits())
        catch_up = CatchUp(changes, confirm=self._portable & self._plan.services, is_settled=is_settled)
        plan, result = replace(self._task, warn=warn).run(
            self._secondary.target,
            prefix,
            parts=(),
            remove_scopes=frozenset(),
            only_services=self._portable,
            allow_secondary=True,
            strict=strict,
            catch_up=catch_up,
        )
        if not plan.changed:
            titles = ", ".join(self._catalog.services[name].title for name in sorted(self.services))
            is_coming = self._request.check_mode and self._plan.draft.edits()
            line = f"pfSense will copy {titles}." if is_coming else f"Confirmed what pfSense copies: {titles}."
            result["summary"] = [line] if titles else []
        return plan, result

    def _not_copied(self, gap: _Gap, cause: EdgeError | None = None) -> EdgeError:
        return EdgeError(
            f"pfSense has not copied {some(gap.names)} to it within {self._timeout} seconds.",
            f"{_CHECK_SYNC}, and run again." + (f"\nWriting it there failed too: {cause.text()}" if cause else ""),
        )


def warn_of_sync(task: Task, primary: Draft, secondary: Draft | None, backlog: list[Missed], will_sync: bool) -> None:
    """Says what pfSense's sync of this draft restarts, and what of other owners it undoes."""
    request, catalog = task.origin.request, task.origin.request.catalog
    if will_sync and catalog.ha_role(primary.original()) == "primary":
        for warning in catalog.pairing.sync_disruptions(primary, secondary):
            task.warn(warning)
    # A secondary that was saved after its primary may hold what no backlog tells of.
    may_be_ahead = will_sync and secondary and secondary.snapshot.age < primary.snapshot.age - 1
    if not secondary or not (backlog or may_be_ahead):
        return
    services = catalog.copied_services(primary) & portable_services(catalog)
    others = [
        change
        for change in differences(primary, secondary, catalog, services, engine.now())
        if change.owner not in ("", request.owner) and change.label not in request.take_over
    ]
    noted = {(change.place, change.version) for change in backlog}
    newer = [change for change in others if (change.place, change.version) in noted]
    unchanged = differences(primary.original(), secondary, catalog, services, engine.now()) if may_be_ahead else []
    places = {change.place for change in unchanged}
    if not (undone := newer or [change for change in others if change.place in places]):
        return
    names, owners = some([change.label for change in undone]), ", ".join(sorted({change.owner for change in undone}))
    message = (
        f"pfSense's sync will undo on the secondary what the primary does not have: {names}. "
        f"Run a sync for each of its owners: {owners}."
    )
    if newer and request.strict:
        raise Aborted(message, "Strict mode (pfsense_strict, module option strict) lets no other owner go first.")
    task.warn(message)
