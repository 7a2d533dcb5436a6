"""The CronJob and its RBAC, on a real API server."""

import subprocess
from pathlib import Path

from tests.deployment import account_token, in_a_pod, may, shipped
from tests.lab.crds import crds
from tests.manifests import ingress, service
from tests.unit.kube.objects import gateway, route


def test_the_account_may_read_no_secrets_and_no_untrusted_configmaps(cluster):
    account_token(cluster)
    assert not may(cluster, "get", "secrets", namespace="pfkube-edge")
    assert not may(cluster, "list", "configmaps", namespace="default")


def test_the_pod_s_command_syncs_with_its_service_account(firewall, cluster, tmp_path):
    token = account_token(cluster)
    named = service("db", annotations={"dns.pfsense.org/hostname": "db.example.com"})
    cluster.apply(*crds(), gateway(), route(), ingress("app"), named)
    # As stored, so that a field that Kubernetes does not know would be missed.
    settings, cronjob = cluster.apply(*shipped("cronjob.yml"))
    pod = cronjob["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert pod["serviceAccountName"] == shipped("rbac.yml")[1]["metadata"]["name"]

    secret = {"url": firewall.url, "username": firewall.username, "password": firewall.password}
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    volumes = {mounts["settings"]: settings["data"], mounts["ca"]: {"ca.crt": Path(firewall.ca_path).read_text()}}
    with_volumes, environment = in_a_pod(cluster, tmp_path, token, volumes)
    for entry in container["env"]:
        environment[entry["name"]] = entry.get("value") or secret[entry["valueFrom"]["secretKeyRef"]["key"]]
    done = subprocess.run(
        [*with_volumes, *container["command"]],
        env=environment,
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    answers = [firewall.resolve(f"{name}.example.com") for name in ("app", "db", "web")]
    assert answers == [["192.0.2.50"], ["192.0.2.51"], ["192.0.2.80"]]
    assert "identity cannot be read" not in done.stderr
