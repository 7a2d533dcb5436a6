"""Aliases that are stored as overrides of their own, on a config.xml file."""

import xml.etree.ElementTree as ElementTree

import pytest

from tests.driving import module, skips

ENTRY = {"name": "www.example.org", "addresses": ["192.0.2.20", "2001:db8::20"], "aliases": ["example.org"]}


@pytest.fixture(params=["unbound", "dnsmasq"])
def resolver(request):
    return request.param


def run(backup, resolver, *entries, **options):
    return module(backup, f"{resolver}_overrides", list(entries), **options)


def gathered(backup, resolver):
    return module(backup, f"{resolver}_overrides", None, state="gathered")["gathered"]


def edit(backup, resolver, change):
    """Calls change(section, override, is_alias) for each of ours."""
    document = ElementTree.parse(backup)
    section = document.find(resolver)
    for override in section.findall("hosts"):
        if "pfkube1" in override.findtext("descr", ""):
            change(section, override, "alias-of=" in override.findtext("descr"))
    document.write(backup)


def served(backup, resolver):
    """Each name of example.org with each of its addresses."""
    pairs = [
        (f"{named.findtext('host', '')}.{named.findtext('domain')}".strip("."), address)
        for override in ElementTree.parse(backup).findall(f"{resolver}/hosts")
        for named in (override, *override.findall("aliases/item"))
        for address in override.findtext("ip").split(",")
    ]
    return sorted(pair for pair in pairs if pair[0].endswith("example.org"))


def pairs(*addresses):
    return sorted((name, address) for name in ("example.org", "www.example.org") for address in addresses)


def test_an_alias_belongs_to_its_entry_from_first_to_last(backup, resolver):
    run(backup, resolver, ENTRY)
    assert gathered(backup, resolver) == [ENTRY]
    rival = {"name": "example.org", "addresses": ["192.0.2.9"]}
    assert skips(run(backup, resolver, rival, owner="other")) == [("", "example.org", "conflict")]
    run(backup, resolver, {"name": ENTRY["name"], "addresses": ["192.0.2.21"]})
    assert served(backup, resolver) == pairs("192.0.2.21")
    run(backup, resolver, {"name": ENTRY["name"]}, state="deleted")
    assert served(backup, resolver) == []


@pytest.mark.parametrize("of_the_alias", [True, False])
@pytest.mark.parametrize("damage", ["deleted", "moved"])
def test_an_edit_to_one_of_them_is_put_right(backup, resolver, damage, of_the_alias):
    def change(section, override, is_alias):
        if is_alias == of_the_alias and damage == "deleted":
            section.remove(override)
        elif is_alias == of_the_alias:
            override.find("ip").text = "192.0.2.20"

    run(backup, resolver, ENTRY)
    edit(backup, resolver, change)
    assert skips(run(backup, resolver, {"name": "other.example.net", "addresses": ["192.0.2.9"]})) == []
    assert run(backup, resolver, ENTRY)["changed"]
    assert served(backup, resolver) == pairs(*ENTRY["addresses"])
    assert not run(backup, resolver, ENTRY)["changed"]


def test_an_alias_that_outlives_its_entry_is_still_removed(backup, resolver):
    run(backup, resolver, ENTRY)
    edit(backup, resolver, lambda section, override, is_alias: is_alias or section.remove(override))
    run(backup, resolver, state="overridden")
    assert served(backup, resolver) == []


def test_an_alias_that_version_0_1_stored_moves_out_with_the_next_change(backup, resolver):
    def inline(section, override, is_alias):
        if is_alias:
            section.remove(override)
            return
        override.remove(override.find("aliases"))
        row = "<item><host/><domain>example.org</domain><description>apex</description></item>"
        override.append(ElementTree.fromstring(f"<aliases>{row}</aliases>"))

    run(backup, resolver, ENTRY)
    edit(backup, resolver, inline)
    assert not run(backup, resolver, ENTRY)["changed"]
    run(backup, resolver, {**ENTRY, "addresses": ["192.0.2.21"]})
    assert served(backup, resolver) == pairs("192.0.2.21")
    assert "alias-of=www.example.org] apex" in backup.read_text()
