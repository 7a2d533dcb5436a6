"""The addresses of LoadBalancer Services on an HA pair, whatever pfSense copies and whichever node is down."""

import time
from dataclasses import replace

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._pfsense.balancer.holdings import holdings
from ansible_collections.pfkube.edge.plugins.module_utils._pfsense.catalog import CATALOG
from ansible_collections.pfkube.edge.plugins.module_utils._planner.versions import differences, portable_services
from ansible_collections.pfkube.edge.plugins.module_utils._schema.draft import Draft
from lxml import etree

from tests import driving
from tests.balanced import LAN, addresses, balancer, node, serve
from tests.secured import issue, publish, secret, secured
from tests.unit.run.paired_files import SECTIONS, Pair

POOL = {**LAN, "pass_rule": True}
ONLY_VIPS, ALL = ("virtualip",), tuple(SECTIONS)
A, B, C = "192.0.2.200", "192.0.2.201", "192.0.2.202"


def named(name, *ports, notes=None, **spec):
    notes = {"dns.pfsense.org/hostname": f"{name}.example.com", **(notes or {})}
    return balancer(name, *(ports or (8080, "7000/UDP")), notes=notes, **spec)


@pytest.fixture
def run(backup, monkeypatch):
    """Returns the whole result, also of a run that fails."""

    def checked(result, fails):
        assert bool(result.get("failed")) == fails, result
        return result

    monkeypatch.setattr(driving, "_checked", checked)
    settings = {"dns_enabled": True, "dns_domains": ["example.com"], "haproxy_enable": True, "verify_timeout": 1}

    def run(*services, pools=(POOL,), **options):
        return serve(backup, [node(21), *services], pools, **settings, **options)

    return run


def skipped(result, words):
    return {skip["source"].rpartition("/")[2] for skip in result["skips"] if words in skip["reason"]}


def config(firewall):
    return Draft(firewall.read([], ""))


def served(firewall, owner="prod"):
    found = holdings(config(firewall), owner).items()
    return {
        source.rpartition("/")[2]: " ".join({one[0] for one in held.sockets}) for source, held in found if held.sockets
    }


def unequal(pair):
    found = differences(*map(config, pair.nodes), CATALOG, portable_services(CATALOG), 0)
    return [change.label for change in found]


@pytest.mark.parametrize("copied", [("rules",), ("aliases",), ("nat", "haproxy"), ("aliases", "nat")], ids="+".join)
def test_one_run_makes_both_alike_whatever_is_copied(backup, monkeypatch, run, copied):
    pair = Pair(backup, monkeypatch, (*ONLY_VIPS, *copied))
    first = named("a", notes={"share": "one"})
    # These need no new virtual IP, but a new alias.
    joining = named("b", "7001/UDP", notes={"share": "one"}, loadBalancerSourceRanges=["198.51.100.0/24"])
    for step, services in enumerate(([first], [first, joining], [first], [named("c")])):
        preview = run(*services, strict=True, check=True)
        # Check mode finds an alias still in use on the secondary, if pfSense's sync is what frees it.
        frees_alias = step == 2 and "aliases" not in copied
        assert run(*services, strict=True)["diff"] == preview["diff"] or frees_alias
        assert unequal(pair) == []
        assert not run(*services, strict=True)["changed"]


def test_a_run_waits_for_a_virtual_ip_only_until_it_has_come_or_gone(backup, monkeypatch, run):
    pair, pauses = Pair(backup, monkeypatch), []
    monkeypatch.setattr(time, "sleep", pauses.append)
    run(named("a"))
    assert not pauses
    pair.primary.after_save = lambda: None
    monkeypatch.setattr(time, "sleep", lambda seconds: pair.primary.request_sync())
    driving.module(backup, "virtual_ips", [{"address": C, "interface": "192.0.2.3"}], scope="own")
    driving.module(backup, "virtual_ips", [], scope="own", state="overridden")
    assert C not in pair.secondary.path.read_text()


def test_the_secondary_follows_the_primary_where_it_would_choose_otherwise(backup, monkeypatch, run):
    pair = Pair(backup, monkeypatch, ONLY_VIPS)
    mapping = f"<dhcpd><lan><staticmap><ipaddr>{A}</ipaddr></staticmap></lan></dhcpd>"
    pair.primary.replace("</pfsense>", f"{mapping}</pfsense>")
    home = {"name": "home", "interface": "wan", "addresses": ["wan"], "automatic": False}
    services = named("a"), named("b"), named("c", notes={"pool": "home"})
    result = run(*services, pools=[{**POOL, "addresses": [A, B]}, home])
    assert addresses(result) == {"a": B, "c": "203.0.113.1"}
    assert served(pair.secondary) == {"a": B, "c": "wan_ipv4"} and unequal(pair) == []


def test_the_secondarys_own_address_is_not_given_out(backup, monkeypatch, run):
    Pair(backup, monkeypatch)
    assert addresses(run(named("a"), pools=[{**POOL, "addresses": ["192.0.2.1-192.0.2.9"]}])) == {"a": "192.0.2.4"}


def test_no_address_is_given_that_pfsense_would_not_copy(backup, monkeypatch, run):
    pair = Pair(backup, monkeypatch, ())
    assert skipped(run(named("a")), "tick Virtual IPs") == {"a"}
    assert served(pair.primary) == served(pair.secondary) == {}


@pytest.mark.parametrize("copied", [ONLY_VIPS, ALL])
def test_new_addresses_wait_for_the_primary_and_other_changes_do_not(backup, monkeypatch, run, copied):
    pair = Pair(backup, monkeypatch, copied)
    run(named("a"), named("gone"))
    services = named("a", 8080, 8081, notes={"addresses": C}), named("new")
    with pair.primary.down():
        result = run(*services, strict=True, fails=True)
    assert result["msg"].startswith("The secondary is in step") and "load_balancers" not in result
    assert skipped(result, "only the primary gives out addresses") == {"a", "new"}
    assert served(pair.secondary) == {"a": A} and "tcp8081" in pair.secondary.path.read_text()
    assert "<host>new<" not in pair.secondary.path.read_text()

    wide = [{**POOL, "addresses": [f"{A}-192.0.2.209"]}]
    assert addresses(run(named("other"), owner="lab", pools=wide)) == {"other": C}
    assert addresses(run(*services, pools=wide)) == {"a": A, "new": "192.0.2.203"}
    assert unequal(pair) == []


@pytest.mark.parametrize("copied", [ONLY_VIPS, ALL])
def test_an_address_that_changed_hands_stays_so_after_each_node_was_down_in_turn(backup, monkeypatch, run, copied):
    pair = Pair(backup, monkeypatch, copied)
    run(named("a"))
    with pair.secondary.down():
        run(named("a", notes={"addresses": B}), fails=True)
        assert addresses(run(named("a"), named("b"), fails=True)) == {"a": B, "b": A}
    services = named("a", 8080, 8081, shown=[B]), named("b", shown=[A])
    with pair.primary.down():
        assert "load_balancers" not in run(*services, fails=True)
    assert addresses(run(*services)) == served(pair.secondary) == {"a": B, "b": A}
    assert unequal(pair) == [] and not run(*services)["changed"]


@pytest.mark.parametrize("pools", [[POOL], []], ids=["pool stays", "pool goes"])
@pytest.mark.parametrize("copied", [ONLY_VIPS, ALL])
def test_a_returning_secondary_loses_the_last_service_too(backup, monkeypatch, run, copied, pools):
    pair = Pair(backup, monkeypatch, copied)
    run(balancer("a", 8080, "7000/UDP"))
    with pair.secondary.down():
        assert "primary is in step" in run(pools=pools, allow_mass_delete=True, fails=True)["msg"]
    run(pools=pools)
    assert unequal(pair) == [] and A not in pair.secondary.path.read_text()


def test_a_returning_secondary_loses_the_last_certificate_and_pass_rule_too(backup, monkeypatch, run):
    monkeypatch.setitem(SECTIONS, "certs", "cert")
    pair = Pair(backup, monkeypatch, tuple(SECTIONS))
    publish(backup, secured("shop"), secret("shop", issue("shop.example.com")))
    assert "<prv>" in pair.secondary.path.read_text()
    plain = {"ingress_create_frontends": [], "ingress_frontends": ["lan-http"], "ingress_secret_namespaces": []}
    with pair.secondary.down():
        publish(backup, secured("shop"), **plain, fails=True)
    publish(backup, secured("shop"), **plain)
    assert unequal(pair) == [] and "<prv>" not in pair.secondary.path.read_text()


def test_a_stale_proxy_on_the_secondary_does_not_stand_for_a_running_haproxy(backup, monkeypatch, run):
    pair = Pair(backup, monkeypatch)
    run(balancer("a", 8080))
    with pair.secondary.down():
        run(allow_mass_delete=True, fails=True)
        config = etree.parse(backup)
        etree.strip_elements(config.find("installedpackages/haproxy"), "enable")
        config.write(backup)
    assert skipped(serve(backup, [node(21), balancer("b", 8080)], [POOL]), "HAProxy, which is disabled") == {"b"}


def test_no_status_is_due_while_the_master_lacks_the_address(backup, monkeypatch, run):
    pair = Pair(backup, monkeypatch)
    read = pair.primary.read
    pair.primary.read = lambda *given: replace(read(*given), facts={"carp": "BACKUP"})
    with pair.secondary.down():
        assert "load_balancers" not in run(named("a"), fails=True)
    assert addresses(run(named("a"))) == {"a": A}


def test_the_primarys_deletion_guard_counts_for_both(backup, monkeypatch, run):
    pair = Pair(backup, monkeypatch, ("virtualip", "aliases", "nat", "rules", "dnsforwarder"))
    pools = [{**POOL, "addresses": [f"{A}-192.0.2.220"]}]
    proxies = [balancer(f"p{number}", 8080) for number in range(5)]
    forwards = [balancer(f"f{number}", "7000/UDP") for number in range(5)]
    run(*proxies, *forwards, pools=pools)
    assert "would remove" in run(*proxies[2:], pools=pools, fails=True)["msg"]
    assert unequal(pair) == []
    run(*proxies[4:], *forwards, pools=pools)
    assert unequal(pair) == []


def test_neither_node_opens_what_is_meant_for_another_pool(backup, monkeypatch, run):
    pair = Pair(backup, monkeypatch, ONLY_VIPS)
    run(named("a", loadBalancerSourceRanges=["198.51.100.0/24"]))
    assert not run(named("a", 8080, "7000/UDP", 9090, notes={"pool": "inner"}))["changed"]
    assert unequal(pair) == []
