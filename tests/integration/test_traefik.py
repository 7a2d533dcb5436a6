"""Traefik's routes from a real API server, and through real HAProxy."""

import contextlib

from ansible_collections.pfkube.edge.plugins.plugin_utils._watch.event_source import Changes
from ansible_collections.pfkube.edge.plugins.plugin_utils._watch.settings import read_settings

from tests.deployment import account_environment, may
from tests.driving import feature_roles, playbook, sync, variables
from tests.integration.test_exposure import ADMIN, ON_LAN, OPTED_OUT, SNI, open_on_wan, passes_through
from tests.integration.test_routes import proxy, route, served  # noqa: F401
from tests.lab import wait_for
from tests.lab.crds import crd
from tests.manifests import CHALLENGE, ingress
from tests.traefik import GROUPS, SECURE, ingress_route, tcp_route, traefik_service
from tests.unit import tenants

LISTED = "ingresses,traefik_routes"
PUBLIC = {**SNI, "ingress_frontends": "wan,sni", "ingress_sources": LISTED}


def test_a_private_route_is_not_reached_through_a_wider_one(proxy):  # noqa: F811
    admin = ingress_route("admin", annotations=ON_LAN, **SECURE)
    private = [
        admin,
        ingress_route("opted", annotations=OPTED_OUT),
        ingress_route("faulty", "Host(`faulty.example.com`) && Later(`x`)"),
        ingress_route("office", "Host(`office.example.com`) && ClientIP(`192.0.2.0/24`)"),
        ingress_route("pattern", r"HostRegexp(`^.+\.in\.example\.com$`)", annotations=ON_LAN),
        tcp_route("db", annotations=OPTED_OUT, **SECURE),
    ]
    hosts = [f"{label}.example.com" for label in ("admin", "opted", "faulty", "office", "a.in", "db")]

    def reached():
        return [host for host in (*hosts, "www.example.com") if open_on_wan(proxy, host) or passes_through(proxy, host)]

    for wide in ("Host(`*.example.com`)", "PathPrefix(`/`)"):
        route(proxy, [*private, ingress_route("wide", wide)], ingress_hostless_rules=True, **PUBLIC)
        assert reached() == ["www.example.com"]
    assert served(proxy, ADMIN) == "one"
    for_names_only = {**PUBLIC, "ingress_sources": "ingresses", "dns_sources": LISTED}
    route(proxy, [*private, ingress("wide", "*.example.com")], **for_names_only)
    assert reached() == ["www.example.com"]

    for challenge in (f"Path(`{CHALLENGE}`)", "PathPrefix(`/.well-known/acme-challenge/`)"):
        solver = ingress_route("solver", f"Host(`{ADMIN}`) && {challenge}")
        route(proxy, [admin, solver], ingress_whole_hosts=True, **PUBLIC)
        asked = open_on_wan(proxy, ADMIN, "/", CHALLENGE, f"{CHALLENGE}/../../../login")
        assert (asked, passes_through(proxy, ADMIN)) == ([CHALLENGE], False)

    for spec in ({"entryPoints": ["web"]}, {"to": "noop@internal"}):
        route(
            proxy, [admin, ingress_route("redirect", f"Host(`{ADMIN}`)", **spec), tcp_route("db", **SECURE)], **PUBLIC
        )
        assert (passes_through(proxy, ADMIN), passes_through(proxy, "db.example.com")) == (False, True)


def test_a_missing_crd_is_no_routes_and_a_refusal_is_a_failed_read(cluster, backup, monkeypatch):
    edge, environment = tenants.prepare(backup), account_environment(cluster)
    options = {**tenants.SETTINGS, "services_enabled": False, "dns_sources": LISTED, "ingress_sources": LISTED}
    cluster.apply(traefik_service("192.0.2.80"), ingress("plain"))
    sync(edge, cluster, **options)
    assert list(tenants.names(edge)) == ["plain.example.com"]

    cluster.apply(
        *(crd(kind, ("v1alpha1",), group) for group in GROUPS for kind in ("IngressRoute", "IngressRouteTCP"))
    )
    cluster.apply(ingress_route("new"), ingress_route("old", group=GROUPS[1]))
    playbook(feature_roles("ingress", "dns"), variables(edge, **options), **environment)
    assert tenants.names(edge)["old.example.com"] == ("IngressRoute/shop/old", "192.0.2.80")
    assert {host for _frontend, host in tenants.routes(edge)} == {
        f"{name}.example.com" for name in ("plain", "new", "old")
    }
    assert not sync(edge, cluster, **options)["changed"]

    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with contextlib.closing(Changes(read_settings({"ruleset": "test", "sources": "traefik_routes"}))) as changes:
        wait_for(lambda: changes.take() is None or changes.ready, 60)
        cluster.apply(tcp_route("db"))
        assert wait_for(changes.take, 60) == {"IngressRouteTCP/shop/db"}

    path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/pfkube-edge"
    role, before = cluster.request("GET", path), edge.read_text()
    cluster.request(
        "PUT", path, {**role, "rules": [rule for rule in role["rules"] if GROUPS[0] not in rule["apiGroups"]]}
    )
    wait_for(lambda: not may(cluster, "list", "ingressroutes", group=GROUPS[0]), 60)
    assert "does not allow this account to list ingressroutes" in sync(edge, fails=True, **options)
    assert edge.read_text() == before
    assert sync(edge, **tenants.SETTINGS)["warnings"] == []
