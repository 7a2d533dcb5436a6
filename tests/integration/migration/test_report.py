"""The old path may be retired only when nothing uses it: no file, no running program and no pod."""

import contextlib
import subprocess

from tests.integration.migration.runs import directly
from tests.integration.migration.site import (
    APPS,
    NEW,
    OLD,
    OLD_NAME,
    SYSTEM,
    pods_url,
    url_in,
    variables_for,
    workload,
)
from tests.lab.kubeadm import CONFIG

ROUTER_FILE, ROUTER = "/var/lib/kube-router/kubeconfig", f"{APPS}/daemonsets/kube-router"


@contextlib.contextmanager
def running(node, program):
    """A process of that name, until its input closes."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with node.start(["bash", "-c", f"exec -a /usr/bin/{program} cat"], **pipes) as process:
        process.stdin.write(b"\n")
        process.stdin.flush()
        process.stdout.readline()
        yield


def test_a_scheduler_counts_until_it_is_restarted(certified):
    first, path = certified.control_plane[0], f"{CONFIG}/scheduler.conf"
    first.write(path, first.read(path).replace(first.url, OLD))
    with running(first, "kube-scheduler"):
        outcome = directly(certified)
    assert outcome.under(OLD) == ["kube-scheduler on cp1 (until it is restarted)"]
    assert not outcome.retires
    with running(first, "kube-scheduler"):
        assert directly(certified, mode="status").retires


def test_clients_that_no_step_edits_are_named(certified, create):
    site, first = certified, certified.control_plane[0]
    create("/apis/apps/v1/namespaces/default/daemonsets/flannel", workload("flannel", OLD_NAME))
    create("/apis/apps/v1/namespaces/default/deployments/inside", workload("inside", "10.233.0.1"))
    create("/apis/apps/v1/namespaces/default/deployments/abroad", workload("abroad", "other.example.org"))
    create("/api/v1/namespaces/default/configmaps/kubernetes-services-endpoint", {"data": variables_for(OLD_NAME)})
    first.run(["kubectl", "config", "set-cluster", "other", "--server=https://other.example.org:6443"], check=True)

    outcome = directly(site)

    assert outcome.under(OLD) == [
        "/root/.kube/config on cp1 (edit it yourself)",
        "ConfigMap default/kubernetes-services-endpoint (edit it yourself)",
        "DaemonSet default/flannel (edit it yourself)",
    ]
    assert f"Keep {OLD}, as clients remain there." in outcome.report
    assert not outcome.retires


def test_pods_count_until_they_have_rolled(migrated):
    migrated.rollouts_stall = True
    outcome = directly(migrated, mode="rollback", timeout=2)
    assert outcome.under(NEW) == ["pods of DaemonSet kube-system/kube-proxy (their rollout is unfinished)"]
    assert not outcome.retires


def test_kube_router_is_switched_on_each_node_and_rolled(certified, create):
    site, text = certified, f"kind: Config\nclusters:\n- name: lab\n  cluster:\n    server: {OLD}\n"
    create(ROUTER, workload("kube-router"))
    template = create(f"{SYSTEM}/configmaps/kube-router-cfg", {"data": {"kubeconfig": text}})

    def seen():
        texts = [*(node.read(ROUTER_FILE) for node in site.nodes), site.request("GET", template)["data"]["kubeconfig"]]
        return {*map(url_in, texts), pods_url(site, ROUTER)}

    with contextlib.ExitStack() as cleanup:
        for node in site.nodes:
            node.write(ROUTER_FILE, text)
            cleanup.callback(node.path(ROUTER_FILE).unlink)
        planned = directly(site, check=True).changes
        with running(site.worker, "kube-router"):
            outcome = directly(site)
        assert outcome.changes == planned
        assert seen() == {NEW}
        assert outcome.under(OLD) == ["kube-router on worker (until it is restarted)"]
        directly(site, mode="rollback")
        assert seen() == {OLD}


def test_kube_router_follows_the_configmap_of_kube_proxy_where_it_mounts_that(certified, create):
    """As kube-router's own manifests for kubeadm have it."""
    site, router = certified, workload("kube-router")
    router["spec"]["template"]["spec"]["volumes"] = [{"name": "kubeconfig", "configMap": {"name": "kube-proxy"}}]
    create(ROUTER, router)
    bystander = create(f"{APPS}/deployments/coredns", workload("coredns"))

    assert directly(site).retires
    assert (pods_url(site, ROUTER), pods_url(site, bystander)) == (NEW, None)
    site.rollouts_stall = True
    outcome = directly(site, mode="rollback", timeout=1)
    assert pods_url(site, ROUTER) == OLD
    assert "pods of DaemonSet kube-system/kube-router (their rollout is unfinished)" in outcome.under(NEW)
    assert outcome.under("Not known") == []
