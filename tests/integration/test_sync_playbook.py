"""The main job, as a user runs it: ansible-playbook, a real API server, and the firewall's real daemons."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.checkout import ROOT
from tests.driving import feature_roles, manifest_file, module, molecule, playbook, tool, variables
from tests.lab.host import kube_program
from tests.manifests import PROXY, http_route, identity, ingress, node, service
from tests.site import CLUSTER_ASN, EVERY_FEATURE, FIREWALL_ASN, MAIN_JOB, OBJECTS, assert_main_job_is_done, routed
from tests.unit.kube.objects import declaration, gateway
from tests.watching import watch

RELOADS = ("writes", "haproxy_reloads", "frr_reloads", "frr_restarts", "unbound_reloads", "unbound_restarts")


@pytest.fixture
def speaker(firewall, cluster, http_backend, bgp_speaker):
    cluster.apply(*OBJECTS)
    http_backend("ingress", "192.0.2.50", 80)
    return bgp_speaker("192.0.2.11", CLUSTER_ASN, FIREWALL_ASN)


def sync(firewall, cluster, *arguments, **environment):
    given = variables(firewall, kubeconfig=str(cluster.kubeconfig), **MAIN_JOB)
    return playbook("pfkube.edge.sync", given, *arguments, **environment)


def touched(firewall):
    return {name: count for name, count in firewall.counts().items() if name in RELOADS}


def report(played):
    """The diff and the summary."""
    return re.search(r"--- before.*\nServices: [^\n]*", played.output, re.DOTALL)[0]


@pytest.mark.parametrize(
    ("firewall_profile", "firewall_options"),
    [("2.7", {"moved_gui": True, "oldest_php": True}), ("2.7", {"moved_gui": True}), ("2.8", {"moved_gui": True})],
    ids=["php-7.4", "2.7", "2.8"],
)
def test_the_main_job(firewall, firewall_options, cluster, speaker):
    assert firewall.php("$toreturn = PHP_VERSION;").startswith("7.4." if "oldest_php" in firewall_options else "8.")
    empty = firewall.config_xml()
    predicted = sync(firewall, cluster, "--check", "--diff")
    assert (firewall.config_xml(), touched(firewall), predicted.changed) == (empty, {}, 1)

    first = sync(firewall, cluster, "--diff")
    assert report(predicted).replace(" Check mode: nothing was written.", "") == report(first)
    assert "+ DNS name app.example.com: 192.0.2.50 (Ingress/shop/app)" in first.text
    assert_main_job_is_done(firewall, speaker)
    assert touched(firewall) == {"writes": 1, "haproxy_reloads": 1, "frr_restarts": 1}

    def by_hand(tree):
        tree["unbound"]["hosts"][0]["futurekey"] = "kept"
        tree["unbound"]["hosts"].append({"host": "nas", "domain": "example.com", "ip": "192.0.2.8", "other": "x"})
        tree["installedpackages"]["haproxy"]["ha_backends"]["item"][-1]["futurekey"] = "kept"

    firewall.configure(by_hand)
    module(
        firewall,
        "unbound_overrides",
        [{"name": "other.example.com", "addresses": ["192.0.2.9"]}],
        owner="other",
        scope="dns",
    )
    firewall.reset_counts()
    before = firewall.config()
    assert sync(firewall, cluster).changed == 0
    assert firewall.counts() == {"requests": 1}

    cluster.delete(OBJECTS[1])
    assert "0 added, 0 changed, 2 removed" in sync(firewall, cluster).text
    assert (firewall.resolve("blog.example.com"), routed(firewall, "blog.example.com")[0]) == ([], 503)
    assert_main_job_is_done(firewall, speaker)
    assert touched(firewall) == {"writes": 1}
    after = firewall.config()
    before["unbound"]["hosts"] = [entry for entry in before["unbound"]["hosts"] if entry["host"] != "blog"]
    for tree in (before, after):
        routes = tree["installedpackages"]["haproxy"]["ha_backends"]["item"][-1]
        del tree["revision"], routes["advanced"], routes["ha_acls"]
    assert after == before


def test_removals_wait_for_consent_while_a_new_host_is_served(firewall, cluster, http_backend):
    def run(fails=False, **options):
        given = variables(firewall, kubeconfig=str(cluster.kubeconfig), **MAIN_JOB | {"bgp_enabled": False} | options)
        return playbook("pfkube.edge.sync", given, fails=fails)

    def answers():
        return [(firewall.resolve(host), routed(firewall, host)[0]) for host in hosts]

    hosts, served = ["old0.example.com", "new.example.com"], (["192.0.2.50"], 200)
    leaving = [ingress(f"old{number}") for number in range(4)]
    http_backend("ingress", "192.0.2.50", 80)
    cluster.apply(service("traefik", ["192.0.2.50"]), *leaving)
    run()
    for manifest in leaving:
        cluster.delete(manifest)
    cluster.apply(ingress("new"))
    played = run(fails=True)
    assert "Those removals wait" in played.text
    assert answers() == [served, served]
    run(allow_mass_delete=True)
    assert answers() == [([], 503), served]


def galaxy(*arguments, cwd):
    tool("ansible-galaxy", "collection", *arguments, cwd=cwd, ANSIBLE_COLLECTIONS_PATH=str(cwd / "installed"))


def login(firewall):
    return {"PFSENSE_URL": firewall.url, "PFSENSE_PASSWORD": firewall.password, "PFSENSE_SSLCAFILE": firewall.ca_path}


@pytest.mark.parametrize("origin", ["tarball", "git"])
def test_an_installed_collection_does_the_main_job(firewall, cluster, speaker, tmp_path, origin):
    if origin == "tarball":
        galaxy("build", ROOT, "--output-path", tmp_path, cwd=tmp_path)
        galaxy("install", *tmp_path.glob("*.tar.gz"), cwd=tmp_path)
    else:
        # A repository of the files as they are now, committed or not.
        shutil.copytree(ROOT, tmp_path / "edge", ignore=shutil.ignore_patterns(".*", "__pycache__"))
        for step in ("init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm test"):
            subprocess.run(["git", *step.split()], cwd=tmp_path / "edge", check=True)
        galaxy("install", f"git+file://{tmp_path}/edge", cwd=tmp_path)
    assert not (tmp_path / "installed/ansible_collections/pfkube/edge/.build").exists()
    installed = {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "installed")}
    sync(firewall, cluster, **installed)
    assert_main_job_is_done(firewall, speaker)
    with watch(tmp_path, variables(firewall, kubeconfig=str(cluster.kubeconfig), **MAIN_JOB), **installed) as watcher:
        watcher.wait_until_ready()
        cluster.apply(ingress("late"))
        watcher.wait_until(lambda: routed(firewall, "late.example.com")[0] == 200)


OTHER_CORES = os.environ.get("PFKUBE_CORES", "2.16 2.18").split()


def path_for(series):
    tools = Path(sys.executable).parent if series == "this" else ROOT / f".build/core-{series}/bin"
    if not tools.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"ansible-core {series} is missing. `make test` installs it."
        )
    return f"{tools}{os.pathsep}{os.environ['PATH']}"


@pytest.mark.parametrize("series", OTHER_CORES)
def test_other_ansible_cores_do_the_main_job(firewall, cluster, speaker, series):
    path = path_for(series)
    hostile = {
        **OBJECTS[1],
        "metadata": {**OBJECTS[1]["metadata"], "annotations": {"dns.pfsense.org/hostname": "{{ 6 * 7 }}"}},
    }
    cluster.apply(hostile)
    played = sync(firewall, cluster, "-vv", PATH=path)
    assert series == "newest" or f"[core {series}." in played.text
    assert "'{{ 6 * 7 }}' is not a host name" in played.text
    assert_main_job_is_done(firewall, speaker)
    entry = {"name": "nas.example.com", "addresses": ["192.0.2.8"]}
    playbook([{"pfkube.edge.unbound_overrides": {"owner": "prod", "config": [entry]}}], PATH=path, **login(firewall))
    assert firewall.resolve("nas.example.com") == ["192.0.2.8"]


JINJA = "{{ 6 * 7 }} {% broken %}"
DECLARED = {
    "type": "backend",
    "definition": {"name": "declared", "note": JINJA, "stats_password": "stats-s3cret"},
    "ha_servers": [
        {"type": "node-service", "serviceName": "web", "serviceNamespace": "shop", "servicePort": 80, "definition": {}}
    ],
}
WITH_JINJA = [
    ingress("host", JINJA),
    ingress("path", ("path.example.com", "/{{6*7}}{%broken%}", "Exact")),
    ingress("named", annotations={"dns.pfsense.org/hostname": JINJA, f"{PROXY}backend": JINJA}),
    ingress("noted", annotations={"note": JINJA, JINJA: "key"}),
    service("ports", annotations={f"haproxy-service.pfsense.org/{key}": JINJA for key in ("enabled", "ports")}),
    node("n2", "192.0.2.12", labels={"note": JINJA}),
    declaration(json.dumps({"resources": [DECLARED]})),
]


@pytest.mark.parametrize("series", ["this", *OTHER_CORES])
def test_on_this_and_other_ansible_cores_the_feature_roles_do_as_sync_does(tmp_path, series):
    web = service("web", type="NodePort", ports=[{"port": 80, "nodePort": 30080}])
    objects = [*OBJECTS, *WITH_JINJA, web, identity("uid-1"), gateway(), http_route("site", ["site.example.com"], "/")]
    objects += [ingress("hidden", labels={"hidden": "true"}), ingress("elsewhere", namespace="blog")]
    options = {
        **EVERY_FEATURE,
        "apiserver_enabled": False,
        "bgp_password": "bgp-s3cret",
        "bgp_field_selector": "metadata.name!=n1",
        "dns_label_selector": "!hidden",
        "ingress_namespaces": "shop",
        "dns_frontends": [{"frontend": "http", "addresses": ["203.0.113.2"]}],
        "manifests": manifest_file(tmp_path / "objects.json", objects),
    }
    # Nothing listens there, and nothing may try.
    (tmp_path / "hosts").write_text("node ansible_host=127.0.0.1 ansible_port=9 ansible_become=true")

    def run(name, play):
        config = Path(shutil.copy(ROOT / "examples/demo/config.xml", tmp_path / name))
        arguments = ("-i", tmp_path / "hosts", "-vvvvvv", "--diff")
        played = playbook(play, variables(config, **options), *arguments, hosts="node", PATH=path_for(series))
        assert "s3cret" not in played.output
        skips = set(re.findall(r'"! (.*?)",?\n', played.output))
        return re.sub(r"(?s)<revision>.*?</revision>", "", config.read_text()), skips

    config, skips = run("roles.xml", feature_roles("services", "ingress", "dns", "bgp"))
    assert (config, skips) == run("sync.xml", "pfkube.edge.sync")
    for text in (JINJA, "bgp-s3cret", "stats-s3cret", "<host>noted</host>", "<host>site</host>", "30080"):
        assert text in config
    quoting = {re.search(r"\w+/shop/\w+", skip)[0] for skip in skips if "{{" in skip}
    assert quoting >= {"Ingress/shop/host", "Ingress/shop/named", "Service/shop/ports"}


def test_the_molecule_scenario(firewall, cluster, speaker, tmp_path):
    assert "idempotence" in molecule("sync", tmp_path, KUBECONFIG=str(cluster.kubeconfig), **login(firewall))
    assert_main_job_is_done(firewall, speaker)


def test_the_demo():
    output = tool(ROOT / "examples/demo/run.sh")
    for line in ("virtual IP 192.0.2.200", "DNS name game.", "certificate demo_shop_", "route shop.", "BGP peer 192."):
        assert f"\n+ {line}" in output
    assert "0 added, 0 changed, 0 removed" in output and len(output.splitlines()) < 30 and "<host>" not in output
    assert "+\t\t\t<host>shop</host>" in tool(ROOT / "examples/demo/run.sh", "--xml")


def test_the_commands_of_the_getting_started_page(firewall, cluster, tmp_path):
    page = (ROOT / "docs/getting-started.md").read_text()
    (tmp_path / "edge.yml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    (tmp_path / "config.xml").write_text(firewall.config_xml())
    cluster.apply(service("traefik", ["192.0.2.50"], "traefik"), ingress("app"))
    # The first block only exports the login.
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)[1:])
    path = f"{os.environ['PATH']}{os.pathsep}{Path(kube_program('kubectl')).parent}"
    environment = {"KUBECONFIG": str(cluster.kubeconfig), "PATH": f"{Path(sys.executable).parent}{os.pathsep}{path}"}
    output = tool("sh", "-ec", script, cwd=tmp_path, **environment, **login(firewall))
    assert re.findall(r"changed=(\d)", output) == ["0", "1", "1", "1"]
    assert firewall.resolve("app.example.com") == ["192.0.2.50"]
    assert (routed(firewall, "app.example.com")[0], firewall.counts()["writes"]) == (308, 1)
    assert "<host>app</host>" in (tmp_path / "config.xml").read_text()
