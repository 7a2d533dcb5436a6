"""Moving the endpoint of a cluster that real kubeadm made, with two real API servers and clients that keep asking."""

import contextlib
import re

import pytest
import yaml
from cryptography import x509

from tests.driving import playbook
from tests.integration.traffic import Traffic
from tests.lab import LabError, wait_for
from tests.lab.cluster import ApiError
from tests.lab.host import Daemon, system_program
from tests.lab.kubeadm import CONFIG, CONNECTION_PLUGINS, KUBEADM_FILE, KubeadmCluster
from tests.nodes import Inventory, molecule, step

OLD_NAME, OLD_ADDRESS, NEW_NAME, NEW_ADDRESS = "old.example.com", "192.0.2.40", "api.example.com", "192.0.2.41"
OLD, NEW = f"https://{OLD_NAME}:6443", f"https://{NEW_NAME}:6443"
NAMES = {OLD_NAME: OLD_ADDRESS, NEW_NAME: NEW_ADDRESS}
SWITCHES = ("configmaps", "kubelets", "workloads", "kubeconfigs")
SYSTEM, APPS = "/api/v1/namespaces/kube-system", "/apis/apps/v1/namespaces/kube-system"
CONFIGMAPS = {
    "kubeadm-config": f"{SYSTEM}/configmaps/kubeadm-config",
    "cluster-info": "/api/v1/namespaces/kube-public/configmaps/cluster-info",
    "kube-proxy": f"{SYSTEM}/configmaps/kube-proxy",
}
CERTIFICATE = f"{CONFIG}/ssl/apiserver.crt"


class Balancer:
    """HAProxy, set up by somebody else."""

    def __init__(self, site, address):
        servers = "".join(f" server {node.name} {node.address}:6443\n" for node in site.control_plane)
        timeouts = "".join(f" timeout {name} 60s\n" for name in ("connect", "client", "server"))
        self._site, self._address, self._path = site, address, site.directory / f"{address}.cfg"
        self._path.write_text(f"global\n maxconn 500\nlisten api\n bind {address}:6443\n{timeouts}{servers}")
        self.start()

    def start(self):
        self._daemon = Daemon([system_program("haproxy"), "-db", "-f", self._path], f"{self._path}.log")
        self._daemon.wait_until(self._answers)

    def _answers(self):
        with contextlib.suppress(OSError):
            return self._site.request("GET", "/livez", address=self._address)

    def close(self):
        self._daemon.stop()

    @contextlib.contextmanager
    def down(self):
        self.close()
        try:
            yield
        finally:
            self.start()


@pytest.fixture(scope="module")
def _installed():
    with KubeadmCluster(OLD, NAMES) as site, contextlib.ExitStack() as cleanup:
        site.old_path = cleanup.enter_context(contextlib.closing(Balancer(site, OLD_ADDRESS)))
        site.new_path = cleanup.enter_context(contextlib.closing(Balancer(site, NEW_ADDRESS)))
        site.install()
        site.inventory = Inventory(
            {"kube_control_plane": ["cp1", "cp2"], "kube_node": ["worker"]},
            {node.name: {**node.variables(), "ip": node.address} for node in site.nodes},
            apiserver_endpoint_address=NEW_ADDRESS,
            apiserver_endpoint_name=NEW_NAME,
        )
        site.request("POST", f"{SYSTEM}/serviceaccounts", {"metadata": {"name": "early"}})
        site.token = site.request("POST", f"{SYSTEM}/serviceaccounts/early/token", {"spec": {}})["status"]["token"]
        site.pristine = files(site), {name: site.request("GET", path)["data"] for name, path in CONFIGMAPS.items()}
        yield site


@pytest.fixture
def site(_installed):
    """The cluster as it was installed. Whatever a test does, no request on the old path may fail, and the CA stays."""
    site, (contents, data) = _installed, _installed.pristine
    for node in site.nodes:
        node.run(["sh", "-c", f"rm -rf {CONFIG}/endpoint-migration /run/kubelet.refuses /usr/local/sbin"], check=True)
        node.resolve(NAMES)
        for (name, path), text in contents.items():
            if name == node.name and (not node.path(path).exists() or node.read(path) != text):
                node.write(path, text)
                if path.endswith("kubelet.conf"):
                    node.run(["systemctl", "restart", "kubelet"], check=True)
        node.actions()
    for name, path in CONFIGMAPS.items():
        site.request("PATCH", path, {"metadata": {"annotations": None}, "data": data[name]})
    site.request("PATCH", f"{APPS}/daemonsets/kube-proxy", {"spec": {"template": {"metadata": {"annotations": None}}}})
    site.rollouts_stall = False
    wait_for(lambda: not any(serves(site, node, NEW_NAME) for node in site.control_plane), 90)
    wait_for(lambda: kubelets(site) == [OLD, site.nodes[1].url, OLD], 60)
    with Traffic(lambda: whoami(site, OLD_ADDRESS, OLD_NAME), rate=20) as site.traffic:
        yield site
    assert set(site.traffic.seen) == {"system:serviceaccount:kube-system:early"}
    for node in site.control_plane:
        for path in (f"{CONFIG}/ssl/{name}" for name in ("ca.crt", "ca.key", "sa.key")):
            assert node.read(path) == contents[node.name, path]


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
    return files(site), versions, site.request("GET", f"{APPS}/daemonsets/kube-proxy")["spec"]


def kubelets(site):
    """The URL through which each kubelet last renewed its lease."""
    return [node.read("/run/kubelet.url") for node in site.nodes]


def endpoints(site):
    """The URL in each file and ConfigMap that has one."""
    texts = {f"{node}:{path.rpartition('/')[2]}": text for (node, path), text in files(site).items()}
    texts |= {name: "\n".join(site.request("GET", path)["data"].values()) for name, path in CONFIGMAPS.items()}
    found = {
        name: re.search(r'(?:server: https://|controlPlaneEndpoint: "?)([^\s"]+)', text) for name, text in texts.items()
    }
    return {name: f"https://{match[1]}" for name, match in found.items() if match}


def sans(node):
    certificate = x509.load_pem_x509_certificate(node.read(CERTIFICATE).encode())
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return {str(name.value) for name in names}


def run(site, *steps, **options):
    return [step(site.inventory, node, name, **options) for name in steps for node in site.nodes]


def migrate(site, folder, *arguments, fails=False, **variables):
    variables = {f"apiserver_endpoint_{name}": value for name, value in variables.items()}
    arguments = ["-i", site.inventory.save(folder), *arguments]
    return playbook(
        "pfkube.edge.apiserver_migrate",
        variables,
        *arguments,
        fails=fails,
        ANSIBLE_CONNECTION_PLUGINS=CONNECTION_PLUGINS,
    )


def instead_of(node, program, script):
    node.write(f"/usr/local/sbin/{program}", f"#!/bin/sh\n{script}\n", 0o755)


def test_molecule_migrates_under_traffic_and_the_playbook_rolls_back(site, tmp_path):
    before, names = endpoints(site), [sans(node) for node in site.control_plane]
    servers = [server.process.pid for server in site.servers.values()]
    assert list(before.values()).count(OLD) == 13

    output = molecule("apiserver_endpoint", site.inventory, tmp_path)

    assert endpoints(site) == {name: NEW if url == OLD else url for name, url in before.items()}
    wait_for(lambda: kubelets(site) == [NEW, site.nodes[1].url, NEW])
    assert [node.actions() for node in site.nodes] == [["restart kubelet"], [], ["restart kubelet"]]
    assert [sans(node) for node in site.control_plane] == [old | {NEW_NAME, NEW_ADDRESS} for old in names]
    assert [server.process.pid for server in site.servers.values() if server.process.poll() is None] == servers
    assert whoami(site, NEW_ADDRESS, NEW_NAME) == "system:serviceaccount:kube-system:early"
    assert NEW in str(site.request("GET", f"{APPS}/daemonsets/kube-proxy")["spec"]["template"]["metadata"])
    assert re.search(f"supplementary_addresses_in_ssl_keys.*{OLD_NAME}.*{NEW_NAME}", output)
    assert len(site.traffic.seen) > 50

    # What kubeadm issues later, from the file or from the ConfigMap, still has the old name.
    first = site.control_plane[0]
    for text in (first.read(KUBEADM_FILE), site.request("GET", CONFIGMAPS["kubeadm-config"])["data"].popitem()[1]):
        assert list(yaml.safe_load_all(text))[-1]["apiServer"]["certSANs"] == [
            "localhost",
            OLD_NAME,
            NEW_NAME,
            NEW_ADDRESS,
        ]
    first.run(["kubeadm", "config", "validate", "--config", KUBEADM_FILE], check=True)

    with site.new_path.down():
        played = migrate(site, tmp_path, "-vvv", "--diff", mode="rollback", address="", name="")
    assert endpoints(site) == before
    wait_for(lambda: kubelets(site) == [OLD, site.nodes[1].url, OLD])
    assert OLD in str(site.request("GET", f"{APPS}/daemonsets/kube-proxy")["spec"]["template"]["metadata"])
    key = re.search(r"client-key-data: (\S+)", first.read(f"{CONFIG}/admin.conf"))[1]
    assert key[40:80] not in played.output
    assert "PRIVATE KEY" not in played.output
    assert not any(result["changed"] for result in run(site, *SWITCHES, mode="rollback"))


def test_check_mode_names_what_a_real_run_changes_and_writes_nothing(site):
    steps, before = ("preflight", "certificates", "verify", *SWITCHES), state(site)
    planned = [change for result in run(site, *steps, check=True) for change in result["changes"]]
    assert state(site) == before
    assert not any(node.actions() for node in site.nodes)

    made = [change for result in run(site, *steps) for change in result["changes"]]
    assert len(made) > 15
    # Each control-plane host plans the addition to the ConfigMap, and the first one makes it.
    assert {tuple(change.values()) for change in planned} == {tuple(change.values()) for change in made}


def test_a_failure_on_one_host_stops_the_playbook_before_the_next(site, tmp_path):
    instead_of(site.control_plane[0], "kubeadm", "echo out of entropy >&2; exit 1")
    before = state(site)
    assert "out of entropy" in migrate(site, tmp_path, fails=True).text
    assert state(site) == before


def test_one_worker_that_cannot_use_the_new_path_stops_the_playbook_for_all(site, tmp_path):
    site.worker.resolve({OLD_NAME: OLD_ADDRESS, NEW_NAME: OLD_ADDRESS})
    before = state(site)
    assert "left in /etc/hosts" in migrate(site, tmp_path, fails=True, timeout=1).text
    assert state(site) == before


def test_preflight_refuses_what_would_fail_later(site):
    first, before = site.control_plane[0], state(site)
    with site.new_path.down():
        assert "does not work from this host" in step(site.inventory, site.worker, "preflight", timeout=1, fails=True)
    assert "is not on this host" in step(site.inventory, first, "preflight", kubeadm="absent", fails=True)
    assert "apiserver_endpoint_cert_dir" in step(site.inventory, first, "preflight", cert_dir="/srv", fails=True)
    first.run(["mv", f"{CONFIG}/ssl/ca.key", "/root"], check=True)
    try:
        for name in ("preflight", "certificates"):
            assert "Do not make a new CA" in step(site.inventory, first, name, fails=True)
    finally:
        first.run(["mv", "/root/ca.key", f"{CONFIG}/ssl"], check=True)
    assert state(site) == before


def test_a_certificate_that_lost_a_name_is_not_installed(site):
    first, before = site.control_plane[0], state(site)
    instead_of(first, "kubeadm", 'sed -i "/- localhost/d" "$6"; exec /usr/local/bin/kubeadm "$@"')
    assert "a certificate without localhost" in step(site.inventory, first, "certificates", fails=True)
    assert state(site) == before


def test_a_certificate_that_is_not_loaded_is_taken_back(site):
    first = site.control_plane[0]
    first.run(["cp", "-a", f"{CONFIG}/ssl", "/root/unwatched"], check=True)
    options = {"cert_dir": "/root/unwatched", "timeout": 2, "apiserver_restart_command": "systemctl stop apiserver"}
    assert "previous certificate and key are back" in step(site.inventory, first, "certificates", fails=True, **options)
    assert first.actions() == ["stop apiserver"]
    for name in ("apiserver.crt", "apiserver.key"):
        assert first.read(f"/root/unwatched/{name}") == first.read(f"{CONFIG}/ssl/{name}")


def test_a_run_cut_between_key_and_certificate_is_finished(site):
    first = site.control_plane[0]
    first.write(f"{CONFIG}/ssl/apiserver.key", first.read(f"{CONFIG}/ssl/front-proxy-client.key"))
    step(site.inventory, first, "certificates", extra_sans="*.example.org, 2001:DB8::41")
    assert all(serves(site, first, name) for name in (OLD_NAME, NEW_NAME, "a.example.org", "2001:db8::41"))
    issued = first.read(CERTIFICATE)
    step(site.inventory, first, "certificates", extra_sans="b.example.org,2001:db8:0::41")
    assert first.read(CERTIFICATE) == issued


def test_nothing_is_switched_while_a_server_lacks_the_name(site):
    first = site.control_plane[0]
    before = endpoints(site)
    for name in SWITCHES:
        assert "is left as it is" in step(site.inventory, first, name, timeout=1, fails=True)
    step(site.inventory, first, "certificates")
    message = step(site.inventory, site.worker, "", timeout=1, fails=True)
    assert "The API server of cp2" in message
    assert f"for {NEW_NAME}" in message
    assert endpoints(site) == before


def test_a_failure_between_two_configmaps_is_resumed(site):
    first = site.control_plane[0]
    run(site, "certificates")
    site.request("PATCH", CONFIGMAPS["cluster-info"], {"metadata": {"annotations": {"pfkube.edge/endpoint-move": "?"}}})
    assert "cluster-info has a damaged annotation" in step(site.inventory, first, "configmaps", fails=True)
    assert [endpoints(site)[name] for name in CONFIGMAPS] == [NEW, OLD, OLD]
    site.request("PATCH", CONFIGMAPS["cluster-info"], {"metadata": {"annotations": None}})
    assert step(site.inventory, first, "configmaps")["changes"] == [
        {"name": "ConfigMap kube-public/cluster-info", "before": OLD, "after": NEW}
    ]


def test_a_kubelet_that_does_not_come_back_returns_to_the_old_path(site):
    run(site, "certificates")
    worker, text = site.worker, site.worker.read(f"{CONFIG}/kubelet.conf")
    worker.write("/run/fail-restart-kubelet", "")
    assert f"The kubelet is back on {OLD}" in step(site.inventory, worker, "kubelets", fails=True)
    worker.write("/run/kubelet.refuses", NEW)
    assert "did not renew its lease" in step(site.inventory, worker, "kubelets", timeout=2, fails=True)
    assert worker.read(f"{CONFIG}/kubelet.conf") == text
    worker.path("/run/kubelet.url").unlink()
    wait_for(worker.path("/run/kubelet.url").exists, 60)
    assert kubelets(site)[2] == OLD


def test_a_run_cut_before_the_kubelets_restart_is_finished(site):
    run(site, "certificates")
    with pytest.raises(LabError, match="python3 exited"):
        step(site.inventory, site.worker, "kubelets", kubelet_restart_command="kill -9 $PPID")
    assert (endpoints(site)["worker:kubelet.conf"], kubelets(site)[2]) == (NEW, OLD)
    assert step(site.inventory, site.worker, "kubelets")["changed"]
    wait_for(lambda: kubelets(site)[2] == NEW)

    # A rollback needs the old path, and leaves a working kubelet alone without it.
    site.worker.resolve({NEW_NAME: NEW_ADDRESS, OLD_NAME: "192.0.2.42"})
    assert "is left as it is" in step(site.inventory, site.worker, "kubelets", mode="rollback", timeout=1, fails=True)
    assert endpoints(site)["worker:kubelet.conf"] == NEW


def test_a_rollout_that_stands_still_is_taken_back(site):
    run(site, "certificates")
    site.rollouts_stall = True
    assert "stands still" in step(site.inventory, site.control_plane[0], "workloads", timeout=1, fails=True)
    assert endpoints(site)["kube-proxy"] == OLD
    assert NEW not in str(site.request("GET", f"{APPS}/daemonsets/kube-proxy")["spec"])


def test_a_pod_that_fails_later_neither_undoes_a_migration_nor_blocks_a_rollback(site):
    first, path = site.control_plane[0], f"{APPS}/daemonsets/kube-proxy"
    run(site, "certificates")
    step(site.inventory, first, "workloads")
    site.rollouts_stall = True
    changed = site.request("GET", path)
    changed["spec"]["minReadySeconds"] = changed["spec"].get("minReadySeconds", 0) + 1
    site.request("PUT", path, changed)
    assert "stands still" in step(site.inventory, first, "workloads", timeout=1, fails=True)
    assert endpoints(site)["kube-proxy"] == NEW
    assert "The rollback goes on" in str(step(site.inventory, first, "workloads", mode="rollback", timeout=1))
    assert endpoints(site)["kube-proxy"] == OLD


def test_calico_and_cilium_follow_and_a_local_proxy_only_on_request(site):
    first = site.control_plane[0]
    run(site, "certificates")

    def pods(name, env):
        labels = {"app": name}
        template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": name, "image": name, "env": env}]}}
        return {"metadata": {"name": name}, "spec": {"selector": {"matchLabels": labels}, "template": template}}

    local = {"KUBERNETES_SERVICE_HOST": "localhost", "KUBERNETES_SERVICE_PORT": "8443"}
    old = [{"name": name, "value": value} for name, value in zip(local, (OLD_NAME, "6443"), strict=True)]
    made = {
        f"{SYSTEM}/configmaps/kubernetes-services-endpoint": {
            "metadata": {"name": "kubernetes-services-endpoint"},
            "data": local,
        },
        f"{APPS}/daemonsets/calico-node": pods("calico-node", []),
        f"{APPS}/deployments/cilium-operator": pods("cilium-operator", old),
    }
    calico, calico_node, cilium = made
    with contextlib.ExitStack() as cleanup:
        for path, body in made.items():
            site.request("POST", path.rpartition("/")[0], body)
            cleanup.callback(site.request, "DELETE", path)

        def seen():
            operator = site.request("GET", cilium)["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"]
            return (
                operator,
                site.request("GET", calico)["data"],
                site.request("GET", calico_node)["metadata"]["generation"],
            )

        step(site.inventory, first, "workloads")
        assert seen() == (NEW_NAME, local, 1)
        step(site.inventory, first, "workloads", switch_loopback="true")
        assert seen() == (NEW_NAME, dict(zip(local, (NEW_NAME, "6443"), strict=True)), 2)
        step(site.inventory, first, "workloads", mode="rollback")
        assert seen() == (OLD_NAME, local, 3)


def test_kubeconfigs_change_only_in_their_url_and_survive_a_failure(site):
    first = site.control_plane[0]
    run(site, "certificates")
    admin, scheduler, broken = (f"{CONFIG}/{name}.conf" for name in ("admin", "scheduler", "super-admin"))
    text, intact = f"# Mine.\n{first.read(admin)}", first.read(broken)
    first.write(admin, text, 0o640)
    first.write(scheduler, first.read(scheduler).replace(first.url, OLD))
    first.write(broken, "")
    other = re.sub(r"certificate-authority-data: \S+", f"certificate-authority: {CONFIG}/ssl/front-proxy-ca.crt", text)
    first.write("/root/.kube/config", other)

    assert "super-admin.conf has 0 `server:` lines" in step(site.inventory, first, "kubeconfigs", fails=True)
    assert first.read(admin) == text.replace(OLD, NEW)
    assert first.path(admin).stat().st_mode & 0o777 == 0o640
    first.run(["kubeadm", "token", "list", "--kubeconfig", admin], check=True)

    first.write(broken, intact)
    step(site.inventory, first, "kubeconfigs")
    assert first.read("/root/.kube/config") == other
    first.write(broken, intact.replace(OLD, first.url))
    warnings = " ".join(step(site.inventory, first, "kubeconfigs", mode="rollback")["warnings"])
    assert "kube-scheduler reads" in warnings
    assert f"super-admin.conf was set to {first.url} after the migration" in warnings
    assert (first.read(admin), endpoints(site)["cp1:super-admin.conf"]) == (text, first.url)
