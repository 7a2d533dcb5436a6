"""The two rulebooks under real ansible-rulebook, with the shipped RBAC."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pytest

from tests.deployment import Rulebook, account_environment, local_rulebook, shipped
from tests.lab.crds import crds
from tests.manifests import ingress, node, service
from tests.unit.kube.objects import gateway, make, route

HALTED = "no more syncs start"


def make_noise(cluster, rounds):
    """Five updates a round, of the kinds that controllers make all day."""
    annotated = "/apis/networking.k8s.io/v1/namespaces/shop/ingresses/app"
    for n in range(rounds):
        foreign = {"metadata": {"annotations": {"example.org/revision": str(n)}}}
        beat = {"type": "MemoryPressure", "status": "False", "message": f"beat {n}"}
        cluster.request("PATCH", annotated, foreign)
        cluster.request("PATCH", "/api/v1/nodes/n1/status", {"status": {"conditions": [beat]}})
        cluster.request("PATCH", "/api/v1/namespaces/shop/services/db", {"spec": {"ports": [{"port": 1000 + n}]}})
        cluster.request("PATCH", "/api/v1/namespaces/kube-system/configmaps/other", {"data": {"n": str(n)}})
        status = {"status": {"listeners": [{"name": "http", "attachedRoutes": n}]}}
        cluster.request("PATCH", "/apis/gateway.networking.k8s.io/v1/namespaces/shop/gateways/edge/status", status)


def test_the_local_rulebook_from_its_start_to_a_refused_login(firewall, cluster, tmp_path):
    others = [
        node("n1", "192.0.2.21"),
        service("db", type="ClusterIP"),
        make("v1", "ConfigMap", "other", "kube-system"),
    ]
    cluster.apply(*crds(), gateway(), route(), ingress("app"), *others)
    password = firewall.password
    firewall.fault("html_reply")
    with local_rulebook(tmp_path, firewall, cluster, pfsense_watch_retry=1) as rulebook:

        def publish(names, **options):
            cluster.apply(*(ingress(name, **options) for name in names))
            for name in names:
                rulebook.wait_until(lambda name=name: firewall.resolve(f"{name}.example.com") == ["192.0.2.50"])
            rulebook.wait_until_idle()

        rulebook.wait_until_idle()
        assert firewall.resolve("web.example.com") == ["192.0.2.80"]
        make_noise(cluster, 100)
        # With no status, it takes one request. A sync for the noise, or an object that it marked, would show beside it.
        publish(["new"], addresses=[], annotations={"dns.pfsense.org/target": "192.0.2.50"})
        assert rulebook.starts() == [("start", 3), ("retry", 0), ("change", 1)]

        firewall.reset_counts()
        publish([f"burst{n}" for n in range(200)])
        assert firewall.counts()["writes"] in (1, 2)

        firewall.set_password("changed-on-the-firewall")
        cluster.apply(ingress("late"))
        rulebook.wait_until(lambda: HALTED in rulebook.log)
        assert firewall.counts()["failed_logins"] == 1
    assert "refused the login of admin" in rulebook.log
    assert password not in rulebook.log
    assert "Traceback" not in rulebook.log
    assert "Not watching" not in rulebook.log


class Controller(BaseHTTPRequestHandler):
    """As much of AWX's API as ansible-rulebook calls. Each job runs for three polls, then ends as `endings` says."""

    def do_GET(self):
        server = self.server
        prompts = {f"ask_{what}_on_launch": False for what in ("limit", "labels", "inventory", "variables")}
        name = shipped("awx/job-template.yml")[0]["job_templates"][0]["name"]
        template = {"type": "job_template", "id": 1, "name": name, "related": {"launch": "/launch/"}, **prompts}
        if not urlsplit(self.path).path.endswith("/jobs/"):
            return self.answer({"version": "24.6.1", "results": [template]})
        server.polls_left -= 1
        number = len(server.launches)
        status, artifacts = ("running", {}) if server.polls_left > 0 else server.endings[number - 1]
        job = {"id": number, "status": status, "artifacts": artifacts, "created": "2026-01-01T00:00:00Z"}
        return self.answer({"results": [job]})

    def do_POST(self):
        server = self.server
        server.launches.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        server.polls_left = 3
        self.answer({"id": len(server.launches), "url": f"/api/v2/jobs/{len(server.launches)}/"})

    def answer(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def controller():
    with HTTPServer(("127.0.0.1", 0), Controller) as server:
        server.launches = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_awx_rulebook_resyncs_retries_and_halts_at_a_refused_login(cluster, controller, tmp_path):
    success = "successful", {"pfkube_edge": {"prod": {"changed": False, "skips": ["Ingress/shop/app: pending"]}}}
    controller.endings = [
        success,
        ("failed", {"pfkube_edge_failure": "other"}),
        success,
        ("error", {}),
        ("failed", {"pfkube_edge_failure": "login_refused"}),
    ]
    environment = {**account_environment(cluster), "EDA_JOB_TEMPLATE_REFRESH_DELAY": "0.1"}
    address = "--controller-url", f"http://127.0.0.1:{controller.server_port}", "--controller-token", "invented"
    with Rulebook("pfkube.edge.sync_awx", tmp_path, environment, *address, pfsense_watch_resync="1") as rulebook:
        rulebook.wait_until(lambda: HALTED in rulebook.log)
        cluster.apply(ingress("late"))
        # It says so again at each resync that it leaves out.
        said = rulebook.log.count(HALTED)
        rulebook.wait_until(lambda: rulebook.log.count(HALTED) >= said + 3)
    assert [reason for reason, _count in rulebook.starts()] == ["start", "resync", "retry", "resync", "retry"]
    assert [launch["extra_vars"] for launch in controller.launches] == [{}] * 5
    turns = [line.split(" - ")[-1].split()[0] for line in rulebook.log.splitlines() if " - pfkube.edge - " in line]
    assert turns[:10] == ["Starting", "The"] * 5
