"""The roles that compose lookups, a filter and `transaction` keep the guards, and a user can do as they do."""

import json
import re

import pytest
import yaml

from tests.checkout import ROOT
from tests.driving import feature_roles, manifest_file, module, playbook, sync, variables
from tests.integration.test_adoption import store
from tests.manifests import identity, ingress, service


def names(target, scope="dns"):
    found = module(target, "unbound_overrides", None, state="gathered", scope=scope)["gathered"]
    return sorted(entry["name"].removesuffix(".example.com") for entry in found)


def results(attempts, given, tmp_path, *arguments, **keywords):
    """Runs the role pfsense_dns once with each mapping of block keywords, and returns each pfsense_sync_result."""
    keep = {"ansible.builtin.set_fact": {"results": "{{ results | default([]) + [pfsense_sync_result] }}"}}
    tasks = [{"block": [*feature_roles("dns"), keep], "ignore_errors": True, **attempt} for attempt in attempts]
    save = {"content": "{{ results | to_json }}", "dest": str(tmp_path / "results.json")}
    tasks = [{"block": [*tasks, {"ansible.builtin.copy": save}], "vars": given}]
    played = playbook(tasks, None, *arguments, **keywords)
    return json.loads((tmp_path / "results.json").read_text()), played


def test_a_role_that_is_off_or_stopped_says_why_and_writes_nothing(backup, tmp_path):
    def objects(name, *found):
        return manifest_file(tmp_path / f"{name}.json", list(found))

    sync(backup, [ingress("app"), identity("uid-1")], dns_enabled=True)
    before = backup.read_text()
    attempts = {
        "The manifest": {"pfsense_manifests": str(tmp_path / "missing.json")},
        "The variable pfsense_dns_flap_limit is not valid": {"pfsense_dns_flap_limit": 99},
        "The label selector 'a b'": {"pfsense_dns_label_selector": "a b"},
        "pfsense_dns_frontends: give http either": {"pfsense_dns_frontends": [{"frontend": "http"}]},
        "pfsense_owner is not set": {"pfsense_owner": ""},
        "Owner prod": {"pfsense_manifests": objects("other", ingress("new"), identity("uid-2"))},
        "": {"pfsense_dns_enabled": False, "pfsense_dns_domain": "example.com"},
    }
    given = variables(backup, manifests=objects("new", ingress("new"), identity("uid-1")))
    (*failures, off), played = results([{"vars": changed} for changed in attempts.values()], given, tmp_path)
    assert backup.read_text() == before
    for start, result in zip(attempts, failures, strict=False):
        assert (result["failed"], result["login_refused"], result["msg"][: len(start)]) == (True, False, start)
    assert (off["artifact"], off["summary"][0].startswith("No feature is enabled")) == ({}, True)
    assert "Did you mean pfsense_dns_domains?" in played.text


def test_a_role_takes_environment_but_no_module_defaults_and_tries_a_login_once(firewall, cluster, tmp_path):
    cluster.apply(ingress("app"))
    usual = {
        "environment": {"KUBECONFIG": str(cluster.kubeconfig)},
        "module_defaults": {"group/pfkube.edge.firewall": "{{ defaults }}"},
    }
    given = {**variables(firewall), "defaults": {"owner": "office", "state": "deleted"}}
    wrong = {**usual, "vars": {"pfsense_password": "wrong"}}
    (good, *refused), _played = results([usual, wrong, wrong], given, tmp_path)
    assert good["artifact"]["prod"]["counts"]["added"] == 1
    assert firewall.resolve("app.example.com") == ["192.0.2.50"]
    assert [result["login_refused"] for result in refused] == [True, True]
    assert firewall.counts()["requests"] == 3


def test_a_role_adopts_what_kpc_made(backup, tmp_path):
    made = "<host>db</host><domain>example.com</domain><ip>192.0.2.9</ip><descr>created by kpc - do not edit</descr>"
    backup.write_text(backup.read_text().replace("<hosts>", f"<hosts>{made}</hosts><hosts>", 1))
    objects = [service("db", annotations={"dns.pfsense.org/hostname": "db.example.com"}), *store()]
    given = variables(backup, manifests=manifest_file(tmp_path / "objects.json", objects), adopt_kpc=True)
    playbook(feature_roles("dns"), given)
    assert (names(backup), "192.0.2.9<" in backup.read_text()) == (["db"], False)


def test_the_manuals_examples_run(backup, tmp_path):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/modules.md").read_text(), re.DOTALL)
    (play,), own_role = (yaml.safe_load(block) for block in blocks if "query(" in block)
    objects = [ingress("app"), ingress("try", namespace="preview-7"), service("db"), service("new", addresses=[])]
    given = variables(backup, manifests=manifest_file(tmp_path / "objects.json", objects))
    playbook([*play["tasks"], *own_role], given)
    assert (names(backup, "balancers"), names(backup)) == (["db.shop.lb"], ["app"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"config_from": ["unset"]}, "names the variable unset, which is not set"),
        ({"config_from": ["text"]}, "text is not a list of mappings"),
        ({"config_from": ["text"], "config_file": "preview.xml"}, "Unsupported parameters"),
        ({"config_from": ["text"], "owner": "office"}, "Unsupported parameters"),
        ({"config_from": ["impatient"]}, "timeout cannot differ"),
        ({"config_from": ["misspelt"]}, "no source 'ingress'; did you mean ingresses?"),
        ({"config_from": ["made_up"]}, "One of the records of ingresses lacks the key"),
    ],
)
def test_a_mistake_in_config_from_is_named(backup, options, words):
    settings = "lookup('pfkube.edge.settings', 'dns')"
    steps = {
        "text": "words",
        "impatient": "{{ query('pfkube.edge.ingresses', timeout=1) }}",
        "misspelt": "{{ lookup('pfkube.edge.related_records', {'ingress': []}, " + settings + ") }}",
        "made_up": "{{ {'ingresses': [{'name': 'app'}]} | pfkube.edge.dns_entries(" + settings + ") }}",
    }
    defaults = {"group/pfkube.edge.firewall": {"owner": "office"}}
    task = {"pfkube.edge.transaction": options, "vars": steps, "module_defaults": defaults}
    assert words in playbook([task], variables(backup), fails=True).text
