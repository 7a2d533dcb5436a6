"""The Helm chart on a real API server, and its pod's command from the files that the Containerfile copies."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import yaml
from ansible_collections.pfkube.edge.plugins.plugin_utils._feedback.metrics import METRICS

from tests.balanced import LAN, balancer, endpoints, node
from tests.checkout import ROOT
from tests.deployment import ACCOUNT, in_a_pod, may
from tests.driving import sync
from tests.lab import LabUnavailable, wait_for
from tests.lab.clients import served_certificate
from tests.lab.crds import EXPERIMENTAL, crd, crds, dns_endpoint_crd
from tests.lab.host import kube_program
from tests.secured import CONTROLLER, SETTINGS, issue, secret, secured
from tests.unit.kube.objects import gateway, make, route
from tests.watching import Watcher, descendants, events, free_port

REQUIRED = {"pfsense_owner": "prod", "pfsense_url": "https://firewall.example.com"}


def render(values, fails=False):
    command = [kube_program("helm"), "template", ACCOUNT, ROOT / "deploy/chart", "--namespace", ACCOUNT, "-f", "-"]
    done = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, timeout=60)
    assert bool(done.returncode) == fails, done.stderr
    return done.stderr if fails else list(filter(None, yaml.safe_load_all(done.stdout)))


def install(cluster, values):
    """Returns the objects as stored, by kind, and a token of the account."""
    restricted = {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    cluster.apply(make("v1", "Namespace", ACCOUNT, None, restricted))
    rendered = render(values)
    stored = dict(zip((one["kind"] for one in rendered), cluster.apply(*rendered), strict=True))
    wait_for(lambda: may(cluster, "list", "namespaces"), 60)
    wait_for(lambda: may(cluster, "create", "leases", group="coordination.k8s.io", namespace=ACCOUNT), 60)
    path = f"/api/v1/namespaces/{ACCOUNT}/serviceaccounts/{ACCOUNT}/token"
    return stored, cluster.request("POST", path, {"spec": {}})["status"]["token"]


def image_environment(root):
    """Runs the Containerfile's COPY steps into this folder. `make test` has run its pip step."""
    programs = ROOT / ".build/image/bin"
    if not programs.exists():
        raise LabUnavailable("Run: make .build/image/ready")
    text = (ROOT / "deploy/Containerfile").read_text()
    collection = re.search(r"ARG COLLECTION=(\S+)", text)[1]
    for source, target in re.findall(r"(?m)^COPY (\S+) /(\S+)", text.replace("${COLLECTION}", collection)):
        (root / target).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / source).is_dir() else shutil.copy)(ROOT / source, root / target)
    return {
        "PATH": f"{programs}:{os.defpath}",
        "HOME": str(root / "tmp"),
        "ANSIBLE_CONFIG": str(root / "etc/ansible/ansible.cfg"),
        "ANSIBLE_COLLECTIONS_PATH": str(root / "usr/share/ansible/collections"),
    }


def test_the_pod_does_the_whole_job_with_its_own_rights_and_ends_on_sigterm(firewall, cluster, tmp_path):
    pair, port = issue("shop.example.com"), free_port()
    settings = {**SETTINGS, "dns_enabled": True, "services_enabled": True, "services_pools": [LAN], "events": True}
    values = {f"pfsense_{name}": value for name, value in {**settings, "owner": "prod", "url": firewall.url}.items()}
    stored, token = install(cluster, {**values, "port": port, "secret": {"caKey": "ca.crt"}})
    pod = stored["Deployment"]["spec"]["template"]["spec"]
    # Pod Security judges a pod, and only warns of a Deployment.
    cluster.request("POST", f"/api/v1/namespaces/{ACCOUNT}/pods?dryRun=All", {"metadata": {"name": "p"}, "spec": pod})
    (container,) = pod["containers"]
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    files = {"password": firewall.password, "ca.crt": Path(firewall.ca_path).read_text()}
    start, environment = in_a_pod(
        cluster, tmp_path, token, {mounts["settings"]: stored["ConfigMap"]["data"], mounts["secret"]: files}
    )
    environment |= image_environment(tmp_path / "image")
    cluster.apply(*crds(), gateway(), route(), CONTROLLER, node(21))
    with Watcher(tmp_path, [*start, *container["command"]], environment, port) as watcher:
        watcher.wait_until_ready()
        probes = [container[f"{name}Probe"]["httpGet"]["path"] for name in ("startup", "liveness", "readiness")]
        assert [watcher.get(path)[0] for path in probes] == [200] * 3
        named = {"dns.pfsense.org/hostname": "db.example.com"}
        database = balancer("db", "7000/UDP", notes=named, externalTrafficPolicy="Local")
        pods = endpoints(database, {"n21": "198.51.100.9"})
        shop, database, *_others = cluster.apply(secured("shop"), database, secret("shop", pair), pods)
        watcher.wait_for_line(r"Service/shop/db gets the status 192\.0\.2\.")
        watcher.wait_for_line(r"\+ certificate prod_shop_shop")
        watcher.wait_until(lambda: events(cluster, shop) and events(cluster, database))
        assert served_certificate(firewall.wan_address, 8443, "shop.example.com") == pair.certificate
        assert firewall.resolve("db.example.com") and firewall.resolve("web.example.com") == ["192.0.2.80"]
        assert watcher.metric("pool_used_addresses") == 1 < watcher.metric("pool_addresses")
        assert not watcher.lines("(does not allow|ERROR)") and "[WARNING]" not in watcher.log
        os.kill(descendants(watcher.process.pid)[1], signal.SIGTERM)
        assert watcher.process.wait(60) == 0


def rights(values):
    rules = ((one["metadata"].get("namespace"), rule) for one in render(values) for rule in one.get("rules", ()))
    return {
        (namespace, resource, *rule.get("resourceNames", ()))
        for namespace, rule in rules
        for resource in rule["resources"]
    } - {(ACCOUNT, "leases"), (ACCOUNT, "leases", ACCOUNT), (None, "namespaces")}


def test_a_feature_that_is_off_gets_no_rights():
    names = {"pfsense_dns_enabled": "yes", "pfsense_dns_sources": "ingresses, dns_endpoints"}
    off = {"pfsense_ingress_enabled": "false", "pfsense_ingress_secret_namespaces": ["shop"]}
    assert rights({**REQUIRED, **names, **off}) == {(None, "ingresses"), (None, "dnsendpoints")}
    assert rights({**REQUIRED, "pfsense_bgp_enabled": True}) == {(None, "nodes")}
    proxy = {"pfsense_ingress_enabled": True, "pfsense_ingress_secrets": ["infra/all"]}
    assert {right for right in rights({**REQUIRED, **proxy}) if right[0]} == {("infra", "secrets", "all")}
    plain = {"pfsense_services_enabled": True, "pfsense_services_trusted_namespaces": []}
    assert rights({**REQUIRED, **plain}) == {(None, "services"), (None, "nodes")}


def test_the_rights_cover_the_sources_that_are_off_by_default(cluster, backup):
    sources = ["ingresses", "services", "gateway_routes", "gateways", "dns_endpoints", "traefik_routes"]
    of_traefik = [crd(kind, group="traefik.io") for kind in ("IngressRoute", "IngressRouteTCP")]
    cluster.apply(*crds({**EXPERIMENTAL, "TCPRoute": ("v1",), "UDPRoute": ("v1",)}), dns_endpoint_crd(), *of_traefik)
    for source in sources:
        _stored, token = install(cluster, {**REQUIRED, "pfsense_dns_enabled": True, "pfsense_dns_sources": [source]})
        kubeconfig = json.loads(Path(cluster.kubeconfig).read_text())
        kubeconfig["users"][0]["user"] = {"token": token}
        path = backup.with_name("kubeconfig")
        path.write_text(json.dumps(kubeconfig))

        def succeeds(source=source, path=path):
            try:
                return sync(backup, kubeconfig=str(path), dns_enabled=True, dns_sources=[source])
            except AssertionError:
                return None

        assert "does not allow" not in str(wait_for(succeeds, 20))


def test_values_that_cannot_work_or_would_leak_are_refused():
    assert "Set pfsense_owner" in render({}, fails=True)
    assert "The chart sets pfsense_watch_lease" in render({**REQUIRED, "pfsense_watch_lease": "a/b"}, fails=True)
    assert "Put it into the Secret pfsense" in render({**REQUIRED, "pfsense_password": "secret"}, fails=True)


@pytest.mark.parametrize("enabled", [True, False])
def test_the_alerts_use_metrics_that_exist(enabled):
    found = [
        one["spec"]
        for one in render({**REQUIRED, "monitoring": {"enabled": enabled}})
        if "groups" in one.get("spec", {})
    ]
    assert found == [yaml.safe_load((ROOT / "deploy/chart/alerts.yml").read_text())][:enabled]
    assert set(re.findall(r"pfkube_(\w+)", str(found))) <= set(METRICS)
