"""Backends and frontends against real HAProxy: checks, reloads and what must survive them."""

import http.client

import pytest

from tests.driving import module, skips
from tests.integration.traffic import Traffic
from tests.lab import wait_for


def backend(name="app", port=8001, **options):
    return {"name": name, "servers": [{"name": "s1", "address": "192.0.2.30", "port": port}], **options}


def frontend(name="web", port=80, **options):
    return {"name": name, "listen": [{"address": "lan", "port": port}], "default_backend": "app", **options}


def transact(firewall, backends, frontends, **options):
    part = {"haproxy_settings": {"enable": True}, "haproxy_backends": backends, "haproxy_frontends": frontends}
    return module(firewall, "transaction", [part], **{"state": "overridden", **options})


def section(tree):
    return tree["installedpackages"]["haproxy"]


@pytest.fixture
def serving(firewall, http_backend):
    http_backend("first", "192.0.2.30", 8001)
    http_backend("second", "192.0.2.30", 8002)
    transact(firewall, [backend()], [frontend()])
    firewall.reset_counts()
    return firewall


def answer(firewall):
    return firewall.http("app.example.com")[1]


@pytest.mark.parametrize("name", ["app", "unused"])
def test_a_backend_that_haproxy_rejects_changes_nothing(any_firewall, serving, name):
    before = serving.config_xml(), serving.read("/var/run/haproxy.pid"), serving.read("/var/etc/haproxy/haproxy.cfg")
    for check in (True, False):
        message = module(
            serving, "haproxy_backends", [backend(name, advanced="no-such-keyword")], check=check, fails=True
        )
        assert "unknown keyword 'no-such-keyword'" in message
        assert message.endswith("Nothing was changed.")
    assert (
        serving.config_xml(),
        serving.read("/var/run/haproxy.pid"),
        serving.read("/var/etc/haproxy/haproxy.cfg"),
    ) == before
    assert answer(serving) == "first"


def test_connections_survive_reloads(serving):
    held = http.client.HTTPConnection(serving.address, timeout=10)
    # A request that is half sent cannot be closed as idle.
    held.putrequest("POST", "/")
    held.putheader("Content-Length", "4")
    held.endheaders(b"ab")
    with Traffic(lambda: answer(serving), rate=100) as traffic:
        for retries in range(1, 11):
            assert transact(serving, [backend(retries=retries)], [frontend()])["services"] == {
                "haproxy": "reloaded softly"
            }
    held.send(b"cd")
    assert held.getresponse().read() == b"first"
    held.close()
    assert set(traffic.seen) == {"first"}
    assert serving.counts()["haproxy_reloads"] == serving.counts()["writes"] == 10


def test_a_changed_port_takes_effect_and_ids_and_unknown_fields_stay(serving):
    def as_the_gui_and_a_newer_package_would(tree):
        pool = section(tree)["ha_pools"]["item"][0]
        pool.update(id="100", futurekey="pool", stats_realm="")
        pool["ha_servers"]["item"][0].update(id="101", _index="", advanced="fall 5", futurekey="server")

    serving.configure(as_the_gui_and_a_newer_package_would)
    before = section(serving.config())["ha_pools"]["item"][0]
    module(serving, "haproxy_backends", [{"name": "app", "servers": [{"name": "s1", "port": 8002}]}])
    assert answer(serving) == "second"
    after = section(serving.config())["ha_pools"]["item"][0]
    before["ha_servers"]["item"][0]["port"] = "8002"
    assert {**after, "advanced_backend": ""} == {**before, "advanced_backend": ""}

    transact(serving, [backend()], [frontend()])
    pool = section(serving.config())["ha_pools"]["item"][0]
    server = pool["ha_servers"]["item"][0]
    assert (pool["id"], pool["futurekey"], server["id"], server["futurekey"]) == ("100", "pool", "101", "server")
    assert answer(serving) == "first"


def test_a_server_that_is_enabled_again_gets_traffic(serving):
    for status, code in (("disabled", 503), ("active", 200)):
        module(
            serving,
            "haproxy_backends",
            [{"name": "app", "check": "none", "servers": [{"name": "s1", "status": status}]}],
        )
        assert serving.http("app.example.com")[0] == code


def test_what_is_still_used_is_not_removed(serving):
    manual = {
        "name": "manual",
        "status": "active",
        "secondary": "yes",
        "primary_frontend": "web",
        "backend_serverpool": "app",
    }
    serving.configure(lambda tree: section(tree)["ha_backends"]["item"].append(manual))
    result = transact(serving, [], [])
    assert (result["changed"], skips(result)) == (False, [("", "app", "in use"), ("", "web", "in use")])
    assert answer(serving) == "first"
    serving.configure(lambda tree: section(tree)["ha_backends"]["item"].pop())
    assert transact(serving, [], [])["counts"]["removed"] == 2
    assert serving.counts()["writes"] == 1


def test_a_busy_port_is_found_before_the_save(serving):
    before = serving.config_xml()
    message = transact(serving, [backend()], [frontend(), frontend("gui", 10443)], fails=True)
    assert "cannot listen on 192.0.2.1:10443" in message
    assert (serving.config_xml(), answer(serving)) == (before, "first")


def test_a_busy_port_at_start_restores_the_config_and_the_service(any_firewall, serving):
    before = serving.config()
    # The check cannot see this one, as HAProxy itself holds the port on another address.
    serving.run(["sh", "-c", f"timeout 60 php -S {serving.wan_address}:80 >/dev/null 2>&1 &"])
    wait_for(lambda: f"{serving.wan_address}:80" in serving.run(["ss", "-ltn"]).stdout)
    everywhere = frontend(listen=[{"address": "any", "port": 80}])
    message = transact(serving, [backend(port=8002)], [everywhere], fails=True)
    assert "cannot bind socket" in message
    assert message.endswith("The previous config is restored, and the services run with it.")
    assert {**serving.config(), "revision": ""} == {**before, "revision": ""}
    assert answer(serving) == "first"
    assert not transact(serving, [backend()], [frontend()])["changed"]


def test_a_saved_change_that_never_went_live_is_applied_without_a_write(serving):
    serving.configure(lambda tree: section(tree)["ha_pools"]["item"][0].update(retries="7"), apply=False, dirty=False)
    assert transact(serving, [backend(retries=7)], [frontend()])["changed"]
    assert "retries 7" in " ".join(serving.read("/var/etc/haproxy/haproxy.cfg").split())
    assert not transact(serving, [backend(retries=7)], [frontend()])["changed"]
    assert (serving.counts()["writes"], serving.counts()["haproxy_reloads"]) == (0, 1)


def test_a_change_that_haproxy_would_not_see_causes_no_reload(serving):
    result = transact(
        serving, [backend(description="the shop"), backend("spare")], [frontend(description="for the shop")]
    )
    assert (result["counts"]["changed"], result["services"]) == (2, {})
    assert (serving.counts()["writes"], serving.counts()["haproxy_reloads"]) == (1, 0)


def test_a_stopped_haproxy_is_reported_and_an_unchanged_run_leaves_it(serving):
    serving.stop("haproxy")
    result = transact(serving, [backend()], [frontend()])
    assert (result["changed"], "found stopped" in result["warnings"][0]) == (False, True)


def test_a_section_of_empty_elements_takes_yaml_booleans_and_nulls(any_firewall, http_backend):
    http_backend("first", "192.0.2.30", 8001, tls=True)
    empty = {"enable": "", "ha_backends": "", "ha_pools": "", "files": ""}
    any_firewall.configure(lambda tree: tree["installedpackages"].update(haproxy=empty))
    server = {
        "name": "s1",
        "address": "192.0.2.30",
        "port": "8001",
        "extra": {"checkssl": True, "ssl": True, "advanced": None},
    }
    for changed in (True, False):
        assert transact(any_firewall, [{"name": "app", "servers": [server]}], [frontend()])["changed"] == changed
    assert answer(any_firewall) == "first"
