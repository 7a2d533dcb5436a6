"""Virtual IPs and pass rules on the stand-in firewall."""

import json

from tests.driving import module

ALIAS = {"address": "192.0.2.100", "interface": "lan"}
CARP = {"address": "192.0.2.101", "interface": "lan", "mode": "carp", "password": "hunter2"}


def vips_up(firewall):
    devices = json.loads(firewall.run(["ip", "-json", "address"]).stdout)
    found = {f"{held['local']}/{held['prefixlen']}" for device in devices for held in device["addr_info"]}
    return {address for address in found if address.startswith(("192.0.2.10", "2001:db8::10"))}


def test_addresses_come_change_and_go(any_firewall):
    firewall, config = any_firewall, [ALIAS, CARP, {**ALIAS, "address": "2001:DB8::100"}]
    module(firewall, "virtual_ips", config)
    config.append({"address": "192.0.2.102", "interface": CARP["address"]})
    module(firewall, "virtual_ips", config)
    assert vips_up(firewall) == {"192.0.2.100/24", "192.0.2.101/24", "192.0.2.102/24", "2001:db8::100/64"}
    assert not module(firewall, "virtual_ips", config, state="overridden")["changed"]
    assert (firewall.counts()["writes"], firewall.counts()["filter_reloads"]) == (2, 2)

    narrower = [{**ALIAS, "prefix_length": 32}]
    result = module(firewall, "virtual_ips", narrower, state="overridden")
    assert "goes down for a moment" in result["warnings"][0]
    assert vips_up(firewall) == {"192.0.2.100/32"}


def test_a_failure_is_undone_and_an_interrupted_run_is_finished(firewall):
    module(firewall, "virtual_ips", [ALIAS])
    firewall.fault("vip_stays_down")
    message = module(firewall, "virtual_ips", [CARP], state="overridden", verify_timeout=1, fails=True)
    assert "192.0.2.101 did not come up" in message and "previous config is restored" in message
    assert vips_up(firewall) == {"192.0.2.100/24"}

    firewall.fault("die_after_write")
    module(firewall, "virtual_ips", [CARP], state="overridden")
    assert vips_up(firewall) == {"192.0.2.101/24"}


def test_a_lost_address_returns_unless_carp_is_switched_off(firewall):
    module(firewall, "virtual_ips", [ALIAS, CARP])
    firewall.php("array_map('interface_vip_bring_down', $config['virtualip']['vip']); enable_carp(false);")
    result = module(firewall, "virtual_ips", [ALIAS, CARP])
    assert result["changed"] and not result["saved"]
    assert vips_up(firewall) == {"192.0.2.100/24"}


def test_unapplied_rule_edits_do_not_go_live_unasked(firewall):
    firewall.configure(lambda tree: tree["filter"]["rule"][0].update(type="block"), apply=False)
    assert "saved in the GUI and not applied" in module(firewall, "virtual_ips", [ALIAS], fails=True)
    assert "saved in the GUI and not applied" in module(firewall, "firewall_rules", [rule("a")], fails=True)


def rule(name, **options):
    return {"name": name, "interface": "lan", "destination_address": "192.0.2.100", **options}


def test_other_rules_their_order_and_separators_stay(any_firewall):
    firewall = any_firewall
    module(firewall, "firewall_rules", [rule("a"), rule("b"), rule("c")])

    def arrange(tree):
        first, a, b, c = tree["filter"]["rule"]
        wan = {**first, "interface": "wan", "tracker": "2", "descr": "a", "unknown": {"kept": "yes"}}
        floating = {**first, "floating": "yes", "tracker": "3", "descr": "Büro & <co>"}
        tree["filter"]["rule"] = [floating, a, wan, first, b, c, {**first, "tracker": "4"}]
        lan = {f"sep{n}": {"row": [f"fr{row}"], "text": f"Büro {n}", "if": "lan"} for n, row in enumerate((0, 1, 4, 5))}
        tree["filter"]["separator"] = {"lan": lan, "wan": {"sep0": {"row": ["fr0"], "text": "w"}}, "opt1": ""}

    firewall.configure(arrange)
    before = firewall.config()["filter"]
    floating, _a, wan, first, b, c, last = before["rule"]
    config = [rule("b", destination_port=443), rule("c", interface="wan"), rule("d")]
    module(firewall, "firewall_rules", config, state="overridden", take_over=["a"])
    assert not module(firewall, "firewall_rules", config, state="overridden")["changed"]
    assert (firewall.counts()["writes"], firewall.counts()["filter_reloads"]) == (1, 1)

    after = firewall.config()["filter"]
    b["destination"]["port"], c["interface"] = "443", "wan"
    assert after["rule"][:-1] == [floating, wan, first, b, last, c]
    assert len({found["tracker"] for found in after["rule"]}) == 7
    for separator, row in zip(before["separator"]["lan"].values(), (0, 0, 2, 3), strict=True):
        separator["row"] = [f"fr{row}"]
    assert after["separator"] == before["separator"]
