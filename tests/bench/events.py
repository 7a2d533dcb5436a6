"""From creating an Ingress to its DNS answer and its first routed request: the playbook watch, and the rulebook."""

import contextlib
import re
import statistics
import tempfile
import time
from pathlib import Path

from tests.bench.syncing import measure, prepare
from tests.deployment import local_rulebook
from tests.driving import variables
from tests.lab.backend import HttpBackend
from tests.lab.cluster import Cluster
from tests.lab.firewall import Firewall
from tests.manifests import ingress, service
from tests.site import MAIN_JOB, routed
from tests.watching import descendants, watch

SAMPLES, BURST, CHANGES = 9, 200, 10_000
JOB = {name: value for name, value in MAIN_JOB.items() if not name.startswith("bgp")}
# The default rate allows a write this often.
PAUSE = 5


def _seconds_until(start, is_done):
    while not is_done():
        assert time.monotonic() - start < 300
        time.sleep(0.03)
    return time.monotonic() - start


def _seconds_to_serve(firewall, cluster, names):
    """Until both the name and the route of the last one work."""
    start, host = time.monotonic(), f"{names[-1]}.example.com"
    cluster.apply(*map(ingress, names))
    return _seconds_until(start, lambda: firewall.resolve(host) and routed(firewall, host)[0] == 200)


def _in_pings(folder, firewall, cluster, prefix, wait_until_idle):
    pings, times = [], []
    for number in range(SAMPLES):
        wait_until_idle()
        pings.append(measure(folder, "ping.yml")[0])
        times.append(_seconds_to_serve(firewall, cluster, [f"{prefix}{number}"]))
    seconds, ping = statistics.median(times), statistics.median(pings)
    return f"{seconds:.2f} s ({min(times):.2f} to {max(times):.2f}), {seconds / ping:.1f} pings", seconds / ping


def _megabytes(watcher):
    """Of both processes, with the pages that they share counted once."""
    texts = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in descendants(watcher.process.pid))
    return sum(int(re.search(r"Pss:\s+(\d+)", text)[1]) for text in texts) / 1024


def _memory_over_changes(watcher, firewall, cluster):
    """The highest of each quarter of the changes, which move the same hosts back and forth."""
    highest = []
    for quarter in range(4):
        samples = []
        for batch in range(CHANGES // 4 // 100):
            hosts = [f"m{quarter}-{batch}-{number}.example.com" for number in range(100)]
            cluster.apply(*(ingress(f"i{number}", host) for number, host in enumerate(hosts)))
            samples += [(time.sleep(0.1), _megabytes(watcher))[1] for _sample in range(5)]
        _seconds_until(time.monotonic(), lambda host=hosts[-1]: firewall.resolve(host))
        highest.append(max(samples))
    return highest


def _with_watch(folder, firewall, cluster, count, most):
    given = variables(firewall, kubeconfig=str(cluster.kubeconfig), verify_timeout=170, **JOB)
    with watch(folder, given) as watcher:
        watcher.wait_until_ready(600)
        text, pings = _in_pings(folder, firewall, cluster, f"w{count}-", lambda: time.sleep(PAUSE))
        yield f"watch, {count:,} present", text, f"under {most}", pings < most
        if count == 1000:
            time.sleep(4 * PAUSE)
            firewall.reset_counts()
            seconds = _seconds_to_serve(firewall, cluster, [f"burst{number}" for number in range(BURST)])
            yield f"  {BURST} at once", f"{seconds:.1f} s, {firewall.counts()['writes']} writes", "", None
            return
        highest = _memory_over_changes(watcher, firewall, cluster)
        text = f"{', '.join(f'{megabytes:.0f}' for megabytes in highest)} MB"
        is_met = max(highest) < 300 and highest[-1] < 1.05 * highest[1]
        yield f"  memory over {CHANGES:,} changes", text, "under 300 MB, and flat", is_met


def run():
    with (
        Firewall(moved_gui=True) as firewall,
        Cluster() as cluster,
        tempfile.TemporaryDirectory() as name,
        contextlib.ExitStack() as cleanup,
    ):
        folder = Path(name)
        cleanup.callback(HttpBackend("ingress", "192.0.2.50", 80).stop)
        prepare(folder)
        cluster.apply(service("traefik", ["192.0.2.50"]), *(ingress(f"i{number}") for number in range(1000)))
        (folder / "rulebook").mkdir()
        with local_rulebook(folder / "rulebook", firewall, cluster, JOB) as rulebook:
            text, _pings = _in_pings(folder, firewall, cluster, "r", rulebook.wait_until_idle)
        yield "the rulebook, 1,000 present", text, "", None
        yield from _with_watch(folder, firewall, cluster, 1000, 1)
        cluster.apply(*(ingress(f"i{number}") for number in range(1000, 10_000)))
        yield from _with_watch(folder, firewall, cluster, 10_000, 3)
