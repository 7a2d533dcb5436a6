"""Who holds the delay that routes by SNI need, on a config.xml file."""

import xml.etree.ElementTree as ElementTree

import pytest

from tests.driving import module
from tests.unit.pfsense.test_disabled_entries import in_gui

DELAY = "tcp-request inspect-delay 5s"
PARENT = {"name": "sni", "type": "https", "description": "parent", "listen": [{"address": "wan", "port": 8443}]}
BACKEND = {"name": "secure", "servers": [{"name": "s1", "address": "192.0.2.30", "port": 443}]}


@pytest.fixture
def edge(backup):
    module(backup, "haproxy_backends", [BACKEND], owner="operator")
    module(backup, "haproxy_frontends", [PARENT], owner="operator")
    return backup


def routes(edge, *hosts, owner="blue", **options):
    config = [{"host": host, "frontend": "sni", "backend": "secure"} for host in hosts]
    return module(edge, "haproxy_routes", config, owner=owner, state="overridden", **options)


def frontends(edge):
    return ElementTree.parse(edge).findall(".//ha_backends/item")


def delays(edge):
    """The marker and the status of each frontend that has one."""
    return [(one.findtext("desc"), one.findtext("status")) for one in frontends(edge) if DELAY in one.itertext()]


def as_version_0_1_wrote_it(edge):
    document = ElementTree.parse(edge)
    section = document.find(".//ha_backends")
    for frontend in list(section):
        if "delay=sni" in frontend.findtext("desc", ""):
            section.remove(frontend)
        elif "routes=" in frontend.findtext("desc", ""):
            action = f"<item><action>custom</action><customcustomaction>{DELAY}</customcustomaction></item>"
            frontend.find("a_actionitems").insert(0, ElementTree.fromstring(action))
    document.write(edge)


def test_it_passes_to_an_owner_that_still_needs_it_and_goes_with_the_last(edge):
    original = edge.read_bytes()
    routes(edge, "a.example.com", "*.example.com")
    routes(edge, "a.example.org", owner="green")
    assert delays(edge) == [("[pfkube1 blue/default delay=sni]", "active")]
    assert not routes(edge, "a.example.org", owner="green")["changed"]
    routes(edge)
    assert delays(edge) == [("[pfkube1 green/default delay=sni]", "active")]
    routes(edge, owner="green")
    assert edge.read_bytes() == original


def test_it_is_no_entry_of_the_frontends_module(edge):
    routes(edge, "a.example.com")
    assert module(edge, "haproxy_frontends", None, owner="blue", state="gathered")["gathered"] == []
    assert not module(edge, "haproxy_frontends", [], owner="blue", state="overridden")["changed"]


def test_it_does_not_keep_its_parent_from_going(backup):
    route = {"host": "a.example.com", "frontend": "sni", "backend": "secure"}
    lists = {"haproxy_backends": [BACKEND], "haproxy_frontends": [PARENT], "haproxy_routes": [route]}
    module(backup, "transaction", [{"scope": "edge", "state": "overridden", **lists}])
    assert len(delays(backup)) == 1
    module(backup, "transaction", [{"scope": "edge", "state": "overridden", **{kind: [] for kind in lists}}])
    assert "pfkube" not in backup.read_text().partition("<installedpackages>")[2].partition("</installedpackages>")[0]


def test_routes_of_version_0_1_stay_as_they_are_until_one_of_them_changes(edge):
    routes(edge, "a.example.com", "*.example.com")
    as_version_0_1_wrote_it(edge)
    assert len(delays(edge)) == 2
    assert not routes(edge, "a.example.com", "*.example.com")["changed"]
    routes(edge, "b.example.com", "*.example.com")
    assert delays(edge) == [("[pfkube1 blue/default delay=sni]", "active")]
    assert not routes(edge, "b.example.com", "*.example.com")["changed"]


def test_routes_of_version_0_1_are_left_to_their_owner(edge):
    routes(edge, "a.example.com")
    as_version_0_1_wrote_it(edge)
    theirs = delays(edge)
    routes(edge, "a.example.org", owner="green")
    shared = ("[pfkube1 green/default delay=sni]", "active")
    assert delays(edge) == [shared, *theirs]
    assert routes(edge, "a.example.com")["changed"]
    assert delays(edge) == [shared]


def test_it_follows_its_parent(edge):
    routes(edge, "a.example.com")
    for status in ("disable", "active"):
        in_gui(edge, "status", status, "parent")
        routes(edge, "a.example.com")
        assert [one[1] for one in delays(edge)] == [status]


def test_one_that_the_operator_disabled_stays_so_with_a_warning(edge):
    routes(edge, "a.example.com")
    in_gui(edge, "status", "disable", "delay=sni")
    result = routes(edge, "a.example.com")
    assert not result["changed"]
    assert any("does not wait for the TLS hello" in warning for warning in result["warnings"])


def test_one_that_lost_its_marker_is_the_operators_delay(edge):
    routes(edge, "a.example.com")
    in_gui(edge, "desc", "mine", "delay=sni")
    assert not routes(edge, "a.example.com")["changed"]
    in_gui(edge, "a_actionitems", None, "mine")
    assert routes(edge, "a.example.com")["changed"]
    names = [one.findtext("name") for one in frontends(edge)]
    assert (len(delays(edge)), len(set(names))) == (1, len(names))
