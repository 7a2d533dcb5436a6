"""The entries that serve a LoadBalancer, on a config.xml."""

import re

import pytest

from tests.balanced import LAN, WAN, addresses, balancer, endpoints, faults, node, node_port, serve
from tests.driving import module
from tests.unit.kube.objects import ingress

NODES = [node(21), node(22)]
HOSTNAME = "dns.pfsense.org/hostname"


def saved(backup, kind, scope="services"):
    return module(backup, kind, None, state="gathered", scope=scope)["gathered"]


def targets(backup):
    """By Service, the hosts that it is forwarded to."""
    members = {alias["name"]: alias.get("members", []) for alias in saved(backup, "aliases")}
    return {one["source"].rpartition("/")[2]: members[one["target"]] for one in saved(backup, "port_forwards")}


def test_a_forward_needs_no_package_and_a_proxy_says_that_it_does(backup):
    backup.write_text(re.sub(r"(?s)<installedpackages>.*</installedpackages>", "", backup.read_text()))
    result = serve(backup, [*NODES, balancer("game", "27015/UDP"), balancer("web")], haproxy_enable=True)
    assert addresses(result) == {"game": "192.0.2.200"}
    assert "needs the HAProxy package" in faults(result)["web"] and "haproxy" not in backup.read_text()


def test_forwards_follow_the_ready_nodes_and_the_pods(backup):
    local = balancer("local", "53/UDP", externalTrafficPolicy="Local")
    services = [balancer("all", "53/UDP"), local, balancer("sticky", "53/UDP", sessionAffinity="ClientIP")]
    serve(backup, [*NODES, *services, endpoints(local, {"n22": "198.51.100.22"})])
    first = targets(backup)
    assert (first["all"], first["local"]) == (["192.0.2.21", "192.0.2.22"], ["192.0.2.22"])
    assert len(first["sticky"]) == 1

    # No pod and no ready node are passing states.
    result = serve(backup, [node(21, ready=False), node(22, ready=False), *services, endpoints(local, {})])
    assert targets(backup) == first and "ready pod for Service/shop/local" in "".join(result["warnings"])
    serve(backup, [node(21), node(22, ready=False), *services, endpoints(local, {"n21": "198.51.100.21"})])
    assert targets(backup) == {name: ["192.0.2.21"] for name in ("all", "local", "sticky")}
    serve(backup, [*NODES, *services, endpoints(local, {"n21": "198.51.100.21"})])
    assert targets(backup)["sticky"] == ["192.0.2.21"]


def test_what_pf_cannot_do_is_said_of_that_service(backup):
    both = balancer("both", "53/UDP", "9/SCTP", externalTrafficPolicy="Local", sessionAffinity="ClientIP")
    result = serve(backup, [*NODES, both, endpoints(both, {"n21": "198.51.100.21", "n22": "198.51.100.22"})])
    assert "cannot keep the session affinity of Service/shop/both" in "".join(result["warnings"])
    assert "SCTP" in faults(result)["both"] and addresses(result)
    mail = balancer("mail", 25, notes={"mode": "forward", "haproxy-service.pfsense.org/proxy-protocol": "v2"})
    assert "cannot send the PROXY protocol of Service/shop/mail" in "".join(
        serve(backup, [*NODES, mail, both])["warnings"]
    )


def test_a_faulty_service_still_follows_the_nodes(backup):
    serve(backup, [*NODES, balancer("game", "53/UDP")])
    result = serve(backup, [node(21), balancer("game", "53/UDP", notes={"mdoe": "forward"})])
    assert faults(result)["game"].startswith("invalid") and targets(backup) == {"game": ["192.0.2.21"]}


def test_a_proxy_takes_the_services_settings(backup):
    notes = {
        f"haproxy-service.pfsense.org/{key}": text for key, text in (("proxy-protocol", "v2"), ("check-interval", "30"))
    }
    mail = balancer(
        "mail", 25, notes=notes, sessionAffinity="ClientIP", externalTrafficPolicy="Local", healthCheckNodePort=32000
    )
    serve(backup, [*NODES, mail])
    (backend,) = saved(backup, "haproxy_backends")
    assert [server["port"] for server in backend["servers"]] == [node_port(mail)] * 2
    chosen = [backend[key] for key in ("proxy_protocol", "check_interval_ms", "balance", "check", "check_port")]
    assert chosen == ["v2", 30000, "source", "http", 32000]


def test_blocked_clients_are_named_until_a_rule_passes_them(backup):
    objects = [*NODES, balancer("web"), balancer("game", "27015/UDP")]
    warning = "Clients on wan are blocked from Service/shop/web, Service/shop/game: no rule passes them. Set pass_rule"
    said = serve(backup, objects, [{**WAN, "pass_rule": False}])["warnings"]
    assert [text[: len(warning)] for text in said if "Clients" in text] == [warning]
    assert serve(backup, objects, [WAN])["warnings"] == []
    block = "<rule><type>block</type><interface>wan</interface><protocol>udp</protocol><descr>No UDP</descr>"
    block += "<source><any></any></source><destination><any></any></destination></rule>"
    backup.write_text(backup.read_text().replace("<filter>", f"<filter>{block}"))
    (said,) = serve(backup, objects, [WAN])["warnings"]
    assert "blocked from Service/shop/game: the rule 'No UDP' stops them first" in said


def test_names_need_no_second_run(backup):
    controller = balancer("traefik", 80, notes={HOSTNAME: "edge.example.com"})
    objects = [*NODES, controller, ingress(), balancer("late", notes={HOSTNAME: "late.example.com", "pool": "none"})]
    settings = {"dns_enabled": True, "ingress_controller_service": "shop/traefik"}
    serve(backup, objects, **settings)
    assert names(backup) == {"edge": ["192.0.2.200"], "web": ["192.0.2.200"]}
    assert not serve(backup, objects, **settings)["changed"]


def names(backup):
    return {entry["name"].partition(".")[0]: entry["addresses"] for entry in saved(backup, "unbound_overrides", "dns")}


def showing(name, address):
    return ingress(name, host=f"{name}.example.com", status={"loadBalancer": {"ingress": [{"ip": address}]}})


@pytest.mark.parametrize("port", [8080, "53/UDP"])
def test_names_move_with_their_service_and_wait_for_no_controller(backup, port):
    rival = balancer("rival", loadBalancerClass="example.com/other", shown=["192.0.2.201"])
    others = [*NODES, rival, showing("web", "192.0.2.200"), showing("rival", "192.0.2.201")]
    others.append(showing("host", "192.0.2.21"))

    def run(asked, shown):
        controller = balancer("edge", port, notes={HOSTNAME: "edge.example.com", "addresses": asked}, shown=[shown])
        return serve(backup, [*others, controller], dns_enabled=True, ingress_controller_service="shop/edge")

    run("192.0.2.200", "192.0.2.200")
    run("192.0.2.203", "192.0.2.200")
    moved = ["192.0.2.203"]
    assert names(backup) == {"edge": moved, "web": moved, "rival": ["192.0.2.201"], "host": ["192.0.2.21"]}
    # The Service shows its new address, and the Ingress not yet.
    assert not run("192.0.2.203", "192.0.2.203")["changed"]


def test_a_name_goes_in_the_run_that_gives_its_address_to_another_tenant(backup):
    pool = {**LAN, "addresses": ["192.0.2.200"]}
    old = balancer("old", notes={HOSTNAME: "old.example.com"}, shown=["192.0.2.200"])
    new = balancer("new", 8080, namespace="games", notes={HOSTNAME: "new.example.com"})
    serve(backup, [*NODES, old], [pool], dns_enabled=True)
    for _run in range(2):
        serve(backup, [*NODES, old, new], [{**pool, "namespaces": ["games"]}], dns_enabled=True)
        assert "old" not in names(backup)
    assert names(backup) == {"new": ["192.0.2.200"]}


def test_routes_reach_a_pooled_controller_at_its_node_ports(backup):
    controller = balancer("traefik", 80, notes={"mode": "forward"}, shown=["192.0.2.200"])
    settings = {
        "ingress_enabled": True,
        "ingress_frontends": ["lan-http"],
        "ingress_controller_service": "shop/traefik",
    }
    serve(backup, [*NODES, controller, ingress()], [LAN], **settings)
    (backend,) = saved(backup, "haproxy_backends", "ingress")
    assert [server["address"] for server in backend["servers"]] == ["192.0.2.21", "192.0.2.22"]
