import json
import socket
from types import SimpleNamespace

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.access import Access
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.client import transport
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.opening import open_reader
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.selection import Selection
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.gateway import gateway_routes
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.ingress import ingresses

from tests.unit.kube.conftest import reset
from tests.unit.kube.objects import (
    gateway,
    ingress,
    listener,
    namespace,
    route,
)

TOKEN = "invented-secret-token"
GROUP = "gateway.networking.k8s.io"
EXPIRED = (410, {"kind": "Status", "metadata": {"continue": "other-snapshot"}})
CUT_OFF = (200, b"{", {"Content-Length": "99"})


def page(*names, more=""):
    return {"kind": "IngressList", "metadata": {"continue": more}, "items": [ingress(name) for name in names]}


def listing(kind, *items):
    return {"kind": f"{kind}List", "items": list(items)}


def groups(*versions):
    served = [{"name": GROUP, "versions": [{"version": version} for version in versions]}] if versions else []
    return {"kind": "APIGroupList", "groups": served}


def resources(*names):
    return {"kind": "APIResourceList", "resources": [{"name": name} for name in names]}


def names(reader, **selection):
    return [record["name"] for record in ingresses(reader, Selection(**selection))]


@pytest.fixture
def connect(api, pki):
    def connect(*replies, **access):
        api.replies += replies
        return open_reader(Access(**{"host": api.url, "api_key": TOKEN, "ca_cert": str(pki.server.cert), **access}), {})

    return connect


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(transport, "time", SimpleNamespace(sleep=seconds.append))
    return seconds


def test_pages_are_followed_and_read_once(api, connect):
    reader = connect(page("c", more="a+b/c="), page(more="2"), page("a"))
    assert names(reader, label_selector="tier in (a)") == ["a", "c"]
    assert names(reader, label_selector="tier in (a)", field_selector="metadata.name=c") == ["c"]
    first = {"limit": "500", "labelSelector": "tier in (a)"}
    queries = [request.query for request in api.requests]
    assert queries == [first, {**first, "continue": "a+b/c="}, {**first, "continue": "2"}]


def test_an_expired_list_starts_again(api, connect):
    assert names(connect(page("gone", more="1"), EXPIRED, page("a", more="2"), page("b"))) == ["a", "b"]
    assert [request.query.get("continue") for request in api.requests] == [None, "1", None, "2"]


@pytest.mark.parametrize("drop", [reset, lambda handler: None, CUT_OFF], ids=["reset", "closed", "cut off"])
def test_a_dropped_read_is_repeated(api, connect, waits, drop):
    assert names(connect(page("a", more="1"), drop, drop, page("b"))) == ["a", "b"]
    assert [request.query.get("continue") for request in api.requests] == [None, "1", "1", "1"]
    assert waits == [0.25, 0.5]


def test_a_connection_that_is_dropped_before_tls_is_made_again(api, connect):
    api.drops = 2
    assert names(connect(page("a"))) == ["a"] and api.drops == 0


def test_a_busy_server_is_given_time(connect, waits):
    replies = (429, {}, {"Retry-After": "3"}), (429, b"slow down"), (503, {}, {"Retry-After": "3600"}), page("a")
    assert names(connect(*replies)) == ["a"]
    assert waits == [3, 2, 10]


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        (
            [page("a", more="1"), (500, {"message": "etcd timed out"})],
            r"failed to list ingresses .*500: etcd timed out",
        ),
        ([page("a", more="1"), EXPIRED] * 3, "expired 3 times"),
        ([page("a", more="1")] * 2, "same page"),
        ([(429, {})] * 5, "too busy .* 5 times"),
        ([(401, {"message": TOKEN})], r"rejected the credentials .*\(401\)"),
        ([(403, {"message": f"no {TOKEN}"})], r"does not allow this account to list ingresses in all .*403: no \*\*\*"),
        ([(404, b"404 page not found")], "status 404"),
        ([(302, b"", {"Location": "/login"})], "status 302.*login page"),
        ([b"<html>Sign in</html>"], "a web page, not JSON"),
        ([json.dumps(page("a")).encode()[:-9]], "not complete JSON"),
        ([CUT_OFF] * 5, "broke off"),
        ([lambda handler: None] * 5, "broke off"),
        ([{"items": []}], "JSON that is no IngressList"),
        ([{"kind": "IngressList"}], "no list of objects"),
    ],
)
def test_a_failed_read_raises(api, connect, replies, message):
    with pytest.raises(EdgeError, match=message) as caught:
        names(connect(*replies))
    assert api.url in str(caught.value)
    assert TOKEN not in str(caught.value)
    assert len(api.requests) == len(replies)


def test_a_silent_server_times_out(connect):
    with pytest.raises(EdgeError, match=r"did not answer .* within 0\.5 seconds"):
        names(connect(lambda handler: handler.rfile.read(1), timeout=0.5))


@pytest.mark.parametrize(("option", "message"), [("host", "is unreachable"), ("proxy", "through the proxy")])
def test_a_closed_port(connect, waits, option, message):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(EdgeError, match=rf"{message} \(Connection refused\)"):
            names(connect(**{option: f"http://127.0.0.1:{unused.getsockname()[1]}"}))
    assert waits == []


@pytest.mark.parametrize("fault", ["no CA", "another CA", "another name"])
def test_an_untrusted_server_gets_no_token(api, pki, connect, fault):
    access = {
        "no CA": {"ca_cert": None},
        "another CA": {"ca_cert": str(pki.stranger.cert)},
        "another name": {"host": f"localhost:{api.server_port}"},
    }
    with pytest.raises(EdgeError, match="certificate that is not trusted"):
        names(connect(**access[fault]))
    assert api.requests == []


def test_the_client_takes_no_proxy_from_the_environment_by_itself(connect, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{unused.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        assert names(connect(page("a"))) == ["a"]


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_verification_can_be_turned_off(connect):
    assert names(connect(page("a"), ca_cert=None, validate_certs=False)) == ["a"]


@pytest.mark.parametrize("reply", [namespace("shop"), (403, {})])
def test_a_namespace_may_be_empty(connect, reply):
    assert names(connect(page(), reply), namespaces=("shop",)) == []


@pytest.mark.parametrize(
    ("reply", "expected"),
    [(namespace("kube-system", uid="abc"), "abc"), ((403, {}), "unknown"), ((404, {}), "unknown")],
)
def test_cluster_id_is_read_once(connect, reply, expected):
    reader = connect(reply)
    assert [reader.cluster_id(), reader.cluster_id()] == [expected, expected]


def test_a_failure_does_not_make_the_cluster_id_unknown(connect):
    with pytest.raises(EdgeError, match="500"):
        connect((500, {})).cluster_id()


@pytest.mark.parametrize("readiness", [b"ok", (403, {})])
def test_no_crds_means_no_routes(connect, readiness):
    assert gateway_routes(connect(groups(), readiness, groups()), Selection()) == []


def test_a_server_that_is_starting_is_not_believed_about_its_crds(connect):
    with pytest.raises(EdgeError, match="not ready"):
        gateway_routes(connect(groups(), (500, b"[-]crd-informer-synced failed")), Selection())
    ready_meanwhile = connect(groups(), b"ok", groups("v1"), resources("httproutes"), listing("HTTPRoute", route()))
    assert [record["name"] for record in gateway_routes(ready_meanwhile, Selection())] == ["web"]


@pytest.mark.parametrize(
    "replies", [[(404, b"")], [groups("v1"), (503, {})], [groups("v1"), resources("grpcroutes"), (403, {})]]
)
def test_routes_that_cannot_be_read_are_an_error(connect, replies):
    with pytest.raises(EdgeError, match=str(replies[-1][0])):
        gateway_routes(connect(*replies), Selection())


def test_versions_are_found_per_kind_and_only_what_is_needed_is_read(api, connect):
    parent = gateway(listener(allowedRoutes={"namespaces": {"from": "All"}}), namespace="infra")
    discovery = [
        groups("v1", "v1alpha2"),
        resources("gateways", "httproutes", "listenersets"),
        resources("httproutes", "tlsroutes"),
    ]
    reader = connect(
        *discovery,
        b"ok",
        *discovery,
        namespace("shop"),
        listing("HTTPRoute", route({"name": "edge", "namespace": "infra"})),
        listing("Gateway", parent),
        listing("TLSRoute", route({"name": "edge", "namespace": "infra"}, kind="TLSRoute")),
    )
    found = gateway_routes(reader, Selection(namespaces=("shop",)))
    assert [(record["kind"], record["hosts"]) for record in found] == [
        ("HTTPRoute", ["web.example.com"]),
        ("TLSRoute", []),
    ]
    assert [request.path.removeprefix(f"/apis/{GROUP}/") for request in api.requests[8:]] == [
        "v1/namespaces/shop/httproutes",
        "v1/namespaces/infra/gateways",
        "v1alpha2/namespaces/shop/tlsroutes",
    ]
