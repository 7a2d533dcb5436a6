# SPDX-License-Identifier: GPL-3.0-or-later
"""One sync of the playbook watch: from the cache to the firewall, with no request unless an entry changes."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from functools import partial

from ...module_utils._pfsense.catalog import CATALOG
from ...module_utils._run.execute import execute
from ...module_utils._run.origin import Reread
from ...module_utils._run.report import Result, failure
from ...module_utils._schema.errors import Aborted, EdgeError
from ...module_utils._schema.fields import Values
from ...module_utils._targets.recall import Recall
from .._features.feature import Feature
from .._feedback.trace import Trace
from .._gather.pausing import paused_result, require_unpaused
from .._gather.play import Play
from .._gather.service_status import with_status_written
from .._gather.transaction import transaction_options
from .cache import Cache, CachedReader
from .logins import Login, Logins, login_of


class Syncer:
    """`may_begin` is asked once it is this cluster's turn at the firewall."""

    def __init__(
        self,
        play: Play,
        features: list[Feature],
        cache: Cache,
        logins: Logins,
        check_mode: bool,
        may_begin: Callable[[], bool],
    ) -> None:
        self._play, self._features, self._cache = play, features, cache
        self._logins, self._check_mode, self._may_begin = logins, check_mode, may_begin
        self._recall = Recall()
        # Those of the last sync, if it succeeded.
        self._options: Values | None = None
        # When this process last knew what the firewall has, on the monotonic clock.
        self.asked_at = -math.inf
        self.login: Login | None = None
        self.is_transacting = False

    def forget(self) -> None:
        """The next sync asks the firewall."""
        self._options = None
        self._recall.forget()

    def sync(self) -> Trace | None:
        """None if the cluster asks for the same as before."""
        began = time.monotonic()
        trace = Trace(self._new_play(), [feature.name for feature in self._features])
        try:
            options = self._gather(trace.play)
            if paused := paused_result(trace.play):
                trace.result = paused
            elif options == self._options:
                return None
            else:
                trace.result = self._publish(trace, options, began)
        except EdgeError as error:
            trace.result = failure(error)
        finally:
            self.is_transacting = False
        if trace.failed or not trace.plan:
            self.forget()
            self._cache.reconnect()
        trace.seconds = time.monotonic() - began
        return trace

    def prepare_the_next(self) -> None:
        """After a change, reads the firewall now, while nobody waits."""
        if self._options and self.login:
            self._logins.attempt(self.login, self._renew)

    def _renew(self) -> Result:
        try:
            self._recall.renew(CATALOG)
        except EdgeError as error:
            self.forget()
            return failure(error)
        return {}

    def _new_play(self) -> Play:
        return self._play.anew(lambda: CachedReader(self._cache))

    def _gather(self, play: Play) -> Values:
        options = transaction_options(play, self._features)
        options.pop("reread", None)
        if play.cluster_was_read and isinstance(play.cluster, CachedReader):
            self._cache.keep_only(play.cluster)
        return options

    def _list_again(self, login: Login) -> Values:
        """Another run has saved, and may know more than a watch that has died unnoticed."""
        play = self._new_play()
        with self._logins.stepping_aside(login):
            self._cache.keep_only(None)
            self._options = self._gather(play)
            require_unpaused(play)
        return self._options

    def _publish(self, trace: Trace, options: Values, began: float) -> Result:
        login = self.login = login_of(trace.play, options)
        self._options = options
        known_since = self.asked_at if self.asked_at > -math.inf else began
        reread = Reread(known_since, partial(self._list_again, login)) if trace.play.cluster_was_read else None

        def run() -> Result:
            self.is_transacting = True
            if not self._may_begin():
                raise Aborted("This replica is stopping, or has lost its Lease.")
            trace.reached_the_engine = True
            given, warn = {**options, "reread": reread}, trace.play.warnings.append
            return execute(given, None, self._check_mode, False, warn, observe=trace.observe, earlier=self._recall)

        result = self._logins.attempt(login, run)
        if result.get("failed") and self._recall.is_silent:
            # What stands in the way may have gone since the last read.
            self._recall.forget()
            trace.plans.clear()
            result = self._logins.attempt(login, run)
        if trace.plan and not self._recall.is_silent:
            self.asked_at = time.monotonic()
        return with_status_written(result, trace.play, self._check_mode)
