"""external-dns's annotations and DNSEndpoints, and the names of Gateways, TCPRoutes and UDPRoutes."""

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._run.doctor import lines
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.play import Play
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.source_findings import source_findings
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.client.watch import Update
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.registry import SOURCES
from ansible_collections.pfkube.edge.plugins.plugin_utils._watch.mirror import Mirror
from ansible_collections.pfkube.edge.plugins.plugin_utils._watch.settings import read_settings

from tests.driving import manifest_file, sync
from tests.manifests import ingress, service
from tests.unit.features.test_dns_names import AT, ENABLED, HOSTNAME, NEW, OLD, names
from tests.unit.features.test_dns_targets import LB, V6, causes, publish
from tests.unit.kube.objects import dns_endpoint, gateway, listener, route

ALL = {"dns_sources": "ingresses,services,gateway_routes,dns_endpoints,gateways"}
EDGE, EXTRA = ["192.0.2.80"], {f"{OLD}hostname": "extra.example.com"}
NONE = {f"{OLD}controller": "none"}
PORTS = [listener("db", "TCP", 5432), listener("dns", "UDP", 53)]


def annotated(manifest, *annotations):
    manifest["metadata"]["annotations"] = {key: text for one in annotations for key, text in one.items()}
    return manifest


def port_route(kind="TCPRoute", annotations=EXTRA, **options):
    return annotated(route(kind=kind, hosts=(), **options), annotations)


def only(kind, value):
    return {f"{OLD}{kind}-hostname-source": value}


@pytest.mark.parametrize(
    ("objects", "expected", "skipped"),
    [
        ([annotated(ingress("a"), NONE)], {}, {"a": "ignored"}),
        ([annotated(ingress("a"), {f"{NEW}controller": ""})], {}, {"a": "ignored"}),
        ([annotated(ingress("a"), NONE, {f"{NEW}controller": "dns-controller"})], {"a": AT}, {}),
        ([annotated(ingress("a"), NONE, EXTRA, {ENABLED: "true"})], {"a": AT}, {}),
        ([annotated(service("s", AT), NONE, EXTRA, {HOSTNAME: "a.example.com"})], {"a": AT}, {}),
        ([gateway(), annotated(route(), NONE)], {}, {"web": "ignored"}),
        ([annotated(gateway(), NONE), route()], {}, {"web": "ignored"}),
        ([annotated(gateway(), NONE, {ENABLED: "true"}), route()], {"web": EDGE}, {}),
        (
            [
                annotated(gateway(), NONE),
                gateway(name="lan", addresses=[{"value": LB[0]}]),
                route({"name": "edge"}, {"name": "lan"}),
            ],
            {"web": LB},
            {},
        ),
        ([annotated(ingress("a"), EXTRA, only("ingress", "Annotation-Only"))], {"extra": AT}, {}),
        ([annotated(ingress("a"), EXTRA, only("ingress", "DEFINED-HOSTS-ONLY"))], {"a": AT}, {}),
        ([annotated(ingress("a"), EXTRA, only("ingress", "both"))], {}, {"a": "invalid"}),
        ([gateway(), annotated(route(), EXTRA, only("gateway", "Annotation-Only"))], {"extra": EDGE}, {}),
        ([gateway(), annotated(route(), EXTRA, only("gateway", "both"))], {"web": EDGE, "extra": EDGE}, {}),
        (
            [
                gateway(listener(hostname="a.example.com")),
                annotated(route(hosts=()), only("gateway", "defined-hosts-only")),
            ],
            {},
            {},
        ),
        ([annotated(service("s", AT), EXTRA, only("gateway", "defined-hosts-only"))], {"extra": AT}, {}),
        ([annotated(service("s", AT, externalIPs=LB), EXTRA, {HOSTNAME: "a.example.com"})], {"extra": LB, "a": AT}, {}),
        ([annotated(service("s", AT, externalIPs=LB), EXTRA, {f"{OLD}target": V6[0]})], {"extra": V6}, {}),
        (
            [annotated(service("s", AT, clusterIP=LB[0]), {f"{OLD}internal-hostname": "a.example.com"})],
            {},
            {"s": "ignored"},
        ),
        ([ingress("a", tls=[{"hosts": ["example.com"]}])], {"a": AT}, {}),
    ],
)
def test_what_external_dns_means(backup, objects, expected, skipped):
    assert (causes(publish(backup, objects)), names(backup)) == (skipped, expected)


def test_another_controller_means_nothing_while_external_dns_is_off(backup):
    publish(backup, [annotated(ingress("a"), NONE)], dns_external_dns=False)
    assert names(backup) == {"a": AT}


@pytest.mark.parametrize(
    ("objects", "expected", "skipped"),
    [
        ([dns_endpoint(("A.example.com.", "A", *LB), ("a.example.com", "AAAA", *V6))], {"a": LB + V6}, {}),
        ([dns_endpoint(("a.example.com", "CNAME", "B.example.com.")), ingress("b")], {"a": AT, "b": AT}, {}),
        ([dns_endpoint(("a.example.com", "CNAME", "tunnel.example.net"))], {}, {"records": "pending"}),
        (
            [dns_endpoint(("a.example.com", "A", *LB), ("a.example.com", "TXT", "x y"))],
            {"a": LB},
            {"records": "ignored"},
        ),
        ([dns_endpoint(("_acme-challenge.example.com", "CNAME", "_x.example.net"))], {}, {"records": "ignored"}),
        ([dns_endpoint(("a.example.com", "A", *LB), ("not a name", "A", *LB))], {"a": LB}, {"records": "invalid"}),
        ([dns_endpoint(("a.example.com", "A", "127.0.0.1"))], {}, {"records": "invalid"}),
        ([dns_endpoint(("wpad.example.com", "A", *LB))], {}, {"records": "denied"}),
        ([annotated(dns_endpoint(("a.example.com", "A", *LB)), {ENABLED: "false"})], {}, {"records": "ignored"}),
        ([dns_endpoint(*((f"n{n}.example.com", "A", *LB) for n in range(1001)))], {}, {"records": "invalid"}),
        ([annotated(gateway(), EXTRA), gateway(name="plain")], {"extra": EDGE}, {}),
        ([annotated(gateway(), EXTRA, {f"{OLD}target": LB[0]})], {"extra": LB}, {}),
        (
            [annotated(gateway(), EXTRA, {f"{OLD}target": "extra.example.com"}), route()],
            {"extra": EDGE, "web": EDGE},
            {},
        ),
        ([annotated(gateway(addresses=[]), EXTRA)], {}, {"edge": "pending"}),
        ([annotated(gateway(), EXTRA, NONE)], {}, {}),
        ([annotated(gateway(), {"dns.pfsense.org/hostnam": "a.example.com"})], {}, {"edge": "invalid"}),
        (
            [gateway(*PORTS), port_route(), port_route("UDPRoute", {HOSTNAME: "a.example.com"})],
            {"extra": EDGE, "a": EDGE},
            {},
        ),
        ([annotated(gateway(*PORTS), {f"{NEW}target": LB[0]}), port_route()], {"extra": LB}, {}),
        ([gateway(listener("tls", "TLS", 443, hostname="*.example.com")), port_route()], {"extra": EDGE}, {}),
        ([gateway(listener("tls", "TLS", 443, hostname="*.example.org")), port_route()], {}, {}),
        ([gateway(), port_route()], {}, {"web": "invalid"}),
        ([gateway(*PORTS), port_route(verdicts=[])], {}, {"web": "pending"}),
        ([gateway(*PORTS), port_route(annotations={}, verdicts=[])], {}, {}),
    ],
)
def test_what_the_further_sources_publish(backup, objects, expected, skipped):
    assert (causes(publish(backup, objects, **ALL)), names(backup)) == (skipped, expected)


FURTHER = [
    annotated(gateway(*PORTS), {HOSTNAME: "edge.example.com"}),
    port_route(),
    dns_endpoint(("a.example.com", "CNAME", "edge.example.com")),
]
PUBLISHED = dict.fromkeys(["edge", "extra", "a"], EDGE)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {}),
        (ALL, PUBLISHED),
        ({**ALL, "dns_classes": "other"}, {}),
        ({**ALL, "dns_default_enabled": False}, {}),
        ({**ALL, "dns_label_selector": "edge=yes"}, {}),
        ({**ALL, "dns_proxied_only": True}, PUBLISHED),
    ],
)
def test_they_are_off_until_listed_and_then_chosen_like_the_others(backup, options, expected):
    publish(backup, FURTHER, **options)
    assert names(backup) == expected


@pytest.mark.parametrize(
    "endpoint",
    [("a.example.com", "A"), ("a.example.com", "A", *V6), ("a.example.com", "CNAME", *LB), ("a.example.com", "", *LB)],
)
def test_a_pending_or_faulty_dns_endpoint_keeps_its_record(backup, endpoint):
    publish(backup, [dns_endpoint(("a.example.com", "A", *AT))], **ALL)
    result = sync(backup, [dns_endpoint(endpoint)], dns_enabled=True, **ALL)
    assert (result["changed"], "DNSEndpoint/shop/records" in result["warnings"][0]) == (False, True)


def test_a_cname_to_a_public_name_does_not_keep_the_other_endpoints_alive(backup):
    staying = [("tunnel.example.com", "CNAME", "tunnel.example.net"), ("a.example.com", "A", *LB)]
    publish(backup, [dns_endpoint(*staying, ("b.example.com", "A", *LB))], **ALL)
    publish(backup, [dns_endpoint(*staying)], **ALL)
    assert names(backup) == {"a": LB}


def test_the_doctor_counts_the_objects_that_ask_for_a_name(tmp_path):
    silent = [gateway(name="plain"), dns_endpoint(("a.example.com", "TXT", "x"), name="text")]
    given = {"pfsense_manifests": manifest_file(tmp_path / "objects.json", [*FURTHER, *silent])}
    said = [line for line in lines(source_findings(Play(given.get, given))) if line.startswith("warning")]
    assert [line.partition(" are left out")[0] for line in said] == [
        "warning: sources: 1 DNSEndpoints",
        "warning: sources: 2 Gateways, TCPRoutes and UDPRoutes",
    ]


def test_the_event_source_sees_what_would_change_a_name():
    settings = read_settings({"ruleset": "r", "sources": "dns_endpoints,gateways"})
    mirrors = [Mirror(SOURCES[source], settings) for source in settings["sources"]]
    subjects = {subject.kind.name: subject for mirror in mirrors for subject in mirror.subjects}

    def changes(raw):
        return {name for mirror in mirrors for name in mirror.apply([Update(subjects[raw["kind"]], "MODIFIED", [raw])])}

    assert changes(gateway(*PORTS)) == changes(dns_endpoint(("a.example.com", "TXT", "x"))) == set()
    assert changes(port_route()) == changes(gateway(*PORTS, addresses=[{"value": LB[0]}])) == {"TCPRoute/shop/web"}
    assert changes(annotated(gateway(name="other"), EXTRA)) == {"Gateway/shop/other"}
    assert changes(dns_endpoint(("a.example.com", "A", *LB))) == {"DNSEndpoint/shop/records"}
