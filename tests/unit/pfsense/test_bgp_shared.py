"""Several owners on one BGP daemon, and selectors that go wrong, on a config.xml file."""

import re
import xml.etree.ElementTree as ElementTree

import pytest

from tests.driving import changes, module, sync
from tests.integration.peering import POOL, peer, warned
from tests.manifests import node
from tests.unit.pfsense.bgp_backup import ENABLED, OPENBGPD, gathered, write_backup

ONE, TWO = node("one", "203.0.113.11", labels={"bgp": "yes"}), node("two", "203.0.113.12", labels={"bgp": "yes"})
FAR = node("far", "203.0.113.21")
LAB = {"owner": "lab", "bgp_peer_group": "lab"}
JOIN = {"owner": "lab", "bgp_cluster_asn": "", "bgp_prefixes": ""}


@pytest.fixture(params=[ENABLED, OPENBGPD], ids=["frr", "openbgpd"])
def path(request, tmp_path):
    return write_backup(tmp_path, **request.param)


@pytest.fixture
def frr(tmp_path):
    return write_backup(tmp_path, **ENABLED)


def inbound(path):
    lists = ElementTree.parse(path).findall("installedpackages/frrglobalprefixes/config[name='pfkube-nodes-in']")
    return [" ".join(cell.text for cell in row) for one in lists for row in one.findall("row")[:-1]]


@pytest.mark.parametrize(
    ("theirs", "common"), [(POOL, POOL), ("198.51.100.128/25", "198.51.100.128/25"), ("198.51.0.0/16", POOL)]
)
def test_an_overlap_warns_both_owners_and_fails_only_the_newcomers_strict_run(path, theirs, common):
    peer(path, [ONE])
    before = path.read_text()
    assert f"(owner prod) over {common}" in peer(path, [FAR], **LAB, bgp_prefixes=theirs, strict=True, fails=True)
    assert path.read_text() == before
    for changed in (True, False):
        result = peer(path, [FAR], **LAB, bgp_prefixes=theirs)
        assert (result["changed"], warned(result, "in conflict")) == (changed, True)
    assert "in conflict" in peer(path, [FAR], **LAB, bgp_prefixes=theirs, strict=True, fails=True)
    holder = peer(path, [ONE], strict=True)
    assert (holder["changed"], warned(holder, "owner lab, who came later")) == (False, True)


def test_the_holder_is_who_had_the_prefix_first_and_not_the_older_group(path):
    peer(path, [ONE], bgp_prefixes="198.51.100.0/25")
    assert not warned(peer(path, [FAR], **LAB, bgp_prefixes="198.51.100.128/25,2001:db8:100::/48"), "conflict")
    peer(path, [ONE])
    assert "in conflict" in peer(path, [ONE], strict=True, fails=True)
    assert warned(peer(path, [FAR], **LAB, bgp_prefixes="198.51.100.128/25", strict=True), "who came later")


def test_only_what_is_marked_as_shared_may_overlap(path):
    peer(path, [ONE])
    options = {**LAB, "bgp_shared_prefixes": "198.51.100.53", "strict": True}
    assert not warned(peer(path, [FAR], bgp_prefixes="198.51.100.53", **options), "conflict")
    assert not peer(path, [FAR], bgp_prefixes="198.51.100.53", **options)["changed"]
    message = peer(path, [FAR], bgp_prefixes="198.51.100.53,198.51.100.54", fails=True, **options)
    assert "over 198.51.100.54/32," in message


@pytest.mark.parametrize("pool", ["192.0.2.0/24", "192.0.0.0/16", "0.0.0.0/0", "::/0"])
def test_a_pool_over_a_whole_subnet_warns_in_each_run_and_fails_a_strict_one(path, pool):
    for changed in (True, False):
        result = peer(path, [ONE], bgp_prefixes=pool)
        assert (result["changed"], warned(result, f"The pool {pool} of the BGP peer nodes covers")) == (changed, True)
    assert "covers" in peer(path, [ONE], bgp_prefixes=pool, bgp_shared_prefixes=pool, strict=True, fails=True)


def test_an_openbgpd_group_from_before_pools_were_noted_is_written_only_once_that_matters(tmp_path):
    path = write_backup(tmp_path, **OPENBGPD)
    peer(path, [ONE])
    path.write_text(re.sub(r" pools=[^\]]+", "", path.read_text()))
    assert not peer(path, [ONE])["changed"]
    peer(path, [FAR], **LAB)
    assert warned(peer(path, [ONE]), "in conflict")
    assert "in conflict" in peer(path, [FAR], **LAB, strict=True, fails=True)
    assert gathered(path, "openbgp_peers")["nodes"]["pools"] == [POOL]


def test_a_filter_gets_denials_only_where_its_pools_need_them(frr):
    peer(frr, [ONE])
    assert inbound(frr) == [f"10 permit {POOL} 32"]
    peer(frr, [ONE], bgp_prefixes=f"0.0.0.0/0,{POOL}")
    denials = ["1 deny 0.0.0.0/0 1", "2 deny 192.0.2.1/32", "3 deny 203.0.113.1/32"]
    assert inbound(frr) == [*denials, f"10 permit {POOL} 32", "20 permit 0.0.0.0/0 32"]


def test_an_uplink_keeps_its_default_route_and_is_nobodys_rival(frr):
    uplink = [{"peer": "nodes", "remote_as": 64496, "accept_prefixes": ["0.0.0.0/0"]}]
    assert module(frr, "frr_peers", uplink, scope="bgp", strict=True)["warnings"] == []
    assert inbound(frr) == ["10 permit 0.0.0.0/0 32"]
    assert peer(frr, [FAR], **LAB, strict=True)["warnings"] == []
    assert warned(module(frr, "frr_peers", [{"peer": "nodes", "is_cluster": True}], scope="bgp"), "covers")
    module(frr, "frr_peers", [{"peer": "nodes", "hold_time": 9}], scope="bgp")
    assert inbound(frr)[0] == "1 deny 0.0.0.0/0 1"


def test_a_filter_follows_the_firewalls_addresses_however_many(frr):
    peer(frr, [ONE])
    vips = "".join(
        f"<vip><mode>ipalias</mode><subnet>198.51.100.{host}</subnet><subnet_bits>32</subnet_bits></vip>"
        for host in range(1, 13)
    )
    frr.write_text(frr.read_text().replace("</interfaces>", f"</interfaces><virtualip>{vips}</virtualip>"))
    assert [peer(frr, [ONE], strict=True)["changed"] for _run in range(2)] == [True, False]
    assert inbound(frr)[-2:] == ["13 deny 198.51.100.12/32", f"20 permit {POOL} 32"]


@pytest.mark.parametrize("typo", [{"bgp_label_selector": "bpg"}, {"bgp_field_selector": "metadata.name=none"}])
def test_a_selector_that_matches_no_node_removes_nothing_and_fails(path, typo):
    assert warned(peer(path, [ONE, TWO], **typo), "it matches no node")
    assert "it matches no node" in peer(path, [ONE, TWO], strict=True, fails=True, **typo)
    peer(path, [ONE, TWO], bgp_label_selector="bgp")
    before = path.read_text()
    assert "no object is selected any more (Node/one, Node/two)" in peer(path, [ONE, TWO], fails=True, **typo)
    assert path.read_text() == before
    assert peer(path, [ONE, TWO], allow_mass_delete=True, **typo)["counts"]["removed"] == 2


def test_an_emptied_inventory_group_removes_nothing_either(frr):
    def run(hosts, **options):
        inventory = {"groups": {"speakers": hosts}, "hostvars": {"203.0.113.11": {}}}
        settings = {"bgp_peer_group": "nodes", "bgp_cluster_asn": 64513, "bgp_prefixes": POOL, **options}
        return sync(frr, task_vars=inventory, bgp_enabled=True, bgp_node_groups="speakers", **settings)

    run(["203.0.113.11"])
    assert "no object is selected" in run([], fails=True)
    assert "203.0.113.11" in gathered(frr)


def test_a_change_to_a_group_names_the_other_owners_in_it(path):
    peer(path, [ONE, TWO])
    peer(path, [FAR], **JOIN)
    # A node leaves in the same run.
    result = peer(path, [ONE], bgp_cluster_asn=64999, check=True)
    assert warned(result, "203.0.113.11 (owner prod); 203.0.113.21 (owner lab)")
    assert ("removed", "203.0.113.12") in changes(result)
    assert not warned(peer(path, [ONE]), "owner lab")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"password": "s3cret"}, "The new password resets the BGP sessions with 203.0.113.21 (owner lab); 10.0.0.0/8"),
        ({"hold_time": 9}, "10.0.0.0/8 (the operator's) have yet to take up the new hold_time, keepalive"),
        ({"accept_prefixes": ["198.51.100.0/25"]}, "changes which routes pass to or from 203.0.113.21 (owner lab)"),
    ],
)
def test_the_plan_says_what_an_option_does_to_the_members_that_inherit_it(tmp_path, change, words):
    path = write_backup(tmp_path, **ENABLED, frrbgplistenranges=[{"prefix": "10.0.0.0/8", "peergroup": "nodes"}])
    peer(path, [])
    peer(path, [FAR], **JOIN)
    result = module(path, "frr_peers", [{"peer": "nodes", **change}], scope="bgp")
    assert warned(result, words)
    assert "s3cret" not in str(result)


def test_the_plan_says_that_a_further_address_family_resets_sessions(tmp_path):
    theirs = [{"peer": "nodes", "asnum": "64513"}, {"peer": "203.0.113.21", "peergroup": "nodes"}]
    path = write_backup(tmp_path, **ENABLED, frrbgpneighbors=theirs)
    resets = "The new both_families resets the BGP sessions with"
    assert warned(peer(path, [ONE], take_over="nodes"), f"{resets} 203.0.113.21 (the operator's)")
    solo = {"peer": "203.0.113.31", "remote_as": 64500}
    module(path, "frr_peers", [solo])
    assert warned(module(path, "frr_peers", [{**solo, "both_families": True}]), f"{resets} 203.0.113.31")
