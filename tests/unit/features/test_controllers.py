"""Which controller each object goes to, and by which way, on a config.xml file."""

import pytest

from tests.driving import module, skips, sync
from tests.manifests import CHALLENGE, PROXY, ingress, node, service
from tests.traefik import ingress_route
from tests.unit.kube.objects import gateway, listener, route, verdict

PORTS = [{"name": "web", "port": 80}, {"name": "websecure", "port": 443}]
TRAEFIK, NGINX = service("traefik", ["192.0.2.20"], ports=PORTS), service("nginx", ["192.0.2.21"], ports=PORTS)
INNER = {"name": "inner", "classes": ["traefik"], "service": "shop/traefik", "frontends": ["lan-http"]}
OUTER = {"name": "outer", "classes": ["nginx"], "service": "shop/nginx", "frontends": ["wan-http", "wan-sni"]}
APPS = [ingress("wiki", ingressClassName="traefik"), ingress("shop", ingressClassName="nginx")]
LISTENERS = listener("http", "HTTP", 8080), listener("https", "HTTPS", 8443)
SOLE = {"ingress_frontends": "lan-http", "ingress_controller_service": "shop/traefik"}
GRPC = {"nginx.ingress.kubernetes.io/backend-protocol": "GRPC"}


def edge(name, *addresses, **spec):
    return gateway(*LISTENERS, name=name, addresses=[{"value": address} for address in addresses], **spec)


def on(name, *gateways, host=None, section=None, **options):
    parents = ({"name": one, **({"sectionName": section} if section else {})} for one in gateways)
    return route(*parents, name=name, hosts=[f"{host or name}.example.com"], **options)


class Proxy:
    def __init__(self, backup):
        self.backup = backup
        frontends = [
            {"name": "wan-http", "listen": [{"address": "wan", "port": 8080}]},
            {"name": "wan-sni", "type": "https", "listen": [{"address": "wan", "port": 8443}]},
        ]
        lists = {"haproxy_backends": [{"name": "mine"}], "haproxy_frontends": frontends}
        module(backup, "transaction", [lists], owner="operator")

    def sync(self, objects, *controllers, **options):
        """By frontend and the host's first label, where requests go."""
        options = {"ingress_enabled": True, "ingress_controllers": list(controllers), **options}
        self.result = sync(self.backup, objects, **options)
        assert not sync(self.backup, objects, **options)["changed"]
        part = {"scope": "ingress", "haproxy_routes": [], "haproxy_backends": []}
        saved = module(self.backup, "transaction", [part], state="gathered")["gathered"]
        self.backends = {backend["name"]: backend for backend in saved["haproxy_backends"]}
        self.routes = saved["haproxy_routes"]
        return {(one["frontend"], one["host"].partition(".")[0]): self.way(one["backend"]) for one in self.routes}

    def way(self, name):
        if name not in self.backends:
            return name
        servers, words = self.backends[name].get("servers", []), self.backends[name].get("server_options", "")
        marks = ["tls"] * any(server.get("tls") for server in servers) + ["h2"] * ("h2" in words)
        return " ".join([*(f"{server['address']}:{server['port']}" for server in servers), *marks])

    def names(self):
        saved = module(self.backup, "unbound_overrides", None, state="gathered", scope="dns")["gathered"]
        return {entry["name"]: entry["addresses"] for entry in saved}

    def said(self, words):
        return any(
            words in text for text in [*self.result["warnings"], *(one["reason"] for one in self.result["skips"])]
        )


@pytest.fixture
def proxy(backup):
    return Proxy(backup)


def test_each_class_goes_to_its_own_controller_on_its_own_frontends(proxy):
    others = [ingress("other", ingressClassName="kong"), ingress("bare")]
    assert proxy.sync([TRAEFIK, NGINX, *APPS, *others], INNER, {**OUTER, "proxy_protocol": "v2"}) == {
        ("lan-http", "wiki"): "192.0.2.20:80",
        ("wan-http", "shop"): "192.0.2.21:80",
        ("wan-sni", "shop"): "192.0.2.21:443",
    }
    assert sorted(one.get("proxy_protocol", "") for one in proxy.backends.values()) == ["", "v2", "v2"]
    assert skips(proxy.result) == [("Ingress/shop/bare", "", "ignored"), ("Ingress/shop/other", "", "ignored")]
    assert ("lan-http", "bare") in proxy.sync([TRAEFIK, NGINX, *APPS, *others], {**INNER, "default": True}, OUTER)


def test_the_other_variables_describe_the_controller_for_the_rest_and_its_backend_keeps_its_name(proxy):
    proxy.sync([TRAEFIK, *APPS], **SOLE)
    (name,) = proxy.backends
    assert proxy.said("The routes of the classes 'nginx', 'traefik' all go to one controller")
    assert proxy.sync([TRAEFIK, NGINX, *APPS], OUTER, **SOLE)["lan-http", "wiki"] == proxy.way(name) == "192.0.2.20:80"
    assert not proxy.said("one controller")
    proxy.sync([TRAEFIK, *APPS], ingress_classes="traefik", **SOLE)
    assert not proxy.said("one controller")


def test_an_annotation_reaches_no_other_controllers_frontend_or_backend(proxy):
    wishes = {"front": {f"{PROXY}frontend": "wan-http"}, "back": {f"{PROXY}backend": "public"}}
    objects = [ingress(name, ingressClassName="traefik", annotations=wish) for name, wish in wishes.items()]
    outer = {**OUTER, "backend": "public"}
    assert proxy.sync([TRAEFIK, NGINX, *objects], INNER, outer, ingress_allowed_frontends="wan-http") == {}
    assert proxy.said("not in allowed_frontends of the controller inner")
    allowing = {**INNER, "allowed_frontends": "wan-http"}
    assert proxy.sync([TRAEFIK, NGINX, *objects], allowing, outer) == {("wan-http", "front"): "192.0.2.20:80"}


def test_a_created_frontend_that_one_controller_names_is_no_default_for_another(proxy):
    created = [{"name": name, "listen": [{"address": name, "port": 8081}]} for name in ("lan", "wan")]
    controllers = {**INNER, "frontends": []}, {**OUTER, "frontends": ["wan"]}
    found = proxy.sync([TRAEFIK, NGINX, *APPS], *controllers, ingress_create_frontends=created)
    assert (set(found), len(proxy.backends)) == ({("lan", "wiki"), ("wan", "shop")}, 2)


def test_another_controllers_host_is_kept_off_a_wildcard(proxy):
    proxy.sync([TRAEFIK, NGINX, *APPS, ingress("all", "*.example.com", ingressClassName="nginx")], INNER, OUTER)
    assert any("kept wiki.example.com" in line and "wan-http" in line for line in proxy.result["summary"])


def test_a_missing_service_holds_only_its_own_routes(proxy):
    assert proxy.sync([TRAEFIK, *APPS], INNER, OUTER) == {("lan-http", "wiki"): "192.0.2.20:80"}
    assert [(source, cause) for source, _name, cause in skips(proxy.result)] == [
        ("Ingress/shop/shop", "pending"),
        ("Service/shop/nginx", "invalid"),
    ]
    before = proxy.sync([TRAEFIK, NGINX, *APPS], INNER, OUTER)
    later = [TRAEFIK, *APPS, ingress("new", ingressClassName="traefik")]
    assert proxy.sync(later, INNER, OUTER) == {**before, ("lan-http", "new"): "192.0.2.20:80"}
    # What the operator takes away goes even so, though another controller has that frontend.
    moved = proxy.sync(later, {**INNER, "allowed_frontends": "wan-http"}, {**OUTER, "frontends": "wan-sni"})
    assert [place for place in moved if place[1] == "shop"] == [("wan-sni", "shop")]


def test_a_traefik_route_gets_the_way_and_the_address_of_its_own_controller(proxy):
    objects = [ingress_route("wiki"), ingress_route("shop", annotations={"kubernetes.io/ingress.class": "nginx"})]
    sources = dict.fromkeys(("dns_sources", "ingress_sources"), "traefik_routes")
    found = proxy.sync([TRAEFIK, NGINX, *objects], INNER, OUTER, dns_enabled=True, **sources)
    assert (found["lan-http", "wiki"], found["wan-http", "shop"]) == ("192.0.2.20:80", "192.0.2.21:80")
    assert proxy.names() == {"wiki.example.com": ["192.0.2.20"], "shop.example.com": ["192.0.2.21"]}


def test_a_port_is_needed_only_for_a_frontend_that_uses_it(proxy):
    objects = [service("traefik", ["192.0.2.20"]), service("nginx", ["192.0.2.21"]), *APPS]
    assert set(proxy.sync(objects, INNER, OUTER)) == {("lan-http", "wiki"), ("wan-http", "shop")}
    assert {source for source, _name, _cause in skips(proxy.result)} == {"Service/shop/nginx", "Ingress/shop/shop"}
    assert proxy.said("Service/shop/nginx has no port '443'")


GATEWAYS = [edge("internal", "192.0.2.7"), edge("external", "192.0.2.8")]
ROUTES = [on("wiki", "internal"), on("shop", "external")]
BY_GATEWAY = (
    {"name": "inner", "gateways": ["shop/internal"], "frontends": ["lan-http"]},
    {"name": "outer", "gateways": ["shop/external"], "frontends": ["wan-http", "wan-sni"]},
)
AT_GATEWAYS = {
    ("lan-http", "wiki"): "192.0.2.7:8080",
    ("wan-http", "shop"): "192.0.2.8:8080",
    ("wan-sni", "shop"): "192.0.2.8:8443",
}


def test_a_route_goes_to_its_own_gateways_address_and_listener_port(proxy):
    assert (proxy.sync([*GATEWAYS, *ROUTES], *BY_GATEWAY), len(proxy.backends)) == (AT_GATEWAYS, 3)
    assert proxy.sync([*GATEWAYS, on("wiki", "internal", "external"), ROUTES[1]], *BY_GATEWAY) == {
        **AT_GATEWAYS,
        ("wan-http", "wiki"): "192.0.2.8:8080",
        ("wan-sni", "wiki"): "192.0.2.8:8443",
    }
    by_class = {"name": "all", "gateway_classes": "example", "frontends": "lan-http"}
    found = proxy.sync([*GATEWAYS, *ROUTES], by_class)
    assert found == {("lan-http", "wiki"): "192.0.2.7:8080", ("lan-http", "shop"): "192.0.2.8:8080"}


def test_gateways_are_chosen_by_name_for_routes_and_for_names(proxy):
    options = {"ingress_frontends": "wan-http", "ingress_backend": "mine", "ingress_classes": "example"}
    assert len(proxy.sync([*GATEWAYS, *ROUTES], **options)) == 2
    assert proxy.said("The routes of the Gateways 'shop/external', 'shop/internal' all go to one controller")
    # A route that its Gateway has yet to decide on is no reason to stay.
    objects = [*GATEWAYS, on("wiki", "internal", verdicts=[]), ROUTES[1], on("private", "internal")]
    options.update(ingress_gateways="shop/external", dns_enabled=True, dns_gateways="shop/internal")
    assert proxy.sync(objects, **options) == {("wan-http", "shop"): "mine"}
    assert proxy.names() == {"private.example.com": ["192.0.2.7"]}
    assert proxy.sync(objects, **{**options, "ingress_backend": ""}) == {("wan-http", "shop"): "192.0.2.8:8080"}


def test_a_gateway_that_nobody_chose_is_never_connected_to(proxy):
    objects = [TRAEFIK, *GATEWAYS, *ROUTES, edge("own", "192.0.2.99"), on("rogue", "own")]
    assert proxy.sync(objects, *BY_GATEWAY) == AT_GATEWAYS
    assert proxy.said("no controller has its Gateway")
    assert proxy.sync(objects, *BY_GATEWAY, **SOLE) == {**AT_GATEWAYS, ("lan-http", "rogue"): "192.0.2.20:80"}
    assert proxy.said("Gateway shop/own go to the controller at 192.0.2.20, and the Gateway is at 192.0.2.99")
    assert "192.0.2.99" not in proxy.backup.read_text()


@pytest.mark.parametrize(
    ("addresses", "words"),
    [((), "has no IP address"), (("127.0.0.1",), "has no IP address"), (("192.0.2.1",), "is the firewall's own")],
)
def test_a_gateway_without_a_usable_address_affects_only_its_own_routes(proxy, addresses, words):
    faulty = [GATEWAYS[0], edge("external", *addresses), *ROUTES]
    assert proxy.sync(faulty, *BY_GATEWAY) == {("lan-http", "wiki"): "192.0.2.7:8080"}
    assert proxy.said(words)
    proxy.sync([*GATEWAYS, *ROUTES], *BY_GATEWAY)
    assert proxy.sync(faulty, *BY_GATEWAY) == AT_GATEWAYS


def test_the_longest_names_fit(proxy):
    long, namespace = "g" * 253, "n" * 63
    objects = [edge(long, "192.0.2.7", namespace=namespace), on("api", long, kind="GRPCRoute", namespace=namespace)]
    controller = {"name": "c" * 200, "gateway_classes": "example", "frontends": "lan-http", "tls": True}
    result = sync(proxy.backup, objects, owner="o" * 40, ingress_enabled=True, ingress_controllers=[controller])
    assert (result["skips"], len(result["changes"])) == ([], 2)


def test_a_route_whose_status_is_stale_keeps_its_way(proxy):
    proxy.sync([*GATEWAYS, *ROUTES], *BY_GATEWAY)
    stale = on("shop", "external", verdicts=[verdict({"name": "external"}, observedGeneration=1)])
    assert proxy.sync([*GATEWAYS, ROUTES[0], stale], *BY_GATEWAY) == AT_GATEWAYS


def test_an_https_listener_is_reached_over_tls_and_its_redirect_gives_way(proxy):
    redirect = on("a-redirect", "internal", host="wiki", section="http")
    redirect["spec"]["rules"] = [{"filters": [{"type": "RequestRedirect", "requestRedirect": {"scheme": "https"}}]}]
    found = proxy.sync([*GATEWAYS, redirect, on("wiki", "internal", section="https")], BY_GATEWAY[0])
    assert found == {("lan-http", "wiki"): "192.0.2.7:8443 tls"}
    (backend,) = proxy.backends.values()
    assert "redirect scheme https code 308 unless { ssl_fc }" in backend["advanced"]
    assert skips(proxy.result) == [("HTTPRoute/shop/a-redirect", "", "ignored")]


@pytest.mark.parametrize(
    ("port", "expected"),
    [
        ({"port": 443}, "192.0.2.20:443 tls"),
        ({"port": 8443, "name": "https"}, "192.0.2.20:8443 tls"),
        ({"port": 9000, "appProtocol": "https"}, "192.0.2.20:9000 tls"),
        ({"port": 443, "appProtocol": "http"}, "192.0.2.20:443"),
        ({"port": 8080}, "192.0.2.20:8080"),
    ],
)
def test_requests_to_a_port_for_https_are_encrypted_again(proxy, port, expected):
    objects = [service("traefik", ["192.0.2.20"], ports=[port]), APPS[0]]
    assert proxy.sync(objects, ingress_controller_port=port["port"], **SOLE) == {("lan-http", "wiki"): expected}


def test_tls_that_is_passed_through_is_not_encrypted_again(proxy):
    options = {**SOLE, "ingress_frontends": "wan-sni", "ingress_controller_port": "443"}
    assert proxy.sync([TRAEFIK, APPS[0]], **options) == {("wan-sni", "wiki"): "192.0.2.20:443"}


def test_a_ca_is_found_by_name_and_a_challenge_needs_no_certificate(proxy):
    authority = "<ca><refid>ca1</refid><descr>Cluster CA</descr></ca></pfsense>"
    proxy.backup.write_text(proxy.backup.read_text().replace("</pfsense>", authority))
    objects = [TRAEFIK, NGINX, *APPS, ingress("solver", ("new.example.com", CHALLENGE), ingressClassName="traefik")]
    found = proxy.sync(objects, {**INNER, "ca": "Cluster CA"})
    assert found == {("lan-http", "wiki"): "192.0.2.20:443 tls", ("lan-http", "new"): "192.0.2.20:80"}
    assert "<ssl-server-ca>ca1</ssl-server-ca>" in proxy.backup.read_text()
    assert proxy.sync(objects, {**INNER, "ca": "Other CA"}, OUTER).items() > found.items()
    assert proxy.said("no CA named 'Other CA'")
    proxy.sync(objects, {**INNER, "tls": True})
    assert "sslserververify" not in proxy.backup.read_text()


def test_a_controller_on_the_host_network_is_reached_at_the_nodes_own_ports(proxy):
    nodes = [node("n1", "192.0.2.11", labels={"edge": "yes"}), node("n2", "192.0.2.12")]
    objects = [*nodes, service("traefik", type="ClusterIP", ports=PORTS)]
    assert proxy.sync([*objects, APPS[0]], **SOLE) == {("lan-http", "wiki"): "192.0.2.11:80 192.0.2.12:80"}
    assert proxy.said("has type ClusterIP")
    proxy.sync([*objects, ingress("wiki", addresses=["192.0.2.11"])], **SOLE)
    assert not proxy.said("has type ClusterIP")
    listed = {"name": "nginx", "host_ports": True, "node_selector": "edge=yes", "frontends": OUTER["frontends"]}
    found = proxy.sync([*nodes, APPS[1]], listed)
    assert found == {("wan-http", "shop"): "192.0.2.11:80", ("wan-sni", "shop"): "192.0.2.11:443"}
    assert proxy.sync([nodes[1], APPS[1]], listed) == found


def test_only_what_asks_for_grpc_gets_http2(proxy):
    scheme = {"traefik.ingress.kubernetes.io/service.serversscheme": "h2c"}
    asking = [
        on("route", "internal", kind="GRPCRoute"),
        ingress("annotated", annotations=GRPC),
        ingress("ours", annotations={f"{PROXY}http2": "true"}),
        ingress("scheme"),
        ingress("protocol"),
    ]
    others = [ingress("web"), ingress("declined", annotations={**GRPC, f"{PROXY}http2": "false"})]
    behind = [
        service("scheme", type="ClusterIP", annotations=scheme),
        service("protocol", type="ClusterIP", ports=[{"port": 80, "appProtocol": "grpc"}]),
    ]
    assert proxy.sync([TRAEFIK, *GATEWAYS, *behind, *asking, *others], **SOLE) == {
        **{("lan-http", one["metadata"]["name"]): "192.0.2.20:80 h2" for one in asking},
        **{("lan-http", one["metadata"]["name"]): "192.0.2.20:80" for one in others},
    }


def test_grpc_to_a_backend_of_the_operators_that_lacks_http2_is_reported(proxy):
    objects, options = [ingress("api", annotations=GRPC)], {"ingress_frontends": "lan-http", "ingress_backend": "mine"}
    proxy.sync(objects, **options)
    assert proxy.said("gRPC calls to api.example.com will fail")
    module(proxy.backup, "haproxy_backends", [{"name": "mine", "server_options": "proto h2"}], owner="operator")
    proxy.sync(objects, **options)
    assert not proxy.said("gRPC")


def test_grpc_and_a_site_share_a_host_and_a_stranger_does_not_change_its_protocol(proxy):
    api = ("web.example.com", "/shop.Cart", "ImplementationSpecific")
    proxy.sync([TRAEFIK, ingress("web"), ingress("api", api, annotations=GRPC)], **SOLE)
    assert ({proxy.way(one["backend"]) for one in proxy.routes}, proxy.result["skips"]) == ({"192.0.2.20:80 h2"}, [])
    found = proxy.sync([TRAEFIK, ingress("web"), ingress("api", api, namespace="other", annotations=GRPC)], **SOLE)
    assert found == {("lan-http", "web"): "192.0.2.20:80"}


def test_a_backend_of_an_earlier_version_gets_the_timeout_for_websockets_with_its_next_change(proxy):
    proxy.sync([TRAEFIK, APPS[0]], **SOLE)
    (backend,) = proxy.backends.values()
    assert backend.pop("advanced") == "timeout tunnel 1h"
    module(proxy.backup, "haproxy_backends", [backend], state="replaced", scope="ingress")
    proxy.sync([TRAEFIK, APPS[0]], **SOLE)
    assert not proxy.result["changed"]
    proxy.sync([service("traefik", ["192.0.2.22"]), APPS[0]], **SOLE)
    assert proxy.backends[backend["name"]]["advanced"] == "timeout tunnel 1h"


@pytest.mark.parametrize(
    ("controllers", "words"),
    [
        ([{**INNER, "clases": "a"}], "the controller 'inner': there is no option 'clases'; did you mean classes?"),
        ([{"name": "a", "classes": "a"}], "it has no way in"),
        ([INNER, {**OUTER, "classes": "traefik"}], "2 controllers have the class traefik"),
        ([{"name": "a", "backend": "mine", "ca": "x"}], "ca has no effect on a backend that exists already"),
        ([{"name": "a", "host_ports": True, "port": "web"}], "only a Service has names for ports"),
        ([{"name": "a", "host_ports": True, "node_selector": "a=(", "frontends": "x"}], "selector 'a=(' is not valid"),
        ([{**INNER, "frontends": []}], "The controller inner has no frontend"),
        ([{**INNER, "frontends": "lan-htp"}], "did you mean lan-http?"),
    ],
)
def test_a_mistake_in_the_list_is_named(backup, controllers, words):
    assert words in sync(backup, [TRAEFIK], ingress_enabled=True, ingress_controllers=controllers, fails=True)


@pytest.mark.parametrize(
    ("annotation", "value", "ingress_class", "others", "options", "way"),
    [
        ("router.tls", "true", "traefik", [], {}, "192.0.2.20:443 tls"),
        ("router.entrypoints", "web, websecure", "traefik", [], {}, "192.0.2.20:80"),
        ("router.tls", "true", "nginx", [], {}, "192.0.2.20:80"),
        ("router.tls", "true", "traefik", [ingress("twin", "wiki.example.com")], {}, "192.0.2.20:80"),
        ("router.tls", "true", "traefik", [], {"tls": False}, "192.0.2.20:80"),
        ("router.tls", "true", "traefik", [], {"tls_port": "8443"}, "192.0.2.20:80"),
    ],
)
def test_an_ingress_for_traefiks_tls_port_goes_there(backup, annotation, value, ingress_class, others, options, way):
    notes = {f"traefik.ingress.kubernetes.io/{annotation}": value}
    objects = [TRAEFIK, ingress("wiki", annotations=notes, ingressClassName=ingress_class), *others]
    controller = {"name": "all", "service": "shop/traefik", "frontends": ["lan-http"], **options}
    assert Proxy(backup).sync(objects, controller) == {("lan-http", "wiki"): way}
