"""The roles' variables, as ansible-playbook hands them over."""

import sys
from pathlib import Path

import yaml

from tests.checkout import ROOT
from tests.driving import playbook, sync, tool, variables
from tests.manifests import ingress


def test_the_oldest_ansible_takes_inline_vault_values_and_shows_no_secret(backup, tmp_path):
    oldest = ROOT / ".build/core-2.16/bin"
    folder = oldest if oldest.exists() else Path(sys.executable).parent
    (tmp_path / "key").write_text("key")
    vault = ("--vault-password-file", tmp_path / "key")
    secret, owner = tool("ansible-vault", "encrypt_string", *vault, "vault-s3cret", "prod").split("!vault |")[1:]
    names = ("password", "secondary_password", "apiserver_carp_password")
    lines = [f"pfsense_{name}: !vault |{secret}\n" for name in names] + [f"pfsense_owner: !vault |{owner}\n"]
    (tmp_path / "vault.yml").write_text("".join(lines).replace("Encryption successful", ""))
    endpoint = {"interface": "lan", "address": "192.0.2.100", "servers": "192.0.2.11", "vip_mode": "carp"}
    given = variables(backup, haproxy_enable=True, **{f"apiserver_{name}": value for name, value in endpoint.items()})
    del given["pfsense_owner"]
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump({"all": {"hosts": {"cp1": given}}}))
    output = tool(
        *(folder / "ansible-playbook", "pfkube.edge.apiserver", "-i", "hosts.yml", "-e", "@vault.yml", *vault),
        *("-vvvv", "--diff"),
        cwd=tmp_path,
    )
    assert "vault-s3cret" not in output
    assert "<password>vault-s3cret<" in backup.read_text().replace("<![CDATA[", "").replace("]]>", "")
    assert "prod-apiserver" in backup.read_text()


def test_doctor_warns_while_any_domain_can_be_redirected(backup):
    def warns(**options):
        given = variables(backup, manifests=str(ROOT / "examples/demo/manifests"), **options)
        return "warning: DNS: pfsense_dns_domains is empty" in playbook("pfkube.edge.doctor", given).text

    assert (warns(), warns(dns_enabled=True)) == (False, True)
    sync(backup, [ingress("app")], dns_enabled=True)
    assert (warns(), warns(dns_domains="example.com")) == (True, False)
