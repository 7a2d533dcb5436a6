"""Which hosts of an inventory stand for an owner, and the variables that they bring."""

import re

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.pfkube.edge.plugins.filter.one_host_per_owner import one_host_per_owner

from tests.driving import changes, sync


def hostvars(**hosts):
    groups = {"all": [name for name in hosts if name != "localhost"]}
    return {name: {"groups": groups, **own} for name, own in hosts.items()}


def test_a_limit_may_not_drop_the_owners_variables():
    cluster = {"pfsense_owner": "prod", "pfsense_apiserver_allowed_sources": "192.0.2.0/24"}
    hosts = hostvars(
        etcd1={"pfsense_owner": "prod"},
        cp1={**cluster, "pfsense_sync_result": {}},
        cp2=cluster,
        other={"pfsense_owner": "test"},
    )
    with pytest.raises(AnsibleFilterError, match="etcd1, which lacks pfsense_apiserver_allowed_sources,"):
        one_host_per_owner(hosts, ["etcd1"])
    limits = (["cp2"], ["other"], list(hosts))
    assert [one_host_per_owner(hosts, limit) for limit in limits] == [["cp2"], ["other"], ["cp1", "other"]]


@pytest.mark.parametrize("group", ["etcd", "bastion"])
def test_a_host_beside_the_cluster_may_not_run_with_other_values_than_the_clusters(group):
    of_all = {"pfsense_owner": "prod", "pfsense_dns_domains": ["example.com"], "group_names": [group]}
    node = {**of_all, "group_names": ["k8s_cluster"]}
    assert one_host_per_owner(hostvars(beside=of_all, w1=node), ["beside"]) == ["beside"]
    hosts = hostvars(beside=of_all, w1={**node, "pfsense_dns_domains": ["example.org"]})
    with pytest.raises(AnsibleFilterError, match=r"beside, which has other values of pfsense_dns_domains .* Add w1"):
        one_host_per_owner(hosts, ["beside"])
    assert one_host_per_owner(hosts, ["beside", "w1"]) == ["w1"]


def test_a_limit_that_leaves_no_host_with_the_owner_names_one_that_has_it():
    hosts = hostvars(etcd1={"group_names": ["etcd"]}, cp1={"pfsense_owner": "prod", "group_names": ["k8s_cluster"]})
    with pytest.raises(AnsibleFilterError, match=r"Add cp1, .* to --limit"):
        one_host_per_owner(hosts, ["etcd1"])


def test_the_implicit_localhost_is_a_cluster_only_by_itself():
    local = {"pfsense_owner": "localhost"}
    assert one_host_per_owner(hostvars(blue={"pfsense_owner": "blue"}, localhost=local), ["blue", "localhost"]) == [
        "blue"
    ]
    assert one_host_per_owner(hostvars(blue={}, localhost=local), ["blue", "localhost"]) == ["localhost"]


def test_bgp_takes_nodes_and_defaults_from_its_owners_hosts_under_old_group_names(backup):
    def host(owner, number):
        kube_vip = {"kube_vip_bgp_enabled": True, "kube_vip_address": f"198.51.100.{number}"}
        return {"pfsense_owner": owner, "ip": f"192.0.2.{number}", **kube_vip}

    inventory = {"groups": {"kube-master": ["a", "b"]}, "hostvars": hostvars(a=host("test", 11), b=host("prod", 12))}
    result = sync(backup, task_vars=inventory, bgp_enabled=True, bgp_node_groups="kube-master")
    assert [name for _action, name in changes(result)] == ["192.0.2.12", "k8s_prod"]
    assert "198.51.100.12/32" in backup.read_text()


def test_an_owner_that_needs_the_clusters_variables_is_none_beside_the_cluster():
    unevaluated = {"pfsense_owner": "{{ cluster_name }}"}
    hosts = hostvars(
        etcd1={**unevaluated, "group_names": ["etcd"]},
        cp1={"pfsense_owner": "prod", "group_names": ["etcd", "k8s_cluster"]},
        mistyped={**unevaluated, "group_names": ["clusters"]},
        localhost=unevaluated,
    )
    # The mistyped one runs, and so fails with its own message.
    assert one_host_per_owner(hosts, list(hosts)) == ["cp1", "mistyped"]


@pytest.mark.parametrize(
    ("host", "in_play", "wanted"),
    [("cp1", None, 2), ("etcd1", None, 2), ("w1", None, 2), ("etcd1", "198.51.100.9", 9), ("cp1", "198.51.100.9", 9)],
)
def test_bgp_defaults_are_the_clusters_whichever_host_runs_unless_the_play_sets_them(backup, host, in_play, wanted):
    of_all = {"kube_vip_bgp_enabled": True, "kube_vip_address": "198.51.100.1", "ip": "192.0.2.11"}
    hosts = hostvars(etcd1=of_all, w1=of_all, cp1={**of_all, "kube_vip_address": "198.51.100.2"})
    task_vars = {**hosts[host], **({"kube_vip_address": in_play} if in_play else {})}
    task_vars |= {"groups": {"kube_control_plane": ["cp1"], "kube_node": ["w1"]}, "hostvars": hosts}
    sync(backup, task_vars={**task_vars, "inventory_hostname": host}, bgp_enabled=True, bgp_node_groups="kube_node")
    assert re.findall(r"198\.51\.100\.(\d+)/32", backup.read_text()) == [str(wanted)]
