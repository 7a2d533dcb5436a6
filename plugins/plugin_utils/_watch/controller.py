# SPDX-License-Identifier: GPL-3.0-or-later
"""Serves one cluster until it is stopped: decides when to sync, and reports on each sync."""

from __future__ import annotations

import logging
import os
import threading
import time
from contextlib import suppress
from dataclasses import replace

from ...module_utils._schema.errors import EdgeError
from .._features.services import SERVICES
from .._feedback.metrics import Metrics, record_in_file
from .._feedback.trace import Trace
from .._gather.play import Play
from .._gather.settings import enabled_features, ignored_variables, require_a_feature, settings_of
from .._kube.client.cluster import ClusterReader
from .._kube.opening import connect
from .._variables.watch import VARIABLES
from .announcer import Announcer
from .cache import Cache
from .journal import Journal
from .lease import Lease
from .logins import Logins, login_of
from .pacing import Outcome, Pacer, WriteBudget
from .syncer import Syncer

# A change is synced once no other has followed for so many seconds, or after the second number.
_SETTLE, _MAX_WAIT = 0.05, 2
_LONGEST_RETRY = 60
_BUSY_TICK, _IDLE_TICK = 0.01, 0.5


class Controller:
    """Making one evaluates the variables, and raises EdgeError for a faulty one."""

    def __init__(self, play: Play, logins: Logins, metrics: Metrics, check_mode: bool, log: logging.Logger) -> None:
        play.require_owner()
        features = require_a_feature(enabled_features(play, None))
        self._settings = settings = play.read("pfsense_watch", VARIABLES)
        play.settings.update({feature.name: settings_of(play, feature) for feature in features})
        play.variables_of(SERVICES)
        for warning in (*play.warnings, *(f"{found}. {remedy}" for found, remedy in ignored_variables(play))):
            log.warning("%s", warning)
        self._play, self._logins, self._check_mode, self._log = play, logins, check_mode, log
        self._metrics, self._journal = metrics.of(play), Journal(log)
        self._cache = Cache(lambda: connect(play.access, os.environ), self._note, log)
        self._syncer = Syncer(play, features, self._cache, logins, check_mode, self._may_work)
        self._budget = WriteBudget(settings["writes_per_minute"])
        self._lease = None
        if settings["lease"] and not check_mode:
            seconds = settings["lease_seconds"]
            access = replace(play.access, timeout=min(play.access.timeout, seconds / 3))
            self._lease = Lease(settings["lease"], seconds, lambda: ClusterReader(connect(access, os.environ)), log)
        self._announcer: Announcer | None = None
        self._pacer: Pacer | None = None
        self._news, self._lock = threading.Event(), threading.Lock()
        self._is_stopping = self._is_in_step = False

    @property
    def is_ready(self) -> bool:
        return self._is_in_step or bool(self._lease and self._lease.is_anothers)

    def stop(self) -> None:
        """A transaction that has begun is finished."""
        self._is_stopping = True
        if not self._syncer.is_transacting:
            self._cache.close()
        self._news.set()

    def run(self) -> None:
        done = threading.Event()
        keepers = [threading.Thread(target=self._lease.keep, args=(done, self._news.set))] if self._lease else []
        for keeper in keepers:
            keeper.start()
        try:
            while not self._is_stopping:
                self._turn()
                self._news.wait(_BUSY_TICK if self._pacer and self._pacer.has_changes else _IDLE_TICK)
                self._news.clear()
        finally:
            self._stand_by()
            done.set()
            for keeper in keepers:
                keeper.join()

    def _note(self, changed: set[str]) -> None:
        with self._lock:
            if changed and self._pacer:
                self._pacer.note(changed, time.monotonic())
                self._news.set()

    def _may_work(self) -> bool:
        return not self._is_stopping and (not self._lease or self._lease.is_held)

    def _turn(self) -> None:
        is_leader = self._may_work()
        self._metrics.set("leader", is_leader)
        if not is_leader or self._is_locked_out():
            self._stand_by()
            return
        now = time.monotonic()
        with self._lock:
            times = _SETTLE, _MAX_WAIT, self._settings["resync"], self._settings["retry"], _LONGEST_RETRY
            pacer = self._pacer = self._pacer or Pacer(*times)
            start = pacer.start(now) if self._budget.allows(now) else None
        if start:
            if start.reason != "change" or now - self._syncer.asked_at > self._settings["resync"]:
                self._syncer.forget()
            self._sync(pacer)
            self._follow_up()

    def _sync(self, pacer: Pacer) -> None:
        asked_before = self._syncer.asked_at
        trace = self._syncer.sync()
        if trace and (trace.reached_the_engine or not self._is_stopping):
            self._report(trace, self._syncer.asked_at > asked_before)
            self._budget.spend(_writes(trace), time.monotonic())
        with self._lock:
            # A sync that needed no request does not put off the next look at the firewall.
            is_silent = self._is_in_step and self._syncer.asked_at == asked_before and (not trace or trace.plan)
            outcome = Outcome.SUCCEEDED if self._is_in_step else Outcome.FAILED
            pacer.finish(outcome, asked_before if is_silent else time.monotonic())

    def _follow_up(self) -> None:
        if not self._is_stopping:
            with suppress(EdgeError):
                self._syncer.prepare_the_next()
        if self._syncer.login and self._logins.is_refused(self._syncer.login):
            self._metrics.set("login_refused", True)
            self._log.error("%s", _lockout_notice(bool(self._play.shared["password_file"])))

    def _report(self, trace: Trace, asked_the_firewall: bool) -> None:
        self._is_in_step = not trace.failed
        self._metrics.record(trace, asked_the_firewall)
        if self._play.shared["metrics_file"] and not self._check_mode:
            record_in_file(trace, self._play.path(self._play.shared["metrics_file"]), asked_the_firewall)
        self._journal.record(trace)
        if self._play.shared["events"] and trace.concerns_a_cluster and not self._check_mode:
            self._announcer = self._announcer or Announcer(self._cache, self._log)
            self._announcer.take(trace)

    def _is_locked_out(self) -> bool:
        if not (self._syncer.login and self._logins.is_refused(self._syncer.login)):
            return False
        with suppress(EdgeError):
            return self._logins.is_refused(login_of(self._play))
        return True

    def _stand_by(self) -> None:
        """Whoever works meanwhile makes all that is known here stale."""
        if self._pacer:
            self._pacer, self._is_in_step = None, False
            self._syncer.forget()
            self._cache.keep_only(None)
        if self._announcer:
            self._announcer.close()
            self._announcer = None


def _writes(trace: Trace) -> int:
    """A transaction that has failed may have saved, and saved again to undo that."""
    return int(bool(trace.result.get("saved"))) if trace.plan or not trace.reached_the_engine else 2


def _lockout_notice(has_file: bool) -> str:
    remedy = "write the right password to pfsense_password_file" if has_file else "start the playbook again"
    return (
        "No more syncs start, as three failed logins lock this machine out of the firewall. "
        f"Correct the account, then {remedy}."
    )
