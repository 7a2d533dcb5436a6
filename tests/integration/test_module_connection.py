"""Modules in a user's own playbook go where the variables say, on the oldest Ansible and on this one."""

import sys
from pathlib import Path

import pytest
import yaml

from tests.checkout import ROOT
from tests.driving import module, tool
from tests.manifests import ingress

LOCAL = {"ansible_python_interpreter": "{{ ansible_playbook_python }}"}
NOWHERE = "https://127.0.0.1:9"


@pytest.fixture(params=["oldest", "current"])
def play(request, tmp_path):
    folder = ROOT / ".build/core-2.16/bin" if request.param == "oldest" else Path(sys.executable).parent
    if not folder.exists():
        pytest.skip("ansible-core 2.16 is not installed; make test installs it")

    def run(tasks, *arguments, fails=False, environment=None, **keywords):
        plays = [{"hosts": "localhost", "gather_facts": False, "vars": LOCAL, **keywords, "tasks": tasks}]
        (tmp_path / "plays").mkdir(exist_ok=True)
        (tmp_path / "plays/play.yml").write_text(yaml.safe_dump(plays, sort_keys=False))
        command = (folder / "ansible-playbook", "plays/play.yml", *arguments)
        return tool(
            *command, fails=fails, cwd=tmp_path, ANSIBLE_ASYNC_DIR=str(tmp_path / "jobs"), **(environment or {})
        )

    return run


def publish(name, keywords=None, **options):
    config = [{"name": f"{name}.example.com", "addresses": ["192.0.2.20"]}]
    return {"pfkube.edge.unbound_overrides": {"owner": "prod", "config": config, **options}, **(keywords or {})}


def published(target):
    return {
        entry["name"].split(".")[0]: entry
        for entry in module(target, "unbound_overrides", None, state="gathered")["gathered"]
    }


def exported(firewall):
    login = {"URL": firewall.url, "USERNAME": firewall.username, "PASSWORD": firewall.password}
    return {f"PFSENSE_{name}": str(value) for name, value in {**login, "SSLCAFILE": firewall.ca_path}.items()}


def test_a_preview_reaches_no_firewall(play, firewall, tmp_path):
    for name in ("scratch.xml", "own.xml"):
        (tmp_path / name).write_text(firewall.config_xml())
    template = "{{ 6 * 7 }}"
    (tmp_path / "cluster.yml").write_text(yaml.safe_dump(ingress("app", annotations={"note": template})))
    entry = {"name": "{{ item.hosts[0] }}", "addresses": "{{ item.addresses }}"}
    from_cluster = {"config": [{**entry, "description": "{{ item.annotations.note }}"}]}
    tasks = [
        publish("", {"loop": "{{ query('pfkube.edge.ingresses') }}"}, **from_cluster),
        publish("beside-url", url=firewall.url),
        publish("own", {"module_defaults": {"group/pfkube.edge.firewall": {"config_file": f"{tmp_path}/own.xml"}}}),
        {"info": {}, "register": "found", "failed_when": "found.owners[0].owner != 'prod'"},
        {"pfkube.edge.transaction": publish("checked")["pfkube.edge.unbound_overrides"] | {"config": []}},
        publish("checked", {"check_mode": True}),
    ]
    given = ("-e", "pfsense_config_file=scratch.xml pfsense_manifests=cluster.yml pfsense_password={{unset}}")
    output = play(tasks, *given, environment=exported(firewall), collections=["pfkube.edge"])
    assert firewall.counts().get("requests", 0) == 0
    assert sorted(published(tmp_path / "scratch.xml")) == ["app", "beside-url"]
    assert published(tmp_path / "scratch.xml")["app"]["description"] == template
    assert list(published(tmp_path / "own.xml")) == ["own"]
    assert "in place of the task's url" in " ".join(output.split())


def test_an_option_beats_a_variable_which_beats_the_environment(play, firewall, tmp_path):
    (tmp_path / "key").write_text("key")
    vault = ("--vault-password-file", tmp_path / "key")
    secret = tool("ansible-vault", "encrypt_string", *vault, firewall.password).replace("Encryption successful", "")
    secret = secret[secret.index("!vault") :]
    (tmp_path / "ca.pem").write_text(Path(firewall.ca_path).read_text())
    given = {
        "place": firewall.url,
        "pfsense_url": "{{ place }}",
        "pfsense_ca_path": "ca.pem",
        "pfsense_config_file": "",
    }
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_text(f"{yaml.safe_dump(given)}pfsense_password: {secret.strip()}\n")
    (tmp_path / "hosts.ini").write_text("node ansible_connection=local\n")
    unset = dict.fromkeys(("pfsense_url", "pfsense_password"), "")
    tasks = [
        publish("variable", {"delegate_to": "localhost", "environment": {"PFSENSE_PASSWORD": "stale"}}),
        publish("background", {"async": 60, "poll": 1}),
        publish("option", {"vars": {"pfsense_url": NOWHERE}}, url=firewall.url),
        publish("refused", {"ignore_errors": True}, state="misspelt"),
        publish("invalid", {"ignore_errors": True, "vars": {"pfsense_timeout": "soon"}}),
        publish("environment", {"vars": unset, "environment": {"PFSENSE_URL": firewall.url}}),
    ]
    outer = {"PFSENSE_URL": NOWHERE, "PFSENSE_PASSWORD": firewall.password, "ANSIBLE_DISPLAY_ARGS_TO_STDOUT": "1"}
    output = play(tasks, "-i", "hosts.ini", *vault, "-vvvvvv", "--diff", hosts="node", environment=outer)
    assert sorted(published(firewall)) == ["background", "environment", "option", "variable"]
    assert firewall.resolve("variable.example.com") == ["192.0.2.20"]
    assert "The variable pfsense_timeout is not valid" in output
    assert firewall.password not in output
