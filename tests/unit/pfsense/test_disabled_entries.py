"""What the operator has disabled stays disabled, on a config.xml file."""

import xml.etree.ElementTree as ElementTree

import pytest

from tests.driving import module, skips, sync
from tests.unit.pfsense.test_listeners import balance, balanced, frontend, frontends, listening

RULE = {"name": "web", "interface": "wan", "destination_address": "self"}
PEER = {"peer": "192.0.2.11", "remote_as": 64512}
# By module: an entry, the field that the GUI saves, the option, and that option's values for on and off.
KINDS = {
    "haproxy_frontends": (frontend("web", "wan", 81), ("status", "disable"), "status", "active", "disabled"),
    "firewall_rules": (RULE, ("disabled", ""), "disabled", False, True),
    "frr_peers": (PEER, ("shutdown", "on"), "shutdown", False, True),
}


def in_gui(backup, key, value, words="[pfkube1 "):
    """Sets a field of the first entry with these words in its description. None removes it."""
    document = ElementTree.parse(backup)
    entry = next(one for one in document.iter() if words in (one.findtext("desc") or one.findtext("descr") or ""))
    for old in entry.findall(key):
        entry.remove(old)
    if value is not None:
        ElementTree.SubElement(entry, key).text = value
    document.write(backup)


def is_off(backup, kind, **options):
    _entry, _field, option, _on, off = KINDS[kind]
    return [one.get(option) == off for one in module(backup, kind, None, state="gathered", **options)["gathered"]]


def said(result):
    return any("stays disabled" in warning for warning in result["warnings"])


@pytest.mark.parametrize("state", ["merged", "overridden"])
@pytest.mark.parametrize("kind", KINDS)
def test_it_stays_disabled_and_each_run_says_so_until_a_task_insists(backup, kind, state):
    entry, field, option, on, _off = KINDS[kind]
    module(backup, kind, [entry])
    in_gui(backup, *field)
    result = module(backup, kind, [entry], state=state)
    assert (result["changed"], said(result)) == (False, True)
    result = module(backup, kind, [{**entry, "description": "still updated"}], state=state)
    assert (result["changed"], said(result), is_off(backup, kind)) == (True, True, [True])
    result = module(backup, kind, [{**entry, option: on}], state=state)
    assert (said(result), is_off(backup, kind)) == (False, [False])


@pytest.mark.parametrize("kind", KINDS)
def test_what_a_run_has_disabled_a_run_enables(backup, kind):
    entry, field, option, _on, off = KINDS[kind]
    for changed in (True, False):
        result = module(backup, kind, [{**entry, option: off}], state="replaced")
        assert (result["changed"], said(result)) == (changed, False)
    module(backup, kind, [entry], state="replaced")
    assert is_off(backup, kind) == [False]
    in_gui(backup, *field)
    assert said(module(backup, kind, [entry], state="replaced"))


def test_a_declaration_switches_its_frontend_but_does_not_overrule_the_gui(backup):
    def declare(**status):
        listen = {"item": [{"extaddr": "wan_ipv4", "extaddr_port": 81}]}
        declared = [{"type": "frontend", "definition": {"name": "web", "a_extaddr": listen, **status}}]
        result = sync(backup, [], services_enabled=True, services_declarations=declared)
        return said(result), *is_off(backup, "haproxy_frontends", scope="services")

    assert [declare(), declare(status="active")] == [(False, True), (False, False)]
    in_gui(backup, "status", "disable")
    assert [declare(status="active"), declare(), declare(status="active")] == [
        (True, True),
        (False, True),
        (True, True),
    ]


def test_shared_frontends_follow_a_parent_that_was_disabled(backup):
    config = frontend("web", "wan", 81, description="parent"), {"name": "child", "parent": "web"}
    frontends(backup, *config)
    for status, off in (("disable", True), ("active", False)):
        in_gui(backup, "status", status, "parent")
        frontends(backup, *config)
        assert is_off(backup, "haproxy_frontends") == [off, off]
        assert not frontends(backup, *config)["changed"]


def test_a_disabled_load_balancer_keeps_its_port(backup):
    balance(backup, balanced("shop", 5432))
    in_gui(backup, "status", "disable")
    result = balance(backup, balanced("shop", 5432), balanced("other", 5432))
    assert (said(result), [skip[::2] for skip in skips(result)]) == (True, [("Service/other/db", "conflict")])
    assert list(listening(backup, "services")) == ["Service/shop/db"]
    assert is_off(backup, "haproxy_frontends", scope="services") == [True]
