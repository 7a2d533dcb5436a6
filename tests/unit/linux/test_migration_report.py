"""What a stopped migration advises. A rollback of a run that left no record would undo the migration before it."""

from dataclasses import asdict

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._linux.migration.history import Migration
from ansible_collections.pfkube.edge.plugins.plugin_utils._linux_roles.migration_plan import Answers
from ansible_collections.pfkube.edge.plugins.plugin_utils._linux_roles.migration_report import report

FIRST, SECOND = Migration(1, "https://a.example.com:6443"), Migration(2, "https://b.example.com:6443")
FAILURES = {"cp1": {"step": "preflight", "unreachable": False}}


def words(known, chosen, check=False, reads_the_cluster=True):
    answer = {"node": "cp1", "files": [], "migrations": list(map(asdict, known))}
    answer |= {"running_nodes": ["cp1"], "objects": []} if reads_the_cluster else {}
    return " ".join(report(Answers({"cp1": answer}, []), "migrate", chosen, FAILURES, check)["summary"])


def test_a_migration_on_record_can_be_rolled_back():
    assert "go back with apiserver_endpoint_mode=rollback" in words([FIRST, SECOND], [SECOND])


@pytest.mark.parametrize(
    ("known", "chosen", "check"),
    [([FIRST], [SECOND], True), ([FIRST], [FIRST], True), ([FIRST], [], False), ([], [FIRST], False)],
    ids=["preview", "preview of a resumed one", "refused endpoint", "first one, before its record"],
)
def test_no_rollback_is_advised_for_a_run_that_left_no_record(known, chosen, check):
    said = words(known, chosen, check)
    assert "mode=rollback" not in said
    assert "it needs no rollback" in said


@pytest.mark.parametrize("known", [[], [FIRST]])
def test_nothing_is_claimed_of_records_that_no_host_could_read(known):
    said = words(known, [SECOND], reads_the_cluster=False)
    assert said.endswith("see what is on record with apiserver_endpoint_mode=status.")
    assert "no client" not in said
