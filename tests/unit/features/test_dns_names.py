"""Which names a cluster publishes, through the file target."""

import socket
import time

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._run import engine

from tests.driving import changes, module, skips, sync
from tests.manifests import PROXY, identity, ingress, service
from tests.unit.kube.objects import gateway, route

HOSTNAME, ENABLED = "dns.pfsense.org/hostname", "dns.pfsense.org/enabled"
OLD, NEW = "external-dns.alpha.kubernetes.io/", "external-dns.kubernetes.io/"
AT = ["192.0.2.50"]


def publish(backup, objects, **options):
    return sync(backup, objects, dns_enabled=True, **options)


def names(backup):
    found = module(backup, "unbound_overrides", None, state="gathered", scope="dns")["gathered"]
    return {entry["name"].removesuffix(".example.com"): entry["addresses"] for entry in found}


@pytest.mark.parametrize(
    ("objects", "options", "expected"),
    [
        (
            [ingress("a", addresses=["2001:DB8::1", "192.0.2.9", "192.0.2.10"])],
            {},
            {"a": ["192.0.2.9", "192.0.2.10", "2001:db8::1"]},
        ),
        ([ingress("a", "example.org")], {}, {"example.org": AT}),
        (
            [service("s", AT), service("t", AT, annotations={HOSTNAME: " A.Example.com. , b\u00fccher.example.com,"})],
            {},
            {"a": AT, "xn--bcher-kva": AT},
        ),
        ([ingress("a", annotations={ENABLED: "false"}), ingress("b")], {}, {"b": AT}),
        ([ingress("a", annotations={ENABLED: "True"}), ingress("b")], {"dns_default_enabled": "false"}, {"a": AT}),
        ([ingress("a", annotations={f"{OLD}hostname": "b.example.com"})], {}, {"a": AT, "b": AT}),
        (
            [ingress("a", annotations={f"{OLD}hostname": "b.example.com", f"{NEW}hostname": "c.example.com"})],
            {},
            {"a": AT, "c": AT},
        ),
        (
            [
                ingress(
                    "a",
                    annotations={f"{NEW}hostname": "b.example.com", f"{NEW}ingress-hostname-source": "annotation-only"},
                )
            ],
            {},
            {"b": AT},
        ),
        ([ingress("a", annotations={f"{OLD}hostname": "b.example.com"})], {"dns_external_dns": False}, {"a": AT}),
        ([ingress("a", annotations={f"{OLD}hostname": "b.example.com", f"{OLD}controller": "other"})], {}, {}),
        ([ingress("a", annotations={f"{OLD}target": "192.0.2.5, lb.example.net."})], {}, {"a": ["192.0.2.5"]}),
        (
            [service("s", type="ClusterIP", annotations={HOSTNAME: "a.example.com", f"{NEW}target": "192.0.2.5"})],
            {},
            {"a": ["192.0.2.5"]},
        ),
        ([service("s", type="ClusterIP", annotations={HOSTNAME: "a.example.com"})], {}, {}),
        (
            [ingress("a", "a.example.com", "a.example.org", "a.myexample.com")],
            {"dns_domains": "example.com"},
            {"a": AT},
        ),
        ([ingress("a", "a.example.com", "x.b.example.com")], {"dns_exclude_domains": ["b.example.com"]}, {"a": AT}),
        ([ingress("a"), ingress("b")], {"dns_allowed_hosts": r"^a\."}, {"a": AT}),
        (
            [ingress("a"), service("s", AT, annotations={HOSTNAME: "s.example.com"})],
            {"dns_allowed_hosts": "^x", "dns_service_allowed_hosts": "^s"},
            {"s": AT},
        ),
        ([ingress("a"), ingress("b", namespace="other")], {"dns_namespaces": "shop"}, {"a": AT}),
        ([ingress("a", ingressClassName="inner"), ingress("b")], {"dns_classes": "inner"}, {"a": AT}),
        ([ingress("a", labels={"edge": "yes"}), ingress("b")], {"dns_label_selector": "edge=yes"}, {"a": AT}),
        ([ingress("a"), ingress("b")], {"dns_field_selector": "metadata.name!=b"}, {"a": AT}),
        (
            [service(n, AT, annotations={HOSTNAME: f"{n}.example.com"}) for n in "ab"],
            {"dns_service_field_selector": "metadata.name=a"},
            {"a": AT},
        ),
        ([ingress("a", annotations={f"{NEW}target": "0.0.0.0, ::"})], {}, {}),
        ([ingress("a", "*.apps.example.com")], {}, {}),
        ([ingress("a", "*.apps.example.com", "*.home.arpa", "*.com")], {"dns_wildcards": True}, {"*.apps": AT}),
    ],
)
def test_what_is_published(backup, objects, options, expected):
    publish(backup, objects, **options)
    assert names(backup) == expected


def test_a_status_with_only_a_host_name_is_resolved_on_request(backup, monkeypatch):
    objects = [ingress("a", addresses=["lb.example.net"]), ingress("b", addresses=["gone.example.net"])]
    assert "pfsense_dns_resolve_hostnames" in publish(backup, objects)["warnings"][0]

    def getaddrinfo(host, *arguments, **options):
        if host != "lb.example.net":
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("198.51.100.7", 0))]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    assert skips(publish(backup, objects, dns_resolve_hostnames=True)) == [
        ("Ingress/shop/b", "b.example.com", "pending")
    ]
    assert names(backup) == {"a": ["198.51.100.7"]}


@pytest.mark.parametrize(
    "twitch",
    [
        ingress("app", addresses=[]),
        ingress("app", "renamed.example.com", addresses=[]),
        ingress("app", annotations={ENABLED: "maybe"}),
        ingress("app", annotations={f"{NEW}target": "not an address"}),
        ingress("app", f"{'x' * 64}.example.com"),
        {**ingress("app"), "spec": {"rules": "none"}},
    ],
)
def test_a_pending_or_faulty_object_keeps_its_record_and_harms_no_other(backup, twitch):
    publish(backup, [ingress("app"), ingress("gone")])
    result = publish(backup, [twitch, ingress("new")])
    assert changes(result) == [("added", "new.example.com"), ("removed", "gone.example.com")]
    assert "Ingress/shop/app" in result["warnings"][0]


def test_only_the_result_is_compared(backup):
    publish(backup, [ingress("app", addresses=["192.0.2.11", "192.0.2.12"])])
    again = ingress("app", addresses=["192.0.2.12", "192.0.2.11"])
    again["metadata"]["resourceVersion"] = "77"
    assert not publish(backup, [again])["changed"]


def test_the_oldest_object_wins_and_agreement_is_no_conflict(backup):
    def claim(name, address, created):
        return ingress(name, "app.example.com", addresses=[address], created=created)

    objects = [
        claim("a", "192.0.2.5", "2026-03-01"),
        claim("b", "192.0.2.6", "2026-01-01"),
        claim("c", "192.0.2.6", "2026-02-01"),
    ]
    assert skips(publish(backup, objects)) == [("Ingress/shop/a", "app.example.com", "conflict")]
    assert names(backup) == {"app": ["192.0.2.6"]}
    assert "Ingress/shop/b has it" in publish(backup, objects, strict="yes", fails=True)


def test_a_pinned_target_makes_flapping_invisible(backup):
    runs = [
        publish(
            backup,
            [
                ingress(
                    "app", addresses=[f"192.0.2.{5 + turn % 2}"], annotations={"dns.pfsense.org/target": "192.0.2.5"}
                )
            ],
        )
        for turn in range(4)
    ]
    assert [run["changed"] for run in runs] == [True, False, False, False]


def test_an_hour_of_flapping_makes_few_writes(backup, monkeypatch):
    start, now = time.time(), 0
    monkeypatch.setattr(engine, "now", lambda: start + now)
    runs = []
    for now in range(0, 3600, 20):
        runs.append(publish(backup, [ingress("app", addresses=[f"192.0.2.{5 + now // 20 % 2}"])]))
    assert [run["saved"] for run in runs[:5]] == [True, True, True, True, False]
    assert 15 <= sum(run["saved"] for run in runs) <= 20
    assert runs[4]["warnings"][0].startswith("Skipped app.example.com (Ingress/shop/app): held: it flaps")

    # Time alone causes no write, and a change after the window applies at once.
    now += 601
    assert not publish(backup, [ingress("app", addresses=names(backup)["app"])])["changed"]
    assert publish(backup, [ingress("app", addresses=["192.0.2.7"])])["changed"]


def test_the_wrong_cluster_changes_nothing(backup):
    publish(backup, [identity("first"), ingress("app")])
    assert "bound to another cluster" in publish(backup, [identity("second")], fails=True)
    assert names(backup) == {"app": AT}


def test_a_disabled_feature_keeps_its_entries(backup):
    publish(backup, [ingress("app")])
    sync(backup, [], dns_enabled="False", services_enabled=True)
    assert names(backup) == {"app": AT}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"dns_wildcards": "perhaps"}, "pfsense_dns_wildcards is not valid: 'perhaps' is not a boolean"),
        ({"dns_allowed_hosts": "("}, "not a regular expression"),
        ({"dns_resolver": "bind"}, "use one of auto, unbound"),
        ({"dns_frontends": [{"frontend": "lan-http"}]}, "either addresses or same_as"),
        ({"owner": "two words"}, "pfsense_owner is not valid"),
    ],
)
def test_a_bad_variable_is_named(backup, options, words):
    assert words in publish(backup, [ingress("app")], fails=True, **options)


def test_a_younger_wildcard_does_not_take_an_older_name(backup):
    objects = [ingress("shop", created="2020-01-01"), ingress("all", "*.shop.example.com", addresses=["192.0.2.60"])]
    assert skips(publish(backup, objects, dns_wildcards=True)) == [
        ("Ingress/shop/all", "*.shop.example.com", "conflict")
    ]
    assert names(backup) == {"shop": AT}


def test_a_faulty_object_does_not_keep_a_name_that_is_now_excluded(backup):
    publish(backup, [ingress("app", "a.example.com", "b.example.com")])
    faulty = ingress("app", "a.example.com", "b.example.com", annotations={HOSTNAME: "not a name"})
    publish(backup, [faulty], dns_exclude_domains="b.example.com")
    assert names(backup) == {"a": AT}


@pytest.mark.parametrize(
    "address", ["127.0.0.1", "::1", "169.254.1.1", "fe80::1", "224.0.0.251", "ff02::1", "0.0.0.1", "::ffff:127.0.0.1"]
)
def test_an_address_that_names_no_other_machine_is_not_published(backup, monkeypatch, address):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **options: [(0, 0, 0, "", (address, 0))])
    objects = [
        ingress("status", addresses=[address]),
        ingress("target", annotations={f"{NEW}target": address}),
        ingress("resolved", addresses=[f"lb-{address.encode().hex()}.example.net"]),
        ingress("mixed", addresses=[address, *AT]),
        gateway(addresses=[{"value": address}]),
        route(),
    ]
    result = publish(backup, objects, dns_resolve_hostnames=True)
    assert names(backup) == {"mixed": AT}
    assert ["dns.pfsense.org/target" in skip["reason"] for skip in result["skips"]] == [True] * 5


def test_a_faulty_object_keeps_only_the_records_that_it_may_have(backup):
    saved = {"app.example.com": AT, "loop.example.com": ["127.0.0.1"], "wpad.example.com": AT}
    config = [{"name": name, "addresses": found, "source": "Ingress/shop/app"} for name, found in saved.items()]
    module(backup, "unbound_overrides", config, scope="dns")
    publish(backup, [ingress("app", *saved, annotations={ENABLED: "maybe"})])
    assert names(backup) == {"app": AT}


def test_an_oversized_target_on_a_gateway_holds_only_its_routes(backup):
    publish(backup, [gateway(), route()])
    crowd = {"annotations": {f"{NEW}target": ",".join(f"2001:db8::{number:x}" for number in range(1, 5000))}}
    result = publish(backup, [gateway(metadata=crowd), route(), ingress("new")])
    assert [(source, cause) for source, _name, cause in skips(result)] == [("HTTPRoute/shop/web", "invalid")]
    assert names(backup) == {"web": ["192.0.2.80"], "new": AT}


FRONT = ["192.0.2.1"]
PROXIED = {
    "ingress_frontends": "lan-http",
    "ingress_backend": "web",
    "dns_frontends": [{"frontend": "lan-http", "addresses": FRONT}],
}


@pytest.fixture
def proxy(backup):
    servers = [{"name": "one", "address": "192.0.2.20", "port": 80}]
    module(backup, "haproxy_backends", [{"name": "web", "servers": servers}], owner="operator")
    return backup


@pytest.mark.parametrize("only", [False, True])
def test_a_misspelt_frontend_repoints_nothing(proxy, only):
    publish(proxy, [ingress("app")], ingress_enabled=True, **PROXIED)
    options = {**PROXIED, "dns_frontends": [{"frontend": "lan-htp", "addresses": FRONT}], "dns_proxied_only": only}
    assert "did you mean lan-http?" in publish(proxy, [ingress("app")], fails=True, **options)
    assert names(proxy) == {"app": FRONT}


def test_a_frontend_that_is_yet_to_be_created_is_no_mistake(proxy):
    options = {
        "ingress_backend": "web",
        "ingress_create_frontends": [{"name": "new", "listen": [{"address": "wan", "port": 8080}]}],
        "dns_frontends": [{"frontend": "new", "addresses": FRONT}],
    }
    publish(proxy, [ingress("app")], **options)
    assert names(proxy) == {"app": AT}
    publish(proxy, [ingress("app")], ingress_enabled=True, **options)
    assert names(proxy) == {"app": FRONT}


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize("only", [False, True])
def test_a_host_without_its_route_does_not_resolve_to_the_frontend(proxy, alone, only):
    sync(proxy, [ingress("taken"), ingress("bare")], owner="other", ingress_enabled=True, **PROXIED)
    earlier = [{"name": "bare.example.com", "addresses": FRONT, "source": "Ingress/shop/bare"}]
    module(proxy, "unbound_overrides", earlier, scope="dns")
    objects = [
        ingress("app"),
        ingress("taken"),
        ingress("bare", addresses=[]),
        ingress("broken", annotations={f"{PROXY}backend": "gone"}),
    ]
    options = {**PROXIED, "ingress_allowed_backends": "gone", "dns_proxied_only": only}
    if alone:
        sync(proxy, objects, ingress_enabled=True, **options)
    for changed in (True, False):
        assert publish(proxy, objects, ingress_enabled=not alone, **options)["changed"] == changed
    assert names(proxy) == {"app": FRONT, **({} if only else {"taken": AT, "broken": AT})}
