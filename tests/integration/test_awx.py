"""The AWX files, with real ansible-runner and ansible-builder."""

import json
import shutil
import subprocess
from pathlib import Path

import ansible_runner
import jinja2
import pytest

from tests.checkout import ROOT, ansible_environment
from tests.deployment import account_environment, shipped
from tests.driving import sync
from tests.manifests import identity, ingress

(TEMPLATE,) = shipped("awx/job-template.yml")[0]["job_templates"]
CREDENTIAL_TYPES = {entry["name"]: entry for entry in shipped("awx/credential-types.yml")[0]["credential_types"]}


def injected(name, folder, **inputs):
    """The environment for a credential, by AWX's rules: an empty text is undefined, and an unset boolean is False."""
    fields, injectors = CREDENTIAL_TYPES[name]["inputs"]["fields"], CREDENTIAL_TYPES[name]["injectors"]
    assert set(CREDENTIAL_TYPES[name]["inputs"]["required"]) <= set(inputs) <= {field["id"] for field in fields}
    context = {field["id"]: False for field in fields if field["type"] == "boolean"} | inputs
    (folder / name).write_text(jinja2.Template(injectors["file"]["template"]).render(context))
    context["tower"] = {"filename": str(folder / name)}
    return {variable: jinja2.Template(text).render(context) for variable, text in injectors["env"].items()}


def firewall_credential(firewall, folder, **inputs):
    given = {"url": firewall.url, "password": firewall.password, "ca_certificate": Path(firewall.ca_path).read_text()}
    return injected("pfSense", folder, **{**given, **inputs})


class Job:
    """The job template, launched with the survey's defaults and no host in its inventory."""

    def __init__(self, folder, credentials):
        answers = {question["variable"]: question["default"] for question in TEMPLATE["related"]["survey_spec"]["spec"]}
        runner = ansible_runner.run(
            private_data_dir=str(folder),
            playbook=str(ROOT / TEMPLATE["playbook"]),
            envvars=ansible_environment(**credentials),
            extravars=answers,
            cmdline="--diff",
            verbosity=4,
            quiet=True,
        )
        events = list(runner.events)
        self.status, self.events = runner.status, json.dumps(events)
        (stats,) = [event for event in events if event["event"] == "playbook_on_stats"]
        self.artifacts = stats["event_data"]["artifact_data"]


def test_a_job_syncs_from_its_credentials_and_leaves_the_artifact(firewall, cluster, tmp_path):
    rival = ingress("rival", "app.example.com", addresses=["192.0.2.51"])
    cluster.apply(ingress("app"), rival, ingress("waiting", addresses=[]))
    kubernetes = account_environment(cluster)
    # As in AWX's own pod. Nothing listens there.
    pod = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "9"}
    job = Job(tmp_path, {**firewall_credential(firewall, tmp_path), **kubernetes, **pod})
    assert job.status == "successful", job.events
    assert firewall.resolve("app.example.com") == ["192.0.2.50"]
    assert list(job.artifacts) == ["pfkube_edge"]
    artifact = job.artifacts["pfkube_edge"]["prod"]
    assert (artifact["changed"], artifact["counts"]["added"], artifact["counts"]["conflicts"]) == (True, 1, 1)
    assert artifact["conflicts"] == ["Ingress/shop/rival: conflict"]
    assert artifact["skips"] == ["Ingress/shop/waiting: pending"]
    assert firewall.password not in job.events
    assert kubernetes["K8S_AUTH_API_KEY"] not in job.events


def test_a_kubeconfig_for_another_cluster_prunes_nothing(firewall, cluster, tmp_path):
    sync(firewall, [identity("11111111-2222-3333-4444-555555555555"), ingress("app")], dns_enabled=True)
    kubernetes = injected("Kubeconfig", tmp_path, kubeconfig=Path(cluster.kubeconfig).read_text())
    job = Job(tmp_path, {**firewall_credential(firewall, tmp_path), **kubernetes})
    assert (job.status, job.artifacts) == ("failed", {"pfkube_edge_failure": "other"})
    assert "Owner prod is bound to another cluster" in job.events
    assert cluster.token not in job.events
    assert firewall.resolve("app.example.com") == ["192.0.2.50"]


def test_a_refused_login_fails_the_job_and_says_so_in_its_artifact(firewall, cluster, tmp_path):
    credential = firewall_credential(firewall, tmp_path, password="wrong-and-invented")
    job = Job(tmp_path, {**credential, **account_environment(cluster)})
    assert (job.status, job.artifacts) == ("failed", {"pfkube_edge_failure": "login_refused"})
    assert "wrong-and-invented" not in job.events
    assert firewall.counts()["failed_logins"] == 1


def test_a_job_with_no_kubernetes_credential_does_not_use_the_pod_it_runs_in(firewall, cluster, monkeypatch, tmp_path):
    pod = {"KUBERNETES_SERVICE_HOST": cluster.server.address, "KUBERNETES_SERVICE_PORT": str(cluster.server.port)}
    for name, value in {**pod, "HOME": str(tmp_path), "KUBECONFIG": "", "K8S_AUTH_HOST": ""}.items():
        monkeypatch.setenv(name, value)
    assert "pfsense_in_cluster" in sync(firewall, dns_enabled=True, in_cluster="False", fails=True)
    assert not firewall.counts()


@pytest.mark.parametrize("insecure", [False, True])
def test_without_a_ca_only_the_ticked_box_turns_verification_off(firewall, monkeypatch, tmp_path, insecure):
    credential = injected("pfSense", tmp_path, url=firewall.url, password=firewall.password, insecure=insecure)
    for name, value in credential.items():
        monkeypatch.setenv(name, value)
    empty = dict.fromkeys(("url", "username", "password", "ca_path", "validate_certs"), "")
    result = sync(firewall, [ingress("app")], dns_enabled="True", fails=not insecure, **empty)
    assert result["changed"] if insecure else "is not trusted" in result


def test_ansible_builder_finds_the_collection_and_its_requirements(tmp_path):
    def run(*argv):
        options = {"cwd": tmp_path, "env": ansible_environment(), "stdin": subprocess.DEVNULL, "text": True}
        done = subprocess.run(argv, capture_output=True, check=False, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    shutil.copy(ROOT / "deploy/awx/execution-environment.yml", tmp_path)
    run("ansible-galaxy", "collection", "build", ROOT)
    run("ansible-builder", "create")
    # The image's build installs from this file, with the folder _build as /build.
    build = tmp_path / "context/_build"
    assert "COPY _build /build" in next((tmp_path / "context").glob("*file")).read_text()
    (build / "requirements.yml").write_text((build / "requirements.yml").read_text().replace("/build/", f"{build}/"))
    run("ansible-galaxy", "collection", "install", "--force", "--offline", "-r", build / "requirements.yml", "-p", "in")
    run("ansible-builder", "introspect", "in", "--write-pip", "found.txt")
    found = [line.partition("#")[0].strip() for line in (tmp_path / "found.txt").read_text().splitlines()]
    assert found == (ROOT / "requirements.txt").read_text().split()
    assert (tmp_path / "in/ansible_collections/pfkube/edge/extensions/eda/rulebooks/sync_awx.yml").exists()
