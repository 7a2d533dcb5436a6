"""A failure at each kind of command that changes a running HAProxy."""

import pytest

from tests.integration.busy_site import CONTROLLERS, HOST, LIVE, PRIVATE, RELOADED, BusySite
from tests.integration.test_faults import AROUND_THE_WRITE, UNCHANGED
from tests.integration.traffic import Traffic
from tests.lab import pki
from tests.lab.admin_socket import KILL
from tests.lab.clients import visit

SERVERS = ("add server", "enable health", "state ready", "state maint")
CERTIFICATES = (
    "new ssl cert",
    "set ssl cert",
    "commit ssl cert",
    "add ssl crt-list",
    "del ssl crt-list",
    "del ssl cert",
)


@pytest.fixture
def site(firewall, http_backend):
    """No fault may refuse the host that stays, or let in the one that is kept off."""
    busy, wan = BusySite(firewall, http_backend), firewall.wan_address
    busy.move(0), busy.sync()

    def probe():
        return visit(wan, f"https://{HOST}:8443/", pki.authority().certificate)[0], busy.get(PRIVATE)

    with Traffic(probe, 20) as traffic:
        yield busy
    assert set(traffic.seen) == {(200, 503)}


def once(words, answer, struck):
    def intercept(command):
        if struck or command.startswith("show ") or not all(word in command for word in words.split("+")):
            return None
        struck.append(command)
        return answer() if callable(answer) else answer

    return intercept


def test_the_next_run_finishes_a_change_that_was_cut_off(firewall, site):
    pid = firewall.haproxy_pid()

    def kill():
        # The run's own second look is spoilt too.
        firewall.fault("html_reply")
        return KILL

    for turn, words in enumerate((*SERVERS, *CERTIFICATES, "add map", "commit map+/dev/./null"), 1):
        wanted, struck = site.move(turn % 2), []
        with firewall.relaying_haproxy(once(words, kill, struck)):
            assert "may or may not be saved" in site.sync(fails=True), words
        assert struck and site.get(HOST) in CONTROLLERS
        assert site.sync()["services"] == LIVE, words
        assert site.observed() == wanted, words
    assert not site.sync()["changed"] and firewall.haproxy_pid() == pid


def test_faults_around_the_write(firewall, site):
    pid, side = firewall.haproxy_pid(), 0
    for faults, expected in AROUND_THE_WRITE:
        before, side = site.observed(), 1 - side
        wanted = site.move(side)
        for name, options in faults.items():
            firewall.fault(name, **options)
        result = site.sync(fails=bool(expected))
        firewall.settle()
        if expected:
            assert expected in result and (expected != UNCHANGED or site.observed() == before), faults
            site.sync()
        assert site.observed() == wanted, faults
    assert not site.sync()["changed"] and firewall.haproxy_pid() == pid


def test_a_command_that_is_refused_ends_in_a_reload(firewall, site):
    cases = [("add server", "Permission denied\n\n"), ("commit ssl cert", ""), ("add map", "Out of memory.\n\n")]
    # HAProxy seems to take these, and does nothing.
    cases += [("commit map+/dev/./null", "\n"), ("state maint", "\n")]
    for turn, (words, answer) in enumerate(cases, 1):
        wanted = site.move(turn % 2)
        with firewall.relaying_haproxy(once(words, answer, [])):
            result = site.sync()
        assert result["services"] == RELOADED, words
        assert site.observed() == wanted, words
        assert "HAProxy is reloaded after all" in str(result["warnings"])
    assert not site.sync()["changed"]


def test_a_change_is_undone_without_a_reload_when_a_later_service_fails(firewall, site):
    control = firewall.read("/var/unbound/remotecontrol.conf")
    # First with a table in use, and then with the ACLs of a fresh start.
    for _turn in range(2):
        before, pid = site.observed(), firewall.haproxy_pid()
        site.move(1)
        firewall.write("/var/unbound/remotecontrol.conf", control.replace("953", "954"))
        assert "The previous config is saved again" in site.sync(fails=True, dns_enabled=True, verify_timeout=2)
        assert (site.observed(), firewall.haproxy_pid()) == (before, pid)
        firewall.write("/var/unbound/remotecontrol.conf", control)
        firewall.restart("unbound")
        firewall.php("require_once 'haproxy/haproxy.inc'; haproxy_configure();")
        assert site.observed() == before


def test_a_refused_command_and_a_failed_start_restore_what_was_served(firewall, site):
    before = site.observed()
    wanted = site.move(1)
    firewall.fault("haproxy_start_fails")
    with firewall.relaying_haproxy(once("add map", "Out of memory.\n\n", [])):
        assert site.sync(fails=True).endswith("The previous config is restored, and the services run with it.")
    assert site.observed() == before
    site.sync()
    assert site.observed() == wanted
