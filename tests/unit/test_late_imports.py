"""What is slow to import is loaded only by the runs that need it."""

import subprocess
import sys

from tests.checkout import COLLECTIONS

LOAD = """
import importlib, pkgutil, sys
from ansible_collections.pfkube.edge.plugins import filter as package
for found in pkgutil.iter_modules(package.__path__):
    importlib.import_module(f"{package.__name__}.{found.name}")
print(*sys.modules)
"""


def test_loading_the_filters_loads_no_feature_and_no_kind():
    """Ansible loads every filter in each task that uses one."""
    loaded = subprocess.run([sys.executable, "-c", LOAD], cwd=COLLECTIONS, capture_output=True, text=True, check=True)
    names = loaded.stdout.split()
    assert any(name.endswith("filter.dns_entries") for name in names)
    assert [name for name in names if "._features" in name or "._pfsense" in name] == []


def test_loading_a_sync_loads_no_library_that_only_some_runs_use():
    load = "import sys, ansible_collections.pfkube.edge.plugins.plugin_utils._ansible.one_sync; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", load], cwd=COLLECTIONS, capture_output=True, text=True, check=True)
    names = set(loaded.stdout.split())
    assert any(name.endswith("_pfsense.catalog") for name in names)
    assert not names & {"cryptography", "lxml", "kubernetes", "prometheus_client"}
