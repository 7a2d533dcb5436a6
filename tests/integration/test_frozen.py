"""What a release has stored, and a playbook written for it, keep working."""

import shutil

import pytest

from tests.checkout import ROOT
from tests.driving import module, playbook

FORMATS = sorted((ROOT / "tests/frozen").iterdir())


@pytest.mark.parametrize("frozen", FORMATS, ids=lambda folder: folder.name)
def test_a_frozen_playbook_finds_nothing_to_do_and_owns_every_entry(frozen, tmp_path):
    config, legacy = (tmp_path / shutil.copy(frozen / name, tmp_path) for name in ("config.xml", "openbgpd.xml"))
    given = {"pfsense_config_file": str(config), "legacy_file": str(legacy)}
    assert playbook(frozen / "playbook.yml", given, "-i", frozen / "inventory.yml").changed == 0
    assert config.read_bytes() == (frozen / "config.xml").read_bytes()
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
