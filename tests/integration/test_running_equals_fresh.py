"""A HAProxy that was changed while it ran answers as one that has just started from the saved config."""

import contextlib
import http.client
import os
import random

import pytest

from tests.driving import module
from tests.lab.clients import served_certificate
from tests.secured import issue

BACKENDS = ("one", "two", "three")
ZONES = ("example.com", "a.example.com", "example.net")
NAMES = [f"{label}.{zone}" for label in "ab" for zone in ZONES]
HOSTS = [*NAMES, *(f"{stars}.{zone}" for stars in ("*", "**") for zone in ZONES), "*"]
PATHS = ["/", "/", "/", "/a", "/a/", "/a//", "/ab", "/a/b", "/a;b", "/.well-known/acme-challenge/t"]
ASKED_HOSTS = [
    *(f"{start}{zone}" for start in ("", "a.", "b.", "c.", "c.c.") for zone in ZONES),
    *("A.Example.COM:80", "a.example.com.", "c.example.net..", "c.c.example.com.", "other.test", "tag:web", "="),
]
ASKED_PATHS = [*PATHS[2:], "/a/b/c?x=/", "/a/../x", "/a/%2e%2E/x", "/A"]
# PFKUBE_SEEDS=50 tries more.
SEEDS = range(int(os.environ.get("PFKUBE_SEEDS", "1")))


class Edge:
    """Two owners' routes on an HTTP and an SNI frontend, and certificates on a third."""

    def __init__(self, firewall, seed):
        self.firewall, self.chance = firewall, random.Random(seed)
        self.pairs = {name: issue(name) for name in NAMES}
        self.default = issue("default.example.org")

    def frontends(self):
        def listening(name, port, **options):
            return {"name": name, "listen": [{"address": "lan", "port": port, **options.pop("on", {})}], **options}

        by_hand = {
            "acls": [{"name": "own", "expression": "host_matches", "value": "c.example.net"}],
            "actions": [{"action": "use_backend", "backend": "site", "condition": "own"}],
        }
        return [
            listening("web", 80, default_backend="site", **by_hand),
            listening("sni", 443, type="https"),
            listening("tls", 8443, on={"tls": True}, certificates=["default"]),
        ]

    def prepare(self):
        def backend(name, port):
            return {"name": name, "check": "none", "servers": [{"name": "s", "address": "192.0.2.30", "port": port}]}

        names = (*BACKENDS, "site")
        part = {
            "haproxy_settings": {"enable": True},
            "certificates": [{"name": "default", **self.fields(self.default)}],
            "haproxy_backends": [backend(name, 8000 + n) for n, name in enumerate(names)]
            + [backend(f"tls-{name}", 9000 + n) for n, name in enumerate(BACKENDS)],
            "haproxy_frontends": self.frontends(),
        }
        module(self.firewall, "transaction", [part], owner="operator")
        always = [
            {"host": f"{name}.example.org", "frontend": frontend, "backend": prefix + name}
            for name in BACKENDS
            for frontend, prefix in (("web", ""), ("sni", "tls-"), ("tls", ""))
        ]
        module(self.firewall, "transaction", [{"haproxy_routes": always}], owner="operator", scope="always")

    def fields(self, pair):
        return {"certificate": pair.certificate, "private_key": pair.key}

    def change(self, owner):
        chance, routes = self.chance, []
        for number in range(chance.choice([0, 3, 8, 30])):
            backend, source = chance.choice(BACKENDS), f"Ingress/shop/i{number}"
            route = {"host": chance.choice(HOSTS), "frontend": "web", "backend": backend, "source": source}
            path = {"path": chance.choice(PATHS), "path_type": chance.choice(["Prefix", "Prefix", "Exact"])}
            by_sni = {"frontend": "sni", "backend": f"tls-{backend}"}
            routes.append(route | (path if chance.random() < 0.75 else by_sni))
        objects = [{"source": route["source"], "hosts": [], "frontends": ["web", "sni"]} for route in routes]
        objects += [
            {"source": f"Ingress/private/p{number}", "hosts": [host], "frontends": []}
            for number, host in enumerate(chance.sample(HOSTS[:-1], chance.randint(0, 4)))
        ]
        secured = chance.sample(NAMES, chance.randint(0, 4))
        self.pairs |= {name: issue(name) for name in secured if chance.random() < 0.3}
        routes += [
            {"host": name, "frontend": "tls", "backend": "one", "secret": f"{owner}-{name}", "source": "Ingress/shop/t"}
            for name in secured
        ]
        part = {
            "certificates": [{"name": f"{owner}-{name}", **self.fields(self.pairs[name])} for name in secured],
            "haproxy_routes": routes,
            "haproxy_served_hosts": {"objects": objects},
        }
        return module(self.firewall, "transaction", [part], owner=owner, state="overridden", allow_mass_delete=True)


def answers(firewall):
    found = {}
    with contextlib.closing(http.client.HTTPConnection(firewall.address, timeout=10)) as connection:
        requests = [("GET", path) for path in ASKED_PATHS] + [("OPTIONS", "*")]
        for host, (method, path) in ((host, request) for host in [*ASKED_HOSTS, None] for request in requests):
            connection.putrequest(method, path, skip_host=True)
            connection.putheader(*(("Host", host) if host else ("Accept", "*/*")))
            connection.endheaders()
            found[host, path] = connection.getresponse().read().decode()
    for host in ASKED_HOSTS[:15]:
        found[host, "certificate"] = served_certificate(firewall.address, 8443, host)
        found[host, "tls"] = firewall.http(host, port=8443, tls=True)
        with contextlib.suppress(OSError):
            found[host, "sni"] = firewall.http(host, port=443, tls=True)[1]
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_a_changed_process_answers_as_a_fresh_one(firewall, second_firewall, http_backend, seed):
    for number, name in enumerate((*BACKENDS, "site")):
        http_backend(name, "192.0.2.30", 8000 + number)
        http_backend(name, "192.0.2.30", 9000 + number, tls=True)
    edge = Edge(firewall, seed)
    edge.prepare()
    pid, seen = firewall.haproxy_pid(), set()
    for turn in range(12):
        result = edge.change(edge.chance.choice(["prod", "prod", "test"]))
        assert (result["reload_reasons"], firewall.haproxy_pid()) == ({}, pid), turn
        second_firewall.load(firewall.config_xml().replace(f">{firewall.address}<", f">{second_firewall.address}<"))
        changed, fresh = answers(firewall), answers(second_firewall)
        assert changed == fresh, turn
        seen |= set(changed.values())
    assert seen >= {*BACKENDS, "site"} and second_firewall.ask_haproxy("show map /dev/./null") == ""
