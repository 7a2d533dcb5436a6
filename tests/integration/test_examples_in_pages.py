"""The examples on the plugins' pages work."""

import importlib
import json
import re
import shutil
from pathlib import Path

import yaml

from tests.checkout import ROOT
from tests.driving import playbook
from tests.lab import pki
from tests.pages import PLUGINS, ansible_doc, plugins


def test_the_examples_of_the_firewall_modules_and_the_filters_run(tmp_path):
    module_pages = ansible_doc("module", plugins("modules"))
    backup = Path(shutil.copy(ROOT / "examples/demo/config.xml", tmp_path))
    legacy = backup.with_name("legacy.xml")
    legacy.write_text(re.sub(r"<(/?)frrbgp>", r"<\1openbgpd>", backup.read_text()).replace(">FRR<", ">OpenBGPD<"))
    group = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]["firewall"]
    local = {"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    tasks = []
    for name in [*group, "reconcile", "diagnose"]:
        target = backup.with_name(f"{name}.xml")
        target.write_bytes((legacy if name == "openbgp_peers" else backup).read_bytes())
        defaults = {"group/pfkube.edge.firewall": {"config_file": str(target)}}
        tasks.append(
            {"block": yaml.safe_load(module_pages[name]["examples"]), "module_defaults": defaults, "vars": local}
        )
    for name in plugins("filter"):
        tasks += yaml.safe_load(importlib.import_module(f"{PLUGINS}.filter.{name}").EXAMPLES)
    given = {"pfsense_config_file": str(backup), "pfsense_manifests": str(ROOT / "examples/demo/manifests")}
    given |= dict.fromkeys(re.findall(r"{{ (vault_\w+)", str(tasks)), "example-secret")
    pair = pki.authority().issue("*.example.com")
    (tmp_path / "fullchain.pem").write_text(pair.certificate)
    (tmp_path / "privkey.pem").write_text(pair.key)
    play = tmp_path / "play.yml"
    play.write_text(json.dumps([{"hosts": "kube_control_plane[0]", "gather_facts": False, "tasks": tasks}]))
    played = playbook(play, given, "-i", ROOT / "examples/kubespray/inventory/inventory.ini")
    assert played.changed >= len(group)
    assert "Skipped" not in played.text.replace("Skipped nas.example.com", "")
