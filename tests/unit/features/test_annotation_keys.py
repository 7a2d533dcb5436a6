"""A key that is meant for us and that we do not know never passes in silence."""

import re

import pytest
from ansible_collections.pfkube.edge.plugins.plugin_utils._features.annotation_keys import KNOWN, misspelt

from tests.checkout import ROOT
from tests.driving import changes, skips, sync
from tests.manifests import PROXY, ingress, service
from tests.unit.kube.objects import gateway, route

DNS, BALANCER = "dns.pfsense.org/", "haproxy-service.pfsense.org/"
ROUTING = {"ingress_enabled": True, "ingress_frontends": "lan-http", "ingress_controller_service": "shop/traefik"}


@pytest.mark.parametrize(
    ("key", "advice"),
    [
        (f"{PROXY}enable", f"{PROXY}enabled?"),
        (f"{PROXY}Enabled", f"{PROXY}enabled?"),
        (f"{PROXY}frontends", f"{PROXY}frontend?"),
        (f"{PROXY}frontenddefinitiontemplate", f"{PROXY}frontendDefinitionTemplate?"),
        (f"{PROXY}hostname", f"{DNS}hostname?"),
        (f"{DNS}hostnames", f"{DNS}hostname?"),
        (f"{DNS}ttl", f"{DNS} has enabled, hostname, target"),
        (DNS, f"{DNS} has enabled"),
        (f"{BALANCER}port", f"{BALANCER}ports?"),
        (f"{BALANCER}proxy_protocol", f"{BALANCER}proxy-protocol?"),
        ("DNS.pfSense.org/enabled", f"{DNS}enabled?"),
        ("dsn.pfsense.org/enabled", f"{DNS}enabled?"),
        ("dns.pfsence.org/enabled", f"{DNS}enabled?"),
        ("dns.pfsense.com/enabled", f"{DNS}enabled?"),
        ("dns.pfsense.org.enabled", f"{DNS}enabled?"),
        ("haproxy-ingress.proxy.pfsense.org/enabled", f"{PROXY}enabled?"),
        ("haproxy-ingress.pfsense.org/frontend", f"{PROXY}frontend?"),
        ("haproxy-services.pfsense.org/enable", f"{BALANCER}enabled?"),
        ("service.pfsense.org/ports", f"{BALANCER}ports?"),
        ("pfsense.org/pause", "pfsense.org/paused?"),
        ("pfsense.org/hostname", f"{DNS}hostname?"),
    ],
)
def test_a_mistake_gets_the_right_key(key, advice):
    (problem,) = misspelt([key])
    assert repr(key) in problem
    assert advice in problem


def test_the_keys_of_kpc_and_of_other_projects_pass():
    kpc = [f"{PROXY}{name}" for name in ("enabled", "frontend", "backend", "frontendDefinitionTemplate")]
    kpc += [f"{DNS}enabled", f"{DNS}hostname", "pfsense.org/type"]
    others = ["pfsense.org/ticket", "nat.pfsense.org/enabled", "bgp.pfsense.org/peer", "dns.opnsense.org/hostname"]
    others += ["external-dns.alpha.kubernetes.io/ttl", "haproxy.org/check", "dns.example.com/enable", "pfsense", ""]
    assert list(misspelt([*kpc, *others, "pfsense.org/paused", "service.pfsense.org/pool"])) == []


def test_each_key_in_the_reference_is_known():
    documented = set()
    for prefix, rows in re.findall(r"^\| `(\S+/)` \|.*\n((?:\|.*\n)+)", (ROOT / "docs/reference.md").read_text(), re.M):
        documented |= {prefix + name for name in re.findall(r"^\| `([\w-]+)`", rows, re.M)}
    assert f"{BALANCER}ports" in documented
    assert documented - KNOWN == set()


def test_a_misspelt_opt_out_routes_nothing_and_fails_a_strict_run(backup):
    objects = [service("traefik"), ingress("a"), ingress("secret", annotations={f"{PROXY}enable": "false"})]
    assert f"did you mean {PROXY}enabled?" in sync(backup, objects, strict=True, fails=True, **ROUTING)
    result = sync(backup, objects, **ROUTING)
    assert skips(result) == [("Ingress/shop/secret", "", "invalid")]
    assert ("added", "a.example.com") in changes(result)
    assert ("added", "secret.example.com") not in changes(result)


def test_a_service_and_a_gateway_with_a_misspelt_key_keep_their_names(backup):
    def objects(key):
        annotations = {DNS + key: "192.0.2.9"}
        named = service("db", annotations={f"{DNS}hostname": "db.example.com", **annotations})
        return [named, gateway(metadata={"annotations": annotations}), route()]

    assert len(sync(backup, objects("target"), dns_enabled=True)["changes"]) == 2
    result = sync(backup, objects("targets"), dns_enabled=True)
    assert skips(result) == [("HTTPRoute/shop/web", "", "invalid"), ("Service/shop/db", "", "invalid")]
    assert any("on its Gateway shop/edge" in skip["reason"] for skip in result["skips"])
    assert not result["changed"]
