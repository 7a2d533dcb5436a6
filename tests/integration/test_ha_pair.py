"""Two firewalls, of which pfSense copies some settings from the first to the second."""

import pytest

from tests.driving import module, sync
from tests.lab import wait_for
from tests.lab.clients import get
from tests.manifests import ingress
from tests.site import CLUSTER_ASN, FIREWALL_ASN, MAIN_JOB, OBJECTS, routed

CARP = {"mode": "carp", "interface": "lan", "uniqid": "5c0a4b6139b05", "type": "single", "subnet": "192.0.2.3"}
CARP |= {"subnet_bits": "24", "vhid": "3", "advskew": "0", "advbase": "1", "password": "carp-secret"}


def pair_up(primary, secondary, dns=True, **haproxy):
    primary.configure(lambda tree: tree.update(virtualip={"vip": [CARP]}))
    for firewall in (primary, secondary):
        firewall.configure(lambda tree: tree["installedpackages"].update(haproxy=haproxy))
    primary.sync_to(secondary, ["virtualip", "dnsforwarder"] if dns else ["virtualip"])


def sync_pair(primary, secondary, objects=OBJECTS, **options):
    result = sync(
        primary, objects, secondary_url=secondary.url, secondary_password=secondary.password, **{**MAIN_JOB, **options}
    )
    primary.settle()
    secondary.settle()
    return result


@pytest.mark.parametrize("copying", [True, False])
def test_both_end_up_serving_the_same(any_firewall, second_firewall, http_backend, bgp_speaker, copying):
    both = any_firewall, second_firewall
    http_backend("ingress", "192.0.2.50", 80)
    pair_up(*both, dns=copying, **({"enablesync": ""} if copying else {}))
    result = sync_pair(*both)
    assert set(result["secondary"]["services"]) == ({"frr"} if copying else {"frr", "haproxy", "unbound"})
    for firewall in both:
        wait_for(lambda firewall=firewall: firewall.resolve("app.example.com") == ["192.0.2.50"])
        assert routed(firewall, "blog.example.com") == (200, "ingress")
        speaker = bgp_speaker("192.0.2.11", CLUSTER_ASN, FIREWALL_ASN, peer=firewall.address)
        wait_for(speaker.established, 30)
        speaker.stop()
        firewall.reset_counts()
    assert not sync_pair(*both)["changed"]
    assert [firewall.counts()["writes"] for firewall in both] == [0, 0]

    # The older package copies itself only after a reload.
    assert sync_pair(*both, [*OBJECTS, ingress("late")])["services"]["haproxy"] == "updated while running"
    assert [routed(firewall, "late.example.com") for firewall in both] == [(200, "ingress")] * 2


def test_copied_sections_are_refused_on_the_secondary(firewall, second_firewall):
    pair_up(firewall, second_firewall)
    assert "looks like the secondary" in sync_pair(second_firewall, firewall, fails=True)
    assert second_firewall.counts()["writes"] == firewall.counts()["writes"] == 0
    bgp = {name: value for name, value in MAIN_JOB.items() if name.startswith("bgp_")}
    assert sync(second_firewall, OBJECTS, **bgp)["changed"]
    assert any("pfsense_secondary_url" in warning for warning in sync(firewall, OBJECTS, **bgp)["warnings"])


def test_services_that_wait_on_the_carp_backup_are_normal(firewall, second_firewall, http_backend):
    http_backend("ingress", "192.0.2.50", 80)
    pair_up(firewall, second_firewall, carpdev=CARP["subnet"])
    frr = {"config": [{"enable": "on", "carpstatusvid": f"_vip{CARP['uniqid']}"}]}
    second_firewall.configure(lambda tree: tree["installedpackages"].update(frr=frr))
    result = sync_pair(firewall, second_firewall)
    assert not [warning for warning in result["warnings"] if "stopped" in warning or "not running" in warning]
    with pytest.raises(ConnectionRefusedError):
        get(second_firewall.wan_address, 80, "app.example.com")
    assert not sync_pair(firewall, second_firewall)["changed"]
    second_firewall.set_carp("MASTER")
    assert routed(second_firewall, "app.example.com") == (200, "ingress")
    wait_for(lambda: "192.0.2.11" in second_firewall.bgp_neighbors())


def test_a_secondary_that_is_down_does_not_hold_up_the_primary(firewall):
    entry = {"name": "app.example.com", "addresses": ["192.0.2.20"]}
    message = module(firewall, "unbound_overrides", [entry], secondary_url="https://192.0.2.10:9", fails=True)
    assert message.startswith("The primary is in step, and the secondary is not. Cannot reach")
    assert firewall.resolve("app.example.com") == ["192.0.2.20"]


def test_an_uninstall_is_finished_once_the_primary_is_clean(firewall, second_firewall):
    pair_up(firewall, second_firewall, dns=False)
    pair = {"secondary_url": second_firewall.url, "secondary_password": second_firewall.password}
    module(
        second_firewall,
        "unbound_overrides",
        [{"name": "app.example.com", "addresses": ["192.0.2.20"]}],
        allow_secondary=True,
    )
    result = module(firewall, "transaction", [], remove_scopes=["*"], **pair)
    assert (result["secondary"]["counts"]["removed"], result["warnings"]) == (1, [])
    assert second_firewall.resolve("app.example.com") == []


ENDPOINT = {"apiserver_enabled": True, "apiserver_interface": "lan", "apiserver_address": "192.0.2.100"}
ENDPOINT |= {"apiserver_servers": "192.0.2.11", "haproxy_enable": True}
CARP_ENDPOINT = {**ENDPOINT, "apiserver_vip_mode": "carp", "apiserver_carp_password": "carp-secret"}


def test_a_carp_endpoint_comes_about_on_both_in_one_run(firewall, second_firewall):
    pair_up(firewall, second_firewall)
    pair = {"secondary_url": second_firewall.url, "secondary_password": second_firewall.password}
    assert "vip_mode=carp" in sync(firewall, fails=True, **ENDPOINT, **pair)
    preview = sync(firewall, check=True, **CARP_ENDPOINT, **pair)
    assert second_firewall.counts()["writes"] == firewall.counts()["writes"] == 0
    assert sync(firewall, **CARP_ENDPOINT, **pair)["diff"] == preview["diff"]
    firewall.settle()
    second_firewall.settle()
    assert "prod-apiserver" in second_firewall.config_xml()
    assert not sync(firewall, **CARP_ENDPOINT, **pair)["changed"]


def test_a_failure_on_the_secondary_does_not_deny_the_primarys_change(firewall, second_firewall):
    pair = {"secondary_url": second_firewall.url, "secondary_password": second_firewall.password}
    # Nothing copies the VIP.
    message = sync(firewall, fails=True, **CARP_ENDPOINT, **pair)
    assert "The secondary was not changed" in message and "Nothing was changed" not in message
    assert firewall.counts()["writes"] == 1
