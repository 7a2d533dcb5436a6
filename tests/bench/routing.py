"""Requests a second for the last of many hosts: our rules, one regex for each host, and a map file.

All are rendered by the stand-in firewall into one HAProxy, whose backend answers by itself. Of two frontends with our
rules, one is as it started, and the other has been changed since.
"""

import base64
import re
import shutil
import statistics
import subprocess

from tests.driving import sync
from tests.lab import LabUnavailable
from tests.lab.firewall import Firewall
from tests.manifests import ingress

PORTS = {"fresh": 8001, "changed": 8005, "regex": 8002, "map": 8003}
ROUNDS, SECONDS = 5, 2


def _encoded(lines):
    return base64.b64encode("\n".join(lines).encode()).decode()


def _install(firewall, rules):
    patterns = [
        f"use_backend app_ipvANY if {{ hdr(host) -m reg -i ^{re.escape(host)}(:[0-9]+)?$ }} {{ path -m beg {path} }}"
        for host, path in rules
    ]
    firewall.write("/var/etc/hosts.map", "".join(f"{host} app_ipvANY\n" for host, _path in rules))
    raw = {"regex": patterns, "map": ["use_backend %[req.hdr(host),field(1,:),lower,map_str(/var/etc/hosts.map)]"]}
    # The spare frontend makes pfSense render the backend, which the other two name only in raw text.
    frontends = [
        {
            "name": name,
            "status": "active",
            "type": "http",
            "advanced": _encoded(raw.get(name, [])),
            "a_extaddr": {"item": [{"extaddr": "lan_ipv4", "extaddr_port": str(port)}]},
            "backend_serverpool": "app" if name == "spare" else "",
        }
        for name, port in {**PORTS, "spare": 8004}.items()
    ]
    pools = [{"name": "app", "advanced_backend": _encoded(["http-request return status 200"])}]
    section = {"enable": "", "ha_backends": {"item": frontends}, "ha_pools": {"item": pools}}
    firewall.configure(lambda tree: tree["installedpackages"].update(haproxy=section))
    objects = [ingress(f"i{number}", rule) for number, rule in enumerate(rules)]
    settings = {"ingress_enabled": True, "ingress_backend": "app"}
    sync(firewall, objects, ingress_frontends="fresh", **settings)
    for count in (1, len(objects)):
        result = sync(firewall, objects[:count], owner="other", ingress_frontends="changed", **settings)
    assert result["services"] == {"haproxy": "updated while running"}, result


def _rate(firewall, port, host, path):
    command = ["wrk", "-t1", "-c16", f"-d{SECONDS}s", "-H", f"Host: {host}", f"http://{firewall.address}:{port}{path}"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in output, output
    return float(re.search(r"Requests/sec:\s+([\d.]+)", output)[1])


def run():
    if not shutil.which("wrk"):
        raise LabUnavailable("This part needs wrk. On Debian: apt-get install wrk")
    for count, with_paths in ((100, False), (1000, False), (5000, False), (1000, True)):
        rules = [(f"h{n:04}.example.com", f"/p{n}" if with_paths and n % 5 == 4 else "/") for n in range(count)]
        # Hosts without paths are tested last, so the last of those is our slowest.
        last = [rule for rule in rules if rule[1] == "/"][-1]
        with Firewall(moved_gui=True) as firewall:
            _install(firewall, rules)
            rounds = [{name: _rate(firewall, port, *last) for name, port in PORTS.items()} for _ in range(ROUNDS)]
        rates = {name: statistics.median(one[name] for one in rounds) for name in PORTS}
        what = f"{count:,} hosts" + (", a fifth with paths" if with_paths else "")
        yield f"{what}, requests a second", ", ".join(f"{name} {rate:,.0f}" for name, rate in rates.items()), "", None
        for ours, other in (("fresh", "regex"), ("fresh", "map"), ("changed", "map")):
            ratio = statistics.median(one[ours] / one[other] for one in rounds)
            least = {"regex": 10, "map": 0.9}[other]
            target = (f"at least {least}", ratio >= least) if count >= 1000 and not with_paths else ("", None)
            yield f"{what}, {ours} / {other}", f"{ratio:.2f}", *target
