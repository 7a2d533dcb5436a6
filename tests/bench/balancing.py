"""One run that serves pending LoadBalancer Services, against a playbook of one ping task."""

import json
import statistics
import tempfile
from pathlib import Path

from tests.balanced import balancer, node
from tests.bench.syncing import REPEATS, measure, prepare
from tests.driving import variables
from tests.lab.cluster import Cluster
from tests.lab.firewall import Firewall

POOL = {"name": "wan", "interface": "wan", "addresses": ["203.0.113.30-203.0.113.250"], "pass_rule": True}
NODES = 10


def _services(count):
    """Half of them are proxied, and half forwarded. Each has a name."""
    made = [
        balancer(f"s{n}", "7000/UDP" if n % 2 else 7000, notes={"dns.pfsense.org/hostname": f"s{n}.example.com"})
        for n in range(count)
    ]
    for service in made:
        del service["spec"]["ports"][0]["nodePort"]
    return made


def _once(folder, cluster, count):
    """Seconds for a ping, the first run and the next; the first's requests; the next's writes on both sides."""

    def stored():
        return cluster.request("GET", "/api/v1/namespaces/shop/services")["items"]

    cluster.empty()
    cluster.apply(*(node(21 + n) for n in range(NODES)), *_services(count))
    with Firewall(moved_gui=True) as firewall:
        settings = {"services_enabled": True, "dns_enabled": True, "haproxy_enable": True, "services_pools": [POOL]}
        given = variables(firewall, kubeconfig=str(cluster.kubeconfig), **settings)
        (folder / "variables.json").write_text(json.dumps(given))
        ping = measure(folder, "ping.yml")[0]
        first = measure(folder, "pfkube.edge.sync", "-e", "@variables.json")[0]
        served, counts = stored(), firewall.counts()
        assert all(one["status"]["loadBalancer"].get("ingress") for one in served) and counts["writes"] == 1
        assert firewall.resolve(f"s{count - 1}.example.com")
        firewall.reset_counts()
        again = measure(folder, "pfkube.edge.sync", "-e", "@variables.json")[0]
        return ping, first, again, counts["requests"], firewall.counts()["writes"] + (stored() != served)


def run():
    with tempfile.TemporaryDirectory() as name, Cluster() as cluster:
        folder = Path(name)
        prepare(folder)
        few = _once(folder, cluster, 10)
        samples = [_once(folder, cluster, 200) for _turn in range(REPEATS)]
    ping, first, again, requests, _writes = map(statistics.median, zip(*samples, strict=True))
    writes = sum(sample[-1] for sample in samples)
    yield "one ping task", f"{ping:.2f} s", "", None
    yield "200 pending Services", f"{first:.2f} s, {first / ping:.1f} pings", "at most 4", first / ping <= 4
    yield "requests to the firewall", f"{requests}, and {few[3]} for 10 Services", "no more", requests <= few[3]
    yield "the next run", f"{again:.2f} s, {again / ping:.1f} pings, {writes} writes", "no write", not writes
