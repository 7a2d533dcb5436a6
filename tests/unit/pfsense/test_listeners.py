"""Where a frontend may listen, on a config.xml file."""

import pytest

from tests.driving import changes, module, skips, sync
from tests.manifests import service

GUI = "<webgui><protocol>https</protocol></webgui>"
MOVED_GUI = "<webgui><protocol>https</protocol><port>10443</port><disablehttpredirect/></webgui>"
VIP = (
    "<virtualip><vip><mode>ipalias</mode><interface>wan</interface><uniqid>a1</uniqid><subnet>203.0.113.5</subnet>"
    "</vip></virtualip>"
)
ALIASES = (
    "<aliases><alias><name>web</name><address>8443 tls</address></alias>"
    "<alias><name>tls</name><address>443 web</address></alias></aliases>"
)


def add(backup, parent, xml):
    backup.write_text(backup.read_text().replace(f"</{parent}>", f"{xml}</{parent}>", 1))


def element(tag, **fields):
    return f"<{tag}>{''.join(f'<{key}>{value}</{key}>' for key, value in fields.items())}</{tag}>"


def frontend(name, address, port, **options):
    return {"name": name, "listen": [{"address": address, "port": port}], **options}


def frontends(backup, *config, **options):
    return module(backup, "haproxy_frontends", list(config), **options)


def listening(backup, scope):
    found = module(backup, "haproxy_frontends", None, state="gathered", scope=scope)["gathered"]
    return {one.get("source", one["name"]): [(row["address"], row["port"]) for row in one["listen"]] for one in found}


def balanced(namespace, port, addresses="lan", created=None):
    annotations = {"haproxy-service.pfsense.org/enabled": "true", "haproxy-service.pfsense.org/addresses": addresses}
    return service("db", namespace=namespace, annotations=annotations, created=created, ports=[{"port": port}])


def balance(backup, *objects, **options):
    allowed = {"services_allowed_addresses": "lan,wan", "services_allowed_ports": "1-9999"}
    return sync(backup, list(objects), services_enabled=True, **allowed, **options)


def openvpn(**fields):
    return f"<openvpn>{element('openvpn-server', local_port=443, description='staff', **fields)}</openvpn>"


@pytest.mark.parametrize(
    ("parent", "xml", "address", "port", "words"),
    [
        ("system", GUI, "lan", 443, "give the GUI another 'TCP port'"),
        ("system", GUI, "203.0.113.5", 443, "GUI"),
        ("system", GUI, "2001:db8::1", 443, "GUI"),
        ("system", GUI, "wan", 80, "Disable webConfigurator redirect rule"),
        ("system", MOVED_GUI, "wan", 80, None),
        ("system", MOVED_GUI, "wan", 443, None),
        ("system", MOVED_GUI, "any", 10443, "GUI"),
        ("system", element("webgui", protocol="http", port=""), "wan", 80, "GUI"),
        ("system", element("webgui", protocol="http", port=8080), "wan", 80, None),
        ("system", element("ssh", enable="enabled"), "wan", 22, "SSH"),
        ("system", element("ssh", enable="enabled", port=2222), "wan", 22, None),
        ("system", element("ssh", port=22), "wan", 22, None),
        ("unbound", "", "wan", 53, "DNS Resolver"),
        ("unbound", "", "wan", 853, None),
        ("unbound", "", "localhost", 953, "DNS Resolver"),
        ("unbound", "<enablessl/>", "wan", 853, "DNS over TLS"),
        ("unbound", "<active_interface>lan,lo0</active_interface>", "wan", 53, None),
        ("unbound", "<active_interface>lan,lo0</active_interface>", "192.0.2.1", 53, "DNS Resolver"),
        ("unbound", "<active_interface>lan,_vipa1</active_interface>", "203.0.113.5", 53, "DNS Resolver"),
        ("pfsense", element("dnsmasq", enable="", port=5353, interface="lan"), "wan", 5353, "DNS Forwarder"),
        ("pfsense", element("dnsmasq", enable="", port=5353, interface="lan", strictbind=""), "wan", 5353, None),
        ("pfsense", openvpn(protocol="TCP4", interface="wan"), "wan", 443, "OpenVPN server staff"),
        ("pfsense", openvpn(protocol="TCP4", interface="wan"), "any", 443, "OpenVPN"),
        ("pfsense", openvpn(protocol="TCP4", interface="wan"), "lan", 443, None),
        ("pfsense", openvpn(protocol="TCP4", interface="failover"), "wan", 443, "OpenVPN"),
        ("pfsense", openvpn(protocol="TCP4", interface="_vipa1", ipaddr="203.0.113.5"), "wan", 443, None),
        ("pfsense", openvpn(protocol="TCP", interface="wan"), "lan", 443, "OpenVPN"),
        ("pfsense", openvpn(protocol="UDP4", interface="wan"), "wan", 443, None),
        ("pfsense", openvpn(protocol="TCP4", interface="wan", disable=""), "wan", 443, None),
        ("pfsense", element("captiveportal", guests="<enable/><zoneid>2</zoneid>"), "lan", 8002, "portal guests"),
        ("pfsense", "", "lan", 179, "BGP"),
    ],
)
def test_the_firewalls_own_ports_are_refused(backup, parent, xml, address, port, words):
    add(backup, "pfsense", VIP)
    add(backup, parent, xml)
    before = backup.read_bytes()
    result = frontends(backup, frontend("web", address, port), fails=bool(words))
    if words:
        assert (words in result, backup.read_bytes()) == (True, before)
    else:
        assert changes(result) == [("added", "web")]


@pytest.mark.parametrize("ports", ["8443,443", "440:450", "web"])
def test_no_spelling_of_a_port_gets_past(backup, ports):
    add(backup, "system", GUI)
    add(backup, "pfsense", ALIASES)
    listen = {"item": [{"extaddr": "wan_ipv4", "extaddr_port": ports}]}
    assert "port 443 belongs" in frontends(backup, {"name": "web", "extra": {"a_extaddr": listen}}, fails=True)


def test_a_raw_bind_line_counts(backup):
    add(backup, "system", GUI)
    assert "port 443 belongs" in frontends(backup, frontend("web", "wan", 81, advanced="bind :443"), fails=True)


def test_a_created_frontend_on_the_guis_port_fails_the_run_and_a_service_is_skipped_alone(backup):
    add(backup, "system", GUI)
    created = {"ingress_create_frontends": [frontend("tls", "lan", 443)], "ingress_controller_service": "shop/traefik"}
    assert "GUI" in sync(backup, [service("traefik")], ingress_enabled=True, **created, fails=True)
    result = balance(backup, balanced("a", 443), balanced("b", 5432))
    assert [skip[::2] for skip in skips(result)] == [("Service/a/db", "invalid")]
    assert list(listening(backup, "services")) == ["Service/b/db"]


@pytest.mark.parametrize("faulty", [False, True])
def test_a_service_that_is_on_such_a_port_already_leaves_it(backup, faulty):
    balance(backup, balanced("a", 443))
    add(backup, "system", GUI)
    later = balanced("a", 443)
    later["metadata"]["annotations"]["haproxy-service.pfsense.org/enabled"] = "maybe" if faulty else "true"
    balance(backup, later)
    assert listening(backup, "services") == {}


def test_an_operators_frontend_that_is_there_already_stays_and_is_reported(backup):
    web = frontend("web", "wan", 80)
    frontends(backup, web)
    add(backup, "system", GUI)
    result = frontends(backup, web)
    assert (result["changed"], skips(result)) == (False, [("", "web", "conflict")])
    assert "redirect" in frontends(backup, web, strict=True, fails=True)
    assert changes(frontends(backup, frontend("web", "wan", 81))) == [("changed", "web")]


@pytest.mark.parametrize("before", [[], [balanced("old", 5432, "wan", "2020-01-01")]], ids=["new", "moving"])
def test_an_older_service_cannot_take_a_port_from_its_holder(backup, before):
    holder = balanced("shop", 5432, created="2026-01-01")
    balance(backup, holder, *before)
    held = listening(backup, "services")
    result = balance(backup, holder, balanced("old", 5432, created="2020-01-01"))
    assert [skip[::2] for skip in skips(result)] == [("Service/old/db", "conflict")]
    assert listening(backup, "services") == held


def test_an_operators_frontends_swap_ports_but_do_not_push_each_other_out(backup):
    frontends(backup, frontend("one", "wan", 81), frontend("two", "wan", 82))
    assert skips(frontends(backup, frontend("one", "wan", 82), frontend("two", "wan", 81))) == []
    swapped = backup.read_bytes()
    # The second stays where it is, by its own wish or because lan-http has port 80.
    for two in (frontend("two", "wan", 81), frontend("two", "lan", 80)):
        assert "two does not give up" in frontends(backup, frontend("one", "wan", 81), two, fails=True)
    assert backup.read_bytes() == swapped


def forward(destination, port="80", **fields):
    fields = {"descr": "old site", "interface": "wan", "protocol": "tcp", **fields}
    return element("rule", destination=f"{destination}<port>{port}</port>", **fields)


WAN = "<network>wanip</network>"


@pytest.mark.parametrize(
    ("rules", "address", "taken"),
    [
        (forward(WAN), "wan", True),
        (forward(WAN, "70-90"), "203.0.113.1", True),
        (forward(WAN), "any", True),
        (forward(WAN), "203.0.113.5", False),
        (forward(WAN, "81"), "wan", False),
        (forward(WAN, protocol="udp"), "wan", False),
        (forward(WAN, disabled=""), "wan", False),
        (forward(WAN, nordr="") + forward(WAN), "wan", False),
        (forward("<address>203.0.113.5</address>"), "203.0.113.5", True),
        (forward("<any/>"), "203.0.113.5", True),
        (forward("<any/>", interface="lan"), "wan", False),
        (forward(f"{WAN}<not/>"), "wan", False),
        (element("onetoone", descr="old site", interface="wan", external="203.0.113.5"), "203.0.113.5", True),
        (element("onetoone", descr="old site", interface="wan", external="203.0.113.5"), "wan", False),
    ],
)
def test_a_nat_rule_that_takes_the_port_draws_a_warning_in_each_run(backup, rules, address, taken):
    add(backup, "pfsense", f"{VIP}<nat>{rules}</nat>")
    if address == "any":
        backup.write_text(backup.read_text().replace("<extaddr_port>80<", "<extaddr_port>81<"))
    for _run in range(2):
        warnings = frontends(backup, frontend("web", address, 80))["warnings"]
        assert ["'old site' takes" in warning for warning in warnings] == [True] * taken
