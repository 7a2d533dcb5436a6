"""What a release has stored, and a playbook written for it, keep working."""

import base64
import re
import shutil

from tests.checkout import ROOT
from tests.driving import manifest_file, module, playbook
from tests.lab.clients import served_certificate
from tests.secured import issue, secret

FIRST, SECOND = ROOT / "tests/frozen/pfkube1", ROOT / "tests/frozen/release-0.2.0"
BY_SNI = ROOT / "tests/frozen/pfkube1-sni"
# What 0.1.0 got wrong in its own config, and the frontends that putting it right writes.
CORRECTIONS = ["kept *.blog.example.com (HTTPRoute/shop/blog) off the other routes of wan-http"]
REWRITTEN = "pfkube-prod-wan-http-", "pfkube-wan-http-table-"


def _without(frontends, config):
    def unless_named(item):
        return b"" if item[1].decode().startswith(frontends) else item[0]

    return re.sub(rb"(?ms)^\t{4}<item>\n\t{5}<name>(.*?)</name>.*?^\t{4}</item>\n", unless_named, config.read_bytes())


def test_a_frozen_playbook_changes_only_what_was_wrong_and_owns_every_entry(tmp_path):
    config, legacy = (tmp_path / shutil.copy(FIRST / name, tmp_path) for name in ("config.xml", "openbgpd.xml"))
    given = {"pfsense_config_file": str(config), "legacy_file": str(legacy)}
    first = playbook(FIRST / "playbook.yml", given, "-i", FIRST / "inventory.yml")
    assert (re.findall(r'(?m)^(?: +")?[*+~-] (.*?)(?:",?)?$', first.output), first.changed) == (
        CORRECTIONS,
        len(CORRECTIONS),
    )
    assert _without(REWRITTEN, config) == _without(REWRITTEN, FIRST / "config.xml")
    assert re.search("also answers for [^,]*(wpad|isatap)", first.text)
    assert legacy.read_bytes() == (FIRST / "openbgpd.xml").read_bytes()
    assert playbook(FIRST / "playbook.yml", given, "-i", FIRST / "inventory.yml").changed == 0
    for owner in ("prod", "office"):
        module(config, "transaction", None, owner=owner, remove_scopes=["*"])
    module(legacy, "transaction", None, owner="the-cluster-in-the-basement", remove_scopes=["*"])
    assert "pfkube" not in config.read_text() + legacy.read_text()


def test_a_frozen_config_runs_on_a_firewall(firewall, http_backend):
    http_backend("traefik", "192.0.2.50", 80)
    firewall.load((FIRST / "config.xml").read_text())
    assert (firewall.resolve("a.apps.example.com"), firewall.resolve("db.apps.example.com")) == (
        ["198.51.100.10"],
        ["198.51.100.11"],
    )
    assert firewall.http("shop.example.com", "/cart/1") == (200, "traefik")
    assert sorted(firewall.bgp_neighbors()) == ["192.0.2.11", "203.0.113.10"]


def test_what_0_2_0_stored_and_its_playbook(firewall, http_backend, tmp_path):
    """The frozen config has no keys, so it gets new pairs here."""
    pairs = {
        "prod_shop_shop": issue("shop.example.com"),
        "prod_placeholder": issue("placeholder.invalid", days=(-1, 9999)),
    }
    stored = (SECOND / "config.xml").read_text()
    for name, pair in pairs.items():
        for token, pem in ((f"@{name}.crt@", pair.certificate), (f"@{name}.key@", pair.key)):
            stored = stored.replace(token, base64.b64encode(pem.encode()).decode())
    config = tmp_path / "config.xml"
    config.write_text(stored)
    secret_file = manifest_file(tmp_path / "secret.json", [secret("shop", pairs["prod_shop_shop"])])
    given = {"pfsense_config_file": str(config), "secret_file": secret_file}
    played = playbook(SECOND / "playbook.yml", given, "-i", SECOND / "inventory.yml")
    assert (played.changed, config.read_text()) == (0, stored)
    for owner in ("prod", "office"):
        module(config, "transaction", None, owner=owner, remove_scopes=["*"])
    assert "pfkube" not in config.read_text()

    http_backend("traefik", "192.0.2.50", 80)
    http_backend("db", "192.0.2.11", 30432)
    firewall.load(stored)
    assert served_certificate(firewall.wan_address, 8443, "shop.example.com") == pairs["prod_shop_shop"].certificate
    assert firewall.http("shop.example.com", port=8443, address=firewall.wan_address, tls=True) == (200, "traefik")
    assert firewall.http("db", port=5432, address=firewall.resolve("db.example.com")[0]) == (200, "db")


def test_routes_by_sni_that_0_1_0_stored_stay_as_they_are(tmp_path):
    config = tmp_path / shutil.copy(BY_SNI / "config.xml", tmp_path)
    assert playbook(BY_SNI / "playbook.yml", {"file": str(config)}).changed == 0
    assert config.read_bytes() == (BY_SNI / "config.xml").read_bytes()
