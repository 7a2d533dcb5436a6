"""Promise 2 for HAProxy: a hundred changes, and no client notices."""

import contextlib
import json

from tests.integration.busy_site import HOST, LIVE, PRIVATE, BusySite, KeptAlive
from tests.integration.test_apiserver import request, server_statistics
from tests.integration.traffic import Traffic
from tests.inventories import NAME, VIP
from tests.lab import pki, wait_for
from tests.lab.clients import visit
from tests.lab.control_plane import ApiServer, ControlPlane


def test_a_hundred_changes_end_no_connection_and_fail_no_request(firewall, http_backend):
    with ControlPlane(names=[VIP, NAME]) as plane, contextlib.ExitStack() as cleanup:
        api_server = ApiServer(plane, "192.0.2.11")
        site, wan = BusySite(firewall, http_backend), firewall.wan_address
        assert "hard-stop-after 5s" in firewall.read("/var/etc/haproxy/haproxy.cfg")
        api_server.wait_until_ready()
        wait_for(lambda: server_statistics(firewall)["cp1"]["status"] == "UP", 60)
        pid = firewall.haproxy_pid()
        watch = cleanup.enter_context(request(plane, "/api/v1/namespaces/default/secrets?watch=1&resourceVersion=0"))

        def kept_alive(*arguments, **options):
            return cleanup.enter_context(contextlib.closing(KeptAlive(*arguments, **options)))

        stream = kept_alive(firewall.address, 5432)
        probes = {
            "keep-alive": (kept_alive(wan, 8080), 200),
            "keep-alive with TLS": (kept_alive(wan, 8443, tls=True), 200),
            "the host that is kept off": (lambda: site.get(PRIVATE), 503),
            "a held TCP stream": (stream, 200),
            "new TLS connections": (lambda: visit(wan, f"https://{HOST}:8443/", pki.authority().certificate)[0], 200),
            "new TCP streams": (lambda: firewall.http("db.example.com", port=5432)[0], 200),
        }
        with contextlib.ExitStack() as load:
            traffic = {name: load.enter_context(Traffic(probe, 15, 900)) for name, (probe, _status) in probes.items()}
            for turn in range(100):
                assert site.change(turn)["services"] == LIVE, turn
                assert_follows(site)
        assert {name: set(traffic[name].seen) for name in probes} == {name: {probes[name][1]} for name in probes}
        assert (firewall.haproxy_pid(), firewall.counts()["haproxy_reloads"]) == (pid, 0)
        assert firewall.counts()["writes"] == 100 and not site.sync()["changed"]

        assert request(plane, "/api/v1/namespaces/default/secrets", {"metadata": {"name": "late"}}).status == 201
        assert json.loads(watch.readline())["object"]["metadata"]["name"] == "late"
        # Some 50 servers have left. Those that nothing uses any more do not pile up.
        assert len(firewall.ask_haproxy("show servers state").splitlines()) < 30


def assert_follows(site):
    assert site.get(f"h{site.hosts}.example.net") == site.get("api.example.net", "/p0") == 503
    servers = {site.get("api.example.net", path) for path in site.paths}
    servers |= {site.get(f"h{number}.example.net") for number in range(site.hosts)[-1:]}
    assert {site.get(HOST), *servers} <= set(site.controllers) and site.database() in site.nodes.values()
    assert all(site.certificate(name) == pair.certificate for name, pair in site.pairs.items())
