"""The playbooks doctor, uninstall and acceptance."""

import re

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._run.execute import examine

from tests.driving import connection, module, playbook, sync, variables
from tests.manifests import ingress, node
from tests.site import FIREWALL_ASN, OBJECTS, open_wan, sync_all, without_revision


@pytest.fixture
def running(firewall):
    """With HAProxy and FRR switched on by the operator, and some entries of theirs."""

    def change(tree):
        listen = {"item": [{"extaddr": "lan_ipv4", "extaddr_port": "8080"}]}
        tree["unbound"]["hosts"] = [{"host": "nas", "domain": "example.com", "ip": "192.0.2.8"}]
        tree["installedpackages"].update(
            haproxy={
                "enable": "",
                "ha_backends": {"item": [{"name": "theirs", "status": "active", "type": "http", "a_extaddr": listen}]},
            },
            frr={"config": [{"enable": "on", "routerid": firewall.address}]},
            frrbgp={"config": [{"enable": "on", "asnum": str(FIREWALL_ASN)}]},
        )

    firewall.configure(change)
    return firewall


def test_uninstall_gives_back_the_first_config(any_firewall, running):
    first = without_revision(running.config())
    sync_all(running, [*OBJECTS, ingress("all", "*.apps.example.com")])
    module(running, "unbound_overrides", [{"name": "extra.example.com", "addresses": ["192.0.2.9"]}])
    scopes = {row["scope"] for row in examine(connection(running))["owners"]}
    assert scopes == {"dns", "ingress", "services", "bgp", "apiserver", "default"}

    playbook("pfkube.edge.uninstall", variables(running, uninstall_scopes="dns, bgp"))
    assert {row["scope"] for row in examine(connection(running))["owners"]} == scopes - {"dns", "bgp"}
    assert (running.resolve("app.example.com"), running.resolve("x.apps.example.com"), running.bgp_neighbors()) == (
        [],
        [],
        {},
    )
    running.reset_counts()
    playbook("pfkube.edge.uninstall", variables(running))
    assert (without_revision(running.config()), running.counts()["writes"]) == (first, 1)
    assert running.resolve("nas.example.com") == ["192.0.2.8"]
    assert not module(running, "transaction", None, remove_scopes=["*"])["changed"]


def test_entries_of_a_package_that_is_gone_can_be_removed(running):
    sync_all(running)
    running.uninstall("haproxy")
    module(running, "transaction", None, remove_scopes=["*"])
    assert examine(connection(running))["owners"] == []


def test_doctor_finds_what_is_wrong_changes_nothing_and_is_safe_to_paste(any_firewall, running, cluster):
    sync_all(running, bgp_password="md5-secret")
    running.configure(lambda tree: tree["installedpackages"]["haproxy"].update(maxconn="99"), apply=False)
    running.run(
        ["/usr/local/sbin/unbound-control", "-c", "/var/unbound/unbound.conf", "local_data_remove", "app.example.com"]
    )
    running.reset_counts()
    played = playbook(
        "pfkube.edge.doctor", variables(running, kubeconfig=str(cluster.kubeconfig_for("nobody")), dns_enabld=True)
    )
    for words in (
        f"ok: version: pfSense {running.profile}",
        "ok: HA: this is not part of a pair",
        "warning: HAProxy: it has saved changes that are not applied. Apply them in the GUI.",
        "warning: Unbound: 1 saved entries differ from what runs. A sync puts that right.",
        "OpenBGPD: the package is not installed",
        "ok: owner prod: 3 unbound_overrides in scope dns",
        "403",
        "Did you mean pfsense_dns_enabled?",
    ):
        assert words in played.text
    for private in (running.password, "md5-secret", "192.0.2.", "example.com", cluster.url, "lab-hash"):
        assert private not in played.output
    assert running.counts() == {"requests": 1}
    assert running.resolve("app.example.com") == []


@pytest.mark.parametrize(("service", "title"), [("haproxy", "HAProxy"), ("unbound", "Unbound"), ("frr", "FRR")])
def test_a_stopped_service_fails_strict_mode_and_is_an_error_for_doctor(running, service, title):
    def levels(owner):
        found = examine({**connection(running), "owner": owner})["findings"]
        return [one["level"] for one in found if one["subject"] == title]

    running.configure(open_wan)
    sync_all(running, strict=True)
    running.stop(service)
    assert not sync_all(running)["changed"]
    assert f"{title} is stopped" in sync_all(running, strict=True, fails=True)
    assert (levels("prod"), levels("other")) == (["error"], ["warning"])
    # A change starts a package's daemon, and never a resolver.
    more = [*OBJECTS, ingress("new"), node("n2", "192.0.2.12")]
    sync_all(running, more, strict=True, fails=service == "unbound")
    assert levels("prod") == ["error" if service == "unbound" else "ok"]


def test_a_disabled_service_fails_strict_mode_once_it_has_entries(firewall):
    options = {"dns_enabled": True, "dns_resolver": "dnsmasq", "strict": True}
    sync(firewall, [], **options)
    assert "is disabled" in sync(firewall, [ingress("app")], fails=True, **options)


@pytest.mark.parametrize(("fault", "words"), [("account", "lacks the privilege"), ("ca", "not trusted")])
def test_a_firewall_that_cannot_be_read_is_a_finding_without_its_address(firewall, fault, words):
    username, password = firewall.unprivileged
    options = {"username": username, "password": password} if fault == "account" else {"ca_path": None}
    result = examine({**connection(firewall), **options})
    (line,), (found,) = result["summary"], result["findings"]
    assert line == f"error: access: {found['finding']}. {found['remedy']}"
    assert words in found["finding"]
    assert found["remedy"].startswith(("Grant it", "Give its CA"))
    assert not any(private in line for private in (firewall.address, username, password))


def test_the_acceptance_playbook_passes_and_cleans_up(running):
    first = without_revision(running.config())
    assert "pfsense_acceptance_confirm" in playbook("pfkube.edge.acceptance", variables(running), fails=True).text
    played = playbook("pfkube.edge.acceptance", variables(running, acceptance_confirm=True), "-v")
    report = played.text.rpartition("paste these lines")[2]
    assert re.search(r"Changing: Services: [^.]*\(aliases\)", report)
    assert "HAProxy updated while running" in report and re.search(r"\d+ of \d+ queries got no address", report)
    assert running.address not in report and "PRIVATE KEY" not in played.output
    assert without_revision(running.config()) == first
    expected = {"writes": 3, "haproxy_reloads": 2, "frr_reloads": 3, "unbound_restarts": 0}
    assert {name: running.counts()[name] for name in expected} == expected
