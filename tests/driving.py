"""Ways to run the product: through ansible-playbook, or, much quicker, the same code in this process."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import yaml
from ansible_collections.pfkube.edge.plugins.module_utils._pfsense.catalog import CATALOG
from ansible_collections.pfkube.edge.plugins.module_utils._run.execute import execute
from ansible_collections.pfkube.edge.plugins.module_utils._run.report import failure
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.plugin_utils._ansible.one_sync import one_sync
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.play import Play
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.settings import enabled_features
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.transaction import transaction_options

from tests.checkout import ROOT, ansible_environment


def connection(target):
    """The module options for a lab firewall, or for the path of a config.xml."""
    if isinstance(target, Path):
        return {"config_file": str(target)}
    return {"url": target.url, "username": target.username, "password": target.password, "ca_path": target.ca_path}


def variables(target, **options):
    """The same as role variables. Each keyword becomes pfsense_<keyword>."""
    return {f"pfsense_{name}": value for name, value in {"owner": "prod", **connection(target), **options}.items()}


def _checked(result, fails):
    assert bool(result.get("failed")) == fails, result
    return result["msg"] if fails else result


def module(target, name, config, *, check=False, fails=False, **options):
    """Runs a module's code. Returns its result with `warnings` and `diff`, or with `fails` its message."""
    warnings = []
    options = {"owner": "prod", **connection(target), "config": config, **options}
    result = execute(options, None if name == "transaction" else CATALOG.kinds[name], check, True, warnings.append)
    return _checked({**result, "warnings": warnings}, fails)


def sync(target, objects=None, *, check=False, fails=False, task_vars=None, **options):
    """Runs the code of the role pfsense_sync on a lab cluster, or on a list of manifests. Returns as `module` does."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        if isinstance(objects, list):
            json.dump({"apiVersion": "v1", "kind": "List", "items": [_FILLER, *objects]}, file)
            file.flush()
            options["manifests"] = [file.name]
        elif objects is not None:
            options.setdefault("kubeconfig", str(objects.kubeconfig))
        given = {**variables(target, **options), **(task_vars or {})}
        play = Play(given.get, given)

        def make_options():
            return transaction_options(play, enabled_features(play, None))

        try:
            result = one_sync(play, make_options, check, True, lambda options, work: work())
        except EdgeError as error:
            result = failure(error)
        result["warnings"] = play.warnings
    return _checked(result, fails)


# Manifests with no object at all are refused as a mistake.
_FILLER = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}}


def skips(result):
    return sorted((skip["source"], skip["name"], skip["cause"]) for skip in result["skips"])


def changes(result):
    return sorted((change["action"], change["name"]) for change in result["changes"])


class Played:
    def __init__(self, output):
        self.output = output
        # Ansible wraps long messages.
        self.text = " ".join(output.split())
        self.changed = sum(map(int, re.findall(r" changed=(\d+)", output)))


def playbook(play, extra_vars=None, *arguments, fails=False, cwd=None, hosts="localhost", **environment):
    """Runs ansible-playbook on a playbook's name, or on a list of tasks for `hosts`."""
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(play, list):
            plays = [{"hosts": hosts, "gather_facts": False, "tasks": play}]
            play = Path(folder, "play.yml")
            play.write_text(yaml.safe_dump(plays, sort_keys=False))
        Path(folder, "vars.json").write_text(json.dumps(extra_vars or {}))
        command = ["ansible-playbook", play, "-e", f"@{folder}/vars.json", *arguments]
        return Played(tool(*command, fails=fails, cwd=cwd or folder, **environment))


def feature_roles(*features):
    return [{"ansible.builtin.include_role": {"name": f"pfkube.edge.pfsense_{feature}"}} for feature in features]


def manifest_file(path, objects):
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    return str(path)


def molecule(scenario, folder, **environment):
    own = {"ANSIBLE_HOME": str(folder / "home"), "MOLECULE_EPHEMERAL_DIRECTORY": str(folder / "molecule")}
    return tool(
        "molecule", "test", "--scenario-name", scenario, cwd=ROOT / "extensions", NO_COLOR="1", **own, **environment
    )


def tool(*command, fails=False, cwd=None, **environment):
    """Runs a command in the environment for Ansible, and returns all that it prints."""
    process = subprocess.run(
        list(map(str, command)),
        env=ansible_environment(**environment),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert (process.returncode != 0) == fails, process.stdout
    assert "Traceback" not in process.stdout, process.stdout
    return process.stdout
