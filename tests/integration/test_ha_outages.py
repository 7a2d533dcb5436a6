"""An HA pair on a bad day: a node is down or stale, or pfSense's own sync fails."""

import contextlib

import pytest

from tests.driving import changes, module, sync
from tests.integration.test_ha_pair import CARP_ENDPOINT, pair_up, sync_pair
from tests.lab import wait_for
from tests.manifests import PROXY, ingress, node
from tests.site import OBJECTS, routed

OLD, NEW = "192.0.2.20", "192.0.2.21"


@pytest.fixture
def both(firewall, second_firewall):
    return firewall, second_firewall


def publish(both, owner, names, **options):
    primary, secondary = both
    config = [{"name": f"{name}.example.com", "addresses": [address]} for name, address in names.items()]
    pair = {"secondary_url": secondary.url, "secondary_password": secondary.password}
    result = module(primary, "unbound_overrides", config, owner=owner, state="overridden", **{**pair, **options})
    for firewall in both:
        firewall.settle()
    return result


def answers(firewall, *names):
    return {name: found[0] for name in names if (found := firewall.resolve(f"{name}.example.com"))}


def has_backlog(firewall):
    return "pfkube_backlog" in firewall.config_xml()


def test_a_secondary_that_missed_a_change_is_repaired_while_it_runs(both):
    primary, secondary = both
    pair_up(*both)
    publish(both, "prod", {"app": OLD, "gone": OLD})
    with secondary.unreachable():
        message = publish(both, "prod", {"app": NEW}, fails=True)
    assert message.startswith("The primary is in step, and the secondary is not. Cannot reach")
    for firewall in both:
        firewall.reset_counts()

    preview = publish(both, "prod", {"app": NEW}, check=True)
    result = publish(both, "prod", {"app": NEW}, strict=True)
    assert changes(result["secondary"]) == [("changed", "app.example.com"), ("removed", "gone.example.com")]
    assert (result["changed"], result["diff"]) == (True, preview["diff"])
    assert answers(secondary, "app", "gone") == {"app": NEW}
    assert not publish(both, "prod", {"app": NEW})["changed"]
    assert (primary.counts()["writes"], secondary.counts()["writes"]) == (0, 1)
    assert not secondary.counts()["unbound_restarts"]

    secondary.stop("unbound")
    assert "the secondary is not. Unbound" in publish(both, "prod", {"app": NEW}, strict=True, fails=True)


def test_what_a_broken_sync_does_not_bring_is_written_or_asked_for_again(both):
    primary, secondary = both
    pair_up(*both)
    password = secondary.password
    secondary.set_password("another")
    result = publish(both, "prod", {"app": OLD}, verify_timeout=1)
    assert "pfSense has not copied app.example.com to the secondary" in result["warnings"][0]
    assert answers(secondary, "app") == {"app": OLD}

    def endpoint(**options):
        pair = {"secondary_url": secondary.url, "secondary_password": secondary.password}
        return sync(primary, **CARP_ENDPOINT, **pair, **options)

    assert "has not copied the virtual IP 192.0.2.100" in endpoint(verify_timeout=2, fails=True)
    primary.settle()
    secondary.set_password(password)
    primary.reset_counts()
    assert endpoint()["changed"]
    assert "prod-apiserver" in secondary.config_xml() and not primary.counts()["writes"]


@pytest.mark.parametrize(("copying", "down"), [(True, 0), (False, 0), (False, 1)])
def test_the_first_run_after_an_outage_brings_every_owners_changes(both, copying, down):
    pair_up(*both, dns=copying)
    publish(both, "blue", {"shop": OLD, "gone": OLD})
    with both[down].unreachable():
        message = publish(both, "green", {"shop": NEW, "new": NEW}, take_over=["shop.example.com"], fails=True)
        publish(both, "blue", {"shop": OLD}, fails=True)
    assert f"and the {('primary', 'secondary')[down]} is not. Cannot reach" in message
    assert answers(both[1 - down], "shop", "gone", "new") == {"shop": NEW, "new": NEW}

    both[0].reset_counts()
    assert publish(both, "red", {"red": OLD}, strict=True)["warnings"] == []
    assert both[0].counts()["writes"] == 1
    assert not publish(both, "blue", {"shop": OLD})["changed"]
    for firewall in both:
        assert answers(firewall, "shop", "gone", "new", "red") == {"shop": NEW, "new": NEW, "red": OLD}
        assert not has_backlog(firewall)


def test_changes_survive_a_save_on_the_returning_primary(both):
    primary, secondary = both
    pair_up(*both)
    module(secondary, "unbound_overrides", [{"name": "own.example.com", "addresses": [NEW]}], allow_secondary=True)
    with primary.unreachable():
        publish(both, "green", {"new": NEW, "taken": NEW}, fails=True)
    by_hand = {"host": "taken", "domain": "example.com", "ip": OLD}
    primary.configure(lambda tree: tree["unbound"].update(hosts=[by_hand]))
    secondary.settle()
    assert answers(secondary, "new") == {}
    publish(both, "red", {})
    for firewall in both:
        assert answers(firewall, "own", "new", "taken") == {"own": NEW, "new": NEW, "taken": OLD}


def test_what_cannot_be_carried_is_said_before_the_write(both):
    primary, secondary = both
    pair_up(*both, enablesync="")
    pair = {"secondary_url": secondary.url, "secondary_password": secondary.password}
    backends = [{"name": "stats", "advanced": "stats auth admin:hidden"}]
    with primary.unreachable():
        module(primary, "haproxy_backends", backends, owner="green", fails=True, **pair)
    message = publish(both, "red", {"red": OLD}, strict=True, fails=True)
    assert "will undo on the secondary" in message and "stats. Run a sync for each of its owners: green." in message
    assert not primary.counts()["writes"]
    assert module(primary, "haproxy_backends", backends, owner="green", **pair)["changed"]
    assert publish(both, "red", {"red": OLD}, strict=True)["warnings"] == []


def test_routes_and_peers_reach_the_secondary_while_the_primary_is_down(any_firewall, second_firewall, http_backend):
    both = primary, secondary = any_firewall, second_firewall
    http_backend("ingress", "192.0.2.50", 80)
    pair_up(*both, enablesync="")
    private = ingress("private", "admin.apps.example.com", annotations={f"{PROXY}enabled": "false"})
    objects = [*OBJECTS, ingress("wide", "*.apps.example.com"), private, node("late", "192.0.2.19")]
    with primary.unreachable():
        assert "the primary is not" in sync_pair(*both, objects, fails=True)
    wait_for(lambda: "192.0.2.19" in secondary.bgp_neighbors())

    publish(both, "red", {"red": OLD})
    for firewall in both:
        assert routed(firewall, "www.apps.example.com") == (200, "ingress")
        assert routed(firewall, "admin.apps.example.com")[0] != 200
    assert set(sync_pair(*both, objects)["services"]) == {"frr"}


def test_a_primary_that_goes_down_half_way_is_owed_the_change(both):
    primary, secondary = both
    pair_up(*both, dns=False)
    with contextlib.ExitStack() as outage:
        secondary.before_request(2, lambda: outage.enter_context(primary.unreachable()))
        assert publish(both, "green", {"new": NEW}, fails=True).startswith("The secondary is in step")
        with secondary.unreachable():
            assert publish(both, "green", {}, fails=True).startswith("Neither node is in step")
    publish(both, "red", {})
    assert answers(primary, "new") == {"new": NEW}


@pytest.mark.parametrize("times", [1, 2, 4])
def test_a_write_that_a_queued_sync_has_saved_over_is_made_again(both, times):
    """The test plays that sync, as a real one would come at a moment of its own."""
    _primary, secondary = both
    before = secondary.config_xml()
    # The first write takes three requests, and each look that writes two.
    for look in range(times):
        secondary.before_request(4 + 2 * look, lambda: secondary.load(before, apply=False))
    result = publish(both, "prod", {"app": OLD})
    assert result["secondary"]["counts"]["added"] == 1 + times
    assert "<host>app</host>" in secondary.config_xml()
    assert any("may be gone once more" in warning for warning in result["warnings"]) == (times == 4)


def test_the_plan_says_when_the_sync_restarts_the_masters_resolver(both):
    primary, secondary = both

    def restarts(names, **options):
        warnings = publish(both, "prod", names, **options)["warnings"]
        return any("pfSense's sync will restart its Unbound" in warning for warning in warnings)

    pair_up(*both)
    assert not restarts({"app": OLD}, check=True)
    primary.set_carp("BACKUP")
    secondary.set_carp("MASTER")
    assert restarts({"app": OLD}, check=True) and restarts({"app": OLD}, check=True, secondary_url=None)
    assert restarts({"app": OLD}) and not restarts({"app": OLD})
    assert secondary.counts()["unbound_restarts"] == 1

    primary.sync_to(secondary, ["virtualip"])
    assert not restarts({"app": NEW}) and not secondary.counts()["unbound_restarts"]
    alias = {"mode": "ipalias", "interface": "lan", "uniqid": "1", "subnet": "192.0.2.4", "subnet_bits": "24"}
    secondary.configure(lambda tree: tree["virtualip"]["vip"].append(alias))
    assert restarts({"app": OLD}) and secondary.counts()["unbound_restarts"] == 1
