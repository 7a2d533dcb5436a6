"""Several owners, a colleague in the GUI, and HA pairs."""

import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from tests.driving import module, playbook, sync, variables
from tests.integration.traffic import Traffic, ask_once
from tests.manifests import identity, ingress

OWNERS = [f"c{number}" for number in range(8)]


def hosts(tree):
    return tree["unbound"].setdefault("hosts", [])


def manual(name):
    return {"host": name, "domain": "example.com", "ip": "192.0.2.8", "descr": "by hand"}


def test_eight_owners_and_a_colleague_lose_nothing(firewall):
    together = threading.Barrier(len(OWNERS))

    def run(owner, turns):
        together.wait(60)
        return sync(firewall, [ingress(f"{owner}-{turn}") for turn in range(turns)], owner=owner, dns_enabled=True)

    def colleague(name):
        # Without Apply, which would restart the resolver.
        return lambda: firewall.configure(
            lambda tree: hosts(tree).append(manual(name)), apply=False, dirty=False, count=True
        )

    with ThreadPoolExecutor(len(OWNERS)) as pool:
        for turn in range(20):
            # Each round starts with reads, so the save falls between one of them and its commit.
            firewall.before_request(2 + turn % 8, colleague(f"gui-{turn}"))
            results = list(pool.map(run, OWNERS, [turn + 1] * len(OWNERS)))
            assert [result["counts"]["added"] for result in results] == [1] * len(OWNERS)
    expected = [f"{who}-{turn}" for who in (*OWNERS, "gui") for turn in range(20)]
    assert sorted(entry["host"] for entry in hosts(firewall.config())) == sorted(expected)
    assert all(firewall.resolve(f"{name}.example.com") for name in expected)
    assert (firewall.counts()["writes"], firewall.counts()["unbound_restarts"]) == (len(expected), 0)


def test_a_save_that_takes_the_name_between_read_and_commit_wins(any_firewall):
    any_firewall.before_request(2, lambda: any_firewall.configure(lambda tree: hosts(tree).append(manual("app"))))
    result = sync(any_firewall, [ingress("app"), ingress("other")], dns_enabled=True)
    assert [skip["name"] for skip in result["skips"]] == ["app.example.com"]
    assert (any_firewall.resolve("app.example.com"), any_firewall.resolve("other.example.com")) == (
        ["192.0.2.8"],
        ["192.0.2.50"],
    )


def test_one_play_serves_many_clusters_and_one_that_is_down_keeps_its_entries(firewall, cluster, tmp_path):
    cluster.apply(ingress("blue"))
    sync(firewall, [ingress("red")], owner="red", dns_enabled=True)
    (tmp_path / "green.json").write_text(json.dumps(ingress("green")))
    (tmp_path / "red.conf").write_text(Path(cluster.kubeconfig).read_text().replace(":6443", ":9"))
    shared = {**variables(firewall, dns_enabled=True), "pfsense_owner": "{{ inventory_hostname }}"}
    clusters = {
        "red": {"pfsense_kubeconfig": "red.conf"},
        "blue": {"pfsense_kubeconfig": str(cluster.kubeconfig)},
        "green": {"pfsense_manifests": "green.json"},
    }
    (tmp_path / "clusters.yml").write_text(yaml.safe_dump({"clusters": {"hosts": clusters, "vars": shared}}))
    played = playbook("pfkube.edge.sync", {}, "-i", "clusters.yml", cwd=tmp_path, fails=True)
    assert (played.changed, "fatal: [red]" in played.text) == (2, True)
    assert all(firewall.resolve(f"{name}.example.com") for name in clusters)

    firewall.reset_counts()
    playbook("pfkube.edge.sync", {"pfsense_password": "wrong"}, "-i", "clusters.yml", cwd=tmp_path, fails=True)
    assert firewall.counts()["failed_logins"] == 1
    assert "--limit" in playbook("pfkube.edge.uninstall", {}, "-i", "clusters.yml", cwd=tmp_path, fails=True).text
    playbook("pfkube.edge.uninstall", {}, "-i", "clusters.yml", "--limit", "red", cwd=tmp_path)
    assert [name for name in clusters if firewall.resolve(f"{name}.example.com")] == ["blue", "green"]


def test_a_name_and_its_routes_are_handed_over_in_one_write(firewall, http_backend):
    backends = []
    for number, owner in enumerate(("blue", "green"), 1):
        http_backend(owner, f"192.0.2.5{number}", 80)
        backends.append({"name": owner, "servers": [{"name": "s1", "address": f"192.0.2.5{number}", "port": 80}]})
    frontends = [{"name": "lan", "listen": [{"address": "lan", "port": 80}]}]
    module(
        firewall,
        "transaction",
        [{"haproxy_settings": {"enable": True}, "haproxy_backends": backends, "haproxy_frontends": frontends}],
        owner="site",
    )

    def run(owner, **options):
        number = 1 if owner == "blue" else 2
        objects = [identity(owner), ingress(f"shop-{owner}", "shop.example.com", addresses=[f"192.0.2.5{number}"])]
        features = {"dns_enabled": True, "ingress_enabled": True, "ingress_frontends": "lan", "ingress_backend": owner}
        return sync(firewall, objects, owner=owner, **features, **options)

    assert [run(owner)["changed"] for owner in ("blue", "green", "blue", "green")] == [True, False, False, False]
    firewall.reset_counts()
    with Traffic(lambda: firewall.http("shop.example.com")[1], rate=100) as traffic:
        run("green", take_over="shop.example.com")
    assert set(traffic.seen) <= {"blue", "green"}
    assert [run(owner)["changed"] for owner in ("blue", "green")] == [False, False]
    assert (ask_once(firewall, "shop.example.com"), firewall.http("shop.example.com")[1]) == ("192.0.2.52", "green")
    assert firewall.counts()["writes"] == 1


@pytest.mark.parametrize("when", ["before", "between"])
def test_unapplied_gui_edits_stop_a_run_that_would_publish_them(firewall, when):
    sync(firewall, [ingress("app")], dns_enabled=True)

    def save():
        firewall.configure(
            lambda tree: tree["unbound"].update(custom_options=base64.b64encode(b"# draft").decode()), apply=False
        )

    if when == "before":
        save()
        assert not sync(firewall, [ingress("app")], dns_enabled=True)["changed"]
    else:
        firewall.before_request(2, save)
    objects = [ingress("app"), ingress("new")]
    assert "saved in the GUI and not applied" in sync(firewall, objects, dns_enabled=True, fails=True)
    assert (firewall.counts()["writes"], firewall.resolve("new.example.com")) == (0, [])
    sync(firewall, objects, dns_enabled=True, allow_unapplied_edits=True)
    assert firewall.resolve("new.example.com") == ["192.0.2.50"]
    assert firewall.exists("/var/run/unbound.dirty")


def test_unapplied_haproxy_edits_stop_only_a_run_that_reloads_it(firewall):
    part = {
        "haproxy_settings": {"enable": True},
        "haproxy_frontends": [{"name": "lan", "listen": [{"address": "lan", "port": 80}]}],
    }
    firewall.configure(lambda tree: tree["installedpackages"].update(haproxy={"maxconn": "99"}), apply=False)
    assert "HAProxy has changes" in module(firewall, "transaction", [part], fails=True)
    assert sync(firewall, [ingress("app")], dns_enabled=True)["changed"]
