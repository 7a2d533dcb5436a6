"""Two runs of one owner at once: the one with the older view of the cluster undoes nothing."""

import json
import re

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._run import engine
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather import play

from tests.driving import feature_roles, module, playbook, sync, variables
from tests.integration.test_ha_pair import pair_up
from tests.manifests import ingress

ADDRESS = ["192.0.2.50"]


def publish(firewall, cluster, **options):
    return sync(firewall, cluster, dns_enabled=True, **options)


@pytest.fixture
def cluster_reads(monkeypatch):
    reads, opened = [], play.open_reader
    monkeypatch.setattr(play, "open_reader", lambda *given: reads.append(1) or opened(*given))
    return reads


def by_the_feature_role(firewall, cluster):
    played = playbook(feature_roles("dns"), variables(firewall, kubeconfig=str(cluster.kubeconfig)))
    return {"changed": played.changed}


@pytest.mark.parametrize("older_run", [publish, by_the_feature_role])
@pytest.mark.parametrize("request_number", [1, 2], ids=["before the read", "before the commit"])
def test_what_a_newer_run_has_published_stays(firewall, cluster, request_number, older_run):
    cluster.apply(ingress("app"), ingress("gone"))
    publish(firewall, cluster)
    cluster.apply(ingress("mine"))

    def newer_run():
        cluster.apply(*(ingress(f"new{n}") for n in range(8)))
        cluster.delete(ingress("gone"))
        publish(firewall, cluster)

    firewall.before_request(request_number, newer_run)
    assert not older_run(firewall, cluster)["changed"]
    answers = [firewall.resolve(f"{name}.example.com") for name in ("app", "mine", "new0", "gone")]
    assert answers == [ADDRESS, ADDRESS, ADDRESS, []]


def test_the_second_look_after_a_lost_reply_reads_the_cluster_again(firewall, cluster):
    cluster.apply(ingress("app"))
    firewall.fault("cut_after_write")
    firewall.before_request(3, lambda: (cluster.apply(ingress("new")), publish(firewall, cluster)))
    publish(firewall, cluster)
    assert (firewall.resolve("new.example.com"), firewall.counts()["writes"]) == (ADDRESS, 2)


def test_neither_node_of_a_pair_loses_the_new_name(firewall, second_firewall, cluster):
    pair_up(firewall, second_firewall, dns=False)
    pair = {"secondary_url": second_firewall.url, "secondary_password": second_firewall.password}
    cluster.apply(ingress("app"))
    second_firewall.before_request(1, lambda: (cluster.apply(ingress("new")), publish(firewall, cluster, **pair)))
    publish(firewall, cluster, **pair)
    assert [node.resolve("new.example.com") for node in (firewall, second_firewall)] == [ADDRESS, ADDRESS]


def test_a_cluster_that_cannot_be_read_again_loses_nothing(firewall, tmp_path):
    file = tmp_path / "objects.json"
    file.write_text(json.dumps(ingress("app")))
    firewall.before_request(1, lambda: (publish(firewall, [ingress("app"), ingress("new")]), file.unlink()))
    assert "does not exist" in publish(firewall, None, manifests=[str(file)], fails=True)
    assert firewall.resolve("new.example.com") == ADDRESS


def test_the_cluster_is_read_once_unless_the_config_is_newer_and_would_change(firewall, cluster_reads):
    firewall.load(re.sub(r"<time>\d+</time>", "<time>1600000000</time>", _saved_once(firewall)))
    assert publish(firewall, [ingress("app")])["changed"]
    assert not publish(firewall, [ingress("app")])["changed"]
    assert (len(cluster_reads), firewall.counts()["requests"]) == (2, 3)


def _saved_once(firewall):
    firewall.configure(lambda tree: None)
    return firewall.config_xml()


def test_a_run_gives_up_after_so_many_lost_races(firewall, monkeypatch):
    monkeypatch.setattr(engine, "MAX_RACES", 2)
    for number in (2, 4):
        hosts = [{"host": f"h{number}", "domain": "example.com", "ip": "192.0.2.8"}]
        firewall.before_request(
            number, lambda hosts=hosts: firewall.configure(lambda tree: tree["unbound"].update(hosts=hosts))
        )
    message = module(firewall, "unbound_overrides", [{"name": "app.example.com", "addresses": ADDRESS}], fails=True)
    assert "changed between reading and writing 2 times" in message
