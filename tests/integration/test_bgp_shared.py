"""What the plan says of shared groups and live sessions, held against real FRR and OpenBGPD."""

from tests.integration.peering import (
    CLUSTER_AS,
    ENABLE,
    FIREWALL_AS,
    POOL,
    established,
    peer,
    routes_become,
    saved,
    warned,
)
from tests.lab import wait_for
from tests.manifests import node

OURS, THEIRS = "192.0.2.11", "192.0.2.21"
NODES = [node("one", OURS), node("silent", "192.0.2.12")]
JOIN = {"owner": "lab", "bgp_cluster_asn": "", "bgp_prefixes": ""}


def test_a_filter_that_was_stored_wide_open_is_closed_under_its_live_session(firewall, bgp_speaker):
    def as_first_released(tree):
        saved(tree, "frrbgpneighbors")[0]["descr"] = "[pfkube1 prod/bgp]"
        for one in saved(tree, "frrglobalprefixes"):
            one["row"] = [row for row in one["row"] if row["action"] == "permit" or row.get("any")]

    everything = {"bgp_prefixes": "0.0.0.0/0,::/0", "bgp_address_families": "ipv6", **ENABLE}
    nodes = [node("one", "2001:db8::11")]
    peer(firewall, nodes, **everything)
    firewall.configure(as_first_released)
    good = ["198.51.100.7/32", "2001:db8:100::7/128"]
    bad = ["0.0.0.0/0", "128.0.0.0/1", "::/0", "192.0.2.1/32", "203.0.113.1/32", "2001:db8::1/128"]
    wait_for(lambda: " deny 0.0.0.0/0" not in firewall.run(["vtysh", "-c", "show running-config"]).stdout, 30)
    bgp_speaker("2001:db8::11", CLUSTER_AS, FIREWALL_AS, good + bad)
    routes_become(firewall, *good, *bad)

    assert warned(peer(firewall, nodes, **everything), "covers the firewall's subnet")
    routes_become(firewall, *good)
    assert not peer(firewall, nodes, **everything)["changed"]
    # The same prefix is denied and permitted.
    peer(firewall, nodes, **{**everything, "bgp_prefixes": f"192.0.2.1,{POOL}"})
    routes_become(firewall, good[0])
    assert firewall.bgp_neighbors()["2001:db8::11"]["connectionsDropped"] == 0


def test_frr_keeps_a_hold_time_and_resets_for_a_password_as_the_plan_says(firewall, bgp_speaker):
    def of_both(field):
        neighbors = firewall.bgp_neighbors()
        return [neighbors[address][field] for address in (OURS, THEIRS)]

    peer(firewall, NODES, **ENABLE)
    peer(firewall, [node("far", THEIRS)], **JOIN)
    for address in (OURS, THEIRS):
        bgp_speaker(address, CLUSTER_AS, FIREWALL_AS)
    established(firewall, OURS, THEIRS)

    both = f"sessions with {OURS} (owner prod); {THEIRS} (owner lab)"
    assert warned(peer(firewall, NODES, bgp_hold_time=30), f"{both} have yet to take up the new hold_time")
    assert (of_both("bgpTimerHoldTimeMsecs"), of_both("connectionsDropped")) == ([180000] * 2, [0, 0])
    assert warned(peer(firewall, NODES, bgp_hold_time=30), f"{OURS} (owner prod) have yet")
    firewall.run(["vtysh", "-c", f"clear bgp {OURS}"], check=True)
    wait_for(lambda: of_both("connectionsEstablished") == [2, 1], 60)
    assert peer(firewall, NODES, bgp_hold_time=30)["warnings"] == []

    assert warned(peer(firewall, NODES, bgp_hold_time=30, bgp_password="n3w"), f"password resets the BGP {both}")
    wait_for(lambda: of_both("connectionsDropped") == [2, 1], 30)


def test_openbgpd_keeps_a_password_and_a_hold_time_as_the_plan_says(firewall, bgp_speaker):
    firewall.install("openbgpd")
    peer(firewall, NODES, bgp_password="0ld", **ENABLE)
    speaker = bgp_speaker(OURS, CLUSTER_AS, FIREWALL_AS, password="0ld")
    established(firewall, OURS)

    new = {"bgp_password": "n3w", "bgp_hold_time": 30}
    result = peer(firewall, NODES, **new)
    assert warned(result, f"sessions with {OURS} (owner prod) have yet to take up the new hold_time, password")
    assert warned(peer(firewall, NODES, **new), "have yet to take up the new hold_time")
    assert (speaker.established(), firewall.bgp_neighbors()[OURS]["session"]["holdtime"]) == (True, 90)

    firewall.run(["bgpctl", "neighbor", OURS, "clear"], check=True)
    wait_for(lambda: not speaker.established(), 30)
    assert peer(firewall, NODES, **new)["warnings"] == []
