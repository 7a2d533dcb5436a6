"""What the role pfsense_apiserver makes of an inventory, on a config file."""

import pytest

from tests.driving import changes, module
from tests.inventories import EXTERNAL, NAME, VIP, build_endpoint, inventory

BIND = "kube_apiserver_bind_address"


def gathered(backup, kind, owner="prod"):
    return module(backup, kind, None, state="gathered", scope="apiserver", owner=owner)["gathered"]


def servers(backup, number=0, owner="prod"):
    return [(row["address"], row["port"]) for row in gathered(backup, "haproxy_backends", owner)[number]["servers"]]


def test_backends_follow_bind_address_access_ip_facts_and_port(backup):
    hosts = {
        "cp1": {"ip": "192.0.2.11", BIND: "192.0.2.31", "kube_apiserver_port": "8443"},
        "cp2": {"ip": "192.0.2.12", "access_ip": "192.0.2.32", BIND: "0.0.0.0"},
        "cp3": {"ansible_facts": {"default_ipv4": {"address": "192.0.2.33"}}},
    }
    build_endpoint(backup, inventory(**hosts))
    assert servers(backup) == [("192.0.2.31", 8443), ("192.0.2.32", 6443), ("192.0.2.33", 6443)]


def test_the_vip_as_access_ip_works_with_bind_addresses_and_warns(backup):
    given = inventory({**EXTERNAL, "access_ip": VIP})
    given["groups"] = {"kube-master": ["cp1", "cp2"], "kube-node": ["w1"]}
    assert "forward to itself" in build_endpoint(backup, given, fails=True)
    for own in given["hostvars"].values():
        own[BIND] = own["ip"]
    assert any("access_ip is the VIP" in warning for warning in build_endpoint(backup, given)["warnings"])
    assert servers(backup) == [("192.0.2.11", 6443), ("192.0.2.12", 6443)]


UNNAMED = {"loadbalancer_apiserver": {"address": VIP, "port": 8383}}


@pytest.mark.parametrize(
    ("given", "settings", "words"),
    [
        ({}, {}, "pfsense_apiserver_servers"),
        (inventory({"loadbalancer_apiserver.address": VIP}), {}, "ignores the flat key"),
        (inventory({"loadbalancer_apiserver": VIP}), {}, "must be a mapping"),
        (inventory({"loadbalancer_apiserver": {"address": VIP, "port": 70000}}), {}, "port is not valid"),
        (inventory({**UNNAMED, "loadbalancer_apiserver_localhost": True}), {}, "where nothing listens"),
        (inventory({"loadbalancer_apiserver": {"address": "2001:db8::100"}}), {}, "without brackets"),
        (inventory({**EXTERNAL, "kube_vip_enabled": True, "kube_vip_address": VIP}), {}, "both claim"),
        (inventory(cp2={}), {}, "host cp2. Set ip for it"),
        (inventory(cp2={"ip": "192.0.2.11"}), {}, "cp1 and cp2 are both at"),
        (inventory(cp2={"ip": "127.0.0.1"}), {}, "loopback"),
        (inventory(w1={"ip": VIP}), {}, "address of the node w1"),
        (inventory(w1={}), {"allowed_sources": "198.51.100.0/24"}, "could lock it out"),
        (inventory(), {"interface": ""}, "pfsense_apiserver_interface is not set"),
        (inventory(), {"interface": "lna"}, "did you mean lan"),
        (inventory(), {"vip_mode": "existing"}, "neither on an interface nor as a VIP"),
        (inventory(), {"vip_mode": "carp"}, "pfsense_apiserver_carp_password"),
        (inventory(), {"extra_ports": "6443"}, "own port"),
        (inventory(), {"transparent_interface": "lan"}, "would hang"),
        (inventory(), {"transparent_interface": "lan", "allowed_sources": "203.0.113.0/24"}, "would hang"),
        ({}, {"address": VIP, "servers": f"192.0.2.11,{VIP}"}, "is the VIP"),
        ({}, {"address": VIP, "servers": "192.0.2.11:0"}, "pfsense_apiserver_servers is not valid"),
    ],
)
def test_an_endpoint_that_cannot_work_is_refused(backup, given, settings, words):
    before = backup.read_text()
    assert words in build_endpoint(backup, given, fails=True, **settings)
    assert backup.read_text() == before


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"address": "192.0.2.101"}, "address from 192.0.2.100 to 192.0.2.101"),
        ({"port": 443}, "port from 6443 to 443"),
        ({"name": "k8s.example.com"}, f"name from {NAME} to k8s.example.com"),
        ({"vip_mode": "carp", "carp_password": "hunter2"}, "mode from ipalias to carp"),
    ],
)
def test_changing_a_live_endpoint_needs_consent(backup, edit, words):
    build_endpoint(backup, dns=False)
    before = backup.read_text()
    message = build_endpoint(backup, dns=False, fails=True, **edit)
    assert words in message and "pfsense_apiserver_allow_change" in message
    assert backup.read_text() == before
    assert build_endpoint(backup, dns=False, allow_change="true", **edit)["changed"]
    assert len(gathered(backup, "virtual_ips")) == 1
    assert not build_endpoint(backup, dns=False, **edit)["changed"]


def test_a_first_name_and_other_backends_need_no_consent(backup):
    build_endpoint(backup, inventory({"loadbalancer_apiserver": {"address": VIP}}))
    assert ("added", NAME) in changes(build_endpoint(backup, inventory(cp3={"ip": "192.0.2.14"})))


def test_a_second_cluster_cannot_take_the_endpoint(backup):
    build_endpoint(backup)
    assert "another frontend listens there" in build_endpoint(backup, owner="test", fails=True)


def test_hosts_of_another_owner_are_no_backends(backup):
    build_endpoint(backup, inventory(cp3={"ip": "192.0.2.13", "pfsense_owner": "test"}))
    assert servers(backup) == [("192.0.2.11", 6443), ("192.0.2.12", 6443)]


def test_a_new_endpoint_beside_the_old_one_leaves_its_name_alone(backup):
    result = build_endpoint(backup, address="192.0.2.101")
    assert gathered(backup, "unbound_overrides") == []
    assert any("does not use the firewall's API endpoint" in warning for warning in result["warnings"])


def test_a_plain_list_of_servers_with_extra_ports(backup):
    plain = {"address": "192.0.2.1", "vip_mode": "existing", "servers": "192.0.2.11, [2001:db8::12]:7443"}
    assert build_endpoint(backup, {}, extra_ports="9345", check="connect", **plain)["warnings"] == []
    assert servers(backup) == [("192.0.2.11", 6443), ("2001:db8::12", 7443)]
    assert servers(backup, 1) == [("192.0.2.11", 9345), ("2001:db8::12", 9345)]
    assert {backend["check"] for backend in gathered(backup, "haproxy_backends")} == {"tcp"}
    assert gathered(backup, "virtual_ips") == []


def test_transparent_mode_is_allowed_for_routed_clients_only(backup):
    plain = {"address": VIP, "servers": "192.0.2.11", "transparent_interface": "lan"}
    assert "192.0.2.0/24" in build_endpoint(backup, {}, allowed_sources="192.0.2.200", fails=True, **plain)
    build_endpoint(backup, {}, allowed_sources="203.0.113.0/24", **plain)
    assert gathered(backup, "haproxy_backends")[0]["transparent_interface"] == "lan"


def test_a_closed_path_is_reported_and_the_pass_rule_opens_it(backup):
    on_wan = inventory({"loadbalancer_apiserver": {"address": "203.0.113.100"}})
    (warning,) = build_endpoint(backup, on_wan, interface="WAN")["warnings"]
    assert "cannot reach 203.0.113.100 port 6443" in warning and "pfsense_apiserver_pass_rule" in warning
    assert build_endpoint(backup, on_wan, interface="WAN", pass_rule=True)["warnings"] == []
    block = "<type>block</type><interface>wan</interface><descr>Nothing else</descr>"
    ends = "<source><any/></source><destination><any/></destination>"
    backup.write_text(backup.read_text().replace("<filter>", f"<filter><rule>{block}{ends}</rule>"))
    (warning,) = build_endpoint(backup, on_wan, interface="WAN", pass_rule=True)["warnings"]
    assert "'Nothing else' stops them first" in warning
