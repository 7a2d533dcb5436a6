"""Which hosts of an inventory stand for an owner, and the variables that they bring."""

import sys
from pathlib import Path

import pytest
import yaml
from ansible.errors import AnsibleFilterError
from ansible_collections.pfkube.edge.plugins.filter.one_host_per_owner import one_host_per_owner

from tests.checkout import ROOT
from tests.driving import changes, sync, tool, variables


def hostvars(**hosts):
    groups = {"all": [name for name in hosts if name != "localhost"]}
    return {name: {"groups": groups, **own} for name, own in hosts.items()}


def test_a_limit_may_not_drop_the_owners_variables():
    cluster = {"pfsense_owner": "prod", "pfsense_apiserver_allowed_sources": "192.0.2.0/24"}
    hosts = hostvars(
        etcd1={"pfsense_owner": "prod"},
        cp1={**cluster, "pfsense_sync_result": {}},
        cp2=cluster,
        other={"pfsense_owner": "test"},
    )
    with pytest.raises(AnsibleFilterError, match="etcd1, which lacks pfsense_apiserver_allowed_sources,"):
        one_host_per_owner(hosts, ["etcd1"])
    limits = (["cp2"], ["other"], list(hosts))
    assert [one_host_per_owner(hosts, limit) for limit in limits] == [["cp2"], ["other"], ["cp1", "other"]]


def test_the_implicit_localhost_is_a_cluster_only_by_itself():
    local = {"pfsense_owner": "localhost"}
    assert one_host_per_owner(hostvars(blue={"pfsense_owner": "blue"}, localhost=local), ["blue", "localhost"]) == [
        "blue"
    ]
    assert one_host_per_owner(hostvars(blue={}, localhost=local), ["blue", "localhost"]) == ["localhost"]


def test_bgp_takes_nodes_and_defaults_from_its_owners_hosts_under_old_group_names(backup):
    def host(owner, number):
        kube_vip = {"kube_vip_bgp_enabled": True, "kube_vip_address": f"198.51.100.{number}"}
        return {"pfsense_owner": owner, "ip": f"192.0.2.{number}", **kube_vip}

    inventory = {"groups": {"kube-master": ["a", "b"]}, "hostvars": hostvars(a=host("test", 11), b=host("prod", 12))}
    result = sync(backup, task_vars=inventory, bgp_enabled=True, bgp_node_groups="kube-master")
    assert [name for _action, name in changes(result)] == ["192.0.2.12", "k8s_prod"]
    assert "198.51.100.12/32" in backup.read_text()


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
