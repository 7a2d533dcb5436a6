"""The stand-in firewall, as tests see it."""

import collections
import contextlib
import fcntl
import json
import re
import secrets
import tempfile
from pathlib import Path

from tests.lab import admin_socket, clients, image, network, override_page, pki
from tests.lab.host import LabError, LabUnavailable, system_program, wait_for
from tests.lab.machine import Machine
from tests.lab.webserver import FACTORY_PORT, WebServer

SERVICES = ("unbound", "dnsmasq", "haproxy", "frr", "openbgpd")
FAULTS = (
    *("html_reply", "fatal_error", "stray_output"),
    *("gateway_timeout", "cut_before_write", "cut_after_write", "die_after_write", "write_fails", "write_rolls_back"),
    *("haproxy_start_fails", "frr_reload_fails", "openbgpd_reload_fails", "dnsmasq_start_fails"),
    *("vip_stays_down", "filter_load_fails"),
)
CONFIG_CHECKS = {
    # Without the state file, of which it would say which servers were down.
    "haproxy": [
        "sh",
        "-c",
        "sed /server-state/d /var/etc/haproxy/haproxy.cfg >/tmp/bare.cfg && haproxy -c -f /tmp/bare.cfg",
    ],
    "unbound": ["env", "-C", "/var/unbound", "unbound-checkconf", "/var/unbound/unbound.conf"],
    "frr": ["vtysh", "-C", "-f", "/var/etc/frr/frr.conf"],
}
ALL_CLEAR = re.compile(r"^Configuration file is valid|no errors in|^\[NOTICE\]")
SYNC_SWITCHES = ("rules", "aliases", "nat", "virtualip", "dnsforwarder", "certs")


def _one_of(name, known):
    if name not in known:
        raise ValueError(f"{name!r} is none of {', '.join(known)}")
    return name


class Firewall:
    """A freshly installed firewall at host `number` of both networks. Use it as a context manager."""

    def __init__(self, profile="2.8", number=1, moved_gui=False, oldest_php=False):
        if oldest_php and not image.OLDEST_PHP.exists():
            raise LabUnavailable("PHP 7.4 is not in .build/php74: run tests/setup.sh")
        self.profile = _one_of(profile, image.PROFILES)
        self.address = f"192.0.2.{number}"
        self.address6 = f"2001:db8::{number}"
        self.wan_address = f"203.0.113.{number}"
        self.username = "admin"
        self.unprivileged = ("viewer", f"viewer-{secrets.token_hex(8)}")
        self._uncounted = collections.Counter()
        with contextlib.ExitStack() as cleanup:
            self.ca_path = str(Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="lab-")), "ca.crt"))
            Path(self.ca_path).write_text(pki.authority().certificate)
            self._machine = Machine(number, *([image.OLDEST_PHP] if oldest_php else []))
            cleanup.callback(self._machine.stop)
            image.install_system(self._machine, profile, number, moved_gui, oldest_php)
            image.add_package(self._machine, "haproxy", self.profile)
            image.add_package(self._machine, "frr", self.profile)
            self.set_password(f"admin-{secrets.token_hex(8)}")
            names = ("fw.home.arpa", self.address, self.address6, self.wan_address)
            port = int(image.MOVED_GUI["port"]) if moved_gui else FACTORY_PORT
            self._web = WebServer(self._machine, names, profile == "2.7", port)
            cleanup.callback(self._web.stop)
            self.php("services_unbound_configure();")
            if not self.resolve("fw.home.arpa"):
                raise LabError(f"Unbound did not start: {self.read('/var/log/commands.log')}")
            self.reset_counts()
            self._cleanup = cleanup.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._cleanup.close()
        if self._web.hook_errors:
            raise self._web.hook_errors[0]

    @property
    def url(self):
        return f"https://{self.address}" + ("" if self._web.port == FACTORY_PORT else f":{self._web.port}")

    def move_gui(self):
        """As under System > Advanced > Admin Access."""
        self.configure(lambda tree: tree["system"]["webgui"].update(image.MOVED_GUI))
        with self._web.closed():
            self._web.port = int(image.MOVED_GUI["port"])

    # Files, commands and PHP

    def read(self, path):
        return self._machine.path(path).read_bytes().decode()

    def write(self, path, text):
        self._machine.path(path).parent.mkdir(parents=True, exist_ok=True)
        self._machine.path(path).write_bytes(text.encode())

    def exists(self, path):
        return self._machine.path(path).exists()

    def run(self, argv, stdin="", check=False):
        """Runs a command inside the firewall, and returns the CompletedProcess, with text output."""
        return self._machine.run(argv, stdin, check)

    def php(self, code, data=None):
        """Runs PHP with $config, $g and $data in scope, and returns $toreturn. It is no request, and meets no fault."""
        argv = ["php", "-d", "display_errors=stderr", "-d", "memory_limit=1G", "/usr/local/lab/operator.php"]
        output = self.run(argv, json.dumps({"code": code, "data": data}), check=True).stdout
        return json.loads(output.rpartition("\n")[2])

    def settle(self):
        """Waits until no call is running, and no reload, start or HA sync goes on in the background."""
        wait_for(self._web.is_idle, 60)
        self._wait_for_jobs()

    def _wait_for_jobs(self):
        wait_for(lambda: not any(self._machine.path("/var/lab/jobs").iterdir()), 60)

    # The config

    def config(self):
        return self.php("$toreturn = parse_xml_config('/conf/config.xml', 'pfsense');")

    def config_xml(self):
        return self.read("/conf/config.xml")

    def configure(self, change, apply=True, count=False, dirty=True):
        """Saves what change(tree) does. Without `apply` the GUI's dirty flags are raised, unless `dirty` is false."""
        with self._between_calls():
            tree = self.config()
            change(tree)
            self.php("lab_save(...$data);", [tree, apply, dirty])
        self._wait_for_jobs()
        if not count:
            self.reset_counts()

    def save_overrides(self, resolver):
        """Opens each host override on pfSense's page and presses Save, and then Apply. Raises PageRefused."""

        def change(tree):
            for override in list(tree[resolver]["hosts"]):
                override_page.save_override(tree, resolver, override, self.profile)

        self.configure(change)

    def load(self, xml_text, apply=True):
        """Puts a whole config.xml in place, byte for byte. The firewall keeps its addresses and accounts."""
        self.php("lab_load(...$data);", [xml_text, apply])
        self._wait_for_jobs()
        self.reset_counts()

    @contextlib.contextmanager
    def _between_calls(self):
        # A real GUI save is over in a moment. This one is slow, and would undo the calls that ran meanwhile.
        with self._machine.path("/tmp/xmlrpc.lock").open("w") as lock:

            def acquire():
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    return True

            wait_for(acquire, 60)
            yield

    def set_password(self, text):
        self.password = text
        accounts = {
            self.username: {"password": text, "privileged": True},
            self.unprivileged[0]: {"password": self.unprivileged[1], "privileged": False},
        }
        self.write("/var/lab/accounts.json", json.dumps(accounts))

    def limit_memory(self, megabytes):
        """Sets PHP's memory limit for calls."""
        for file in self._machine.path("/etc/php").glob("*/cli/php.ini"):
            file.write_text(re.sub(r"memory_limit = .*", f"memory_limit = {megabytes}M", file.read_text()))

    # Services and packages

    def restart(self, service):
        """Stops the service and starts it from the saved config."""
        self.php("lab_restart_service($data);", _one_of(service, SERVICES))
        self._wait_for_jobs()

    def stop(self, service):
        self._wait_for_jobs()
        self.php("lab_stop_service($data);", _one_of(service, SERVICES))

    def complaints(self, service):
        """The warnings and errors of the daemon's own check of its live config."""
        done = self.run(CONFIG_CHECKS[_one_of(service, CONFIG_CHECKS)])
        lines = [line for line in (done.stdout + done.stderr).splitlines() if line and not ALL_CLEAR.search(line)]
        return lines or ([f"exit status {done.returncode}"] if done.returncode else [])

    def ask_haproxy(self, command):
        return admin_socket.ask(self._machine.path("/tmp/haproxy.socket"), command)

    def haproxy_pid(self):
        return int(re.search(r"^Pid: (\d+)", self.ask_haproxy("show info"), re.MULTILINE)[1])

    def relaying_haproxy(self, intercept):
        """A context in which `intercept` sees each admin command first. It gives a way to ask HAProxy itself."""
        return admin_socket.relayed(self._machine.path("/tmp/haproxy.socket"), intercept)

    def install(self, package):
        rival = {"frr": "openbgpd", "openbgpd": "frr"}.get(_one_of(package, image.PACKAGE_TITLES))
        if rival:
            self.uninstall(rival)
        image.add_package(self._machine, package, self.profile)
        version = image.PROFILES[self.profile].get(f"{package}_version", "0.11")
        self._list_package(
            package, {"name": image.PACKAGE_TITLES[package], "internal_name": package, "version": version}
        )

    def uninstall(self, package):
        """Removes the package's code and programs. As on pfSense, its settings stay in the config."""
        self.stop(_one_of(package, image.PACKAGE_TITLES))
        image.remove_package(self._machine, package)
        self._list_package(package)

    def _list_package(self, package, *entries):
        def change(tree):
            packages = tree["installedpackages"] = tree.get("installedpackages") or {}
            others = [entry for entry in packages.get("package", []) if entry.get("internal_name") != package]
            packages["package"] = [*others, *entries]

        self.configure(change)

    def start_filter(self):
        """From now on the firewall routes, and nftables stands in for pf: what no rule passes is blocked."""
        system_program("nft")
        system_program("conntrack")
        self.write("/var/lab/filter_started", "")
        settings = "echo 1 >ipv4/ip_forward; echo 1 >ipv6/conf/all/forwarding; echo 0 | tee ipv4/conf/*/send_redirects"
        self.run(["sh", "-ec", f"cd /proc/sys/net; {settings}"], check=True)
        self.php("filter_configure();")
        self.reset_counts()

    # High availability

    def set_carp(self, state):
        self.php("lab_set_carp($data);", _one_of(state, ("MASTER", "BACKUP", "INIT")))
        network.forget_neighbours()
        self._wait_for_jobs()

    def unreachable(self):
        """A context in which its GUI refuses every connection, also its HA peer's. Its daemons go on."""
        self.settle()
        return self._web.closed()

    def sync_to(self, secondary, sections=SYNC_SWITCHES):
        """Makes this firewall the primary of an HA pair, and runs the first sync."""
        settings = {
            "synchronizetoip": secondary.address,
            "username": secondary.username,
            "password": secondary.password,
            **{f"synchronize{_one_of(section, SYNC_SWITCHES)}": "on" for section in sections},
        }
        self.configure(lambda tree: tree.update(hasync=settings))
        secondary.settle()
        secondary.reset_counts()

    # Counters and faults

    def counts(self):
        """What happened since the counters were zeroed. What did not happen has no key, and reads as 0."""
        return self._totals() - self._uncounted

    def reset_counts(self):
        self._uncounted = self._totals()

    def _totals(self):
        totals = collections.Counter(self.read("/var/lab/events").split())
        # The resolvers' own logs are the witness, since a client can signal them without pfSense's functions.
        # A resolver answers only after the start or reload that it was asked for, so a query brings its log up to date.
        with contextlib.suppress(TimeoutError):
            self.resolve("localhost")
        # Only Unbound's first thread reloads and logs, and another may have answered that query.
        self.run(["timeout", "5", "/usr/local/sbin/unbound-control", "-c", "/var/unbound/unbound.conf", "status"])
        unbound, dnsmasq = (
            self.read(log) if self.exists(log) else "" for log in ("/var/unbound/unbound.log", "/var/log/dnsmasq.log")
        )
        totals["unbound_reloads"] = unbound.count("Restart of unbound")
        totals["unbound_restarts"] = len(set(re.findall(r"unbound\[(\d+):0\] notice: init module 0", unbound)))
        totals["dnsmasq_restarts"] = dnsmasq.count("started, version")
        totals["dnsmasq_reloads"] = dnsmasq.count("read /etc/hosts") - totals["dnsmasq_restarts"]
        return +totals

    def fault(self, name, times=1, skip=0):
        """Lets `skip` occasions for the fault pass, then strikes at the next `times`."""
        self.write(f"/var/lab/faults/{_one_of(name, FAULTS)}", "." * skip + "x" * times)

    def before_request(self, n, callback):
        """Runs the callback just before the n-th next request is served; 1 is the very next."""
        self._web.before_request(n, callback)

    # What a client sees

    def resolve(self, name, type="A", port=53):
        return clients.resolve(self.address, name, type, port)

    def http(self, host, path="/", port=80, address=None, tls=False, sni=None, source=None):
        return clients.get(address or self.address, port, host, path, tls, sni, source)

    def bgp_neighbors(self):
        """The daemon's JSON for each neighbour, by address. OpenBGPD's also gets FRR's bgpState and remoteAs."""
        if not self.exists("/usr/local/pkg/openbgpd.inc"):
            return self._json_of("vtysh", "-c", "show bgp neighbors json")
        return {
            neighbor["remote_addr"]: {**neighbor, "bgpState": neighbor["state"], "remoteAs": int(neighbor["remote_as"])}
            for neighbor in self._json_of("bgpctl", "-j", "show", "neighbor").get("neighbors", [])
        }

    def bgp_routes(self):
        """The sorted prefixes in the BGP table, of both families."""
        if self.exists("/usr/local/pkg/openbgpd.inc"):
            return sorted({route["prefix"] for route in self._json_of("bgpctl", "-j", "show", "rib").get("rib", [])})
        tables = [self._json_of("vtysh", "-c", f"show bgp {family} unicast json") for family in ("ipv4", "ipv6")]
        return sorted(prefix for table in tables for prefix in table.get("routes", {}))

    def _json_of(self, *argv):
        done = self.run(argv)
        return json.loads(done.stdout) if done.returncode == 0 and done.stdout.lstrip().startswith("{") else {}
