"""Moving in from kubernetes-pfsense-controller (kpc), from a config shaped as it leaves one."""

import json
import re

import pytest

from tests.deployment import account_environment
from tests.driving import changes, sync
from tests.integration.traffic import Traffic, ask_once
from tests.lab import wait_for
from tests.manifests import ingress, node, service
from tests.unit.kpc import left_behind
from tests.unit.kube.objects import declaration, make

KPC = "created by kpc - do not edit"
NAME = "kubernetes-pfsense-controller"
DECLARED = """
resources:
  - type: backend
    definition: {name: traefik, check_type: none}
    ha_servers:
      - {type: node-service, serviceNamespace: shop, serviceName: traefik, servicePort: 80, definition: {}}
"""
OPTIONS = {
    "dns_enabled": True,
    "dns_frontends": [{"frontend": "http-80", "same_as": "edge.example.com"}],
    "ingress_enabled": True,
    "ingress_frontends": "http-80",
    "ingress_backend": "traefik",
    "services_enabled": True,
    "bgp_enabled": True,
    "bgp_peer_group": "metallb",
}
OBJECTS = [
    ingress("app"),
    ingress("api", ("api.example.com", "/v1")),
    service("db", annotations={"dns.pfsense.org/hostname": "db.example.com"}),
    service("waiting", addresses=[], annotations={"dns.pfsense.org/hostname": "waiting.example.com"}),
    service("traefik", type="NodePort", ports=[{"port": 80, "nodePort": 30080}]),
    node("n1", "192.0.2.11"),
    declaration(DECLARED),
]


def config_map(suffix, data):
    return make("v1", "ConfigMap", f"{NAME}-{suffix}", "kube-system", data=data)


def store():
    def listed(*names):
        return {name: {"resource": {}} for name in names}

    stored = {
        "pfsense-dns-services": {"managed_hosts": listed("db.example.com", "waiting.example.com", "stale.example.com")},
        "pfsense-dns-ingresses": {"managed_hosts": []},
        "pfsense-dns-haproxy-ingress-proxy": {
            "managed_hosts": {"edge.example.com": ["app.example.com", "api.example.com"]}
        },
        "haproxy-declarative": {"managed_backends": listed("traefik"), "managed_frontends": []},
        "haproxy-ingress-proxy": {
            "managed_frontends": listed(*(f"http-80-shop-{name}-prod" for name in ("app", "api", "stale")))
        },
        "metallb": {"frr": {"managed_neighbors": listed("kpc-192.0.2.11")}},
    }
    return [
        config_map("store", {key: json.dumps(value) for key, value in stored.items()}),
        config_map("config", {"config": "controller-id: prod"}),
    ]


def controller(replicas):
    labels = {"app": "kpc"}
    pod = {
        "metadata": {"labels": labels},
        "spec": {"containers": [{"name": "kpc", "image": f"example/{NAME}:v0.5.14"}]},
    }
    return make(
        "apps/v1",
        "Deployment",
        "kpc",
        "kube-system",
        spec={"replicas": replicas, "selector": {"matchLabels": labels}, "template": pod},
    )


def override(host, address, description=KPC, **fields):
    return {"host": host, "domain": "example.com", "ip": address, "descr": description, **fields}


def shared_frontend(name, host, backend="traefik"):
    acl = {
        "name": f"{name}-rule-0",
        "expression": "custom",
        "value": rf"hdr(host) -m reg -i ^{host}\.example\.com(:[0-9]+)?$ path -m beg /v1",
    }
    action = {"action": "use_backend", "use_backendbackend": backend, "acl": acl["name"]}
    fields = {"ha_acls": {"item": [acl]}, "a_actionitems": {"item": [action]}}
    return {"name": name, "desc": KPC, "status": "active", "secondary": "yes", "primary_frontend": "http-80", **fields}


def pool(name, address):
    server = {"name": "n1", "address": address, "port": "30080", "status": "active", "id": f"1{address[-2:]}"}
    return {"name": name, "id": f"2{address[-2:]}", "check_type": "none", "ha_servers": {"item": [server]}}


def peer(address):
    return {"peer": address, "descr": f"kpc-{address}", "peergroup": "metallb", "sendcommunity": "disabled"}


THEIR_ALIAS = {"host": "theirs", "domain": "example.com", "description": KPC}
THEIRS = [
    override("their-db", "192.0.2.60"),
    shared_frontend("http-80-shop-app-test", "theirs", "other"),
    pool("other", "192.0.2.12"),
    peer("192.0.2.12"),
]


@pytest.fixture
def left_by_kpc(firewall, http_backend):
    http_backend("ours", "192.0.2.11", 30080)
    http_backend("theirs", "192.0.2.12", 30080)
    aliases = [THEIR_ALIAS, *({**THEIR_ALIAS, "host": host} for host in ("app", "api"))]
    overrides = [override("edge", firewall.address, "by hand", aliases={"item": aliases}), THEIRS[0]]
    overrides += [override(host, "192.0.2.51") for host in ("db", "waiting", "stale")]
    listen = {"item": [{"extaddr": "lan_ipv4", "extaddr_port": "80"}]}
    frontends = [{"name": "http-80", "status": "active", "type": "http", "a_extaddr": listen}, THEIRS[1]]
    frontends += [shared_frontend(f"http-80-shop-{name}-prod", name) for name in ("app", "api", "stale")]
    packages = {
        "haproxy": {
            "enable": "",
            "ha_backends": {"item": frontends},
            "ha_pools": {"item": [pool("traefik", "192.0.2.11"), THEIRS[2]]},
        },
        "frr": {"config": [{"enable": "on", "routerid": firewall.address}]},
        "frrbgp": {"config": [{"enable": "on", "asnum": "64512"}]},
        "frrbgpneighbors": {"config": [{"peer": "metallb", "asnum": "64513"}, peer("192.0.2.11"), THEIRS[3]]},
    }
    firewall.configure(
        lambda tree: (tree["unbound"].update(hosts=overrides), tree["installedpackages"].update(packages))
    )
    return firewall


def entries(firewall):
    tree = firewall.config()
    haproxy = tree["installedpackages"]["haproxy"]
    return [
        tree["unbound"]["hosts"],
        haproxy["ha_backends"]["item"],
        haproxy["ha_pools"]["item"],
        tree["installedpackages"]["frrbgpneighbors"]["config"],
    ]


def test_adoption_under_traffic_loses_nothing_and_leaves_another_cluster_alone(left_by_kpc, cluster, bgp_speaker):
    firewall = left_by_kpc
    speaker = bgp_speaker("192.0.2.11", 64513, 64512)
    cluster.apply(*OBJECTS, *store(), controller(replicas=1))
    assert "kpc still runs" in sync(firewall, cluster, adopt_kpc=True, fails=True, **OPTIONS)
    cluster.apply(controller(replicas=0))
    wait_for(speaker.established, 30)

    preview = sync(firewall, cluster, adopt_kpc=True, check=True, **OPTIONS)
    assert [warning for warning in preview["warnings"] if "narrows" in warning and "for: api.example.com. " in warning]

    def probe():
        names = (ask_once(firewall, f"{host}.example.com") for host in ("app", "db", "waiting", "theirs"))
        return *names, *(firewall.http(f"{host}.example.com", "/v1")[1] for host in ("app", "api", "theirs"))

    with Traffic(probe, rate=50) as traffic:
        result = sync(firewall, cluster, adopt_kpc=True, **OPTIONS)
    assert set(traffic.seen) == {("192.0.2.1", "192.0.2.51", "192.0.2.51", "192.0.2.1", "ours", "ours", "theirs")}
    assert (result["diff"], firewall.counts()["writes"], firewall.counts()["unbound_restarts"]) == (
        preview["diff"],
        1,
        0,
    )
    assert firewall.bgp_neighbors()["192.0.2.11"]["connectionsDropped"] == 0

    overrides, frontends, pools, peers = found = entries(firewall)
    assert all(theirs in listed for theirs, listed in zip(THEIRS, found, strict=True))
    assert sorted(entry["host"] for entry in overrides) == ["api", "app", "db", "edge", "their-db", "waiting"]
    assert overrides[0]["aliases"] == {"item": [THEIR_ALIAS]}
    assert [entry["name"] for entry in frontends if entry.get("desc") == KPC] == [THEIRS[1]["name"]]
    assert [(entry["name"], entry["id"]) for entry in pools] == [("traefik", "211"), ("other", "212")]
    assert [entry.get("descr", "")[:8] for entry in peers] == ["", "[pfkube1", "kpc-192."]
    assert firewall.http("api.example.com", "/other")[0] == 503
    assert [sync(firewall, cluster, adopt_kpc=again, **OPTIONS)["changed"] for again in (True, False)] == [False, False]


def test_without_the_store_only_what_is_wanted_is_adopted_and_hosts_can_stay_whole(left_by_kpc):
    result = sync(left_by_kpc, OBJECTS, adopt_kpc=True, ingress_whole_hosts=True, **OPTIONS)
    assert not [warning for warning in result["warnings"] if "narrows" in warning]
    overrides, frontends, _pools, _peers = entries(left_by_kpc)
    assert [entry["host"] for entry in overrides if entry["descr"] == KPC] == ["their-db", "stale"]
    assert [entry["name"] for entry in frontends if entry.get("desc") == KPC] == [
        "http-80-shop-app-test",
        "http-80-shop-stale-prod",
    ]
    assert left_by_kpc.http("api.example.com", "/other") == (200, "ours")


def test_without_being_asked_nothing_of_kpcs_is_touched(left_by_kpc):
    before = entries(left_by_kpc)
    sync(left_by_kpc, [*OBJECTS, *store()], **OPTIONS)
    assert all(entry in after for listed, after in zip(before, entries(left_by_kpc), strict=True) for entry in listed)


def test_a_declaration_from_an_untrusted_namespace_is_left_alone(left_by_kpc):
    places = {"traefik": "kube-system", "spare": "shop", "gone": "kube-system"}
    stored = {name: {"resource": {"namespace": namespace, "name": "lb"}} for name, namespace in places.items()}
    objects = [*OBJECTS, config_map("store", {"haproxy-declarative": json.dumps({"managed_backends": stored})})]
    more = [pool("spare", "192.0.2.13"), pool("gone", "192.0.2.14")]
    left_by_kpc.configure(lambda tree: tree["installedpackages"]["haproxy"]["ha_pools"]["item"].extend(more))
    result = sync(left_by_kpc, objects, adopt_kpc=True, services_enabled=True)
    assert changes(result) == [("changed", "traefik"), ("removed", "gone")]
    assert more[0] in entries(left_by_kpc)[2]
    (warning,) = [warning for warning in result["warnings"] if "pfsense_services_trusted_namespaces" in warning]
    assert "spare (ConfigMap/shop/lb)" in warning


def test_a_lost_rule_with_no_host_is_announced(left_by_kpc):
    objects = [ingress("app", "app.example.com", ""), *OBJECTS[1:], *store()]
    for routed in (False, True):
        result = sync(left_by_kpc, objects, adopt_kpc=True, check=True, ingress_hostless_rules=routed, **OPTIONS)
        assert any("name a host, for: Ingress/shop/app." in warning for warning in result["warnings"]) != routed


def test_a_peer_is_not_stripped_of_its_md5_secret(left_by_kpc):
    secret = {"password": "md5-s3cret", "password_type": "frr"}
    left_by_kpc.configure(lambda tree: tree["installedpackages"]["frrbgpneighbors"]["config"][1].update(secret))
    options = {"adopt_kpc": True, "bgp_enabled": True, "bgp_peer_group": "metallb"}
    message = sync(left_by_kpc, OBJECTS, fails=True, **options)
    assert "192.0.2.11 has an MD5 secret" in message and "s3cret" not in message
    assert sync(left_by_kpc, OBJECTS, check=True, bgp_password="md5-s3cret", **options)["changed"]


def test_the_preview_names_just_the_hosts_that_the_daemons_then_treat_otherwise(left_by_kpc):
    firewall, hosts = left_by_kpc, ("app", "api", "stale", "theirs", "db", "waiting", "my-mail", "plain")
    more = [left_behind.shared_frontend(name, parent="http-80") for name in hosts[-2:]]
    firewall.configure(lambda tree: tree["installedpackages"]["haproxy"]["ha_backends"]["item"].extend(more))
    # kpc's rule for the other cluster's host takes my-mail too, for its "-m", and stays ahead.
    objects = [*OBJECTS, *store(), ingress("my-mail"), ingress("plain")]
    options = {**OPTIONS, "bgp_enabled": False, "dns_default_enabled": False, "dns_proxied_hosts": "^ap[pi]"}

    def seen():
        names = [f"{host}.example.com" for host in hosts]
        return {
            **{("name", name): ask_once(firewall, name) for name in names[:6]},
            **{("route", name): [firewall.http(name, path) for path in ("/", "/v1", "/v1x")] for name in names},
        }

    before = seen()
    assert before["route", "my-mail.example.com"][0] == (200, "theirs")
    warnings = sync(firewall, objects, adopt_kpc=True, check=True, **options)["warnings"]
    sync(firewall, objects, adopt_kpc=True, **options)
    named = {
        ("name" if warning.startswith("In Unbound") else "route", name)
        for warning in warnings
        if not warning.startswith("Skipped")
        for name in re.findall(r"[\w-]+\.example\.com", warning)
    }
    assert {what for what, answer in seen().items() if answer != before[what]} == named
    assert {name.partition(".")[0] for _what, name in named} == {"api", "stale"}


def test_the_shipped_account_cannot_see_a_running_kpc_and_says_so(backup, cluster, monkeypatch):
    cluster.apply(ingress("app"), controller(replicas=1))
    for name, value in account_environment(cluster).items():
        monkeypatch.setenv(name, value)
    unchecked, no_store = sync(backup, adopt_kpc=True, dns_enabled=True, check=True)["warnings"]
    assert "may not list Deployments" in unchecked and "With Helm" in no_store
    message = sync(backup, adopt_kpc=True, dns_enabled=True, kpc_controller="shop/kpc", fails=True)
    assert "configmaps in the namespace shop" in message
