"""Two ways through apiserver_migrate: ansible-playbook, and, much quicker, its steps called in its order."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass

import yaml
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.play import Play
from ansible_collections.pfkube.edge.plugins.plugin_utils._linux_roles import migration

from tests.checkout import ROOT
from tests.driving import playbook
from tests.lab.kubeadm import CONNECTION_PLUGINS
from tests.nodes import Inventory, step

_PLAYS = yaml.safe_load((ROOT / "playbooks/apiserver_migrate.yml").read_text())
_TASKS = [
    (play, task["vars"]["apiserver_endpoint_step"])
    for play in _PLAYS
    for task in play.get("tasks", [])
    if "vars" in task
]
STEPS = [name for _play, name in _TASKS]
_SERVE = """
import json, sys
sys.path.insert(0, "/opt")
from _linux.migration.steps import execute
for line in sys.stdin:
    print(json.dumps(execute(**json.loads(line))), flush=True)
"""


@dataclass
class Outcome:
    """`report` has the lines that end the run, and `text` all that it said. Only `directly` gives `changes`."""

    report: list
    text: str
    changes: list | None = None

    @property
    def retires(self):
        return "retire" in self.text.lower()

    def under(self, heading):
        """The report's lines below a URL or another heading."""
        lines = self.report[self.report.index(f"{heading}:") + 1 :] if f"{heading}:" in self.report else []
        end = next((index for index, line in enumerate(lines) if not line.startswith(" ")), len(lines))
        return [line.strip() for line in lines[:end]]


class Worker:
    """A node's Python, kept running: starting it takes longer than most steps."""

    def __init__(self, node):
        shutil.copytree(ROOT / "plugins/module_utils/_linux", node.path("/opt/_linux"), dirs_exist_ok=True)
        self._process = node.start(["python3", "-S", "-c", _SERVE], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def execute(self, arguments, check):
        self._process.stdin.write(f"{json.dumps({**arguments, 'check_mode': check})}\n".encode())
        self._process.stdin.flush()
        return json.loads(self._process.stdout.readline())

    def close(self):
        self._process.communicate(timeout=60)


def each_node(site, *steps, **options):
    """These steps alone, as a playbook of one's own runs the role."""
    return [step(site.inventory, node, name, **options) for name in steps for node in site.nodes]


def _lost_steps(lost, host):
    return STEPS[STEPS.index(lost[1]) :] if lost and lost[0] == host else []


def _variables(options):
    return {name if "_in_" in name else f"apiserver_endpoint_{name}": value for name, value in options.items()}


def through_ansible(site, *arguments, lost=None, without=(), fails=False, tools=None, **options):
    """`lost` is a host and the step from which on it is unreachable. `without` are hosts that --limit leaves out.

    `tools` is the folder of another ansible-core.
    """
    hosts = {
        name: {
            **own,
            "lab_unreachable": f"{{{{ apiserver_endpoint_step | default('') in {_lost_steps(lost, name)} }}}}",
        }
        for name, own in site.inventory.hosts.items()
    }
    inventory = Inventory(site.inventory.groups, hosts, **site.inventory.shared).save(site.directory)
    limit = ["--limit", ",".join(f"!{host}" for host in without)] if without else []
    played = playbook(
        "pfkube.edge.apiserver_migrate",
        _variables(options),
        *["-i", inventory, *limit, *arguments],
        fails=fails,
        ANSIBLE_CONNECTION_PLUGINS=CONNECTION_PLUGINS,
        **({"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"} if tools else {}),
    )
    shown = played.output.partition("Show which clients use which endpoint")[2]
    return Outcome(json.loads(re.search(r'"msg": (\[.*?\n    \])', shown, re.DOTALL)[1]), played.text)


def directly(site, *, lost=None, without=(), fails=False, check=False, **options):
    """The same. What the playbook's own tasks do between the steps is done here."""
    run = _Run(site, _variables(options), lost, check)
    for play, name in _TASKS:
        members = [host for group, hosts in run.groups.items() if re.match(play["hosts"][1:], group) for host in hosts]
        hosts = [host for host in members if host not in without]
        if name in ("plan", "report"):
            run.plan = run.act(name, hosts[0], hosts)
            continue
        for batch in [[host] for host in hosts] if "serial" in play else [hosts]:
            for host, result in [(host, run.act(name, host, hosts)) for host in batch]:
                run.keep(name, host, result)
    said = " ".join([*run.said, *run.plan["summary"]])
    assert (migration.STOPPED in run.groups) == fails, said
    return Outcome(run.plan["summary"], said, run.changes)


class _Run:
    def __init__(self, site, variables, lost, check):
        self._site, self._lost, self._check = site, lost, check
        self._hostvars = {
            name: {**site.inventory.shared, **own, **variables} for name, own in site.inventory.hosts.items()
        }
        self.groups, self.plan, self.said, self.changes = dict(site.inventory.groups), None, [], []

    def act(self, name, host, hosts):
        def run_module(arguments):
            if name in _lost_steps(self._lost, host):
                return {"unreachable": True, "msg": f"{host} is unreachable"}
            return self._site.workers[host].execute(arguments, self._check)

        given = {**self._hostvars[host], "apiserver_endpoint_step": name, migration.PLAN: self.plan}
        magic = {"inventory_hostname": host, "groups": self.groups, "ansible_play_hosts_all": hosts}
        try:
            return migration.act(Play(given.get, {**magic, "hostvars": self._hostvars}), self._check, run_module)
        except EdgeError as error:
            return {"failed": True, "msg": str(error)}

    def keep(self, name, host, result):
        facts = self._hostvars[host]
        facts[migration.RESULT] = result
        self.said += [*result.get("notes", []), *result.get("warnings", [])]
        self.changes += result.get("changes", [])
        if result.get("failed") or result.get("unreachable"):
            self.said.append(result["msg"])
            facts.setdefault(migration.FAILURE, {"step": name, "unreachable": "unreachable" in result})
            self.groups[migration.STOPPED] = sorted({*self.groups.get(migration.STOPPED, []), host})
