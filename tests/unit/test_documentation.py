"""The plugins' pages, the roles' specs and the manual say what the code does."""

import importlib
import itertools
import json
import re
import shutil
from unittest import mock

import pytest
import yaml
from ansible.module_utils.basic import AnsibleModule
from ansible_collections.pfkube.edge.plugins.plugin_utils._variables import watch

from tests.checkout import ROOT
from tests.pages import PLUGINS, ansible_doc, plugins
from tools.generate_roles import ROLES, stale_files

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("roles/*/README.md"))]
VARIABLES = {name: variable for role in ROLES for name, variable in role.variables().items()}
DEFAULTS = [{}, *({"default": value} for value in (False, 0, "", [], True, 1))]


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
    """As JSON, since Python takes False for 0 and True for 1."""
    return {
        name: {
            **{key: json.dumps(option.get(key)) for key in ("type", "elements", "default", "required")},
            "choices": sorted(option.get("choices", [])),
            "options": essentials(option.get(below, {}), below),
        }
        for name, option in options.items()
    }


@pytest.mark.parametrize(("documented", "real"), list(itertools.combinations(DEFAULTS, 2)), ids=str)
def test_the_comparison_tells_defaults_apart(documented, real):
    assert essentials({"strict": documented}, "suboptions") != essentials({"strict": real}, "options")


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


def test_every_roles_defaults_and_spec_are_generated_and_fresh():
    without_variables = {"kubespray_groups"}
    assert {role.name for role in ROLES} | without_variables == {path.name for path in ROOT.glob("roles/*")}
    assert [path for path, _text in stale_files(ROOT / "roles")] == [], "Run python tools/generate_roles.py."


@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [
        ("pfsense_dns/defaults/main.yml", "wildcards: false", "wildcards: 0"),
        ("pfsense_dns/defaults/main.yml", "wildcards: false", "wildcards: ''"),
        ("pfsense_bgp/defaults/main.yml", "bfd: ''", "bfd: false"),
        ("pfsense_bgp/defaults/main.yml", "multihop: ''", "multihop: 0"),
        ("pfsense_dns/meta/argument_specs.yml", "default: false", "default: 0"),
        ("pfsense_dns/meta/argument_specs.yml", "        default: false\n", ""),
        ("pfsense_bgp/meta/argument_specs.yml", "pfsense_bgp_bfd:\n", "pfsense_bgp_bfd:\n        default: false\n"),
    ],
)
def test_a_wrong_default_in_a_role_is_found(tmp_path, file, right, wrong):
    roles = shutil.copytree(ROOT / "roles", tmp_path / "roles")
    (roles / file).write_text((roles / file).read_text().replace(right, wrong))
    assert [path for path, _text in stale_files(roles)] == [roles / file]


def test_each_variables_default_is_of_its_type():
    declared = {name: each.default for name, each in VARIABLES.items() if each.default not in (None, "")}
    parsed = {name: VARIABLES[name].type.parse(default) for name, default in declared.items()}
    assert json.dumps(parsed, indent=0) == json.dumps(declared, indent=0)


def test_the_reference_gives_each_shared_variable_with_its_default():
    """A default in code style is a value. Other words say what happens without one."""
    rows = re.findall(r"^\| (`pfsense_.*?) \|(.*?)\|", (ROOT / "docs/reference.md").read_text(), re.MULTILINE)
    documented = {}
    for names, cell in rows:
        value = re.fullmatch(r" `([a-z0-9/-]+)` ", cell)
        documented |= dict.fromkeys(re.findall(r"\w+", names), json.dumps(value and yaml.safe_load(value[1])))
    del documented["pfsense_hosts"]
    (shared,) = (role.variables() for role in ROLES if role.shared)
    real = {name: json.dumps(None if each.default in ("", []) else each.default) for name, each in shared.items()}
    assert documented == real


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_manual_names_real_variables_with_valid_values_and_its_links_lead_somewhere(page):
    text = page.read_text()
    plays = [*ROOT.glob("playbooks/*.yml"), *ROOT.glob("extensions/eda/rulebooks/*.yml")]
    of_playbooks = set(re.findall(r"pfsense_\w+", "".join(path.read_text() for path in plays)))
    known = {*VARIABLES, *of_playbooks, *(role.name for role in ROLES), "pfsense_sync_result"}
    known |= {f"pfsense_watch_{option}" for option in watch.VARIABLES.fields}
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
