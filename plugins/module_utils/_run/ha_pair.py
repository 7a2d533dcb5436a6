# SPDX-License-Identifier: GPL-3.0-or-later
"""One task on an HA pair. Each node is written or confirmed, and one that is down is owed what it misses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._model.backlog import Missed, newest
from .._model.pairing import CatchUp
from .._model.request import Plan
from .._model.target import PairedTarget, Target
from .._planner.replay import backlog_of, catch_up_services
from .._planner.versions import differences, entries_of, portable_services, version_of
from .._schema.draft import Draft, Partner
from .._schema.errors import EdgeError, LoginRefused, ReplyLost, Unreachable
from . import engine
from .copying import Copying, lacking, warn_of_sync
from .node import Node
from .report import Result, failure
from .secondary import AsIfCopied, Copies, both_results, secondary_alone, together
from .task import Task

_PREFIX = "Secondary: "
_MAX_LOOKS = 4
_ONLY_PRIMARY = "The primary is in step, and the secondary is not. "


def warn_of_secondary(task: Task, plan: Plan) -> None:
    """For a run that was given one firewall."""
    catalog = task.origin.request.catalog
    uncopied = plan.services - catalog.copied_services(plan.draft)
    if uncopied and catalog.ha_role(plan.draft.original()) == "primary":
        titles = ", ".join(catalog.services[name].title for name in sorted(uncopied))
        task.warn(f"pfSense does not copy {titles} to this firewall's secondary. Give that in pfsense_secondary_url.")
    warn_of_sync(task, plan.draft, None, [], will_sync=bool(plan.draft.edits()))


def run_on_both(task: Task, primary: PairedTarget, secondary: PairedTarget, timeout: int) -> Result:
    """Raises EdgeError only before either node is touched."""
    request = task.origin.request
    if not request.writing_parts and not request.remove_scopes:
        return task.run(primary)[1]
    first = Node(primary, request)
    if first.error and not first.is_down:
        raise first.error
    return _Pair(task, first, Node(secondary, request), timeout).run()


class _Pair:
    def __init__(self, task: Task, primary: Node, secondary: Node, timeout: int) -> None:
        self._task, self._primary, self._secondary, self._timeout = task, primary, secondary, timeout
        self._request, self._catalog = task.origin.request, task.origin.request.catalog
        self._portable = portable_services(self._catalog)
        self._catch_up = CatchUp(replay=newest([*primary.backlog, *secondary.backlog]))
        # What has been done on the secondary, and why no more is.
        self._results: list[Result] = []
        self._error = secondary.error
        # The primary's config as this run leaves it, for as long as that node is up.
        self._lead: Draft | None = None

    def run(self) -> Result:
        if self._primary.error:
            return self._without_primary(self._primary.error, [])
        found = None if self._error else Draft(self._secondary.snapshot)
        partner = Partner(is_primary=False, config=found)
        try:
            preview = engine.preview(self._primary.target, self._task.origin, catch_up=self._catch_up, partner=partner)
        except EdgeError as error:
            if self._has_lost(self._primary, error):
                return self._without_primary(error, [])
            raise
        self._lead = preview.draft
        will_save = bool(preview.draft.edits() or (self._primary.backlog and found))
        warn_of_sync(self._task, preview.draft, found, self._secondary.backlog, will_save)
        services, copies = self._share_out(preview, found)
        # The sync that a write to the primary sets off would save over a write to the secondary made meanwhile.
        # But entries that need what only that sync brings must wait for it.
        written = [] if copies else self._write_secondary(services, copies)
        try:
            plan, result = self._task.run(
                self._primary.target,
                secondary_changed=any(one["changed"] for one in self._results),
                catch_up=self._catch_up_of_primary(services, is_secondary_done=not copies),
                partner=partner,
            )
        except EdgeError as error:
            if self._has_lost(self._primary, error):
                return self._without_primary(error, written)
            return self._failed_on_primary(error)
        self._lead = plan.draft
        self._confirm_secondary(plan)
        if copies:
            self._write_secondary(services, copies)
            result = self._clear_primarys_backlog(plan, result)
        if any(one["saved"] for one in (result, *self._results)):
            self._look_again(services)
        if self._error and self._primary.snapshot.facts.get("carp") == "BACKUP":
            result = self._unconfirmed(result)
        context = "On the secondary: " if self._request.check_mode else _ONLY_PRIMARY
        failed = failure(self._error, context, "secondary") if self._error else None
        return both_results(result, together(self._results), failed)

    def _unconfirmed(self, result: Result) -> Result:
        """Without the outcomes. The cluster would be told them, and the missing node may not bear them out."""
        return {key: value for key, value in result.items() if key not in self._catalog.composites}

    def _has_lost(self, node: Node, error: EdgeError) -> bool:
        return isinstance(error, (Unreachable, ReplyLost)) and node.has_gone_down()

    def _share_out(self, preview: Plan, found: Draft | None) -> tuple[frozenset[str], list[Copies]]:
        """The services to write to the secondary, and what pfSense must bring there first."""
        copied = self._catalog.copied_services(preview.draft)
        # In an uninstall, the secondary may still hold what the primary is rid of.
        concerned = set(self._catalog.services) if self._request.remove_scopes else set(preview.services)
        concerned |= catch_up_services(replace(self._request, catch_up=self._catch_up))
        services, copies = set(), []
        for name, service in self._catalog.services.items():
            if name in copied:
                if (items := service.only_copied or service.copied_first) and found and name in concerned:
                    copies.append(lacking(preview.draft, found, items, self._catalog, self._request.owner))
            elif items := service.only_copied:
                if name in preview.services:
                    remedy = "Turn that on under System > High Availability."
                    self._task.warn(f"Only pfSense can copy {items.noun}s to the secondary. {remedy}")
            elif name in concerned:
                services.add(name)
        # pfSense's copy of what these follow would come too late, and it reloads nothing for that.
        followed = {path for name in services for path in self._catalog.services[name].follows}
        services |= {name for name in concerned if not followed.isdisjoint(self._catalog.services[name].paths)}
        return frozenset(services), [awaited for awaited in copies if awaited.added]

    def _write_secondary(self, services: frozenset[str], copies: list[Copies]) -> list[Missed]:
        """Returns what it changed."""
        if self._error or not services:
            return []
        target: Target = self._secondary.target
        for awaited in copies if self._request.check_mode else ():
            target = AsIfCopied(target, awaited)
        # A backlog that is still there must not fall behind its own node.
        is_ahead = bool(self._secondary.backlog) and not copies
        catch_up = replace(self._catch_up, note=self._portable if is_ahead else frozenset())
        try:
            plan, result = self._run_on_secondary(self._task, target, services, catch_up)
        except EdgeError as error:
            self._error = error
            self._has_lost(self._secondary, error)
            return []
        self._results.append(result)
        return differences(plan.draft.original(), plan.draft, self._catalog, services & self._portable, engine.now())

    def _run_on_secondary(
        self, task: Task, target: Target, services: frozenset[str], catch_up: CatchUp
    ) -> tuple[Plan, Result]:
        partner = Partner(is_primary=True, config=self._lead)
        return task.run(
            target, _PREFIX, only_services=services, allow_secondary=True, catch_up=catch_up, partner=partner
        )

    def _look_again(self, services: frozenset[str]) -> None:
        """A sync that waited for our write saves the config that it loaded before. Any owner may have set one off.

        The primary may also have planned anew, or its sync may have freed an entry that was in use.
        """
        if self._error or not services:
            return
        quiet = replace(self._task, warn=lambda warning: None)
        # The same can happen to what a look has written.
        for _look in range(_MAX_LOOKS):
            try:
                plan, result = self._run_on_secondary(quiet, self._secondary.target, services, self._catch_up)
            except EdgeError as error:
                self._error = error
                return
            self._results += [result] if plan.changed else []
            if not result["saved"]:
                return
        self._task.warn(
            f"{_PREFIX}This run's change had to be made again {_MAX_LOOKS} times, so it may be gone once more. "
            "See Diagnostics > Backup & Restore > Config History there for what saves over it, and run again."
        )

    def _catch_up_of_primary(self, services: frozenset[str], is_secondary_done: bool) -> CatchUp:
        if self._primary.backlog and is_secondary_done and not self._error:
            return replace(self._catch_up, is_settled=self._primary.backlog.__contains__)
        # A backlog that stays must not fall behind its own node.
        if self._secondary.error or self._primary.backlog:
            return replace(self._catch_up, note=services & self._portable)
        return self._catch_up

    def _clear_primarys_backlog(self, plan: Plan, result: Result) -> Result:
        """For a secondary that was written after the primary."""
        if self._error or not self._primary.backlog:
            return result
        had, has = (backlog_of(draft, self._catalog) for draft in (plan.draft.original(), plan.draft))
        # What another run has added meanwhile stays.
        settled = [*self._primary.backlog, *(change for change in has if change not in had)]
        catch_up = CatchUp(is_settled=settled.__contains__)
        try:
            cleared, done = self._task.run(self._primary.target, parts=(), remove_scopes=frozenset(), catch_up=catch_up)
        except EdgeError as error:
            self._task.warn(f"The primary keeps its backlog until the next run. {error}")
            return result
        return {
            **result,
            **{key: result[key] or done[key] for key in ("changed", "saved")},
            "summary": [*result["summary"], *(f"* {setting}" for setting in cleared.settings)],
        }

    def _confirm_secondary(self, plan: Plan) -> None:
        copying = Copying(self._task, self._primary, self._secondary, plan, self._timeout)
        seen = {change.place: change for change in self._secondary.backlog}
        if self._error or not (copying.services or seen):
            return
        reached = entries_of(plan.draft, self._catalog, self._portable if seen else ())

        def is_settled(change: Missed) -> bool:
            """Another run, for which the primary is down, may have added to the backlog meanwhile."""
            earlier = seen.get(change.place)
            is_tried = earlier is not None and earlier.version == change.version
            return is_tried or version_of(reached.get(change.place)) == change.version

        try:
            self._results.append(copying.confirm(is_settled if seen else None))
        except EdgeError as error:
            self._error = error

    def _failed_on_primary(self, error: EdgeError) -> Result:
        changed = any(result["changed"] for result in self._results)
        failed = failure(error)
        if changed and not self._request.check_mode:
            failed = failure(error, "The secondary is changed, and the primary is not in step. ", "primary")
        refused = failed["login_refused"] or isinstance(self._error, LoginRefused)
        return {**failed, "changed": changed, "login_refused": refused}

    def _without_primary(self, outage: EdgeError, written: Sequence[Missed]) -> Result:
        """The secondary gets all that we can write, and keeps it in its backlog."""
        self._lead = None
        services = frozenset(name for name, service in self._catalog.services.items() if not service.only_copied)
        if not self._secondary.error:
            try:
                catch_up = replace(self._catch_up, note=self._portable, add=written)
                self._results.append(self._run_on_secondary(self._task, self._secondary.target, services, catch_up)[1])
                return self._unconfirmed(secondary_alone(together(self._results), outage, self._request.check_mode))
            except EdgeError as error:
                self._error = error
        other = failure(self._error or outage, node="secondary")
        message = f"Neither node is in step.\nThe primary: {outage}\nThe secondary: {other['msg']}"
        return {**other, "msg": message, "changed": any(result["changed"] for result in self._results)}
