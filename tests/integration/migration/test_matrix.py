"""A host is lost at each step, of a first and of a second migration. The run is then finished, and also rolled back.

Only a sample runs by default. PFKUBE_MATRIX=steps runs every cell, and =playbook sends each through ansible-playbook.
"""

import os
from functools import partial

import pytest

from tests.checkout import ROOT
from tests.integration.migration.runs import STEPS, directly, through_ansible
from tests.integration.migration.site import NEW, NEXT, OLD, TO_NEXT, assert_works, endpoints, moved
from tests.lab import LabUnavailable

# The steps that contact each host. A host that is lost during another step is missed at the next of these.
EVERY_NODE = ["survey", "preflight", "verify", "kubelets", "paths", "clients"]
CONTROL_PLANE = [*EVERY_NODE, "certificates", "kubeconfigs"]
CONTACTS = {"worker": EVERY_NODE, "cp2": CONTROL_PLANE, "cp1": [*CONTROL_PLANE, "configmaps", "workloads", "advice"]}
CELLS = [
    (start, host, step)
    for start in ("certified", "migrated")
    for step in STEPS
    for host, steps in CONTACTS.items()
    if step in steps or (step, start) == ("record", "migrated")
]
SAMPLE = [("certified", "cp2", "kubeconfigs"), ("migrated", "cp1", "survey"), ("migrated", "worker", "paths")]
EXTENT = os.environ.get("PFKUBE_MATRIX", "")
# The step that moves each client, and the host on which it does.
MOVED_BY = {
    "kubeadm-config": ("configmaps", "cp1"),
    "cluster-info": ("configmaps", "cp1"),
    "cp1:kubelet.conf": ("kubelets", "cp1"),
    "worker:kubelet.conf": ("kubelets", "worker"),
    "kube-proxy": ("workloads", "cp1"),
    **{
        f"{host}:{file}": ("kubeconfigs", host)
        for host in ("cp1", "cp2")
        for file in ("admin.conf", "super-admin.conf", "config", "kubeadm-config.yaml")
    },
}


def turn(step, host):
    return STEPS.index(step), ["cp1", "cp2", "worker"].index(host)


def reported(outcome, url):
    """The clients that the report has on a URL, named as `endpoints` names them."""
    found = set()
    for line in outcome.under(url):
        name, _on, hosts = line.partition(" on ")
        name = name.rpartition("/")[2]
        found |= {f"{host}:{name}" for host in hosts.split(", ")} if hosts else {name}
    return found


def stop(site, run, host, step, source, target, options):
    """Returns the clients' URLs from before."""
    before = endpoints(site)
    outcome = run(site, lost=(host, step), fails=True, **options)

    done = [name for name, place in MOVED_BY.items() if turn(*place) < turn(step, host)]
    assert endpoints(site) == {**before, **dict.fromkeys(done, target)}
    assert_works(site)
    assert outcome.report[0] == f"Stopped at the step {step}: {host} is unreachable."
    assert outcome.under("Not known") == [f"everything on {host}"]
    visible = {name for name in MOVED_BY if not name.startswith(f"{host}:")}
    assert (reported(outcome, target), reported(outcome, source)) == (visible & set(done), visible - set(done))
    assert not outcome.retires
    return before


def finish(site, run, before, source, target, options):
    outcome = run(site, **options)
    assert endpoints(site) == moved(before, source, target)
    assert_works(site)
    assert reported(outcome, target) == set(MOVED_BY)
    assert outcome.retires


def roll_back(site, run, before, host):
    """First without the host, and again when it is back."""
    stopped = endpoints(site)
    outcome = run(site, mode="rollback", without=[host])
    assert endpoints(site) == {**before, **{name: url for name, url in stopped.items() if name.startswith(f"{host}:")}}
    assert not outcome.retires
    run(site, mode="rollback")
    assert endpoints(site) == before
    assert_works(site)


def route(start):
    return (OLD, NEW, {}) if start == "certified" else (NEW, NEXT, TO_NEXT)


@pytest.mark.parametrize(("start", "host", "step"), CELLS if EXTENT else SAMPLE)
def test_a_stopped_migration_is_finished_and_is_rolled_back(request, start, host, step):
    site = request.getfixturevalue(start)
    run = {"": directly, "steps": directly, "playbook": through_ansible}[EXTENT]
    before = stop(site, run, host, step, *route(start))
    stopped = site.snapshot()
    roll_back(site, run, before, host)
    site.restore(stopped)
    finish(site, run, before, *route(start))


def test_ansible_stops_at_a_lost_worker_and_rolls_back_only_the_second_migration(migrated):
    before = stop(migrated, through_ansible, "worker", "kubelets", *route("migrated"))
    outcome = through_ansible(migrated, mode="rollback", without=["worker"])
    assert endpoints(migrated) == before
    assert_works(migrated)
    assert f"This rollback is to the state before migration 2 (to {NEXT})." in outcome.report


def test_the_oldest_ansible_stops_and_reports_without_the_first_host(certified):
    oldest = ROOT / ".build/core-2.16/bin"
    if not oldest.exists():
        raise LabUnavailable("ansible-core 2.16 is missing: `make test` installs it")
    before = stop(certified, partial(through_ansible, tools=oldest), "cp1", "kubeconfigs", *route("certified"))
    finish(certified, directly, before, *route("certified"))
