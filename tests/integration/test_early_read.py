"""A sync reads the firewall while the features work. That costs no safety, no request and no further login."""

from pathlib import Path

import pytest
from ansible_collections.pfkube.edge.plugins.plugin_utils._features.feature import Feature
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.records import Gatherer

from tests.driving import playbook, sync, variables
from tests.lab import wait_for
from tests.manifests import ingress, service
from tests.site import MAIN_JOB, routed

ADDRESS = ["192.0.2.50"]
ROUTING = {**MAIN_JOB, "bgp_enabled": False, "dns_enabled": False}


@pytest.fixture
def after_the_early_read(firewall, monkeypatch):
    """Holds the features back until the firewall has been read, and then does something."""

    def arrange(act):
        build, acts = Feature.build, [act]

        def held_back(*given):
            if acts:
                once = acts.pop()
                wait_for(lambda: firewall.counts().get("requests") == 1)
                firewall.settle()
                once()
            return build(*given)

        firewall.reset_counts()
        monkeypatch.setattr(Feature, "build", held_back)

    return arrange


def test_what_is_saved_after_the_early_read_stays(firewall, cluster, after_the_early_read):
    cluster.apply(ingress("app"))
    by_hand = [{"host": "nas", "domain": "example.com", "ip": "192.0.2.8"}]
    after_the_early_read(lambda: firewall.configure(lambda tree: tree["unbound"].update(hosts=by_hand)))
    sync(firewall, cluster, dns_enabled=True)
    assert (firewall.resolve("app.example.com"), firewall.resolve("nas.example.com")) == (ADDRESS, ["192.0.2.8"])


def test_a_daemon_that_stops_after_the_early_read_is_seen_as_stopped(
    firewall, cluster, http_backend, after_the_early_read
):
    http_backend("ingress", "192.0.2.50", 80)
    cluster.apply(service("traefik", ADDRESS), ingress("app"))
    sync(firewall, cluster, **ROUTING)
    cluster.apply(ingress("new"))
    after_the_early_read(lambda: firewall.stop("haproxy"))
    result = sync(firewall, cluster, **ROUTING)
    assert any("was found stopped" in warning for warning in result["warnings"])
    firewall.restart("haproxy")
    assert routed(firewall, "new.example.com") == (200, "ingress")


@pytest.mark.parametrize("pass_rule", [True, "maybe"], ids=["alone", "beside a feature that fails"])
def test_a_refused_login_is_tried_once_and_is_what_the_run_reports(firewall, cluster, pass_rule):
    cluster.apply(service("traefik", ADDRESS), ingress("app"))
    created = [{**MAIN_JOB["ingress_create_frontends"][0], "pass_rule": pass_rule}]
    options = {**ROUTING, "kubeconfig": str(cluster.kubeconfig), "ingress_create_frontends": created}
    syncing = {"pfkube.edge.reconcile": None, "ignore_errors": True}
    played = playbook([syncing, syncing], variables(firewall, password="wrong-and-invented", **options))
    first, second = (line for line in played.output.splitlines() if line.startswith("fatal:"))
    assert '"login_refused": true' in first and "earlier in this run" not in first and "earlier in this run" in second
    assert firewall.counts()["failed_logins"] == 1


def test_a_wrong_variable_or_a_cluster_that_is_down_costs_no_request(firewall, cluster, tmp_path):
    assert "pfsense_bgp_cluster_asn" in sync(firewall, cluster, **MAIN_JOB | {"bgp_cluster_asn": "x"}, fails=True)
    (tmp_path / "down").write_text(Path(cluster.kubeconfig).read_text().replace(":6443", ":9"))
    assert "unreachable" in sync(firewall, kubeconfig=str(tmp_path / "down"), dns_enabled=True, fails=True)
    assert not firewall.counts()


def test_a_pause_that_begins_during_the_lists_counts(firewall, cluster, monkeypatch):
    read = Gatherer._read

    def pause(value):
        metadata = {"name": "kube-system", "annotations": {"pfsense.org/paused": value}}
        cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})

    cluster.apply(ingress("app"))
    monkeypatch.setattr(Gatherer, "_read", lambda *given: pause("true") or read(*given))
    try:
        assert sync(firewall, cluster, dns_enabled=True)["paused"] and not firewall.counts()
    finally:
        pause("false")
