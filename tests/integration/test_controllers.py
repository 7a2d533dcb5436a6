"""Real traffic from HAProxy to ingress controllers."""

import base64
import time

from tests.driving import skips, sync
from tests.lab import pki, wait_for
from tests.lab.clients import visit
from tests.lab.traefik import behind_ingress, call_grpc, websocket
from tests.manifests import PROXY, ingress, node, service
from tests.secured import SETTINGS, secret, secured
from tests.traefik import ingress_route
from tests.unit.kube.objects import make

CLIENT = "203.0.113.15"
# Far shorter than a WebSocket stays idle below.
SHORT = {"client_timeout_ms": 1000}
OPTIONS = {
    "haproxy_enable": True,
    "ingress_enabled": True,
    "ingress_create_frontends": [
        {"name": "lan", "listen": [{"address": "lan", "port": 80}], **SHORT},
        {"name": "wan", "listen": [{"address": "wan", "port": 80}], **SHORT},
        {"name": "wan-sni", "type": "https", "listen": [{"address": "wan", "port": 443}], **SHORT},
    ],
}


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def test_two_traefiks_one_plain_and_one_over_verified_tls_with_the_proxy_protocol(
    firewall, cluster, traefik, http_backend, grpc_application, websocket_application
):
    site = http_backend("site", "192.0.2.30", 8001)
    applications = site, grpc_application("api", "192.0.2.30", 8002), websocket_application("chat", "192.0.2.30", 8003)
    hosts = {side: [f"{one.name}.{side}.example.com" for one in applications] for side in ("in", "out")}
    ours, other = pki.Authority("Cluster CA"), pki.Authority("Other CA")
    pair = ours.issue(*hosts["out"])
    data = {"tls.crt": encoded(pair.certificate), "tls.key": encoded(pair.key)}
    cluster.apply(make("v1", "Secret", "pair", "shop", type="kubernetes.io/tls", data=data))
    for application in applications:
        name, secured = application.name, {"tls": [{"secretName": "pair"}]}
        inside = ingress(name, f"{name}.in.example.com", ingressClassName="in")
        outside = ingress(name, f"{name}.out.example.com", ingressClassName="out", **secured)
        outside["metadata"]["name"] += "-out"
        cluster.apply(*behind_ingress(application), inside, outside)
    # Traefik has only its own default certificate for this host.
    bare = ingress("site", "bare.out.example.com", ingressClassName="out")
    bare["metadata"]["name"] = "bare"
    cluster.apply(bare)
    inner, outer = traefik("192.0.2.20", "in"), traefik("192.0.2.21", "out", proxy_protocol=True)
    inner.wait_for_hosts(*hosts["in"])
    outer.wait_for_hosts(*hosts["out"], "bare.out.example.com")
    authorities = [
        {"refid": f"ca{number}", "descr": name, "crt": encoded(authority.certificate)}
        for number, (name, authority) in enumerate({"Cluster CA": ours, "Other CA": other}.items())
    ]
    firewall.configure(lambda tree: tree.update(ca=authorities))

    def publish(**trust):
        public = {"frontends": ["wan", "wan-sni"], "proxy_protocol": "v2", **trust}
        controllers = [
            {"name": "inner", "classes": ["in"], "service": inner.service, "frontends": ["lan"]},
            {"name": "outer", "classes": ["out"], "service": outer.service, **public},
        ]
        return sync(firewall, cluster, ingress_controllers=controllers, strict=True, **OPTIONS)

    def from_outside(host):
        return firewall.http(host, address=wan, source=CLIENT)

    lan, wan = firewall.address, firewall.wan_address
    publish(ca="Cluster CA")
    assert not publish(ca="Cluster CA")["changed"]
    assert not firewall.complaints("haproxy")
    assert firewall.http("site.in.example.com") == (200, "site")
    assert site.requests[-1].headers["X-Forwarded-Proto"] == "http"
    assert from_outside("site.out.example.com") == (200, "site")
    assert [site.requests[-1].headers[f"X-Forwarded-{name}"] for name in ("Proto", "For")] == ["https", CLIENT]
    assert (from_outside("site.in.example.com")[0], firewall.http("site.out.example.com")[0]) == (503, 503)
    assert from_outside("bare.out.example.com")[0] == 503
    assert call_grpc(lan, 80, "api.in.example.com", "plain") == "api: plain"
    assert call_grpc(wan, 80, "api.out.example.com", "encrypted") == "api: encrypted"
    with (
        websocket(lan, 80, "chat.in.example.com") as plain,
        websocket(wan, 80, "chat.out.example.com") as encrypted,
        websocket(wan, 443, "chat.out.example.com", ours.certificate) as passed_through,
    ):
        time.sleep(2.5)
        for connection in (plain, encrypted, passed_through):
            connection.send("still there?")
            assert connection.recv(10) == "chat: still there?"

    publish(ca="Other CA")
    assert (from_outside("site.out.example.com")[0], firewall.http("site.in.example.com")[0]) == (503, 200)
    publish(tls=True)
    assert from_outside("bare.out.example.com") == (200, "site")
    publish(ca="Cluster CA", server_name="site.out.example.com")
    assert from_outside("bare.out.example.com") == (200, "site")


def test_http2_leaves_health_checks_and_websockets_on_http1(
    firewall, http_backend, grpc_application, websocket_application
):
    health = http_backend("kube-proxy", "192.0.2.11", 30999)
    grpc_application("api", "192.0.2.11", 30080)
    websocket_application("chat", "192.0.2.12", 80)
    local = {"externalTrafficPolicy": "Local", "healthCheckNodePort": 30999, "ports": [{"port": 80, "nodePort": 30080}]}
    objects = [node("n1", "192.0.2.11"), service("api", [], **local), service("chat", ["192.0.2.12"])]
    controllers = []
    for name in ("api", "chat"):
        objects.append(ingress(name, annotations={f"{PROXY}http2": "true"}, ingressClassName=name))
        controllers.append({"name": name, "classes": name, "service": f"shop/{name}", "frontends": "lan"})
    sync(firewall, objects, ingress_controllers=controllers, **OPTIONS)
    wait_for(lambda: len(health.requests) > 1)
    assert call_grpc(firewall.address, 80, "api.example.com", "hello") == "api: hello"
    with websocket(firewall.address, 80, "chat.example.com") as connection:
        connection.send("hello")
        assert connection.recv(10) == "chat: hello"


def test_what_traefik_serves_only_with_tls_is_encrypted_again(firewall, cluster, traefik, http_backend):
    """As home labs write them: a route on websecure, and a twin on web whose middleware redirects."""
    controller, root = traefik("192.0.2.20", own_routes=True), pki.Authority("Root")
    names = "routed", "annotated", "plain"
    hosts = [f"{name}.example.com" for name in names]
    for number, name in enumerate(names):
        cluster.apply(*behind_ingress(http_backend(name, "192.0.2.30", 8001 + number)))
    notes = {"traefik.ingress.kubernetes.io/router.entrypoints": "websecure"}
    twin = ingress_route("a-twin", "Host(`routed.example.com`)", to="routed", entryPoints=["web"])
    twin["spec"]["routes"][0]["middlewares"] = [{"name": "redirect"}]
    cluster.apply(
        make("traefik.io/v1alpha1", "Middleware", "redirect", "shop", spec={"redirectScheme": {"scheme": "https"}}),
        twin,
        ingress_route("routed", entryPoints=["websecure"], tls={"secretName": "routed"}),
        secured("annotated", annotations=notes, ingressClassName="traefik"),
        secured("plain", ingressClassName="traefik"),
        *(secret(name, root.issue(host)) for name, host in zip(names, hosts, strict=True)),
    )
    controller.wait_for_hosts(*hosts)
    web = {"name": "web", "listen": [{"address": "wan", "port": 80}, {"address": "wan", "port": 443, "tls": True}]}
    options = {**SETTINGS, "ingress_create_frontends": [web], "ingress_sources": "ingresses,traefik_routes"}
    result = sync(firewall, cluster, **options)
    assert skips(result) == [("IngressRoute/shop/a-twin", "", "ignored")]
    for name, host in zip(names, hosts, strict=True):
        assert visit(firewall.wan_address, f"https://{host}/", root.certificate) == (200, name)
        over_http = (200, name) if name == "plain" else (308, f"https://{host}/")
        assert visit(firewall.wan_address, f"http://{host}/") == over_http
    assert not sync(firewall, cluster, **options)["changed"]
