"""The annotation pfsense.org/paused, on each kind of object and on kube-system."""

import copy

import pytest

from tests.balanced import LAN, balancer, node
from tests.driving import changes, module, skips, sync
from tests.manifests import PROXY, identity, ingress, service
from tests.secured import CONTROLLER, SETTINGS, issue, secret, secured
from tests.site import MAIN_JOB

OPTIONS = {**MAIN_JOB, **SETTINGS, "services_enabled": True, "services_pools": [LAN], "allow_mass_delete": True}
PAIR = issue("shop.example.com")
OBJECTS = {
    "Ingress/shop/shop": secured("shop"),
    "Secret/shop/shop": secret("shop", PAIR),
    "Service/traefik/traefik": CONTROLLER,
    "Service/shop/db": balancer("db", 5432, notes={"dns.pfsense.org/hostname": "db.example.com"}),
    "Node/n21": node(21),
}
OPTED_OUT = {f"{PROXY}enabled": "false", "dns.pfsense.org/enabled": "false"}


def paused(manifest, value="true"):
    manifest = copy.deepcopy(manifest)
    manifest["metadata"].setdefault("annotations", {})["pfsense.org/paused"] = value
    return manifest


@pytest.mark.parametrize(
    ("source", "edited"),
    [
        ("Ingress/shop/shop", ingress("shop", "moved.example.com")),
        ("Ingress/shop/shop", ingress("shop", annotations=OPTED_OUT)),
        ("Secret/shop/shop", secret("shop", issue("shop.example.com"))),
        ("Service/traefik/traefik", service("traefik", ["192.0.2.59"], "traefik")),
        ("Service/shop/db", balancer("db", 5433)),
        ("Service/shop/db", service("db", type="ClusterIP")),
    ],
)
def test_an_edit_waits_until_the_annotation_goes(backup, source, edited):
    sync(backup, list(OBJECTS.values()), **OPTIONS)
    before = backup.read_bytes()
    result = sync(backup, list({**OBJECTS, source: paused(edited)}.values()), strict=True, **OPTIONS)
    assert (backup.read_bytes(), result["changes"]) == (before, [])
    assert (source, "", "paused") in skips(result)
    assert sync(backup, list({**OBJECTS, source: paused(edited, "false")}.values()), **OPTIONS)["changes"]


def test_a_paused_node_keeps_its_peer(backup):
    sync(backup, [CONTROLLER, node(21)], **OPTIONS)
    moved = {**node(22), "metadata": node(21)["metadata"]}
    assert sync(backup, [CONTROLLER, paused(moved, "ture")], **OPTIONS)["changes"] == []


def test_a_paused_owner_changes_nothing_and_can_still_be_previewed(backup):
    sync(backup, [ingress("old")], dns_enabled=True)
    before, objects = backup.read_bytes(), [paused(identity("uid")), ingress("new")]
    result = sync(backup, objects, dns_enabled=True)
    assert (result["paused"], result["changed"], backup.read_bytes()) == (True, False, before)
    preview = sync(backup, objects, check=True, dns_enabled=True)
    assert preview["counts"]["added"] == 1 and "after the pause" in str(preview["warnings"])
    assert module(backup, "transaction", None, remove_scopes=["*"])["changed"]


def test_the_certificate_of_a_paused_ingress_is_still_renewed(backup):
    sync(backup, list(OBJECTS.values()), **OPTIONS)
    changed = {
        "Ingress/shop/shop": paused(secured("shop")),
        "Secret/shop/shop": secret("shop", issue("shop.example.com")),
    }
    result = sync(backup, list({**OBJECTS, **changed}.values()), **OPTIONS)
    assert (changes(result), {cause for _source, _name, cause in skips(result)}) == (
        [("changed", "prod_shop_shop")],
        {"paused"},
    )
