"""Whole migrations, while a client keeps asking on the old path."""

import re

import yaml

from tests.integration.migration.runs import directly, through_ansible
from tests.integration.migration.site import (
    CONFIGMAPS,
    KUBE_PROXY,
    KUBELET_CONF,
    NEW,
    NEW_ADDRESS,
    NEW_NAME,
    OLD,
    OLD_ADDRESS,
    OLD_NAME,
    endpoints,
    instead_of,
    kubelets,
    moved,
    sans,
    state,
    whoami,
)
from tests.lab import wait_for
from tests.lab.kubeadm import CONFIG, KUBEADM_FILE
from tests.nodes import molecule


def test_molecule_migrates_under_traffic_and_the_playbook_rolls_back(site, tmp_path):
    before, names = endpoints(site), [sans(node) for node in site.control_plane]
    servers = [server.process.pid for server in site.servers.values()]
    assert list(before.values()).count(OLD) == 13

    output = molecule("apiserver_endpoint", site.inventory, tmp_path)

    assert endpoints(site) == moved(before, OLD, NEW)
    wait_for(lambda: kubelets(site) == [NEW, site.nodes[1].url, NEW])
    assert [node.actions() for node in site.nodes] == [["restart kubelet"], [], ["restart kubelet"]]
    assert [sans(node) for node in site.control_plane] == [old | {NEW_NAME, NEW_ADDRESS} for old in names]
    assert [server.process.pid for server in site.servers.values() if server.process.poll() is None] == servers
    assert whoami(site, NEW_ADDRESS, NEW_NAME) == "system:serviceaccount:kube-system:early"
    assert NEW in str(site.request("GET", KUBE_PROXY)["spec"]["template"]["metadata"])
    assert re.search(f"supplementary_addresses_in_ssl_keys.*{OLD_NAME}.*{NEW_NAME}", output)
    assert "Retire it" in output
    assert len(site.traffic.seen) > 50

    # What kubeadm issues later, from the file or from the ConfigMap, still has the old name.
    first = site.control_plane[0]
    for text in (first.read(KUBEADM_FILE), site.request("GET", CONFIGMAPS["kubeadm-config"])["data"].popitem()[1]):
        assert list(yaml.safe_load_all(text))[-1]["apiServer"]["certSANs"] == [
            "localhost",
            OLD_NAME,
            NEW_NAME,
            NEW_ADDRESS,
        ]
    first.run(["kubeadm", "config", "validate", "--config", KUBEADM_FILE], check=True)

    with site.new_path.down():
        played = through_ansible(site, "-vvv", "--diff", mode="rollback", address="", name="")
    assert endpoints(site) == before
    wait_for(lambda: kubelets(site) == [OLD, site.nodes[1].url, OLD])
    assert OLD in str(site.request("GET", KUBE_PROXY)["spec"]["template"]["metadata"])
    key = re.search(r"client-key-data: (\S+)", first.read(f"{CONFIG}/admin.conf"))[1]
    assert key[40:80] not in played.text
    assert "PRIVATE KEY" not in played.text
    assert directly(site, mode="rollback").changes == []


def test_check_mode_names_what_a_real_run_changes_and_writes_nothing(site):
    before, preview = state(site), directly(site, check=True)
    planned = preview.changes
    assert not preview.retires
    assert state(site) == before
    assert not any(node.actions() for node in site.nodes)

    made = directly(site).changes
    assert len(made) > 15
    # Each control-plane host plans the addition to the ConfigMap, and the first one makes it.
    assert {tuple(change.values()) for change in planned} == {tuple(change.values()) for change in made}

    after = state(site)
    assert directly(site).changes == []
    assert state(site) == after


def test_a_failure_on_one_host_stops_the_playbook_before_the_next(site):
    instead_of(site.control_plane[0], "kubeadm", "echo out of entropy >&2; exit 1")
    before = state(site)
    outcome = through_ansible(site, fails=True)
    assert "out of entropy" in outcome.text
    assert outcome.report[0] == "Stopped at the step certificates: cp1 failed."
    assert f"{KUBELET_CONF} on cp1, worker" in outcome.under(OLD)
    assert not outcome.retires
    assert state(site) == before


def test_one_worker_that_cannot_use_the_new_path_stops_the_run_for_all(site):
    site.worker.resolve({OLD_NAME: OLD_ADDRESS, NEW_NAME: OLD_ADDRESS})
    before = state(site)
    assert "left in /etc/hosts" in directly(site, fails=True, timeout=1).text
    assert state(site) == before
