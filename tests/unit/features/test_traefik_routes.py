"""The names and routes that Traefik's routes get on a file target."""

import socket

import pytest

from tests.driving import skips, sync
from tests.manifests import PROXY, ingress
from tests.traefik import SECURE, ingress_route, tcp_route, traefik_service
from tests.unit import tenants
from tests.unit.tenants import ON_WAN, names, routes

APP, SOURCE = "app.example.com", "IngressRoute/shop/app"
HOST = f"Host(`{APP}`)"
LISTED = "ingresses,traefik_routes"
K3S = traefik_service("192.0.2.80")


@pytest.fixture
def edge(backup):
    return tenants.prepare(backup)


def publish(edge, objects, **options):
    return tenants.publish(edge, objects, **{"dns_sources": LISTED, "ingress_sources": LISTED, **options})


def paths(edge, frontend="wan-http"):
    saved = tenants.saved(edge)["haproxy_routes"]
    return sorted((one["host"], one["path_type"], one["path"]) for one in saved if one["frontend"] == frontend)


def test_nothing_is_published_until_the_source_is_listed_for_it(edge):
    objects = [K3S, ingress_route("app")]
    result = tenants.publish(edge, objects)
    assert (names(edge), routes(edge), skips(result)) == ({}, set(), [])
    tenants.publish(edge, objects, dns_sources=LISTED)
    assert (names(edge), routes(edge)) == ({APP: (SOURCE, "192.0.2.80")}, set())
    publish(edge, objects, strict=True)
    assert routes(edge) == {("lan-http", APP)}
    assert not publish(edge, objects)["changed"]


@pytest.mark.parametrize(
    ("services", "annotations", "controller", "address"),
    [
        ([K3S], {"dns.pfsense.org/target": "192.0.2.5"}, "", "192.0.2.5"),
        ([], {"external-dns.alpha.kubernetes.io/target": "192.0.2.5"}, "", "192.0.2.5"),
        ([K3S], {"external-dns.alpha.kubernetes.io/target": "tunnel.example.net"}, "", "192.0.2.80"),
        ([traefik_service("192.0.2.81", namespace="traefik")], {}, "", "192.0.2.81"),
        ([K3S, traefik_service("192.0.2.66", namespace="aaa")], {}, "", "192.0.2.80"),
        ([K3S, traefik_service("192.0.2.82", name="inner", namespace="net")], {}, "net/inner", "192.0.2.82"),
        ([traefik_service(type="NodePort", externalIPs=["192.0.2.83"])], {}, "", "192.0.2.83"),
    ],
)
def test_the_address_is_the_target_or_that_of_the_controller(backup, services, annotations, controller, address):
    objects = [*services, ingress_route("app", annotations=annotations)]
    sync(backup, objects, dns_enabled=True, dns_sources=LISTED, ingress_controller_service=controller)
    assert names(backup) == {APP: (SOURCE, address)}


@pytest.mark.parametrize(
    ("services", "words"),
    [
        ([traefik_service("192.0.2.66", namespace="shop")], "no Service kube-system/traefik or traefik/traefik"),
        ([traefik_service()], "Service/kube-system/traefik has no external address"),
        ([traefik_service("192.0.2.66", ports=7)], "Service/kube-system/traefik is malformed"),
    ],
)
def test_a_name_stays_while_the_controller_has_no_address(edge, services, words):
    publish(edge, [K3S, ingress_route("app")])
    result = publish(edge, [*services, ingress_route("app")])
    (skip,) = (skip for skip in result["skips"] if skip["source"] == SOURCE)
    assert (skip["cause"], words in skip["reason"], result["changed"]) == ("pending", True, False)


def test_a_mistake_in_the_variables_of_a_feature_that_is_off_stops_nothing(edge):
    publish(edge, [ingress_route("app")], dns_enabled=False, dns_sources="ingress")
    publish(
        edge, [K3S, ingress_route("app")], ingress_enabled=False, services_enabled=False, ingress_proxy_protocol="v3"
    )
    assert (list(names(edge)), routes(edge)) == ([APP], {("lan-http", APP)})


def test_the_host_name_of_the_controller_is_resolved_on_request(edge, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *given, **options: [(0, 0, 0, "", ("192.0.2.84", 0))])
    publish(edge, [traefik_service("lb.example.net"), ingress_route("app")], dns_resolve_hostnames=True)
    assert names(edge) == {APP: (SOURCE, "192.0.2.84")}


def test_a_proxied_name_needs_no_controller(edge):
    publish(edge, [ingress_route("app")], dns_frontends=[{"frontend": "lan-http", "addresses": ["192.0.2.1"]}])
    assert names(edge) == {APP: (SOURCE, "192.0.2.1")}


def test_a_tcp_route_without_a_name_takes_its_annotation_and_is_never_a_catch_all(edge):
    named = tcp_route("db", "HostSNI(`*`)", annotations={"dns.pfsense.org/hostname": "db.example.com"})
    sni = {"name": "sni", "type": "https", "listen": [{"address": "wan", "port": 8443}]}
    options = {"ingress_frontends": "lan-http,sni", "ingress_create_frontends": [sni], "ingress_tls_backend": "two"}
    publish(edge, [K3S, named, tcp_route("mail", **SECURE)], ingress_hostless_rules=True, **options)
    assert (sorted(names(edge)), routes(edge)) == (
        ["db.example.com", "mail.example.com"],
        {("sni", "mail.example.com")},
    )


def test_the_dashboard_of_the_chart_is_not_routed(edge):
    rule = "PathPrefix(`/dashboard`) || PathPrefix(`/api`)"
    dashboard = ingress_route("dashboard", rule, entryPoints=["traefik"], to="api@internal")
    result = publish(edge, [K3S, dashboard], ingress_hostless_rules=True, strict=True)
    assert (names(edge), routes(edge)) == ({}, set())
    assert skips(result) == [("IngressRoute/shop/dashboard", "", "ignored")] * 2


def test_a_route_without_a_class_is_of_the_class_traefik(edge):
    objects = [K3S, ingress_route("app"), ingress_route("inner", ingressClassName="inner")]
    publish(edge, objects, dns_classes="traefik", ingress_classes="inner")
    assert (list(names(edge)), routes(edge)) == ([APP], {("lan-http", "inner.example.com")})


def test_a_faulty_rule_keeps_what_it_had_and_stops_no_other(edge):
    publish(edge, [K3S, ingress_route("app", f"{HOST} && PathPrefix(`/x`)")])
    faulty = ingress_route("app", "Host(`new.example.com`) && PathPrefix('/x')", "Host(`www.example.com`)")
    result = publish(edge, [K3S, faulty, ingress_route("blog")])
    assert sorted(names(edge)) == [APP, "blog.example.com", "www.example.com"]
    assert [(host[:3], path) for host, _type, path in paths(edge, "lan-http")] == [
        ("app", "/x"),
        ("blo", "/"),
        ("www", "/"),
    ]
    assert skips(result) == [(SOURCE, "", "invalid")] * 2


def test_an_object_past_a_limit_affects_only_itself(edge):
    hosts, prefixes = (", ".join(f"`{form.format(n)}`" for n in range(50)) for form in ("h{}.example.com", "/p{}"))
    result = publish(edge, [K3S, ingress_route("big", f"Host({hosts}) && Path({prefixes})"), ingress_route("app")])
    assert (list(names(edge)), routes(edge)) == ([APP], {("lan-http", APP)})
    assert "2,500 routes" in result["skips"][0]["reason"]


WHOLE, HOOKS = [(APP, "Prefix", "/")], [(APP, "Prefix", "/hooks")]


@pytest.mark.parametrize(
    ("rule", "alone", "beside_a_private_object"),
    [
        ("PathPrefix(`/`)", WHOLE, WHOLE),
        ("PathPrefix(`/hooks`) && Method(`POST`)", HOOKS, []),
        ("PathPrefix(`/hooks`) && Header(`X-Key`, `k`)", HOOKS, []),
        ("PathPrefix(`/hooks`) && PathRegexp(`[.]js$`)", HOOKS, HOOKS),
        ("Path(`/hooks`)", [(APP, "Exact", "/hooks")], [(APP, "Exact", "/hooks")]),
        ("PathRegexp(`^/hooks/[a-z]+$`)", WHOLE, HOOKS),
        ("Path(`/hooks/{name}`)", WHOLE, HOOKS),
        ("Path(`/{name}`)", WHOLE, []),
        ("Header(`X-Key`, `k`)", WHOLE, []),
        ("!PathPrefix(`/admin`)", WHOLE, []),
        ("PathPrefix(`/hooks`) && !PathPrefix(`/hooks/admin`)", HOOKS, []),
    ],
)
def test_a_rule_is_not_widened_to_what_another_object_keeps_off(edge, rule, alone, beside_a_private_object):
    public = ingress_route("hooks", f"{HOST} && {rule}", annotations=ON_WAN)
    publish(edge, [K3S, public])
    assert paths(edge) == alone
    result = publish(edge, [K3S, public, ingress_route("app")])
    assert paths(edge) == beside_a_private_object
    refused = [skip for skip in result["skips"] if skip["cause"] == "conflict" and SOURCE in skip["reason"]]
    assert bool(refused) == (not beside_a_private_object)


def test_a_widened_route_goes_once_it_is_faulty_beside_a_private_object(edge):
    publish(edge, [K3S, ingress_route("hooks", f"{HOST} && PathRegexp(`^/h.+`)", annotations=ON_WAN)])
    publish(edge, [K3S, ingress_route("hooks", f"{HOST} && PathRegexp(", annotations=ON_WAN), ingress_route("app")])
    assert paths(edge) == []


def test_a_rule_for_some_clients_is_routed_only_where_traefik_sees_the_client(edge):
    for_some = f"{HOST} && ClientIP(`192.0.2.0/24`)"
    objects = [K3S, ingress_route("app", for_some, f"{HOST} && PathRegexp(`^/hooks/.+`)", annotations=ON_WAN)]
    publish(edge, objects, ingress_proxy_protocol="v2")
    assert paths(edge) == WHOLE
    result = publish(edge, objects)
    assert (paths(edge), skips(result), list(names(edge))) == (HOOKS, [(SOURCE, APP, "denied")], [APP])


@pytest.mark.parametrize(
    ("guarded", "other", "expected"),
    [
        (HOST, HOST, []),
        (f"{HOST} && PathPrefix(`/admin`)", HOST, []),
        (f"{HOST} && Path(`/hooks/admin`)", f"{HOST} && PathPrefix(`/hooks/`)", []),
        (f"{HOST} && PathRegexp(`^/hooks/admin/.+`)", f"{HOST} && PathRegexp(`^/hooks/.+`)", []),
        (f"{HOST} && PathPrefix(`/admin`)", f"{HOST} && PathPrefix(`/hooks`)", HOOKS),
        ("Host(`office.example.com`)", HOST, WHOLE),
    ],
)
def test_a_rule_for_some_clients_is_not_reached_through_a_wider_one(edge, guarded, other, expected):
    for_some, public = f"{guarded} && ClientIP(`192.0.2.0/24`)", ingress_route("app", other, annotations=ON_WAN)
    in_one = ingress_route("app", for_some, other, annotations=ON_WAN)
    for objects in ([in_one], [ingress_route("lan", for_some), public]):
        publish(edge, [K3S, *objects], ingress_proxy_protocol="v2")
        publish(edge, [K3S, *objects], allow_mass_delete=True)
        assert paths(edge) == expected


def test_a_strangers_rule_for_some_clients_does_not_close_a_host(edge):
    stranger = ingress_route("lan", f"{HOST} && ClientIP(`192.0.2.0/24`)", namespace="wild")
    publish(edge, [K3S, stranger, ingress_route("app", annotations=ON_WAN)])
    assert paths(edge) == WHOLE


def test_an_expression_for_hosts_narrows_others_only_where_its_object_is_not(edge):
    pattern = r"HostRegexp(`^.+\.example\.com$`)"
    hooks = ingress("hooks", (APP, "/hooks", "ImplementationSpecific"), annotations=ON_WAN)
    publish(edge, [K3S, hooks, ingress_route("pages", pattern, annotations=ON_WAN)])
    assert paths(edge) == WHOLE
    publish(edge, [K3S, hooks, ingress_route("pages", pattern, annotations={f"{PROXY}enabled": "false"})])
    assert paths(edge) == HOOKS
