"""The preview of an adoption names each request that would go elsewhere."""

import pytest

from tests.driving import module, sync
from tests.manifests import PROXY, ingress, node, service
from tests.unit.kpc.left_behind import BACKENDS, FRONTENDS, append, host_test, shared_frontend, store
from tests.unit.kube.objects import declaration

APP = "app.example.com"
OPTIONS = {
    "adopt_kpc": True,
    "check": True,
    "kpc_controller_id": "prod",
    "ingress_enabled": True,
    "ingress_frontends": "lan-http",
    "ingress_backend": "traefik",
    "ingress_allowed_backends": "other",
}
TO_OTHER = {f"{PROXY}backend": "other"}


def differences(backup, frontends, objects, **options):
    append(backup, BACKENDS, {"name": "traefik"}, {"name": "other"})
    append(backup, FRONTENDS, *frontends)
    warnings = sync(backup, objects, **OPTIONS, **options)["warnings"]
    return [warning for warning in warnings if "kpc's store" not in warning]


@pytest.mark.parametrize(
    ("test", "host"),
    [
        (host_test(APP), APP),
        (host_test("my-app.example.com"), "my-app.example.com"),
        (host_test("*.example.com"), "*.example.com"),
        (host_test(""), ""),
        (f"hdr(host) -i {APP} path_beg -i /", APP),
    ],
)
def test_the_same_routing_draws_no_warning(backup, test, host):
    assert (
        differences(backup, [shared_frontend("app", test)], [ingress("app", host)], ingress_hostless_rules=True) == []
    )


@pytest.mark.parametrize("test", [f"req_ssl_sni -m str -i {APP}", r"req_ssl_sni -m reg -i ^[^\.]+\.example\.com"])
def test_rules_by_sni_are_compared_too(backup, test):
    backup.write_text(backup.read_text().replace("<type>http<", "<type>https<"))
    said = differences(backup, [shared_frontend("app", test)], [ingress("app")])
    assert [line.rpartition(": ")[2] for line in said] == ([] if APP in test else ["*.example.com."])


def test_a_host_that_is_no_longer_allowed_and_one_that_kpc_left_out(backup):
    frontend = shared_frontend("app", host_test(APP), host_test("app.example.org"))
    objects = [ingress("app", APP, "app.example.org", "new.example.com")]
    assert differences(backup, [frontend], objects, ingress_allowed_hosts="com$") == [
        "On the frontend lan-http, adoption sends to no backend what went to the backend traefik: app.example.org.",
        "On the frontend lan-http, adoption sends to the backend traefik what went to no backend: new.example.com.",
    ]


def test_the_closest_rule_wins_where_the_first_one_did(backup):
    frontends = [
        shared_frontend("all", host_test("*.example.com")),
        shared_frontend("app", host_test(APP, "/v1"), backend="other"),
    ]
    objects = [ingress("all", "*.example.com"), ingress("app", (APP, "/v1"), annotations=TO_OTHER)]
    (said,) = differences(backup, frontends, objects)
    assert said.endswith(f"to the backend other what went to the backend traefik: {APP} (/v1 /v1/*).")


def test_a_prefix_with_no_host_now_ends_at_a_slash(backup):
    frontends, objects = [shared_frontend("app", host_test("", "/v1"))], [ingress("app", ("", "/v1"))]
    (said,) = differences(backup, frontends, objects, ingress_hostless_rules=True)
    assert said.endswith("to no backend what went to the backend traefik: any other host (/v1*).")


@pytest.mark.parametrize(("default", "narrows"), [("traefik", False), ("other", True)])
def test_paths_that_fall_to_the_same_default_backend_are_no_difference(backup, default, narrows):
    backup.write_text(backup.read_text().replace("<type>", f"<backend_serverpool>{default}</backend_serverpool><type>"))
    said = differences(backup, [shared_frontend("app", host_test(APP, "/v1"))], [ingress("app", (APP, "/v1"))])
    assert [f"for: {APP}. " in line for line in said] == [True] * narrows


def test_the_routes_of_an_ingress_that_has_gone(backup):
    listed = store(haproxy_ingress_proxy={"managed_frontends": {"lan-http-shop-old-prod": {}}})
    (said,) = differences(backup, map(shared_frontend, ("app", "old")), [ingress("app"), listed])
    assert said.endswith("to no backend what went to the backend traefik: old.example.com.")


def test_another_clusters_kpc_frontend_now_comes_first(backup):
    frontends = [shared_frontend("app"), shared_frontend("app", backend="other", controller="test")]
    (said,) = differences(backup, frontends, [ingress("app")])
    assert said.endswith(f"to the backend other what went to the backend traefik: {APP}.")


@pytest.mark.parametrize(("expression", "is_named"), [("host_ends_with", True), ("host_matches", False)])
def test_the_operators_later_rules_now_come_first(backup, expression, is_named):
    manual = {**shared_frontend("mine", backend="other"), "name": "mine", "desc": ""}
    manual["ha_acls"]["item"][0].update(expression=expression, value="example.com")
    said = differences(backup, [shared_frontend("app"), manual], [ingress("app")])
    assert ["shared frontend mine came after kpc's" in line for line in said] == [True] * is_named


def test_a_rule_that_was_edited_by_hand_is_not_passed_over(backup):
    (said,) = differences(backup, [shared_frontend("app", host_test(APP), "src 192.0.2.0/24")], [ingress("app")])
    assert "lan-http-shop-app-prod, whose rules it cannot compare" in said


DECLARED = """
resources:
  - type: backend
    definition: {name: web, check_type: Basic, balance: leastconn, retries: null, server_timeout: 9000}
    ha_servers:
      - {type: node-service, serviceNamespace: shop, serviceName: web, servicePort: 80, definition: {status: active}}
"""


@pytest.mark.parametrize("labels", [None, {"node.kubernetes.io/exclude-from-external-load-balancers": ""}])
def test_a_declared_backend_that_would_lose_a_server(backup, labels):
    servers = [{"name": f"n{n}", "address": f"192.0.2.1{n}", "port": "30080", "status": "active"} for n in (2, 1)]
    fields = {"check_type": "Basic", "balance": "leastconn", "retries": "", "server_timeout": "9000"}
    append(backup, BACKENDS, {"name": "web", **fields, "ha_servers": {"item": servers}})
    objects = [node("n1", "192.0.2.11", labels=labels), node("n2", "192.0.2.12"), declaration(DECLARED)]
    objects.append(service("web", type="NodePort", ports=[{"port": 80, "nodePort": 30080}]))
    warnings = sync(backup, objects, adopt_kpc=True, services_enabled=True)["warnings"]
    expected = ["Adoption changes the backend web, in its servers. --diff shows how."]
    assert warnings[1:] == (expected if labels else [])
    assert module(backup, "haproxy_backends", None, state="gathered", scope="services")["gathered"]
