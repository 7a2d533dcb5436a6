"""Entries that only the firewall can judge: they are skipped together, and leave nothing behind."""

import pytest

from tests.driving import changes, module, skips
from tests.integration.test_haproxy import backend, frontend, section, transact
from tests.integration.test_services import balance, database, reach
from tests.lab import wait_for


def occupy(firewall, *ports):
    code = "foreach (array_slice($argv, 1) as $port) $held[] = stream_socket_server('tcp://192.0.2.1:' . $port);"
    firewall.write("/tmp/occupy.php", f"<?php {code} sleep(120);")
    firewall.run(["sh", "-c", f"php /tmp/occupy.php {' '.join(map(str, ports))} >/dev/null 2>&1 &"])
    wait_for(lambda: f":{ports[-1]} " in firewall.run(["ss", "-ltn"]).stdout)


def backends(firewall):
    return [pool["name"] for pool in section(firewall.config())["ha_pools"]["item"]]


def test_services_that_ask_for_busy_ports_are_skipped_in_one_pass(firewall, http_backend):
    http_backend("db", "192.0.2.51", 5432)
    occupy(firewall, *range(5000, 5020))
    unlucky = [database(f"s{n}", ports=f"sql:{5000 + n % 20}", namespace=f"tenant{n}") for n in range(100)]
    result = balance(firewall, [database(), *unlucky])
    assert [(cause, source[:14]) for source, _name, cause in skips(result)] == [("invalid", "Service/tenant")] * 100
    assert all("as another program does" in skip["reason"] for skip in result["skips"])
    assert (reach(firewall), len(backends(firewall)), result["counts"]["added"]) == ("db", 1, 2)
    assert (firewall.counts()["requests"], firewall.counts()["writes"]) == (3, 1)

    firewall.reset_counts()
    assert not balance(firewall, [database(), *unlucky])["changed"]
    assert firewall.counts() == {"requests": 2}


def test_a_port_that_is_busy_on_one_address_is_still_given_on_another(firewall, http_backend):
    http_backend("db", "192.0.2.51", 5432)
    occupy(firewall, 5432)
    objects = [database("both", created="2020-01-01", addresses="lan,wan"), database("outside", addresses="wan")]
    result = balance(firewall, objects, services_allowed_addresses="wan")
    assert [skip["source"] for skip in result["skips"]] == ["Service/shop/both"]
    assert reach(firewall, address=firewall.wan_address) == "db"


def test_the_backends_that_refused_frontends_once_left_are_removed(firewall):
    objects = [database(f"s{n}", ports=f"sql:{5000 + n}") for n in range(6)]
    balance(firewall, objects)
    firewall.configure(lambda tree: section(tree).update(ha_backends=""))
    occupy(firewall, *range(5000, 5006))
    preview, result = balance(firewall, objects, check=True), balance(firewall, objects)
    assert [action for action, _name in changes(result)] == ["removed"] * 6
    assert preview["diff"] == result["diff"]
    assert "[pfkube1" not in firewall.config_xml()
    assert not balance(firewall, objects)["changed"]


def test_a_service_that_loses_a_port_to_another_leaves_no_backend(firewall):
    result = balance(firewall, [database(created="2020-01-01"), database(namespace="other")])
    assert [(source, cause) for source, _name, cause in skips(result)] == [("Service/other/db", "conflict")]
    assert len(backends(firewall)) == 1


def test_the_refusals_of_all_daemons_come_in_one_reply(any_firewall, http_backend):
    firewall = any_firewall
    http_backend("first", "192.0.2.30", 8001)
    occupy(firewall, 5000)
    firewall.write("/var/unbound/dhcpleases_entries.conf", 'local-data: "laptop.home.arpa IN A 192.0.2.60"\n')
    source = {"source": "ConfigMap/kube-system/faulty"}
    bad_server = {"name": "s1", "address": "192.0.2.30", "port": 80, "options": "no-such-word"}
    shared = {"name": "shared", "parent": "web", "actions": [{"action": "custom", "directive": "nonsense"}], **source}
    part = {
        "haproxy_settings": {"enable": True},
        "haproxy_backends": [
            backend(),
            backend("words", servers=[bad_server], **source),
            *(backend(f"b{n}", advanced="stats auth admin:hunter2\nno-such-keyword", **source) for n in range(20)),
        ],
        "haproxy_frontends": [
            frontend(),
            shared,
            frontend("busy", 5000, **source),
            frontend("wrong", 81, advanced="no-such-keyword", **source),
        ],
        "dns_overrides": [{"name": "laptop.home.arpa", "addresses": ["192.0.2.20"], **source}],
    }
    result = module(firewall, "transaction", [part])
    refused = {"words", "shared", "busy", "wrong", "laptop.home.arpa", *(f"b{n}" for n in range(20))}
    assert {skip["name"] for skip in result["skips"]} == refused
    assert "hunter2" not in str(result)
    assert firewall.http("app.example.com") == (200, "first")
    assert (firewall.counts()["requests"], firewall.counts()["writes"]) == (3, 1)


def test_a_fault_in_the_operators_own_entry_is_blamed_on_no_object(firewall):
    transact(firewall, [backend()], [frontend()])

    def spoil(tree):
        section(tree)["ha_pools"]["item"][0]["advanced"] = "no-such-word"

    firewall.configure(spoil, apply=False, dirty=False)
    entry = backend("new", source="Service/shop/new")
    message = module(firewall, "haproxy_backends", [entry], owner="other", fails=True)
    assert message.startswith("HAProxy rejects the new config")


@pytest.mark.parametrize("when", ["before", "between"])
def test_a_transparent_backend_puts_no_unapplied_rules_live(firewall, when):
    rule = {"type": "pass", "interface": "wan", "source": {"any": ""}, "destination": {"any": ""}, "descr": "draft"}

    def save():
        firewall.configure(lambda tree: tree["filter"]["rule"].append(rule), apply=False)

    transact(firewall, [backend(), backend("spare", transparent_interface="lan")], [frontend()])
    moved = [backend(retries=7), backend("spare", transparent_interface="lan")]
    if when == "before":
        save()
        assert "backend spare is transparent" in transact(firewall, moved, [frontend()], check=True, fails=True)
    else:
        firewall.before_request(2, save)
    assert "saved in the GUI and not applied" in transact(firewall, moved, [frontend()], fails=True)
    assert set(firewall.counts()) == {"requests"}
    transact(firewall, moved, [frontend()], allow_unapplied_edits=True)
    assert firewall.counts()["filter_reloads"] == 1


def test_unapplied_rules_stop_the_first_transparent_backend_and_no_other(firewall):
    firewall.php("mark_subsystem_dirty('natconf');")
    transact(firewall, [backend()], [frontend()])
    assert "is transparent" in transact(firewall, [backend(transparent_interface="lan")], [frontend()], fails=True)
    assert firewall.counts()["filter_reloads"] == 0
