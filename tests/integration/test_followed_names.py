"""Names as targets, joined families and the further sources, from a real API server to real resolvers."""

import pytest

from tests.driving import feature_roles, module, playbook, sync, variables
from tests.integration.test_resolvers import RESOLVERS, disturbances, use
from tests.lab.crds import crds, dns_endpoint_crd
from tests.manifests import ingress, service
from tests.unit.kube.objects import dns_endpoint, gateway, listener, make, route

HOSTNAME, TARGET = (f"external-dns.alpha.kubernetes.io/{key}" for key in ("hostname", "target"))
SOURCES = "ingresses,services,dns_endpoints,gateways"


@pytest.mark.parametrize("resolver", RESOLVERS)
def test_a_follower_moves_with_both_families_of_its_target(firewall, resolver):
    def publish(four):
        named = {"namespace": "infra", "annotations": {HOSTNAME: "lb.example.com"}}
        objects = [
            service("four", four, **named),
            service("six", ["2001:db8::6"], **named),
            ingress("wiki", annotations={TARGET: "lb.example.com"}),
            ingress("files", annotations={TARGET: "nas.example.com"}),
            ingress("blog", annotations={TARGET: "tunnel.example.net"}),
        ]
        return sync(firewall, objects, dns_enabled=True)

    use(firewall, resolver)
    module(firewall, f"{resolver}_overrides", [{"name": "nas.example.com", "addresses": "192.0.2.9"}], owner="operator")
    for address in ("198.51.100.6", "198.51.100.7"):
        publish([address])
        assert firewall.resolve("wiki.example.com") == firewall.resolve("lb.example.com") == [address]
        assert firewall.resolve("wiki.example.com", "AAAA") == ["2001:db8::6"]
    assert firewall.resolve("files.example.com") == ["192.0.2.9"]
    assert firewall.resolve("blog.example.com") == ["192.0.2.50"]
    assert not publish([])["changed"]
    assert (firewall.counts()["writes"], disturbances(firewall)) == (3, {})


def test_a_missing_crd_is_an_empty_source_and_a_refusal_is_a_failed_read(firewall, cluster):
    rbac = "rbac.authorization.k8s.io"
    rules = [
        {"apiGroups": ["", "networking.k8s.io"], "resources": ["*"], "verbs": ["get", "list"]},
        {"apiGroups": ["gateway.networking.k8s.io"], "resources": ["gateways"], "verbs": ["list"]},
    ]
    binding = {"roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "names"}}
    cluster.apply(
        make(f"{rbac}/v1", "ClusterRole", "names", rules=rules),
        make(f"{rbac}/v1", "ClusterRoleBinding", "names", subjects=[{"kind": "User", "name": "reader"}], **binding),
        ingress("app"),
    )
    confined = {"dns_enabled": True, "kubeconfig": str(cluster.kubeconfig_for("reader"))}
    sync(firewall, cluster, dns_sources=SOURCES, **confined)
    assert firewall.resolve("app.example.com") == ["192.0.2.50"]

    database = route(kind="TCPRoute", hosts=())
    database["metadata"]["annotations"] = {HOSTNAME: "db.example.com"}
    cluster.apply(
        *crds({"Gateway": ("v1",), "TCPRoute": ("v1",)}),
        dns_endpoint_crd(),
        gateway(listener("db", "TCP", 5432), metadata={"annotations": {HOSTNAME: "edge.example.com"}}),
        database,
        dns_endpoint(("alias.example.com", "CNAME", "db.example.com")),
    )
    assert not sync(firewall, cluster, dns_sources="ingresses,services", **confined)["changed"]
    playbook(feature_roles("dns"), variables(firewall, kubeconfig=str(cluster.kubeconfig), dns_sources=SOURCES))
    for source, plural in (("dns_endpoints", "dnsendpoints"), ("gateways", "tcproutes")):
        assert f"list {plural}" in sync(firewall, cluster, dns_sources=source, fails=True, **confined)
    for name in ("edge", "db", "alias"):
        assert firewall.resolve(f"{name}.example.com") == ["192.0.2.80"]
