"""What the controller makes of the variables of the roles for Linux hosts."""

import ast
import sys

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.plugin_utils._linux_roles import migration

from tests.checkout import ROOT
from tests.nodes import Inventory

INVENTORY = Inventory(
    {"kube-master": ["cp1", "cp2"], "kube-node": ["worker"], "etcd": ["store"]},
    {name: {"ip": f"192.0.2.{11 + index}"} for index, name in enumerate(("cp1", "cp2", "worker", "store"))},
    loadbalancer_apiserver={"address": "192.0.2.10", "port": 8443},
    apiserver_loadbalancer_domain_name="old.example.com",
)


def arguments(host="cp1", hosts=None, **options):
    play = INVENTORY.play(host, "apiserver_endpoint", options)
    play.hosts = hosts or play.hosts
    return migration.module_arguments(play)


@pytest.mark.parametrize(
    ("options", "url", "names"),
    [
        ({"address": "", "port": ""}, "https://old.example.com:8443", ["old.example.com", "192.0.2.10"]),
        ({"name": "API.example.com."}, "https://api.example.com:8443", ["api.example.com", "192.0.2.10"]),
        ({"address": "2001:DB8::20", "extra_sans": "a,b"}, "https://[2001:db8::20]:6443", ["2001:db8::20", "a", "b"]),
    ],
)
def test_the_roles_variables_go_before_kubesprays(options, url, names):
    settings = arguments(**options)["settings"]
    assert (settings["url"], settings["names"]) == (url, names)


@pytest.mark.parametrize(
    ("mode", "step", "hosts"),
    [
        ("migrate", "kubelets", ["cp1", "cp2", "worker"]),
        ("migrate", "certificates", ["cp1", "cp2"]),
        ("migrate", "workloads", ["cp1"]),
        ("certificates", "configmaps", []),
        ("verify", "certificates", []),
        ("rollback", "verify", []),
    ],
)
def test_a_step_runs_only_in_its_mode_and_on_its_hosts(mode, step, hosts):
    assert [host for host in INVENTORY.hosts if arguments(host, mode=mode, step=step)] == hosts


def test_limit_is_refused_for_a_migration_and_allowed_for_a_rollback():
    with pytest.raises(EdgeError, match="leaves out cp1, worker"):
        arguments("cp2", ["cp2"], step="preflight")
    assert arguments("cp2", ["cp2"], step="configmaps", mode="rollback")["step"] == "configmaps"
    assert list(arguments("cp2", ["cp2"])["settings"]["backends"]) == ["cp1", "cp2"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "api_new.example.com"}, "underscore"),
        ({"extra_sans": ["api.example.com:6443"]}, "apiserver_endpoint_extra_sans is not valid"),
        ({"address": "192.0.2.11"}, "forward to itself"),
        ({"mode": "undo"}, "use one of migrate"),
        ({"config_dir": "kubernetes"}, "an absolute path"),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(EdgeError, match=cause):
        arguments(**options)


def test_code_for_hosts_has_the_syntax_of_python_3_8_and_keeps_to_the_standard_library():
    paths = list((ROOT / "plugins/module_utils/_linux").rglob("*.py"))
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 8)))]
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert {name.partition(".")[0] for name in imported} - sys.stdlib_module_names == {"ansible"}
