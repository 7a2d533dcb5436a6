"""A cluster that keeps changing in ways that need no reload, and the clients that must not notice."""

import http.client
import random
import ssl

from tests.driving import sync
from tests.inventories import inventory
from tests.lab import pki
from tests.lab.clients import served_certificate
from tests.manifests import ingress, node, service
from tests.secured import SETTINGS, WEB, issue, secret, secured

HOST, PRIVATE = "shop.example.com", "private.example.com"
CONTROLLERS, NODES = ("192.0.2.50", "192.0.2.51", "192.0.2.52"), ("192.0.2.21", "192.0.2.22", "192.0.2.23")
INNER = {"name": "inner", "listen": [{"address": "lan", "port": 8080}]}
OPTIONS = {
    **SETTINGS,
    "ingress_create_frontends": [{**WEB, "pass_rule": True}, INNER],
    "ingress_frontends": ["web"],
    "ingress_allowed_frontends": ["inner"],
    "services_enabled": True,
    "services_addresses": "lan",
    "services_allowed_ports": "5432",
    "apiserver_enabled": True,
    "apiserver_interface": "lan",
    "allow_mass_delete": True,
    "ingress_flap_limit": 0,
    "services_flap_limit": 0,
}
BALANCED = {"haproxy-service.pfsense.org/enabled": "true"}
LIVE, RELOADED = {"haproxy": "updated while running"}, {"haproxy": "reloaded softly"}
KEPT_OFF = {"haproxy-ingress-proxy.pfsense.org/frontend": "inner"}


class BusySite:
    """HOST and the database stay throughout. PRIVATE lies under a public wildcard, and is kept off the WAN."""

    def __init__(self, firewall, http_backend, **options):
        self.firewall, self.options, self._chance = firewall, {**OPTIONS, **options}, random.Random(0)
        for address in CONTROLLERS:
            http_backend(address, address, 80)
        for address in NODES:
            http_backend(address, address, 30432)
        self.hosts, self.paths, self.pairs = 3, [], {"shop": issue(HOST)}
        self.controllers, self.nodes = [CONTROLLERS[0]], {"n1": NODES[0]}
        self.sync()
        # No module sets this.
        firewall.configure(lambda tree: tree["installedpackages"]["haproxy"].update(hard_stop_after="5s"))

    def sync(self, **options):
        objects = [
            service("traefik", self.controllers, "traefik"),
            service("db", (), annotations=BALANCED, type="NodePort", ports=[{"port": 5432, "nodePort": 30432}]),
            ingress("private", annotations=KEPT_OFF),
            ingress("all", "*.example.com"),
            ingress("api", *(("api.example.net", path) for path in ["/v0", *self.paths])),
            *(ingress(f"h{number}", f"h{number}.example.net") for number in range(self.hosts)),
            *(node(name, address) for name, address in self.nodes.items()),
            *(manifest for name, pair in self.pairs.items() for manifest in (secured(name), secret(name, pair))),
        ]
        return sync(self.firewall, objects, task_vars=inventory(), **{**self.options, **options})

    def get(self, host, path="/"):
        """The server that answers on the WAN, or the status if there is none."""
        status, body = self.firewall.http(host, path, 8080, self.firewall.wan_address)
        return body if status == 200 else status

    def certificate(self, name):
        return served_certificate(self.firewall.wan_address, 8443, f"{name}.example.com")

    def database(self):
        try:
            return self.firewall.http("db.example.com", port=5432)[1]
        except ConnectionError:
            return None

    def move(self, side):
        """To one of two states that differ in hosts, paths, servers and certificates. Returns what `observed` gives."""
        name, server = ("old", "new")[side], CONTROLLERS[side]
        self.hosts, self.paths = (1, 5)[side], [[], ["/new"]][side]
        self.controllers, self.nodes = [server], {"n1": NODES[side]}
        self.pairs = {"shop": issue(HOST), name: issue(f"{name}.example.com")}
        routes = {HOST: server, PRIVATE: 503, "h0.example.net": server, "db": NODES[side]}
        routes |= dict.fromkeys(["h4.example.net", "api.example.net"], server if side else 503)
        return {**routes, "old": None, "new": None, **{name: pair.certificate for name, pair in self.pairs.items()}}

    def observed(self):
        hosts = (HOST, PRIVATE, "h0.example.net", "h4.example.net", "api.example.net")
        certificates = {name: self.certificate(name) for name in ("shop", "old", "new")}
        return {**{host: self.get(host, "/new") for host in hosts}, **certificates, "db": self.database()}

    def change(self, turn):
        """The kinds of change take turns, and one in seven is all of them at once."""
        kinds = [self._hosts, self._paths, self._controllers, self._nodes, self._renewal, self._certificates]
        for kind in kinds[turn % 7 : turn % 7 + 1] or kinds:
            kind(turn)
        return self.sync()

    def _other(self, present, make):
        return next(found for found in (make() for _try in range(100)) if found != present)

    def _hosts(self, _turn):
        # More than one ACL line holds, and more than one group.
        self.hosts = self._other(self.hosts, lambda: self._chance.choice([0, 1, 2, 5, 60, 130, 600]))

    def _paths(self, turn):
        self.paths = [*self.paths[-2:], f"/p{turn}"]

    def _controllers(self, _turn):
        self.controllers = self._other(self.controllers, lambda: sorted(self._some(CONTROLLERS)))

    def _nodes(self, _turn):
        self.nodes = self._other(self.nodes, lambda: dict(zip(("n1", "n2"), self._some(NODES), strict=False)))

    def _some(self, addresses):
        return self._chance.sample(addresses, self._chance.randint(1, 2))

    def _renewal(self, _turn):
        self.pairs["shop"] = issue(HOST)

    def _certificates(self, turn):
        self.pairs = {"shop": self.pairs["shop"], f"t{turn}": issue(f"t{turn}.example.com")}


class KeptAlive:
    """One connection for many requests. Each call gives the status, or "lost" if it needed a new connection."""

    def __init__(self, address, port, host=HOST, tls=False):
        self._connection, self._host, self._tls = http.client.HTTPConnection(address, port, timeout=20), host, tls
        self._connection.auto_open = False
        self._connect()

    def _connect(self):
        self._connection.close()
        self._connection.connect()
        if self._tls:
            context = ssl.create_default_context(cadata=pki.authority().certificate)
            self._connection.sock = context.wrap_socket(self._connection.sock, server_hostname=self._host)

    def __call__(self):
        try:
            self._connection.request("GET", "/", headers={"Host": self._host})
            response = self._connection.getresponse()
            self.body = response.read().decode()
        except (OSError, http.client.HTTPException):
            self._connect()
            return "lost"
        return response.status

    def close(self):
        self._connection.close()
