"""Single steps that fail, as a playbook of one's own runs them."""

import re

import pytest

from tests.integration.migration.runs import directly
from tests.integration.migration.site import (
    CONFIGMAPS,
    DEAD_ADDRESS,
    KUBE_PROXY,
    NEW,
    NEW_ADDRESS,
    NEW_NAME,
    OLD,
    OLD_NAME,
    endpoints,
    kubelets,
)
from tests.lab import LabError, wait_for
from tests.lab.kubeadm import CONFIG
from tests.nodes import step


def test_a_failure_between_two_configmaps_is_resumed(certified):
    site = certified
    first = site.control_plane[0]
    site.request("PATCH", CONFIGMAPS["cluster-info"], {"metadata": {"annotations": {"pfkube.edge/endpoint-move": "?"}}})
    assert "cluster-info has a damaged annotation" in step(site.inventory, first, "configmaps", fails=True)
    assert [endpoints(site)[name] for name in CONFIGMAPS] == [NEW, OLD, OLD]
    site.request("PATCH", CONFIGMAPS["cluster-info"], {"metadata": {"annotations": None}})
    assert step(site.inventory, first, "configmaps")["changes"] == [
        {"name": "ConfigMap kube-public/cluster-info", "before": OLD, "after": NEW}
    ]


def test_a_kubelet_that_does_not_come_back_returns_to_the_old_path(certified):
    site = certified
    worker, text = site.worker, site.worker.read(f"{CONFIG}/kubelet.conf")
    worker.write("/run/fail-restart-kubelet", "")
    assert f"The kubelet is back on {OLD}" in step(site.inventory, worker, "kubelets", fails=True)
    worker.write("/run/kubelet.refuses", NEW)
    assert "did not renew its lease" in step(site.inventory, worker, "kubelets", timeout=2, fails=True)
    assert worker.read(f"{CONFIG}/kubelet.conf") == text
    worker.path("/run/kubelet.url").unlink()
    wait_for(worker.path("/run/kubelet.url").exists, 60)
    assert kubelets(site)[2] == OLD


def test_a_run_cut_before_the_kubelets_restart_is_finished(certified):
    site = certified
    with pytest.raises(LabError, match="python3 exited"):
        step(site.inventory, site.worker, "kubelets", kubelet_restart_command="kill -9 $PPID")
    assert (endpoints(site)["worker:kubelet.conf"], kubelets(site)[2]) == (NEW, OLD)
    assert directly(site, mode="status").under(OLD).count("kubelet on worker (its restart is unconfirmed)") == 1
    assert step(site.inventory, site.worker, "kubelets")["changed"]
    wait_for(lambda: kubelets(site)[2] == NEW)

    # A rollback needs the old path, and leaves a working kubelet alone without it.
    site.worker.resolve({NEW_NAME: NEW_ADDRESS, OLD_NAME: DEAD_ADDRESS})
    assert "is left as it is" in step(site.inventory, site.worker, "kubelets", mode="rollback", timeout=1, fails=True)
    assert endpoints(site)["worker:kubelet.conf"] == NEW


def test_a_rollout_that_stands_still_is_taken_back(certified):
    site = certified
    site.rollouts_stall = True
    assert "stands still" in step(site.inventory, site.control_plane[0], "workloads", timeout=1, fails=True)
    assert endpoints(site)["kube-proxy"] == OLD
    assert NEW not in str(site.request("GET", KUBE_PROXY)["spec"])


def test_a_pod_that_fails_later_neither_undoes_a_migration_nor_blocks_a_rollback(certified):
    site = certified
    first, path = site.control_plane[0], KUBE_PROXY
    step(site.inventory, first, "workloads")
    site.rollouts_stall = True
    changed = site.request("GET", path)
    changed["spec"]["minReadySeconds"] = changed["spec"].get("minReadySeconds", 0) + 1
    site.request("PUT", path, changed)
    assert "stands still" in step(site.inventory, first, "workloads", timeout=1, fails=True)
    assert endpoints(site)["kube-proxy"] == NEW
    assert "The rollback goes on" in str(step(site.inventory, first, "workloads", mode="rollback", timeout=1))
    assert endpoints(site)["kube-proxy"] == OLD


def test_kubeconfigs_change_only_in_their_url_and_survive_a_failure(certified):
    site = certified
    first = site.control_plane[0]
    admin, scheduler, broken = (f"{CONFIG}/{name}.conf" for name in ("admin", "scheduler", "super-admin"))
    text, intact = f"# Mine.\n{first.read(admin)}", first.read(broken)
    first.write(admin, text, 0o640)
    first.write(scheduler, first.read(scheduler).replace(first.url, OLD))
    first.write(broken, "")
    other = re.sub(r"certificate-authority-data: \S+", f"certificate-authority: {CONFIG}/ssl/front-proxy-ca.crt", text)
    first.write("/root/.kube/config", other)

    assert "super-admin.conf has 0 `server:` lines" in step(site.inventory, first, "kubeconfigs", fails=True)
    assert first.read(admin) == text.replace(OLD, NEW)
    assert first.path(admin).stat().st_mode & 0o777 == 0o640
    first.run(["kubeadm", "token", "list", "--kubeconfig", admin], check=True)

    first.write(broken, intact)
    step(site.inventory, first, "kubeconfigs")
    assert first.read("/root/.kube/config") == other
    first.write(broken, intact.replace(OLD, first.url))
    warnings = " ".join(step(site.inventory, first, "kubeconfigs", mode="rollback")["warnings"])
    assert "kube-scheduler reads" in warnings
    assert f"super-admin.conf was set to {first.url} after the migration" in warnings
    assert (first.read(admin), endpoints(site)["cp1:super-admin.conf"]) == (text, first.url)
