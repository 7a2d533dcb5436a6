"""Whoever holds a name keeps it, within a cluster too."""

import pytest

from tests.driving import module, skips
from tests.manifests import PROXY, ingress
from tests.unit.kube.objects import gateway, route
from tests.unit.tenants import OLD, YOUNG, names, prepare, publish, routes, saved, solver

HOST, FIRST, SECOND = "app.example.com", "192.0.2.50", "192.0.2.60"
HELD = {HOST: ("Ingress/shop/app", FIRST)}


@pytest.fixture(autouse=True)
def _prepared(backup):
    prepare(backup)


def holder(*addresses):
    return ingress("app", addresses=addresses, created=YOUNG)


def rival(*addresses):
    return ingress("rival", (HOST, "/rival"), namespace="other", addresses=addresses, created=OLD)


def test_age_decides_only_among_newcomers(backup):
    publish(backup, [holder(FIRST), rival(SECOND)])
    assert names(backup) == {HOST: ("Ingress/other/rival", SECOND)}
    publish(backup, [holder(FIRST)])
    assert names(backup) == HELD
    assert skips(publish(backup, [holder(FIRST), rival(SECOND)])) == [("Ingress/other/rival", HOST, "conflict")]
    assert names(backup) == HELD


def test_an_object_that_agreed_on_a_name_cannot_move_it(backup):
    publish(backup, [holder(FIRST)])
    for address in (FIRST, SECOND):
        publish(backup, [holder(FIRST), rival(address)])
        assert names(backup) == HELD
    publish(backup, [holder("192.0.2.70"), rival(FIRST)])
    assert names(backup) == {HOST: ("Ingress/shop/app", "192.0.2.70")}


def test_a_name_that_is_let_go_passes_to_an_object_that_it_already_serves(backup):
    sharer = ingress("sharer", (HOST, "/api"), addresses=[FIRST], created="2026-07-01")
    publish(backup, [holder(FIRST), sharer])
    publish(backup, [rival(SECOND), sharer])
    assert names(backup) == {HOST: ("Ingress/shop/sharer", FIRST)}


@pytest.mark.parametrize(("own", "theirs"), [(FIRST, SECOND), (SECOND, FIRST), (SECOND, "not a host")])
def test_a_wildcard_that_agreed_with_a_name_neither_moves_nor_pins_it(backup, own, theirs):
    def wildcard(address):
        return ingress("all", f"*.{HOST}", namespace="other", addresses=[address], created=OLD)

    publish(backup, [holder(FIRST)])
    publish(backup, [holder(FIRST), wildcard(FIRST)], dns_wildcards=True)
    assert set(names(backup)) == {HOST, f"*.{HOST}"}
    publish(backup, [holder(own), wildcard(theirs)], dns_wildcards=True)
    assert names(backup) == {HOST: ("Ingress/shop/app", own)}


@pytest.mark.parametrize(("own", "theirs"), [("one", "two"), ("two", "one"), ("two", "forbidden")])
def test_a_copy_of_a_route_neither_moves_nor_pins_it(backup, own, theirs):
    def both(first, second):
        copy = ingress("copy", HOST, namespace="other", annotations={f"{PROXY}backend": second}, created=OLD)
        return [ingress("app", annotations={f"{PROXY}backend": first}, created=YOUNG), copy]

    def served():
        return [(entry["source"], entry["backend"]) for entry in saved(backup)["haproxy_routes"]]

    publish(backup, [holder(FIRST)])
    assert skips(publish(backup, both("one", "one"), strict=True)) == [("Ingress/other/copy", HOST, "ignored")]
    publish(backup, both(own, theirs))
    assert served() == [("Ingress/shop/app", own)]
    publish(backup, both(own, "one")[1:])
    assert served() == [("Ingress/other/copy", "one")]


@pytest.mark.parametrize("addresses", [[], ["not a host"]], ids=["pending", "invalid"])
def test_a_holder_that_is_not_ready_keeps_its_name(backup, addresses):
    publish(backup, [holder(FIRST)])
    publish(backup, [holder(*addresses), rival(SECOND)])
    assert names(backup) == HELD


def test_a_holder_that_the_gate_refuses_keeps_its_name(backup):
    def entry(source, *addresses):
        return {"name": HOST, "addresses": list(addresses), "source": source}

    options = {"scope": "dns", "state": "overridden"}
    module(backup, "unbound_overrides", [entry("Ingress/shop/app", FIRST)], **options)
    too_many = entry("Ingress/shop/app", *(f"198.51.100.{number}" for number in range(1, 150)))
    result = module(backup, "unbound_overrides", [entry("Ingress/other/rival", SECOND), too_many], **options)
    assert [cause for _source, _name, cause in skips(result)] == ["conflict", "invalid"]
    assert names(backup) == HELD


def test_a_flapping_holder_keeps_its_name_and_the_next_one_starts_afresh(backup):
    for address in ("192.0.2.70", FIRST, "192.0.2.71"):
        result = publish(backup, [holder(address), *([rival(SECOND)] if names(backup) else [])], dns_flap_limit=1)
    assert ("Ingress/shop/app", HOST, "held") in skips(result)
    assert names(backup) == HELD
    for address in (SECOND, "192.0.2.61"):
        publish(backup, [rival(address)], dns_flap_limit=1)
        assert names(backup) == {HOST: ("Ingress/other/rival", address)}


@pytest.mark.parametrize(("namespace", "stays"), [("shop", True), ("other", False)])
def test_only_a_neighbour_that_is_not_ready_keeps_a_name_that_was_let_go(backup, namespace, stays):
    publish(backup, [holder(FIRST)])
    publish(backup, [gateway(namespace=namespace), route(hosts=[HOST], namespace=namespace, verdicts=[])])
    assert (names(backup), routes(backup)) == ((HELD, {("lan-http", HOST)}) if stays else ({}, set()))


@pytest.mark.parametrize("addresses", [[SECOND], []], ids=["ready", "pending"])
def test_a_solver_gives_way_and_that_is_no_conflict(backup, addresses):
    publish(backup, [solver(1, HOST, addresses=[SECOND], created=OLD)])
    assert names(backup) == {HOST: ("Ingress/shop/cm-acme-http-solver-1", SECOND)}
    for _turn in range(2):
        publish(backup, [solver(1, HOST, addresses=addresses, created=OLD), holder(FIRST)], strict=True)
        assert names(backup) == HELD
