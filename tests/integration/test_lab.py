"""The stand-in keeps the awkward parts of pfSense, and its daemons are real."""

import base64
import http.client
import ssl
import xmlrpc.client
from concurrent.futures import ThreadPoolExecutor
from xml.parsers.expat import ExpatError

import pytest

from tests.lab import pki, wait_for
from tests.lab.cluster import ApiError

CONTROL = ["unbound-control", "-c", "/var/unbound/unbound.conf"]
SET_MARK = "global $config; $config['mark'] = 'set'; $toreturn = [write_config('test') === -1];"
RELOAD_HAPROXY = "require_once 'haproxy/haproxy.inc'; $toreturn = [haproxy_check_and_run($messages, true)];"
CARP_VIP = {"mode": "carp", "interface": "lan", "uniqid": "a1", "vhid": "7", "subnet": "192.0.2.100", "subnet_bits": 24}


def call(firewall, code, login=None):
    username, password = login or (firewall.username, firewall.password)
    url = firewall.url.replace("//", f"//{username}:{password}@") + "/xmlrpc.php"
    context = ssl.create_default_context(cafile=firewall.ca_path)
    with xmlrpc.client.ServerProxy(url, context=context) as rpc:
        return rpc.pfsense.exec_php(code)


def packages(**sections):
    return lambda tree: tree["installedpackages"].update(sections)


def overrides(*names, resolver="unbound"):
    hosts = [{"host": name, "domain": "example.com", "ip": "192.0.2.50"} for name in names]
    return lambda tree: tree.setdefault(resolver, {}).update(enable="", hosts=hosts)


def pool(name, port, **fields):
    servers = [{"name": "node", "address": "192.0.2.20", "port": port}]
    return {"name": name, "check_type": "none", "ha_servers": {"item": servers}, **fields}


def frontend(name, backend, bind=None, **fields):
    binds = {"item": [{"extaddr": "lan_ipv4", "extaddr_port": 80, **(bind or {})}]}
    return {
        "name": name,
        "status": "active",
        "type": "http",
        "a_extaddr": binds,
        "backend_serverpool": backend,
        **fields,
    }


def haproxy(frontends, pools, **settings):
    return packages(haproxy={"enable": "", "ha_backends": {"item": frontends}, "ha_pools": {"item": pools}, **settings})


def test_falsy_results_arrive_as_true_and_nulls_as_faults(any_firewall):
    assert call(any_firewall, "$toreturn = [];") is True
    assert call(any_firewall, "$toreturn = [0 => 'a', 2 => isset($config)];") == {"0": "a", "2": False}
    with pytest.raises(xmlrpc.client.Fault, match="Fault 1:"):
        call(any_firewall, "$toreturn = [null];")
    with pytest.raises(ExpatError):
        call(any_firewall, "echo 'x';")
    with pytest.raises(ExpatError if any_firewall.profile == "2.7" else xmlrpc.client.ProtocolError):
        call(any_firewall, "no_such_function();")


def test_bad_logins_are_faults(firewall):
    with pytest.raises(xmlrpc.client.Fault, match="Fault -1:"):
        call(firewall, "", ("admin", "wrong"))
    assert firewall.counts() == {"requests": 1, "failed_logins": 1}
    with pytest.raises(xmlrpc.client.Fault, match="Fault -2:"):
        call(firewall, "", firewall.unprivileged)


def test_a_queued_call_holds_a_stale_config(firewall):
    with ThreadPoolExecutor() as threads:
        hold = "touch('/tmp/held'); lab_wait(fn() => str_contains(file_get_contents('/proc/locks'), '->'), 10);"
        writer = threads.submit(call, firewall, hold + SET_MARK)
        wait_for(lambda: firewall.exists("/tmp/held"))
        assert call(firewall, "$toreturn = [config_get_path('mark', 'stale')];") == ["stale"]
        writer.result()
    assert firewall.config()["mark"] == "set"


def test_the_xml_round_trip_is_lossy(any_firewall):
    written = {
        "null": None,
        "off": False,
        "Upper": 1,
        "empty": [],
        "item": "one",
        "row": [],
        "text": " é\n",
        "x": "a\n&",
    }
    any_firewall.configure(lambda tree: tree.update(probe=written))
    read = {"null": "", "upper": "1", "empty": "", "item": ["one"], "text": " é", "x": "a&"}
    assert any_firewall.config()["probe"] == read
    kept = call(any_firewall, "config_set_path('name', 'é'); $toreturn = [isset(write_config('test')['name'])];")
    assert kept == [any_firewall.profile == "2.8"]


@pytest.mark.parametrize(
    ("fault", "error", "is_written"),
    [
        ("html_reply", ExpatError, False),
        ("fatal_error", xmlrpc.client.ProtocolError, True),
        ("stray_output", ExpatError, True),
        ("gateway_timeout", xmlrpc.client.ProtocolError, True),
        ("die_after_write", xmlrpc.client.ProtocolError, True),
        ("cut_before_write", http.client.RemoteDisconnected, False),
        ("cut_after_write", http.client.RemoteDisconnected, True),
    ],
)
def test_faults_that_spoil_the_reply(firewall, fault, error, is_written):
    firewall.fault(fault, times=2)  # Python's client tries again after a cut.
    with pytest.raises(error):
        call(firewall, SET_MARK)
    firewall.settle()
    assert ("mark" in firewall.config()) == is_written


def test_a_write_can_fail_or_roll_back(firewall):
    firewall.fault("write_fails")
    firewall.fault("write_rolls_back", skip=1)
    assert call(firewall, SET_MARK) == [True]
    assert call(firewall, SET_MARK) == [False]
    assert "mark" not in firewall.config()


def test_an_unapplied_gui_save_can_come_between_two_calls(firewall):
    firewall.before_request(2, lambda: firewall.configure(overrides("late"), apply=False))
    assert [call(firewall, "$toreturn = [is_subsystem_dirty('unbound')];") for _ in range(2)] == [[False], [True]]
    assert firewall.resolve("late.example.com") == []


def test_unbound_counts_its_own_reloads_and_loses_runtime_data(firewall):
    firewall.configure(overrides(*(f"host{number}" for number in range(10_000))))
    firewall.run([*CONTROL, "local_data", "live.example.com. A 192.0.2.51"], check=True)
    assert (firewall.resolve("live.example.com"), firewall.counts()) == (["192.0.2.51"], {})
    firewall.run([*CONTROL, "reload"], check=True)
    assert (firewall.resolve("live.example.com"), firewall.counts()) == ([], {"unbound_reloads": 1})
    firewall.restart("unbound")
    assert firewall.resolve("host9999.example.com") == ["192.0.2.50"]
    assert firewall.resolve("192.0.2.50", "PTR") == ["host0.example.com."]
    assert firewall.counts() == {"unbound_reloads": 1, "unbound_restarts": 1}
    firewall.configure(overrides("x" * 64))
    assert firewall.resolve("fw.home.arpa") == []


def test_dnsmasq_rereads_its_hosts_on_a_signal(firewall):
    firewall.configure(lambda tree: tree["unbound"].pop("enable"))
    firewall.configure(overrides("old", resolver="dnsmasq"))
    firewall.configure(overrides("new", resolver="dnsmasq"), apply=False)
    assert firewall.resolve("old.example.com") == ["192.0.2.50"]
    call(firewall, "system_hosts_generate(); sigkillbypid('/var/run/dnsmasq.pid', 'HUP');")
    wait_for(lambda: firewall.resolve("new.example.com"))
    assert firewall.counts() == {"requests": 1, "dnsmasq_reloads": 1}


def test_the_haproxy_state_file_keeps_an_old_port(firewall, http_backend):
    http_backend("old", "192.0.2.20", 8001)
    http_backend("new", "192.0.2.20", 8002)
    firewall.configure(haproxy([frontend("web", "app")], [pool("app", 8001)]))
    firewall.configure(haproxy([frontend("web", "app")], [pool("app", 8002)]))
    assert "192.0.2.20:8002" in firewall.read("/var/etc/haproxy/haproxy.cfg")
    assert firewall.http("a.example.com") == (200, "old")
    firewall.fault("haproxy_start_fails")
    assert [call(firewall, RELOAD_HAPROXY) for _ in range(2)] == [[False], [True]]


def test_haproxy_merges_frontends_and_offloads_tls(firewall, http_backend):
    http_backend("default", "192.0.2.20", 8001)
    shop = http_backend("shop", "192.0.2.20", 8002, proxy_protocol=True)
    identity = pki.authority().issue("shop.example.com")
    crt, prv = (base64.b64encode(pem.encode()).decode() for pem in (identity.certificate, identity.key))
    firewall.configure(lambda tree: tree.update(cert=[{"refid": "c1", "crt": crt, "prv": prv}]))
    member = {
        "name": "shop",
        "status": "active",
        "secondary": "yes",
        "primary_frontend": "web",
        "ha_acls": {"item": [{"name": "shop", "expression": "host_matches", "value": "shop.example.com"}]},
        "a_actionitems": {"item": [{"action": "use_backend", "use_backendbackend": "shop", "acl": "shop"}]},
    }
    primary = frontend("web", "default", {"extaddr_port": 443, "extaddr_ssl": "yes"}, ssloffloadcert="c1")
    pools = [pool("default", 8001), pool("shop", 8002, advanced=base64.b64encode(b"send-proxy-v2").decode())]
    firewall.configure(haproxy([primary, member], [*pools, pool("unused", "not a port")]))
    assert firewall.http("shop.example.com", port=443, tls=True, source="192.0.2.33") == (200, "shop")
    assert shop.requests[0].client == "192.0.2.33"
    assert firewall.http("shop.example.com:443", port=443, tls=True) == (200, "default")
    assert "frontend web-merged" in firewall.read("/var/etc/haproxy/haproxy.cfg")


def test_frr_filters_routes_and_reloads_silently(any_firewall, bgp_speaker):
    def neighbors(*addresses):
        group = {"peer": "nodes", "asnum": 64513, "prefixfilter_in": "pools", "password": "s", "password_type": "frr"}
        return {"config": [group, *({"peer": address, "peergroup": "nodes"} for address in addresses)]}

    pools = {"name": "pools", "iptype": "IPv4", "row": [{"seq": 5, "action": "permit", "source": "198.51.100.0/24"}]}
    any_firewall.configure(
        packages(
            frr={"config": [{"enable": "on", "password": "vty"}]},
            frrbgp={"config": [{"enable": "on", "asnum": 64512, "routerid": "192.0.2.1"}]},
            frrglobalprefixes={"config": [pools]},
            frrbgpneighbors=neighbors("192.0.2.11"),
        )
    )
    node = bgp_speaker("192.0.2.11", 64513, 64512, ["198.51.100.0/24", "0.0.0.0/0"], password="s")
    assert wait_for(any_firewall.bgp_routes) == ["198.51.100.0/24"]
    any_firewall.configure(packages(frrbgpneighbors=neighbors("192.0.2.11", "192.0.2.12")), apply=False)
    # When both ends connect at once, one of the two connections is dropped.
    dropped = any_firewall.bgp_neighbors()["192.0.2.11"]["connectionsDropped"]
    any_firewall.fault("frr_reload_fails")
    for expected in (["192.0.2.11"], ["192.0.2.11", "192.0.2.12"]):
        assert call(any_firewall, "require_once 'frr.inc'; frr_generate_config();") is True
        any_firewall.settle()
        assert sorted(any_firewall.bgp_neighbors()) == expected
    assert node.established()
    assert any_firewall.bgp_neighbors()["192.0.2.11"]["connectionsDropped"] == dropped
    assert any_firewall.counts() == {"requests": 2, "frr_reloads": 2}


def test_openbgpd_replaces_frr_and_exchanges_routes(firewall, bgp_speaker):
    firewall.install("openbgpd")
    assert not firewall.exists("/usr/local/pkg/frr.inc")
    neighbor = {"neighbor": "192.0.2.11", "groupname": "nodes", "row": [{"parameters": "announce all"}]}
    firewall.configure(
        packages(
            openbgpd={"config": [{"asnum": 64512, "routerid": "192.0.2.1", "row": [{"networks": "203.0.113.0/24"}]}]},
            openbgpdgroups={"config": [{"name": "nodes", "remoteas": 64513}]},
            openbgpdneighbors={"config": [neighbor]},
        )
    )
    node = bgp_speaker("192.0.2.11", 64513, 64512, ["198.51.100.0/24"])
    wait_for(lambda: "198.51.100.0/24" in firewall.bgp_routes())
    assert wait_for(node.received) == ["203.0.113.0/24"]
    assert firewall.bgp_neighbors()["192.0.2.11"]["bgpState"] == "Established"


def test_a_pair_syncs_and_fails_over(any_firewall, second_firewall, http_backend):
    http_backend("app", "192.0.2.20", 8001)
    any_firewall.sync_to(second_firewall)
    any_firewall.configure(overrides("synced"))
    assert second_firewall.resolve("synced.example.com") == ["192.0.2.50"]
    assert second_firewall.counts()["unbound_restarts"] == 1

    any_firewall.configure(lambda tree: tree.update(virtualip={"vip": [CARP_VIP]}))
    assert second_firewall.config()["virtualip"]["vip"][0]["advskew"] == "100"
    web = frontend("web", "app", {"extaddr": "192.0.2.100"})
    any_firewall.configure(haproxy([web], [pool("app", 8001)], enablesync="", carpdev="192.0.2.100"))
    assert any_firewall.http("a.example.com", address="192.0.2.100") == (200, "app")
    assert not second_firewall.php("$toreturn = is_process_running('haproxy');")
    any_firewall.set_carp("BACKUP")
    second_firewall.set_carp("MASTER")
    assert not any_firewall.php("$toreturn = is_process_running('haproxy');")
    assert second_firewall.http("a.example.com", address="192.0.2.100") == (200, "app")


def test_the_cluster_takes_statuses_and_custom_resources_and_empties(cluster):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "toys.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "versions": [version],
            "names": {"kind": "Toy", "plural": "toys"},
        },
    }
    metadata = {"name": "web", "namespace": "shop", "finalizers": ["example.com/held"]}
    toy = {"apiVersion": "example.com/v1", "kind": "Toy", "metadata": metadata, "status": {"ready": True}}
    service = {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": metadata,
        "spec": {"type": "LoadBalancer", "ports": [{"port": 80, "nodePort": 30080}]},
        "status": {"loadBalancer": {"ingress": [{"ip": "198.51.100.1"}]}},
    }
    for _ in range(2):
        cluster.apply(service)
        stored = cluster.apply(toy, service, definition)
        assert stored[0]["status"] == {"ready": True}
        assert stored[1]["status"]["loadBalancer"]["ingress"][0]["ip"] == "198.51.100.1"
        cluster.empty()
        for path in ("/api/v1/namespaces/shop", "/apis/example.com/v1/toys"):
            with pytest.raises(ApiError, match="404"):
                cluster.request("GET", path)
