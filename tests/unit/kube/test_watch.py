"""A watch against a scripted API server, for the faults that a real one will not produce on demand."""

import json
import threading

import pytest
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube import kinds
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.access import Access
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.client import watch
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.opening import open_reader


def named(name, version="1"):
    return {"metadata": {"name": name, "resourceVersion": version}}


def listing(version, *names):
    return {"kind": "NodeList", "metadata": {"resourceVersion": version}, "items": list(map(named, names))}


def stream(*events):
    return "".join(json.dumps({"type": type, "object": raw}) + "\n" for type, raw in events).encode()


@pytest.fixture
def follow(api, pki, monkeypatch):
    """Runs a watch until the replies are used up, and returns its updates."""
    monkeypatch.setattr(watch, "FIRST_PAUSE", 0.001)

    def run(*replies):
        api.replies += [*replies, stream(("ADDED", named("last")))]
        access = Access(host=api.url, api_key="invented-token", ca_cert=str(pki.server.cert))
        updates, stop = [], threading.Event()

        def report(update):
            updates.append((update.type, *(raw["metadata"]["name"] for raw in update.objects)))
            if updates[-1] == ("ADDED", "last") or len(updates) > 20:
                stop.set()

        watch.Watch(watch.Subject(kinds.NODE), lambda: open_reader(access, {}), report, stop).run()
        return updates[:-1]

    return run


def versions(api):
    return [request.query.get("resourceVersion", "list") for request in api.requests]


def test_a_watch_that_ends_goes_on_from_its_last_event_or_bookmark(api, follow):
    updates = follow(listing("5", "a"), stream(("MODIFIED", named("a", "6"))), stream(("BOOKMARK", named("", "9"))))
    assert updates == [("LISTED", "a"), ("MODIFIED", "a")]
    assert versions(api) == ["list", "5", "6", "9"]


@pytest.mark.parametrize("expiry", [stream(("ERROR", {"kind": "Status", "code": 410})), (410, {"kind": "Status"})])
def test_an_expired_watch_lists_again_without_a_warning(api, follow, caplog, expiry):
    assert follow(listing("5", "a"), expiry, listing("80", "b")) == [("LISTED", "a"), ("FAILED",), ("LISTED", "b")]
    assert versions(api) == ["list", "5", "list", "80"]
    assert not caplog.records


BUSY = 429, {"message": "storage is (re)initializing"}, {"Retry-After": "0"}


def test_a_server_that_is_busy_for_a_moment_is_asked_again_without_a_warning(api, follow, caplog):
    assert follow(listing("5", "a"), *[BUSY] * 4) == [("LISTED", "a")]
    assert versions(api) == ["list", *["5"] * 5]
    assert not caplog.records


def test_a_server_that_stays_busy_is_reported(follow, caplog):
    assert follow(listing("5", "a"), *[BUSY] * 5, listing("6", "b")) == [("LISTED", "a"), ("FAILED",), ("LISTED", "b")]
    assert ["too busy to watch nodes, 5 times in a row" in one.getMessage() for one in caplog.records] == [True]


@pytest.mark.parametrize(
    ("reply", "warning"),
    [
        ((500, {"message": "no invented-token"}), "failed to watch nodes (500: no ***)"),
        (b"<html>Sign in</html>", "something that is not an event"),
        (b'{"type": "DELETED", "object": {"metad', "something that is not an event"),
        ((200, b"", {"Content-Length": "99"}), "broke off"),
    ],
)
def test_a_lasting_fault_is_reported_once_and_outlived(follow, caplog, reply, warning):
    updates = follow(listing("5", "a"), reply, listing("5", "a"), reply, listing("5", "a"))
    assert updates == [("LISTED", "a"), ("FAILED",)] * 2 + [("LISTED", "a")]
    assert [warning in record.getMessage() for record in caplog.records] == [True]


def test_an_account_that_may_only_list_gets_list_after_list(follow, caplog):
    refusal = 403, {"message": "no invented-token"}
    updates = follow(listing("5", "a"), refusal, listing("6", "b"), refusal, listing("7", "c"))
    assert updates == [("LISTED", name) for name in "abc"]
    assert [
        "does not allow this account to watch nodes (403: no ***)" in one.getMessage() for one in caplog.records
    ] == [True]
