"""A tenant whose objects are together too large for the firewall holds up only itself."""

from tests.driving import sync
from tests.manifests import ingress


def crowd(namespace, objects):
    def hosts(number):
        return [f"h{host}.i{number}.{namespace}.example.com" for host in range(500)]

    return [ingress(f"i{number}", *hosts(number), namespace=namespace) for number in range(objects)]


def test_the_namespaces_that_grow_most_keep_what_they_have_and_the_others_sync(firewall):
    firewall.limit_memory(16)
    sync(firewall, [ingress("i0", "old.example.com", namespace="big"), ingress("gone")], dns_enabled=True)
    objects = [*crowd("big", 5), *crowd("large", 4), ingress("new", "new.example.com")]

    result = sync(firewall, objects, dns_enabled=True, fails=True)
    assert "MB of PHP's memory on the firewall" in result
    assert result.endswith("other changes go ahead: big, large.")
    assert "Nothing was changed" not in result
    assert firewall.resolve("new.example.com")
    assert firewall.resolve("old.example.com")
    assert not firewall.resolve("gone.example.com")
    assert not firewall.resolve("h0.i0.big.example.com")

    saved = firewall.config()
    assert sync(firewall, objects, dns_enabled=True, fails=True).endswith(": big, large.")
    assert firewall.config() == saved
