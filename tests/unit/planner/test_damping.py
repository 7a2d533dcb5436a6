"""Entries that follow an address which flaps."""

import time

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._run import engine

from tests.driving import module, skips, sync
from tests.manifests import ingress, node, service
from tests.site import MAIN_JOB
from tests.unit.tenants import balanced, names, prepare, publish

A, B, C = "192.0.2.50", "192.0.2.51", "192.0.2.52"
CONTROLLER = {"ingress_backend": "controller", "ingress_controller_service": "shop/traefik"}
PORTS = [{"name": "http", "port": 80, "nodePort": 30080}, {"name": "other", "port": 81, "nodePort": 30081}]


def declared(*servers):
    return {"services_declarations": [{"type": "backend", "definition": {"name": "own"}, "ha_servers": list(servers)}]}


def static(address):
    return {"type": "node-static", "definition": {"name": "spare", "address": address, "port": "80"}}


OF_SERVICE = {"type": "node-service", "serviceNamespace": "shop", "serviceName": "db", "servicePort": 80}
FOLLOWERS = {
    "controller": lambda address: ([service("traefik", [address], ports=PORTS)], CONTROLLER),
    "node ports": lambda address: ([service("traefik", type="NodePort", ports=PORTS), node("n", address)], CONTROLLER),
    "load balancer": lambda address: ([balanced("db", 5432, addresses=[address])], {}),
    "declaration": lambda address: ([service("db", [address])], declared(OF_SERVICE, static(C))),
}


def follow(backup, follower, address, **options):
    objects, settings = FOLLOWERS[follower](address)
    return publish(backup, objects, **{**settings, **options})


def servers(backup):
    parts = [{"scope": scope, "haproxy_backends": []} for scope in ("ingress", "services")]
    (backend,) = module(backup, "transaction", parts, state="gathered")["gathered"]["haproxy_backends"]
    return [f"{server['address']}:{server['port']}" for server in backend["servers"]]


def flap(backup, follower):
    """Leaves the entry at B, with no change to spare."""
    assert all(follow(backup, follower, address)["saved"] for address in (A, B, A, B))


def wait(monkeypatch, seconds):
    monkeypatch.setattr(engine, "now", lambda: time.time() + seconds)


@pytest.mark.parametrize("follower", FOLLOWERS)
def test_a_backend_is_held_until_the_window_has_passed(backup, monkeypatch, follower):
    flap(prepare(backup), follower)
    result = follow(backup, follower, A, strict=True)
    assert (result["saved"], [cause for _source, _name, cause in skips(result)]) == (False, ["held"])
    assert servers(backup)[0].startswith(B)
    wait(monkeypatch, 601)
    assert not follow(backup, follower, B)["changed"]
    follow(backup, follower, A)
    assert servers(backup)[0].startswith(A)


def test_only_the_address_is_held(backup):
    flap(prepare(backup), "controller")
    follow(backup, "controller", A, ingress_controller_port="81")
    assert servers(backup) == [f"{B}:81"]
    follow(backup, "controller", A, ingress_flap_limit=0)
    assert servers(backup) == [f"{A}:80"]


def test_a_declared_address_changes_while_a_services_is_held(backup):
    flap(prepare(backup), "declaration")
    for spare in ("192.0.2.60", "192.0.2.61"):
        follow(backup, "declaration", A, **declared(OF_SERVICE, static(spare)))
        assert servers(backup) == [f"{B}:80", f"{spare}:80"]


def test_nodes_join_and_leave_while_one_is_held(backup):
    flap(prepare(backup), "node ports")
    controller = service("traefik", type="NodePort", ports=PORTS)
    publish(backup, [controller, node("n", A), node("o", C)], **CONTROLLER)
    assert servers(backup) == [f"{B}:30080", f"{C}:30080"]
    publish(backup, [controller, node("o", C)], **CONTROLLER)
    assert servers(backup) == [f"{C}:30080"]


def test_an_address_that_is_withdrawn_does_not_displace_the_one_that_stays(backup):
    flap(prepare(backup), "controller")
    for addresses in ([B, C], [C]):
        publish(backup, [service("traefik", addresses, ports=PORTS)], **CONTROLLER)
        assert servers(backup) == [f"{address}:80" for address in addresses]


@pytest.mark.parametrize(
    ("annotations", "options"),
    [({"dns.pfsense.org/target": C}, {}), ({}, {"dns_frontends": [{"frontend": "lan-http", "addresses": [C]}]})],
)
def test_a_name_goes_at_once_where_a_person_points_it(backup, annotations, options):
    prepare(backup)
    for address in (A, B, A, B, A):
        result = publish(
            backup,
            [ingress("app", addresses=[address]), ingress("twin", ("app.example.com", "/t"), addresses=[address])],
            strict=True,
        )
    assert skips(result) == [("Ingress/shop/app", "app.example.com", "held")]
    publish(backup, [ingress("app", addresses=[A], annotations=annotations)], **options)
    assert names(backup) == {"app.example.com": ("Ingress/shop/app", C)}


BGP = {name: value for name, value in MAIN_JOB.items() if name.startswith("bgp_")}


@pytest.mark.parametrize(("package", "kind"), [("frr", "frr_peers"), ("OpenBGPD", "openbgp_peers")])
def test_a_peer_is_held_unless_another_node_has_its_address(backup, package, kind):
    def peers():
        found = module(backup, kind, None, scope="bgp", state="gathered")["gathered"]
        return {peer["peer"]: peer["source"] for peer in found if "source" in peer}

    listing = f"<installedpackages><package><name>{package}</name></package></installedpackages>"
    before, _tag, rest = backup.read_text().partition("<installedpackages>")
    backup.write_text(before + listing + rest.partition("</installedpackages>")[2])
    runs = [sync(backup, [node("n", address)], **BGP) for address in (A, B, A, B, A)]
    assert [run["saved"] for run in runs] == [True, True, True, True, False]
    assert (skips(runs[-1]), peers()) == ([("Node/n", B, "held")], {B: "Node/n"})
    sync(backup, [node("n", A), node("o", B)], **BGP)
    assert peers() == {A: "Node/n", B: "Node/o"}
