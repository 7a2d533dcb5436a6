"""Events and the metrics file, as runs of the playbook sync leave them."""

import json

import pytest
from ansible_collections.pfkube.edge.plugins.plugin_utils._feedback import events as product

from tests.deployment import may
from tests.driving import module, playbook, sync, variables
from tests.integration.test_load_balancer_status import grant
from tests.lab import wait_for
from tests.lab.crds import crds
from tests.manifests import ingress, node, service
from tests.secured import CONTROLLER, SETTINGS, issue, secret, secured
from tests.unit.kube.objects import gateway, listener, route
from tests.watching import events, metric


@pytest.fixture
def run(firewall, cluster):
    return lambda **options: sync(firewall, cluster, **{"events": True, "dns_enabled": True, **options})


def versions(cluster):
    return [item["metadata"]["resourceVersion"] for item in cluster.request("GET", "/api/v1/events")["items"]]


def test_an_event_is_written_when_it_changes_and_a_warning_is_renewed(cluster, run, monkeypatch):
    app, bad = cluster.apply(ingress("app"), ingress("bad", annotations={"dns.pfsense.org/hostnme": "x"}))
    run(check=True)
    assert versions(cluster) == []
    run()
    assert events(cluster, app) == [("Normal", "Published", "Published: DNS name app.example.com (192.0.2.50).")]
    ((type, reason, message),) = events(cluster, bad)
    assert (type, reason) == ("Warning", "Invalid") and "did you mean dns.pfsense.org/hostname?" in message
    before = versions(cluster)
    run()
    assert versions(cluster) == before

    # They expire. Only the Warning is worth writing again.
    cluster.request("DELETE", "/api/v1/namespaces/shop/events")
    run()
    assert (events(cluster, app), len(events(cluster, bad))) == ([], 1)
    monkeypatch.setattr(product, "RENEWAL_SECONDS", -1)
    run()
    assert [one["count"] for one in cluster.request("GET", "/api/v1/events")["items"]] == [2]

    cluster.apply(ingress("bad"), ingress("app", annotations={"dns.pfsense.org/enabled": "false"}))
    run()
    assert [events(cluster, one)[0][:2] for one in (app, bad)] == [("Normal", "Ignored"), ("Normal", "Published")]


def test_an_event_names_nothing_of_another_tenant(firewall, cluster, run):
    balanced = {"haproxy-service.pfsense.org/enabled": "true"}
    options = {**SETTINGS, "dns_wildcards": True, "services_enabled": True, "services_addresses": "lan"}
    options |= {"services_allowed_ports": "5432"}
    theirs = [
        secured("merger", "shared.example.com", "apex.example.com", namespace="blog"),
        secret("merger", issue("shared.example.com", "apex.example.com"), "blog"),
        service("merger-db", namespace="blog", annotations=balanced, ports=[{"port": 5432}]),
        ingress(
            "merger-x",
            "merger.example.org",
            namespace="blog",
            annotations={"haproxy-ingress-proxy.pfsense.org/enabled": "false"},
        ),
    ]
    cluster.apply(CONTROLLER, node("n1", "192.0.2.11"), *theirs)
    run(**options)
    name = {"name": "taken.example.com", "addresses": ["192.0.2.9"], "source": "Ingress/shop/merger"}
    module(firewall, "unbound_overrides", [name], owner="merger-cluster")
    wide = ("*.example.org", "/.*", "ImplementationSpecific")
    ours = cluster.apply(
        secured("same", "shared.example.com", addresses=["192.0.2.52"]),
        ingress("taken"),
        ingress("wild", "*.apex.example.com", addresses=["192.0.2.52"]),
        service("db", annotations=balanced, ports=[{"port": 5432}]),
        ingress("wide", wide),
    )
    cluster.apply(secret("same", issue("shared.example.com")))
    assert sum("merger" in skip["reason"] for skip in run(**options)["skips"]) >= 4
    said = [events(cluster, one) for one in ours]
    assert [one[0][:2] for one in said[:4]] == [("Warning", "Conflict")] * 4
    assert "merger" not in str(said) and "blog" not in str(said)


def test_the_playbook_succeeds_without_the_right_and_keeps_metrics_across_runs(firewall, cluster, tmp_path):
    (app,) = cluster.apply(ingress("app"))
    grant(cluster, "rbac.yml")
    wait_for(lambda: may(cluster, "list", "nodes", "writer"))
    file = tmp_path / "pfkube.prom"
    given = {
        "kubeconfig": cluster.kubeconfig_for("writer"),
        "dns_enabled": True,
        "events": True,
        "metrics_file": str(file),
    }
    played = playbook("pfkube.edge.sync", variables(firewall, **given))
    assert "Events are not written" in played.text and "deploy/rbac-events.yml" in played.text
    assert firewall.resolve("app.example.com") == ["192.0.2.50"]
    succeeded = metric(file.read_text(), "last_success_timestamp_seconds")

    with firewall.unreachable():
        sync(firewall, fails=True, **given)
    sync(firewall, fails=True, **{**given, "owner": "test", "kubeconfig": str(tmp_path / "missing")})
    text = file.read_text()
    assert metric(text, "last_success_timestamp_seconds", owner="prod") == succeeded > 0
    assert metric(text, "last_success_timestamp_seconds", owner="test") == 0
    assert [metric(text, "syncs_total", owner="prod", outcome=one) for one in ("success", "failure")] == [1, 1]
    assert metric(text, "changes_total", action="added") == 1

    grant(cluster, "rbac-events.yml")
    cluster.apply(ingress("app", addresses=["192.0.2.52"]))
    wait_for(lambda: may(cluster, "patch", "events", "writer"))
    result = sync(firewall, **{**given, "metrics_file": str(tmp_path / "no/such.prom")})
    assert "192.0.2.52" in json.dumps(events(cluster, app)) and "metrics are not written" in str(result["warnings"])


def test_a_gateway_that_is_denied_a_secret_learns_nothing_of_it_and_troubles_nobody(cluster, run):
    borrowing = listener(protocol="HTTPS", port=443, tls={"certificateRefs": [{"name": "shop", "namespace": "shop"}]})
    stranger = [gateway(borrowing, namespace="merger"), route(namespace="merger")]
    ours = [secured("shop"), secret("shop", issue("other.example.com"))]
    cluster.apply(*crds(), CONTROLLER)
    (theirs, _route), (shop, _secret) = cluster.apply(*stranger), cluster.apply(*ours)
    run(**SETTINGS)
    assert events(cluster, theirs)[0][1] == "Denied" and "example.com" not in events(cluster, theirs)[0][2]
    assert "does not cover" in str(events(cluster, shop)) and "merger" not in str(events(cluster, shop))
