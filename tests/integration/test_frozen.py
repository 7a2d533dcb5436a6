"""What a release has stored, and a playbook written for it, keep working."""

import re
import shutil

import pytest

from tests.checkout import ROOT
from tests.driving import module, playbook

FORMATS = sorted((ROOT / "tests/frozen").iterdir())
# What a release got wrong in its own config, and the frontends that putting it right rewrites.
CORRECTED = {
    "pfkube1": (
        ["kept *.blog.example.com (HTTPRoute/shop/blog) off the other routes of wan-http"],
        ("pfkube-prod-wan-http-", "pfkube-wan-http-table-"),
    )
}


def _without(frontends, config):
    def unless_named(item):
        return b"" if item[1].decode().startswith(frontends) else item[0]

    return re.sub(rb"(?ms)^\t{4}<item>\n\t{5}<name>(.*?)</name>.*?^\t{4}</item>\n", unless_named, config.read_bytes())


@pytest.mark.parametrize("frozen", FORMATS, ids=lambda folder: folder.name)
def test_a_frozen_playbook_changes_only_what_was_wrong_and_owns_every_entry(frozen, tmp_path):
    config, legacy = (tmp_path / shutil.copy(frozen / name, tmp_path) for name in ("config.xml", "openbgpd.xml"))
    given = {"pfsense_config_file": str(config), "legacy_file": str(legacy)}
    first = playbook(frozen / "playbook.yml", given, "-i", frozen / "inventory.yml")
    corrections, rewritten = CORRECTED.get(frozen.name, ([], ()))
    assert (re.findall(r'"[*+~-] (.*)"', first.output), first.changed) == (corrections, len(corrections))
    assert _without(rewritten, config) == _without(rewritten, frozen / "config.xml")
    assert re.search("also answers for [^,]*(wpad|isatap)", first.text)
    assert legacy.read_bytes() == (frozen / "openbgpd.xml").read_bytes()
    assert playbook(frozen / "playbook.yml", given, "-i", frozen / "inventory.yml").changed == 0
    for owner in ("prod", "office"):
        module(config, "transaction", None, owner=owner, remove_scopes=["*"])
    module(legacy, "transaction", None, owner="the-cluster-in-the-basement", remove_scopes=["*"])
    assert "pfkube" not in config.read_text() + legacy.read_text()


@pytest.mark.parametrize("frozen", FORMATS, ids=lambda folder: folder.name)
def test_a_frozen_config_runs_on_a_firewall(frozen, firewall, http_backend):
    http_backend("traefik", "192.0.2.50", 80)
    firewall.load((frozen / "config.xml").read_text())
    assert (firewall.resolve("a.apps.example.com"), firewall.resolve("db.apps.example.com")) == (
        ["198.51.100.10"],
        ["198.51.100.11"],
    )
    assert firewall.http("shop.example.com", "/cart/1") == (200, "traefik")
    assert sorted(firewall.bgp_neighbors()) == ["192.0.2.11", "203.0.113.10"]
