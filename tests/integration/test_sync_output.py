"""What the playbook `sync` prints, and on which hosts it runs, with a config file for a firewall."""

import json
import re

import pytest
import yaml

from tests.driving import manifest_file, playbook, variables
from tests.integration.test_role_validation import path_of
from tests.manifests import ingress

SYNC = {"ansible.builtin.import_playbook": "pfkube.edge.sync"}
ONE_TASK = ["Bring the firewall in step"]


@pytest.fixture
def run(backup, tmp_path):
    def run(plays, *arguments, objects=None, **options):
        manifests = manifest_file(tmp_path / "objects.json", objects or [ingress("app")])
        if isinstance(plays, list):
            (tmp_path / "plays.yml").write_text(yaml.safe_dump(plays, sort_keys=False))
            plays = tmp_path / "plays.yml"
        return playbook(plays, variables(backup, dns_enabled=True, manifests=manifests), *arguments, **options)

    return run


def tasks(played):
    return re.findall(r"^TASK \[(.*)\]", played.output, re.MULTILINE)


def synced_hosts(played):
    return re.findall(r"^(?:ok|changed): \[(.*)\]", played.output.rpartition(ONE_TASK[0])[2], re.MULTILINE)


@pytest.mark.parametrize("series", ["2.16", None])
def test_a_run_with_nothing_to_do_prints_one_result_and_names_a_pending_object_once(run, series):
    options = {"objects": [ingress("app"), ingress("waiting", addresses=[])], "PATH": path_of(series)}
    assert tasks(run("pfkube.edge.sync", **options)) == ONE_TASK
    played = run("pfkube.edge.sync", "-i", "localhost,", **options, ANSIBLE_SHOW_CUSTOM_STATS="1")
    shown, _, stats = played.output.partition("CUSTOM STATS")
    assert (tasks(played), shown.count("PLAY ["), shown.count("Ingress/shop/waiting")) == (ONE_TASK, 1, 1)
    assert "\nOwner prod: 0 added, 0 changed, 0 removed, 1 skipped.\n" in shown and "[WARNING]" not in shown
    assert json.loads(stats.partition("RUN:")[2])["pfkube_edge"]["prod"]["skips"] == ["Ingress/shop/waiting: pending"]


@pytest.mark.parametrize("series", ["2.16", None])
def test_the_summary_follows_the_diff(run, series):
    played = run("pfkube.edge.sync", "--diff", PATH=path_of(series))
    before, _, after = played.output.partition("+name: app.example.com")
    assert (before.count("Owner prod: "), after.count("\nOwner prod: 1 added")) == (0, 1)
    assert "\nOwner prod: 0 added" in run("pfkube.edge.sync", "--diff", PATH=path_of(series)).output


def test_a_conflict_is_still_a_warning(run):
    assert "[WARNING]: Skipped nas.example.com" in run("pfkube.edge.sync", objects=[ingress("nas")]).text


def test_a_failure_ends_the_run_with_its_message_and_its_artifact(run):
    strict = ("-e", "pfsense_strict=true")
    played = run("pfkube.edge.sync", *strict, objects=[ingress("nas")], fails=True, ANSIBLE_SHOW_CUSTOM_STATS="1")
    assert "nas.example.com" in played.text.rpartition("fatal: [localhost]")[2].partition("PLAY RECAP")[0]
    assert '"pfkube_edge_failure": "other"' in played.text and " failed=1 " in played.text


def test_a_clusters_text_cannot_steer_the_terminal(run):
    hostile = ingress("app", annotations={"dns.pfsense.org/\x1b[2J\u202e": "x"})
    played = run("pfkube.edge.sync", objects=[hostile])
    (line,) = re.findall(r"^! .*", played.output, re.MULTILINE)
    assert "[2J" in line and line.isprintable()


def test_another_callback_gets_the_summary_as_a_result(run):
    played = run("pfkube.edge.sync", ANSIBLE_STDOUT_CALLBACK="ansible.builtin.minimal")
    assert '"Owner prod: 1 added' in played.output and "\nOwner prod" not in played.output


@pytest.mark.parametrize("first", ["n0", "127.0.0.1"])
def test_the_banners_do_not_grow_with_the_inventory(run, first):
    played = run("pfkube.edge.sync", "-i", ",".join([first, *(f"n{number}" for number in range(1, 20))]))
    assert (len(tasks(played)), synced_hosts(played)) == (4, [first])


def test_hosts_that_an_earlier_play_adds_sync_once(run):
    adding = {"ansible.builtin.add_host": {"name": "{{ item }}"}, "loop": ["n1", "n2"]}
    played = run([{"hosts": "localhost", "gather_facts": False, "tasks": [adding]}, SYNC])
    assert synced_hosts(played) == ["n1"]


def test_an_added_host_that_has_failed_is_passed_over(run):
    adding = {"ansible.builtin.add_host": {"name": "{{ item }}"}, "loop": ["n1", "n2"]}
    failing = {"ansible.builtin.fail": None, "when": "inventory_hostname == 'n1'"}
    plays = [{"hosts": "localhost", "tasks": [adding]}, {"hosts": "all", "tasks": [failing]}]
    played = run([*({**play, "gather_facts": False} for play in plays), SYNC], fails=True)
    assert synced_hosts(played) == ["n2"]


def test_variables_see_all_hosts_of_the_play_and_any_name_can_be_chosen(run, tmp_path):
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump({"all": {"hosts": dict.fromkeys(["home lab", "n2", "n3"])}}))
    given = json.dumps(
        {"pfsense_dns_domains": "of{{ ansible_play_hosts_all | length }}.example", "pfsense_hosts": "all"}
    )
    played = run("pfkube.edge.sync", "-i", tmp_path / "hosts.yml", "-e", given, objects=[ingress("a", "a.of3.example")])
    assert synced_hosts(played) == ["home lab"] and "+ DNS name a.of3.example" in played.text


def test_a_later_play_has_the_result_on_the_chosen_host_alone(run):
    telling = {"ansible.builtin.debug": {"msg": "added {{ pfsense_sync_result.counts.added }}"}}
    later = {"hosts": "all", "gather_facts": False, "tasks": [{**telling, "when": "pfsense_sync_result is defined"}]}
    assert run([SYNC, later], "-i", "n1,n2").text.count('"added 1"') == 1


def test_a_later_play_goes_on_without_the_host_whose_sync_failed(run):
    later = {"hosts": "all", "gather_facts": False, "tasks": [{"ansible.builtin.debug": {"msg": "going on"}}]}
    played = run([SYNC, later], "-i", "n1,n2,n3", "-e", "pfsense_strict=maybe", fails=True)
    assert re.findall(r'ok: \[(\w+)\] => { "msg": "going on"', played.text) in (["n2", "n3"], ["n3", "n2"])
