"""BGP peers through real FRR, with BIRD as the nodes and the ISP."""

import json

import pytest

from tests.driving import changes, module, playbook, variables
from tests.integration.peering import (
    CLUSTER_AS,
    ENABLE,
    FIREWALL_AS,
    ISP,
    ISP_AS,
    ISP_ROUTE,
    ISP_SECRET,
    POOL,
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
ISP_PEER = {
    "peer": ISP,
    "asnum": str(ISP_AS),
    "descr": "ISP",
    "password": ISP_SECRET,
    "password_type": "both-bidir",
    "sendcommunity": "disabled",
    "futurekey": "kept",
}
GUI_DEFAULTS = {
    **dict.fromkeys(("peergroup", "password_type", "distribute_in", "prefixfilter_in", "routemap_out"), "none"),
    **dict.fromkeys(("sendcommunity", "nexthopself", "allowasin"), "disabled"),
    **dict.fromkeys(("updatesource", "grmode", "bfd_peer"), "default"),
    **dict.fromkeys(("password", "shutdown", "timers_keepalive", "ebgpmultihop", "bothaf"), ""),
    "updatesource_type": "ipv4",
    "defaultoriginate": "no",
}


@pytest.fixture
def router(firewall):
    """As an operator with an ISP session leaves it: routes pass without a policy."""
    firewall.configure(
        sections(
            frr=[{"enable": "on", "password": "vty-s3cret"}],
            frrbgp=[{"enable": "on", "asnum": str(FIREWALL_AS), "routerid": "192.0.2.1"}],
            frrbgpadvanced=[{"disableebgprequirepolicy": "on"}],
            frrbgpneighbors=[ISP_PEER],
        )
    )
    return firewall


def running(firewall):
    return firewall.run(["vtysh", "-c", "show running-config"]).stdout


def drops(firewall, *addresses):
    neighbors = firewall.bgp_neighbors()
    return [neighbors[address]["connectionsDropped"] for address in addresses]


def test_one_sync_takes_an_empty_firewall_to_filtered_routes(any_firewall, bgp_speaker):
    nodes = [node("one", "192.0.2.11", "2001:db8::11", unschedulable=True), node("silent", "192.0.2.12")]
    options = {**ENABLE, "bgp_prefixes": f"{POOL},2001:db8:100::/48"}
    before = any_firewall.config_xml()
    preview = peer(any_firewall, nodes, check=True, **options)
    assert any_firewall.config_xml() == before
    result = peer(any_firewall, nodes, **options)
    assert (preview["diff"], preview["services"]) == (result["diff"], {"frr": "started"})
    assert any_firewall.counts()["writes"] == 1

    bgp_speaker("192.0.2.11", CLUSTER_AS, FIREWALL_AS, ["198.51.100.7/32", "0.0.0.0/0", "203.0.113.0/25"])
    bgp_speaker("2001:db8::11", CLUSTER_AS, FIREWALL_AS, ["2001:db8:100::7/128", "::/0", "0.0.0.0/0"])
    routes_become(any_firewall, "198.51.100.7/32", "2001:db8:100::7/128")
    any_firewall.reset_counts()
    again = peer(any_firewall, nodes, **options)
    assert (again["changed"], again["warnings"], any_firewall.counts()) == (False, [], {"requests": 1})
    sessions = [(one["peer"], one["state"] == "Established", one["prefixes"]) for one in again["sessions"]]
    assert sessions == [("192.0.2.11", True, 1), ("192.0.2.12", False, 0), ("2001:db8::11", True, 1)]

    # The filter changes, and the last IPv6 neighbour goes, under a session that stays.
    peer(any_firewall, nodes, bgp_prefixes="203.0.113.0/25")
    routes_become(any_firewall, "203.0.113.0/25")
    assert drops(any_firewall, "192.0.2.11") == [0]
    assert peer(any_firewall, [])["sessions"] == []


@pytest.mark.parametrize("firewall_profile", ["2.7", "2.8"])
def test_nodes_come_and_go_and_no_other_session_notices(router, bgp_speaker):
    isp = bgp_speaker(ISP, ISP_AS, FIREWALL_AS, [ISP_ROUTE], password=ISP_SECRET)
    peer(router, [ONE])
    first = bgp_speaker("192.0.2.11", CLUSTER_AS, FIREWALL_AS, ["198.51.100.7/32"])
    routes_become(router, "198.51.100.7/32", ISP_ROUTE)
    wait_for(lambda: "198.51.100.7/32" in isp.received())
    router.reset_counts()

    # Binding the owner changes only markers, which the next reload then carries along.
    bound = peer(router, [ONE, identity("1f0c")])
    assert (bound["changed"], bound["services"]) == (True, {})
    for others, address in (([TWO], ["192.0.2.12"]), ([node("two", "192.0.2.13")], ["192.0.2.13"]), ([], [])):
        assert peer(router, [ONE, *others])["services"] == {"frr": "reloaded"}
        assert sorted(router.bgp_neighbors()) == ["192.0.2.11", *address, ISP]
    assert first.received() == []
    peer(router, [ONE], bgp_announce_prefixes=ISP_ROUTE)
    assert wait_for(first.received) == [ISP_ROUTE]

    assert drops(router, "192.0.2.11", ISP) == [0, 0]
    assert (router.counts()["frr_reloads"], router.counts()["frr_restarts"]) == (4, 0)
    assert saved(router.config(), "frrbgpneighbors")[0] == ISP_PEER


def test_a_silent_reload_failure_is_undone(router):
    peer(router, [ONE, TWO])
    before = router.config()["installedpackages"]
    attempts = {
        "192.0.2.13": ([ONE, TWO, node("three", "192.0.2.13")], {}),
        "192.0.2.12": ([ONE], {}),
        "pfkube-nodes-in": ([ONE, TWO], {"bgp_prefixes": "198.51.100.0/25"}),
        "nodes": ([ONE, TWO], {"bgp_hold_time": 9}),
    }
    for name, (nodes, options) in attempts.items():
        router.fault("frr_reload_fails")
        message = peer(router, nodes, verify_timeout=1, fails=True, **options)
        assert f"differs from the config in {name}." in message
        assert "The previous config is restored" in message
        router.settle()
    assert router.config()["installedpackages"] == before
    assert sorted(router.bgp_neighbors()) == ["192.0.2.11", "192.0.2.12", ISP]


def test_the_next_run_finishes_what_is_saved_and_not_running(router):
    peer(router, [ONE, TWO])
    router.fault("die_after_write")
    assert warned(peer(router, [ONE]), "A second attempt finished the change")
    assert sorted(router.bgp_neighbors()) == ["192.0.2.11", ISP]

    router.run(["vtysh", "-c", "configure", "-c", f"router bgp {FIREWALL_AS}", "-c", "no neighbor 192.0.2.11"])
    repaired = peer(router, [ONE])
    assert (repaired["changed"], repaired["saved"]) == (True, False)
    assert sorted(router.bgp_neighbors()) == ["192.0.2.11", ISP]
    assert not peer(router, [ONE])["changed"]


def test_a_failed_run_also_undoes_the_enabling(firewall):
    before = firewall.config()["installedpackages"]
    firewall.fault("haproxy_start_fails")
    part = {
        "bgp_settings": {"enable": True, "asn": FIREWALL_AS},
        "bgp_peers": [{"peer": "192.0.2.11", "remote_as": CLUSTER_AS}],
        "haproxy_settings": {"enable": True},
        "haproxy_frontends": [{"name": "web", "listen": [{"address": "lan", "port": 8080}]}],
    }
    assert "The previous config is restored" in module(firewall, "transaction", [part], fails=True)
    assert firewall.counts()["frr_restarts"] == 1
    assert firewall.config()["installedpackages"] == before
    assert not firewall.php("$toreturn = is_process_running('bgpd');")


def test_each_option_reaches_the_daemon_and_leaves_it_again(router):
    router.configure(
        sections(frrglobalroutemaps=[{"name": "any", "action": "permit", "seq": "10", "acl_match": "none"}])
    )
    session = {"keepalive": 3, "hold_time": 9, "connect_retry": 5, "multihop": 4, "update_source": "LAN", "bfd": True}
    session |= {"passive": True, "max_prefixes": 50, "soft_reconfiguration": True, "next_hop_self": "force"}
    config = [
        {"peer": "192.0.2.11", "peer_group": "nodes", "shutdown": True, "hold_time": 9, "description": "rack 1"},
        {"peer": "nodes", "remote_as": 4200000000, "route_map_in": "any", "password": "gr0up", **session},
        {"peer": "2001:DB8::0:12", "remote_as": "internal", "multihop": 3, "update_source": "2001:db8::1"},
    ]
    result = module(router, "transaction", [{"bgp_settings": {"bfd": True}, "frr_peers": config}])
    assert warned(result, "restarts FRR and drops every BGP session")
    lines = {line.strip() for line in running(router).splitlines()}
    wanted = ["remote-as 4200000000", "timers 3 9", "timers connect 5", "ebgp-multihop 4", "update-source 192.0.2.1"]
    wanted += ["bfd", "passive", "maximum-prefix 50", "route-map any in", "next-hop-self force", "password gr0up"]
    assert {f"neighbor nodes {line}" for line in wanted} <= lines
    assert {"neighbor 192.0.2.11 shutdown", "neighbor 2001:db8::12 update-source 2001:db8::1"} <= lines
    assert not module(router, "frr_peers", config, state="overridden")["changed"]

    bare = [{"peer": "nodes", "remote_as": CLUSTER_AS}, {"peer": "192.0.2.11", "peer_group": "nodes"}]
    module(router, "frr_peers", bare, state="overridden")
    assert router.bgp_neighbors()["192.0.2.11"]["remoteAs"] == CLUSTER_AS
    assert "timers" not in running(router)
    module(router, "frr_peers", [], state="overridden")
    assert (list(router.bgp_neighbors()), "pfkube" in running(router)) == ([ISP], False)


def test_a_gui_save_changes_nothing_but_the_as_that_its_form_demands(router):
    def save_each(tree):
        for entry in saved(tree, "frrbgpneighbors")[1:]:
            entry.update({**GUI_DEFAULTS, **entry})
        for entry in saved(tree, "frrglobalprefixes"):
            entry["row"] = [{"source": "", "any": "", "ge": "", "le": "", **row} for row in entry["row"]]

    peer(router, [ONE])
    router.configure(save_each)
    assert not peer(router, [ONE])["changed"]
    router.configure(lambda tree: saved(tree, "frrbgpneighbors")[-1].update(asnum=str(CLUSTER_AS)))
    assert changes(peer(router, [ONE])) == [("changed", "192.0.2.11")]
    assert "asnum" not in saved(router.config(), "frrbgpneighbors")[-1]


def test_what_frr_rejects_is_not_saved_and_quotes_no_secret(router):
    broken = {**ISP_PEER, "password": f"{ISP_SECRET} with spaces"}
    router.configure(sections(frrbgpneighbors=[broken]), apply=False)
    message = peer(router, [ONE], fails=True)
    assert "FRR rejects the new config" in message
    assert f"neighbor {ISP} password" in message
    assert ISP_SECRET not in message
    assert router.counts() == {"requests": 2}


def test_a_carp_backup_is_saved_and_takes_over(router):
    vip = {
        "mode": "carp",
        "interface": "lan",
        "vhid": "1",
        "uniqid": "a1",
        "subnet": "192.0.2.100",
        "subnet_bits": "24",
    }

    def follow_carp(tree):
        tree["virtualip"] = {"vip": [vip]}
        saved(tree, "frr")[0]["carpstatusvid"] = "_vipa1"

    router.configure(follow_carp)
    router.set_carp("BACKUP")
    result = peer(router, [ONE], bgp_update_source="192.0.2.100")
    assert (result["services"], result["sessions"]) == ({"frr": "saved only, as it does not run here"}, [])
    assert not peer(router, [ONE], bgp_update_source="192.0.2.100")["changed"]
    router.set_carp("MASTER")
    assert router.bgp_neighbors()["192.0.2.11"]["updateSource"] == "192.0.2.100"


def test_the_role_peers_inventory_hosts_with_md5_and_shows_no_secret(router, bgp_speaker, tmp_path):
    metallb = {
        "address_pools": {"primary": {"ip_range": ["198.51.100.4-198.51.100.7"]}},
        "layer3": {"metallb_peers": {"fw": {"my_asn": "{{ 64500 + 13 }}", "address_pool": ["primary"]}}},
    }
    hosts = {"one": {"ansible_host": "one.example.com", "ip": "192.0.2.11"}, "late": {"ip": "{{ ansible_facts.x.y }}"}}
    inventory = {"k8s_cluster": {"children": {"kube_node": {"hosts": hosts}}, "vars": {"metallb_config": metallb}}}
    (tmp_path / "hosts.json").write_text(json.dumps(inventory))
    settings = variables(router, bgp_node_groups="kube_node", bgp_password="n0de-s3cret", bgp_hold_time="")
    tasks = [{"ansible.builtin.include_role": {"name": "pfkube.edge.pfsense_bgp"}}]
    played = playbook(tasks, settings, "-i", tmp_path / "hosts.json", "--diff", "-vvv")
    assert "+ BGP peer 192.0.2.11: in k8s_prod (Host/one)" in played.text
    assert "Host/late: invalid: its variable ip" in played.text
    assert "s3cret" not in played.output

    bgp_speaker("192.0.2.11", CLUSTER_AS, FIREWALL_AS, ["198.51.100.7/32", "198.51.100.8/32"], password="n0de-s3cret")
    established(router, "192.0.2.11")
    routes_become(router, "198.51.100.7/32")
