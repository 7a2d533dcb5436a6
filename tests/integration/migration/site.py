"""A cluster that real kubeadm made, with two real API servers and three paths to them; and ways to look at it."""

import contextlib
import re

from cryptography import x509

from tests.lab import wait_for
from tests.lab.cluster import ApiError
from tests.lab.host import Daemon, system_program
from tests.lab.kubeadm import CONFIG, KubeadmCluster
from tests.nodes import Inventory

OLD_NAME, NEW_NAME, NEXT_NAME = "old.example.com", "api.example.com", "next.example.com"
OLD_ADDRESS, NEW_ADDRESS, NEXT_ADDRESS, DEAD_ADDRESS = (f"192.0.2.{number}" for number in range(40, 44))
OLD, NEW, NEXT, LOCAL = (f"https://{name}:6443" for name in (OLD_NAME, NEW_NAME, NEXT_NAME, "localhost"))
NAMES = {OLD_NAME: OLD_ADDRESS, NEW_NAME: NEW_ADDRESS, NEXT_NAME: NEXT_ADDRESS}
# The variables of a second migration.
TO_NEXT = {"address": NEXT_ADDRESS, "name": NEXT_NAME}

SYSTEM, APPS = "/api/v1/namespaces/kube-system", "/apis/apps/v1/namespaces/kube-system"
CONFIGMAPS = {
    "kubeadm-config": f"{SYSTEM}/configmaps/kubeadm-config",
    "cluster-info": "/api/v1/namespaces/kube-public/configmaps/cluster-info",
    "kube-proxy": f"{SYSTEM}/configmaps/kube-proxy",
}
KUBE_PROXY = f"{APPS}/daemonsets/kube-proxy"
CERTIFICATE, KUBELET_CONF = f"{CONFIG}/ssl/apiserver.crt", f"{CONFIG}/kubelet.conf"
JOURNAL = f"{CONFIG}/endpoint-migration/journal.json"


def balancer_config(site, address):
    servers = "".join(f" server {node.name} {node.address}:6443\n" for node in site.control_plane)
    timeouts = "".join(f" timeout {name} 60s\n" for name in ("connect", "client", "server"))
    return f"global\n maxconn 500\nlisten api\n bind {address}:6443\n option redispatch 1\n{timeouts}{servers}"


class Balancer:
    """HAProxy, set up by somebody else."""

    def __init__(self, site, address):
        self._site, self._address, self._path = site, address, site.directory / f"{address}.cfg"
        self._path.write_text(balancer_config(site, address))
        self.start()

    def start(self):
        self._daemon = Daemon([system_program("haproxy"), "-db", "-f", self._path], f"{self._path}.log")
        self._daemon.wait_until(self._answers)

    def _answers(self):
        with contextlib.suppress(OSError):
            return self._site.request("GET", "/livez", address=self._address)

    def stop(self):
        self._daemon.stop()

    @contextlib.contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()


class Site(KubeadmCluster):
    def __init__(self):
        super().__init__(OLD, NAMES)

    def install(self):
        self.old_path, self.new_path, self.next_path = (self._keep(Balancer(self, each)) for each in NAMES.values())
        super().install()
        self.inventory = Inventory(
            {"kube_control_plane": ["cp1", "cp2"], "kube_node": ["worker"]},
            {node.name: {**node.variables(), "ip": node.address} for node in self.nodes},
            apiserver_endpoint_address=NEW_ADDRESS,
            apiserver_endpoint_name=NEW_NAME,
        )
        self.request("POST", f"{SYSTEM}/serviceaccounts", {"metadata": {"name": "early"}})
        self.token = self.request("POST", f"{SYSTEM}/serviceaccounts/early/token", {"spec": {}})["status"]["token"]

    def snapshot(self):
        return files(self), {path: self.request("GET", path) for path in (*CONFIGMAPS.values(), KUBE_PROXY)}

    def restore(self, snapshot):
        """Puts back the files and objects, and has each kubelet and API server take up its own."""
        contents, objects = snapshot
        present, nodes = files(self), {node.name: node for node in self.nodes}
        for name, path in present.keys() - contents.keys():
            nodes[name].path(path).unlink()
        for (name, path), text in contents.items():
            if present.get((name, path)) != text:
                nodes[name].write(path, text)
        for path, body in objects.items():
            self.request("PUT", path, {**body, "metadata": {**body["metadata"], "resourceVersion": ""}})
        for node in self.nodes:
            self.restart_kubelet(node)
        for node in self.control_plane:
            wait_for(lambda node=node: self.served_certificate(node) == node.read(CERTIFICATE), 90)
        wait_for(lambda: rolled_out(self))

    def restart_kubelet(self, node):
        """Only if it is not on the URL of its file."""
        url, used = url_in(node.read(KUBELET_CONF)), node.path("/run/kubelet.url")
        if node.path("/run/kubelet.started").read_text() != url:
            node.run(["systemctl", "restart", "kubelet"], check=True)
        wait_for(lambda: used.exists() and used.read_text() == url, 60)

    def kubeadm(self, *phase):
        self._kubeadm(self.control_plane[0], *phase)


def whoami(site, address, name):
    """With the token from before the migration, on a new connection."""
    path = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
    try:
        review = site.request("POST", path, {"kind": "SelfSubjectReview"}, address=address, name=name, token=site.token)
    except ApiError as error:
        return str(error)
    return review["status"]["userInfo"]["username"]


def serves(site, node, name):
    with contextlib.suppress(OSError):
        return site.request("GET", "/livez", address=node.address, name=name) == "ok"
    return False


def files(site):
    found = {}
    for node in site.nodes:
        for path in [*node.path(CONFIG).rglob("*"), node.path("/root/.kube/config")]:
            if path.is_file() and "pki" not in path.parts:
                found[node.name, f"/{path.relative_to(node.path('/'))}"] = path.read_text()
    return found


def state(site):
    """Changes with any write."""
    versions = [site.request("GET", path)["metadata"]["resourceVersion"] for path in CONFIGMAPS.values()]
    return files(site), versions, site.request("GET", KUBE_PROXY)["spec"]


def kubelets(site):
    """The URL through which each kubelet last renewed its lease."""
    return [node.read("/run/kubelet.url") for node in site.nodes]


def url_in(text):
    match = re.search(r'(?:server: https://|controlPlaneEndpoint: "?)([^\s"]+)', text)
    return match and f"https://{match[1]}"


def endpoints(site):
    """The URL in each file and ConfigMap that has one."""
    texts = {f"{node}:{path.rpartition('/')[2]}": text for (node, path), text in files(site).items()}
    texts |= {name: "\n".join(site.request("GET", path)["data"].values()) for name, path in CONFIGMAPS.items()}
    return {name: url_in(text) for name, text in texts.items() if url_in(text)}


def moved(before, source, target):
    return {name: target if url == source else url for name, url in before.items()}


def pods_url(site, path=KUBE_PROXY):
    """What a workload's pods were last restarted for, or None."""
    return site.request("GET", path)["spec"]["template"]["metadata"].get("annotations", {}).get("pfkube.edge/endpoint")


def rolled_out(site):
    found = site.request("GET", KUBE_PROXY)
    return found["status"].get("observedGeneration") == found["metadata"]["generation"]


def assert_works(site):
    """Every program runs with what its configuration names, and kubectl is answered."""
    named = endpoints(site)
    wait_for(lambda: kubelets(site) == [named[f"{node.name}:kubelet.conf"] for node in site.nodes])
    assert pods_url(site) in (None, named["kube-proxy"])
    for node in site.control_plane:
        assert '"kube-system"' in node.run(["kubectl", "get", "--raw", SYSTEM], check=True).stdout


def sans(node):
    certificate = x509.load_pem_x509_certificate(node.read(CERTIFICATE).encode())
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return {str(name.value) for name in names}


def instead_of(node, program, script):
    node.write(f"/usr/local/sbin/{program}", f"#!/bin/sh\n{script}\n", 0o755)


def variables_for(host):
    return {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": "6443"}


def workload(name, host=None):
    """With `host`, its pods dial that API server."""
    env = [{"name": key, "value": value} for key, value in variables_for(host).items()] if host else []
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": name, "image": name, "env": env}]}}
    return {"spec": {"selector": {"matchLabels": labels}, "template": template}}
