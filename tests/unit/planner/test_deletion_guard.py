"""The deletion guard counts objects, makes their removals wait, and lets everything else through."""

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._run.execute import execute

from tests.driving import changes, connection, skips
from tests.manifests import PROXY, ingress, node, service
from tests.unit.tenants import ON_WAN, balanced, names, ports, prepare, publish, routes, solver


@pytest.fixture(autouse=True)
def _prepared(backup):
    prepare(backup)


def sites(count, prefix="site", **options):
    return [ingress(f"{prefix}{number}", **options) for number in range(count)]


def with_paths(name, host, count, **options):
    return ingress(name, *((host, f"/p{number}") for number in range(count)), **options)


def hosts(backup):
    return {host.removesuffix(".example.com") for _frontend, host in routes(backup)}


@pytest.mark.parametrize(("held", "left", "trips"), [(3, 0, False), (4, 0, True), (8, 4, False), (7, 3, True)])
def test_more_than_three_and_more_than_half_of_the_objects_wait(backup, held, left, trips):
    publish(backup, sites(held))
    publish(backup, sites(left), fails=trips)
    assert len(names(backup)) == len(routes(backup)) == (held if trips else left)
    publish(backup, sites(left), allow_mass_delete=True)
    assert len(names(backup)) == len(routes(backup)) == left


def test_solvers_come_and_go_freely_and_hide_no_loss(backup):
    solvers = [solver(number, f"h{number}.example.com") for number in range(6)]
    publish(backup, [ingress("app"), *solvers])
    publish(backup, [ingress("app"), ingress("new")])
    assert hosts(backup) == {"app", "new"}
    publish(backup, [*sites(4), *solvers])
    assert "would remove" in publish(backup, solvers[:1], fails=True)
    assert hosts(backup) == {"site0", "site1", "site2", "site3", "h0"}


@pytest.mark.parametrize("others", [0, 11])
def test_one_large_object_may_rename_its_host(backup, others):
    for host in ("old", "new"):
        publish(backup, [with_paths("app", f"{host}.example.com", 13), *sites(others)])
    assert {"old", "new"} & hosts(backup) == {"new"}


def test_the_result_shows_what_waits_and_what_was_done_and_check_mode_agrees(backup):
    def run(labels, check=False):
        config = [
            {"name": f"{one}.example.com", "addresses": ["192.0.2.9"], "source": f"Ingress/a/{one}"} for one in labels
        ]
        options = {"owner": "prod", **connection(backup), "state": "overridden", "config": [{"dns_overrides": config}]}
        return execute(options, None, check, True, [].append)

    run("abcde")
    predicted, result, again = run("az", check=True), run("az"), run("az")
    assert (result["failed"], result["changed"], changes(result)) == (True, True, [("added", "z.example.com")])
    assert skips(result) == [(f"Ingress/a/{one}", f"{one}.example.com", "waiting") for one in "bcde"]
    assert "4 of the 5 objects of owner prod in scope default" in result["msg"]
    assert "pfsense_allow_mass_delete" in result["msg"]
    assert all(predicted[key] == result[key] for key in ("failed", "changed", "msg", "diff", "skips"))
    assert (again["failed"], again["changed"]) == (True, False)


def test_objects_that_exist_get_their_removals_while_others_wait(backup):
    leaving = [ingress(name, annotations=ON_WAN) for name in ("moves", "quits", "renames")]
    publish(backup, [*sites(6), *leaving])
    changed = [
        ingress("moves"),
        ingress("quits", annotations={f"{PROXY}enabled": "false"}),
        ingress("renames", "renamed.example.com", annotations=ON_WAN),
    ]
    publish(backup, changed, fails=True)
    assert {host for frontend, host in routes(backup) if frontend == "wan-http"} == {"renamed.example.com"}
    assert hosts(backup) == {"moves", "renamed", *(f"site{number}" for number in range(6))}


def test_objects_that_opt_out_have_not_gone(backup):
    publish(backup, [ingress("app"), *sites(6)])
    publish(backup, [ingress("app"), *sites(6, annotations={f"{PROXY}enabled": "false"})])
    assert hosts(backup) == {"app"}


@pytest.mark.parametrize("mistake", [{"ingress_classes": "typo"}, {"ingress_label_selector": "app=typo"}])
def test_a_setting_that_would_empty_the_scope_removes_nothing(backup, mistake):
    own = {
        "ingress_frontends": "made",
        "ingress_backend": "",
        "ingress_controller_service": "shop/traefik",
        "ingress_create_frontends": [{"name": "made", "listen": [{"address": "lan", "port": 8081}]}],
    }
    objects = [service("traefik"), with_paths("app", "app.example.com", 4)]
    publish(backup, objects, **own)
    assert "would remove everything" in publish(backup, objects, fails=True, **own, **mistake)
    assert routes(backup) == {("made", "app.example.com")}


def test_a_waiting_entry_gives_way_to_an_object_that_wants_its_place(backup):
    publish(backup, [*sites(5), *(balanced(f"db{number}", 5000 + number) for number in range(5))])
    heir = ingress("heir", "site0.example.com", namespace="other", annotations={f"{PROXY}backend": "two"})
    result = publish(backup, [heir, balanced("heir", 5000, namespace="other")], fails=True)
    assert all(f"scope {scope}" in result for scope in ("dns", "ingress", "services"))
    assert ports(backup) == [(5000, "Service/other/heir"), *((5000 + n, f"Service/shop/db{n}") for n in range(1, 5))]
    assert names(backup)["site0.example.com"][0] == "Ingress/other/heir"
    assert "Ingress/shop/site0" not in backup.read_text()


def test_newcomers_do_not_end_the_wait_and_objects_that_return_do(backup):
    publish(backup, sites(4))
    first = backup.read_text()
    for _turn in range(2):
        publish(backup, sites(5, "new"), fails=True)
        assert len(names(backup)) == 9
    publish(backup, [*sites(4), *sites(5, "new")])
    publish(backup, sites(4), allow_mass_delete=True)
    assert backup.read_text() == first


def test_peers_wait_and_their_group_stays(backup):
    options = {"bgp_enabled": True, "bgp_enable_daemon": True, "bgp_firewall_asn": 64512, "bgp_cluster_asn": 64513}
    options |= {"bgp_peer_group": "metallb", "bgp_prefixes": ["198.51.100.0/24"]}
    nodes = [node(f"n{number}", f"192.0.2.1{number}") for number in range(6)]
    publish(backup, nodes[:5], **options)
    assert "4 of the 5 objects" in publish(backup, nodes[4:], fails=True, **options)
    assert all(f"<peer>192.0.2.1{number}</peer>" in backup.read_text() for number in range(6))
