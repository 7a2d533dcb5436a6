"""Linux hosts, and a cluster on them whose keys, kubeconfigs and ConfigMaps real kubeadm made."""

import base64
import contextlib
import http.client
import json
import shutil
import ssl
import tempfile
import threading
from pathlib import Path

import yaml

from tests.lab import network
from tests.lab.cluster import ApiError
from tests.lab.control_plane import Etcd
from tests.lab.host import Daemon, kube_program, output_of, system_program, wait_for
from tests.lab.machine import Machine

CONNECTION_PLUGINS = str(Path(__file__).with_name("connection_plugins"))
CONFIG = "/etc/kubernetes"
KUBEADM_FILE = f"{CONFIG}/kubeadm-config.yaml"


class Node(Machine):
    """A machine with Python, and stand-ins for systemctl and the kubelet."""

    def __init__(self, name, number):
        for program in ("python3", "openssl", "ss"):
            system_program(program)
        super().__init__(number)
        self.name, self.address = name, f"192.0.2.{number}"
        self.url = f"https://{self.address}:6443"
        shutil.copytree(Path(__file__).with_name("node"), self.path("/usr/local/bin"))
        self.run(["sh", "-c", f"echo {name} >/proc/sys/kernel/hostname"], check=True)
        self.resolve({})

    def read(self, path):
        return self.path(path).read_text()

    def write(self, path, text, mode=0o600):
        self.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path(path).write_text(text)
        self.path(path).chmod(mode)

    def resolve(self, names):
        lines = [f"{address} {name}\n" for name, address in {"localhost": "127.0.0.1", **names}.items()]
        self.write("/etc/hosts", "".join(lines), 0o644)

    def actions(self):
        """What systemctl was told since the last call."""
        log = self.path("/var/log/systemctl")
        lines = log.read_text().splitlines() if log.exists() else []
        log.write_text("")
        return lines

    def variables(self):
        """What Ansible needs to run tasks here, with CONNECTION_PLUGINS on its path."""
        connection = {"connection": "lab_machine", "user": "root", "pipelining": True}
        settings = {**connection, "python_interpreter": "/usr/bin/python3"}
        return {"lab_pid": self.pid, **{f"ansible_{name}": value for name, value in settings.items()}}


class KubeadmCluster:
    """Two control-plane hosts and a worker, laid out as kubespray does. Use it as a context manager.

    Every kubeconfig names `endpoint`, but those that kubeadm points at the host's own API server.
    """

    def __init__(self, endpoint, names, sans=()):
        self.endpoint, self.sans = endpoint, list(sans)
        self._version = output_of([kube_program("kubeadm"), "version", "-o", "short"]).strip()
        with contextlib.ExitStack() as self._cleanup:
            network.enter()
            self.directory = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="lab-")))
            self._etcd = self._keep(Etcd(self.directory, "192.0.2.10"))
            self.nodes = [self._keep(Node(name, 71 + index)) for index, name in enumerate(("cp1", "cp2", "worker"))]
            self.control_plane, self.worker = self.nodes[:2], self.nodes[2]
            for node in self.nodes:
                node.resolve(names)
            self.servers = {}
            for node in self.control_plane:
                self._start_control_plane(node)
            self._make_context()
            for node in self.control_plane:
                self.wait_until_ready(node)
            self._cleanup = self._cleanup.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._cleanup.close()

    def _keep(self, part):
        self._cleanup.callback(part.stop)
        return part

    def _kubeadm(self, node, *phase):
        node.run(["kubeadm", "init", "phase", *phase, "--config", KUBEADM_FILE], check=True)

    def _kubeadm_file(self, node):
        host = {
            "kind": "InitConfiguration",
            "localAPIEndpoint": {"advertiseAddress": node.address},
            "nodeRegistration": {"name": node.name, "criSocket": "unix:///run/none.sock"},
        }
        cluster = {
            "kind": "ClusterConfiguration",
            "kubernetesVersion": self._version,
            "controlPlaneEndpoint": self.endpoint.removeprefix("https://"),
            "certificatesDir": f"{CONFIG}/ssl",
            # Elliptic keys are made in no time.
            "encryptionAlgorithm": "ECDSA-P256",
            "networking": {"serviceSubnet": "10.233.0.0/18"},
            "apiServer": {"certSANs": ["localhost", *self.sans]},
            "etcd": {"external": {"endpoints": [self._etcd.url]}},
        }
        return yaml.safe_dump_all({"apiVersion": "kubeadm.k8s.io/v1beta4", **part} for part in (host, cluster))

    def _start_control_plane(self, node):
        first = self.control_plane[0]
        for program in ("kubeadm", "kubectl"):
            shutil.copy(kube_program(program), node.path(f"/usr/local/bin/{program}"))
        node.write(KUBEADM_FILE, self._kubeadm_file(node))
        if node is not first:
            for name in ("ca.crt", "ca.key", "sa.key", "sa.pub"):
                node.write(f"{CONFIG}/ssl/{name}", first.read(f"{CONFIG}/ssl/{name}"))
        self._kubeadm(node, "certs", "all")
        self._kubeadm(node, "kubeconfig", "all")
        node.path(f"{CONFIG}/pki").symlink_to("ssl")
        node.write("/root/.kube/config", node.read(f"{CONFIG}/admin.conf"))
        self.start_server(node)

    def start_server(self, node):
        """It is in the node's network, and reads the node's files."""
        keys = node.path(f"{CONFIG}/ssl")
        flags = {
            "etcd-servers": self._etcd.url,
            "bind-address": node.address,
            "advertise-address": node.address,
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "10.233.0.0/18",
            "tls-cert-file": keys / "apiserver.crt",
            "tls-private-key-file": keys / "apiserver.key",
            "client-ca-file": keys / "ca.crt",
            "authorization-mode": "Node,RBAC",
            "allow-privileged": "true",
            "service-account-key-file": keys / "sa.pub",
            "service-account-signing-key-file": keys / "sa.key",
            "service-account-issuer": "https://cluster.example",
        }
        entry = [system_program("nsenter"), f"--target={node.pid}", "--net", kube_program("kube-apiserver")]
        argv = [*entry, *(f"--{name}={value}" for name, value in flags.items())]
        self.servers[node.name] = self._keep(Daemon(argv, self.directory / f"{node.name}.log"))

    def wait_until_ready(self, node):
        self.servers[node.name].wait_until(lambda: self._is_ready(node))

    def _make_context(self):
        first = self.control_plane[0]
        self.ca = first.read(f"{CONFIG}/ssl/ca.crt")
        (self.directory / "admin.pem").write_text(_identity(first.read(f"{CONFIG}/super-admin.conf")))
        self._anonymous, self._admin = (ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) for _ in range(2))
        for context in (self._anonymous, self._admin):
            context.load_verify_locations(cadata=self.ca)
        self._admin.load_cert_chain(self.directory / "admin.pem")

    def _running(self):
        return next(node for node in self.control_plane if self.servers[node.name].process.poll() is None)

    def served_certificate(self, node):
        return ssl.get_server_certificate((node.address, 6443), timeout=30)

    def _is_ready(self, node):
        with contextlib.suppress(OSError, ApiError):
            return self.request("GET", "/readyz", address=node.address) == "ok"

    def _connect(self, address, name, context):
        connection = http.client.HTTPConnection(address or self._running().address, 6443, timeout=30)
        connection.connect()
        connection.sock = context.wrap_socket(connection.sock, server_hostname=name)
        return contextlib.closing(connection)

    def request(self, method, path, body=None, *, address=None, name="kubernetes", token=None):
        """One request on a new connection, whose certificate must have `name`. PATCH is a merge patch."""
        with self._connect(address, name, self._anonymous if token else self._admin) as connection:
            return _exchange(connection, method, path, body, token)

    def install(self):
        """Uploads kubeadm's objects and starts the kubelets. The endpoint must work by now."""
        first = self.control_plane[0]
        for phase in (("upload-config", "kubeadm"), ("bootstrap-token",), ("addon", "kube-proxy")):
            self._kubeadm(first, *phase)
        for node in self.nodes:
            self._join(node)
        stopping = threading.Event()
        self.rollouts_stall = False
        controller = threading.Thread(target=self._finish_rollouts, args=(stopping,))
        controller.start()
        self._cleanup.callback(lambda: (stopping.set(), controller.join()))
        wait_for(lambda: all(node.path("/run/kubelet.url").exists() for node in self.nodes), 60)

    def _join(self, node):
        """As after the first rotation, kubelet.conf names a file with the certificate and the key."""
        user = ["--org", "system:nodes", "--client-name", f"system:node:{node.name}"]
        text = self.control_plane[0].run(["kubeadm", "kubeconfig", "user", *user], check=True).stdout
        config, identity = yaml.safe_load(text), "/var/lib/kubelet/pki/kubelet-client-current.pem"
        config["users"][0]["user"] = {"client-certificate": identity, "client-key": identity}
        # The second control-plane host is as under ControlPlaneKubeletLocalMode.
        config["clusters"][0]["cluster"]["server"] = node.url if node is self.control_plane[1] else self.endpoint
        node.write(identity, _identity(text))
        node.write(f"{CONFIG}/kubelet.conf", yaml.safe_dump(config))
        node.run(["systemctl", "start", "kubelet"], check=True)

    def _finish_rollouts(self, stopping):
        """Stands in for the controllers and the pods. It keeps its connection, as handshakes would cost the most."""
        while not stopping.wait(0.25):
            lost = contextlib.suppress(OSError, http.client.HTTPException, ApiError)
            with lost, self._connect(None, "kubernetes", self._admin) as connection:
                while connection.sock and not stopping.wait(0.25):
                    if not self.rollouts_stall:
                        _report_pods_ready(connection)


def _report_pods_ready(connection):
    counts = {
        "daemonsets": ("desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable"),
        "deployments": ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"),
    }
    for kind, fields in counts.items():
        path = f"/apis/apps/v1/namespaces/kube-system/{kind}"
        for found in _exchange(connection, "GET", f"{path}?resourceVersion=0")["items"]:
            name, generation = found["metadata"]["name"], found["metadata"]["generation"]
            if found["status"].get("observedGeneration") != generation:
                status = {"observedGeneration": generation, **dict.fromkeys(fields, 1)}
                _exchange(connection, "PATCH", f"{path}/{name}/status", {"status": status})


def _exchange(connection, method, path, body=None, token=None):
    headers = {"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    connection.request(method, path, body and json.dumps(body), headers)
    response = connection.getresponse()
    text = response.read().decode()
    if response.status >= 300:
        raise ApiError(response.status, text)
    return json.loads(text) if text.startswith("{") else text


def _identity(kubeconfig):
    user = yaml.safe_load(kubeconfig)["users"][0]["user"]
    return "".join(base64.b64decode(user[f"client-{part}-data"]).decode() for part in ("certificate", "key"))
