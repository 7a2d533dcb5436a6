"""Gateway API routes, from a real API server to real Unbound and HAProxy, under the shipped RBAC."""

import pytest

from tests.deployment import account_environment
from tests.driving import changes, skips, sync
from tests.integration.test_routes import UNROUTED, proxy, served, to  # noqa: F401
from tests.lab.crds import EXPERIMENTAL, crds
from tests.manifests import ingress
from tests.unit.kube.objects import gateway, listener, route, verdict

GATEWAY = ["192.0.2.80"]
PUBLISHED, ABSENT = (GATEWAY, "one"), ([], UNROUTED)
EDGE = {"name": "edge"}


@pytest.fixture
def publish(proxy, cluster, monkeypatch):  # noqa: F811
    """Applies objects, and syncs DNS and the proxy."""
    cluster.apply(*crds(EXPERIMENTAL))
    for name, value in account_environment(cluster).items():
        monkeypatch.setenv(name, value)

    def run(*objects, **options):
        cluster.apply(*objects)
        features = {"dns_enabled": True, "dns_wildcards": True, "ingress_enabled": True}
        return sync(proxy, **{**features, "ingress_frontends": "lan", "ingress_backend": "one", **options})

    return run


def reach(firewall, *hosts):
    return {host: (firewall.resolve(host), served(firewall, host)) for host in hosts}


def annotated(manifest, annotations):
    return {**manifest, "metadata": {**manifest["metadata"], "annotations": annotations}}


def test_each_row_of_the_hostname_table(publish, firewall):
    # The listener's name, the route's names, what is then served and what is not; each row in a zone of its own.
    table = [
        (None, [], [], ["a."]),
        (None, ["a."], ["a."], ["b.", "x.a."]),
        ("a.", [], ["a."], ["b."]),
        ("a.", ["a."], ["a."], ["b."]),
        ("*.", [], ["a.", "a.b."], [""]),
        ("*.", ["a.b.", "", "a.not-"], ["a.b."], ["", "a.not-", "b."]),
        ("a.", ["*."], ["a."], ["b.", ""]),
        ("*.", ["*.a."], ["x.a.", "y.x.a."], ["a.", "b."]),
        ("*.a.", ["*."], ["x.a.", "y.x.a."], ["a.", "b."]),
    ]
    listeners, routes, expected = [], [], {}
    for n, (hostname, names, present, absent) in enumerate(table):
        zone = f"row{n}.example.com"
        listeners.append(listener(f"row{n}", **({"hostname": hostname + zone} if hostname else {})))
        parent = {**EDGE, "sectionName": f"row{n}"}
        routes.append(route(parent, hosts=[name + zone for name in names], name=f"row{n}"))
        expected |= {name + zone: PUBLISHED for name in present} | {name + zone: ABSENT for name in absent}
    # Unbound's only kind of wildcard also answers for its bare domain. The proxy does not route that.
    expected |= dict.fromkeys(("row4.example.com", "a.row7.example.com", "a.row8.example.com"), (GATEWAY, UNROUTED))
    result = publish(gateway(*listeners), *routes)
    assert reach(firewall, *expected) == expected
    assert skips(result) == [("HTTPRoute/shop/row0", "", "ignored")]
    assert not publish()["changed"]
    publish(ingress_hostless_rules=True)
    assert reach(firewall, "any.example.net") == {"any.example.net": ([], "one")}


def test_one_bad_route_removes_nothing(publish, firewall, cluster):
    names = [f"app{n}" for n in range(11)]
    hosts = [f"{name}.example.com" for name in names]
    publish(gateway(), *(route(name=name, hosts=[f"{name}.example.com"]) for name in names))
    firewall.reset_counts()
    broken = gateway()
    broken["status"]["conditions"] = [{"type": "Programmed", "status": "False", "reason": "Invalid"}]
    refusal = [verdict(EDGE, "False", reason="UnsupportedValue")]
    for faulty, cause in [
        (route(name="app0", hosts=["app0..example.com"]), "invalid"),
        (route(name="app0", hosts=hosts[:1], verdicts=refusal), "invalid"),
        (route({"name": "egde"}, name="app0", hosts=hosts[:1]), "pending"),
        (route(name="app0", hosts=["new.example.com"], verdicts=[verdict(EDGE, observedGeneration=1)]), "pending"),
    ]:
        result = publish(broken, faulty)
        assert {(source, found) for source, _name, found in skips(result)} == {("HTTPRoute/shop/app0", cause)}
    publish(gateway(addresses=[]))
    cluster.delete(broken)
    publish()
    assert firewall.counts()["writes"] == 0
    assert reach(firewall, *hosts) == dict.fromkeys(hosts, PUBLISHED)
    cluster.delete(faulty)
    assert changes(publish(gateway())) == [("removed", "app0.example.com")] * 2


def test_a_host_that_moves_from_an_ingress_to_a_route_has_no_gap(publish, firewall, cluster):
    def routes(verdicts):
        def one(name, section, hosts):
            parent = {**EDGE, "sectionName": section}
            return route(parent, name=name, hosts=hosts, verdicts=verdicts(parent))

        return one("a", "any", ["own.example.com"]), one("b", "one", []), one("c", "two", ["*.example.com"])

    hosts = ["own.example.com", "inherited.example.com", "narrowed.example.com"]
    old = ingress("old", *hosts)
    publish(old, gateway(listener("any"), listener("one", hostname=hosts[1]), listener("two", hostname=hosts[2])))
    cluster.delete(old)
    for verdicts in (lambda parent: [], lambda parent: [verdict(parent, "False", reason="UnsupportedValue")]):
        assert not publish(*routes(verdicts))["changed"]
    assert reach(firewall, *hosts) == dict.fromkeys(hosts, (["192.0.2.50"], "one"))
    firewall.reset_counts()
    assert skips(publish(*routes(lambda parent: [verdict(parent)]))) == []
    assert reach(firewall, *hosts) == dict.fromkeys(hosts, PUBLISHED)
    assert firewall.counts()["writes"] == 1


def test_a_name_from_an_annotation_moves_without_a_gap_too(publish, firewall, cluster):
    old, named = ingress("old"), {"external-dns.kubernetes.io/hostname": "Old.example.com."}
    publish(old, gateway(), ingress_enabled=False)
    cluster.delete(old)
    publish(annotated(route(verdicts=[]), named), ingress_enabled=False)
    assert firewall.resolve("old.example.com") == ["192.0.2.50"]
    publish(annotated(route(), named), ingress_enabled=False)
    assert firewall.resolve("old.example.com") == GATEWAY


def test_each_kind_of_route_obeys_the_annotations_and_allow_lists_of_ingresses(publish, firewall):
    def named(name, annotations=None, **options):
        return annotated(route(name=name, hosts=[f"{name}.example.com"], **options), annotations or {})

    parent = {"kind": "ListenerSet", "name": "extra"}
    listener_set = {**gateway(name="extra"), "kind": "ListenerSet", "status": {}}
    listener_set["spec"] = {"parentRef": EDGE, "listeners": [listener()]}
    passthrough = route(kind="TLSRoute", name="tls", hosts=["*.tls.example.com"])
    result = publish(
        gateway(listener(), listener("tls", "TLS", 443), allowedListeners={"namespaces": {"from": "Same"}}),
        listener_set,
        route(parent, name="set", hosts=["set.example.com"]),
        {**passthrough, "apiVersion": "gateway.networking.k8s.io/v1alpha2"},
        named("grpc", to("two", frontend="lan"), kind="GRPCRoute"),
        named("greedy", to("three")),
        named("unlisted", {"dns.pfsense.org/enabled": "false"}),
        named("barred"),
        named("stranger", namespace="other"),
        ingress_frontends="lan,sni",
        ingress_tls_backend="secure",
        ingress_allowed_backends="two",
        ingress_allowed_hosts="^(?!barred)",
        dns_allowed_hosts="^(?!barred)",
    )
    expected = {"set": PUBLISHED, "grpc": (GATEWAY, "two"), "greedy": (GATEWAY, UNROUTED), "unlisted": ([], "one")}
    expected |= {"barred": ABSENT, "stranger": ABSENT, "a.b.tls": (GATEWAY, UNROUTED)}
    expected = {f"{name}.example.com": answer for name, answer in expected.items()}
    assert reach(firewall, *expected) == expected
    assert served(firewall, "a.b.tls.example.com", port=443, tls=True) == "secure"
    assert ("HTTPRoute/shop/greedy", "", "invalid") in skips(result)
