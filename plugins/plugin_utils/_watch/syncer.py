# SPDX-License-Identifier: GPL-3.0-or-later
"""One sync of the playbook watch: from the cache to the firewall, with no request unless an entry changes."""

from __future__ import annotations

import math
import time
from typing import Any

from ...module_utils._pfsense.catalog import CATALOG
from ...module_utils._run.execute import execute
from ...module_utils._run.origin import Reread
from ...module_utils._run.report import failure
from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.fields import Values
from ...module_utils._targets.recall import Recall
from .._features.feature import Feature
from .._feedback.trace import Trace
from .._gather.pausing import paused_result
from .._gather.play import Play
from .._gather.service_status import with_status_written
from .._gather.transaction import transaction_options
from .cache import Cache, CachedReader
from .logins import Logins, login_of


class Syncer:
    def __init__(self, play: Play, features: list[Feature], cache: Cache, logins: Logins, check_mode: bool) -> None:
        self._play, self._features, self._cache = play, features, cache
        self._logins, self._check_mode = logins, check_mode
        self._recall = Recall()
        # Those of the last sync, if it succeeded.
        self._options: Values | None = None
        # When this process last knew what the firewall has, on the monotonic clock.
        self.asked_at = -math.inf
        self.login: tuple[object, ...] = ()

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
        if trace.failed or not trace.plan:
            self.forget()
            self._cache.reconnect()
        trace.seconds = time.monotonic() - began
        return trace

    def prepare_the_next(self) -> None:
        """After a change, reads the firewall now, while nobody waits."""
        if self._options:
            self._logins.attempt(self.login, self._renew)

    def _renew(self) -> dict[str, Any]:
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

    def _list_again(self) -> Values:
        self._cache.keep_only(None)
        return self._gather(self._new_play())

    def _publish(self, trace: Trace, options: Values, began: float) -> dict[str, Any]:
        given = dict(options)
        # No event has shown the watches to be alive, and another run may have saved what is newer than they are.
        if self._options is None and trace.play.cluster_was_read:
            given["reread"] = Reread(self.asked_at if self.asked_at > -math.inf else began, self._list_again)

        def run() -> dict[str, Any]:
            warn = trace.play.warnings.append
            return execute(given, None, self._check_mode, False, warn, observe=trace.observe, recall=self._recall)

        self.login, trace.reached_the_engine = login_of(trace.play, options), True
        result = self._logins.attempt(self.login, run)
        if result.get("failed") and self._recall.is_silent:
            # What stands in the way may have gone since the last read.
            self._recall.forget()
            trace.plans.clear()
            result = self._logins.attempt(self.login, run)
        if trace.plan and not self._recall.is_silent:
            self.asked_at = time.monotonic()
        self._options = options
        return with_status_written(result, trace.play, self._check_mode)
