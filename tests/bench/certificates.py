"""An unchanged sync with many certificates, against a playbook of one ping task."""

import json
import statistics
import tempfile
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import rsa

from tests.bench.syncing import REPEATS, measure, prepare
from tests.driving import variables
from tests.lab.clients import served_certificate
from tests.lab.cluster import Cluster
from tests.lab.firewall import Firewall
from tests.secured import CONTROLLER, SETTINGS, issue, secret, secured

COUNT = 300
SYNC = "pfkube.edge.sync", "-e", "@variables.json"


def run():
    pairs = {f"s{n}": issue(f"s{n}.example.com", key=rsa.generate_private_key(65537, 2048)) for n in range(COUNT)}
    with tempfile.TemporaryDirectory() as name, Cluster() as cluster, Firewall(moved_gui=True) as firewall:
        folder = Path(name)
        cluster.apply(CONTROLLER, *map(secured, pairs), *(secret(name, pair) for name, pair in pairs.items()))
        prepare(folder)
        given = variables(firewall, kubeconfig=str(cluster.kubeconfig), **SETTINGS)
        (folder / "variables.json").write_text(json.dumps(given))
        first = measure(folder, *SYNC)[0]
        served = sum(
            pair.certificate.startswith(served_certificate(firewall.wan_address, 8443, f"{name}.example.com") or "none")
            for name, pair in pairs.items()
        )
        firewall.reset_counts()
        samples = [(measure(folder, "ping.yml")[0], measure(folder, *SYNC)[0]) for _turn in range(REPEATS)]
        writes = firewall.counts()["writes"]
    ping, again = map(statistics.median, zip(*samples, strict=True))
    yield "one ping task", f"{ping:.2f} s", "", None
    yield "the first run, in 128 MB", f"{first:.2f} s, {served} served", f"all {COUNT}", served == COUNT
    unchanged = f"{again:.2f} s, {again / ping:.1f} pings, {writes} writes"
    yield "an unchanged run", unchanged, "at most 3, no write", again / ping <= 3 and not writes
