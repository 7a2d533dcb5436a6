"""BGP peers through real OpenBGPD, with BIRD as the nodes and the ISP."""

import pytest

from tests.driving import changes, connection, module, playbook, skips
from tests.integration.peering import (
    CLUSTER_AS,
    ENABLE,
    FIREWALL_AS,
    ISP,
    ISP_AS,
    ISP_ROUTE,
    ISP_SECRET,
    established,
    peer,
    routes_become,
    saved,
    sections,
    warned,
)
from tests.lab import wait_for
from tests.manifests import identity, node

ONE, TWO = node("one", "192.0.2.11"), node("two", "192.0.2.12")
ISP_ROWS = [{"parameters": "remote-as", "parmvalue": str(ISP_AS)}]
ISP_PEER = {"neighbor": ISP, "descr": "ISP", "md5sigpass": ISP_SECRET, "row": ISP_ROWS}


@pytest.fixture
def legacy(firewall):
    firewall.install("openbgpd")
    return firewall


@pytest.fixture
def router(legacy):
    settings = {"asnum": str(FIREWALL_AS), "routerid": "192.0.2.1", "fibupdate": "no"}
    legacy.configure(sections(openbgpd=[settings], openbgpdneighbors=[ISP_PEER]))
    wait_for(legacy.bgp_neighbors)
    return legacy


def test_one_sync_starts_it_and_a_failed_start_is_undone(legacy, bgp_speaker):
    before = legacy.config()["installedpackages"]
    legacy.fault("openbgpd_reload_fails")
    assert "The previous config is restored" in peer(legacy, [ONE], verify_timeout=1, fails=True, **ENABLE)
    assert legacy.config()["installedpackages"] == before

    nodes = [node("one", "192.0.2.11", "2001:db8::11"), identity("1f0c")]
    options = {
        **ENABLE,
        "owner": "a-long-owner-name",
        "bgp_address_families": "ipv4,ipv6",
        "bgp_cluster_asn": 4200000000,
    }
    bgp_speaker("192.0.2.11", 4200000000, FIREWALL_AS, ["198.51.100.7/32"])
    bgp_speaker("2001:db8::11", 4200000000, FIREWALL_AS, ["2001:db8:100::7/128"])
    assert warned(peer(legacy, nodes, **options), "cannot enforce pfsense_bgp_prefixes")
    routes_become(legacy, "198.51.100.7/32", "2001:db8:100::7/128")
    legacy.reset_counts()
    again = peer(legacy, nodes, **options)
    assert (again["changed"], legacy.counts()) == (False, {"requests": 1})
    session = {"remote_as": 4200000000, "state": "Established", "prefixes": 1}
    assert again["sessions"] == [{"peer": "192.0.2.11", **session}, {"peer": "2001:db8::11", **session}]


def test_nodes_come_and_go_and_no_other_session_notices(router, bgp_speaker):
    isp = bgp_speaker(ISP, ISP_AS, FIREWALL_AS, [ISP_ROUTE], password=ISP_SECRET)
    peer(router, [ONE], bgp_password="n0de")
    first = bgp_speaker("192.0.2.11", CLUSTER_AS, FIREWALL_AS, ["198.51.100.7/32"], password="n0de")
    established(router, "192.0.2.11", ISP)
    wait_for(lambda: "198.51.100.7/32" in isp.received())

    def opens():
        neighbors = router.bgp_neighbors()
        return [
            (neighbors[address]["state"], neighbors[address]["stats"]["message"]["sent"]["open"])
            for address in ("192.0.2.11", ISP)
        ]

    before = opens()
    assert peer(router, [ONE, identity("1f0c")], bgp_password="n0de")["services"] == {}
    for others, address in (([TWO], ["192.0.2.12"]), ([node("two", "192.0.2.13")], ["192.0.2.13"]), ([], [])):
        assert peer(router, [ONE, *others], bgp_password="n0de")["services"] == {"openbgpd": "reloaded"}
        assert sorted(router.bgp_neighbors()) == ["192.0.2.11", *address, ISP]
    assert (opens(), first.received()) == (before, [])
    assert saved(router.config(), "openbgpdneighbors")[0] == ISP_PEER


def test_a_silent_reload_failure_is_undone_and_an_interrupted_run_is_finished(router):
    peer(router, [ONE, TWO])
    before = router.config()["installedpackages"]
    for name, nodes in {"192.0.2.13": [ONE, TWO, node("three", "192.0.2.13")], "192.0.2.12": [ONE]}.items():
        router.fault("openbgpd_reload_fails")
        message = peer(router, nodes, verify_timeout=1, fails=True)
        assert f"differs from the config in {name}." in message
        assert "The previous config is restored" in message
    assert router.config()["installedpackages"] == before

    router.configure(lambda tree: saved(tree, "openbgpdneighbors").pop(), apply=False)
    repaired = peer(router, [ONE])
    assert (repaired["changed"], repaired["saved"]) == (True, False)
    assert sorted(router.bgp_neighbors()) == ["192.0.2.11", ISP]


def test_a_pending_node_keeps_its_peer_even_after_a_gui_save(router):
    def save_each(tree):
        for entry in saved(tree, "openbgpdneighbors"):
            entry.pop("pfkube_source", None)

    peer(router, [ONE, TWO, node("three", "192.0.2.13")])
    result = peer(router, [ONE, node("two")])
    assert (changes(result), skips(result)) == ([("removed", "192.0.2.13")], [("Node/two", "", "pending")])
    router.configure(save_each)
    assert peer(router, [ONE, node("two")])["services"] == {}
    assert sorted(router.bgp_neighbors()) == ["192.0.2.11", "192.0.2.12", ISP]
    assert changes(peer(router, [ONE])) == [("removed", "192.0.2.12")]


def test_the_module_checks_parameters_with_bgpd_and_shows_no_secret(router):
    entry = {"peer": "192.0.2.11", "remote_as": CLUSTER_AS, "hold_time": 9, "multihop": 3, "update_source": "lan"}
    entry |= {"passive": True, "max_prefixes": 50, "password": "n0de-s3cret"}
    message = module(router, "openbgp_peers", [{**entry, "parameters": [{"name": "set nonsense"}]}], fails=True)
    assert "OpenBGPD rejects the new config:\nsyntax error: set nonsense" in message
    assert router.counts() == {"requests": 2}

    config = [{**entry, "parameters": [{"name": "set localpref", "value": 200}]}]
    task = {"pfkube.edge.openbgp_peers": {"owner": "prod", **connection(router), "config": config}}
    played = playbook([task], None, "--diff", "-vvv")
    assert (played.changed, "s3cret" in played.output) == (1, False)
    found = router.bgp_neighbors()["192.0.2.11"]["config"]
    assert (found["passive"], found["multihop_distance"], found["max_prefix"]) == (True, 3, 50)
    assert not module(router, "openbgp_peers", config, state="overridden")["changed"]

    # No listing would show that this change was lost.
    router.fault("openbgpd_reload_fails")
    module(router, "openbgp_peers", [{"peer": "192.0.2.11", "max_prefixes": 60}])
    wait_for(lambda: router.bgp_neighbors()["192.0.2.11"]["config"]["max_prefix"] == 60)
