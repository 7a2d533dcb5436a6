"""An uninstall gives a backup its original bytes, however the elements around our entries were spelt."""

import re

import pytest

from tests.driving import module

NAME = {"name": "app.example.com", "addresses": ["192.0.2.20"]}
WILDCARD = {"name": "*.apps.example.com", "addresses": ["192.0.2.21"]}
UNBOUND = r"(?s)\n\t<unbound>.*</unbound>"
CUSTOM = "<custom_options></custom_options>"


def part(owner):
    return {
        "unbound_overrides": [{**entry, "name": entry["name"].replace("example", owner)} for entry in (NAME, WILDCARD)],
        "dnsmasq_overrides": [{**NAME, "name": f"app.{owner}.example"}],
        "haproxy_backends": [{"name": owner}],
        "frr_peers": [{"peer": f"192.0.2.{len(owner)}", "remote_as": 64513}],
    }


def uninstall(backup, owner):
    module(backup, "transaction", None, remove_scopes=["*"], owner=owner)


def before(tag, text):
    return f"<{tag}>", f"{text}\n\t\t\t<{tag}>"


@pytest.mark.parametrize(
    ("pattern", "spelling"),
    [
        (UNBOUND, ""),
        (UNBOUND, "\n\t<unbound/>"),
        (UNBOUND, "\n\t<unbound></unbound>"),
        (UNBOUND, "\n\t<unbound a='b--c'>\r\n\t\t<!-- off -->\n  </unbound >"),
        (r"(?s)<hosts>.*</hosts>", "<hosts></hosts>"),
        ("</hosts>", "</hosts><port>53</port><hosts><host>b</host><domain>example.com</domain><ip>::2</ip></hosts>"),
        (CUSTOM, ""),
        (CUSTOM, "<custom_options/>"),
        (CUSTOM, f"<!-- mine -->\n\t\t{CUSTOM}"),
        (CUSTOM, "<custom_options><![CDATA[c2VydmVyOg==]]></custom_options>"),
        before("ha_backends", "<ha_pools></ha_pools>"),
        before("ha_backends", "<ha_pools />"),
        before("ha_backends", "<ha_pools>\n\t\t\t</ha_pools>"),
        before("ha_backends", "<ha_pools><item/></ha_pools>"),
        (r"(?s)\n\t\t<haproxy>.*</haproxy>", ""),
        (r"(?s)<haproxy>.*</haproxy>", "<haproxy></haproxy>"),
        (r"(?s)<package>.*</haproxy>", "<haproxy/>"),
        before("frrbgp", "<frrbgpneighbors></frrbgpneighbors>"),
        before("frrbgp", "<frrbgpneighbors><config></config></frrbgpneighbors>"),
    ],
)
def test_the_last_owner_to_leave_restores_the_file(backup, pattern, spelling):
    original, count = re.subn(pattern, spelling, backup.read_text())
    assert count == 1
    backup.write_bytes(original.encode())
    for owner in ("one", "other"):
        assert module(backup, "transaction", [part(owner)], owner=owner)["counts"]["added"] == 5
    uninstall(backup, "one")
    assert not module(backup, "transaction", [part("other")], owner="other")["changed"]
    uninstall(backup, "other")
    assert backup.read_bytes() == original.encode()


@pytest.mark.parametrize("theirs", ["<regdhcp></regdhcp>", "<!-- mine -->"])
def test_what_the_operator_has_put_into_our_container_stays(backup, theirs):
    module(backup, "dnsmasq_overrides", [NAME])
    backup.write_text(backup.read_text().replace("</dnsmasq>", f"{theirs}</dnsmasq>"))
    uninstall(backup, "prod")
    assert theirs in backup.read_text() and NAME["name"] not in backup.read_text()


def test_a_damaged_note_is_not_written_into_the_file(backup):
    backup.write_text(re.sub(UNBOUND, "<unbound/>", backup.read_text()))
    module(backup, "unbound_overrides", [NAME])
    backup.write_text(backup.read_text().replace("/%3E", ""))
    uninstall(backup, "prod")
    assert "<unbound></unbound>" in backup.read_text()
