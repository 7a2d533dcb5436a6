# SPDX-License-Identifier: GPL-3.0-or-later
"""One sync of a role or a playbook: the transaction, the statuses of Services, Events and metrics."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import cast

from ...module_utils._run.execute import execute
from ...module_utils._run.report import Result, failure, pending_warnings
from ...module_utils._schema.errors import EdgeError, LoginRefused
from ...module_utils._schema.fields import Values
from ...module_utils._targets.early_read import EarlyRead
from .._features.feature import Feature
from .._feedback.events import Events
from .._feedback.metrics import record_in_file
from .._feedback.trace import Trace
from .._gather.early_read import TakeTurn, start_early_read
from .._gather.pausing import paused_result
from .._gather.play import Play
from .._gather.service_status import with_status_written
from .._gather.settings import NO_FEATURE
from .._kube.client.cluster import ClusterReader


def one_sync(
    play: Play,
    make_options: Callable[[], Values | None],
    check_mode: bool,
    diff: bool,
    take_turn: TakeTurn,
    shows_summary: bool = False,
) -> Result:
    """No options mean that no feature is enabled. The warnings are left in the play."""
    trace, began = Trace(play), time.monotonic()
    early: EarlyRead | None = None

    def read_early(features: list[Feature]) -> None:
        nonlocal early
        early = start_early_read(play, features, take_turn)

    play.once_gathered = read_early
    try:
        options = make_options()
        if options is None:
            return {"changed": False, "summary": [NO_FEATURE]}
        trace.scopes = sorted({part["scope"] for part in options["config"]})
        trace.result = _transact(trace, options, check_mode, diff, take_turn, early)
    except EdgeError as error:
        # A caller that did not learn of a refused login would try it again, until pfSense locks it out.
        refusal = early.wait() if early else None
        trace.result = failure(refusal if isinstance(refusal, LoginRefused) else error)
    trace.seconds = time.monotonic() - began
    if not check_mode:
        _give_feedback(trace)
    if shows_summary and "summary" in trace.result:
        repeated = {prefix + warning for prefix, plan in trace.plans for warning in pending_warnings(plan)}
        play.warnings[:] = [warning for warning in play.warnings if warning not in repeated]
    return trace.result


def _transact(
    trace: Trace, options: Values, check_mode: bool, diff: bool, take_turn: TakeTurn, early: EarlyRead | None
) -> Result:
    play = trace.play
    if paused := paused_result(play):
        if not check_mode:
            return paused
        play.warnings.append(f"This shows what would happen after the pause. {paused['summary'][0]}")

    def run() -> Result:
        return execute(options, None, check_mode, diff, play.warnings.append, observe=trace.observe, earlier=early)

    if early:
        # It takes a turn of its own.
        early.wait()
    return with_status_written(take_turn(options, run), play, check_mode)


def _give_feedback(trace: Trace) -> None:
    play = trace.play
    if play.shared["events"] and trace.concerns_a_cluster:
        events = Events(play.warnings.append)
        events.take(trace, trace.changed_objects)
        events.write(cast(ClusterReader, play.cluster))
    if play.shared["metrics_file"]:
        record_in_file(trace, play.path(play.shared["metrics_file"]))
