"""Names as targets, and one name from two objects, through the file target."""

import socket

import pytest

from tests.driving import changes, module, skips, sync
from tests.manifests import ingress, service
from tests.unit.features.test_dns_names import AT, ENABLED, FRONT, HOSTNAME, OLD, PROXIED, names, proxy  # noqa: F401
from tests.unit.kube.objects import gateway, route

OURS, THEIRS = "dns.pfsense.org/target", f"{OLD}target"
LB, OTHER, V6, OTHER_V6 = ["198.51.100.7"], ["198.51.100.66"], ["2001:db8::6"], ["2001:db8::66"]


def publish(backup, objects, **options):
    """A second run must find nothing to do, and say the same."""
    options = {"dns_enabled": True, "dns_flap_limit": 0, "dns_wildcards": True, **options}
    result, again = sync(backup, objects, **options), sync(backup, objects, **options)
    assert (again["changed"], skips(again)) == (False, skips(result))
    return result


def causes(result):
    return {source.rpartition("/")[2]: cause for source, _name, cause in skips(result)}


def named(host, addresses, name=None, annotations=None, **options):
    return service(
        name or host, addresses, annotations={HOSTNAME: f"{host}.example.com", **(annotations or {})}, **options
    )


def pointing(name, target, key=OURS, *hosts, **options):
    written = ",".join(f"{one}.example.com" for one in target.split())
    return ingress(name, *hosts, annotations={key: written}, **options)


def manual(backup, addresses, kind="unbound_overrides", **rest):
    module(backup, kind, [{"name": "lb.example.com", "addresses": addresses, **rest}], owner="operator")


@pytest.mark.parametrize(
    ("objects", "expected", "skipped"),
    [
        ([pointing("a", "lb"), named("lb", LB, namespace="infra")], {"a": LB, "lb": LB}, {}),
        ([pointing("a", "LB", THEIRS), named("lb", LB, namespace="infra")], {"a": LB, "lb": LB}, {}),
        ([ingress("a", addresses=["lb.example.com"]), named("lb", LB)], {"a": LB, "lb": LB}, {}),
        ([pointing("a", "b"), pointing("b", "c"), pointing("c", "d"), ingress("d")], dict.fromkeys("abcd", AT), {}),
        ([pointing("a", "b c gone"), named("b", LB), named("c", V6)], {"a": LB + V6, "b": LB, "c": V6}, {}),
        ([pointing("a", "tunnel", THEIRS)], {"a": AT}, {}),
        ([pointing("a", "tunnel", THEIRS, addresses=["lb.example.com"]), named("lb", LB)], {"a": LB, "lb": LB}, {}),
        ([pointing("a", "tunnel", THEIRS, addresses=[])], {}, {"a": "pending"}),
        ([pointing("a", "unknown")], {}, {"a": "pending"}),
        ([pointing("a", "a", THEIRS)], {}, {"a": "invalid"}),
        ([pointing("a", "b"), pointing("b", "a", THEIRS), ingress("c")], {"c": AT}, {"a": "invalid", "b": "invalid"}),
        ([pointing("home", "home", THEIRS), pointing("a", "home", THEIRS)], {"a": AT}, {"home": "invalid"}),
        ([pointing("home", "home"), pointing("a", "home")], {}, {"home": "invalid", "a": "pending"}),
        (
            [pointing("x", "y"), pointing("y", "x"), pointing("a", "x lb"), pointing("b", "a"), named("lb", LB)],
            {"a": LB, "b": LB, "lb": LB},
            {"x": "invalid", "y": "invalid"},
        ),
        ([pointing("a", "lb", THEIRS, "lb.example.com"), named("lb", LB)], {"lb": LB}, {}),
        ([pointing("a", "wpad"), named("wpad", LB)], {}, {"a": "pending", "wpad": "denied"}),
        ([pointing("wpad", "lb"), named("lb", LB)], {"lb": LB}, {"wpad": "denied"}),
        ([pointing("a", " ".join(f"n{number}" for number in range(17)))], {}, {"a": "invalid"}),
        ([pointing("a", "x.apps"), named("*.apps", LB, "all")], {"a": LB, "*.apps": LB}, {}),
        ([pointing("a", "tunnel.apps", THEIRS, "*.apps.example.com")], {"*.apps": AT}, {}),
        (
            [pointing("a", "lb.apps", THEIRS, "*.apps.example.com"), named("lb.apps", LB, "lb")],
            {"*.apps": LB},
            {"lb": "ignored"},
        ),
        (
            [gateway(metadata={"annotations": {THEIRS: "lb.example.com"}}), route(), named("lb", LB)],
            {"web": LB, "lb": LB},
            {},
        ),
        (
            [gateway(addresses=[{"type": "Hostname", "value": "lb.example.com"}]), route(), named("lb", LB)],
            {"web": LB, "lb": LB},
            {},
        ),
        (
            [named("a", [], type="ExternalName", externalName="lb.example.com."), named("lb", LB)],
            {"a": LB, "lb": LB},
            {},
        ),
    ],
)
def test_a_target_is_followed_through_the_names_of_the_run(backup, objects, expected, skipped):
    assert (causes(publish(backup, objects)), names(backup)) == (skipped, expected)


def test_a_chain_has_at_most_sixteen_links(backup):
    chain = [pointing(f"n{number}", f"n{number - 1}") for number in range(1, 19)]
    assert causes(publish(backup, [*chain, ingress("n0")])) == {"n17": "invalid", "n18": "invalid"}
    assert names(backup) == {f"n{number}": AT for number in range(17)}


def test_a_chain_moves_in_one_run_and_keeps_its_addresses_when_it_breaks(backup):
    chain = [pointing("a", "b"), pointing("b", "lb")]
    publish(backup, [*chain, named("lb", LB)])
    publish(backup, [*chain, named("lb", OTHER)])
    assert names(backup) == dict.fromkeys(["a", "b", "lb"], OTHER)
    assert causes(publish(backup, [*chain, named("lb", [])])) == {"lb": "pending"}
    assert set(causes(publish(backup, [*chain, named("lb", LB, annotations={OURS: "a.example.com"})])).values()) == {
        "invalid"
    }
    assert causes(publish(backup, chain)) == {"b": "pending"}
    assert names(backup) == {"a": OTHER, "b": OTHER}


@pytest.mark.parametrize("resolver", ["unbound", "dnsmasq"])
def test_a_target_may_be_an_override_or_its_alias(backup, resolver):
    kind = f"{resolver}_overrides"
    manual(backup, LB + V6, kind, aliases=["edge.example.com"])
    # The cluster's claim on the name is refused, and so leads nobody astray.
    objects = [pointing("a", "lb"), pointing("b", "edge", THEIRS), named("lb", OTHER)]
    assert causes(publish(backup, objects, dns_resolver=resolver)) == {"lb": "conflict"}
    found = module(backup, kind, None, state="gathered", scope="dns")["gathered"]
    assert [entry["addresses"] for entry in found] == [LB + V6] * 2


def test_a_follower_gets_what_its_target_is_held_at(backup):
    for last in (1, 2, 3):
        objects = [named("lb", [f"198.51.100.{last}"]), *([pointing("a", "lb")] if last == 3 else [])]
        sync(backup, objects, dns_enabled=True, dns_flap_limit=1)
    assert names(backup) == {"lb": ["198.51.100.2"], "a": ["198.51.100.2"]}


@pytest.mark.parametrize(
    ("addresses", "expected", "cause"), [(["0.0.0.0"], {}, "invalid"), (["127.0.0.1", *LB], {"a": LB}, "ignored")]
)
def test_following_gives_no_address_that_could_not_be_written(backup, addresses, expected, cause):
    manual(backup, addresses)
    assert (causes(publish(backup, [pointing("a", "lb", THEIRS)])), names(backup)) == ({"a": cause}, expected)


def test_following_stays_within_the_limits(backup):
    crowds = [named(name, [f"2001:db8:{name}::{number + 1:x}" for number in range(60)]) for name in "ab"]
    wide = pointing("wide", "a", OURS, *(f"n{number}.example.com" for number in range(90)))
    assert causes(publish(backup, [*crowds, wide, pointing("both", "a b")])) == {"wide": "invalid", "both": "invalid"}
    assert set(names(backup)) == {"a", "b"}


def test_a_known_name_comes_before_the_controllers_answer_and_that_before_the_status(backup, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **options: [(0, 0, 0, "", (OTHER[0], 0))])
    publish(backup, [pointing("a", "lb"), pointing("b", "far", THEIRS), named("lb", LB)], dns_resolve_hostnames=True)
    assert names(backup) == {"a": LB, "lb": LB, "b": OTHER}


def test_a_stranger_cannot_move_a_name_by_publishing_its_target(backup):
    victim = pointing("a", "tunnel", THEIRS)
    publish(backup, [victim])
    for addresses, annotations in ((AT, {}), (OTHER, {OURS: "a.example.com"}), (OTHER, {})):
        result = publish(backup, [victim, named("tunnel", addresses, None, annotations, namespace="wild")])
        assert names(backup)["a"] == AT
    assert "pfsense_take_over=tunnel.example.com" in result["warnings"][0]

    publish(backup, [victim, named("tunnel", OTHER, namespace="wild")], take_over="tunnel.example.com")
    assert causes(publish(backup, [victim, named("tunnel", LB, namespace="wild")])) == {}
    assert names(backup)["a"] == LB


def test_a_target_may_come_back_only_from_the_namespace_that_had_it(backup):
    follower = pointing("a", "lb")
    publish(backup, [follower, named("lb", LB, namespace="infra")])
    assert causes(publish(backup, [follower, named("lb", OTHER, namespace="wild")])) == {"a": "pending"}
    assert names(backup)["a"] == LB
    publish(backup, [follower, named("lb", V6, "new", namespace="infra")])
    assert names(backup)["a"] == V6
    publish(backup, [pointing("a", "other"), named("other", OTHER, namespace="wild")])
    assert names(backup)["a"] == OTHER


def test_a_route_follows_a_name_that_its_gateways_namespace_publishes_later(backup):
    listeners = {"name": "http", "protocol": "HTTP", "port": 80, "allowedRoutes": {"namespaces": {"from": "All"}}}
    objects = [
        gateway(listeners, namespace="infra", metadata={"annotations": {THEIRS: "lb.example.com"}}),
        route({"name": "edge", "namespace": "infra"}),
    ]
    publish(backup, objects)
    publish(backup, [*objects, named("lb", LB, namespace="infra")])
    assert names(backup) == {"web": LB, "lb": LB}


def test_a_frontend_outranks_a_target_and_is_left_with_the_route(proxy):  # noqa: F811
    objects = [pointing("a", "unknown"), named("b", LB, annotations={OURS: "a.example.com"})]
    publish(proxy, objects, ingress_enabled=True, **PROXIED)
    assert names(proxy) == {"a": FRONT, "b": FRONT}
    sync(proxy, [], ingress_enabled=True, **PROXIED)
    sync(proxy, objects, dns_enabled=True, **PROXIED)
    assert "a" not in names(proxy)


def four(addresses=LB, **options):
    return named("app", addresses, "four", created="2026-02-01", **options)


def six(addresses=V6, **options):
    return named("app", addresses, "six", created="2026-03-01", **options)


@pytest.mark.parametrize(
    ("objects", "expected", "skipped"),
    [
        ([four(), six()], LB + V6, {}),
        ([four(), six(), named("app", V6, "same"), named("app", LB, "too")], LB + V6, {}),
        ([four(), six(), named("app", OTHER_V6, "third")], LB + V6, {"third": "conflict"}),
        ([four(), six(OTHER + V6)], LB, {"six": "conflict"}),
        ([four(), six(namespace="wild")], LB, {"six": "conflict"}),
        ([four(), six(annotations={OURS: "lb.example.com"}), named("lb", OTHER_V6)], LB + OTHER_V6, {}),
        ([four(), six([f"2001:db8::{number + 1:x}" for number in range(100)])], LB, {"six": "conflict"}),
    ],
)
def test_two_objects_of_one_namespace_may_each_give_a_family(backup, objects, expected, skipped):
    assert (causes(publish(backup, objects)), names(backup)["app"]) == (skipped, expected)


THIEF = named("app", LB + V6, "thief", namespace="wild", created="2020-01-01")


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([four()], LB),
        ([six()], V6),
        ([six(), THIEF], V6),
        ([six([]), THIEF], V6),
        ([four([])], LB),
        ([four([]), six([])], LB + V6),
        ([four([]), six(OTHER_V6)], LB + OTHER_V6),
        ([four(OTHER), six([])], OTHER + V6),
        ([four(OTHER), six(annotations={ENABLED: "maybe"})], OTHER + V6),
        ([four(), six(annotations={ENABLED: "false"})], LB),
        ([four(), six(), named("app", OTHER_V6, "elder", created="2020-01-01")], LB + V6),
    ],
)
def test_each_of_the_two_keeps_its_own_part(backup, objects, expected):
    publish(backup, [four(), six()])
    publish(backup, objects)
    assert names(backup) == {"app": expected}


def test_a_family_can_be_added_to_a_held_name_and_is_passed_on_to_followers(backup):
    publish(backup, [six(), pointing("a", "app")])
    result = publish(backup, [four(), six([]), pointing("a", "app")])
    assert changes(result) == [("changed", "a.example.com"), ("changed", "app.example.com")]
    assert names(backup) == {"a": LB + V6, "app": LB + V6}


def test_a_second_family_does_not_cost_an_apex_its_wildcard(backup):
    objects = [four(), named("*.app", LB, "all")]
    publish(backup, objects)
    assert causes(publish(backup, [*objects, six()])) == {"six": "conflict"}
    publish(backup, [*objects, six(), named("*.app", V6, "all6")])
    assert names(backup) == {"app": LB + V6, "*.app": LB + V6}
