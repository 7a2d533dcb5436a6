"""The time from creating an Ingress to its DNS answer, under real ansible-rulebook with its default settings."""

import statistics
import tempfile
import time
from pathlib import Path

import tests.conftest  # noqa: F401 (makes the collection importable)
from tests.deployment import local_rulebook
from tests.lab.cluster import Cluster
from tests.lab.firewall import Firewall
from tests.manifests import ingress

SAMPLES = 7
BURST = 200
TARGET_SECONDS = 8


def _seconds_to_answer(rulebook, firewall, cluster, names):
    rulebook.wait_until_idle()
    firewall.reset_counts()
    start = time.monotonic()
    cluster.apply(*map(ingress, names))
    for name in names:
        rulebook.wait_until(lambda name=name: firewall.resolve(f"{name}.example.com"))
    return time.monotonic() - start


def run():
    """Rows of (what, measured, target, whether it is met)."""
    with (
        Firewall() as firewall,
        Cluster() as cluster,
        tempfile.TemporaryDirectory() as folder,
        local_rulebook(Path(folder), firewall, cluster) as rulebook,
    ):
        times = [_seconds_to_answer(rulebook, firewall, cluster, [f"app{n}"]) for n in range(SAMPLES)]
        burst = _seconds_to_answer(rulebook, firewall, cluster, [f"burst{n}" for n in range(BURST)])
        rulebook.wait_until_idle()
        writes = firewall.counts()["writes"]
    median = statistics.median(times)
    return [
        (
            f"New Ingress to DNS answer, median of {SAMPLES}",
            f"{median:.1f} s ({min(times):.1f} to {max(times):.1f})",
            f"under {TARGET_SECONDS} s",
            median < TARGET_SECONDS,
        ),
        (f"{BURST} new Ingresses, first creation to last answer", f"{burst:.1f} s", "", None),
        (f"{BURST} new Ingresses, config writes", str(writes), "at most 2", writes <= 2),
    ]
