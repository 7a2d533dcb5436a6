"""Declarations and Service load balancers through real HAProxy."""

import time

import pytest
import yaml

from tests.driving import changes, module, skips, sync
from tests.integration.test_routes import add_certificates
from tests.lab import serving, wait_for
from tests.manifests import ingress, node, service
from tests.unit.kube.objects import declaration

NODES = [node("n1", "192.0.2.11", "2001:db8::11"), node("n2", "192.0.2.12")]
PORTS = [{"name": "sql", "port": 5432, "nodePort": 30432}]
DECLARED = """
resources:
  - type: backend
    ha_servers:
      - type: node-service
        serviceNamespace: shop
        serviceName: traefik
        servicePort: 80
        definition: {status: active, ssl: }
      - {type: node-static, definition: {status: backup, name: spare, address: 192.0.2.30, port: 8001, weight: }}
    definition: {name: traefik, balance: leastconn, check_type: none, a_acl: , advanced: , log-health-checks: yes}
  - type: frontend
    definition:
      name: http-80
      type: http
      status: active
      forwardfor: "yes"
      a_extaddr: {item: [{extaddr: lan_ipv4, extaddr_port: 80}]}
"""


def balance(firewall, objects, **options):
    defaults = {"services_addresses": "lan", "services_allowed_ports": "5000-5999,443"}
    return sync(firewall, objects, **{"services_enabled": True, "haproxy_enable": True, **defaults, **options})


def database(name="db", status=("192.0.2.51",), spec=None, namespace="shop", created=None, **annotations):
    named = {
        f"haproxy-service.pfsense.org/{key.replace('_', '-')}": value
        for key, value in {"enabled": "true", **annotations}.items()
    }
    return service(name, status, namespace, named, created, **{"ports": PORTS, **(spec or {})})


def reach(firewall, port=5432, **options):
    try:
        return firewall.http("db.example.com", port=port, **options)[1]
    except ConnectionError:
        return None


def pools(firewall):
    return firewall.config()["installedpackages"]["haproxy"]["ha_pools"]["item"]


def test_a_declarative_configmap_feeds_ingress_routes_in_one_write(firewall, cluster, http_backend):
    http_backend("n1", "192.0.2.11", 30080)
    traefik = service("traefik", type="NodePort", ports=[{"port": 80, "nodePort": 30080}])
    declared = declaration(DECLARED)
    untrusted = declaration(DECLARED.replace("http-80", "other"), namespace="shop")
    cluster.apply(NODES[0], traefik, ingress("app"), declared, untrusted, declaration(None, "empty"))
    options = {"ingress_enabled": True, "ingress_frontends": "http-80", "ingress_backend": "traefik"}
    result = balance(firewall, cluster, **options)
    assert changes(result) == [("added", "app.example.com"), ("added", "http-80"), ("added", "traefik")]
    assert skips(result) == [("ConfigMap/kube-system/empty", "", "invalid")]
    assert firewall.http("app.example.com") == (200, "n1")
    (pool,) = pools(firewall)
    assert [(row["name"], row["port"], row["status"]) for row in pool["ha_servers"]["item"]] == [
        ("n1", "30080", "active"),
        ("spare", "8001", "backup"),
    ]
    assert (pool["balance"], pool["log-health-checks"]) == ("leastconn", "yes")
    assert not balance(firewall, cluster, **options)["changed"]
    assert (firewall.counts()["writes"], firewall.counts()["haproxy_reloads"]) == (1, 1)

    cluster.apply(declaration(DECLARED.replace(", log-health-checks: yes", "")))
    balance(firewall, cluster, **options)
    assert "log-health-checks" not in pools(firewall)[0]

    cluster.delete(declared)
    assert {skip["name"] for skip in balance(firewall, cluster, **options)["skips"] if skip["cause"] == "in use"} == {
        "http-80",
        "traefik",
    }
    assert firewall.http("app.example.com") == (200, "n1")


def test_declarations_can_be_variables_and_need_no_cluster(firewall, http_backend):
    http_backend("static", "192.0.2.30", 8001)
    server = {"type": "node-static", "definition": {"name": "s1", "address": "192.0.2.30", "port": 8001}}
    listen = {"item": [{"extaddr": "lan_ipv4", "extaddr_port": 5432}]}
    declared = [
        {"type": "backend", "definition": {"name": "db"}, "ha_servers": [server]},
        {
            "type": "frontend",
            "definition": {
                "name": "db",
                "type": "tcp",
                "status": "active",
                "backend_serverpool": "db",
                "a_extaddr": listen,
            },
        },
    ]
    options = {"services_sources": "declarations", "services_trusted_namespaces": []}
    balance(firewall, None, services_declarations=declared, **options)
    assert reach(firewall) == "static"
    assert "pfsense_services_declarations[0].type" in balance(
        firewall, None, services_declarations=[{"type": "pool"}], fails=True, **options
    )


def test_servers_follow_the_status_addresses_and_stay_while_there_are_none(firewall, http_backend):
    http_backend("old", "192.0.2.51", 5432)
    http_backend("new", "192.0.2.52", 5432)
    for addresses, expected in ((["192.0.2.51"], "old"), ([], "old"), (["192.0.2.52"], "new")):
        result = balance(firewall, [database(status=addresses)])
        assert (result["changed"], reach(firewall)) == (bool(addresses), expected)


def test_named_ports_dual_stack_and_udp(firewall, http_backend):
    http_backend("six", "2001:db8::11", 30432)
    ports = [*PORTS, {"name": "dns", "port": 5353, "nodePort": 30053, "protocol": "UDP"}]
    spec = {"type": "NodePort", "ipFamilies": ["IPv4", "IPv6"], "ports": ports}
    both = database(spec=spec, ports="sql:5000, dns", addresses="lan, 2001:db8::1")
    result = balance(firewall, [*NODES, both], services_allowed_addresses="2001:DB8::1")
    assert "UDP" in result["skips"][0]["reason"]
    assert [row["address"] for row in pools(firewall)[0]["ha_servers"]["item"]] == [
        "192.0.2.11",
        "2001:db8::11",
        "192.0.2.12",
    ]
    assert reach(firewall, 5000) == reach(firewall, 5000, address=firewall.address6) == "six"


def test_local_traffic_goes_only_to_nodes_whose_health_port_says_so(firewall, http_backend):
    for number, status in ((1, 503), (2, 200)):
        http_backend(f"n{number}", f"192.0.2.1{number}", 30432)
        http_backend("health", f"192.0.2.1{number}", 31000).status = status
    spec = {"externalTrafficPolicy": "Local", "healthCheckNodePort": 31000}
    balance(firewall, [*NODES, database(spec=spec, targets="nodes")])
    wait_for(lambda: {reach(firewall) for _ in range(10)} == {"n2"})


def test_health_checks_go_to_their_own_port_at_their_own_pace(firewall, http_backend):
    """A mail server logs an error for each probe of its port, or stops."""
    arrivals = []
    mail = serving.Server(serving.listen("192.0.2.11", 30432), lambda *_: arrivals.append(time.monotonic()))
    try:
        balance(firewall, [NODES[0], database(targets="nodes", proxy_protocol="v2", check_interval="2")])
        wait_for(lambda: len(arrivals) >= 2)
        assert arrivals[1] - arrivals[0] > 1.5
    finally:
        mail.stop()

    server = http_backend("mail", "192.0.2.11", 30432, proxy_protocol=True)
    probed = http_backend("probe", "192.0.2.11", 30110)
    ports = [*PORTS, {"name": "probe", "port": 110, "nodePort": 30110}]
    balance(firewall, [NODES[0], database(spec={"ports": ports}, ports="sql", proxy_protocol="v2", check_port="probe")])
    wait_for(lambda: reach(firewall, source="192.0.2.22") == "mail")
    assert server.requests[-1].client == "192.0.2.22"
    probed.stop()
    wait_for(lambda: reach(firewall) is None)


def test_source_ranges_are_enforced_and_a_bad_one_closes(firewall, http_backend):
    http_backend("db", "192.0.2.51", 5432)
    many = [f"198.51.100.{number}/32" for number in range(100)]
    balance(firewall, [database(spec={"loadBalancerSourceRanges": [*many, " 192.0.2.21/30 "]})])
    assert (reach(firewall, source="192.0.2.22"), reach(firewall, source="192.0.2.30")) == ("db", None)
    # It closes even while the Service is pending, which otherwise keeps things as they are.
    result = balance(firewall, [database(status=[], spec={"loadBalancerSourceRanges": ["192.0.2.20/30", "everyone"]})])
    assert "'everyone' is not a network" in result["warnings"][0]
    assert reach(firewall, source="192.0.2.22") is None


def test_tls_listener_and_proxy_protocol(firewall, http_backend):
    server = http_backend("db", "192.0.2.51", 5432, proxy_protocol=True)
    add_certificates(firewall, ("db", "db.example.com"))
    secured = database(certificate="db", proxy_protocol="v2")
    assert "pfsense_services_allowed_certificates" in balance(firewall, [secured])["warnings"][0]
    balance(firewall, [secured], services_allowed_certificates="db")
    assert reach(firewall, tls=True, sni="db.example.com", source="192.0.2.22") == "db"
    assert server.requests[-1].client == "192.0.2.22"


@pytest.mark.parametrize(
    ("annotations", "words"),
    [
        ({"addresses": "wan"}, "allowed_addresses"),
        ({"ports": "sql:22"}, "allowed_ports"),
        ({"transparent": "true"}, "transparent_interface"),
    ],
)
def test_nothing_listens_where_the_operator_has_not_allowed_it(firewall, annotations, words):
    result = balance(firewall, [database(**annotations)])
    assert (result["changes"], words in result["skips"][0]["reason"]) == ([], True)


def test_transparent_mode_is_refused_where_clients_share_the_subnet(firewall):
    options = {"services_transparent_interface": "lan"}
    assert "share 192.0.2.0/24" in balance(firewall, [database(transparent="true")], **options)["warnings"][0]
    balance(firewall, [database(transparent="true")], services_addresses="wan", **options)
    assert "usesrc clientip" in firewall.read("/var/etc/haproxy/haproxy.cfg")


def test_names_cannot_collide_and_the_oldest_newcomer_gets_a_port(firewall, http_backend):
    http_backend("older", "192.0.2.52", 5432)
    younger = database("c", namespace="a-b", created="2026-02-01")
    older = database("b-c", status=["192.0.2.52"], namespace="a", created="2026-01-01")
    assert [skip[::2] for skip in skips(balance(firewall, [younger, older]))] == [("Service/a-b/c", "conflict")]
    assert {reach(firewall) for _ in range(10)} == {"older"}
    assert [skip[2] for skip in skips(balance(firewall, [older], owner="prod-a"))] == ["conflict"]
    assert len(module(firewall, "haproxy_frontends", None, scope="services", state="gathered")["gathered"]) == 1
    # On other addresses the port is free, and the three have one name but for its digest.
    elsewhere = {"services_allowed_addresses": "wan,localhost"}
    balance(firewall, [older, database("c", namespace="a-b", addresses="wan")], **elsewhere)
    balance(firewall, [database("c", namespace="b", addresses="localhost")], owner="prod-a", **elsewhere)
    assert len({pool["name"] for pool in pools(firewall)}) == 3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ports": "sql:10443"}, "another program"),
        ({"addresses": "198.51.100.9"}, "no address of the firewall"),
        ({"addresses": "dmz"}, "is disabled"),
        ({"addresses": "wan_ipv6"}, "no IPv6 address"),
        ({"ports": "sql:5080"}, "pfsense_ingress_create_frontends"),
        ({"certificate": "db", "tls_ports": "443"}, "has no port '443'"),
    ],
)
def test_a_listener_that_cannot_work_affects_only_its_service(firewall, http_backend, options, words):
    http_backend("good", "192.0.2.51", 5432)
    firewall.configure(lambda tree: tree["interfaces"].update(opt1={"descr": "DMZ", "if": "lan", "ipaddr": "dhcp"}))
    settings = {
        "services_allowed_ports": "5000-5999,10443",
        "services_allowed_addresses": "198.51.100.9,dmz,wan_ipv6",
        "ingress_create_frontends": [{"name": "http", "listen": [{"address": "LAN", "port": 5080}]}],
    }
    objects = [database("good"), database("bad", **{"ports": "sql:5433", **options})]
    assert words in balance(firewall, objects, **settings)["warnings"][0]
    assert (reach(firewall), reach(firewall, 5433, address=firewall.wan_address)) == ("good", None)
    balance(firewall, objects, **settings)
    assert (firewall.counts()["writes"], firewall.counts()["haproxy_reloads"]) == (1, 1)


@pytest.mark.parametrize(
    ("changed", "options", "still_open"),
    [
        (database(enabled="maybe"), {}, True),
        (database(enabled="maybe"), {"services_allowed_ports": "443"}, False),
        (database(ports="nope"), {"services_addresses": "wan"}, False),
        (database(proxy_protocol="v9", spec={"loadBalancerSourceRanges": ["198.51.100.0/24"]}), {}, False),
        (database(spec={"type": "ClusterIP"}), {}, False),
    ],
)
def test_a_faulty_service_keeps_only_what_is_still_allowed(firewall, http_backend, changed, options, still_open):
    http_backend("db", "192.0.2.51", 5432)
    balance(firewall, [database()])
    balance(firewall, [changed], **options)
    assert (reach(firewall) == "db") == still_open


def test_a_declared_frontend_waits_for_a_service_with_no_address(firewall):
    declared = yaml.safe_load(DECLARED)["resources"]
    declared[1]["definition"]["backend_serverpool"] = "traefik"
    result = balance(firewall, [service("traefik", [])], services_declarations=declared)
    assert (skips(result), firewall.http("app.example.com")[0]) == ([("", "traefik", "pending")], 503)


def test_a_load_balancer_that_was_disabled_in_the_gui_stays_closed(firewall, http_backend):
    http_backend("db", "192.0.2.51", 5432)
    objects = [database(), database("other", ports="sql:5433")]
    balance(firewall, objects)
    firewall.configure(
        lambda tree: tree["installedpackages"]["haproxy"]["ha_backends"]["item"][0].update(status="disable")
    )
    assert "stays disabled" in balance(firewall, objects)["warnings"][0]
    wait_for(lambda: (reach(firewall), reach(firewall, 5433)) == (None, "db"))


def test_the_port_of_the_guis_redirect_is_refused_though_it_could_be_bound(firewall):
    firewall.configure(lambda tree: tree["system"]["webgui"].pop("disablehttpredirect"))
    result = balance(firewall, [database(ports="sql:80")], services_allowed_ports="80")
    assert ("GUI redirect" in result["skips"][0]["reason"], reach(firewall, 80)) == (True, None)


def test_the_node_ports_admit_only_the_clients_in_the_source_ranges(firewall, http_backend):
    http_backend("n1", "192.0.2.11", 30432)
    ranges = {"loadBalancerSourceRanges": ["192.0.2.20/30"]}
    routed = {
        "ingress_enabled": True,
        "ingress_controller_service": "shop/db",
        "ingress_controller_port": "sql",
        "ingress_create_frontends": [{"name": "http", "listen": [{"address": "lan", "port": 80}]}],
    }
    balance(firewall, [NODES[0], database(spec=ranges), ingress("db")], **routed)
    for port in (5432, 80):
        assert [reach(firewall, port, source=f"192.0.2.{host}") for host in (22, 30)] == ["n1", None]
