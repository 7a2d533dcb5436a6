"""States, ownership and guards, through the file target."""

import pytest

from tests.driving import changes, module, skips


def name(label, address="192.0.2.20", **options):
    return {"name": f"{label}.example.com", "addresses": [address], **options}


def dns(backup, config, **options):
    return module(backup, "unbound_overrides", config, **options)


def gathered(backup, kind="unbound_overrides", **options):
    return module(backup, kind, None, state="gathered", **options)["gathered"]


@pytest.mark.parametrize(
    ("state", "config", "expected"),
    [
        (
            "merged",
            [{"name": "a.example.com", "aliases": ["c.example.com"]}],
            [name("a", description="kept", aliases=["c.example.com"]), name("b")],
        ),
        ("replaced", [name("a", "192.0.2.21")], [name("a", "192.0.2.21"), name("b")]),
        ("overridden", [name("a", "192.0.2.21")], [name("a", "192.0.2.21")]),
        ("deleted", [{"name": "a.example.com"}, {"name": "never.example.com"}], [name("b")]),
    ],
)
def test_each_state_is_predicted_done_once_and_keeps_to_its_own(backup, state, config, expected):
    dns(backup, [name("a", description="kept"), name("b")])
    dns(backup, [name("x")], owner="other")
    dns(backup, [name("y")], scope="other")
    before = backup.read_bytes()
    predicted = dns(backup, config, state=state, check=True)
    assert backup.read_bytes() == before
    result = dns(backup, config, state=state)
    assert (predicted["changed"], predicted["diff"], predicted["changes"]) == (True, result["diff"], result["changes"])
    assert gathered(backup) == expected
    assert (gathered(backup, owner="other"), gathered(backup, scope="other")) == ([name("x")], [name("y")])
    assert b"The file server, added by hand" in backup.read_bytes()
    written = backup.stat().st_ino
    assert not dns(backup, config, state=state)["changed"]
    assert backup.stat().st_ino == written


def test_deleted_with_an_empty_list_removes_nothing_and_a_missing_list_is_an_error(backup):
    dns(backup, [name("a")])
    assert not dns(backup, [], state="deleted")["changed"]
    assert "config is missing" in dns(backup, None, state="overridden", fails=True)


def test_what_is_gathered_can_be_given_back(backup):
    server = {"name": "s1", "address": "2001:db8::1", "port": 80, "weight": 0, "extra": {"cookie": "one"}}
    backend = {
        "name": "app",
        "servers": [server],
        "description": "caf\u00e9",
        "check": "http",
        "check_port": 81,
        "redispatch": True,
    }
    backend |= {"proxy_protocol": "v2", "server_options": "fall 2", "advanced": "timeout tunnel 1h\noption forwardfor"}
    frontend = {
        "name": "web",
        "listen": [{"address": "WAN", "port": 80}],
        "allowed_sources": "192.0.2.0/24",
        "default_backend": "app",
    }
    for kind, entry in (("haproxy_backends", backend), ("haproxy_frontends", frontend)):
        module(backup, kind, [entry])
        assert not module(backup, kind, [entry], state="overridden")["changed"]
        assert not module(backup, kind, gathered(backup, kind), state="overridden")["changed"]
    assert gathered(backup, "haproxy_backends") == [
        {**backend, "check_method": "GET", "servers": [{**server, "status": "active"}]}
    ]


def test_a_held_name_stays_with_its_holder_until_it_is_taken_over(backup):
    dns(backup, [name("shop")], owner="blue")
    for _turn in range(2):
        result = dns(backup, [name("shop", "192.0.2.21"), name("nas"), name("own")], owner="green", state="overridden")
        assert skips(result) == [("", "nas.example.com", "conflict"), ("", "shop.example.com", "conflict")]
        assert "held by owner blue" in result["warnings"][0]
        assert not dns(backup, [name("shop")], owner="blue", state="overridden")["changed"]
    assert not dns(backup, [name("shop"), name("nas")], owner="green", state="deleted")["changed"]

    before = backup.read_bytes()
    assert "Strict mode" in dns(backup, [name("new"), name("shop")], owner="green", strict=True, fails=True)
    assert backup.read_bytes() == before

    result = dns(backup, [name("shop", "192.0.2.21"), name("nas")], owner="green", take_over=["Shop.example.com."])
    assert changes(result) == [("changed", "shop.example.com")]
    assert skips(dns(backup, [name("shop")], owner="blue")) == [("", "shop.example.com", "conflict")]


def test_an_alias_is_a_name_like_any_other(backup):
    dns(backup, [name("a", aliases=["www.example.com"])], owner="blue")
    assert skips(dns(backup, [name("www"), name("b", aliases=["nas.example.com"])])) == [
        ("", "b.example.com", "conflict"),
        ("", "www.example.com", "conflict"),
    ]
    assert "also belongs to" in dns(
        backup, [name("www"), name("a", aliases=["www.example.com"])], owner="blue", fails=True
    )


@pytest.mark.parametrize(("held", "left", "stops"), [(3, 0, False), (4, 0, True), (8, 4, False), (7, 3, True)])
def test_the_deletion_guard(backup, held, left, stops):
    names = [name(f"h{number}") for number in range(held)]
    dns(backup, names)
    result = dns(backup, names[:left], state="overridden", fails=stops)
    if stops:
        assert f"remove {held - left} of the {held}" in result
        assert "pfsense_allow_mass_delete" in result
        assert gathered(backup) == names
        dns(backup, names[:left], state="overridden", allow_mass_delete=True)
    assert gathered(backup) == names[:left]


def test_an_owner_is_bound_to_its_cluster_in_every_scope_and_kind(backup):
    dns(backup, [name("a")], cluster_id="first")
    dns(backup, [name("b")], scope="manifests")
    before = backup.read_bytes()
    assert "bound to another cluster" in module(
        backup, "haproxy_backends", [{"name": "app"}], scope="new", cluster_id="second", fails=True
    )
    assert "identity cannot be read" in dns(backup, [], state="overridden", cluster_id="unknown", fails=True)
    assert backup.read_bytes() == before
    assert dns(backup, [name("c")], owner="other", cluster_id="second")["changed"]

    assert dns(backup, [], cluster_id="second", rebind=True)["changed"]
    assert not dns(backup, [name("b")], scope="manifests", cluster_id="second")["changed"]
    assert "bound to another cluster" in dns(backup, [], cluster_id="first", fails=True)


def test_binding_an_owner_rewrites_no_entry_of_its_other_scopes(backup):
    dns(backup, [name("a")], scope="inventory")
    dns(backup, [name("b")])
    assert dns(backup, [name("b")], cluster_id="first")["changed"]
    assert [dns(backup, [name("a")], scope="inventory", cluster_id=known)["changed"] for known in ("", "first")] == [
        False,
        False,
    ]


def test_a_marker_is_found_after_the_operator_has_typed_around_it(backup):
    dns(backup, [name("a")])
    backup.write_text(backup.read_text().replace("[pfkube1 prod/default]", "see [pfkube1 prod/default] the wiki"))
    assert gathered(backup) == [name("a", description="see the wiki")]
    backup.write_text(backup.read_text().replace("pfkube1", "pfkube2"))
    assert not dns(backup, [], state="overridden")["changed"]


@pytest.mark.parametrize(
    ("kind", "entry", "words"),
    [
        ("unbound_overrides", name("a b"), "'a b.example.com' is not a host name"),
        ("unbound_overrides", name("a", "192.0.2.300"), "addresses: '192.0.2.300' is not an IP address"),
        ("unbound_overrides", {"name": "a.example.com"}, "addresses is missing"),
        ("unbound_overrides", name("a", adresses=[]), "did you mean addresses?"),
        ("unbound_overrides", name("a", extra={"descr": "x"}), "holds the entry's name or its marker"),
        ("unbound_overrides", name("a", extra={"Upper": "x"}), "cannot be a field"),
        ("unbound_overrides", name("a", extra={"things": ["x"]}), "cannot store a list"),
        (
            "unbound_overrides",
            {"name": "a.example.com", "same_as": "none.example.com"},
            "no host override none.example.com",
        ),
        ("haproxy_backends", {"name": "a", "servers": [{"name": "s", "port": 70000}]}, "from 1 to 65535"),
        ("haproxy_backends", {"name": "a", "servers": [{"name": "s"}]}, "has no address"),
        ("haproxy_backends", {"name": "a", "servers": [{"name": "s"}, {"name": "s"}]}, "listed twice"),
        ("haproxy_frontends", {"name": "a", "listen": [{"address": "192.0.2.9_ipv4", "port": 81}]}, "no virtual IP"),
        (
            "haproxy_frontends",
            {"name": "a", "extra": {"a_extaddr": {"item": [{"extaddr": "192.0.2.9", "extaddr_port": 81}]}}},
            "no virtual IP",
        ),
        ("haproxy_frontends", {"name": "a"}, "neither listen nor parent"),
        ("haproxy_frontends", {"name": "a", "listen": [{"address": "dmz", "port": 80}]}, "no interface 'dmz'"),
        (
            "haproxy_frontends",
            {"name": "a", "extra": {"a_extaddr": {"item": [{"extaddr": "wan", "extaddr_port": 80}]}}},
            "use wan_ipv4",
        ),
        (
            "haproxy_frontends",
            {"name": "a", "listen": [{"address": "wan", "port": 443, "tls": True}]},
            "no certificates",
        ),
        ("haproxy_frontends", {"name": "a", "parent": "lan-http", "default_backend": "none"}, "no backend none"),
        ("haproxy_frontends", {"name": "a", "parent": "lan-htp"}, "did you mean lan-http?"),
        ("haproxy_frontends", {"name": "a", "parent": "lan-http", "description": "caf\u00e9"}, "plain ASCII"),
    ],
)
def test_a_bad_entry_is_named_with_its_cause_and_nothing_is_written(backup, kind, entry, words):
    before = backup.read_bytes()
    message = module(backup, kind, [entry], fails=True)
    assert words in message
    assert entry["name"] in message
    assert backup.read_bytes() == before


def test_two_different_entries_of_one_name_are_an_error(backup):
    assert "listed twice" in dns(backup, [name("a"), name("a", "192.0.2.21")], fails=True)


def test_a_changed_secret_is_a_change_and_is_not_shown(backup):
    for secret in ("first-secret", "second-secret"):
        result = module(backup, "haproxy_backends", [{"name": "app", "extra": {"stats_password": secret}}])
        assert result["changed"]
        assert "-secret" not in str(result) + str(gathered(backup, "haproxy_backends"))
    assert "a hidden value changes" in result["diff"][0]["after"]
