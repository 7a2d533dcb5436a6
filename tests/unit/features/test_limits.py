"""One object that asks for too much is skipped, keeps what it has, and leaves the others alone."""

import pytest
from ansible_collections.pfkube.edge.plugins.plugin_utils._features import dns, limits
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather import records as gathering
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.selection import Selection
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.ingress import ingresses

from tests.driving import changes, skips, sync
from tests.manifests import http_route, ingress, node, service
from tests.oversize import addresses, balanced, declared, names, networks
from tests.unit.kube.objects import from_objects, gateway, listener, route

HOSTNAME, TARGET = "dns.pfsense.org/hostname", "dns.pfsense.org/target"
EXTERNAL = "external-dns.alpha.kubernetes.io/"
FEATURES = {
    "dns_enabled": True,
    "ingress_enabled": True,
    "ingress_frontends": "lan-http",
    "ingress_controller_service": "shop/traefik",
    "services_enabled": True,
    "services_addresses": "lan",
    "services_allowed_ports": "5000-5999",
}
SURROUNDINGS = [service("traefik"), node("n1", "192.0.2.11")]


def annotated(**lists):
    return ingress("big", annotations={f"dns.pfsense.org/{key}": ",".join(items) for key, items in lists.items()})


def named_service(count, **options):
    return service("big", annotations={HOSTNAME: ",".join(names(count))}, **options)


def routed(hosts=1, listeners=1, **options):
    parent = gateway(*(listener(f"l{number}", port=8000 + number) for number in range(listeners)), **options)
    return [parent, route(hosts=names(hosts), name="big")]


SMALL = {
    "Ingress/shop/big": [ingress("big")],
    "Service/shop/big": [balanced(1, annotations={HOSTNAME: "big.example.com"})],
    "HTTPRoute/shop/big": routed(),
    "ConfigMap/kube-system/big": [declared(1, 1)],
}
TOO_LARGE = {
    "1,001 names": [ingress("big", "big.example.com", annotations={f"{EXTERNAL}hostname": ",".join(names(1000))})],
    "2,001 names": [annotated(hostname=names(2000), target=addresses(100))],
    "501 addresses": [ingress("big", addresses=addresses(501))],
    "502 addresses": [ingress("big", annotations={f"{EXTERNAL}target": ",".join(addresses(502))})],
    "5,100 DNS records": [annotated(hostname=names(50), target=addresses(100))],
    "1,001 paths": [ingress("big", *(("big.example.com", f"/{number}") for number in range(1001)))],
    f"characters in the annotation {HOSTNAME}": [annotated(hostname=names(24_000), target=addresses(5000))],
    "2,550 routes": [
        ingress(
            "big",
            *(("big.example.com", f"/{number}") for number in range(50)),
            annotations={"nginx.ingress.kubernetes.io/server-alias": ",".join(names(50))},
        )
    ],
    "2,500 routes": [gateway(), http_route("big", names(50), *(f"/{number}" for number in range(50)))],
    "65 entries": [gateway(), route(*({"name": f"edge{number}"} for number in range(65)), name="big")],
    "1,002 names": [named_service(1002)],
    "5,050 DNS records": [named_service(101, addresses=addresses(50))],
    "201 ports to balance": [balanced(201)],
    "1,100 listeners": [balanced(100, places=addresses(11))],
    "1,001 source ranges": [balanced(1, ranges=networks(1001))],
    "5,100 source rules": [balanced(100, ranges=networks(51))],
    "5,200 servers": [
        balanced(200, annotations={HOSTNAME: "big.example.com", "haproxy-service.pfsense.org/targets": "nodes"}),
        *(node(f"m{number}", address) for number, address in enumerate(addresses(25))),
    ],
    "1,003 names": routed(hosts=1003),
    "258 Gateway listeners": [
        *(routed(listeners=129, name=name)[0] for name in "ab"),
        route({"name": "a"}, {"name": "b"}, name="big"),
    ],
    "503 addresses": routed(metadata={"annotations": {TARGET: ",".join(addresses(503))}}),
    "Gateway/shop/edge's annotation": routed(metadata={"annotations": {TARGET: ",".join(addresses(9000))}}),
    "501 resources": [declared(501, 0)],
    "values": [declared(1, 5001)],
}


@pytest.mark.parametrize("reason", TOO_LARGE)
def test_an_object_past_a_limit_keeps_what_it_has_and_the_others_go_on(backup, reason):
    (big,) = (found for found in TOO_LARGE[reason] if found["metadata"]["name"] == "big")
    source = "/".join((big["kind"], big["metadata"]["namespace"], "big"))
    first = sync(backup, [*SURROUNDINGS, *SMALL[source]], **FEATURES)
    assert source in {change["source"] for change in first["changes"]}

    result = sync(backup, [*SURROUNDINGS, *TOO_LARGE[reason], ingress("new", namespace="blog")], **FEATURES)
    assert set(skips(result)) == {(source, "", "invalid")}
    assert all(reason in skip["reason"] for skip in result["skips"])
    assert {change["source"] for change in result["changes"]} == {"Ingress/blog/new"}


def test_an_object_at_the_limits_is_published(backup):
    result = sync(backup, [named_service(1000, addresses=addresses(5))], dns_enabled=True)
    assert (len(result["changes"]), result["skips"]) == (1000, [])


def test_what_we_do_not_read_may_be_of_any_size(backup):
    unread = {"kubectl.kubernetes.io/last-applied-configuration": "x" * 250_000, "example.com/notes": "x" * 250_000}
    media = service("media", ports=[{"name": f"p{port}", "port": port} for port in range(10_000, 16_000)])
    pinned = ingress("b", addresses=addresses(600), annotations={TARGET: "192.0.2.9"})
    result = sync(backup, [*SURROUNDINGS, media, ingress("a", annotations=unread), pinned], strict=True, **FEATURES)
    assert {"a.example.com", "b.example.com"} < {name for _action, name in changes(result)}


def test_no_name_of_an_object_past_a_limit_is_looked_at(backup, monkeypatch):
    parsed, parse_host = [], dns.parse_host
    monkeypatch.setattr(dns, "parse_host", lambda name, **how: parsed.append(name) or parse_host(name, **how))
    sync(backup, [annotated(hostname=names(999), target=addresses(500)), ingress("a")], dns_enabled=True)
    assert set(parsed) == {"a.example.com"}


def test_a_product_that_could_never_be_built_is_only_calculated(backup, tmp_path):
    huge = [ingress("big", *names(12_000), addresses=addresses(12_000)), balanced(12_000, ranges=networks(12_000))]
    result = sync(backup, [*SURROUNDINGS, *huge], **FEATURES)
    assert set(skips(result)) == {("Ingress/shop/big", "", "invalid"), ("Service/shop/big", "", "invalid")}
    (record,) = ingresses(from_objects(tmp_path, huge[0]), Selection())
    assert (len(record["hosts"]), len(record["addresses"]), record["problems"]) == (12_000, 12_000, [])


def test_records_that_show_only_once_a_name_is_resolved_count_too(backup, monkeypatch):
    monkeypatch.setattr(gathering, "_resolve", lambda hostname: list(addresses(limits.MAX_RECORDS // 10 + 1)))
    objects = [named_service(10, addresses=["lb.example.net"]), ingress("a")]
    result = sync(backup, objects, dns_enabled=True, dns_resolve_hostnames=True)
    assert (skips(result), changes(result)) == ([("Service/shop/big", "", "invalid")], [("added", "a.example.com")])


def test_the_text_of_routes_counts_on_each_frontend(backup):
    objects = [*SURROUNDINGS, ingress("big", *((name, "/" + "p" * 900) for name in names(300)))]
    second = [{"name": "second", "listen": [{"address": "lan", "port": 8080}]}]
    assert sync(backup, objects, ingress_create_frontends=second, **FEATURES)["skips"] == []
    result = sync(
        backup, objects, ingress_create_frontends=second, **FEATURES | {"ingress_frontends": "lan-http,second"}
    )
    assert (skips(result), result["changes"]) == ([("Ingress/shop/big", "", "invalid")], [])


def test_a_gateway_with_too_many_listeners_holds_its_routes(backup):
    assert sync(backup, routed(), dns_enabled=True)["changed"]
    result = sync(backup, routed(hosts=16, listeners=257), dns_enabled=True)
    assert not result["changed"]
    assert {skip["cause"] for skip in result["skips"]} == {"pending"}
    assert "spec.listeners has 257 entries" in result["skips"][0]["reason"]


def test_the_message_for_an_object_with_many_faults_is_short(backup):
    (skip,) = sync(backup, [ingress("big", *(f"bad_{name}" for name in names(900)))], dns_enabled=True)["skips"]
    assert "bad_n0.example.com" in skip["reason"]
    assert len(skip["reason"]) < 1000
