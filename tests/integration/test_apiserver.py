"""The API endpoint, with real API servers and kubectl behind and before the stand-in firewall."""

import contextlib
import csv
import http.client
import json
import signal
import ssl
import subprocess
import time

from tests.checkout import COLLECTIONS, ROOT
from tests.driving import module, playbook, variables
from tests.inventories import NAME, VIP, build_endpoint, inventory
from tests.lab import wait_for
from tests.lab.control_plane import ApiServer, ControlPlane
from tests.lab.host import kube_program

# Twice the HAProxy package's default timeout.
IDLE_SECONDS = 60


def server_statistics(firewall):
    code = """$socket = stream_socket_client('unix:///tmp/haproxy.socket');
        fwrite($socket, "show stat -1 4 -1\\n");
        $toreturn = stream_get_contents($socket);"""
    return {row["svname"]: row for row in csv.DictReader(firewall.php(code).strip().splitlines())}


def wait_until_up(firewall, *names):
    def up():
        return {name for name, row in server_statistics(firewall).items() if row["status"].startswith("UP")}

    wait_for(lambda: up() == set(names), 90)


def request(plane, path, created=None):
    """On a new connection through the VIP, with verified TLS."""
    tls = ssl.create_default_context(cafile=plane.ca_path)
    connection = http.client.HTTPSConnection(VIP, 6443, context=tls, timeout=60)
    headers = {"Authorization": f"Bearer {plane.tokens['admin']}", "Connection": "close"}
    connection.request("POST" if created else "GET", path, created and json.dumps(created), headers)
    return connection.getresponse()


def statuses(plane, count):
    def status():
        with request(plane, "/version") as response:
            return response.status

    return {status() for _ in range(count)}


def test_three_api_servers_behind_the_vip(firewall, tmp_path):
    with ControlPlane(names=[VIP, NAME]) as plane, contextlib.ExitStack() as cleanup:

        def kubectl(*arguments):
            argv = [kube_program("kubectl"), "--kubeconfig", kubeconfig, "--cache-dir", tmp_path, *arguments]
            return subprocess.run(argv, capture_output=True, text=True, check=True, timeout=120).stdout

        kubeconfig = plane.kubeconfig(f"https://{VIP}:6443", client_certificate=True)
        build_endpoint(firewall)
        assert firewall.resolve(NAME) == [VIP]

        # With one server up, the watch is on the one that stays.
        ApiServer(plane, "192.0.2.11").wait_until_ready()
        wait_until_up(firewall, "cp1")
        watch = cleanup.enter_context(request(plane, "/api/v1/namespaces/default/secrets?watch=1&resourceVersion=0"))
        silent_since = time.monotonic()
        assert watch.status == 200

        doomed = ApiServer(plane, "192.0.2.12")
        draining = ApiServer(plane, "192.0.2.13", flags=["--shutdown-delay-duration=10m"])
        doomed.wait_until_ready(), draining.wait_until_ready()
        wait_until_up(firewall, "cp1", "cp2", "cp3")
        # The token file has no such user, so the client certificate has reached the API server.
        whoami = json.loads(kubectl("--tls-server-name", NAME, "auth", "whoami", "-o", "json"))["status"]["userInfo"]
        assert whoami["username"] == "admin" and "X509" in str(whoami["extra"])
        before = server_statistics(firewall)
        assert statuses(plane, 9) == {200}
        assert all(int(row["stot"]) > int(before[name]["stot"]) for name, row in server_statistics(firewall).items())

        doomed.stop()
        assert statuses(plane, 30) == {200}

        # After SIGTERM it goes on serving, and only /readyz says otherwise.
        draining.process.send_signal(signal.SIGTERM)
        wait_until_up(firewall, "cp1")
        before = server_statistics(firewall)["cp3"]
        assert before["check_code"] == "500"
        assert statuses(plane, 12) == {200}
        assert server_statistics(firewall)["cp3"]["stot"] == before["stot"]

        time.sleep(max(0, silent_since + IDLE_SECONDS - time.monotonic()))
        kubectl("create", "secret", "generic", "late")
        assert json.loads(watch.readline())["object"]["metadata"]["name"] == "late"


def test_the_example_builds_the_endpoint_before_kubespray_runs(firewall, tmp_path):
    stand_in = tmp_path / "ansible_collections/kubernetes_sigs/kubespray/playbooks/cluster.yml"
    stand_in.parent.mkdir(parents=True)
    task = {"debug": {"msg": "kubespray gets {{ apiserver_loadbalancer_domain_name }}"}}
    stand_in.write_text(json.dumps([{"hosts": "k8s_cluster", "gather_facts": False, "tasks": [task]}]))
    example = ROOT / "examples/kubespray"
    arguments = ["-i", example / "inventory/inventory.ini", "--limit", "worker2"]

    # No node runs sshd, and a connection would fail.
    first = playbook("pfkube.edge.apiserver", variables(firewall), *arguments)
    assert "WARNING" not in first.text
    assert list(server_statistics(firewall)) == ["cp1", "cp2", "cp3"]
    assert firewall.resolve("api.prod.example.com") == [VIP]
    counts = firewall.counts()
    assert (counts["writes"], counts["filter_reloads"], counts["unbound_restarts"]) == (1, 1, 0)

    # The test's own machine stands for the node. It has neither the firewall as its resolver nor a cluster.
    local = {"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    wrapped = playbook(
        example / "cluster.yml",
        {**variables(firewall), **local},
        *arguments,
        "--skip-tags=endpoint_name,endpoint_verify",
        ANSIBLE_COLLECTIONS_PATH=f"{COLLECTIONS}:{tmp_path}",
    )
    assert wrapped.changed == 0 and "kubespray gets api.prod.example.com" in wrapped.text


def answer(firewall, address=VIP, port=6443, source=None):
    try:
        return firewall.http(NAME, address=address, port=port, source=source)[0]
    except ConnectionError:
        return None


def test_source_ranges_always_admit_the_nodes(firewall, http_backend):
    http_backend("api", "192.0.2.11", 6443)
    http_backend("supervisor", "192.0.2.11", 9345)
    build_endpoint(firewall, check="connect", allowed_sources="192.0.2.48/29", extra_ports=[9345])
    wanted = {"192.0.2.50": 200, "192.0.2.21": 200, "192.0.2.13": 200, "192.0.2.30": None}
    for port in (6443, 9345):
        assert {source: answer(firewall, port=port, source=source) for source in wanted} == wanted


def test_a_move_that_fails_late_leaves_the_old_endpoint_serving(firewall, http_backend):
    http_backend("api", "192.0.2.11", 6443)

    def use_dnsmasq(tree):
        del tree["unbound"]["enable"]
        tree["dnsmasq"] = {"enable": ""}

    firewall.configure(use_dnsmasq)
    build_endpoint(firewall, check="connect")
    moved = inventory(
        {"loadbalancer_apiserver": {"address": "192.0.2.101"}, "apiserver_loadbalancer_domain_name": NAME}
    )
    # An unwritable hosts file fails the last service, when the VIP and HAProxy have already moved.
    firewall.php("unlink('/etc/hosts'); mkdir('/etc/hosts');")
    message = build_endpoint(firewall, moved, check="connect", allow_change=True, fails=True)
    assert "/etc/hosts" in message and "HAProxy did not confirm" not in message
    assert answer(firewall) == 200

    firewall.php("rmdir('/etc/hosts');")
    build_endpoint(firewall, moved, check="connect", allow_change=True)
    assert answer(firewall, "192.0.2.101") == 200
    assert [
        vip["address"] for vip in module(firewall, "virtual_ips", None, state="gathered", scope="apiserver")["gathered"]
    ] == ["192.0.2.101"]
