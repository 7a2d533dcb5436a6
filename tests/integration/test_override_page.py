"""Our overrides after Save on pfSense's own page."""

import pytest

from tests.driving import module
from tests.integration.test_resolvers import RESOLVERS, use
from tests.lab.override_page import PageRefused

ADDRESSES = ["192.0.2.20", "2001:db8::20"]
ENTRIES = [
    {"name": "www.example.com", "addresses": ADDRESSES, "aliases": ["example.com", "shop.example.com"]},
    {"name": "example.org", "addresses": ADDRESSES, "aliases": ["0.example.org", "example.net"]},
]


@pytest.fixture
def firewall_profile():
    """Its pages are the stricter ones."""
    return "2.7"


@pytest.mark.parametrize("resolver", RESOLVERS)
def test_every_name_survives_and_the_next_run_changes_nothing(firewall, resolver):
    use(firewall, resolver)
    module(firewall, f"{resolver}_overrides", ENTRIES)
    firewall.save_overrides(resolver)
    for name in (name for entry in ENTRIES for name in (entry["name"], *entry["aliases"])):
        assert firewall.resolve(name) + firewall.resolve(name, "AAAA") == ADDRESSES, name
    assert firewall.resolve("example") == []
    assert not module(firewall, f"{resolver}_overrides", ENTRIES)["changed"]


def test_the_forwarders_page_drops_aliases_and_refuses_a_second_address_of_one_family(firewall):
    use(firewall, "dnsmasq")
    manual = {
        "host": "nas",
        "domain": "example.com",
        "ip": "192.0.2.9",
        "aliases": {"item": [{"domain": "example.com"}]},
    }
    firewall.configure(lambda tree: tree["dnsmasq"].update(hosts=[manual]))
    assert firewall.resolve("example.com") == ["192.0.2.9"]
    firewall.save_overrides("dnsmasq")
    assert not firewall.config()["dnsmasq"]["hosts"][0]["aliases"]

    module(firewall, "dnsmasq_overrides", [{"name": "app.example.com", "addresses": ["192.0.2.20", "192.0.2.21"]}])
    with pytest.raises(PageRefused):
        firewall.save_overrides("dnsmasq")
    assert firewall.resolve("app.example.com") == ["192.0.2.20", "192.0.2.21"]
