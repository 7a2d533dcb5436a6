"""Follows docs/getting-started.md, with real Traefik, from a firewall with nothing on it to working HTTPS."""

import contextlib
import re
import subprocess

import pytest
import yaml

from tests.checkout import ROOT
from tests.driving import playbook, skips, sync
from tests.lab import pki, wait_for
from tests.lab.clients import served_certificate, visit
from tests.lab.host import kube_program
from tests.lab.hosts import LanHost
from tests.lab.traefik import Traefik, WebSocketApplication, behind_ingress, websocket
from tests.manifests import CHALLENGE, ingress
from tests.secured import secret, secured

HOST, CHAT = "shop.example.com", "chat.example.com"
PAGE = (ROOT / "docs/getting-started.md").read_text()
VARIABLES, INGRESS = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def traefik(cluster):
    started = Traefik(cluster, "192.0.2.50")
    yield started
    started.stop()


def apply_rights(cluster, file, *arguments):
    """For the lab's user `reader`, in place of the service account."""
    manifests = [one for one in yaml.safe_load_all((ROOT / "deploy" / file).read_text()) if "Role" in one["kind"]]
    for manifest in manifests:
        manifest.update({"subjects": [{"kind": "User", "name": "reader"}]} if "subjects" in manifest else {})
    command = [kube_program("kubectl"), f"--kubeconfig={cluster.kubeconfig}", "create", *arguments, "-f", "-"]
    own = (manifest for manifest in manifests if "namespace" not in manifest["metadata"])
    subprocess.run(command, input=yaml.safe_dump_all(own), text=True, check=True, capture_output=True)


@pytest.mark.parametrize("firewall_options", [{}], ids=["factory"])
def test_the_page_ends_in_https_from_the_lan_and_the_wan(firewall, cluster, traefik, http_backend, tmp_path, request):
    assert len(VARIABLES.strip().splitlines()) <= 15
    firewall.start_filter()
    root, wan, chat = pki.Authority("Root"), firewall.wan_address, WebSocketApplication("chat", "192.0.2.57", 8000)
    request.addfinalizer(chat.stop)
    applications = http_backend("shop", "192.0.2.55", 8000), http_backend("cm-acme-http-solver-x", "192.0.2.56", 8089)
    own = {"addresses": [], "ingressClassName": "traefik"}
    solver = ingress("cm-acme-http-solver-x", (HOST, CHALLENGE, "Exact"), **own)
    cluster.apply(*(manifest for one in (*applications, chat) for manifest in behind_ingress(one)))
    cluster.apply(yaml.safe_load(INGRESS), solver, secured("chat", **own))
    traefik.wait_for_hosts(HOST, CHALLENGE, CHAT)
    apply_rights(cluster, "rbac.yml")
    settings = {name.removeprefix("pfsense_"): value for name, value in yaml.safe_load(VARIABLES).items()}

    def run(**options):
        return sync(firewall, cluster, **settings, **options, kubeconfig=str(cluster.kubeconfig_for("reader")))

    # Whoever skips the page's third step keeps the GUI, and is told of that step.
    assert "System > Advanced" in run(fails=True)
    assert (firewall.counts()["writes"], firewall.http(HOST)[0]) == (0, 301)
    firewall.move_gui()
    assert any("may not get Secrets in shop; apply deploy/rbac-secrets.yml" in said for said in run()["warnings"])
    apply_rights(cluster, "rbac-secrets.yml", "--namespace", "shop")
    wait_for(lambda: ("Secret/shop/shop-tls", "", "pending") in skips(run()))
    assert served_certificate(wan, 443, HOST) is None
    assert visit(wan, f"http://{HOST}{CHALLENGE}") == (200, "cm-acme-http-solver-x")
    assert visit(wan, f"http://{HOST}/cart?item=1") == (308, f"https://{HOST}/cart?item=1")

    issuer = pki.Authority("Issuer", root)
    cluster.apply(secret("shop-tls", issuer.issue(HOST)), secret("chat", issuer.issue(CHAT)))
    (tmp_path / "edge.yml").write_text(VARIABLES)
    environment = {
        "PFSENSE_URL": firewall.url,
        "PFSENSE_PASSWORD": firewall.password,
        "PFSENSE_SSLCAFILE": firewall.ca_path,
        "KUBECONFIG": str(cluster.kubeconfig),
    }
    played = playbook("pfkube.edge.sync", None, "-e", "@edge.yml", cwd=tmp_path, **environment)
    assert f"+ certificate prod_shop_shop-tls: for {HOST} until" in played.text
    assert visit(wan, f"https://{HOST}/cart", root.certificate) == (200, "shop")
    with LanHost(80) as laptop:
        for address in (wan, *firewall.resolve(HOST)):

            def browse(address=address):
                with contextlib.suppress(OSError):
                    return visit(address, f"https://{HOST}/cart", root.certificate)

            wait_for(lambda browse=browse: laptop.call(browse) == (200, "shop"))
    assert firewall.resolve(HOST) == [traefik.address]

    renewal = issuer.issue(HOST)
    cluster.apply(secret("shop-tls", renewal))
    with websocket(wan, 443, CHAT, root.certificate) as connection:
        assert run()["warnings"] == []
        connection.send("still here")
        assert connection.recv(10) == "chat: still here"
    assert renewal.certificate.startswith(served_certificate(wan, 443, HOST))
    assert not run()["changed"]
