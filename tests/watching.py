"""Runs `ansible-playbook pfkube.edge.watch`, and looks at it from outside."""

import contextlib
import glob
import http.client
import json
import os
import re
import signal
import socket
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.checkout import ansible_environment
from tests.lab import wait_for
from tests.lab.host import Daemon


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def descendants(pid):
    children = []
    for file in glob.glob(f"/proc/{pid}/task/*/children"):
        # A thread may end at any time.
        with contextlib.suppress(OSError):
            children += Path(file).read_text().split()
    return [pid, *(found for child in children for found in descendants(int(child)))]


def is_alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def metric(exposition, name, **labels):
    """The sum of the samples that have these labels, or None if there is none."""
    samples = (sample for family in text_string_to_metric_families(exposition) for sample in family.samples)
    found = [one.value for one in samples if one.name == f"pfkube_{name}" and labels.items() <= one.labels.items()]
    return sum(found) if found else None


class Watcher(Daemon):
    """Any command that ends in that playbook. Use it as a context manager."""

    def __init__(self, folder, command, environment, port):
        self.port = port
        assignments = [f"{name}={value}" for name, value in environment.items()]
        super().__init__(["env", "-i", "-C", folder, *assignments, *command], folder / f"watch-{port}.log")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with contextlib.suppress(OSError):
            for pid in descendants(self.process.pid):
                os.kill(pid, signal.SIGKILL)
        self.stop()
        if exception[0]:
            print(self.log[-6000:])
        assert "Traceback" not in self.log, self.log[-6000:]

    @property
    def log(self):
        return self.log_path.read_text()

    def lines(self, pattern):
        return re.findall(rf"(?m)^\S+Z .*{pattern}.*", self.log)

    def wait_for_line(self, pattern, count=1):
        self.wait_until(lambda: len(self.lines(pattern)) >= count)

    def get(self, path):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            try:
                connection.request("GET", path)
            except ConnectionError:
                return 0, ""
            response = connection.getresponse()
            return response.status, response.read().decode()

    def metric(self, name, **labels):
        return metric(self.get("/metrics")[1], name, **labels)

    def wait_until_ready(self, seconds=90):
        self.wait_until(lambda: self.get("/readyz")[0] == 200, seconds)

    def terminate(self):
        """Sends SIGTERM. The result waits until every process has ended."""
        pids = descendants(self.process.pid)
        self.process.terminate()
        return lambda: wait_for(lambda: not any(map(is_alive, pids)), 60)


def watch(folder, variables, *arguments, program="ansible-playbook", **environment):
    port = free_port()
    given = folder / f"variables-{port}.json"
    given.write_text(json.dumps({"pfsense_watch_listen": f"127.0.0.1:{port}", **variables}))
    command = [program, "pfkube.edge.watch", "-e", f"@{given}", *arguments]
    return Watcher(folder, command, ansible_environment(**environment), port)


def events(cluster, stored):
    """As (type, reason, message), found in the way of `kubectl describe`."""
    found = cluster.request("GET", f"/api/v1/events?fieldSelector=involvedObject.uid={stored['metadata']['uid']}")
    return [(one["type"], one["reason"], one["message"]) for one in found["items"]]
