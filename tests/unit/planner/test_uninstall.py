"""What an uninstall says before it writes."""

from tests.driving import module
from tests.site import VIP, sync_all

WARNING = f"The cluster's API address goes: this removes the endpoint of owner prod at {VIP} port 6443"


def uninstall(backup, *scopes, **options):
    return module(backup, "transaction", None, remove_scopes=list(scopes), **options)


def test_the_loss_of_the_api_address_is_told_in_the_preview(backup):
    sync_all(backup)
    assert uninstall(backup, "*", check=True)["warnings"][0].startswith(WARNING)
    assert uninstall(backup, "dns", "services", "ingress", "bgp")["warnings"] == []
    assert VIP in backup.read_text()


def test_an_unknown_owner_or_scope_is_told_with_those_that_exist(backup):
    assert uninstall(backup, "*")["warnings"] == ["Owner prod has no entries. The owners on this firewall: none."]
    for owner in ("prod", "lab"):
        module(backup, "haproxy_backends", [{"name": owner}], owner=owner)
    result = uninstall(backup, "*", owner="prdo")
    assert result["warnings"] == ["Owner prdo has no entries. The owners on this firewall: lab, prod."]
    assert not result["changed"]
    assert uninstall(backup, "dsn")["warnings"] == ["Owner prod has no entries in the scope dsn. It has: default."]
