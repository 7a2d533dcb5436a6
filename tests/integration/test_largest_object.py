"""An object just inside the limits fits into the 128 MB of a small firewall's PHP, also when all of it changes."""

import pytest
from ansible_collections.pfkube.edge.plugins.plugin_utils._features import limits

from tests.driving import sync
from tests.manifests import ingress, node, service
from tests.oversize import addresses, balanced, names, networks

LONG_DOMAIN = ".".join([*["d" * 55] * 4, "example.com"])
SERVICES = {"services_enabled": True, "services_addresses": "lan", "services_allowed_ports": "5000-5999"}
ROUTING = {
    "ingress_enabled": True,
    "ingress_controller_service": "shop/traefik",
    "ingress_create_frontends": [{"name": "http", "listen": [{"address": "lan", "port": 8080}]}],
}


def most_records(turn):
    hosts = names(limits.MAX_NAMES, f"t{turn}.{LONG_DOMAIN}")
    return [ingress("big", *hosts, addresses=addresses(limits.MAX_RECORDS // limits.MAX_NAMES))]


def most_route_text(turn):
    path = f"/{turn}".ljust(limits.MAX_ROUTE_TEXT // limits.MAX_PATHS - len(f"n999.{LONG_DOMAIN}"), "p")
    return [service("traefik"), ingress("big", *((host, path) for host in names(limits.MAX_PATHS, LONG_DOMAIN)))]


def most_servers_and_source_rules(turn):
    places = addresses(limits.MAX_SERVERS // limits.MAX_PORTS + turn)[turn:]
    ranges = networks(limits.MAX_SOURCE_RULES // limits.MAX_PORTS + turn)[turn:]
    nodes = [node(f"n{number}", address) for number, address in enumerate(places)]
    return [balanced(limits.MAX_PORTS, ranges=ranges, type="NodePort"), *nodes]


@pytest.mark.parametrize(
    ("objects", "options", "entries"),
    [
        (most_records, {"dns_enabled": True, "dns_resolver": "both"}, 2 * limits.MAX_NAMES),
        (most_route_text, ROUTING, limits.MAX_PATHS),
        (most_servers_and_source_rules, SERVICES, 2 * limits.MAX_PORTS),
    ],
    ids=["dns", "routes", "services"],
)
def test_it_is_published_and_replaced(firewall, objects, options, entries):
    firewall.configure(lambda tree: tree.update(dnsmasq={"enable": "", "port": "5353"}))
    for turn in (0, 1):
        counts = sync(firewall, objects(turn), haproxy_enable=True, strict=True, **options)["counts"]
        assert counts["added"] + counts["changed"] >= entries
