"""Ingress routing through real HAProxy."""

import base64
import itertools
import json
import random
import re
import socket
import ssl

import pytest

from tests.driving import changes, module, skips, sync
from tests.lab import pki
from tests.manifests import PROXY, ingress, node, service

BACKENDS = ("one", "two", "three")
UNROUTED = "site"


@pytest.fixture
def proxy(firewall, http_backend):
    """As an operator leaves it: WAN and LAN frontends whose default is the operator's own site."""
    pools = []
    for number, name in enumerate((*BACKENDS, UNROUTED, "secure", "secure2")):
        http_backend(name, "192.0.2.30", 8000 + number, tls=name.startswith("secure"))
        server = {"name": "s1", "address": "192.0.2.30", "port": str(8000 + number), "status": "active"}
        pools.append({"name": name, "check_type": "none", "ha_servers": {"item": [server]}})

    def frontend(name, address, port, kind, **fields):
        listen = {"item": [{"extaddr": address, "extaddr_port": str(port)}]}
        return {"name": name, "status": "active", "type": kind, "a_extaddr": listen, **fields}

    frontends = [
        frontend("lan", "lan_ipv4", 80, "http", backend_serverpool=UNROUTED),
        frontend("wan", "wan_ipv4", 80, "http", backend_serverpool=UNROUTED),
        frontend("sni", "lan_ipv4", 443, "https"),
        frontend("raw", "lan_ipv4", 2222, "tcp"),
    ]
    section = {"enable": "", "ha_pools": {"item": pools}, "ha_backends": {"item": frontends}}
    firewall.configure(lambda tree: tree["installedpackages"].update(haproxy=section))
    return firewall


def route(firewall, objects, **options):
    defaults = {"ingress_frontends": "lan", "ingress_backend": "one", "ingress_allowed_backends": "two,three"}
    return sync(firewall, objects, **{"ingress_enabled": True, "allow_mass_delete": True, **defaults, **options})


def to(backend, **more):
    return {f"{PROXY}{key}": value for key, value in {"backend": backend, **more}.items()}


def served(firewall, host, path="/", **options):
    return firewall.http(host, path, **options)[1]


def frontends_of(tree):
    return tree["installedpackages"]["haproxy"]["ha_backends"]["item"]


def test_each_row_of_the_ingress_table(proxy):
    table = [
        (("/foo", "Exact"), ["/foo", "/foo?x=/"], ["/foo/", "/FOO"]),
        (("/foo/", "Exact"), ["/foo/"], ["/foo"]),
        (("/foo", "Prefix"), ["/foo", "/foo/", "/foo/x"], ["/foobar", "/FOO", "/x/foo"]),
        (("/foo/", "Prefix"), ["/foo", "/foo/", "/foo/x"], ["/foobar", "/FOO"]),
        (("/", "Prefix"), ["/", "/any/thing"], []),
        (("/a(.*)", "ImplementationSpecific"), ["/", "/other"], []),
    ]
    objects = [ingress(f"r{n}", (f"r{n}.example.org", *row[0])) for n, row in enumerate(table)]
    objects += [ingress("wild", "*.example.com"), ingress("hostless", ("", "/every"))]
    assert skips(route(proxy, objects)) == [("Ingress/shop/hostless", "", "ignored")]
    for number, (_rule, matching, other) in enumerate(table):
        answers = [served(proxy, f"r{number}.example.org", path) for path in matching + other]
        assert answers == ["one"] * len(matching) + [UNROUTED] * len(other), table[number]
    hosts = {"a.example.com": "one", "A.Example.COM:80": "one", "example.com": UNROUTED, "a.b.example.com": UNROUTED}
    hosts |= {"a.example.com.example.net": UNROUTED, ".example.com": UNROUTED}
    assert {host: served(proxy, host) for host in hosts} == hosts
    # HAProxy 3.4 refuses such a host itself.
    status, body = proxy.http("r2.example.org/foo")
    assert status == 400 or body == UNROUTED
    assert served(proxy, "any.example.net", "/every") == UNROUTED
    route(proxy, objects, ingress_hostless_rules=True)
    assert [served(proxy, "any.example.net", path) for path in ("/every/x", "/")] == ["one", UNROUTED]


def expected_backend(rules, host, path):
    """The Ingress rules, written apart from the product. `rules` are (host, path, type, backend), oldest first."""

    def elements(text):
        return [part for part in text.split("/") if part]

    for wanted in (host, "*." + host.partition(".")[2], ""):
        matches = [
            rule
            for rule in rules
            if rule[0] == wanted
            and (
                rule[1] == path if rule[2] == "Exact" else elements(path)[: len(elements(rule[1]))] == elements(rule[1])
            )
        ]
        if matches:
            return max(matches, key=lambda rule: (len(elements(rule[1])), rule[2] == "Exact", len(rule[1])))[3]
    return UNROUTED


def test_random_ingress_sets_route_as_an_independent_matcher_says(proxy):
    hosts = ["a.example.com", "b.example.com", "a.b.example.com", "*.example.com", "*.b.example.com", ""]
    paths = ["/", "/a", "/a/", "/ab", "/a/b", "/a/b/", "/a/b/c", "/b"]
    asked = [
        (host, path)
        for host in [*hosts[:3], "c.example.com", "c.b.example.com", "example.com"]
        for path in [*paths, "/a/bc", "/A"]
    ]
    for seed in range(8):
        chance = random.Random(seed)
        rules = [
            (
                chance.choice(hosts),
                chance.choice(paths),
                chance.choice(["Prefix", "Prefix", "Exact"]),
                chance.choice(BACKENDS),
            )
            for _ in range(chance.randint(5, 40))
        ]
        objects = [
            ingress(f"i{n}", rule[:3], annotations=to(rule[3]), created=f"{1980 + n}-01-01")
            for n, rule in enumerate(rules)
        ]
        route(proxy, chance.sample(objects, len(objects)), ingress_hostless_rules=True)
        assert {one: served(proxy, *one) for one in asked} == {one: expected_backend(rules, *one) for one in asked}, (
            seed
        )


def test_many_hosts_share_few_lines_and_are_still_reported_one_by_one(proxy):
    objects = [ingress(f"h{n}") for n in range(200)] + [
        ingress(f"p{n}", (f"p{n}.example.com", f"/p{n}")) for n in range(100)
    ]
    route(proxy, objects)
    rendered = proxy.read("/var/etc/haproxy/haproxy.cfg")
    assert (rendered.count("use_backend one"), len(re.findall(r"\tacl\s+pfkube_\w{8}_\d", rendered))) == (2, 6)
    result = route(proxy, objects[1:])
    assert [(change["action"], change["source"]) for change in result["changes"]] == [("removed", "Ingress/shop/h0")]
    assert [served(proxy, f"{host}.example.com", "/p99") for host in ("h0", "h199", "p99", "p98")] == [
        UNROUTED,
        "one",
        "one",
        UNROUTED,
    ]


def test_every_host_of_a_large_set_is_routed_and_no_other(proxy):
    chance = random.Random(4)
    labels = sorted({"".join(chance.choices("ab0", k=chance.randint(1, 9))) for _ in range(1500)})
    paths = dict(zip(chance.sample(labels, len(labels) - 50), itertools.cycle(["/", "/p"]), strict=False))
    route(proxy, [ingress(f"i{label}", (f"{label}.example.com", path)) for label, path in paths.items()])
    assert proxy.read("/var/etc/haproxy/haproxy.cfg").count("use_backend") > 4
    answers = {label: served(proxy, f"{label}.example.com", "/p/x") for label in labels}
    assert answers == {label: "one" if label in paths else UNROUTED for label in labels}


def test_exact_hosts_win_over_wildcards_between_owners_and_the_operators_rules_win_over_both(proxy):
    route(proxy, [ingress("all", "*.example.com")], owner="blue")
    route(proxy, [ingress("app")], owner="green", ingress_backend="two")
    acls = {"item": [{"name": "mine", "expression": "host_matches", "value": "mine.example.com"}]}
    actions = {"item": [{"action": "use_backend", "use_backendbackend": "three", "acl": "mine"}]}
    late = {
        "name": "late",
        "status": "active",
        "secondary": "yes",
        "primary_frontend": "lan",
        "ha_acls": acls,
        "a_actionitems": actions,
    }
    proxy.configure(lambda tree: frontends_of(tree).append(late))
    route(proxy, [ingress("all", "*.example.com")], owner="blue")
    result = route(
        proxy, [ingress("app"), ingress("mine"), ingress("all", "*.example.com")], owner="green", ingress_backend="two"
    )
    assert not result["changed"]
    assert skips(result) == [
        ("Ingress/shop/all", "*.example.com", "conflict"),
        ("Ingress/shop/mine", "mine.example.com", "conflict"),
    ]
    hosts = {"app.example.com": "two", "x.example.com": "one", "mine.example.com": "three", "example.net": UNROUTED}
    assert {host: served(proxy, host) for host in hosts} == hosts
    assert late in frontends_of(proxy.config())


@pytest.mark.parametrize(
    "text", ["/a b", '/a"b', "/a'b", "/a#b", "/a\n\thttp-request deny", "/${HOME}", "/a\\", "/{x}", "/a "]
)
def test_text_from_the_cluster_never_becomes_a_directive(proxy, text):
    route(proxy, [ingress("good"), ingress("bad"), ingress("worse"), ingress("worst")])
    rendered = proxy.read("/var/etc/haproxy/haproxy.cfg")
    objects = [
        ingress("good"),
        ingress("bad", ("bad.example.com", text)),
        ingress("worse", annotations=to(f"one{text}")),
        ingress("worst", annotations=to("one", frontend=f"lan{text}")),
    ]
    result = route(proxy, objects)
    assert {(skip["source"], skip["cause"]) for skip in result["skips"]} == {
        (f"Ingress/shop/{name}", "invalid") for name in ("bad", "worse", "worst")
    }
    assert not result["changed"]
    assert proxy.read("/var/etc/haproxy/haproxy.cfg") == rendered


def test_an_ingress_chooses_among_the_allowed_frontends(proxy):
    def answers():
        return [served(proxy, "app.example.com", address=address) for address in (proxy.wan_address, proxy.address)]

    both = [ingress("app", annotations={f"{PROXY}frontend": "wan, lan"})]
    assert "pfsense_ingress_allowed_frontends" in route(proxy, both)["warnings"][0]
    assert answers() == [UNROUTED, "one"]
    route(proxy, both, ingress_allowed_frontends="wan")
    assert answers() == ["one", "one"]
    result = route(proxy, [ingress("app", annotations={f"{PROXY}frontend": "lan"})], ingress_allowed_frontends="wan")
    assert (changes(result), answers()) == ([("removed", "app.example.com")], [UNROUTED, "one"])
    # Withdrawing a frontend closes it even for an object that is faulty for asking for it.
    route(proxy, both, ingress_allowed_frontends="wan")
    route(proxy, both)
    assert answers() == [UNROUTED, "one"]


def test_https_parents_route_by_sni_and_tcp_parents_are_refused(proxy):
    objects = [ingress("wild", ("*.example.com", "/api")), ingress("app", annotations=to("secure2"))]
    options = {"ingress_frontends": "sni", "ingress_tls_backend": "secure", "ingress_allowed_backends": "secure2"}
    assert "sees no path" in route(proxy, objects, **options)["warnings"][0]
    assert [served(proxy, host, port=443, tls=True, sni=host) for host in ("X.example.com", "app.example.com")] == [
        "secure",
        "secure2",
    ]
    with pytest.raises(OSError, match=r"EOF|reset"):
        served(proxy, "a.b.example.com", port=443, tls=True, sni="a.b.example.com")
    assert "has type tcp" in route(proxy, objects, ingress_frontends="raw", fails=True)
    assert "did you mean lan?" in route(proxy, objects, ingress_frontends="lann", fails=True)
    assert "no backend nothing" in route(proxy, objects, ingress_backend="nothing", fails=True)


def test_one_backend_cannot_serve_http_and_passthrough(proxy):
    result = route(proxy, [ingress("app")], ingress_frontends="lan,sni")
    assert "either HTTP or TCP" in result["skips"][0]["reason"]
    assert served(proxy, "app.example.com") == "one"


def add_certificates(firewall, *named):
    def encoded(text):
        return base64.b64encode(text.encode()).decode()

    issued = [(name, pki.authority().issue(host)) for name, host in named]
    entries = [
        {"refid": f"5c00e5f90{number:04}", "descr": name, "crt": encoded(found.certificate), "prv": encoded(found.key)}
        for number, (name, found) in enumerate(issued)
    ]
    firewall.configure(lambda tree: tree.update(cert=entries))


def offloaded(firewall, host):
    """The backend's answer, over TLS that is verified for this host."""
    context = ssl.create_default_context(cafile=firewall.ca_path)
    with (
        socket.create_connection((firewall.address, 8443), 5) as plain,
        context.wrap_socket(plain, server_hostname=host) as tls,
    ):
        tls.sendall(f"GET / HTTP/1.0\r\nHost: {host}\r\n\r\n".encode())
        return tls.makefile().read().rpartition("\n")[2]


def test_certificates_are_chosen_by_name_or_by_a_trusted_template(proxy):
    add_certificates(
        proxy,
        ("main", "main.example.com"),
        ("wildcard-example", "*.example.org"),
        ("twice", "a.example"),
        ("twice", "b.example"),
        ("old", "old.example.net"),
    )
    template = json.dumps({"ssloffload": "yes", "ssloffloadcert": "5c00e5f900004"})
    objects = [
        ingress("main"),
        ingress("named", "app.example.org", annotations=to("two", certificate="wildcard-example")),
        ingress("none", annotations=to("two", certificate="missing")),
        ingress("several", annotations=to("two", certificate="twice")),
        ingress(
            "old", "old.example.net", namespace="infra", annotations=to("three", frontendDefinitionTemplate=template)
        ),
        ingress("untrusted", annotations=to("three", frontendDefinitionTemplate=template)),
    ]
    options = {
        "ingress_frontends": "",
        "ingress_create_frontends": [
            {"name": "tls", "listen": [{"address": "lan", "port": 8443, "tls": True}], "certificates": ["main"]}
        ],
        "ingress_allowed_certificates": "wildcard-example,missing,twice",
        "ingress_trusted_namespaces": "infra",
    }
    reasons = {skip["source"].rpartition("/")[2]: skip["reason"] for skip in route(proxy, objects, **options)["skips"]}
    assert sorted(reasons) == ["none", "several", "untrusted"]
    assert "no certificate named 'missing'" in reasons["none"]
    assert "2 certificates are named 'twice'" in reasons["several"]
    assert "pfsense_ingress_trusted_namespaces" in reasons["untrusted"]
    assert [offloaded(proxy, host) for host in ("main.example.com", "app.example.org", "old.example.net")] == list(
        BACKENDS
    )
    assert not route(proxy, objects, **options)["changed"]


def test_a_default_backend_is_routed_only_on_request(proxy):
    objects = [ingress("app", defaultBackend={"service": {"name": "app", "port": {"number": 80}}})]
    route(proxy, objects)
    assert served(proxy, "example.net") == UNROUTED
    route(proxy, objects, ingress_default_backends=True)
    assert served(proxy, "example.net") == "one"


def test_a_newcomer_gets_frontends_and_backend_and_haproxy_stays_off_until_asked(any_firewall, http_backend):
    http_backend("plain", "192.0.2.11", 30080)
    http_backend("secure", "192.0.2.11", 30443, tls=True)
    ports = [{"name": "web", "port": 80, "nodePort": 30080}, {"name": "tls", "port": 443, "nodePort": 30443}]
    objects = [ingress("app"), node("n1", "192.0.2.11"), service("traefik", type="NodePort", ports=ports)]
    options = {
        "ingress_enabled": True,
        "ingress_controller_service": "shop/traefik",
        "ingress_controller_port": "web",
        "ingress_create_frontends": [
            {"name": "http", "listen": [{"address": "LAN", "port": 80}]},
            {"name": "https", "type": "https", "listen": [{"address": "lan", "port": 443}]},
        ],
    }
    assert "HAProxy is disabled" in sync(any_firewall, objects, **options)["warnings"][0]
    with pytest.raises(ConnectionRefusedError):
        served(any_firewall, "app.example.com")
    assert sync(any_firewall, objects, haproxy_enable=True, **options)["services"] == {"haproxy": "started"}
    assert served(any_firewall, "app.example.com") == "plain"
    assert served(any_firewall, "app.example.com", port=443, tls=True, sni="app.example.com") == "secure"
    # With the controller's Service gone, its backend and the routes stay.
    assert not sync(any_firewall, objects[:2], **options)["changed"]


def test_a_gui_save_of_the_routes_changes_nothing_and_an_edit_is_put_right(proxy):
    route(proxy, [ingress("app")])

    def save_as_the_gui_does(tree):
        ours = frontends_of(tree)[-1]
        ours.update(type="http", httpclose="http-keep-alive", backend_serverpool="", ssloffloadcert="5c00e5f900000")
        ours["advanced"] = base64.b64encode(base64.b64decode(ours["advanced"]).replace(b"\n", b"\r\n")).decode()
        ours["ha_acls"]["item"][0].update(_index="0", backendservercountbackend="")

    proxy.configure(save_as_the_gui_does)
    assert not route(proxy, [ingress("app")])["changed"]
    proxy.configure(lambda tree: frontends_of(tree)[-1]["a_actionitems"]["item"][-1].update(use_backendbackend="two"))
    assert route(proxy, [ingress("app")])["changed"]
    assert served(proxy, "app.example.com") == "one"


def test_routes_do_not_keep_a_disabled_parent_listening(proxy):
    route(proxy, [ingress("app")])
    proxy.configure(lambda tree: frontends_of(tree)[0].update(status="disable"))
    assert "is disabled" in route(proxy, [ingress("app")])["warnings"][0]
    with pytest.raises(ConnectionRefusedError):
        served(proxy, "app.example.com")


def test_proxied_hosts_resolve_to_the_first_of_the_operators_frontends(proxy):
    module(proxy, "unbound_overrides", [{"name": "edge.example.com", "addresses": [proxy.address]}], owner="operator")
    objects = [
        ingress("both", annotations={f"{PROXY}frontend": "wan,lan"}),
        ingress("outside", addresses=[], annotations={f"{PROXY}frontend": "wan"}),
        ingress("direct", annotations={f"{PROXY}enabled": "false"}),
    ]
    order = [{"frontend": "lan", "same_as": "edge.example.com"}, {"frontend": "wan", "addresses": proxy.wan_address}]
    route(proxy, objects, ingress_allowed_frontends="wan", dns_enabled=True, dns_frontends=order)
    answers = [proxy.resolve(f"{name}.example.com") for name in ("both", "outside", "direct")]
    assert answers == [[proxy.address], [proxy.wan_address], ["192.0.2.50"]]


@pytest.mark.parametrize("tls_backend", ["secure", ""])
def test_no_ingress_can_change_the_mode_of_the_others_backend(proxy, tls_backend):
    options = {"ingress_allowed_frontends": "sni", "ingress_tls_backend": tls_backend}
    route(proxy, [ingress("app")], **options)
    oldest = ingress("old", annotations=to("one", frontend="sni"), created="2020-01-01")
    route(proxy, [oldest, ingress("app"), ingress("new")], **options)
    assert [served(proxy, f"{host}.example.com") for host in ("app", "new")] == ["one", "one"]


def test_an_ingress_is_not_routed_without_its_template(proxy):
    template = json.dumps({"backend_serverpool": "gone"})
    objects = [ingress("admin", annotations=to("one", frontendDefinitionTemplate=template))]
    assert route(proxy, objects, ingress_trusted_namespaces="shop")["changes"] == []


def test_a_faulty_route_keeps_its_name_at_the_proxy(proxy):
    options = {"dns_enabled": True, "dns_frontends": [{"frontend": "lan", "addresses": proxy.address}]}
    route(proxy, [ingress("app")], **options)
    for only in (False, True):
        assert not route(proxy, [ingress("app", annotations=to("typo"))], dns_proxied_only=only, **options)["changed"]


def test_routes_that_the_operator_has_made_their_own_share_nothing_with_new_ones(proxy):
    route(proxy, [ingress("a", annotations=to("two"))])
    proxy.configure(lambda tree: frontends_of(tree)[-1].update(desc="mine now"))
    for changed in (True, False):
        assert route(proxy, [ingress("b")])["changed"] == changed
    assert [served(proxy, f"{host}.example.com") for host in "ab"] == ["two", "one"]


def test_renaming_an_ingress_is_no_mass_deletion(proxy):
    rules = [("app.example.com", f"/{path}") for path in "abcd"]
    route(proxy, [ingress("old", *rules)])
    assert route(proxy, [ingress("new", *rules)], allow_mass_delete=False)["services"] == {}


def test_of_two_ingresses_that_share_a_path_the_one_that_changes_its_backend_gives_way(proxy):
    younger = ingress("app", created="2024-01-01")
    route(proxy, [ingress("old", "app.example.com", created="2020-01-01"), younger])
    result = route(proxy, [ingress("old", "app.example.com", created="2020-01-01", annotations=to("two")), younger])
    assert skips(result) == [("Ingress/shop/old", "app.example.com", "conflict")]
    assert served(proxy, "app.example.com") == "one"
