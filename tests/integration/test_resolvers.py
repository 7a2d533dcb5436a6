"""Host overrides against real Unbound and dnsmasq."""

import base64
import itertools
import random
from pathlib import Path

import pytest

from tests.driving import changes, module, skips, sync
from tests.integration import faulty_relay
from tests.integration.traffic import Traffic, ask_once
from tests.lab import wait_for
from tests.manifests import ingress

RESOLVERS = ("unbound", "dnsmasq")


def use(firewall, resolver):
    if resolver == "dnsmasq":
        firewall.configure(lambda tree: tree["unbound"].pop("enable"))
        firewall.configure(lambda tree: tree.update(dnsmasq={"enable": ""}))


def publish(firewall, names, resolver="unbound", **options):
    config = [{"name": name, "addresses": addresses} for name, addresses in names.items()]
    return module(firewall, f"{resolver}_overrides", config, state="overridden", allow_mass_delete=True, **options)


def disturbances(firewall):
    counts = firewall.counts()
    return {name: counts[name] for name in ("unbound_restarts", "unbound_reloads", "dnsmasq_restarts") if counts[name]}


def set_custom_options(firewall, text):
    firewall.configure(lambda tree: tree["unbound"].update(custom_options=base64.b64encode(text.encode()).decode()))


def custom_options(firewall):
    return base64.b64decode(firewall.config()["unbound"]["custom_options"]).decode()


@pytest.mark.parametrize("resolver", RESOLVERS)
def test_records_come_change_and_go_in_the_running_resolver(any_firewall, resolver):
    firewall, name = any_firewall, f"{resolver}_overrides"
    use(firewall, resolver)
    entry = {"name": "app.example.com", "addresses": ["192.0.2.20", "2001:db8::20"], "aliases": ["www.example.com"]}
    module(firewall, name, [entry])
    assert firewall.resolve("app.example.com") == firewall.resolve("www.example.com") == ["192.0.2.20"]
    assert firewall.resolve("app.example.com", "AAAA") == ["2001:db8::20"]
    assert firewall.resolve("20.2.0.192.in-addr.arpa", "PTR") == ["app.example.com."]
    assert not module(firewall, name, [entry])["changed"]

    module(firewall, name, [{"name": "app.example.com", "addresses": ["192.0.2.21"]}])
    assert firewall.resolve("app.example.com") == firewall.resolve("www.example.com") == ["192.0.2.21"]
    assert firewall.resolve("app.example.com", "AAAA") == firewall.resolve("20.2.0.192.in-addr.arpa", "PTR") == []

    module(firewall, name, [{"name": "app.example.com"}], state="deleted")
    assert firewall.resolve("app.example.com") == firewall.resolve("www.example.com") == []
    assert firewall.counts()["writes"] == 3
    assert not disturbances(firewall)


@pytest.mark.parametrize("resolver", RESOLVERS)
def test_a_hundred_syncs_under_load_lose_no_query(firewall, resolver):
    use(firewall, resolver)
    chance, steady = random.Random(3), {f"steady{n}.example.com": [f"192.0.2.{100 + n}"] for n in range(5)}
    publish(firewall, steady, resolver)
    names = itertools.cycle([*steady, "moving.example.com"])
    with Traffic(lambda: (name := next(names), ask_once(firewall, name)), rate=200) as traffic:
        for turn in range(100):
            others = {f"n{n}.example.com": [f"198.51.100.{chance.randint(1, 3)}"] for n in chance.sample(range(6), 3)}
            publish(firewall, {**steady, **others, "moving.example.com": [f"203.0.113.{100 + turn}"]}, resolver)
    assert len(traffic.seen) > 200
    assert [seen for seen in traffic.seen if isinstance(seen, str)] == []
    assert {seen for seen in traffic.seen if seen[0] in steady} == {(name, found[0]) for name, found in steady.items()}
    assert firewall.counts()["writes"] == 101
    assert not disturbances(firewall)


@pytest.mark.parametrize(("resolver", "seed"), [("unbound", 1), ("unbound", 2), ("dnsmasq", 3)])
def test_a_restarted_resolver_answers_as_the_live_one_did(firewall, resolver, seed):
    use(firewall, resolver)
    manual = {"host": "nas", "domain": "apps.example.com", "ip": "192.0.2.21", "descr": "by hand"}
    firewall.configure(lambda tree: tree[resolver].update(hosts=[manual]))
    hosts = ["example.com", "a.example.com", "z.example.com", "apps.example.com", "a.apps.example.com"]
    hosts += ["z.apps.example.com", "b.a.apps.example.com", "m.home.arpa", "z.home.arpa", "a.example.org"]
    wildcards = ["*.apps.example.com", "*.a.apps.example.com", "*.m.home.arpa"] if resolver == "unbound" else []
    addresses = ["192.0.2.20", "192.0.2.21", "192.0.2.22", "2001:db8::20"]
    probed = [*hosts, "nas.apps.example.com", *(name.replace("*", "other") for name in wildcards)]
    questions = [(name, kind) for name in probed for kind in ("A", "AAAA")]
    questions += [(f"{number}.2.0.192.in-addr.arpa", "PTR") for number in (20, 21, 22)]
    chance, names = random.Random(seed), {}
    for _round in range(6):
        for _step in range(4):
            for name in chance.sample(hosts + wildcards, 4):
                names[name] = chance.sample(addresses, chance.randint(0, 2))
            result = publish(firewall, {name: found for name, found in names.items() if found}, resolver)
            assert not [warning for warning in result["warnings"] if "otherwise" in warning]
        live = {question: firewall.resolve(*question) for question in questions}
        assert live["nas.apps.example.com", "A"] == ["192.0.2.21"]
        firewall.restart(resolver)
        assert {question: firewall.resolve(*question) for question in questions} == live


def record_the_slow_command(firewall, then=""):
    """It no longer reaches Unbound, unless `then` passes it on."""
    program = "/usr/local/sbin/unbound-control"
    firewall.run(["mv", program, f"{program}.real"], check=True)
    firewall.write(program, f'#!/bin/sh\necho "$3" >>/tmp/commands\ntee -a /tmp/commands {then or ">/dev/null"}\n')
    firewall.run(["chmod", "755", program], check=True)


def relay_the_control_port(firewall, trouble, which):
    firewall.write("/tmp/relay.py", Path(faulty_relay.__file__).read_text())
    firewall.run(["setsid", "--fork", "python3", "/tmp/relay.py", trouble, which], check=True)
    wait_for(lambda: firewall.exists("/tmp/relay.ready"))
    settings = firewall.read("/var/unbound/remotecontrol.conf")
    firewall.write("/var/unbound/remotecontrol.conf", settings.replace("port: 953", f"port: {faulty_relay.PORT}"))


def test_a_changed_address_is_swapped_without_the_slow_command(any_firewall):
    publish(any_firewall, {"app.example.com": ["192.0.2.20"]})
    record_the_slow_command(any_firewall)
    publish(any_firewall, {"app.example.com": ["192.0.2.21"]})
    assert any_firewall.resolve("app.example.com") == ["192.0.2.21"]
    assert "app.example.com" not in any_firewall.read("/tmp/commands").partition("local_datas_remove")[2]


@pytest.mark.parametrize("which", ["first", "second"])
def test_a_swap_adds_after_it_removes_whichever_connection_is_slower(firewall, which):
    publish(firewall, {"a.example.com": ["192.0.2.20"]})
    record_the_slow_command(firewall)
    relay_the_control_port(firewall, "slow", which)
    publish(firewall, {"a.example.com": ["192.0.2.21"]})
    assert firewall.resolve("a.example.com") == ["192.0.2.21"]


@pytest.mark.parametrize("which", ["first", "second"])
def test_a_swap_that_is_cut_off_is_made_good_before_the_next(firewall, which):
    names = ("a.example.com", "b.example.com")
    publish(firewall, {name: ["192.0.2.20"] for name in names})
    record_the_slow_command(firewall, then='| "$0.real" "$@"')
    relay_the_control_port(firewall, "cut", which)
    publish(firewall, {name: ["192.0.2.21"] for name in names})
    assert [firewall.resolve(name) for name in names] == [["192.0.2.21"]] * 2
    at_once = "local_datas_remove\na.example.com.\nlocal_datas\na.example.com. A 192.0.2.21\nlocal_datas\n"
    assert at_once in firewall.read("/tmp/commands")


def test_two_hundred_hosts_take_one_revision(firewall):
    publish(firewall, {f"h{n}.example.com": [f"198.51.100.{n}"] for n in range(1, 201)})
    assert [firewall.resolve(f"h{n}.example.com") for n in range(1, 201)] == [
        [f"198.51.100.{n}"] for n in range(1, 201)
    ]
    assert firewall.counts() == {"requests": 2, "writes": 1}


def test_more_names_than_php_has_memory_for_are_refused_beforehand(firewall):
    names = {f"h{number}.example.com": ["192.0.2.20"] for number in range(25_000)}
    assert "PHP's memory on the firewall, whose limit is 128M" in publish(firewall, names, fails=True)
    assert firewall.counts() == {"requests": 1}


def control(firewall, *arguments):
    firewall.run(["/usr/local/sbin/unbound-control", "-c", "/var/unbound/unbound.conf", *arguments], check=True)


@pytest.mark.parametrize(
    "damage",
    [
        ["local_data_remove", "app.example.com"],
        ["local_data", "app.example.com. A 203.0.113.9"],
        ["local_data", "app.example.com. AAAA 2001:db8::9"],
        ["local_zone_remove", "apps.example.com"],
    ],
)
def test_drift_in_unbound_is_healed_without_a_write(firewall, damage):
    names = {"app.example.com": ["192.0.2.20"], "*.apps.example.com": ["192.0.2.21"]}
    publish(firewall, names)
    control(firewall, *damage)
    firewall.reset_counts()
    predicted, result = publish(firewall, names, check=True), publish(firewall, names)
    assert (result["changed"], result["saved"], firewall.counts()["writes"]) == (True, False, 0)
    assert predicted["services"] == result["services"]
    assert (
        firewall.counts()["unbound_reloads"] == (result["services"]["unbound"] == "reloaded") == ("zone" in damage[0])
    )
    assert (firewall.resolve("app.example.com"), firewall.resolve("app.example.com", "AAAA")) == (["192.0.2.20"], [])
    assert firewall.resolve("x.apps.example.com") == ["192.0.2.21"]
    assert not publish(firewall, names)["changed"]


@pytest.mark.parametrize("resolver", RESOLVERS)
def test_a_saved_change_that_never_went_live_is_finished(firewall, resolver):
    use(firewall, resolver)
    publish(firewall, {"app.example.com": ["192.0.2.20"]}, resolver)
    firewall.configure(lambda tree: tree[resolver]["hosts"][0].update(ip="192.0.2.21"), apply=False, dirty=False)
    assert publish(firewall, {"app.example.com": ["192.0.2.21"]}, resolver)["changed"]
    assert firewall.resolve("app.example.com") == ["192.0.2.21"]
    assert firewall.counts()["writes"] == 0


@pytest.mark.parametrize("resolver", RESOLVERS)
def test_a_stopped_resolver_is_reported_and_left_stopped(firewall, resolver):
    use(firewall, resolver)
    firewall.stop(resolver)
    result = sync(firewall, [ingress("app")], dns_enabled=True)
    assert "is not running" in result["warnings"][0]
    assert not disturbances(firewall)
    assert not sync(firewall, [ingress("app")], dns_enabled=True)["changed"]
    firewall.restart(resolver)
    assert firewall.resolve("app.example.com") == ["192.0.2.50"]


def test_a_disabled_resolver_is_reported(firewall):
    firewall.configure(lambda tree: tree["unbound"].pop("enable"))
    assert "Unbound is disabled" in sync(firewall, [ingress("app")], dns_enabled=True)["warnings"][0]
    assert firewall.config()["unbound"]["hosts"][0]["host"] == "app"


def test_both_resolvers_are_served_on_request(firewall):
    firewall.configure(lambda tree: tree.update(dnsmasq={"enable": "", "port": "5353"}))
    sync(firewall, [ingress("app")], dns_enabled=True)
    assert firewall.resolve("app.example.com", port=5353) == []
    sync(firewall, [ingress("app")], dns_enabled=True, dns_resolver="both")
    assert firewall.resolve("app.example.com") == firewall.resolve("app.example.com", port=5353) == ["192.0.2.50"]
    assert not disturbances(firewall)


def test_names_that_unbound_cannot_take_are_skipped_and_the_rest_is_published(firewall):
    theirs = 'server:\nlocal-zone: "apps.example.com" redirect\nlocal-data: "apps.example.com A 192.0.2.9"\n'
    theirs += "server:include: /var/unbound/pfb_dnsbl.*conf"
    firewall.write("/var/unbound/pfb_dnsbl.conf", 'local-zone: "ads.example.net" redirect\n')
    set_custom_options(firewall, theirs)
    manual = {"host": "nas", "domain": "example.com", "ip": "192.0.2.8", "descr": "by hand"}
    firewall.configure(lambda tree: tree["unbound"].update(hosts=[manual], python_order="pre_validator"))
    before = firewall.config()["unbound"]
    names = [f"{'x' * 64}.example.com", "nas.example.com", "git.apps.example.com", "x.ads.example.net", "fw.home.arpa"]
    objects = [ingress("app", annotations={"dns.pfsense.org/hostname": ",".join(names)})]

    predicted, result = sync(firewall, objects, dns_enabled=True, check=True), sync(firewall, objects, dns_enabled=True)
    reasons = {skip["name"]: skip["reason"] for skip in result["skips"]}
    for name, words in zip(
        names, ["63", "without a pfkube marker", "redirect zone", "pfb_dnsbl", "own name"], strict=True
    ):
        assert words in reasons[name]
    assert (predicted["skips"], predicted["changes"]) == (result["skips"], result["changes"])
    after = firewall.config()["unbound"]
    assert {**after, "hosts": after["hosts"][:1]} == before
    assert not sync(firewall, objects, dns_enabled=True)["changed"]
    firewall.restart("unbound")
    assert [firewall.resolve(name) for name in ("app.example.com", *names[1:3])] == [
        ["192.0.2.50"],
        ["192.0.2.8"],
        ["192.0.2.9"],
    ]


def test_a_dhcp_name_is_not_taken_and_a_lease_keeps_its_reverse_record(firewall):
    lease = 'local-data: "printer.home.arpa IN A 192.0.2.20"\nlocal-data-ptr: "192.0.2.20 printer.home.arpa"\n'
    firewall.write("/var/unbound/dhcpleases_entries.conf", lease)
    firewall.restart("unbound")
    result = publish(firewall, {"printer.home.arpa": ["192.0.2.21"], "app.example.com": ["192.0.2.20"]})
    assert skips(result) == [("", "printer.home.arpa", "conflict")]
    publish(firewall, {})
    assert firewall.resolve("20.2.0.192.in-addr.arpa", "PTR") == ["printer.home.arpa."]
    assert firewall.resolve("printer.home.arpa") == ["192.0.2.20"]


def test_wildcards_live_in_their_own_block_and_reload_only_when_the_plan_says_so(any_firewall):
    firewall, theirs = any_firewall, '# caf\u00e9\r\nforward-zone:\n  name: "corp.example"\n  forward-addr: 192.0.2.53'
    set_custom_options(firewall, theirs)

    def run(*objects, reloads):
        firewall.reset_counts()
        predicted = sync(firewall, list(objects), dns_enabled=True, dns_wildcards=True, check=True)
        assert any("must reload" in warning for warning in predicted["warnings"]) == bool(reloads)
        result = sync(firewall, list(objects), dns_enabled=True, dns_wildcards=True)
        assert disturbances(firewall) == ({"unbound_reloads": 1} if reloads else {})
        return result

    git = ingress("git", "git.apps.example.com", addresses=["192.0.2.52"])
    run(ingress("all", "*.apps.example.com"), git, reloads=1)
    assert custom_options(firewall).startswith(theirs + "\n# BEGIN")
    assert firewall.resolve("a.b.apps.example.com") == firewall.resolve("apps.example.com") == ["192.0.2.50"]
    assert firewall.resolve("git.apps.example.com") == ["192.0.2.52"]

    moved = ingress("all", "*.apps.example.com", "wiki.apps.example.com", addresses=["192.0.2.51"])
    assert changes(run(moved, git, reloads=0)) == [("changed", "*.apps.example.com")]
    assert firewall.resolve("wiki.apps.example.com") == ["192.0.2.51"]

    run(git, reloads=0)
    assert custom_options(firewall) == theirs
    assert (firewall.resolve("wiki.apps.example.com"), firewall.resolve("git.apps.example.com")) == ([], ["192.0.2.52"])


def test_a_name_of_another_owner_below_a_wildcard_still_lets_unbound_start(firewall):
    publish(firewall, {"*.apps.example.com": ["192.0.2.20"]}, owner="blue")
    publish(firewall, {"git.apps.example.com": ["192.0.2.21"]}, owner="green")
    assert not publish(firewall, {"*.apps.example.com": ["192.0.2.20"]}, owner="blue")["changed"]
    firewall.restart("unbound")
    assert [firewall.resolve(f"{name}.apps.example.com") for name in ("git", "zoo")] == [["192.0.2.21"], ["192.0.2.20"]]


def test_a_config_that_unbound_rejects_is_not_saved(firewall):
    main = firewall.read("/var/unbound/unbound.conf")
    firewall.write("/var/unbound/unbound.conf", f"{main}\nno-such-option: yes\n")
    assert "no-such-option" in publish(firewall, {"app.example.com": ["192.0.2.20"]}, fails=True)
    assert firewall.counts()["writes"] == 0


def test_a_resolver_that_does_not_answer_the_firewall_is_changed_with_a_warning(firewall):
    set_custom_options(firewall, "server:\naccess-control: 127.0.0.1/32 refuse")
    publish(firewall, {"app.example.com": ["192.0.2.20"]})
    assert "not confirmed" in publish(firewall, {"app.example.com": ["192.0.2.21"]})["warnings"][0]
    assert firewall.resolve("app.example.com") == ["192.0.2.21"]
    assert not publish(firewall, {"app.example.com": ["192.0.2.21"]})["changed"]


@pytest.mark.parametrize("resolver", RESOLVERS)
def test_odd_names_of_one_object_cost_the_others_nothing(firewall, resolver):
    use(firewall, resolver)
    firewall.write("/var/unbound/theirs.conf", 'local-data: "old.apps.example.com A 192.0.2.9"\n')
    set_custom_options(firewall, "server:include: /var/unbound/theirs.conf")
    names = [
        "app.localhost",
        "x.in-addr.arpa",
        "*.in-addr.arpa",
        "*.apps.example.com",
        "good",
        "*." + "a23456789." * 24 + "example",
    ]
    crowd = ",".join(f"2001:db8::{number:x}" for number in range(1, 301))
    objects = [
        ingress("good"),
        ingress("odd", addresses=["192.0.2.51"], annotations={"dns.pfsense.org/hostname": ",".join(names)}),
        ingress("crowd", annotations={"dns.pfsense.org/target": crowd}),
    ]
    for changed in (True, False):
        assert sync(firewall, objects, dns_enabled=True, dns_wildcards=True)["saved"] == changed
    firewall.reset_counts()
    sync(firewall, objects, dns_enabled=True, dns_wildcards=True)
    assert set(firewall.counts()) == {"requests"}
    assert firewall.resolve("good.example.com") == ["192.0.2.50"]


def test_dnsmasq_gives_no_short_name_to_a_clusters_host(firewall):
    use(firewall, "dnsmasq")
    manual = {"host": "nas", "domain": "home.arpa", "ip": "192.0.2.9"}
    firewall.configure(lambda tree: tree["dnsmasq"].update(hosts=[manual]))
    sync(firewall, [ingress("app", "nas.shop.example.com", "fw.example.com", "nas", "fw")], dns_enabled=True)
    assert [firewall.resolve(name) for name in ("nas", "fw", "fw.example.com")] == [
        ["192.0.2.9"],
        [firewall.address],
        ["192.0.2.50"],
    ]


def test_a_view_is_neither_drift_nor_a_conflict(firewall):
    view = (
        'view:\nname: "vpn"\nlocal-zone: "example.com." always_nxdomain\nlocal-data: "app.example.com. A 198.51.100.9"'
    )
    sync(firewall, [ingress("app")], dns_enabled=True)
    set_custom_options(firewall, view)
    assert not sync(firewall, [ingress("app")], dns_enabled=True)["changed"]
    sync(firewall, [ingress("app", addresses=["192.0.2.51"])], dns_enabled=True)
    assert firewall.resolve("app.example.com") == ["192.0.2.51"]


def test_a_one_label_domain_of_type_redirect(firewall):
    firewall.configure(
        lambda tree: (
            tree["system"].update(domain="lan"),
            tree["unbound"].update(system_domain_local_zone_type="redirect"),
        )
    )
    result = sync(firewall, [ingress("app", "app.lan", "a.b.lan")], dns_enabled=True)
    assert (firewall.resolve("app.lan"), skips(result)) == (
        ["192.0.2.50"],
        [("Ingress/shop/app", "a.b.lan", "conflict")],
    )
