"""What is said of a Gateway's routes on a file target."""

from tests.driving import skips
from tests.unit import tenants
from tests.unit.kube.objects import gateway, listener, route


def test_a_wildcard_is_named_as_its_object_spells_it(backup):
    objects = [gateway(listener("https", "HTTPS", 443, hostname="*.example.com")), route(hosts=())]
    result = tenants.publish(tenants.prepare(backup), objects, dns_enabled=False)
    assert skips(result) == [("HTTPRoute/shop/web", "*.example.com", "ignored")]
