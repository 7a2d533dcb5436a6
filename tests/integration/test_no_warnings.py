"""The daemons' own checks have nothing to say of what we write. LAB_PREFIXES tries this on other versions."""

from tests.driving import module, skips
from tests.integration.peering import ENABLE, peer
from tests.integration.test_routes import add_certificates, proxy, route, to  # noqa: F401
from tests.manifests import ingress, node

SERVER = {"name": "s1", "address": "192.0.2.30", "port": 8000}
CHECKS = {
    "plain": {"check": "http", "check_path": "/healthz", "check_port": 8001, "redispatch": True, "retries": 2},
    "encrypted": {"check": "tls_hello", "proxy_protocol": "v2", "servers": [{**SERVER, "tls": True, "weight": 5}]},
    "api": {
        "check": "http",
        "check_path": "/readyz",
        "balance": "leastconn",
        "servers": [{**SERVER, "check_tls": True}],
    },
}


def test_haproxy(proxy):  # noqa: F811
    add_certificates(proxy, ("main", "main.example.com"))
    module(proxy, "haproxy_backends", [{"name": name, "servers": [SERVER], **rest} for name, rest in CHECKS.items()])

    def frontend(name, port, kind, backend, tls=False, **more):
        listen = [{"address": "lan", "port": port, "tls": tls}]
        limits = {"allowed_sources": ["192.0.2.0/24", "2001:db8::/64"], "max_connections": 100}
        return {"name": name, "type": kind, "listen": listen, "default_backend": backend, **limits, **more}

    frontends = [
        frontend("plain", 8080, "http", "plain", forward_for=True),
        frontend("offload", 8443, "http", "encrypted", tls=True, certificates=["main"], forward_for=True),
        frontend("passed", 9443, "https", "api"),
        frontend("api", 6443, "tcp", "api"),
    ]
    assert skips(module(proxy, "haproxy_frontends", frontends)) == []
    objects = [
        ingress("app", ("app.example.com", "/a", "Exact"), ("app.example.com", "/b"), "*.example.com", ("", "/every")),
        ingress("private", "private.example.com", annotations=to("one", frontend="lan")),
        *(ingress(f"many{number}", f"h{number}.example.org") for number in range(300)),
    ]
    places = {"ingress_frontends": "plain,offload,passed", "ingress_allowed_frontends": "lan"}
    assert skips(route(proxy, objects, ingress_tls_backend="secure", ingress_hostless_rules=True, **places)) == []
    assert "private.example.com" in proxy.read("/var/etc/haproxy/haproxy.cfg").partition("frontend passed")[2]
    assert proxy.complaints("haproxy") == []


def test_unbound(firewall):
    addresses = ["192.0.2.20", "192.0.2.21", "2001:db8::20"]
    entries = [
        {"name": "*.apps.example.com", "addresses": addresses},
        {"name": "apps.example.com", "addresses": addresses},
        {"name": "git.apps.example.com", "addresses": ["192.0.2.22"], "aliases": ["example.org", "git.home.arpa"]},
    ]
    assert skips(module(firewall, "unbound_overrides", entries)) == []
    assert firewall.complaints("unbound") == []


def test_frr(any_firewall):
    prefixes = {"bgp_prefixes": "198.51.100.0/24,2001:db8:100::/48", "bgp_announce_prefixes": "203.0.113.128/25"}
    peer(any_firewall, [node("one", "192.0.2.11", "2001:db8::11")], **ENABLE, **prefixes)
    assert sorted(any_firewall.bgp_neighbors()) == ["192.0.2.11", "2001:db8::11"]
    assert any_firewall.complaints("frr") == []


def test_forward_for_works_the_same_with_and_without_allowed_sources(proxy, http_backend):  # noqa: F811
    backend = http_backend("own", "192.0.2.31", 80)
    module(proxy, "haproxy_backends", [{"name": "own", "servers": [{**SERVER, "address": "192.0.2.31", "port": 80}]}])
    web = {"name": "web", "listen": [{"address": "lan", "port": 8080}], "default_backend": "own"}
    for forward_for, sources in ((True, ["192.0.2.10/32"]), (True, []), (False, ["192.0.2.10/32"])):
        config = [{**web, "forward_for": forward_for, "allowed_sources": sources, "advanced": "option dontlognull"}]
        module(proxy, "haproxy_frontends", config, state="replaced")
        assert not module(proxy, "haproxy_frontends", config, state="replaced")["changed"]
        assert proxy.http("app.example.com", port=8080, source="192.0.2.10") == (200, "own")
        headers = backend.requests[-1].headers
        expected = ["192.0.2.10", "http"] if forward_for else [None, None]
        assert [headers.get(name) for name in ("x-forwarded-for", "x-forwarded-proto")] == expected
