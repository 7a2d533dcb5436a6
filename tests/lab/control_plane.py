"""Real etcd and kube-apiserver processes."""

import base64
import contextlib
import http.client
import json
import secrets
import socket
import ssl
import tempfile
from pathlib import Path

from tests.lab import network, pki
from tests.lab.host import Daemon, LabError, kube_program

USERS = ("admin", "nobody", "reader", "writer")


def _free_ports(count):
    with contextlib.ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Etcd:
    def __init__(self, directory, address="127.0.0.1"):
        self._address = address
        self._port, peer_port = _free_ports(2)
        self.url, peer_url = f"http://{address}:{self._port}", f"http://127.0.0.1:{peer_port}"
        flags = {
            "data-dir": directory / "etcd",
            "listen-client-urls": self.url,
            "advertise-client-urls": self.url,
            "listen-peer-urls": peer_url,
            "initial-advertise-peer-urls": peer_url,
            "initial-cluster": f"default={peer_url}",
            "heartbeat-interval": 20,
            "election-timeout": 100,
            "unsafe-no-fsync": "true",
        }
        argv = [kube_program("etcd"), *(f"--{name}={value}" for name, value in flags.items())]
        self._daemon = Daemon(argv, directory / "etcd.log")
        self._daemon.wait_until(self._answers)

    def _answers(self):
        with contextlib.suppress(OSError, LabError):
            return self.keys() is not None

    def _call(self, method, body):
        with contextlib.closing(http.client.HTTPConnection(self._address, self._port, timeout=60)) as connection:
            connection.request("POST", f"/v3/kv/{method}", json.dumps(body))
            response = connection.getresponse()
            if response.status != 200:
                raise LabError(f"etcd: {response.read()}")
            return json.load(response)

    def keys(self):
        bounds = {"key": base64.b64encode(b"/").decode(), "range_end": base64.b64encode(b"0").decode()}
        found = self._call("range", {**bounds, "keys_only": True})
        return {base64.b64decode(entry["key"]).decode() for entry in found.get("kvs", [])}

    def delete(self, keys):
        steps = [{"request_delete_range": {"key": base64.b64encode(key.encode()).decode()}} for key in keys]
        for start in range(0, len(steps), 128):  # The most that one transaction may hold.
            self._call("txn", {"success": steps[start : start + 128]})

    def stop(self):
        self._daemon.stop()


class ControlPlane:
    """The etcd, keys and users that the API servers of one cluster share. Use it as a context manager.

    `names` are further names and addresses for the servers' certificates, such as a VIP.
    """

    def __init__(self, names=()):
        network.enter()
        kube_program("kube-apiserver")
        self.names = tuple(names)
        self.servers = []
        self._directory = tempfile.TemporaryDirectory(prefix="lab-")
        self.directory = Path(self._directory.name)
        self.authority = pki.Authority("Lab cluster CA")
        self.ca_path = str(self.directory / "ca.crt")
        Path(self.ca_path).write_text(self.authority.certificate)
        self.authority.issue("service-accounts").save(self.directory, "sa")
        self.tokens = {user: f"{user}-{secrets.token_hex(16)}" for user in USERS}
        lines = [
            f"{token},{user},{user}" + ",system:masters" * (user == "admin") for user, token in self.tokens.items()
        ]
        (self.directory / "tokens.csv").write_text("\n".join(lines) + "\n")
        self.etcd = Etcd(self.directory)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for server in self.servers:
            server.stop()
        self.etcd.stop()
        self._directory.cleanup()

    def kubeconfig(self, url, user="admin", client_certificate=False):
        """Writes a kubeconfig for reaching the cluster at this URL, and returns its path."""
        name = f"{user}-{secrets.token_hex(4)}"
        credentials = {"token": self.tokens[user]}
        if client_certificate:
            identity = self.authority.issue(user, groups=["system:masters"] if user == "admin" else [])
            paths = map(str, identity.save(self.directory, name))
            credentials = dict(zip(("client-certificate", "client-key"), paths, strict=True))
        document = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": {"server": url, "certificate-authority": self.ca_path}}],
            "users": [{"name": user, "user": credentials}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": user}}],
            "current-context": "lab",
        }
        path = self.directory / f"{name}.kubeconfig"
        path.write_text(json.dumps(document, indent=2))
        return str(path)


class ApiServer:
    """One kube-apiserver. It starts at once, and wait_until_ready() waits, so several can start side by side."""

    def __init__(self, plane, address="127.0.0.1", port=6443, flags=()):
        self.address, self.port = address, port
        self.url = f"https://{address}:{port}"
        self._tls = ssl.create_default_context(cafile=plane.ca_path)
        self._log = plane.directory / f"apiserver-{address}-{port}.log"
        certificate, key = plane.authority.issue(address, *plane.names).save(plane.directory, self._log.stem)
        settings = {
            "etcd-servers": plane.etcd.url,
            "bind-address": address,
            "advertise-address": address,
            "secure-port": port,
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "10.96.0.0/16,2001:db8:96::/112",
            "tls-cert-file": certificate,
            "tls-private-key-file": key,
            "client-ca-file": plane.ca_path,
            "token-auth-file": plane.directory / "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-key-file": plane.directory / "sa.key",
            "service-account-signing-key-file": plane.directory / "sa.key",
            "service-account-issuer": "https://cluster.example",
        }
        self._argv = [
            kube_program("kube-apiserver"),
            *(f"--{name}={value}" for name, value in settings.items()),
            *flags,
        ]
        self.start()
        plane.servers.append(self)

    def start(self):
        self._daemon = Daemon(self._argv, self._log)
        self.process = self._daemon.process

    def connect(self):
        return http.client.HTTPSConnection(self.address, self.port, context=self._tls, timeout=120)

    def is_ready(self):
        with contextlib.suppress(OSError, http.client.HTTPException), contextlib.closing(self.connect()) as connection:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
        return False

    def wait_until_ready(self):
        self._daemon.wait_until(self.is_ready)
        return self

    def stop(self):
        """Kills the server. For another signal, use `process`."""
        self._daemon.stop()
