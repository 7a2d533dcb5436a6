"""Which state a rollback returns to, whatever has happened to the records."""

import json

import pytest

from tests.integration.migration.runs import directly
from tests.integration.migration.site import (
    CONFIGMAPS,
    JOURNAL,
    NEW,
    NEXT,
    OLD,
    TO_NEXT,
    assert_works,
    endpoints,
    moved,
    pods_url,
)
from tests.lab.kubeadm import CONFIG


def test_a_second_migration_that_fails_at_a_kubelet_goes_back_to_the_first(migrated):
    site, before = migrated, endpoints(migrated)
    site.worker.write("/run/fail-restart-kubelet", "")
    failed = directly(site, fails=True, **TO_NEXT)
    assert f"A rollback returns to the state before migration 2 (to {NEXT})." in failed.report

    outcome = directly(site, mode="rollback")
    assert endpoints(site) == before
    assert f"None of these uses {NEXT}. Retire it once it shows no traffic." in outcome.report
    assert f"To undo migration 1 (to {NEW}) too, set apiserver_endpoint_migration=1." in outcome.report

    assert "On record: migration 1" in directly(site, mode="rollback", migration=7, fails=True).text
    directly(site, mode="rollback", migration=1)
    assert endpoints(site) == moved(before, NEW, OLD)
    assert_works(site)


@pytest.mark.parametrize("cause", [{"without": ["worker"]}, {"lost": ("worker", "survey")}, {"cert_dir": "/srv"}])
def test_a_migration_that_moved_nothing_still_shields_the_one_before(migrated, cause):
    before = endpoints(migrated)
    directly(migrated, fails=True, **TO_NEXT, **cause)
    directly(migrated, mode="rollback", without=["cp1", "cp2"])
    assert endpoints(migrated) == before


def test_objects_that_kubeadm_has_made_again_are_rolled_back(certified):
    site = certified
    direct = site.request("GET", CONFIGMAPS["kube-proxy"])["data"]["kubeconfig.conf"].replace(OLD, site.nodes[0].url)
    site.request("PATCH", CONFIGMAPS["kube-proxy"], {"data": {"kubeconfig.conf": direct}})
    before = endpoints(site)
    directly(site)
    site.kubeadm("addon", "kube-proxy")
    site.kubeadm("upload-config", "kubeadm")
    assert "pfkube.edge" not in str(site.request("GET", CONFIGMAPS["kube-proxy"])["metadata"].get("annotations"))
    assert NEW in str(site.request("GET", CONFIGMAPS["kubeadm-config"])["metadata"]["annotations"])
    site.request("PATCH", CONFIGMAPS["kubeadm-config"], {"metadata": {"annotations": None}})

    directly(site, mode="rollback")

    assert endpoints(site) == before
    assert pods_url(site) == site.nodes[0].url


def test_a_client_that_was_there_already_stays_and_a_later_node_follows(certified):
    site, second = certified, certified.control_plane[1]
    second.write("/root/.kube/config", second.read("/root/.kube/config").replace(OLD, NEW))
    before = endpoints(site)
    directly(site)
    site.worker.path(JOURNAL).unlink()

    outcome = directly(site, mode="rollback")

    assert endpoints(site) == before
    assert "has no URL on record" in outcome.text
    assert not outcome.retires


def forget(site):
    for node in site.nodes:
        node.path(JOURNAL).unlink()
    for path in CONFIGMAPS.values():
        site.request("PATCH", path, {"metadata": {"annotations": None}})


def record_as_released(site, moves):
    """As version 0.1.0 wrote them. `moves` has a `from` and a `to` for each name that `endpoints` gives."""
    forget(site)
    for node in site.nodes:
        journal = {}
        for name, move in moves.items():
            host, _colon, file = name.partition(":")
            if host == node.name:
                path = "/root/.kube/config" if file == "config" else f"{CONFIG}/{file}"
                journal[path] = {**move, "pending": False} if file == "kubelet.conf" else move
        node.write(JOURNAL, json.dumps(journal, indent=2))
    for name in CONFIGMAPS.keys() & moves.keys():
        annotations = {"pfkube.edge/endpoint-move": json.dumps(moves[name])}
        site.request("PATCH", CONFIGMAPS[name], {"metadata": {"annotations": annotations}})


def moves_between(before, after):
    return {name: {"from": url, "to": after[name]} for name, url in before.items() if url != after[name]}


def test_the_released_records_roll_back_even_after_kubeadm_has_dropped_one(migrated):
    before = moved(endpoints(migrated), NEW, OLD)
    record_as_released(migrated, moves_between(before, endpoints(migrated)))
    migrated.kubeadm("addon", "kube-proxy")
    directly(migrated, mode="rollback")
    assert endpoints(migrated) == before
    assert_works(migrated)


def test_of_two_released_migrations_only_the_second_is_undone(migrated):
    site, first = migrated, endpoints(migrated)
    directly(site, lost=("worker", "kubelets"), fails=True, **TO_NEXT)
    record_as_released(site, moves_between(moved(first, NEW, OLD), first) | moves_between(first, endpoints(site)))
    for _run in range(2):
        directly(site, mode="rollback")
        assert endpoints(site) == first


def test_a_migration_after_a_released_one_is_undone_alone(migrated):
    site, first = migrated, endpoints(migrated)
    record_as_released(site, moves_between(moved(first, NEW, OLD), first))
    directly(site, **TO_NEXT)
    directly(site, mode="rollback")
    assert endpoints(site) == first
    directly(site, mode="rollback", migration=0)
    assert endpoints(site) == moved(first, NEW, OLD)


def test_a_client_with_no_way_back_on_record_fails_the_rollback(migrated):
    record_as_released(migrated, {"worker:kubelet.conf": {"from": OLD, "to": NEW}})
    outcome = directly(migrated, mode="rollback", fails=True)
    assert f"names {NEW}, and no record says what it named before" in outcome.text


def test_a_rollback_needs_only_one_api_server(migrated):
    site, first, before = migrated, migrated.control_plane[0], endpoints(migrated)
    site.servers["cp1"].stop()
    try:
        directly(site, mode="rollback")
        assert endpoints(site) == moved(before, NEW, OLD)
        assert_works(site)
    finally:
        site.start_server(first)
        site.wait_until_ready(first)
