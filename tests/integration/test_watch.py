"""The playbook watch as its users run it, against a real API server and the stand-in firewall."""

import json
import os
import signal
import subprocess
import threading
import time

from ansible.parsing.vault import VaultLib, VaultSecret

from tests.checkout import ROOT
from tests.driving import module, variables
from tests.integration.test_ha_pair import CARP, pair_up
from tests.lab import wait_for
from tests.lab.clients import served_certificate
from tests.lab.host import kube_program
from tests.manifests import PROXY, ingress, node, service
from tests.secured import CONTROLLER, SETTINGS, issue, secret, secured, traces_of
from tests.site import EVERY_FEATURE, INVENTORY, OBJECTS, VIP
from tests.watching import descendants, events, metric, watch

QUICK = {"watch_writes_per_minute": 6000, "watch_retry": 1}
PAUSED = {"pfsense.org/paused": "true"}


def dns_only(firewall, cluster, **options):
    return variables(firewall, **{"kubeconfig": str(cluster.kubeconfig), "dns_enabled": True, **QUICK, **options})


def publish(cluster, firewall, watcher, name):
    (stored,) = cluster.apply(ingress(name))
    watcher.wait_until(lambda: firewall.resolve(f"{name}.example.com"))
    return stored


def test_kubectl_apply_ends_in_a_name_a_route_a_certificate_and_an_event(firewall, cluster, http_backend, tmp_path):
    http_backend("controller", "192.0.2.50", 80)
    first, renewal = issue("shop.example.com"), issue("shop.example.com", days=(-1, 60))
    cluster.apply(CONTROLLER, ingress("old"), node("n1", "192.0.2.11"))
    with watch(tmp_path, dns_only(firewall, cluster, events=True, **SETTINGS), "-vvv") as watcher:
        watcher.wait_until_ready()
        pid = firewall.haproxy_pid()
        (shop,) = cluster.apply(secured("shop"))
        watcher.wait_for_line(r"! Secret/shop/shop: pending")
        watcher.wait_until(lambda: [one[:2] for one in events(cluster, shop)] == [("Warning", "Pending")])
        assert firewall.resolve("shop.example.com") == ["192.0.2.50"]
        assert firewall.http("shop.example.com", "/", 8080, firewall.wan_address) == (200, "controller")
        assert "added route shop.example.com" in firewall.config()["revision"]["description"]
        for pair in (first, renewal):
            cluster.apply(secret("shop", pair))
            watcher.wait_for_line("[+~] certificate prod_shop_shop", 1 + (pair is renewal))
            assert served_certificate(firewall.wan_address, 8443, "shop.example.com") == pair.certificate
        watcher.wait_until(lambda: events(cluster, shop)[0][:2] == ("Normal", "Published"))
        kubectl = [kube_program("kubectl"), "--kubeconfig", cluster.kubeconfig, "--cache-dir", tmp_path]
        described = subprocess.run([*kubectl, "describe", "-n", "shop", "ingress/shop"], capture_output=True, text=True)
        assert "Published: " in described.stdout and "shop.example.com (192.0.2.50)" in described.stdout
        ends = watcher.metric("certificate_end_timestamp_seconds", certificate="prod_shop_shop")
        assert 59 < (ends - time.time()) / 86400 < 61

        # None of these alters an entry. The last is there to show that the others have been seen.
        wait_for(lambda: firewall.counts()["requests"] == 1 + 2 * firewall.counts()["writes"])
        firewall.reset_counts()
        cluster.apply(node("n1", "192.0.2.11", labels={"new": "label"}), service("inner", type="ClusterIP"))
        cluster.apply(ingress("old", annotations={"note": "x"}), secret("unnamed", first))
        cluster.apply(ingress("off", annotations={f"{PROXY}enabled": "false", "dns.pfsense.org/enabled": "false"}))
        cluster.apply(ingress("typo", annotations={"dns.pfsense.org/hostnme": "x"}))
        watcher.wait_for_line("! Ingress/shop/typo: invalid")
        assert firewall.counts() == {}

        cluster.delete(shop)
        watcher.wait_for_line("- certificate prod_shop_shop")
        assert firewall.resolve("shop.example.com") == []
        assert len(watcher.lines("Ingress/shop/typo")) == len(watcher.lines(r"\+ route shop.example.com")) == 1
        assert watcher.metric("skips", cause="invalid", feature="dns") == 1
        assert watcher.metric("changes_total", action="removed") == 3
        assert time.time() - watcher.metric("last_success_timestamp_seconds", owner="prod") < 60
        assert watcher.get("/healthz")[0] == 200 and watcher.get("/other")[0] == 404
        assert not any(trace in watcher.log for trace in (*traces_of(first), *traces_of(renewal), firewall.password))
        assert firewall.haproxy_pid() == pid and watcher.metric("reloads_total", service="haproxy") == 0


def test_a_burst_is_gathered_and_a_steady_stream_keeps_to_the_rate(firewall, cluster, tmp_path):
    with watch(tmp_path, dns_only(firewall, cluster, watch_writes_per_minute=30)) as watcher:
        watcher.wait_until_ready()
        start = time.monotonic()
        cluster.apply(*(ingress(f"burst{number}") for number in range(100)))
        for number in range(50):
            cluster.apply(ingress(f"steady{number}"))
            time.sleep(0.1)
        watcher.wait_for_line(r"\+ .*example.com", 150)
        assert firewall.counts()["writes"] <= 4 + (time.monotonic() - start) * 30 / 60
        assert firewall.resolve("burst0.example.com") == firewall.resolve("steady49.example.com") == ["192.0.2.50"]


def test_it_rides_out_an_absent_firewall_a_rival_write_and_a_restart_of_the_api(firewall, cluster, tmp_path):
    cluster.apply(*map(ingress, "abcde"))
    with watch(tmp_path, dns_only(firewall, cluster, watch_resync=2)) as watcher:
        watcher.wait_until_ready()
        with firewall.unreachable():
            cluster.apply(ingress("late"))
            watcher.wait_for_line("ERROR .* The sync failed")
            assert (watcher.get("/readyz")[0], watcher.get("/healthz")[0]) == (503, 200)
        watcher.wait_until(lambda: firewall.resolve("late.example.com"))

        module(firewall, "unbound_overrides", [{"name": "nas.example.com", "addresses": ["192.0.2.8"]}], owner="other")
        publish(cluster, firewall, watcher, "next")
        assert firewall.resolve("nas.example.com") == ["192.0.2.8"]
        firewall.run(["unbound-control", "-c", "/var/unbound/unbound.conf", "local_data_remove", "a.example.com"])
        watcher.wait_for_line("back in step")

        firewall.reset_counts()
        cluster.server.stop()
        try:
            watcher.wait_for_line("The sync failed. The Kubernetes API server")
        finally:
            cluster.restart()
        publish(cluster, firewall, watcher, "after")
        assert firewall.counts()["writes"] == 1 and not watcher.lines(": - ")


def test_a_refused_login_is_tried_once_for_all_clusters_until_the_file_changes(firewall, cluster, tmp_path):
    """Two owners share a cluster and a Lease. A third cluster is down, and Ansible has one fork."""
    down, files = cluster.plane.kubeconfig("https://127.0.0.1:1"), [tmp_path / name for name in ("red", "blue", "down")]
    for file in files:
        file.write_text("wrong\n")
    cluster.apply(ingress("red", namespace="red"), ingress("blue", namespace="blue"))
    own = dict.fromkeys(("owner", "password_file"), "{{ inventory_hostname }}")
    shared = dns_only(firewall, cluster, **own, password=None, watch_lease="default/edge", metrics_file="pfkube.prom")
    hosts = {
        name: {"pfsense_dns_namespaces": "{{ [hostvars[inventory_hostname].team] }}", "team": name}
        for name in ("red", "blue")
    }
    inventory = {"all": {"vars": shared, "hosts": {"down": {"pfsense_kubeconfig": down}, **hosts}}}
    (tmp_path / "inventory.json").write_text(json.dumps(inventory))
    oldest = ROOT / ".build/core-2.16/bin/ansible-playbook"
    with watch(tmp_path, {}, "-i", "inventory.json", "--forks", "1", program=oldest) as watcher:
        watcher.wait_for_line("No more syncs start.*pfsense_password_file", 2)
        cluster.apply(ingress("more", namespace="red"))
        time.sleep(1.5)
        assert (firewall.counts()["failed_logins"], watcher.metric("login_refused")) == (1, 2)
        assert (watcher.get("/readyz")[0], watcher.get("/healthz")[0]) == (503, 200)
        assert metric((tmp_path / "pfkube.prom").read_text(), "syncs_total", outcome="failure") == 2
        for file in files:
            file.write_text(f"{firewall.password}\n")
        watcher.wait_until(lambda: all(firewall.resolve(f"{name}.example.com") for name in ("red", "blue", "more")))
        watcher.wait_for_line("down: .*unreachable")
        assert len(descendants(watcher.process.pid)) == 2
        watcher.terminate()()


def test_sigterm_lets_the_transaction_end_and_another_replica_takes_over(firewall, cluster, tmp_path):
    given = dns_only(firewall, cluster, watch_lease="default/edge", watch_lease_seconds=10)
    with watch(tmp_path, given) as first:
        first.wait_for_line("In step")
        with watch(tmp_path, given) as second, watch(tmp_path, given) as third:
            for waiting in (second, third):
                waiting.wait_until_ready()
                assert waiting.lines("Waiting, as") and waiting.metric("leader") == 0
            publish(cluster, firewall, first, "one")
            wait_for(lambda: firewall.counts()["requests"] == 3)

            ended, sent = [], threading.Event()
            firewall.before_request(1, lambda: (ended.append(first.terminate()), time.sleep(1), sent.set()))
            cluster.apply(ingress("two"))
            assert sent.wait(60)
            ended[0]()
            assert firewall.resolve("two.example.com")
            heir = wait_for(lambda: next((one for one in (second, third) if one.lines("In step")), None), 60)
            last = third if heir is second else second
            assert not heir.lines("example.com") and not last.lines("In step")

            for pid in descendants(heir.process.pid):
                os.kill(pid, signal.SIGKILL)
            publish(cluster, firewall, last, "three")
            assert firewall.counts()["writes"] == 3
            last.terminate()()
    lease = cluster.request("GET", "/apis/coordination.k8s.io/v1/namespaces/default/leases/edge")
    assert not lease["spec"].get("holderIdentity")


def test_pausing_an_object_and_the_whole_owner(firewall, cluster, tmp_path):
    def annotate_kube_system(value):
        patch = {"metadata": {"annotations": {"pfsense.org/paused": value}}}
        cluster.request("PATCH", "/api/v1/namespaces/kube-system", patch)

    cluster.apply(ingress("app"))
    with watch(tmp_path, dns_only(firewall, cluster)) as watcher:
        watcher.wait_until_ready()
        cluster.apply(ingress("app", "moved.example.com", annotations=PAUSED))
        watcher.wait_for_line("! Ingress/shop/app: paused")
        assert firewall.resolve("app.example.com") and not firewall.resolve("moved.example.com")
        try:
            annotate_kube_system("true")
            watcher.wait_for_line("Owner prod is paused")
            before = watcher.metric("syncs_total", outcome="paused")
            cluster.apply(ingress("app", "moved.example.com"))
            watcher.wait_until(lambda: watcher.metric("syncs_total", outcome="paused") > before)
            assert watcher.metric("paused") == 1 and not firewall.resolve("moved.example.com")
        finally:
            annotate_kube_system(None)
        watcher.wait_until(lambda: firewall.resolve("moved.example.com") and not firewall.resolve("app.example.com"))


def test_every_feature_of_a_kubespray_inventory_with_a_vault_on_an_ha_pair(
    firewall, second_firewall, cluster, tmp_path
):
    both = firewall, second_firewall
    pair_up(*both, dns=False)
    cluster.apply(*OBJECTS)
    (tmp_path / "inventory.json").write_text(json.dumps(INVENTORY))
    (tmp_path / "key").write_text("vault-key")
    passwords = {"pfsense_password": firewall.password, "pfsense_secondary_password": second_firewall.password}
    vault = VaultLib([("default", VaultSecret(b"vault-key"))])
    (tmp_path / "vault.yml").write_bytes(vault.encrypt(json.dumps(passwords)))
    given = dns_only(firewall, cluster, **EVERY_FEATURE, secondary_url=second_firewall.url)
    given |= {"pfsense_apiserver_interface": CARP["subnet"], "pfsense_apiserver_pass_rule_interfaces": "lan"}
    del given["pfsense_password"]
    arguments = "-i", "inventory.json", "-e", "@vault.yml", "--vault-password-file", "key"
    with watch(tmp_path, given, *arguments, "--check") as preview:
        preview.wait_for_line(r"\(check mode\): \+ DNS name k8s.example.com")
        assert [one.counts()["writes"] for one in both] == [0, 0]
    with watch(tmp_path, given, *arguments) as watcher:
        watcher.wait_until_ready()
        cluster.apply(ingress("late"), node("n2", "192.0.2.12"))
        for one in both:
            watcher.wait_until(lambda one=one: one.resolve("late.example.com") and "192.0.2.12" in one.bgp_neighbors())
            assert one.resolve("k8s.example.com") == [VIP]
        assert not watcher.lines("ERROR")
