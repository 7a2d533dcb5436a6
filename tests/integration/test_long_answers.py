"""A name whose answer is too long for UDP is confirmed like any other."""

import pytest

from tests.driving import changes, sync
from tests.manifests import ingress
from tests.oversize import addresses, names


@pytest.mark.parametrize("resolver", ["unbound", "dnsmasq"])
def test_names_with_the_most_addresses(firewall, resolver):
    firewall.configure(lambda tree: tree.update(dnsmasq={"enable": "", "port": "5353"}))
    objects = [ingress("big", *names(50), addresses=addresses(100))]
    for expected in (50, 0):
        result = sync(firewall, objects, dns_enabled=True, dns_resolver=resolver, strict=True)
        assert len(changes(result)) == expected
        assert [warning for warning in result["warnings"] if "not confirmed" in warning] == []
