"""No client gets a path that does not work from where it runs."""

import pytest

from tests.integration.migration.runs import directly
from tests.integration.migration.site import (
    APPS,
    CONFIGMAPS,
    KUBELET_CONF,
    LOCAL,
    NEW,
    NEW_ADDRESS,
    NEW_NAME,
    OLD,
    OLD_ADDRESS,
    OLD_NAME,
    SYSTEM,
    TO_NEXT,
    assert_works,
    balancer_config,
    endpoints,
    moved,
    pods_url,
    variables_for,
    workload,
)
from tests.lab.kubeadm import CONFIG, KUBEADM_FILE
from tests.nodes import step

CALICO, CALICO_NODE = f"{SYSTEM}/configmaps/kubernetes-services-endpoint", f"{APPS}/daemonsets/calico-node"
CILIUM = f"{APPS}/deployments/cilium-operator"


def start_proxy(site, node):
    node.write("/etc/local.cfg", balancer_config(site, "127.0.0.1"))
    node.run(["haproxy", "-D", "-p", "/run/local.pid", "-f", "/etc/local.cfg"], check=True)


def stop_proxy(node):
    node.run(["sh", "-c", "[ ! -e /run/local.pid ] || { kill -9 $(cat /run/local.pid); rm /run/local.pid; }"])


@pytest.fixture
def local(certified, create):
    """As kubespray installs with no balancer: the worker, kube-proxy, Calico and Cilium use a proxy on localhost."""
    site, path = certified, CONFIGMAPS["kube-proxy"]
    for node in site.nodes:
        start_proxy(site, node)
    site.worker.write(KUBELET_CONF, site.worker.read(KUBELET_CONF).replace(OLD, LOCAL))
    site.restart_kubelet(site.worker)
    text = site.request("GET", path)["data"]["kubeconfig.conf"]
    site.request("PATCH", path, {"data": {"kubeconfig.conf": text.replace(OLD, LOCAL)}})
    create(CALICO, {"data": variables_for("localhost")})
    create(CALICO_NODE, workload("calico-node"))
    create(CILIUM, workload("cilium-operator", "localhost"))
    yield site
    for node in site.nodes:
        stop_proxy(node)


def network_plugins(site):
    operator = site.request("GET", CILIUM)["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"]
    return operator, site.request("GET", CALICO)["data"]["KUBERNETES_SERVICE_HOST"], pods_url(site, CALICO_NODE)


def test_a_local_proxy_is_left_only_on_request_and_that_is_a_migration_of_its_own(local):
    outcome = directly(local)
    first = endpoints(local)
    assert (first["kube-proxy"], first["worker:kubelet.conf"], first["cluster-info"]) == (LOCAL, LOCAL, NEW)
    assert network_plugins(local) == ("localhost", "localhost", None)
    assert f"Keep {LOCAL}, as clients remain there." in outcome.report
    assert not outcome.retires

    assert directly(local, switch_loopback=True).retires
    assert endpoints(local) == moved(first, LOCAL, NEW)
    assert network_plugins(local) == (NEW_NAME, NEW_NAME, NEW)

    directly(local, mode="rollback")
    assert endpoints(local) == first
    assert network_plugins(local) == ("localhost", "localhost", LOCAL)
    assert_works(local)


def test_a_second_rollback_does_not_return_to_a_proxy_that_is_gone(local):
    directly(local, switch_loopback=True)
    first = endpoints(local)
    for node in local.nodes:
        stop_proxy(node)
    local.worker.write("/run/fail-restart-kubelet", "")
    directly(local, fails=True, **TO_NEXT)
    directly(local, mode="rollback", without=["worker"])
    assert endpoints(local) == first
    assert network_plugins(local) == (NEW_NAME, NEW_NAME, NEW)


def test_pods_return_to_localhost_only_if_it_works_on_every_node(local):
    before = endpoints(local)
    directly(local, switch_loopback=True)
    assert "only the playbook" in step(local.inventory, local.nodes[0], "workloads", mode="rollback", fails=True)
    assert "was not tried from worker" in directly(local, mode="rollback", without=["worker"], fails=True).text
    stop_proxy(local.nodes[1])
    assert f"{LOCAL} does not work from cp2" in directly(local, mode="rollback", timeout=1, fails=True).text
    assert (endpoints(local)["kube-proxy"], network_plugins(local)) == (NEW, (NEW_NAME, NEW_NAME, NEW))

    directly(local, mode="rollback", timeout=1, unchecked_nodes="cp2", without=["cp2"])
    assert endpoints(local)["kube-proxy"] == before["kube-proxy"]


def test_a_running_node_that_no_host_answers_for_holds_the_pods(migrated, create):
    site, path = migrated, create("/api/v1/nodes/stranger", {})
    before = endpoints(site)
    assert "nodes that the inventory lacks: stranger" in directly(site, fails=True, **TO_NEXT).text
    assert endpoints(site) == before
    assert "was not tried from stranger" in directly(site, mode="rollback", migration=1, fails=True).text
    assert endpoints(site)["kube-proxy"] == NEW

    site.request("PATCH", f"{path}/status", {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})
    directly(site, mode="rollback", migration=1)
    assert endpoints(site) == moved(before, NEW, OLD)


def test_a_failed_switch_is_not_taken_back_to_a_dead_path(certified):
    site = certified
    site.worker.resolve({NEW_NAME: NEW_ADDRESS})
    site.worker.write("/run/fail-restart-kubelet", "")
    assert "there is no way back" in step(site.inventory, site.worker, "kubelets", timeout=1, fails=True)
    assert endpoints(site)["worker:kubelet.conf"] == NEW

    site.rollouts_stall = True
    assert f"no way back: {OLD} does not work from worker" in directly(site, timeout=2, fails=True).text
    assert (endpoints(site)["kube-proxy"], pods_url(site)) == (NEW, NEW)


def test_the_kubeadm_file_gets_no_dead_endpoint(certified):
    first = certified.control_plane[0]
    for path in (f"{CONFIG}/admin.conf", f"{CONFIG}/super-admin.conf", "/root/.kube/config"):
        first.write(path, first.read(path).replace(OLD, NEW))
    first.resolve({OLD_NAME: OLD_ADDRESS})
    assert f"{KUBEADM_FILE} is left" in step(certified.inventory, first, "kubeconfigs", timeout=1, fails=True)
    assert endpoints(certified)["cp1:kubeadm-config.yaml"] == OLD
