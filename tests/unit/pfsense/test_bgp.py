"""The BGP plans, on a config.xml file."""

from functools import partial

import pytest

from tests.driving import changes, module, skips, sync
from tests.integration.peering import CLUSTER_AS, ENABLE, POOL, peer, warned
from tests.manifests import node
from tests.unit.pfsense.bgp_backup import ENABLED, OPENBGPD, gathered, stored, write_backup

ONE = node("one", "192.0.2.220")
THEIRS = {"peer": "nodes", "asnum": CLUSTER_AS}
JOIN = {"bgp_cluster_asn": "", "bgp_prefixes": ""}


@pytest.fixture
def backup(tmp_path):
    return partial(write_backup, tmp_path)


@pytest.mark.parametrize(
    ("sections", "options", "words"),
    [
        ({"package": "haproxy"}, {}, "No BGP package is installed"),
        ({}, {}, "BGP is not enabled in FRR"),
        ({"package": "OpenBGPD"}, {}, "BGP is not enabled in OpenBGPD"),
        ({}, {"bgp_enable_daemon": True}, "Set pfsense_bgp_firewall_asn"),
        (ENABLED, {**ENABLE, "bgp_firewall_asn": 64999}, "AS is 64512, not 64999"),
        ({**ENABLED, "frrglobalraw": [{"frr": "IQo="}]}, {}, "FRR has a saved raw config"),
        ({**ENABLED, "frrglobalraw": [{"bgpd": "IQo="}]}, {}, "FRR has a saved raw config"),
        (ENABLED, JOIN, "has no peer group nodes"),
        (OPENBGPD, JOIN, "has no peer group nodes"),
        (ENABLED, {"bgp_template": {"routemap_in": "typo"}}, "FRR has no route map typo"),
        (ENABLED, {"bgp_template": {"asnum": CLUSTER_AS}}, "both it and its group nodes have an AS"),
        (OPENBGPD, {"bgp_template": {"row": [{"parameters": "remote-as", "parmvalue": 1}]}}, "both it and its group"),
        (ENABLED, {"bgp_bfd": True}, "the BFD daemon is disabled"),
        (OPENBGPD, {"bgp_bfd": True}, "no means for bfd"),
        (ENABLED, {"bgp_cluster_asn": ""}, "takes both pfsense_bgp_cluster_asn and pfsense_bgp_prefixes"),
        (ENABLED, {**JOIN, "bgp_peer_group": ""}, "pfsense_bgp_peer_group is not set"),
        (ENABLED, {"bgp_keepalive": 30, "bgp_hold_time": 9}, "use 3 or less"),
        (ENABLED, {"bgp_update_source": "192.0.2.77"}, "the firewall has no address '192.0.2.77'"),
        (ENABLED, {"bgp_password": "two s3cret words"}, "pfsense_bgp_password is not valid: the value is not"),
        (ENABLED, {"bgp_node_groups": "kube_node"}, "the inventory has no group kube_node"),
    ],
)
def test_a_quiet_failure_stops_the_run_before_any_write(backup, sections, options, words):
    path = backup(**sections)
    before = path.read_text()
    assert words in peer(path, [ONE], fails=True, **options)
    assert path.read_text() == before


def test_openbgpd_raw_config_stops_the_run_and_still_lets_peers_go(backup):
    path = backup(**OPENBGPD)
    peer(path, [ONE])
    path.write_text(path.read_text().replace("</openbgpd>", "<rawconfig>IQo=</rawconfig></openbgpd>"))
    assert "OpenBGPD has a saved raw config" in peer(path, [ONE], fails=True)
    assert module(path, "openbgp_peers", [], state="overridden", scope="bgp")["counts"]["removed"] == 2


def test_a_backup_with_leftover_settings_uses_the_listed_package(backup):
    assert peer(backup(**ENABLED, **OPENBGPD), [ONE])["changes"][0]["kind"] == "openbgp_peers"


def test_a_group_without_an_inbound_policy_is_joined_with_a_warning(backup):
    result = peer(backup(**ENABLED, frrbgpneighbors=[THEIRS]), [ONE], **JOIN)
    assert changes(result) == [("added", "192.0.2.220")]
    assert warned(result, "eBGP group nodes has no inbound policy")
    for quiet in ({"routemap_in": "pools"}, {"asnum": 64512}):
        assert not warned(peer(backup(**ENABLED, frrbgpneighbors=[{**THEIRS, **quiet}]), [ONE], **JOIN), "policy")


def test_a_layout_that_bypasses_the_firewall_warns(backup):
    assert warned(peer(backup(**ENABLED), [ONE]), "share the subnet 192.0.2.0/24 of LAN")
    assert peer(backup(**ENABLED), [node("one", "203.0.113.20")])["warnings"] == []
    assert warned(peer(backup(**ENABLED), [ONE], bgp_prefixes="192.0.2.64/26"), "pool 192.0.2.64/26 lies in the subnet")


def test_enabling_bgp_beside_other_protocols_warns_and_keeps_what_is_set(backup):
    path = backup(frr=[{"enable": "on", "routerid": "203.0.113.1"}], frrbgp=[{"asnum": 64600}])
    assert warned(peer(path, [ONE], bgp_enable_daemon=True, bgp_router_id="192.0.2.9"), "Enabling BGP restarts FRR")
    assert stored(path, "frrbgp") == [{"asnum": "64600", "enable": "on"}]


@pytest.mark.parametrize(
    "sections",
    [
        {**ENABLED, "frrbgpneighbors": [THEIRS]},
        {**OPENBGPD, "openbgpdgroups": [{"name": "nodes", "remoteas": CLUSTER_AS}]},
    ],
)
def test_the_operators_group_is_a_conflict_and_is_joined_only_if_its_as_agrees(backup, sections):
    path = backup(**sections)
    other = peer(path, [ONE], bgp_cluster_asn=64999)
    assert (other["changed"], skips(other)) == (
        False,
        [("", "nodes", "conflict"), ("Node/one", "192.0.2.220", "conflict")],
    )
    same = peer(path, [ONE])
    assert (changes(same), skips(same)) == ([("added", "192.0.2.220")], [("", "nodes", "conflict")])
    assert changes(peer(path, [ONE], bgp_cluster_asn=64999, take_over="nodes")) == [("changed", "nodes")]


def test_a_faulty_or_pending_node_keeps_its_peer_and_harms_no_other(backup):
    path = backup(**ENABLED)
    peer(path, [ONE, node("two", "192.0.2.221"), node("three", "192.0.2.222")])
    result = peer(path, [node("one"), node("two", "192.0.2.1"), node("four", "192.0.2.223")])
    assert changes(result) == [("added", "192.0.2.223"), ("removed", "192.0.2.222")]
    assert skips(result) == [("Node/one", "", "pending"), ("Node/two", "192.0.2.1", "invalid")]


def test_selectors_choose_nodes(backup):
    nodes = [ONE, node("edge", "192.0.2.221", labels={"bgp": "yes"})]
    assert changes(peer(backup(**ENABLED), nodes, bgp_label_selector="bgp")) == [
        ("added", "192.0.2.221"),
        ("added", "nodes"),
    ]


def test_a_group_is_stored_before_its_members_and_stays_while_it_has_one(backup):
    path = backup(**ENABLED)
    module(path, "frr_peers", [{"peer": "192.0.2.11", "remote_as": 64513, "accept_prefixes": [POOL]}])
    config = [{"peer": "192.0.2.11", "peer_group": "nodes"}, {"peer": "nodes", "remote_as": 64513}]
    module(path, "frr_peers", config, state="replaced")
    assert [entry["peer"] for entry in stored(path)] == ["nodes", "192.0.2.11"]
    assert {entry["name"] for entry in stored(path, "frrglobalprefixes")} == {"pfkube-nodes-out"}
    assert skips(module(path, "frr_peers", [{"peer": "nodes"}], state="deleted")) == [("", "nodes", "in use")]


def test_members_get_kernel_keys_for_their_groups_password(backup):
    path = backup(**ENABLED)
    peer(path, [ONE])
    result = module(path, "frr_peers", [{"peer": "nodes", "password": "s3cret"}], scope="bgp")
    assert [entry["password_type"] for entry in stored(path)] == ["both-bidir", "both-bidir"]
    assert gathered(path)["nodes"]["accept_prefixes"] == [POOL]
    assert "s3cret" not in f"{result} {gathered(path)}"
    peer(path, [ONE])
    assert [entry["password_type"] for entry in stored(path)] == ["none", "none"]


def test_a_filter_that_was_widened_or_unhooked_is_put_back(backup):
    path = backup(**ENABLED)
    peer(path, [ONE])
    good = stored(path), path.read_text().count("<action>deny</action>")
    widened = path.read_text().replace("<action>deny</action>", "<action>permit</action>")
    path.write_text(widened.replace("<prefixfilter_out>pfkube-nodes-out", "<prefixfilter_out>none"))
    assert peer(path, [ONE])["changed"]
    assert (stored(path), path.read_text().count("<action>deny</action>")) == good


def test_templates_of_the_old_controller_pass_through(backup):
    path = backup(**ENABLED, frrbgpneighbors=[THEIRS])
    options = {"bgp_enabled": True, "bgp_template": {"peergroup": "nodes", "descr": "x", "weight": 5}}
    assert [sync(path, [ONE], **options)["changed"] for _run in range(2)] == [True, False]
    assert (stored(path)[1]["peergroup"], stored(path)[1]["weight"]) == ("nodes", "5")

    path = backup(**OPENBGPD, openbgpdgroups=[{"name": "metallb", "remoteas": CLUSTER_AS}])
    rows = [{"parameters": "announce all", "parmvalue": None}]
    options["bgp_template"] = {"md5sigkey": None, "md5sigpass": "s3cret", "groupname": "metallb", "row": rows}
    assert [sync(path, [ONE], **options)["changed"] for _run in range(2)] == [True, False]
    found = gathered(path, "openbgp_peers")["192.0.2.220"]
    assert (found["peer_group"], found["announce"], found["password"]) == ("metallb", "all", "********")


@pytest.mark.parametrize(
    ("sections", "kind", "field"),
    [(ENABLED, "frr", "peer"), (OPENBGPD, "openbgpd", "neighbor")],
    ids=["frr", "openbgpd"],
)
def test_neighbours_of_the_old_controller_are_adopted(backup, sections, kind, field):
    theirs = [{field: address, "descr": f"kpc-{address}"} for address in ("192.0.2.220", "192.0.2.221")]
    section = {"frr": "frrbgpneighbors", "openbgpd": "openbgpdneighbors"}[kind]
    path = backup(**sections, **{section: theirs})
    assert changes(peer(path, [ONE], adopt_kpc=True)) == [("added", "nodes"), ("changed", "192.0.2.220")]
    assert stored(path, section)[-1] == theirs[1]


METALLB = {
    "address_pools": {"routed": {"ip_range": ["198.51.100.1-198.51.100.3"]}, "flat": {"ip_range": ["192.0.2.64/26"]}},
    "layer2": ["flat"],
    "layer3": {"metallb_peers": {"fw": {"my_asn": 64513, "peer_asn": 64512}}},
}


def from_inventory(path, group_vars, **options):
    hosts = {
        "a": {"access_ip": "192.0.2.11", "ip": "192.0.2.99"},
        "b": {"ansible_host": "192.0.2.12"},
        "192.0.2.13": {},
    }
    hostvars = {name: {**group_vars, **own} for name, own in hosts.items()}
    inventory = {"groups": {"kube_node": list(hosts)}, "hostvars": hostvars}
    settings = {"bgp_enabled": True, "bgp_node_groups": "kube_node", "bgp_peer_group": "nodes"}
    return sync(path, task_vars=inventory, kubeconfig="/missing", **settings, **options)


@pytest.mark.parametrize(
    ("group_vars", "firewall_as", "cluster_as", "prefixes"),
    [
        ({"metallb_config": METALLB}, "64512", "64513", ["198.51.100.1/32", "198.51.100.2/31"]),
        ({"kube_vip_bgp_enabled": "true", "kube_vip_address": "198.51.100.9"}, "65000", "65000", ["198.51.100.9/32"]),
        (
            {"peer_with_router": True, "peers": [{"as": 64600}], "calico_advertise_service_loadbalancer_ips": [POOL]},
            *("64600", "64512", ["10.233.64.0/18", POOL]),
        ),
    ],
)
def test_a_kubespray_inventory_gives_the_defaults(backup, group_vars, firewall_as, cluster_as, prefixes):
    path = backup()
    from_inventory(path, group_vars, bgp_enable_daemon=True)
    found = gathered(path)
    assert list(found) == ["nodes", "192.0.2.13", "192.0.2.11", "192.0.2.12"]
    assert (found["nodes"]["remote_as"], found["nodes"]["accept_prefixes"]) == (cluster_as, prefixes)
    assert stored(path, "frrbgp") == [{"asnum": firewall_as, "routerid": "192.0.2.1", "enable": "on"}]


def test_inventory_defaults_yield_to_the_operators_group_and_to_doubt(backup):
    result = from_inventory(backup(**ENABLED, frrbgpneighbors=[THEIRS]), {"metallb_config": METALLB}, strict=True)
    assert (result["counts"]["added"], skips(result)) == (3, [("", "nodes", "ignored")])
    both = {"metallb_config": METALLB, "kube_vip_bgp_enabled": True}
    assert warned(from_inventory(backup(**ENABLED, frrbgpneighbors=[THEIRS]), both), "AS 64513 and 65000")


@pytest.mark.parametrize("sections", [ENABLED, OPENBGPD], ids=["frr", "openbgpd"])
@pytest.mark.parametrize(
    ("address", "options", "far"),
    [
        ("198.51.100.130", {}, True),
        ("203.0.113.11", {}, False),
        ("198.51.100.130", {"bgp_multihop": 2}, False),
        ("198.51.100.130", {"bgp_cluster_asn": 64512}, False),
    ],
)
def test_an_ebgp_node_outside_every_subnet_is_reported_in_each_run(backup, sections, address, options, far):
    path = backup(**sections)
    for _run in range(2):
        warnings = peer(path, [node("one", address)], **options)["warnings"]
        assert any(f"holds the eBGP neighbour {address}" in warning for warning in warnings) == far


def test_a_nodes_loopback_or_link_local_address_is_no_peer(backup):
    path = backup(**ENABLED)
    peer(path, [node("one", "127.0.0.1"), node("two", "169.254.0.2", "203.0.113.12")])
    assert list(gathered(path)) == ["nodes", "203.0.113.12"]
