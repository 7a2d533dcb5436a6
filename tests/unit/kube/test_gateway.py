import pytest
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.selection import Selection
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.gateway import gateway_routes, intersect

from tests.unit.kube.objects import (
    GATEWAY_API,
    from_objects,
    gateway,
    listener,
    make,
    namespace,
    route,
    verdict,
)

EDGE = {"name": "edge"}
FAR = {"name": "edge", "namespace": "infra"}
LISTENERS = (listener(), listener("https", "HTTPS", 443), listener("tls", "TLS", 8443), listener("tcp", "TCP", 22))


def read(folder, *objects, **selection):
    [record] = gateway_routes(from_objects(folder, *objects), Selection(**selection))
    return record


def outcome(record):
    """The listeners' names, or why there are none."""
    assert record["problems"] == []
    reasons = [key for key in ("pending", "refused") if record[key]]
    return " ".join([attachment["listener"] for attachment in record["attachments"]] + reasons)


def selecting(**selector):
    return {"from": "Selector", "selector": selector}


def test_record(tmp_path):
    addresses = [
        {"type": "IPAddress", "value": "2001:db8::80"},
        {"value": "192.0.2.80"},
        {"type": "Hostname", "value": "lb.example.net"},
        {"type": "NamedAddress", "value": "pool one"},
    ]
    parent = gateway(listener(hostname="*.example.com"), addresses=addresses, metadata={"annotations": {"a": "b"}})
    parent["status"]["conditions"] = [{"type": "Programmed", "status": "False"}]
    record = read(tmp_path, parent, route())
    assert (record["source"], record["hosts"]) == ("HTTPRoute/shop/web", ["web.example.com"])
    assert record["attachments"] == [
        {
            "gateway": "shop/edge",
            "gateway_class": "example",
            "gateway_annotations": {"a": "b"},
            "listener": "http",
            "protocol": "HTTP",
            "port": 80,
            "listener_hostname": "*.example.com",
            "tls_secrets": [],
            "hosts": ["web.example.com"],
            "addresses": ["192.0.2.80", "2001:db8::80"],
            "hostnames": ["lb.example.net"],
        }
    ]


@pytest.mark.parametrize(
    ("hostname", "names", "hosts"),
    [
        (None, [], []),
        (None, ["a.example.com"], ["a.example.com"]),
        ("a.example.com", [], ["a.example.com"]),
        ("*.example.com", ["a.b.example.com", "example.com", "a.example.net"], ["a.b.example.com"]),
        ("a.example.com", ["*.example.com"], ["a.example.com"]),
        ("*.example.com", ["*.a.example.com"], ["*.a.example.com"]),
        ("*.a.example.com", ["*.example.com"], ["*.a.example.com"]),
        ("*.example.com", ["*.example.com"], ["*.example.com"]),
        ("*.example.com", ["notexample.com"], None),
        ("example.com", ["*.example.com"], None),
    ],
)
def test_host_names(tmp_path, hostname, names, hosts):
    record = read(tmp_path, gateway(listener(hostname=hostname)), route(hosts=names))
    assert (outcome(record), record["hosts"]) == (("refused", []) if hosts is None else ("http", hosts))


def test_intersect_takes_names_as_people_write_them():
    assert intersect("*.example.com", "A.Example.com.") == "a.example.com"
    assert intersect("", "") is None


@pytest.mark.parametrize(
    ("kind", "reference", "expected"),
    [
        ("HTTPRoute", {}, "http https"),
        ("GRPCRoute", {}, "http https"),
        ("TLSRoute", {}, "tls"),
        ("HTTPRoute", {"sectionName": "https"}, "https"),
        ("HTTPRoute", {"port": 80}, "http"),
        ("HTTPRoute", {"sectionName": "https", "port": 80}, "refused"),
        ("HTTPRoute", {"sectionName": "tcp"}, "refused"),
        ("HTTPRoute", {"name": "typo"}, "pending"),
        ("HTTPRoute", {"kind": "Service", "group": ""}, ""),
        ("HTTPRoute", {"group": "networking.istio.io"}, ""),
    ],
)
def test_choice_of_listeners(tmp_path, kind, reference, expected):
    assert outcome(read(tmp_path, gateway(*LISTENERS), route({**EDGE, **reference}, kind=kind))) == expected


@pytest.mark.parametrize(
    ("allowed", "expected"),
    [
        ({}, "refused"),
        ({"namespaces": {"from": "All"}}, "http"),
        ({"namespaces": {"from": "All"}, "kinds": [{"kind": "GRPCRoute"}]}, "refused"),
        ({"namespaces": {"from": "All"}, "kinds": [{"kind": "HTTPRoute", "group": "example.com"}]}, "refused"),
        ({"namespaces": {"from": "Selector"}}, "refused"),
        ({"namespaces": selecting()}, "http"),
        ({"namespaces": selecting(matchLabels={"public": "true"})}, "http"),
        ({"namespaces": selecting(matchLabels={"public": "false"})}, "refused"),
        ({"namespaces": selecting(matchLabels={"kubernetes.io/metadata.name": "shop"})}, "http"),
        ({"namespaces": selecting(matchExpressions=[{"key": "public", "operator": "DoesNotExist"}])}, "refused"),
        ({"namespaces": selecting(matchExpressions=[{"key": "a", "operator": "NotIn", "values": ["b"]}])}, "http"),
        ({"namespaces": selecting(matchExpressions=[{"key": "a", "operator": "Like"}])}, "pending"),
    ],
)
def test_allowed_routes_of_a_gateway_outside_the_selection(tmp_path, allowed, expected):
    objects = gateway(listener(allowedRoutes=allowed), namespace="infra"), namespace("shop", labels={"public": "true"})
    assert outcome(read(tmp_path, *objects, route(FAR), namespaces=("shop",))) == expected


def test_a_selector_without_the_namespace_is_pending(tmp_path):
    parent = gateway(listener(allowedRoutes={"namespaces": selecting(matchLabels={"public": "true"})}))
    assert "Namespace/shop" in read(tmp_path, parent, route())["pending"]


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ([], "pending"),
        ([verdict({"name": "former"})], "pending"),
        ([verdict({**EDGE, "sectionName": "https"})], "pending"),
        ([verdict(EDGE)], "http"),
        ([verdict({**EDGE, "namespace": "shop", "kind": "Gateway", "sectionName": "http"})], "http"),
        ([verdict(EDGE), verdict({**EDGE, "sectionName": "http"}, "False")], "refused"),
        ([verdict(EDGE, observedGeneration=2)], "http"),
        ([verdict(EDGE, observedGeneration=1)], "pending"),
        ([verdict(EDGE, "False", observedGeneration=1)], "pending"),
        ([verdict(EDGE, "Unknown", reason="Pending")], "pending"),
        ([verdict(EDGE, "False", reason="NotAllowedByListeners")], "refused"),
        ([verdict(EDGE), verdict(EDGE, "False", type="ResolvedRefs")], "http"),
    ],
)
def test_status(tmp_path, verdicts, expected):
    item = route({**EDGE, "sectionName": "http"}, verdicts=verdicts)
    assert outcome(read(tmp_path, gateway(*LISTENERS), item)) == expected


@pytest.mark.parametrize(("status", "expected"), [("True", "http"), ("False", "http"), ("Unknown", "http pending")])
def test_a_second_parent_does_not_undo_the_first(tmp_path, status, expected):
    second = {**EDGE, "port": 80}
    item = route(EDGE, second, verdicts=[verdict(EDGE), verdict(second, status)])
    assert outcome(read(tmp_path, gateway(), item)) == expected


@pytest.mark.parametrize(("mode", "expected"), [(None, "refused"), ("Same", "refused"), ("All", "extra")])
def test_listener_set(tmp_path, mode, expected):
    parent = gateway(namespace="infra", allowedListeners={"namespaces": {"from": mode}})
    extra = make(GATEWAY_API, "ListenerSet", "more", "shop", spec={"parentRef": FAR, "listeners": [listener("extra")]})
    record = read(tmp_path, parent, extra, route({"kind": "ListenerSet", "name": "more"}))
    assert outcome(record) == expected
    for attachment in record["attachments"]:
        assert (attachment["gateway"], attachment["addresses"]) == ("infra/edge", ["192.0.2.80"])


def test_a_bad_route_affects_only_itself(tmp_path):
    parent = gateway(listener(hostname="*.example.com"))
    reader = from_objects(tmp_path, parent, route(name="bad", hosts=["not a host"]), route(name="good"))
    bad, good = gateway_routes(reader, Selection())
    assert (bad["hosts"], bad["problems"]) == ([], ["spec.hostnames[0] is 'not a host', which is not a host name"])
    assert good["hosts"] == ["web.example.com"]
