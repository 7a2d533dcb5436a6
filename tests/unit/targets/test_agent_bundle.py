"""The bundle of the agent's PHP, the script that makes it, and what a call sends of it."""

import re
import shutil
import subprocess
import sys

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._pfsense.catalog import CATALOG
from ansible_collections.pfkube.edge.plugins.module_utils._targets.agent_bundle import CODE
from ansible_collections.pfkube.edge.plugins.module_utils._targets.live import script

from tests.checkout import ROOT

BUNDLE = "plugins/module_utils/_targets/agent_bundle.py"


def bundler(root, *arguments):
    command = [sys.executable, root / "tools/bundle_agent.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(ROOT / "agent", tmp_path / "agent")
    for file in (BUNDLE, "tools/bundle_agent.py"):
        (tmp_path / file).parent.mkdir(parents=True)
        shutil.copy(ROOT / file, tmp_path / file)
    return tmp_path


def test_the_bundle_is_fresh():
    result = bundler(ROOT, "--check")
    assert result.returncode == 0, result.stderr


def test_a_stale_bundle_fails_the_check_until_the_remedy_is_run(copy):
    (copy / "agent/new.php").write_text("<?php\nfunction pfkube_new() {}\n")
    stale = bundler(copy, "--check")
    assert stale.returncode == 1
    assert "run: python3 tools/bundle_agent.py" in stale.stderr
    assert "pfkube_new" not in (copy / BUNDLE).read_text()

    bundler(copy)
    assert bundler(copy, "--check").returncode == 0
    assert "pfkube_new" in (copy / BUNDLE).read_text()


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("", "first line"),
        ("<?php echo 1;", "first line"),
        ("<?php\nrequire __DIR__ . '/core/errors.php';", "new.php:2: write require_once"),
        ("<?php\nrequire_once __DIR__ . '/gone.php';", "requires gone.php"),
        ("<?php\nrequire_once __DIR__ . '/new.php';", "require each other"),
        ('<?php\necho \'"""\';', "new.php:2: three double quotes"),
    ],
)
def test_a_file_that_cannot_be_bundled_is_named_and_the_bundle_stays(copy, source, said):
    (copy / "agent/new.php").write_text(source)
    result = bundler(copy)
    assert result.returncode == 1
    assert "new.php" in result.stderr
    assert said in result.stderr
    assert (copy / BUNDLE).read_text() == (ROOT / BUNDLE).read_text()


@pytest.mark.parametrize(
    ("names", "registered"),
    [
        ([], []),
        (["dnsmasq"], ["dnsmasq"]),
        (["frr", "unbound"], ["frr", "unbound"]),
        (["haproxy", "virtual_ips", "filter"], ["filter", "haproxy", "virtual_ips"]),
    ],
)
def test_a_call_sends_only_what_its_services_need_and_that_once(names, registered):
    sent = script([CATALOG.services[name] for name in names], {})
    assert re.findall(r"^PfkubeAgent::\$services\['(\w+)'\]", sent, re.MULTILINE) == registered
    assert sent.count("class PfkubeAgent ") == 1


def test_every_file_is_sent_for_some_service():
    sent = script(list(CATALOG.services.values()), {})
    assert [file for file, code in CODE.items() if code not in sent] == []
