"""The plugins' pages, as ansible-doc shows them."""

import json
import subprocess

from tests.checkout import ROOT, ansible_environment

PLUGINS = "ansible_collections.pfkube.edge.plugins"


def plugins(folder):
    return sorted(path.stem for path in (ROOT / "plugins" / folder).glob("[a-z]*.py"))


def ansible_doc(kind, names):
    command = ["ansible-doc", "--json", "-t", kind, *(f"pfkube.edge.{name}" for name in names)]
    done = subprocess.run(command, env=ansible_environment(), stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return {name.rpartition(".")[2]: page for name, page in json.loads(done.stdout).items()}
