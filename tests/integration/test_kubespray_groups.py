"""An inventory that leaves k8s_cluster to kubespray, with a config file for a firewall."""

import json
import re
import shutil
import sys

import pytest
import yaml

from tests.checkout import COLLECTIONS, ROOT
from tests.driving import playbook
from tests.integration.test_role_validation import path_of
from tests.lab import pki

EXAMPLE = ROOT / "examples/kubespray"
METALLB = {
    "address_pools": {"main": {"ip_range": ["198.51.100.0/25"]}},
    "layer3": {"metallb_peers": {"firewall": {"my_asn": 64513, "peer_asn": 64512}}},
}
GROUP_VARS = {
    "all/zz.yml": {
        "kube_apiserver_port": 7443,
        "apiserver_loadbalancer_domain_name": "api.{{ cluster_name }}.example.com",
        "pfsense_owner": "{{ cluster_name }}",
    },
    "k8s_cluster/zz.yml": {
        "cluster_name": "prod",
        "kube_apiserver_port": 8443,
        "metallb_config": METALLB,
        "pfsense_bgp_enabled": True,
        "pfsense_bgp_node_groups": ["k8s_cluster"],
    },
}
# A host's own variable comes before its groups'.
SERVERS = "192.0.2.11:8443, 192.0.2.12:8443, 192.0.2.13:9443"


@pytest.fixture
def run(tmp_path):
    inventory = shutil.copytree(EXAMPLE / "inventory", tmp_path / "inventory")
    for name, values in GROUP_VARS.items():
        (inventory / "group_vars" / name).write_text(yaml.safe_dump(values))
    hosts = inventory / "inventory.ini"
    hosts.write_text(hosts.read_text().replace("etcd3", "etcd3 kube_apiserver_port=9443") + "[etcd]\netcd4\n")
    config = shutil.copy(ROOT / "examples/demo/config.xml", tmp_path)

    def run(play, *arguments, **options):
        return playbook(play, {"pfsense_config_file": config}, "-i", hosts, *arguments, **options)

    return run


def test_sync_doctor_and_uninstall_see_the_cluster_from_any_host(run, tmp_path):
    first = run("pfkube.edge.sync", "--limit", "worker2", PATH=path_of("2.16"))
    assert SERVERS in first.text and "DNS name api.prod.example.com" in first.text
    assert set(re.findall(r"\+ BGP peer ([\d.]+)", first.text)) == {f"192.0.2.{n}" for n in (11, 12, 13, 21, 22)}
    assert "198.51.100.0/25" in (tmp_path / "config.xml").read_text()
    assert run("pfkube.edge.sync").changed == 0

    manifests = f"pfsense_manifests={ROOT}/examples/demo/manifests"
    examined = run("pfkube.edge.doctor", "-e", "pfsense_hosts=k8s_cluster", "-e", manifests)
    assert "manifests stand in" in examined.text and "no effect" not in examined.text

    assert "Owner prod" in run("pfkube.edge.uninstall", "--limit", "cp2").text
    assert "192.0.2.100" not in (tmp_path / "config.xml").read_text()


def test_a_role_sees_the_cluster_in_a_play_of_any_strategy(run):
    tasks = [{"ansible.builtin.import_role": {"name": "pfkube.edge.pfsense_apiserver"}}]
    assert SERVERS in run(tasks, "--check", hosts="worker1", ANSIBLE_STRATEGY="free").text


def test_a_migration_refuses_a_limit_although_the_other_hosts_have_joined_groups(run, tmp_path):
    certificate, key = map(str, pki.authority().issue("system:node:worker1").save(tmp_path, "kubelet"))
    kubeconfig = {
        "clusters": [{"cluster": {"server": "https://127.0.0.1:6443", "certificate-authority": certificate}}],
        "users": [{"user": {"client-certificate": certificate, "client-key": key}}],
    }
    (tmp_path / "kubelet.conf").write_text(yaml.safe_dump(kubeconfig))
    played = run(
        "pfkube.edge.apiserver_migrate",
        "--check",
        "--limit",
        "worker1",
        "-e",
        f"ansible_connection=local ansible_become=false ansible_python_interpreter={sys.executable}",
        "-e",
        json.dumps({"apiserver_endpoint_config_dir": str(tmp_path), "apiserver_endpoint_kubeconfigs": []}),
        fails=True,
    )
    assert "The play leaves out cp1, cp2, cp3, worker2." in played.text and "Run without --limit" in played.text


@pytest.fixture
def wrapper(run, tmp_path):
    """Runs the wrapper from a folder with its ansible.cfg, and one task for kubespray."""
    stand_in = tmp_path / "ansible_collections/kubernetes_sigs/kubespray/playbooks/cluster.yml"
    stand_in.parent.mkdir(parents=True)
    shutil.copy(EXAMPLE / "ansible.cfg", tmp_path)
    environment = {"PATH": path_of("2.18"), "ANSIBLE_COLLECTIONS_PATH": f"{COLLECTIONS}:{tmp_path}"}

    def wrapper(task, *arguments, **options):
        stand_in.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [task]}]))
        # With these tags left out, no node is contacted.
        offline = "--skip-tags=endpoint_address,endpoint_name,endpoint_verify"
        return run(EXAMPLE / "cluster.yml", offline, *arguments, cwd=tmp_path, **options, **environment)

    return wrapper


def test_the_wrapper_stops_every_host_if_the_endpoint_cannot_be_built(wrapper):
    played = wrapper({"debug": {"msg": "installing"}}, "-e", "pfsense_apiserver_interface=absent", fails=True)
    assert "absent" in played.text and "was not built" in played.text and "installing" not in played.text


def test_under_a_limit_the_wrapper_gives_kubespray_the_other_nodes_and_their_facts(wrapper, run, tmp_path):
    gather = {"set_fact": {"ansible_default_ipv4": {"address": "{{ ip }}"}, "cacheable": True}}
    run([gather], hosts="kube_control_plane:kube_node", cwd=tmp_path, PATH=path_of("2.18"))
    addresses = "groups.k8s_cluster | map('extract', hostvars, ['ansible_default_ipv4', 'address']) | sort | join(' ')"
    played = wrapper({"debug": {"msg": f"{{{{ {addresses} }}}}"}}, "--limit", "worker2")
    assert SERVERS in played.text and " ".join(f"192.0.2.{n}" for n in (11, 12, 13, 21, 22)) in played.text
