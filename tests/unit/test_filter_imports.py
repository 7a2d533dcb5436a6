"""Ansible loads every filter in each task that uses one, so loading them must not load the features or the engine."""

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
    loaded = subprocess.run([sys.executable, "-c", LOAD], cwd=COLLECTIONS, capture_output=True, text=True, check=True)
    names = loaded.stdout.split()
    assert any(name.endswith("filter.dns_entries") for name in names)
    assert [name for name in names if "._features" in name or "._pfsense" in name] == []
