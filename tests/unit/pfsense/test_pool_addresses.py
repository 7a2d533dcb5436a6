"""Which Service gets which address, on a config.xml."""

import pytest

from tests.balanced import LAN, WAN, addresses, balancer, faults, node, serve
from tests.driving import module

NODES = [node(21, dual=True), node(22, dual=True)]
HOME = {"name": "home", "interface": "wan", "addresses": ["wan"]}
DUAL = {**LAN, "addresses": [*LAN["addresses"], "2001:db8:1::/64"]}


def run(backup, *services, pools=(LAN,), **options):
    return serve(backup, [*NODES, *services], pools, **options)


def add_xml(backup, xml):
    backup.write_text(backup.read_text().replace("<unbound>", f"{xml}<unbound>"))


def test_an_address_is_kept_until_its_service_goes_and_then_given_out_last(backup):
    original = backup.read_bytes()
    first, second, third = (balancer(name) for name in "abc")
    assert addresses(run(backup, second, third)) == {"b": "192.0.2.200", "c": "192.0.2.201"}
    assert not run(backup, second, third)["changed"]
    assert addresses(run(backup, first, third)) == {"a": "192.0.2.202", "c": "192.0.2.201"}
    changed_type = balancer("c", type="NodePort", loadBalancerClass=None)
    result = run(backup, first, changed_type)
    assert {"source": "Service/shop/c", "addresses": [], "released": ["192.0.2.201"]} in result["load_balancers"]
    run(backup, first, pools=[])
    assert backup.read_bytes() == original


def test_the_last_address_passes_on_in_one_run_unless_the_deletion_guard_keeps_it(backup):
    old, new = [balancer(f"old{n}") for n in range(4)], balancer("new")
    run(backup, *old)
    assert "would remove" in run(backup, new, fails=True)
    assert "192.0.2.200" in backup.read_text() and "Service/shop/new" not in backup.read_text()
    assert addresses(run(backup, *old[1:], new))["new"] == "192.0.2.200"


def test_the_only_forward_can_go_while_proxies_stay(backup):
    run(backup, web := balancer("web"), balancer("game", "7000/UDP", notes={"pool": "wan"}), pools=[LAN, WAN])
    assert addresses(run(backup, web, pools=[LAN, WAN])) == {"web": "192.0.2.200"} and "game" not in backup.read_text()


def test_requests_come_before_chance_and_the_status_restores_a_lost_config(backup):
    services = [
        balancer("any"),
        balancer("shown", shown=["192.0.2.201"]),
        balancer("field", loadBalancerIP="192.0.2.200"),
        balancer("noted", notes={"addresses": "192.0.2.202"}, loadBalancerIP="192.0.2.203"),
    ]
    expected = {"field": "192.0.2.200", "shown": "192.0.2.201", "noted": "192.0.2.202", "any": "192.0.2.203"}
    assert addresses(run(backup, *services)) == expected


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"loadBalancerIP": "192.0.2.8"}, "invalid: it asks for 192.0.2.8, which is not in one pool"),
        ({"loadBalancerIP": "soon"}, "invalid: spec.loadBalancerIP: 'soon' is not an IP address"),
        ({"loadBalancerIP": "192.0.2.200"}, "conflict: a Service of another namespace has 192.0.2.200"),
        ({"notes": {"addresses": "192.0.2.201,192.0.2.202"}}, "invalid: it asks for 192.0.2.201, 192.0.2.202, and"),
        ({"notes": {"pool": "lna"}}, "invalid: there is no pool 'lna'; did you mean lan?"),
        ({"notes": {"pool": "wan"}}, "denied: the pool wan is not for the namespace games"),
        ({"loadBalancerIP": "203.0.113.201"}, "denied: the pool wan is not for the namespace games"),
        ({"notes": {"mode": "nat"}}, "invalid: annotation service.pfsense.org/mode: 'nat' is not a choice"),
        ({"ipFamilies": ["IPv6"]}, "invalid: the pool lan has no IPv6 address"),
        ({"loadBalancerSourceRanges": ["all"]}, "denied: it is closed"),
        ({"ports": [{"port": 80}]}, "invalid: port 80 has no node port"),
    ],
)
def test_a_wish_that_cannot_be_met_affects_that_service_alone(backup, options, said):
    pools = [LAN, {**WAN, "namespaces": ["shop"], "automatic": False}]
    good = balancer("good")
    run(backup, good, pools=pools)
    bad = balancer("bad", namespace="games", **{key: value for key, value in options.items() if key != "ports"})
    bad["spec"]["ports"] = options.get("ports", bad["spec"]["ports"])
    result = run(backup, bad, good, pools=pools)
    assert addresses(result) == {"good": "192.0.2.200"} and not result["changed"]
    assert faults(result)["bad"].startswith(said)


def test_a_faulty_holder_keeps_what_the_operator_still_allows(backup):
    pools = [LAN, {**WAN, "automatic": False}]
    public = {"pool": "wan"}
    run(backup, balancer("web", notes=public), pools=pools)
    for notes in ({"pool": "wna"}, {**public, "mode": "nat"}, {**public, "addresses": "192.0.2.8"}):
        result = run(backup, balancer("web", notes=notes), pools=pools)
        assert not result["changed"] and "web" in faults(result)
    faulty = balancer("web", notes={**public, "mode": "nat"})
    closed = run(backup, faulty, pools=[LAN, {**WAN, "pass_rule": False}])
    assert [change["kind"] for change in closed["changes"]] == ["firewall_rules"]
    run(backup, faulty, pools=[LAN, {**WAN, "namespaces": ["games"]}])
    assert "pfkube1" not in backup.read_text()


def test_a_service_leaves_a_pool_that_it_no_longer_asks_for(backup):
    pools = [LAN, {**WAN, "automatic": False}]
    assert addresses(run(backup, balancer("web", notes={"pool": "wan"}), pools=pools)) == {"web": "203.0.113.200"}
    assert addresses(run(backup, balancer("web", shown=["203.0.113.200"]), pools=pools)) == {"web": "192.0.2.200"}
    assert "203.0.113.200" not in backup.read_text()


@pytest.mark.parametrize(
    ("automatic", "wish", "rules"),
    [
        (False, {"notes": {"pool": "lan"}}, 0),
        (False, {"loadBalancerIP": "192.0.2.200"}, 0),
        (False, {"notes": {"pool": "lna"}}, 2),
        (False, {"loadBalancerIP": "192.0.2.8"}, 2),
        (True, {"notes": {"pool": "lan"}}, 2),
    ],
)
def test_what_is_meant_for_another_pool_opens_nothing_at_the_old_address(backup, automatic, wish, rules):
    pools, other = [{**LAN, "addresses": ["192.0.2.200"]}, {**WAN, "automatic": automatic}], balancer("other")
    public = balancer("web", 8080, "7000/UDP", notes={"pool": "wan"}, loadBalancerSourceRanges=["198.51.100.0/24"])
    run(backup, other, public, pools=pools)
    result = run(backup, other, balancer("web", 8080, "7000/UDP", 9090, **wish), pools=pools)
    assert "web" in faults(result) and ("web" in addresses(result)) == bool(rules)
    assert {change["action"] for change in result["changes"]} == (set() if rules else {"removed"})
    assert len(module(backup, "firewall_rules", None, state="gathered", scope="services")["gathered"]) == rules


def test_a_faulty_service_keeps_no_rule_on_an_interface_that_its_pool_has_left(backup):
    routed = {**WAN, "addresses": ["198.51.100.8/30"]}
    run(backup, balancer("web"), pools=[routed])
    result = run(backup, balancer("web", notes={"mode": "nat"}), pools=[{**routed, "interface": "lan"}])
    assert ("removed", "firewall_rules") in [(change["action"], change["kind"]) for change in result["changes"]]


def test_a_firewall_without_ipv6_costs_only_that_family(backup):
    backup.write_text(backup.read_text().replace("<if>igb0</if>", "<if>igb0</if><ipaddrv6>dhcp6</ipaddrv6>"))
    both = balancer("both", 8080, ipFamilies=["IPv4", "IPv6"], ipFamilyPolicy="PreferDualStack")
    six = balancer("six", "7000/UDP", ipFamilies=["IPv6"])
    result = run(backup, both, six, pools=[HOME])
    assert addresses(result) == {"both": "203.0.113.1"} and "IPv6 is not allowed" in faults(result)["six"]
    assert "IPv6 clients are blocked from Service/shop/six" in "".join(run(backup, six, pools=[DUAL])["warnings"])


def test_known_addresses_are_avoided(backup):
    add_xml(
        backup,
        """<dhcpd><lan><enable></enable><range><from>192.0.2.3</from><to>192.0.2.15</to></range>
        <pool><range><from>192.0.2.16</from><to>192.0.2.19</to></range></pool>
        <staticmap><ipaddr>192.0.2.20</ipaddr></staticmap></lan></dhcpd>
        <gateways><gateway_item><name>old</name><gateway>192.0.2.2</gateway></gateway_item></gateways>
        <virtualip><vip><mode>proxyarp</mode><interface>lan</interface><type>network</type><subnet>192.0.2.24</subnet>
        <subnet_bits>30</subnet_bits></vip></virtualip>
        <nat><onetoone><external>192.0.2.28</external><source><address>198.51.100.0/31</address></source></onetoone>
        </nat>""",
    )
    theirs = balancer("theirs", loadBalancerClass="example.com/other", shown=["192.0.2.23"])
    module(backup, "virtual_ips", [{"address": "192.0.2.30", "interface": "lan"}], owner="test")
    pools = [{**LAN, "addresses": ["192.0.2.0/27", "192.0.2.255"]}]
    result = run(backup, theirs, balancer("a"), balancer("b"), balancer("c", loadBalancerIP="192.0.2.9"), pools=pools)
    assert addresses(result) == {"a": "192.0.2.31"}
    assert faults(result)["b"].startswith("conflict: the pool lan has no free IPv4 address; widen it")
    assert faults(result)["c"] == "conflict: 192.0.2.9 is taken by the DHCP range of lan; ask for another address"


def test_families_follow_the_service(backup):
    add_xml(
        backup,
        "<dhcpdv6><lan><enable></enable><range><from>2001:db8:1::</from><to>2001:db8:1::ffff:ffff:ffff</to></range>"
        "</lan></dhcpdv6>",
    )
    both = {"ipFamilies": ["IPv4", "IPv6"]}
    services = [
        balancer("six", ipFamilies=["IPv6"]),
        balancer("must", "53/UDP", **both, ipFamilyPolicy="RequireDualStack"),
        balancer("may", **both, ipFamilyPolicy="PreferDualStack"),
    ]
    assert addresses(run(backup, *services)) == {"may": "192.0.2.200"}
    assert addresses(run(backup, *services, pools=[DUAL])) == {
        "may": "192.0.2.200 2001:db8:1:0:1::",
        "six": "2001:db8:1:0:1::1",
        "must": "192.0.2.201 2001:db8:1:0:1::2",
    }


def test_services_of_one_namespace_share_an_address_on_different_ports(backup):
    key = {"share": "dns"}
    tcp, udp = balancer("tcp", 5353, notes=key), balancer("udp", "5353/UDP", notes=key)
    stranger, rival = balancer("stranger", 25, namespace="games", notes=key), balancer("rival", 5353, notes=key)
    result = run(backup, tcp, udp, stranger, rival)
    assert addresses(result) == {"tcp": "192.0.2.200", "udp": "192.0.2.200", "stranger": "192.0.2.201"}
    assert faults(result)["rival"].startswith("conflict: Service/shop/tcp has TCP port 5353 on that address")
    assert addresses(run(backup, udp, stranger))["udp"] == "192.0.2.200"
    run(backup, tcp, udp, stranger)
    alone = balancer("udp", "5353/UDP")
    assert addresses(run(backup, tcp, alone, stranger))["udp"] == "192.0.2.202"


def test_an_interfaces_address_is_shared_by_port_and_the_holder_keeps_its_own(backup):
    older, holder = balancer("older", 25, namespace="games"), balancer("holder", 8025)
    assert addresses(run(backup, older, holder, pools=[HOME])) == {"older": "203.0.113.1", "holder": "203.0.113.1"}
    assert "<vip>" not in backup.read_text()
    older["spec"]["ports"] += balancer("older", 8025, namespace="games")["spec"]["ports"]
    result = run(backup, older, holder, balancer("ntp", "123/UDP"), pools=[HOME])
    assert not result["changed"] and len(addresses(result)) == 2
    assert faults(result)["older"].startswith("conflict: a Service of another namespace has TCP port 8025")
    assert "UDP port 123 of the firewall's time server" in faults(result)["ntp"]
    other = run(backup, balancer("theirs", 8025, notes={"mode": "forward"}), pools=[HOME], owner="test")
    assert not other["changed"] and "has TCP port 8025" in faults(other)["theirs"]


def test_the_guis_port_is_refused_for_a_proxy_and_free_for_a_forward_on_a_virtual_ip(backup):
    backup.write_text(backup.read_text().replace("<system>", "<system><webgui><protocol>https</protocol></webgui>"))
    forward = {"mode": "forward"}
    result = run(backup, balancer("proxy", 443, 8443), balancer("forward", 443, notes=forward))
    assert addresses(result) == {"forward": "192.0.2.200"}
    assert "belongs to the firewall's GUI" in faults(result)["proxy"] and "mode: forward" in faults(result)["proxy"]
    assert "GUI" in faults(run(backup, balancer("forward", 443, notes=forward), pools=[HOME]))["forward"]


def test_a_port_that_an_annotated_newcomer_wins_leaves_no_rule_behind(backup):
    annotated = balancer("old", 25, notes={"haproxy-service.pfsense.org/enabled": "true"}, type="NodePort")
    settings = {"services_addresses": ["wan"], "services_allowed_ports": [25]}
    result = run(backup, annotated, balancer("new", 25), pools=[{**HOME, "pass_rule": True}], **settings)
    assert not addresses(result) and "already listens" in faults(result)["new"]
    assert "Service/shop/new" not in backup.read_text()


def test_two_owners_never_get_one_address(backup):
    assert addresses(run(backup, balancer("a"))) == {"a": "192.0.2.200"}
    assert addresses(run(backup, balancer("a", shown=["192.0.2.200"]), owner="test")) == {"a": "192.0.2.201"}


def test_other_classes_are_left_alone(backup):
    classless, other = balancer("classless", loadBalancerClass=None), balancer("other", loadBalancerClass="x.example/y")
    assert not run(backup, classless, other)["changed"]
    assert list(addresses(run(backup, classless, other, services_default_class=True))) == ["classless"]


@pytest.mark.parametrize(
    ("pools", "said"),
    [
        ([{**LAN, "interface": "lna"}], "The pool lan of pfsense_services_pools is not valid: the firewall has no"),
        ([{**LAN, "interface": "wan"}], "it has addresses of 192.0.2.0/24, which is on lan"),
        ([{**LAN, "addresses": ["192.0.2.9-192.0.2.3"]}], "is no address, range or network"),
        ([{**LAN, "addresses": ["127.0.0.0/24"]}], "is loopback"),
        ([{**LAN, "addresses": ["wan"]}], "the address of wan is not on its interface lan"),
        ([{"name": "lan", "addresses": ["lan"]}], "interface is missing"),
        ([LAN, {**LAN, "name": "more", "addresses": ["192.0.2.203"]}], "The pools lan and more"),
    ],
)
def test_a_mistake_in_the_pools_stops_the_run(backup, pools, said):
    assert said in run(backup, balancer("web"), pools=pools, fails=True)
