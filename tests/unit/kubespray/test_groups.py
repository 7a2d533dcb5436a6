"""The groups that kubespray makes at run time."""

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.pfkube.edge.plugins.filter.kubespray_missing_groups import kubespray_missing_groups
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.play import Play
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.settings import ignored_variables
from ansible_collections.pfkube.edge.plugins.plugin_utils._kubespray.preflight import preflight
from ansible_collections.pfkube.edge.plugins.plugin_utils._linux_roles.endpoint import endpoint_of

from tests.inventories import EXTERNAL, inventory

OLD = {"kube-master": ["cp1", "cp2", "cp3"], "kube-node": ["w1"]}


def joined(groups):
    result = {group: list(hosts) for group, hosts in groups.items()}
    for host, names in kubespray_missing_groups(groups).items():
        for name in names:
            result.setdefault(name, []).append(host)
    return result


@pytest.mark.parametrize(
    ("groups", "made"),
    [
        ({"clusters": ["blue"]}, {}),
        ({"kube_control_plane": [], "kube_node": []}, {}),
        (
            {"kube_control_plane": ["a"], "kube_node": ["a", "b"], "calico_rr": ["c"], "etcd": ["d"]},
            {"k8s_cluster": ["a", "b", "c"]},
        ),
        ({"kube_control_plane": ["a"], "kube_node": ["b"], "k8s_cluster": ["b"]}, {"k8s_cluster": ["b", "a"]}),
        (
            {"all": ["b", "a"], "kube-master": ["a", "b"], "no-floating": ["a"], "k8s_cluster": ["a", "b"]},
            {"kube_control_plane": ["b", "a"], "no_floating": ["a"]},
        ),
        (
            {"kube-node": ["a"], "calico-rr": ["b"], "k8s_cluster": ["a", "b"]},
            {"kube_node": ["a"], "calico_rr": ["b"]},
        ),
    ],
)
def test_each_host_joins_once(groups, made):
    assert joined(groups) == {**groups, **made}
    assert kubespray_missing_groups(joined(groups)) == {}


def test_old_names_alone_give_the_clusters_variables_and_are_still_a_trap():
    groups = joined(OLD)
    assert groups["k8s_cluster"] == ["cp1", "cp2", "cp3", "w1"] and kubespray_missing_groups(groups) == {}
    (trap,) = preflight(inventory()["hostvars"], groups)
    assert "Rename the groups" in trap.text and trap.hosts == groups["k8s_cluster"]


@pytest.mark.parametrize("wrong", [None, ["cp1"], {"kube_node": "w1"}])
def test_wrong_arguments_show_the_usage(wrong):
    with pytest.raises(AnsibleFilterError, match=r"Write groups \|"):
        kubespray_missing_groups(wrong)


@pytest.mark.parametrize("name", ["k8s_cluster", "k8s_cluster.yml"])
def test_a_task_that_runs_without_the_groups_names_the_variables_that_it_misses(tmp_path, name):
    given = inventory({**EXTERNAL, "inventory_dir": str(tmp_path)})
    (tmp_path / "group_vars").mkdir()
    assert unread(given) == []
    (tmp_path / "group_vars" / name).touch()
    assert unread(given) == [f"{tmp_path}/group_vars/{name}"]
    assert unread({**given, "groups": joined(given["groups"])}) == []


@pytest.mark.parametrize(
    ("own", "address"),
    [
        ({}, "192.0.2.100"),
        ({"kube_apiserver_port": 6443}, "192.0.2.100"),
        ({"loadbalancer_apiserver": {"address": "192.0.2.101"}}, "192.0.2.101"),
    ],
)
def test_a_balancer_outside_the_cluster_serves_the_clusters_endpoint(own, address):
    given = inventory({"loadbalancer_apiserver": {"address": "192.0.2.100"}, "kube_apiserver_port": 8443})
    given["hostvars"]["lb1"] = own
    task_vars = {**given, **own, "inventory_hostname": "lb1"}
    found = endpoint_of(Play(task_vars.get, task_vars), {"address": "", "port": None})
    assert (found["address"], found["port"]) == (address, 8443)


def unread(task_vars):
    return [found.split()[0] for found, _remedy in ignored_variables(Play(task_vars.get, task_vars))]
