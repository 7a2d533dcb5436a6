"""Real keepalived and HAProxy on two hosts of their own. HTTPS servers stand in for API servers that come and go."""

import contextlib
import http.client
import json
import re
import ssl
import time

import pytest

from tests import released_balancer
from tests.integration.balancing import HAPROXY, KEEPALIVED, balance, balancers, holder
from tests.integration.traffic import Traffic
from tests.lab import wait_for
from tests.lab.host import system_program
from tests.nodes import Inventory

VIP, SERVERS = "192.0.2.110", ("192.0.2.21", "192.0.2.22")
THEIR_LISTENER = "listen mail\n    bind :2525\n    server one 192.0.2.21:25\n"
THEIR_INSTANCE = """\
vrrp_instance mail {
    # hunter2
    interface vtnet1
    virtual_router_id 7
    virtual_ipaddress {
        192.0.2.111
    }
}
"""


@pytest.fixture
def pair():
    system_program("keepalived")
    system_program("haproxy")
    with balancers() as nodes:
        yield nodes


def inventory_of(nodes, servers=SERVERS):
    control_plane = {f"cp{address.rpartition('.')[2]}": {"ip": address} for address in servers}
    return Inventory(
        {"kube_control_plane": list(control_plane)},
        {**control_plane, **{node.name: {} for node in nodes}},
        loadbalancer_apiserver={"address": VIP, "port": 6443},
    )


def status():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with contextlib.closing(http.client.HTTPSConnection(VIP, 6443, timeout=5, context=context)) as connection:
        connection.request("GET", "/version")
        return connection.getresponse().status


def answers():
    with contextlib.suppress(OSError):
        return status() == 200


def priorities_become(nodes, *wanted):
    def current(node):
        dump = node.path("/tmp/keepalived.data")
        dump.unlink(missing_ok=True)
        node.run(["sh", "-c", "kill -USR1 $(cat /run/keepalived.pid)"], check=True)
        return int(wait_for(lambda: dump.exists() and re.search(r"Effective priority = (\d+)\n", dump.read_text()))[1])

    wait_for(lambda: tuple(map(current, nodes)) == wanted, 60)


def watch_moves(nodes):
    """Returns a function that gives each time that the VIP has come or gone since."""
    for node in nodes:
        node.run(["sh", "-c", "ip -oneline monitor address >/tmp/moves &"], check=True)
    return lambda: [line for node in nodes for line in node.read("/tmp/moves").splitlines() if VIP in line]


def test_the_vip_moves_only_to_a_host_that_serves_better(pair, http_backend):
    first, second = pair
    inventory = inventory_of(pair)
    balance(inventory, first)
    assert wait_for(lambda: holder(pair, VIP), 60) is first
    moves = watch_moves(pair)
    balance(inventory, second, priority=200)

    # The API servers come and go, and the host with the higher priority never gets its turn.
    servers = [http_backend("api", address, 6443, tls=True) for address in SERVERS]
    priorities_become(pair, 254, 200)
    assert answers()
    for server in servers:
        server.status = 500
    priorities_become(pair, 1, 1)
    # A takeover would come after three missed adverts.
    time.sleep(4)
    assert moves() == []

    for address in SERVERS:
        first.run(["ip", "route", "add", "unreachable", address], check=True)
    for server in servers:
        server.status = 200
    wait_for(lambda: holder(pair, VIP) is second and answers(), 60)

    for address in SERVERS:
        first.run(["ip", "route", "del", "unreachable", address], check=True)
    second.run(["sh", "-c", "p=$(cat /run/haproxy.pid); kill -STOP $p $(pgrep -P $p)"], check=True)
    assert "HAProxy runs and does not answer" in balance(inventory, second, priority=200, fails=True)
    wait_for(lambda: holder(pair, VIP) is first and answers(), 60)
    assert len(moves()) == 4


def test_a_host_whose_first_check_is_slow_does_not_take_the_vip(pair):
    first, second = pair
    inventory = inventory_of(pair)
    balance(inventory, first)
    assert wait_for(lambda: holder(pair, VIP), 60) is first
    balance(inventory, second, priority=250)
    moves = watch_moves(pair)
    # As after a boot, when HAProxy still tries API servers that do not answer.
    script = second.path("/etc/keepalived/pfkube-apiserver-check.py")
    script.write_text(script.read_text().replace("def serves():", "def serves():\n    __import__('time').sleep(3.7)"))
    second.run(["systemctl", "restart", "keepalived"], check=True)
    time.sleep(6)
    priorities_become(pair, 1, 1)
    assert moves() == []


def test_an_upgrade_keeps_the_vip_and_other_peoples_lines(pair, http_backend):
    node, inventory = pair[0], inventory_of(pair)
    for address in (*SERVERS, "192.0.2.23"):
        http_backend("api", address, 6443, tls=True)
    earlier = released_balancer.HAPROXY + "    server spare 192.0.2.23:6443\n" + THEIR_LISTENER
    node.write(HAPROXY, earlier)
    node.write(KEEPALIVED, released_balancer.KEEPALIVED + THEIR_INSTANCE)
    for service in ("haproxy", "keepalived"):
        node.run(["systemctl", "start", service], check=True)
    wait_for(answers, 60)

    moves = watch_moves([node])
    with Traffic(status, rate=10) as traffic:
        upgraded = balance(inventory, node)
        priorities_become([node], 254)
        balance(inventory, node, idle_timeout=60, priority=150)
        assert not balance(inventory, node, idle_timeout=60, priority=150)["changed"]
    assert (set(traffic.seen), moves()) == ({200}, [])
    assert node.read(HAPROXY).endswith(THEIR_LISTENER)
    assert node.read(KEEPALIVED).endswith(THEIR_INSTANCE)
    assert holder([node], "192.0.2.111")
    assert ":2525" in node.run(["ss", "-Hltn"]).stdout
    assert "hunter2" not in json.dumps(upgraded)
    assert "server spare 192.0.2.23:6443" in upgraded["warnings"][0]
    assert node.read(f"{HAPROXY}.orig") == earlier

    edited = node.read(HAPROXY).replace("maxconn 4096", "maxconn 2048")
    node.write(HAPROXY, edited)
    assert "was edited among the role's own lines" in balance(inventory, node, fails=True)
    assert node.read(HAPROXY) == edited
    balance(inventory, node, take_over=True)
    assert (node.read(f"{HAPROXY}.orig"), node.read(f"{HAPROXY}.orig.1")) == (earlier, edited)
    assert node.read(HAPROXY).endswith(THEIR_LISTENER)

    # The holder is a fellow only to a host that would share the VIP with it, for the same API servers.
    assert balance(inventory, pair[1], check=True)["changed"]
    assert "with the VRRP id 110, not 9" in balance(inventory, pair[1], router_id=9, fails=True)
    assert "serves another cluster" in balance(inventory_of(pair, ["192.0.2.24"]), pair[1], fails=True)


@pytest.mark.parametrize("address", ["192.0.2.112", "2001:db8::112"])
def test_an_address_that_another_machine_has_is_refused(pair, address):
    node, other = pair
    inventory = inventory_of(pair)
    other.run(["ip", "address", "add", address, "dev", "vtnet1"], check=True)
    message = balance(inventory, node, address=address, fails=True)
    assert f"Another machine answers for the VIP {address} on vtnet1, from 02:00:00:00:01:52" in message
    assert "has put the VIP" in balance(inventory, other, address=address, fails=True)
    assert not any(one.path(HAPROXY).exists() for one in pair)
    assert balance(inventory, node, address=address, probe_address=False, check=True)["changed"]
