"""LoadBalancer Services end to end: real packets, through nftables in pf's place and real kube-proxy, to pods."""

import contextlib

import pytest

from tests.balanced import LAN, WAN, addresses, balancer, endpoints, faults, node, node_port, serve
from tests.lab import wait_for
from tests.lab.hosts import LanHost, ProxyNode, ask, connect

WAN_CLIENT = "203.0.113.10"
POOLS = [LAN, {**WAN, "automatic": False}]


@pytest.fixture
def nodes(cluster, firewall):
    firewall.start_filter()
    with ProxyNode(71, cluster) as first, ProxyNode(72, cluster) as second:
        cluster.apply(first.manifest(), second.manifest())
        first.start([second])
        second.start([first])
        yield first, second


def deploy(cluster, nodes, service, on=None):
    """Applies the Service with a pod on each of these nodes, and waits until kube-proxy has caught up."""
    cluster.apply(service, endpoints(service, {one.name: one.pod for one in on or nodes}))
    first = service["spec"]["ports"][0]
    for one in on or nodes:
        wait_for(lambda at=one.address: ask(at, node_port(service), first["protocol"].lower(), 0.2), 60)


def answers(asking, address, port, protocol):
    return {asking(address, port, protocol) for _attempt in range(4)}


def test_tcp_and_udp_arrive_from_the_wan_the_lan_and_a_node(firewall, cluster, nodes):
    local = {"externalTrafficPolicy": "Local"}
    mixed = balancer("mixed", 7000, "7000/UDP", notes={"pool": "wan"}, **local)
    direct = balancer("direct", 7001, notes={"pool": "wan", "mode": "forward"}, **local)
    ranged = balancer("ranged", 7002, "7002/UDP", notes={"pool": "wan"}, loadBalancerSourceRanges=["203.0.113.11/32"])
    inner = balancer("inner", "7003/UDP", 7003)
    for service in (mixed, direct, ranged, inner):
        deploy(cluster, nodes, service)
    result = serve(firewall, cluster, POOLS, haproxy_enable=True)
    at = addresses(result)
    assert (firewall.counts()["writes"], firewall.counts()["filter_reloads"]) == (1, 1)

    def seen_as(client):
        return {(one.name, client) for one in nodes}

    assert answers(ask, at["mixed"], 7000, "udp") == seen_as(WAN_CLIENT)
    assert answers(ask, at["direct"], 7001, "tcp") == seen_as(WAN_CLIENT)
    assert answers(ask, at["mixed"], 7000, "tcp") <= seen_as(firewall.address)
    with LanHost(80) as neighbour:
        for host in (neighbour, nodes[0]):
            for name, port, protocol in (("mixed", 7000, "udp"), ("mixed", 7000, "tcp"), ("direct", 7001, "tcp")):
                assert answers(host.ask, at[name], port, protocol) <= seen_as(firewall.address)
            assert all(host.ask(at["inner"], 7003, protocol) for protocol in ("tcp", "udp"))

    for protocol in ("tcp", "udp"):
        assert not ask(at["ranged"], 7002, protocol, 0.3)
        assert ask(at["ranged"], 7002, protocol, source="203.0.113.11")
    assert not ask(at["direct"], 7000, "tcp", 0.3)

    closed = serve(firewall, cluster, [LAN, {**WAN, "automatic": False, "pass_rule": False}], haproxy_enable=True)
    assert "Clients on wan are blocked" in "".join(closed["warnings"])
    assert not ask(at["mixed"], 7000, "udp", 0.3) and not ask(at["mixed"], 7000, "tcp", 0.3)


def test_a_drained_node_loses_its_udp_clients_and_keeps_its_connections(firewall, cluster, nodes):
    game = balancer("game", "7000/UDP", 7000, notes={"mode": "forward"}, externalTrafficPolicy="Local")
    deploy(cluster, nodes, game)
    (address,) = addresses(serve(firewall, cluster, [WAN])).values()
    with contextlib.ExitStack() as cleanup:
        opened = [cleanup.enter_context(connect(address, 7000, protocol)) for protocol in ("tcp", "tcp", "udp", "udp")]

        def servers():
            return [(ask(address, 7000, channel=channel) or [None])[0] for channel in opened]

        before = servers()
        assert sorted(before) == ["n71", "n71", "n72", "n72"]
        deploy(cluster, nodes, game, on=nodes[1:])
        serve(firewall, cluster, [WAN])
        assert servers() == [*before[:2], "n72", "n72"]
    assert answers(ask, address, 7000, "tcp") == {("n72", WAN_CLIENT)}


def test_the_wans_own_address_and_ipv6_are_served(firewall):
    """A server on the node port stands in for kube-proxy, as the lab's cluster has no IPv6 Services."""

    def pass_ipv6(tree):
        tree["filter"]["rule"][0]["ipprotocol"] = "inet46"
        tree["interfaces"]["wan"]["ipaddr"] = "dhcp"

    firewall.configure(pass_ipv6)
    firewall.start_filter()
    home = balancer("home", 7000, "7000/UDP", notes={"dns.pfsense.org/hostname": "home.example.com"})
    six = balancer("six", 7000, "7000/UDP", ipFamilies=["IPv6"])
    pools = [{**WAN, "addresses": ["wan"]}, {**LAN, "addresses": ["2001:db8::200"]}]
    with LanHost(71) as server, LanHost(80) as neighbour:
        server.serve("home", server.address, node_port(home))
        server.serve("six", server.address6, node_port(six))
        result = serve(firewall, [node(71, dual=True), home, six], pools, haproxy_enable=True, dns_enabled=True)
        assert addresses(result) == {"home": firewall.wan_address, "six": "2001:db8::200"}
        assert firewall.resolve("home.example.com") == [firewall.wan_address]
        assert ask(firewall.wan_address, 7000, "udp") == ("home", WAN_CLIENT)
        assert ask(firewall.wan_address, 7000, "tcp") == ("home", firewall.address)
        for protocol in ("tcp", "udp"):
            assert neighbour.ask("2001:db8::200", 7000, protocol, 3)[0] == "six"

    # As from the factory, the WAN asks for an IPv6 address. It gets none.
    firewall.configure(lambda tree: tree["interfaces"]["wan"].update(ipaddrv6="dhcp6"))
    late = balancer("late", "7001/UDP", notes={"pool": "wan"}, ipFamilies=["IPv6"])
    result = serve(firewall, [node(21, dual=True), home, six, late], pools, check=True)
    assert "wan has no IPv6 address at present" in faults(result)["late"]
