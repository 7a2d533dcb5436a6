"""A failure at each step of a transaction that changes every service."""

import contextlib
import json
import os
import signal
import subprocess

import pytest

from tests.checkout import ansible_environment
from tests.driving import sync, variables
from tests.lab import wait_for
from tests.manifests import ingress, node
from tests.site import CLUSTER_ASN, FIREWALL_ASN, MAIN_JOB, OBJECTS, routed, sync_all, without_revision
from tests.watching import descendants

UNCHANGED, RESTORED = "Nothing was changed.", "The previous config is restored, and the services run with it."
UNCERTAIN, STUCK = "The change may or may not be saved.", "The change is saved and could not be undone"
MANUAL = {"host": "nas", "domain": "example.com", "ip": "192.0.2.8", "descr": "by hand", "futurekey": "x"}
# The faults, and part of the run's message, or None if it must get through.
AROUND_THE_WRITE = [
    *(({name: {}}, None) for name in ("cut_before_write", "cut_after_write", "gateway_timeout", "die_after_write")),
    ({"fatal_error": {"skip": 1}}, None),
    ({"stray_output": {"times": 2}}, None),
    ({"write_fails": {}}, UNCHANGED),
    ({"write_rolls_back": {}}, UNCHANGED),
    ({"cut_before_write": {"times": 2}}, UNCERTAIN),
    ({"die_after_write": {}, "html_reply": {"skip": 2}}, UNCERTAIN),
]


class Site:
    """Moves between two states that differ in a name, a route, a peer and a virtual IP."""

    def __init__(self, firewall, speaker, **options):
        self.firewall, self.speaker, self.options, self.side = firewall, speaker, options, 0
        self.sync(0)
        wait_for(speaker.established, 30)

    def sync(self, side, **options):
        objects = [*OBJECTS, ingress(f"side{side}"), node(f"side{side}", f"192.0.2.2{side}")]
        endpoint = {
            "apiserver_address": f"192.0.2.10{side}",
            "apiserver_name": "k8s.example.com",
            "apiserver_allow_change": True,
        }
        return sync_all(self.firewall, objects, **{**endpoint, **self.options, **options})

    def assert_serves(self, side):
        firewall = self.firewall
        for other in (0, 1):
            host, there = f"side{other}.example.com", other == side
            assert (bool(firewall.resolve(host)), routed(firewall, host)[0] == 200) == (there, there)
            assert (f"192.0.2.2{other}" in firewall.bgp_neighbors()) == there
            assert (f"192.0.2.10{other}/" in firewall.run(["ip", "address"]).stdout) == there

    def assert_answers(self):
        assert (self.firewall.resolve("app.example.com"), self.firewall.resolve("nas.example.com")) == (
            ["192.0.2.50"],
            ["192.0.2.8"],
        )
        assert routed(self.firewall, "app.example.com") == (200, "ingress")
        assert self.speaker.established()
        tree = self.firewall.config()
        assert MANUAL in tree["unbound"].get("hosts", []) + (tree.get("dnsmasq") or {}).get("hosts", [])

    def fail(self, expected):
        """Runs into the faults that are set. `expected` is part of the message, or None if it must get through."""
        firewall, goal = self.firewall, 1 - self.side
        before = without_revision(firewall.config())
        result = self.sync(goal, fails=bool(expected), verify_timeout=4 if expected == RESTORED else 30)
        firewall.settle()
        self.assert_answers()
        if expected:
            assert expected in result
        if expected in (UNCHANGED, RESTORED):
            assert without_revision(firewall.config()) == before
            self.assert_serves(self.side)
        elif not expected:
            assert result["counts"]["added"] == result["counts"]["removed"] > 0
            self.assert_serves(goal)

    def converge(self):
        self.side = 1 - self.side
        self.sync(self.side)
        self.assert_serves(self.side)
        self.assert_answers()
        assert not self.sync(self.side)["changed"]


@pytest.fixture
def start(firewall, http_backend, bgp_speaker):
    def site(resolver="unbound", **options):
        firewall.configure(lambda tree: tree.setdefault(resolver, {"enable": ""}).update(hosts=[MANUAL]))
        http_backend("ingress", "192.0.2.50", 80)
        return Site(firewall, bgp_speaker("192.0.2.11", CLUSTER_ASN, FIREWALL_ASN), **options)

    return site


def run_cases(site, cases):
    for faults, expected in cases:
        print("faults:", faults)
        for name, options in faults.items():
            site.firewall.fault(name, **options)
        site.fail(expected)
        site.converge()


def test_faults_around_the_write(any_firewall, start):
    run_cases(start(), AROUND_THE_WRITE)


def test_a_daemon_that_does_not_take_the_change(any_firewall, start):
    site = start()
    cases = [({"haproxy_start_fails": {}}, RESTORED), ({"frr_reload_fails": {}}, RESTORED)]
    cases += [({"haproxy_start_fails": {}, "write_fails": {"skip": 1}}, STUCK)]
    cases += [({"haproxy_start_fails": {}, "die_after_write": {"skip": 1}}, None)]
    run_cases(site, cases)

    # Unbound comes last, so every other service has to be put back.
    control = any_firewall.read("/var/unbound/remotecontrol.conf")
    any_firewall.write("/var/unbound/remotecontrol.conf", control.replace("953", "954"))
    before = without_revision(any_firewall.config())
    site.fail("The previous config is saved again.\nUnbound did not confirm it")
    assert without_revision(any_firewall.config()) == before
    site.assert_serves(site.side)
    any_firewall.write("/var/unbound/remotecontrol.conf", control)
    site.converge()


def test_faults_with_dnsmasq_and_openbgpd(firewall, start):
    firewall.configure(lambda tree: tree["unbound"].pop("enable"))
    firewall.install("openbgpd")
    site = start("dnsmasq")
    cases = [({"die_after_write": {}, "html_reply": {"skip": 2}}, UNCERTAIN), ({"cut_after_write": {}}, None)]
    cases += [({"write_rolls_back": {}}, UNCHANGED), ({"openbgpd_reload_fails": {}}, RESTORED)]
    run_cases(site, cases)

    # A dnsmasq that takes no notice of the signal.
    pid = firewall.read("/var/run/dnsmasq.pid")
    bystander = firewall.run(["sh", "-c", "trap '' HUP; sleep 100 >/dev/null 2>&1 & echo $!"]).stdout
    firewall.write("/var/run/dnsmasq.pid", bystander)
    site.fail(RESTORED)
    firewall.write("/var/run/dnsmasq.pid", pid)
    site.converge()


def test_a_controller_that_is_killed_leaves_a_finished_change(firewall, tmp_path):
    (tmp_path / "objects.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": OBJECTS}))
    given = variables(firewall, manifests=str(tmp_path / "objects.json"), **MAIN_JOB)
    command = ["ansible-playbook", "pfkube.edge.sync", "-e", json.dumps(given)]
    controller = subprocess.Popen(
        command, env=ansible_environment(), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, start_new_session=True
    )

    def kill():
        for pid in descendants(controller.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    firewall.before_request(2, kill)
    assert controller.wait(120) == -signal.SIGKILL
    wait_for(lambda: firewall.resolve("app.example.com"), 60)
    firewall.settle()
    assert not sync(firewall, OBJECTS, **MAIN_JOB)["changed"]
    assert firewall.counts()["writes"] == 1
