"""What the playbook watch keeps between syncs never makes it act otherwise than a fresh run."""

import json
import logging
import os
import random
import threading
from pathlib import Path

import pytest
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.play import Play
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.settings import enabled_features
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.client import watch
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.client.cluster import ClusterReader
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.client.transport import StatusError
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.opening import connect
from ansible_collections.pfkube.edge.plugins.plugin_utils._watch.cache import Cache
from ansible_collections.pfkube.edge.plugins.plugin_utils._watch.logins import Logins
from ansible_collections.pfkube.edge.plugins.plugin_utils._watch.syncer import Syncer

from tests.driving import module, skips, sync, variables
from tests.lab import wait_for
from tests.manifests import PROXY, ingress, service
from tests.site import MAIN_JOB, routed

JOB = {**MAIN_JOB, "bgp_enabled": False, "dns_wildcards": True, "allow_mass_delete": True, "dns_flap_limit": 0}


class Running:
    def __init__(self, firewall, kubeconfig):
        given = variables(firewall, kubeconfig=str(kubeconfig), **JOB)
        play, self.changed = Play(given.get, given), set()
        self.cache = Cache(lambda: connect(play.access, os.environ), self.changed.update, logging.getLogger())
        self.syncer = Syncer(play, enabled_features(play, None), self.cache, Logins(), False, lambda: True)

    def sync(self, *awaited):
        wait_for(lambda: self.changed >= set(awaited), 60)
        self.changed.clear()
        trace = self.syncer.sync()
        self.syncer.prepare_the_next()
        return trace and trace.result

    def cached(self, name):
        lists = [one.objects(0) for subject, one in self.cache._lists.items() if subject.kind.name == "Ingress"]
        return lists[0].get(("shop", name), {})

    def sync_after_applying(self, cluster, manifest):
        """An object and its status arrive apart."""
        (stored,) = cluster.apply(manifest)

        def has_arrived():
            found = self.cached(stored["metadata"]["name"])
            return (found.get("status"), found.get("metadata", {}).get("annotations")) == (
                stored["status"],
                stored["metadata"].get("annotations"),
            )

        wait_for(has_arrived, 60)
        return self.sync()


@pytest.fixture
def running(firewall, cluster, http_backend, tmp_path):
    http_backend("ingress", "192.0.2.50", 80)
    cluster.apply(service("traefik", ["192.0.2.50"]), ingress("old"))
    (tmp_path / "kubeconfig").write_text(Path(cluster.kubeconfig).read_text())
    started = Running(firewall, tmp_path / "kubeconfig")
    yield started
    started.cache.close()


def test_after_each_random_change_a_fresh_run_finds_nothing_to_do(firewall, cluster, running):
    chance, hosts = random.Random(1), ["a.example.com", "b.example.com", "*.w.example.com", "x.w.example.com"]
    choices = [{}, {}, {f"{PROXY}enabled": "false"}, {f"{PROXY}enabled": "perhaps"}, {"pfsense.org/paused": "true"}]
    running.sync()
    for turn in range(20):
        name, rule = chance.choice("abcd"), (chance.choice(hosts), chance.choice(["/", "/a"]))
        options = {"addresses": chance.sample(["192.0.2.50", "192.0.2.51"], chance.randint(0, 1))}
        manifest = ingress(name, rule, annotations={**chance.choice(choices), "turn": str(turn)}, **options)
        result, fresh = running.sync_after_applying(cluster, manifest), sync(firewall, cluster, check=True, **JOB)
        assert not fresh["changed"], turn
        assert not result or (
            not result.get("failed") and {one[0] for one in skips(result)} >= {one[0] for one in skips(fresh)}
        )


def test_what_has_happened_on_the_firewall_since_the_last_read_is_found(firewall, cluster, running):
    running.sync()
    firewall.stop("haproxy")
    assert running.sync_after_applying(cluster, ingress("one"))["services"]["haproxy"] == "started"
    assert routed(firewall, "one.example.com") == (200, "ingress")

    # A reason to refuse that has come, and one that has gone.
    firewall.php("mark_subsystem_dirty('unbound');")
    assert "not applied" in running.sync_after_applying(cluster, ingress("two"))["msg"]
    cluster.delete(ingress("two"))
    wait_for(lambda: not running.cached("two"), 60)
    assert not running.sync().get("failed")
    firewall.php("clear_subsystem_dirty('unbound');")
    assert running.sync_after_applying(cluster, ingress("three"))["changed"] and firewall.resolve("three.example.com")


def test_a_list_that_is_broken_is_not_used_until_it_is_whole_again(firewall, cluster, running, tmp_path, monkeypatch):
    """The watch expires, and by then the token has too."""
    monkeypatch.setattr(watch, "LONGEST_PAUSE", 0.5)
    monkeypatch.setattr(Cache, "PATIENCE", 0.1)
    expired, follow = threading.Event(), ClusterReader.events

    def expiring(reader, kind, *arguments):
        if kind.name == "Ingress" and not expired.is_set():
            expired.wait(60)
            raise StatusError("too old resource version", "", 410)
        return follow(reader, kind, *arguments)

    monkeypatch.setattr(ClusterReader, "events", expiring)
    running.sync()
    kubeconfig = tmp_path / "kubeconfig"
    good = kubeconfig.read_text()
    kubeconfig.write_text(good.replace(json.loads(good)["users"][0]["user"]["token"], "expired"))
    cluster.delete(ingress("old"))
    cluster.apply(ingress("new"))
    firewall.reset_counts()
    expired.set()
    wait_for(lambda: "rejected the credentials" in (running.sync() or {}).get("msg", ""), 60)
    assert firewall.counts() == {}
    kubeconfig.write_text(good)
    running.sync("Ingress/shop/old", "Ingress/shop/new")
    assert (firewall.resolve("old.example.com"), firewall.resolve("new.example.com")) == ([], ["192.0.2.50"])


@pytest.fixture
def deaf(running, monkeypatch):
    """Only its watch of Services hears anything."""
    follow = ClusterReader.events

    def events(reader, kind, *arguments):
        return follow(reader, kind, *arguments) if kind.name == "Service" else iter(())

    monkeypatch.setattr(ClusterReader, "events", events)
    running.sync()
    return running


@pytest.mark.parametrize("reason", ["resync", "change"])
def test_a_watch_that_has_died_silently_undoes_nothing_that_a_newer_run_saved(firewall, cluster, deaf, reason):
    cluster.apply(ingress("new"))
    sync(firewall, cluster, **JOB)
    if reason == "resync":
        deaf.syncer.forget()
    else:
        cluster.apply(service("db", annotations={"dns.pfsense.org/hostname": "db.example.com"}))
    result = deaf.sync(*["Service/shop/db"][: reason == "change"])
    assert result["counts"]["removed"] == 0 and firewall.resolve("new.example.com")

    # What the new list brought counts as published, so its going is a change.
    cluster.delete(ingress("new"))
    deaf.cache.keep_only(None)
    assert deaf.sync()["counts"]["removed"] == 2


def test_a_pause_that_only_the_second_read_sees_still_stops_the_run(firewall, cluster, deaf):
    def pause(value):
        patch = {"metadata": {"annotations": {"pfsense.org/paused": value}}}
        cluster.request("PATCH", "/api/v1/namespaces/kube-system", patch)

    def pause_and_save():
        pause("true")
        module(firewall, "unbound_overrides", [{"name": "nas.example.com", "addresses": ["192.0.2.8"]}], owner="other")

    cluster.apply(ingress("bad"), service("db", annotations={"dns.pfsense.org/hostname": "db.example.com"}))
    try:
        firewall.before_request(2, pause_and_save)
        assert "Owner prod is paused" in sync(firewall, cluster, fails=True, **JOB)
        assert "Owner prod is paused" in deaf.sync("Service/shop/db")["msg"]
    finally:
        pause(None)
    assert firewall.resolve("bad.example.com") == firewall.resolve("db.example.com") == []
