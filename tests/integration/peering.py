"""What the BGP tests share."""

from tests.driving import sync
from tests.lab import wait_for

FIREWALL_AS, CLUSTER_AS, ISP_AS = 64512, 64513, 64496
POOL, ISP = "198.51.100.0/24", "203.0.113.10"
ISP_ROUTE, ISP_SECRET = "203.0.113.128/25", "isp-s3cret"
GROUP = {"bgp_peer_group": "nodes", "bgp_cluster_asn": CLUSTER_AS, "bgp_prefixes": POOL}
ENABLE = {"bgp_enable_daemon": True, "bgp_firewall_asn": FIREWALL_AS}


def peer(target, nodes, **options):
    return sync(target, nodes, **{"bgp_enabled": True, **GROUP, **options})


def sections(**lists):
    """A change for `configure` that sets the `config` list of each package section."""
    return lambda tree: tree["installedpackages"].update({name: {"config": rows} for name, rows in lists.items()})


def saved(tree, section):
    return (tree["installedpackages"].get(section) or {}).get("config", [])


def established(firewall, *addresses):
    def all_up():
        neighbors = firewall.bgp_neighbors()
        return all(neighbors.get(address, {}).get("bgpState") == "Established" for address in addresses)

    wait_for(all_up, 60)


def routes_become(firewall, *prefixes):
    wait_for(lambda: firewall.bgp_routes() == sorted(prefixes), 30)


def warned(result, words):
    return any(words in warning for warning in result["warnings"])
