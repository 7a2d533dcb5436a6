"""The order of migrations, and the journals that version 0.1.0 left."""

import itertools
import json

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._linux.migration import history
from ansible_collections.pfkube.edge.plugins.module_utils._linux.migration.history import Migration
from ansible_collections.pfkube.edge.plugins.module_utils._linux.migration.journal import Journal
from ansible_collections.pfkube.edge.plugins.module_utils._linux.system import NodeError

LOCAL, A, B = (f"https://{host}:6443" for host in ("localhost", "a.example.com", "b.example.com"))
KUBEADM = "ConfigMap kube-system/kubeadm-config"


@pytest.mark.parametrize(
    ("records", "last"),
    [
        ([Migration(0, A, files={"admin": LOCAL}), Migration(0, B, files={"kubelet": A})], B),
        ([Migration(0, B, files={"admin": A}), Migration(0, A, objects={KUBEADM: B})], A),
        ([Migration(0, B, objects={KUBEADM: A}), Migration(1, A), Migration(2, LOCAL)], LOCAL),
    ],
)
def test_the_last_migration_does_not_depend_on_which_host_answers_first(records, last):
    assert {history.merged(order)[-1].to for order in itertools.permutations(records)} == {last}


def test_a_run_resumes_only_the_last_migration():
    known = [Migration(1, A), Migration(2, B)]
    assert history.towards(known, "https://B.example.com:6443", False).identity == (2, B)
    assert history.towards(known, A, False).identity == (3, A)


def test_a_released_journal_keeps_its_moves_and_an_unfinished_restart(tmp_path):
    released = {"/kubelet.conf": {"from": A, "to": B, "pending": True}, "/admin.conf": {"from": LOCAL, "to": A}}
    (tmp_path / "journal.json").write_text(json.dumps(released))
    journal = Journal(tmp_path)
    journal.add(Migration(1, LOCAL))
    journal.save()

    journal = Journal(tmp_path)
    assert journal.kubelet_had == A
    assert [each.files for each in journal.migrations] == [{"/admin.conf": LOCAL}, {"/kubelet.conf": A}, {}]


@pytest.mark.parametrize("text", ["", "[]", '{"migrations": [{}]}', '{"/admin.conf": {"to": "x"}}', '{"/a": 1}'])
def test_a_damaged_journal_is_named(tmp_path, text):
    (tmp_path / "journal.json").write_text(text)
    with pytest.raises(NodeError, match=r"journal\.json is damaged"):
        Journal(tmp_path)
