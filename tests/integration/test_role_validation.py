"""Ansible's check of the roles' argument specs lets through what surveys, `-e` and vaults give."""

import os
import sys
from pathlib import Path

import pytest
import yaml

from tests.checkout import ROOT
from tests.driving import playbook, tool
from tools.generate_roles import ROLES

OPTIONS = {
    name: option
    for role in ROLES
    for spec in [yaml.safe_load((ROOT / "roles" / role.name / "meta/argument_specs.yml").read_text())]
    for name, option in spec["argument_specs"]["main"]["options"].items()
}
SECRETS = [name for role in ROLES for name, each in role.variables().items() if each.type.spec.get("no_log")]
# Ansible tags its check `always`, so nothing else of a role runs.
ONLY_CHECKS = ("--tags", "none", "-vvv")


def importing(*roles, **variables):
    return [{"ansible.builtin.import_role": {"name": f"pfkube.edge.{role}"}, "vars": variables} for role in roles]


def path_of(series):
    tools = ROOT / f".build/core-{series}/bin" if series else Path(sys.executable).parent
    if not tools.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"ansible-core {series} is missing.")
    return f"{tools}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture
def vaulted_secrets(tmp_path):
    """The arguments that give each secret as an inline vault value. The vault's password is in the file `key`."""
    (tmp_path / "key").write_text("example-key")
    output = tool("ansible-vault", "encrypt_string", "--vault-password-file", tmp_path / "key", "vault-s3cret")
    value = output[output.index("!vault") :].replace("Encryption successful", "")
    (tmp_path / "vault.yml").write_text("".join(f"{name}: {value}\n" for name in SECRETS))
    return "-e", f"@{tmp_path}/vault.yml"


@pytest.mark.parametrize("series", ["2.16", None])
def test_every_role_takes_empty_null_textual_templated_and_vaulted_values(series, vaulted_secrets, tmp_path):
    nullable = [name for name, option in OPTIONS.items() if option["type"] == "raw" or "default" not in option]
    cases = [dict.fromkeys(OPTIONS, text) for text in ("", "false", "1,2", "{{ 1 + 1 }}")] + [dict.fromkeys(nullable)]
    tasks = [task for case in cases for task in importing(*(role.name for role in ROLES), **case)]
    key = ("--vault-password-file", tmp_path / "key")
    played = playbook(tasks, {}, *ONLY_CHECKS, *vaulted_secrets, *key, PATH=path_of(series))
    assert played.text.count("The arg spec validation passed") == len(tasks)
    assert "vault-s3cret" not in played.text


def test_on_the_oldest_ansible_the_check_of_a_feature_needs_no_vault_password(vaulted_secrets):
    tasks = importing("pfsense_bgp", "pfsense_apiserver")
    played = playbook(tasks, {}, *ONLY_CHECKS, *vaulted_secrets, PATH=path_of("2.16"))
    assert played.text.count("The arg spec validation passed") == len(tasks)
