"""What HAProxy takes while it runs, when it is reloaded after all, and how drift is mended."""

import contextlib

import pytest
import yaml

from tests.checkout import ROOT
from tests.driving import sync
from tests.integration.busy_site import HOST, LIVE, NODES, RELOADED, BusySite, KeptAlive
from tests.integration.test_haproxy import answer, backend, frontend, section, serving, transact  # noqa: F401
from tests.manifests import ingress
from tests.secured import issue


@pytest.fixture
def site(firewall, http_backend):
    return BusySite(firewall, http_backend)


def test_a_reload_and_a_restart_serve_what_the_changed_process_did(any_firewall, site):
    for side, start in ((1, "reload"), (0, "restart")):
        # A server that comes back meets the one of its name that has drained.
        for turn in (side, 1 - side, side):
            wanted = site.move(turn)
            assert site.sync()["services"] == LIVE
            assert site.observed() == wanted
        if start == "reload":
            any_firewall.php("require_once 'haproxy/haproxy.inc'; haproxy_configure();")
        else:
            any_firewall.restart("haproxy")
        assert site.observed() == wanted
        assert not site.sync()["changed"]
    assert any_firewall.complaints("haproxy") == []


def test_a_server_that_leaves_keeps_its_connections_and_gets_no_new_one(firewall, site):
    with contextlib.closing(KeptAlive(firewall.address, 5432)) as stream:
        for nodes in ({"n2": NODES[1]}, {"n1": NODES[2]}, {"n1": NODES[0]}):
            site.nodes = nodes
            assert site.sync()["services"] == LIVE
            assert {firewall.http("db.example.com", port=5432)[1] for _turn in range(4)} == set(nodes.values())
            assert (stream(), stream.body) == (200, NODES[0])


def test_check_mode_tells_the_way_and_the_reason(serving):  # noqa: F811
    option = "pfsense_haproxy_always_reload (module option haproxy_always_reload) is set"
    hashed = {"balance": "source"}
    cases = [
        ([backend(port=8002)], [frontend()], {}, ""),
        ([backend()], [frontend()], {"haproxy_always_reload": True}, option),
        ([backend()], [frontend(), frontend("more", 81)], {}, "the frontend more is new"),
        ([backend()], [frontend()], {}, "the frontend more has gone"),
        ([backend(**hashed)], [frontend()], {}, "the backend app has other settings"),
        ([backend(port=8002, **hashed)], [frontend()], {}, "the backend app balances in a way that fixes its servers"),
    ]
    for backends, frontends, options, reason in cases:
        pid = serving.haproxy_pid()
        for check in (True, False):
            assert serving.haproxy_pid() == pid
            result = transact(serving, backends, frontends, check=check, **options)
            assert result["services"] == (RELOADED if reason else LIVE)
            assert result["reload_reasons"] == ({"haproxy": reason} if reason else {})
            assert (f"HAProxy needs a reload, as {reason}." in result["summary"]) == bool(reason)
        assert (serving.haproxy_pid() != pid) == bool(reason)
        assert answer(serving) == {8001: "first", 8002: "second"}[backends[0]["servers"][0]["port"]]


def test_a_haproxy_that_is_too_old_is_reloaded(serving):  # noqa: F811
    def as_2_2(command):
        assert command.startswith(("show ", "_getsocks")), command
        return ask(command).replace("\nVersion: ", "\nVersion: 2.2.14-") + "\n\n" if command == "show info" else None

    with serving.relaying_haproxy(as_2_2) as ask:
        result = transact(serving, [backend(port=8002)], [frontend()])
    assert result["reload_reasons"] == {"haproxy": "its version is 2.2.14, and the commands need 2.6.12"}
    assert (result["services"], answer(serving)) == (RELOADED, "second")


def test_the_routes_of_version_0_1_cost_one_reload(firewall, http_backend):
    frozen = ROOT / "tests/frozen/pfkube1"
    http_backend("traefik", "192.0.2.50", 80)
    firewall.load((frozen / "config.xml").read_text())
    given = yaml.safe_load((frozen / "inventory.yml").read_text())["kube_control_plane"]["vars"]
    settings = {name: value for name, value in given.items() if name.startswith("pfsense_ingress_")}
    objects = yaml.safe_load((frozen / "manifests.yml").read_text())["items"]
    for name, way in (("first", RELOADED), ("second", LIVE)):
        objects.append(ingress(name, f"{name}.example.net"))
        result = sync(firewall, objects, task_vars=settings)
        assert result["services"] == way
        assert ("let its routes change while it runs" in str(result["summary"])) == (way == RELOADED)
        assert firewall.http(f"{name}.example.net") == firewall.http("shop.example.com", "/cart/1") == (200, "traefik")


def tamperings(firewall):
    def first(command, word):
        return next(line for line in firewall.ask_haproxy(command).splitlines() if word in line).split()

    _id, proxy, _server_id, server, *_rest = first("show servers state", NODES[0])
    certificates = next(word for word in firewall.read("/var/etc/haproxy/haproxy.cfg").split() if "crt_list" in word)
    place = first(f"show ssl crt-list -n {certificates}", HOST)[0]
    foreign = issue(HOST)
    file = place.partition(":")[0]
    yield [f"set server {proxy}/{server} addr {NODES[1]}"]
    yield [f"set ssl cert {file} <<\n{foreign.certificate}{foreign.key}", f"commit ssl cert {file}"]
    yield [f"del ssl crt-list {certificates} {place}"]
    yield [f"add server {proxy}/stray {NODES[2]}:30432", f"set server {proxy}/stray state ready"]
    yield [f"set server {proxy}/{server} state maint", f"del server {proxy}/{server}"]
    acls = [line.split()[0] for line in firewall.ask_haproxy("show acl").splitlines() if "() acl" in line]
    yield [f"del acl #{number} h0.example.net" for number in acls]
    yield [f"del map /dev/./null {first('show map /dev/./null', 'h0.example.net')[1]}"]


def test_drift_in_the_process_is_found_and_mended_without_a_write(firewall, site):
    wanted = site.move(0)
    site.sync(haproxy_always_reload=True)
    firewall.reset_counts()
    for commands in tamperings(firewall):
        for command in commands:
            firewall.ask_haproxy(command)
        assert any(site.observed() != wanted for _turn in range(2)), commands
        result = site.sync()
        assert (result["services"], "back in step" in str(result["summary"])) == (LIVE, True), commands
        assert [site.observed(), site.observed()] == [wanted, wanted], commands
    assert not site.sync()["changed"]
    assert (firewall.counts()["writes"], firewall.counts()["haproxy_reloads"]) == (0, 0)
