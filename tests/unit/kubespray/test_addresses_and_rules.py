"""What the modules virtual_ips and firewall_rules accept, keep and refuse, on a config file."""

import re

import pytest

from tests.driving import changes, module
from tests.inventories import VIP

ALIAS = {"address": VIP, "interface": "lan"}
CARP = {**ALIAS, "mode": "carp", "password": "hunter2"}
RULE = {"name": "api", "interface": "lan", "destination_address": VIP}


def insert(backup, before, xml):
    backup.write_text(backup.read_text().replace(before, xml + before, 1))


def test_free_vhids_avoid_the_operators_and_the_named_ones_and_are_kept(backup):
    theirs = "<mode>carp</mode><interface>lan</interface><vhid>1</vhid><subnet>192.0.2.99</subnet>"
    insert(backup, "<filter>", f"<virtualip><vip>{theirs}</vip></virtualip>")
    config = [CARP, {**CARP, "address": "192.0.2.101"}, {**CARP, "address": "192.0.2.102", "vhid": 2}]
    checked = module(backup, "virtual_ips", config, check=True)
    assert module(backup, "virtual_ips", config)["diff"] == checked["diff"]
    assert "hunter2" not in str(checked)
    ids = set(re.findall(r"<uniqid>([0-9a-f]{13})<", backup.read_text()))

    module(backup, "virtual_ips", [{**config[1], "advskew": 50}], state="overridden")
    (kept,) = module(backup, "virtual_ips", None, state="gathered")["gathered"]
    assert (kept["vhid"], kept["advskew"], kept["password"]) == (4, 50, "********")
    assert len(ids) == 3 and re.search(r"<uniqid>(\w+)<", backup.read_text())[1] in ids
    assert "has VHID 1" in module(backup, "virtual_ips", [{**CARP, "vhid": 1}], strict=True, fails=True)


@pytest.mark.parametrize(
    ("before", "xml", "user"),
    [
        ("<outbound>", f"<rule><descr>mail</descr><destination><address>{VIP}</address></destination></rule>", "mail"),
        ("</outbound>", f"<rule><target>{VIP}</target></rule>", "outbound NAT"),
        ("<filter>", "<ipsec><phase1><interface>_vip{id}</interface></phase1></ipsec>", "IPsec"),
        ("</virtualip>", "<vip><interface>_vip{id}</interface><subnet>192.0.2.7</subnet></vip>", "alias 192.0.2.7"),
    ],
)
def test_a_vip_in_use_stays(backup, before, xml, user):
    module(backup, "virtual_ips", [CARP])
    insert(backup, before, xml.format(id=re.search(r"<uniqid>(\w+)<", backup.read_text())[1]))
    result = module(backup, "virtual_ips", [], state="overridden")
    assert not result["changed"] and user in result["skips"][0]["reason"]


def test_a_vip_stays_for_a_frontend_or_a_gateway(backup):
    module(backup, "virtual_ips", [ALIAS, {"address": "198.51.100.2", "interface": "wan", "prefix_length": 24}])
    module(backup, "haproxy_frontends", [{"name": "web", "listen": [{"address": VIP, "port": 80}]}], owner="other")
    gateway = "<name>far</name><interface>wan</interface><gateway>198.51.100.1</gateway>"
    insert(backup, "<filter>", f"<gateways><gateway_item>{gateway}</gateway_item></gateways>")
    reasons = str(module(backup, "virtual_ips", [], state="overridden")["skips"])
    assert "the frontend web" in reasons and "the gateway far" in reasons


@pytest.mark.parametrize(
    ("kind", "entry", "words"),
    [
        ("virtual_ips", {**ALIAS, "address": "192.0.2.255"}, "broadcast"),
        ("virtual_ips", {**ALIAS, "address": "192.0.2.1"}, "address of the interface lan"),
        ("virtual_ips", {**ALIAS, "prefix_length": 64}, "32 at most"),
        ("virtual_ips", {**ALIAS, "vhid": 3}, "option of CARP"),
        ("virtual_ips", {**ALIAS, "interface": "192.0.2.99"}, "no CARP address"),
        ("virtual_ips", {**ALIAS, "mode": "carp"}, "needs a password"),
        ("virtual_ips", {**CARP, "password": "hunter2 b"}, "without spaces"),
        ("virtual_ips", {**CARP, "interface": "lo0"}, "real interface"),
        ("virtual_ips", {**CARP, "address": "2001:db8:1::5", "interface": "wan"}, "same family"),
        ("firewall_rules", {"name": "api", "interface": "lan"}, "destination_address is missing"),
        ("firewall_rules", {**RULE, "source_address": "office"}, "not an address alias"),
        ("firewall_rules", {**RULE, "source_address": "2001:db8::/64"}, "one family"),
        ("firewall_rules", {**RULE, "destination_port": "9-1"}, "backwards"),
        ("firewall_rules", {**RULE, "destination_port": "web"}, "not a port alias"),
        ("firewall_rules", {**RULE, "destination_port": 1, "protocol": "icmp"}, "no ports"),
        ("firewall_rules", {**RULE, "description": "a\\b"}, "backslash"),
        ("firewall_rules", {**RULE, "action": "block"}, "use one of pass"),
    ],
)
def test_bad_entries_are_explained(backup, kind, entry, words):
    before = backup.read_text()
    message = module(backup, kind, [entry], strict=True, fails=True)
    assert words in message and "hunter2" not in message
    assert backup.read_text() == before


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("LAN net", "<network>lan</network>"),
        ("wan address", "<network>wanip</network>"),
        ("self", "<network>(self)</network>"),
        ("not office", "<address>office</address><not></not>"),
        ("198.51.100.7/32", "<address>198.51.100.7</address>"),
    ],
)
def test_each_form_of_address_is_stored_as_the_gui_does_and_read_back(backup, written, stored):
    insert(backup, "</aliases>", "<alias><name>office</name><type>network</type></alias>")
    config = [{**RULE, "source_address": written, "destination_port": "80:81", "log": True, "description": "Büro"}]
    module(backup, "firewall_rules", config)
    assert f"<source>{stored}</source>" in re.sub(r"[\t\n]", "", backup.read_text().partition("</rule>")[2])
    read_back = module(backup, "firewall_rules", None, state="gathered")["gathered"]
    for again in (config, read_back):
        assert not module(backup, "firewall_rules", again, state="overridden")["changed"]


def test_a_rule_turned_into_a_block_passes_again(backup):
    module(backup, "firewall_rules", [RULE])
    made = backup.read_text()
    backup.write_text("<type>block</type>".join(made.rsplit("<type>pass</type>", 1)))
    assert changes(module(backup, "firewall_rules", [RULE], state="replaced")) == [("changed", "api")]
    assert backup.read_text() == made
