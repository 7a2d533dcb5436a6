"""Ways to run the roles for Linux hosts on lab nodes: through Molecule, or, much quicker, their own code directly."""

import json
import shutil

from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.play import Play
from ansible_collections.pfkube.edge.plugins.plugin_utils._linux_roles import migration

from tests import driving
from tests.checkout import ROOT
from tests.lab.kubeadm import CONNECTION_PLUGINS

_CALL = """
import importlib, json, sys
sys.path.insert(0, "/opt")
name, arguments = json.load(sys.stdin)
json.dump(importlib.import_module(f"_linux.{name}").execute(**arguments), sys.stdout)
"""


class Inventory:
    """`groups` has the names of hosts, `hosts` each one's variables, and `shared` those of all."""

    def __init__(self, groups, hosts, **shared):
        self.groups, self.hosts, self.shared = groups, hosts, shared

    def save(self, folder):
        children = {name: {"hosts": dict.fromkeys(members)} for name, members in self.groups.items()}
        path = folder / "inventory.json"
        path.write_text(json.dumps({"all": {"hosts": self.hosts, "vars": self.shared, "children": children}}))
        return path

    def play(self, host, prefix, options):
        given = {f"{prefix}_{name}": value for name, value in options.items()}
        hostvars = {name: {**self.shared, **own, **given} for name, own in self.hosts.items()}
        magic = {"inventory_hostname": host, "groups": self.groups, "ansible_play_hosts_all": list(self.hosts)}
        return Play(hostvars[host].get, {**magic, "hostvars": hostvars})


def _execute(node, name, build, check, fails):
    try:
        arguments = build()
        result = {"changed": False, "changes": [], "notes": [], "warnings": []}
    except EdgeError as error:
        arguments, result = None, {"failed": True, "msg": str(error)}
    if arguments:
        if not node.path("/opt/_linux").exists():
            shutil.copytree(ROOT / "plugins/module_utils/_linux", node.path("/opt/_linux"))
        call = json.dumps([name, {**arguments, "check_mode": check}])
        result = json.loads(node.run(["python3", "-S", "-c", _CALL], call, check=True).stdout)
    assert bool(result.get("failed")) == fails, result
    return result["msg"] if fails else result


def step(inventory, node, name, *, check=False, fails=False, **options):
    """One step of the role apiserver_endpoint on one node. Returns its result, or with `fails` its message."""
    play = inventory.play(node.name, "apiserver_endpoint", {"step": name, **options})
    return _execute(node, "migration.steps", lambda: migration.module_arguments(play), check, fails)


def molecule(scenario, inventory, folder):
    lab = {"LAB_INVENTORY": str(inventory.save(folder)), "ANSIBLE_CONNECTION_PLUGINS": CONNECTION_PLUGINS}
    return driving.molecule(scenario, folder, **lab)
