"""Hosts behind the firewall, whose traffic to other networks must pass it, and nodes that run real kube-proxy."""

import contextlib
import os
import selectors
import socket
import subprocess
import tempfile
import threading
from pathlib import Path
from urllib.parse import urlsplit

from tests.lab import network
from tests.lab.host import Daemon, kube_program, output_of, system_program, wait_for

POD_PORT = 8080


def ask(address, port, protocol="tcp", seconds=3.0, channel=None, source=None):
    """What a pod answers, as its name and the client that it saw; None if nothing does."""
    with contextlib.ExitStack() as cleanup, contextlib.suppress(OSError):
        channel = channel or cleanup.enter_context(connect(address, port, protocol, seconds, source))
        channel.send(b"?")
        return tuple(channel.recv(200).decode().split()) or None
    return None


def connect(address, port, protocol="tcp", seconds=3.0, source=None):
    kind = socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM
    channel = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind)
    try:
        channel.settimeout(seconds)
        if source:
            channel.bind((source, 0))
        channel.connect((address, port))
    except OSError:
        channel.close()
        raise
    return channel


class LanHost:
    """Host `number` of the LAN alone, with the first firewall as its gateway. Use it as a context manager."""

    def __init__(self, number):
        network.enter()
        self.address, self.address6 = f"192.0.2.{number}", f"2001:db8::{number}"
        self._cleanup = contextlib.ExitStack()
        self.folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="lab-")))
        holder = Daemon([system_program("unshare"), "--net", "sleep", "infinity"], self.folder / "log")
        self._cleanup.callback(holder.stop)
        self._pid = holder.process.pid
        wait_for(lambda: os.readlink(f"/proc/{self._pid}/ns/net") != os.readlink("/proc/thread-self/ns/net"))
        network.ip(f"link add name host{self._pid} master lan up type veth peer name eth0 netns {self._pid}")
        self._cleanup.callback(network.ip, f"link delete dev host{self._pid}")
        self.ip(
            "link set dev lo up",
            "link set dev eth0 up",
            f"address add {self.address}/24 dev eth0",
            f"address add {self.address6}/64 dev eth0 nodad",
            "route add default via 192.0.2.1",
            "route add default via 2001:db8::1",
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._cleanup.close()

    def entry(self):
        return [system_program("nsenter"), f"--net=/proc/{self._pid}/ns/net"]

    def ip(self, *commands):
        output_of([*self.entry(), system_program("ip"), "-batch", "-"], "\n".join(commands) + "\n")

    def call(self, function):
        return network.call_in_network_of(self._pid, function)

    def ask(self, *arguments, **options):
        return self.call(lambda: ask(*arguments, **options))

    def serve(self, name, address, port):
        """Answers each TCP or UDP message with the name and the client's address."""
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        listener = self.call(lambda: socket.create_server((address, port), family=family))
        datagrams = self.call(lambda: socket.socket(family, socket.SOCK_DGRAM))
        datagrams.bind((address, port))
        self._in_background(_answer, name, listener, datagrams)

    def _in_background(self, loop, *arguments):
        stopped = threading.Event()
        thread = threading.Thread(target=loop, args=(*arguments, stopped), daemon=True)
        thread.start()
        self._cleanup.callback(thread.join)
        self._cleanup.callback(stopped.set)


def _answer(name, listener, datagrams, stopped):
    with selectors.DefaultSelector() as waiting:
        waiting.register(listener, selectors.EVENT_READ)
        waiting.register(datagrams, selectors.EVENT_READ)
        while not stopped.is_set():
            for key, _events in waiting.select(0.05):
                channel = key.fileobj
                if channel is listener:
                    connection, client = listener.accept()
                    waiting.register(connection, selectors.EVENT_READ, client[0])
                elif channel is datagrams:
                    client = datagrams.recvfrom(200)[1]
                    datagrams.sendto(f"{name} {client[0]}".encode(), client)
                else:
                    with contextlib.suppress(OSError):
                        if channel.recv(200):
                            channel.send(f"{name} {key.data}".encode())
                            continue
                    waiting.unregister(channel).fileobj.close()
        for key in list(waiting.get_map().values()):
            key.fileobj.close()


def _relay(listener, port, stopped):
    with selectors.DefaultSelector() as waiting:
        waiting.register(listener, selectors.EVENT_READ)
        while not stopped.is_set():
            for key, _events in waiting.select(0.05):
                if key.fileobj is listener:
                    near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                    waiting.register(near, selectors.EVENT_READ, far)
                    waiting.register(far, selectors.EVENT_READ, near)
                    continue
                with contextlib.suppress(OSError):
                    if data := key.fileobj.recv(65536):
                        key.data.sendall(data)
                        continue
                waiting.unregister(key.fileobj).fileobj.close()
        for key in list(waiting.get_map().values()):
            key.fileobj.close()


class ProxyNode(LanHost):
    """A node with kube-proxy and one pod, which is a server on an address of its own. No kubelet runs."""

    def __init__(self, number, cluster):
        super().__init__(number)
        self.name, self.pod, self._cluster = f"n{number}", f"198.51.100.{number}", cluster
        self.ip(f"address add {self.pod}/32 dev lo")
        self.call(lambda: Path("/proc/sys/net/ipv4/ip_forward").write_text("1"))
        self.serve(self.name, self.pod, POD_PORT)

    def manifest(self, ready=True):
        addresses = [{"type": "InternalIP", "address": self.address}]
        status = {"addresses": addresses, "conditions": [{"type": "Ready", "status": str(ready)}]}
        return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": self.name}, "status": status}

    def start(self, others):
        for other in others:
            self.ip(f"route add {other.pod} via {other.address}")
        options = {
            "kubeconfig": self._cluster.kubeconfig,
            "hostname-override": self.name,
            "proxy-mode": "nftables",
            "iptables-min-sync-period": "0s",
            # These would change settings of the whole machine.
            "oom-score-adj": 0,
            "conntrack-max-per-core": 0,
            "conntrack-tcp-timeout-established": 0,
            "conntrack-tcp-timeout-close-wait": 0,
        }
        system_program("nft")
        # The API server listens on the test's own loopback.
        port = urlsplit(self._cluster.url).port
        listener = self.call(lambda: socket.create_server(("127.0.0.1", port)))
        self._in_background(_relay, listener, port)
        command = [*self.entry(), kube_program("kube-proxy"), *(f"--{name}={value}" for name, value in options.items())]
        self._cleanup.callback(Daemon(command, self.folder / "kube-proxy.log").stop)

    def rules(self):
        """kube-proxy's rules as text."""
        listing = [*self.entry(), system_program("nft"), "list", "ruleset"]
        return subprocess.run(listing, capture_output=True, text=True, check=True).stdout
