"""Runs the product as it is deployed: under the shipped RBAC, and from real ansible-rulebook."""

import contextlib
import json
import re
import signal
import subprocess
from pathlib import Path

import yaml

from tests.checkout import ROOT, ansible_environment
from tests.lab import wait_for
from tests.lab.host import Daemon, system_program

ACCOUNT = "pfkube-edge"


def shipped(name):
    return list(yaml.safe_load_all((ROOT / "deploy" / name).read_text()))


def account_token(cluster):
    """Applies deploy/rbac.yml, and returns a token of its service account."""
    cluster.apply(*shipped("rbac.yml"))
    # The authorizer learns of a binding a moment later.
    wait_for(lambda: may(cluster, "list", "nodes") and may(cluster, "list", "configmaps", namespace="kube-system"), 60)
    path = f"/api/v1/namespaces/{ACCOUNT}/serviceaccounts/{ACCOUNT}/token"
    return cluster.request("POST", path, {"spec": {}})["status"]["token"]


def may(cluster, verb, resource, user=f"system:serviceaccount:{ACCOUNT}:{ACCOUNT}", **attributes):
    review = {"spec": {"user": user, "resourceAttributes": {"verb": verb, "resource": resource, **attributes}}}
    return cluster.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"]


def in_a_pod(cluster, folder, token, volumes):
    """The kubelet's part. Returns the start of a command that has these volumes below /run, and the environment."""
    account = {"token": token, "ca.crt": Path(cluster.ca_path).read_text()}
    for path, files in {**volumes, "/run/secrets/kubernetes.io/serviceaccount": account}.items():
        volume = folder / "run" / Path(path).relative_to("/run")
        volume.mkdir(parents=True)
        for name, text in files.items():
            (volume / name).write_text(text)
    server = {"KUBERNETES_SERVICE_HOST": cluster.server.address, "KUBERNETES_SERVICE_PORT": str(cluster.server.port)}
    script = 'mount --no-mtab --bind run /run && exec "$@"'
    unshare = [system_program("unshare"), "--mount", "--pid", "--kill-child", "--mount-proc"]
    return [*unshare, "sh", "-c", script, "sh"], ansible_environment(**server)


def account_environment(cluster):
    """What AWX's built-in Kubernetes credential injects for that account."""
    return {
        "K8S_AUTH_HOST": cluster.url,
        "K8S_AUTH_API_KEY": account_token(cluster),
        "K8S_AUTH_VERIFY_SSL": "True",
        "K8S_AUTH_SSL_CA_CERT": cluster.ca_path,
    }


class Rulebook(Daemon):
    """ansible-rulebook on one of the collection's rulebooks. Use it as a context manager."""

    def __init__(self, name, folder, environment, *arguments, **variables):
        system_program("java")
        (folder / "vars.yml").write_text(json.dumps(variables))
        environment = ansible_environment(PYTHONUNBUFFERED="1", **environment)
        command = ["ansible-rulebook", "-v", "--rulebook", name, "--vars", folder / "vars.yml", *arguments]
        assignments = [f"{variable}={value}" for variable, value in environment.items()]
        super().__init__(["env", "-i", "-C", folder, *assignments, *command], folder / "rulebook.log")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        # Asked first, so that it ends a playbook that is running.
        self.process.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        self.stop()

    @property
    def log(self):
        return self.log_path.read_text()

    def starts(self):
        """The reason for each sync so far, and the number of changed objects behind it."""
        found = re.findall(r"Starting a sync \((\w+)\); changed objects: (\d+)", self.log)
        return [(reason, int(count)) for reason, count in found]

    def wait_until_idle(self):
        def is_idle():
            said = re.findall(r"pfkube\.edge - \w+ - (Starting|The sync \w+)", self.log)
            return said[-1:] == ["The sync succeeded"]

        self.wait_until(is_idle)


def local_rulebook(folder, firewall, cluster, options=(), **variables):
    """The rulebook pfkube.edge.sync, publishing DNS under the shipped RBAC. Each option becomes pfsense_<option>."""
    settings = {"pfsense_owner": "prod", "pfsense_dns_enabled": True}
    settings |= {f"pfsense_{name}": value for name, value in dict(options).items()}
    (folder / "inventory.yml").write_text(json.dumps({"all": {"vars": settings}}))
    environment = {
        **account_environment(cluster),
        "PFSENSE_URL": firewall.url,
        "PFSENSE_PASSWORD": firewall.password,
        "PFSENSE_SSLCAFILE": firewall.ca_path,
    }
    return Rulebook("pfkube.edge.sync", folder, environment, "--inventory", folder / "inventory.yml", **variables)
