"""The plugins' pages, the roles' specs and the manual say what the code does."""

import importlib
import json
import re
import subprocess
from unittest import mock

import pytest
import yaml
from ansible.module_utils.basic import AnsibleModule
from ansible_collections.pfkube.edge.plugins.plugin_utils._features.catalog import FEATURES
from ansible_collections.pfkube.edge.plugins.plugin_utils._variables.sync import SHARED, SWITCHES, TRANSACTION

from tests.checkout import ROOT, ansible_environment
from tests.driving import playbook

PLUGINS = "ansible_collections.pfkube.edge.plugins"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("roles/*/README.md"))]
TABLES = {"sync": [("pfsense", table) for table in (TRANSACTION, SHARED, SWITCHES)]}
TABLES |= {name: [(f"pfsense_{name}", feature.variables)] for name, feature in FEATURES.items()}
FIELDS = {
    role: {f"{prefix}_{option}": field for prefix, table in found for option, field in table.fields.items()}
    for role, found in TABLES.items()
}
VARIABLES = {name: field for found in FIELDS.values() for name, field in found.items()}


def plugins(folder):
    return sorted(path.stem for path in (ROOT / "plugins" / folder).glob("[a-z]*.py"))


def ansible_doc(kind, names):
    command = ["ansible-doc", "--json", "-t", kind, *(f"pfkube.edge.{name}" for name in names)]
    done = subprocess.run(command, env=ansible_environment(), stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return {name.rpartition(".")[2]: page for name, page in json.loads(done.stdout).items()}


@pytest.fixture(scope="module")
def module_pages():
    return ansible_doc("module", plugins("modules"))


def spec_of(name):
    """The spec that the module gives to Ansible, or that of the action behind a module of documentation alone."""
    module = importlib.import_module(f"{PLUGINS}.modules.{name}")
    if not hasattr(module, "main"):
        return getattr(importlib.import_module(f"{PLUGINS}.action.{name}").ActionModule, "ARGUMENTS", {})
    with mock.patch.object(AnsibleModule, "__init__", side_effect=SystemExit) as start, pytest.raises(SystemExit):
        module.main()
    return start.call_args.kwargs.get("argument_spec") or start.call_args.args[0]


def essentials(options, below):
    return {
        name: {
            **{key: option[key] for key in ("type", "elements", "default", "required") if option.get(key) is not None},
            "choices": sorted(option.get("choices", [])),
            "options": essentials(option.get(below, {}), below),
        }
        for name, option in options.items()
    }


def test_each_modules_page_matches_its_argument_spec(module_pages):
    documented = {name: essentials(page["doc"].get("options", {}), "suboptions") for name, page in module_pages.items()}
    assert documented == {name: essentials(spec_of(name), "options") for name in plugins("modules")}


def test_the_action_group_holds_each_module_that_takes_the_connection(module_pages):
    runtime = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())
    group = runtime["action_groups"]["firewall"]
    assert sorted(group) == [
        name for name, page in module_pages.items() if "config_file" in page["doc"].get("options", {})
    ]
    assert runtime["plugin_routing"]["modules"] == {
        name: {"action_plugin": "pfkube.edge.transaction"} for name in group
    }


@pytest.mark.parametrize("kind", ["lookup", "filter"])
def test_each_other_plugin_has_a_page_with_examples(kind):
    pages = ansible_doc(kind, plugins(kind))
    assert sorted(pages) == plugins(kind)
    assert all(f"pfkube.edge.{name}" in page["examples"] and page["return"] for name, page in pages.items())


def test_the_examples_of_the_firewall_modules_and_the_filters_run(module_pages, backup):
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
    played = playbook(tasks, given, "-i", ROOT / "examples/kubespray/inventory", hosts="kube_control_plane[0]")
    assert played.changed >= len(group)
    assert "Skipped" not in played.text.replace("Skipped nas.example.com", "")


@pytest.mark.parametrize("role", FIELDS)
def test_each_roles_spec_and_defaults_match_its_variables(role):
    folder = ROOT / f"roles/pfsense_{role}"
    documented = yaml.safe_load((folder / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]["options"]
    assert sorted(documented) == sorted(FIELDS[role])
    defaults = {} if role == "sync" else yaml.safe_load((folder / "defaults/main.yml").read_text())
    for name, field in FIELDS[role].items():
        assert documented[name]["type"] in (field.type.spec["type"], "raw"), name
        # An empty survey answer would not get past these types.
        assert documented[name]["type"] not in ("bool", "int", "dict"), name
        assert (documented[name].get("default") or None) == (field.default or None), name
        assert role == "sync" or (defaults[name] or None) == (field.default or None), name


def test_no_roles_spec_has_no_log():
    """With it, ansible-core 2.16 and 2.18 refuse an inline vault value."""
    specs = {path.parts[-3]: path.read_text() for path in ROOT.glob("roles/*/meta/argument_specs.yml")}
    assert specs
    assert [role for role, spec in specs.items() if "no_log" in spec] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_manual_names_real_variables_with_valid_values_and_its_links_lead_somewhere(page):
    text = page.read_text()
    plays = [*ROOT.glob("playbooks/*.yml"), *ROOT.glob("extensions/eda/rulebooks/*.yml")]
    of_playbooks = set(re.findall(r"pfsense_\w+", "".join(path.read_text() for path in plays)))
    known = {*VARIABLES, *of_playbooks, *(f"pfsense_{role}" for role in FIELDS), "pfsense_sync_result"}
    assert set(re.findall(r"(?<![\w/-])pfsense_\w*[a-z](?![\w*<])", text)) - known == set()
    for block in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL):
        for document in yaml.safe_load_all(block):
            for name, value in document.items() if isinstance(document, dict) else ():
                if name in VARIABLES and "{{" not in str(value):
                    VARIABLES[name].type.parse(value)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
