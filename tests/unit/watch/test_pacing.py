"""When syncs start, on a clock that the test turns."""

from itertools import pairwise

from ansible_collections.pfkube.edge.plugins.plugin_utils._watch.pacing import Outcome, Pacer, WriteBudget


def starts(seconds, changes=(), outcomes=(), duration=1):
    """The time and reason of each sync. `changes` are times. Syncs end as `outcomes` says, and then succeed."""
    pacer, outcomes, found, end = Pacer(settle=2, max_wait=30, resync=300, retry=5), list(outcomes), [], None
    for now in range(seconds):
        pacer.note({f"Node/n{now}"} if now in changes else set(), now)
        if now == end:
            pacer.finish(outcomes.pop(0) if outcomes else Outcome.SUCCEEDED, now)
        if start := pacer.start(now):
            found.append((now, start.reason))
            end = now + duration
    return found


def test_a_quiet_cluster_is_synced_at_the_start_and_on_the_timer():
    assert starts(700, changes=[0]) == [(0, "start"), (301, "resync"), (602, "resync")]


def test_a_burst_gives_one_sync_once_it_settles_even_across_the_timer():
    assert starts(400, changes=range(295, 310)) == [(0, "start"), (311, "change")]


def test_a_burst_that_never_settles_waits_no_longer_than_the_bound():
    assert starts(100, changes=range(10, 100)) == [(0, "start"), (40, "change"), (71, "change")]


def test_changes_during_a_slow_sync_give_one_more_after_it():
    assert starts(1100, changes=range(10, 400, 10), duration=500) == [(0, "start"), (500, "change")]


def test_retries_back_off_up_to_the_timer_and_a_success_resets_them():
    outcomes = [Outcome.UNREPORTED, *[Outcome.FAILED] * 7, Outcome.SUCCEEDED, Outcome.FAILED]
    times = [time for time, _reason in starts(1300, outcomes=outcomes)]
    waits = [later - earlier - 1 for earlier, later in pairwise(times)]
    assert waits == [5, 10, 20, 40, 80, 160, 300, 300, 300, 5]


def test_nothing_starts_after_a_refused_login():
    assert starts(4000, changes=range(1, 4000, 7), outcomes=[Outcome.LOGIN_REFUSED]) == [(0, "start")]


def test_runs_that_leave_no_word_are_too_few_to_cause_a_lockout():
    times = [time for time, _reason in starts(8000, changes=range(1, 8000, 7), outcomes=[Outcome.UNREPORTED] * 99)]
    assert len(times) > 6
    assert min(third - first for first, third in zip(times, times[2:], strict=False)) > 1800


def test_a_steady_stream_gets_a_burst_of_writes_and_then_the_rate():
    budget, written = WriteBudget(per_minute=12), []
    for tenth in range(601):
        if budget.allows(tenth / 10):
            budget.spend(1, tenth / 10)
            written.append(tenth / 10)
    assert written == [0, 0.1, 0.2, 0.3, *range(5, 61, 5)]
    assert not budget.allows(64) and budget.allows(65)


def test_retries_stop_growing_at_the_longest():
    pacer, now, waits = Pacer(1, 2, resync=300, retry=5, longest_retry=12), 0, []
    for _failure in range(4):
        wait = next(wait for wait in range(400) if pacer.start(now + wait))
        waits.append(wait)
        now += wait
        pacer.finish(Outcome.FAILED, now)
    assert waits == [0, 5, 10, 12]
