"""The modules port_forwards and aliases, on a config.xml."""

import re

import pytest
from lxml import etree

from tests.driving import changes, module

NODES = {"name": "nodes", "members": ["192.0.2.22", "192.0.2.21"]}
GAME = {
    "name": "game",
    "interface": "wan",
    "protocol": "udp",
    "destination_address": "wan address",
    "destination_port": "27015",
    "target": "192.0.2.21",
}
THEIRS = (
    "<rule><interface>wan</interface><protocol>tcp/udp</protocol><source><any></any></source><descr>Cameras</descr>"
    "<destination><network>wanip</network><port>5000-5010</port></destination><target>192.0.2.9</target></rule>"
)


def add_xml(backup, xml):
    backup.write_text(backup.read_text().replace("<unbound>", f"{xml}<unbound>"))


def found(backup, path):
    return etree.parse(backup).xpath(f"/pfsense/{path}/text()")


def test_members_take_the_guis_form_and_keep_its_notes(backup):
    config = [NODES, {"name": "office", "type": "network", "members": ["198.51.100.7", "203.0.113.9/25"]}]
    config.append({"name": "games", "type": "port", "members": ["27015-27020", 9987]})
    module(backup, "aliases", config)
    assert found(backup, "aliases/alias/address") == [
        "192.0.2.21 192.0.2.22",
        "198.51.100.7/32 203.0.113.0/25",
        "27015:27020 9987",
    ]
    backup.write_text(backup.read_text().replace("192.0.2.22</address>", "192.0.2.22</address><detail>a||b</detail>"))
    assert not module(backup, "aliases", config, state="overridden")["changed"]
    module(backup, "aliases", [{"name": "nodes", "members": ["192.0.2.20", "192.0.2.22"]}])
    assert found(backup, "aliases/alias/detail") == ["||b"]


@pytest.mark.parametrize(
    ("alias", "said"),
    [
        ({"name": "k8s-nodes"}, "up to 31 letters"),
        ({"name": "LAN"}, "the name of the interface lan"),
        ({"name": "a", "members": ["192.0.2.0/24"]}, "is a network; set type to network"),
        ({"name": "a", "members": ["192.0.2.300"]}, "is not a network"),
        ({"name": "a", "members": ["others"]}, "'others' is not an address alias"),
        ({"name": "a", "type": "port", "members": ["192.0.2.1"]}, "is not a port"),
        ({"name": "a", "type": "port"}, "pf cannot load an empty list of ports"),
    ],
)
def test_an_alias_that_pf_would_not_load_is_refused(backup, alias, said):
    assert said in module(backup, "aliases", [alias], fails=True)


def test_a_network_of_all_addresses_is_stored_as_pfsense_can_hold_it(backup):
    everybody = {"name": "everybody", "type": "network", "members": ["0.0.0.0/0", "::/0"]}
    forward = {**GAME, "source_address": "::/0", "target": "2001:db8::21"}
    config = [{"aliases": [everybody], "port_forwards": [forward]}]
    module(backup, "transaction", config)
    assert sorted(found(backup, "aliases/alias/address")[0].split()) == ["0.0.0.0/1", "128.0.0.0/1", "8000::/1", "::/1"]
    assert found(backup, "nat/rule/source/address") == ["0::/0"]
    assert not module(backup, "transaction", config)["changed"]


def test_an_alias_stays_while_a_forward_uses_it(backup):
    module(backup, "transaction", [{"aliases": [NODES], "port_forwards": [{**GAME, "target": "nodes"}]}])
    result = module(backup, "aliases", [], state="overridden")
    assert not result["changed"] and "the port forward" in result["skips"][0]["reason"]
    gone = module(backup, "transaction", [{"aliases": [], "port_forwards": []}], state="overridden")
    assert changes(gone) == [("removed", "game"), ("removed", "nodes")]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"target": "nodes"}, "'nodes' is not an address alias"),
        ({"target": "2001:db8::21", "destination_address": "203.0.113.5"}, "not all of one family"),
        ({"destination_port": "53"}, "UDP port 53 of the firewall's DNS Resolver"),
        ({"destination_port": "100-200", "destination_address": "any"}, "UDP port 123 of the firewall's time server"),
        ({"destination_port": "1000-2000", "target_port": 65000}, "past 65535"),
    ],
)
def test_a_forward_that_cannot_work_is_refused(backup, options, said):
    assert said in module(backup, "port_forwards", [{**GAME, **options}], fails=True)


def test_a_forward_that_another_would_hide_is_a_conflict(backup):
    add_xml(backup, f"<nat>{THEIRS}</nat>")
    module(backup, "port_forwards", [GAME], owner="test")
    config = [
        {**GAME, "name": "camera", "destination_port": "5005", "destination_address": "203.0.113.1"},
        {**GAME, "name": "twin"},
        {**GAME, "name": "tcp", "protocol": "tcp"},
    ]
    result = module(backup, "port_forwards", config)
    assert changes(result) == [("added", "tcp")]
    assert [skip["reason"].partition(" already")[0] for skip in result["skips"]] == [
        "the port forward Cameras",
        "the port forward game of owner test",
    ]


def test_forwards_keep_their_places_and_separators_their_rules(backup):
    module(backup, "port_forwards", [GAME, {**GAME, "name": "voice", "destination_port": "9987"}])
    separator = "<separator><sep0><row>fr2</row><text>Mine</text></sep0></separator>"
    backup.write_text(backup.read_text().replace("</nat>", f"{THEIRS}{separator}</nat>"))
    module(backup, "port_forwards", [{**GAME, "name": "voice", "destination_port": "9988"}], state="overridden")
    assert found(backup, "nat/rule/destination/port") == ["9988", "5000-5010"]
    assert found(backup, "nat/rule/local-port") == ["9988"]
    assert found(backup, "nat/separator/sep0/row") == ["fr1"]


def test_a_save_in_the_gui_changes_nothing_and_its_linked_rule_is_not_ours(backup):
    config = [{**GAME, "destination_address": "203.0.113.5", "target_port": 27015}]
    module(backup, "port_forwards", config)
    text = backup.read_text().replace("<address>203.0.113.5</address>", "<network>203.0.113.5</network>")
    added = "<associated-rule-id>nat_1</associated-rule-id><updated><time>1</time></updated>"
    linked = "<rule><associated-rule-id>nat_1</associated-rule-id><descr>NAT [pfkube1 prod/default] game</descr></rule>"
    backup.write_text(text.replace("<target>", f"{added}<target>").replace("</filter>", f"{linked}</filter>"))
    assert not module(backup, "transaction", [{"port_forwards": config, "firewall_rules": []}], state="overridden")[
        "changed"
    ]


@pytest.mark.parametrize(
    ("version", "destination", "target"), [("22.2", "address", []), ("23.3", "network", ["lanip"])]
)
def test_reflection_keeps_an_outbound_rule_in_the_versions_form(backup, version, destination, target):
    backup.write_text(backup.read_text().replace("23.3", version))
    add_xml(backup, "<nat><outbound><mode>automatic</mode></outbound></nat>")
    original = re.sub(r"\s", "", backup.read_text())
    result = module(backup, "port_forwards", [{**GAME, "reflection": True, "target_port": 30015}])
    assert "automatic to hybrid" in result["warnings"][0]
    assert found(backup, f"nat/outbound/rule/destination/{destination}") == ["192.0.2.21/32"]
    assert found(backup, "nat/outbound/rule/*[self::dstport or self::target]") == ["30015", *target]
    module(backup, "port_forwards", [{**GAME, "name": "other", "protocol": "tcp", "reflection": True}], owner="test")
    module(backup, "transaction", None, remove_scopes=["*"])
    assert found(backup, "nat/outbound/mode") == ["hybrid"]
    module(backup, "transaction", None, remove_scopes=["*"], owner="test")
    assert re.sub(r"\s", "", backup.read_text()) == original


def test_reflection_wakes_no_rule_of_the_operators(backup):
    add_xml(backup, "<nat><outbound><mode>automatic</mode><rule><descr>Old</descr></rule></outbound></nat>")
    (warning,) = module(backup, "port_forwards", [{**GAME, "reflection": True}])["warnings"]
    assert "hybrid would also wake the rule Old" in warning and found(backup, "nat/outbound/mode") == ["automatic"]
