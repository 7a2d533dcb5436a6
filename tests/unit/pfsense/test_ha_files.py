"""What a config.xml file says about its place in an HA pair."""

import pytest

from tests.driving import module

CARP = "<mode>carp</mode><interface>lan</interface><subnet>192.0.2.3</subnet><subnet_bits>24</subnet_bits>"
CARP = f"<virtualip><vip>{CARP}<vhid>3</vhid><advskew>100</advskew><uniqid>5c0a</uniqid></vip></virtualip>"
PRIMARY = "<hasync><synchronizetoip>192.0.2.2</synchronizetoip></hasync>"


def add(backup, sections):
    backup.write_text(backup.read_text().replace("</pfsense>", f"{sections}</pfsense>"))


def test_a_high_skew_makes_a_file_a_secondary_only_with_state_sync(backup):
    entries = [{"name": "app.example.com", "addresses": ["192.0.2.20"]}]
    add(backup, CARP)
    assert module(backup, "unbound_overrides", entries)["changed"]
    add(backup, "<hasync><pfsyncenabled>on</pfsyncenabled></hasync>")
    assert "looks like the secondary" in module(backup, "unbound_overrides", entries, fails=True)


@pytest.mark.parametrize(
    ("hasync", "interface", "warned"), [(PRIMARY, "lan", True), (PRIMARY, "192.0.2.3", False), ("", "lan", False)]
)
def test_a_new_alias_that_cannot_fail_over_gives_a_warning(backup, hasync, interface, warned):
    add(backup, CARP + hasync)
    runs = [module(backup, "virtual_ips", [{"address": "192.0.2.100", "interface": interface}]) for _ in range(2)]
    assert ["vip_mode=carp" in str(run["warnings"]) for run in runs] == [warned, False]
