"""The time and memory of `ansible-playbook pfkube.edge.sync`, against a playbook of one ping task."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import yaml

from tests.checkout import ROOT, ansible_environment
from tests.driving import variables
from tests.lab.cluster import Cluster
from tests.lab.firewall import Firewall
from tests.manifests import ingress, node, service
from tests.site import EVERY_FEATURE, INVENTORY

REPEATS = 5


def _objects(scale):
    def address(number):
        return f"2001:db8:1::{number + 1:x}"

    found = [ingress(f"i{n}", (f"i{n}.example.com", "/" if n % 5 else f"/p{n}")) for n in range(1000 * scale)]
    for n in range(200 * scale):
        annotations = {"dns.pfsense.org/hostname": f"s{n}.example.com"}
        if n % 10 == 0:
            annotations |= {
                "haproxy-service.pfsense.org/enabled": "true",
                "haproxy-service.pfsense.org/ports": f"80:{5000 + n // 10}",
            }
        found.append(service(f"s{n}", [address(n)], annotations=annotations, allocateLoadBalancerNodePorts=False))
    found += [node(f"n{n}", address(0x8000 + n)) for n in range(100 * scale)]
    return [*found, service("traefik")]


def prepare(folder):
    (folder / "inventory.yml").write_text(yaml.safe_dump(INVENTORY))
    (folder / "ping.yml").write_text("[{hosts: localhost, gather_facts: false, tasks: [{ping: }]}]")


def measure(folder, *arguments):
    """Seconds, the largest process in MB, and the output."""
    start = time.monotonic()
    with (folder / "output").open("w+") as output:
        command = ["ansible-playbook", "-i", "inventory.yml", *arguments]
        process = subprocess.Popen(
            command, cwd=folder, env=ansible_environment(), stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        _pid, process.returncode, usage = os.wait4(process.pid, 0)
    text = (folder / "output").read_text()
    assert process.returncode == 0, text
    return time.monotonic() - start, usage.ru_maxrss / 1024, text


def _runs(folder, publish, objects, firewall=None):
    """Medians of ping, an unchanged sync and a sync with one changed host, taken in turns."""
    publish(objects, objects)
    measure(folder, "pfkube.edge.sync", "-e", "@variables.json")
    samples = {"ping": [], "unchanged": [], "one changed host": []}
    for turn in range(REPEATS):
        samples["ping"].append((*measure(folder, "ping.yml"), 0))
        for what in ("unchanged", "one changed host"):
            if what != "unchanged":
                objects[1] = ingress("i1", f"moved{turn}.example.com")
                publish(objects, objects[1:2])
            if firewall:
                firewall.reset_counts()
            found = measure(folder, "pfkube.edge.sync", "-e", "@variables.json")
            assert ("changed=1" in found[2]) == (what != "unchanged"), found[2]
            samples[what].append((*found, firewall.counts()["requests"] if firewall else 0))
    return {
        what: (
            statistics.median(one[0] for one in found),
            max(one[1] for one in found),
            found[0][2].count("TASK ["),
            found[0][3],
        )
        for what, found in samples.items()
    }


def on_target(live, scale, runs=_runs):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prepare(folder)

        def settings(target, **source):
            (folder / "variables.json").write_text(json.dumps(variables(target, **EVERY_FEATURE, **source)))

        if not live:
            settings(Path(shutil.copy(ROOT / "examples/demo/config.xml", folder)), manifests="objects.yml")
            return runs(
                folder,
                lambda every, new: (folder / "objects.yml").write_text(yaml.dump_all(every, Dumper=yaml.CSafeDumper)),
                _objects(scale),
            )
        with Firewall(moved_gui=True) as firewall, Cluster() as cluster:
            settings(firewall, kubeconfig=str(cluster.kubeconfig), verify_timeout=170)
            return runs(folder, lambda every, new: cluster.apply(*new), _objects(scale), firewall)


def run():
    for live, target in ((False, "File"), (True, "Lab")):
        small, large = on_target(live, 1), on_target(live, 10)
        yield f"{target}: one ping task", f"{small['ping'][0]:.2f} s", "", None
        for what, most in (("unchanged", 1.5 if live else 4), ("one changed host", 6)):
            (seconds, memory, *counts), (more_seconds, more_memory, *more_counts) = small[what], large[what]
            ratio, growth = seconds / small["ping"][0], more_seconds / seconds
            yield f"{target}, {what}", f"{seconds:.2f} s, {ratio:.2f} pings", f"at most {most}", ratio <= most
            yield "  ten times the objects", f"{more_seconds:.2f} s, {growth:.1f} times", "at most 10", growth <= 10
            if live and what == "unchanged":
                pings = more_seconds / large["ping"][0]
                yield "  in pings", f"{pings:.1f}", "at most 5", pings <= 5
            fits = more_memory <= min(10 * memory, 1024)
            yield "  memory", f"{memory:.0f} MB, then {more_memory:.0f} MB", "at most 10 times and 1 GB", fits
            yield "  tasks and requests", f"{counts}, then {more_counts}", "no growth", counts == more_counts
