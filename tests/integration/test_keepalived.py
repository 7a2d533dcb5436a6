"""Real keepalived and HAProxy on the control-plane hosts, beside real API servers on the same port.

The inventory is that of kubespray's issue 2051: old group names, the VIP as everybody's access_ip, and API servers
that are bound to their hosts' own addresses.
"""

import contextlib
import json

import pytest

from tests.integration.balancing import CHECK, HAPROXY, KEEPALIVED, VIP, balance, balancers, holder
from tests.integration.traffic import Traffic
from tests.lab import LabError, network, wait_for
from tests.lab.host import system_program
from tests.lab.kubeadm import CONFIG, KubeadmCluster
from tests.nodes import Inventory, molecule, step

NAME = "api.example.com"


def inventory_of(control_plane, workers=(), vip=VIP):
    hosts = {node.name: {**node.variables(), "ip": node.address} for node in (*control_plane, *workers)}
    for node in control_plane:
        hosts[node.name]["kube_apiserver_bind_address"] = node.address
    return Inventory(
        {"kube-master": [node.name for node in control_plane], "kube-node": list(hosts)},
        hosts,
        loadbalancer_apiserver={"address": vip, "port": 6443},
        apiserver_loadbalancer_domain_name=NAME,
        access_ip=vip,
        loadbalancer_apiserver_localhost=False,
        apiserver_keepalived_packages=[],
    )


@pytest.fixture(scope="module", autouse=True)
def _daemons():
    system_program("keepalived")
    system_program("haproxy")


@pytest.fixture(scope="module")
def site():
    with KubeadmCluster(f"https://{NAME}:6443", {NAME: VIP}, sans=[VIP]) as cluster:
        cluster.inventory = inventory_of(cluster.control_plane, [cluster.worker])
        yield cluster


@pytest.fixture
def serving(site):
    for node in site.control_plane:
        balance(site.inventory, node)
        node.actions()
    wait_for(lambda: holder(site.control_plane) and answers(site), 60)
    return site


@pytest.fixture
def pair():
    with balancers() as nodes:
        yield nodes


def answers(site):
    with contextlib.suppress(OSError):
        return site.request("GET", "/api/v1/namespaces/default", address=VIP, name=NAME)["kind"] == "Namespace"


def reaches_the_api(node):
    """kubeadm, as a client with verified TLS and a client certificate, through the URL in the kubeconfig."""
    assert f"server: https://{NAME}:6443" in node.read(f"{CONFIG}/super-admin.conf")
    return node.run(["kubeadm", "token", "list", "--kubeconfig", f"{CONFIG}/super-admin.conf"]).returncode == 0


def test_molecule_converges_once_and_both_hosts_reach_the_api(site, tmp_path):
    output = molecule("apiserver_keepalived", site.inventory, tmp_path)

    assert output.count(f"https://{NAME}:6443 and 2 API servers answer as {NAME}, {VIP}") == 2
    for node in site.control_plane:
        assert "reload haproxy" not in node.actions()
        listeners = {line.split()[3] for line in node.run(["ss", "-Hltn"]).stdout.splitlines()}
        assert listeners == {f"{VIP}:6443", f"{node.address}:6443"}
        assert reaches_the_api(node)


def test_the_vip_fails_over_when_its_host_drops_off(serving):
    lost = holder(serving.control_plane)
    (survivor,) = set(serving.control_plane) - {lost}
    # Its link stays up, as when a switch dies further on: the peer must notice the silence.
    network.ip(f"link set dev lan{lost.pid} nomaster")
    try:
        wait_for(lambda: holder([survivor]) and answers(serving), 60)
        assert reaches_the_api(survivor)
    finally:
        lost.run(["systemctl", "stop", "keepalived"], check=True)
        network.ip(f"link set dev lan{lost.pid} master lan")
    assert balance(serving.inventory, lost)["changes"] == [
        {"name": "keepalived", "before": "stopped", "after": "start"}
    ]
    wait_for(lambda: reaches_the_api(lost), 60)


def test_the_vip_leaves_a_host_whose_haproxy_has_died(serving):
    broken = holder(serving.control_plane)
    broken.run(["systemctl", "stop", "haproxy"], check=True)
    wait_for(lambda: holder(serving.control_plane) not in (broken, None) and answers(serving), 60)
    assert reaches_the_api(broken)


def test_a_dead_api_server_fails_no_new_connection(serving):
    node = serving.control_plane[1]
    serving.servers[node.name].stop()
    try:
        assert all(answers(serving) for _ in range(10))
    finally:
        serving.start_server(node)
        serving.wait_until_ready(node)


def test_a_change_reloads_only_haproxy_and_fails_no_request(serving):
    node = holder(serving.control_plane)
    with Traffic(lambda: serving.request("GET", "/livez", address=VIP, name=NAME), rate=30) as traffic:
        for seconds in (7200, 3600):
            balance(serving.inventory, node, idle_timeout=seconds)
            so_far = len(traffic.seen)
            wait_for(lambda so_far=so_far: len(traffic.seen) > so_far + 10, 60)
    assert set(traffic.seen) == {"ok"}
    assert node.actions() == ["reload haproxy"] * 2


def test_allowed_sources_shut_out_others_but_never_the_nodes(serving):
    node = holder(serving.control_plane)
    balance(serving.inventory, node, allowed_sources="198.51.100.0/24")
    wait_for(lambda: not answers(serving), 30)
    for client in serving.control_plane:
        assert step(serving.inventory, client, "verify")["notes"]
    assert [node.run(["python3", CHECK, name]).returncode for name in ("serves", "holds")] == [0, 0]


def test_an_ipv6_vip_with_unicast_peers_has_one_holder(pair):
    vip = "2001:db8::100"
    inventory = inventory_of(pair, vip=vip)
    for node, priority in zip(pair, (200, 100), strict=True):
        balance(inventory, node, peers="2001:db8::81,2001:db8::82", priority=priority)
    first = wait_for(lambda: holder(pair, vip), 60)
    assert f"[{vip}]:6443" in first.run(["ss", "-Hltn"]).stdout
    first.run(["systemctl", "stop", "keepalived"], check=True)
    wait_for(lambda: holder(pair, vip) not in (first, None), 60)


def test_check_mode_shows_each_file_and_touches_nothing(pair):
    result = balance(inventory_of(pair, vip="192.0.2.101"), pair[0], check=True)
    assert [change["name"] for change in result["changes"]] == [HAPROXY, "haproxy", CHECK, KEEPALIVED, "keepalived"]
    assert "server lb82 192.0.2.82:6443" in result["changes"][0]["after"]
    assert "interface vtnet1" in result["changes"][3]["after"]
    assert not any(pair[0].path(path).exists() for path in (HAPROXY, CHECK, KEEPALIVED))
    assert pair[0].actions() == []


def test_somebody_elses_file_is_replaced_only_on_request_and_never_shown(pair):
    node, inventory = pair[0], inventory_of(pair, vip="192.0.2.101")
    theirs = "vrrp_instance mail {\n  auth_pass hunter2\n}\n"
    node.write(KEEPALIVED, theirs)
    assert "apiserver_keepalived_take_over" in balance(inventory, node, fails=True)
    assert not node.path(HAPROXY).exists()
    assert "hunter2" not in json.dumps(balance(inventory, node, take_over="true"))
    assert node.read(f"{KEEPALIVED}.orig") == theirs


def test_a_failed_move_is_undone_and_a_cut_run_is_finished(pair):
    node, inventory = pair[0], inventory_of(pair, vip="192.0.2.101")
    balance(inventory, node)
    before = node.read(HAPROXY), node.read(KEEPALIVED)
    assert "apiserver_keepalived_allow_change" in balance(inventory, node, address="192.0.2.102", fails=True)

    node.write("/run/fail-reload-keepalived", "")
    assert "previous configuration is back" in balance(
        inventory, node, address="192.0.2.102", allow_change=True, fails=True
    )
    assert (node.read(HAPROXY), node.read(KEEPALIVED)) == before
    wait_for(lambda: "192.0.2.101:6443" in node.run(["ss", "-Hltn"]).stdout, 30)

    node.write("/usr/local/bin/cut", '#!/bin/sh\n[ $1 = reload ] && kill -9 $PPID || systemctl "$@"\n', 0o755)
    with pytest.raises(LabError, match="python3 exited"):
        balance(inventory, node, idle_timeout=60, systemctl="/usr/local/bin/cut")
    node.actions()
    balance(inventory, node, idle_timeout=60)
    assert node.actions() == ["reload haproxy"]


def test_layouts_that_cannot_work_are_refused_before_any_write(pair):
    node = pair[0]
    for options, remedy in [
        ({"address": "198.51.100.1"}, "set apiserver_keepalived_interface"),
        ({"interface": "eth9"}, "no interface eth9"),
        ({"address": "203.0.113.81"}, "a fixed address of this host"),
        ({"address": node.address}, "forward to itself"),
        ({"peers": ["2001:db8::82"]}, "is not IPv4"),
        ({"peers": [VIP]}, "is in apiserver_keepalived_peers"),
        ({"router_id": 256}, "from 1 to 255"),
        ({"interface": "eth0\nnotify /bin/sh"}, "apiserver_keepalived_interface is not valid"),
    ]:
        assert remedy in balance(inventory_of(pair), node, fails=True, **options)
    for variables, remedy in [
        ({"kube_apiserver_bind_address": "::", "access_ip": node.address}, "give the endpoint another port"),
        ({"kube_vip_enabled": True, "kube_vip_address": VIP}, "kube-vip claims"),
    ]:
        inventory = inventory_of(pair)
        inventory.hosts[node.name].update(variables)
        assert remedy in balance(inventory, node, fails=True)
    assert not node.path(HAPROXY).exists()
