"""Certificates as clients get them from HAProxy, and the way of their keys."""

import base64
import json

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._targets.xmlrpc import XmlRpcClient
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.driving import feature_roles, manifest_file, module, playbook, skips, sync, variables
from tests.integration.test_ha_pair import pair_up
from tests.lab import pki, wait_for
from tests.lab.clients import served_certificate, visit
from tests.lab.traefik import behind_ingress, call_grpc
from tests.manifests import ingress
from tests.secured import CONTROLLER, SETTINGS, WEB, issue, publish, secret, secured, traces_of

HOST = "shop.example.com"


def gets(firewall, name):
    return served_certificate(firewall.wan_address, 8443, name)


def given(pair):
    return [{"name": "shop", "certificate": pair.certificate, "private_key": pair.key}]


def test_each_host_gets_its_own_tenants_certificate_or_none(any_firewall, http_backend):
    http_backend("controller", "192.0.2.50", 80)
    shop = issue(HOST, key=rsa.generate_private_key(65537, 2048))
    greedy = issue("blog.example.com", HOST, "bare.example.com", "*.example.com")
    theirs = secured("blog", "blog.example.com", "*.example.com", (HOST, "/x"), namespace="blog", created="2026-06-01")
    objects = [secured("shop", created="2026-01-01"), secret("shop", shop), ingress("bare"), secured("late")]
    objects += [theirs, secret("blog", greedy, "blog")]
    frontends = {"ingress_create_frontends": [{**WEB, "redirect_to_https": True, "allowed_sources": ["0.0.0.0/0"]}]}
    publish(any_firewall, *objects, **frontends)
    names = (HOST, "blog.example.com", "any.example.com", "bare.example.com", "late.example.com", "example.net", None)
    expected = [shop.certificate, greedy.certificate, greedy.certificate, None, None, None, None]
    assert [gets(any_firewall, name) for name in names] == expected
    assert visit(any_firewall.wan_address, f"http://{HOST}:8080/a?b=c") == (308, f"https://{HOST}:8443/a?b=c")
    assert any_firewall.complaints("haproxy") == []
    assert not publish(any_firewall, *objects, **frontends)["changed"]

    wildcard = issue("*.example.com")
    publish(any_firewall, *objects, secret("all", wildcard, "infra"), ingress_secrets=["infra/all"], **frontends)
    assert gets(any_firewall, "blog.example.com") == greedy.certificate
    assert gets(any_firewall, "bare.example.com") == wildcard.certificate


@pytest.fixture
def exchanges(monkeypatch):
    """Each order that is sent to the firewall and its reply, as text."""
    seen, send = [], XmlRpcClient.exec_php

    def recording(client, script):
        reply = send(client, script)
        seen.append([base64.b64decode(text).decode() for text in (script.split("'")[1], reply)])
        return reply

    monkeypatch.setattr(XmlRpcClient, "exec_php", recording)
    return seen


def test_a_renewal_is_served_at_once_and_a_key_travels_only_when_it_is_new(firewall, exchanges):
    first = issue(HOST)
    module(firewall, "certificates", given(first))
    module(firewall, "haproxy_frontends", [{**WEB, "certificates": ["shop"]}], owner="operator")
    module(firewall, "transaction", [{"haproxy_settings": {"enable": True}}], owner="operator")
    same_key, new_key = issue(HOST, key=serialization.load_pem_private_key(first.key.encode(), None)), issue(HOST)
    for renewal, keys_sent in ((same_key, 0), (new_key, 1), (new_key, 0)):
        exchanges.clear()
        module(firewall, "certificates", given(renewal))
        assert gets(firewall, HOST) == renewal.certificate
        assert sum('"prv"' in order for order, _reply in exchanges) == keys_sent
        (saved,) = firewall.config()["cert"]
        assert not any("prv" in json.loads(reply).get("values", {}).get("cert", [{}])[0] for _, reply in exchanges)
        assert not any(saved["prv"][60:100] in reply for _order, reply in exchanges)

    module(firewall, "haproxy_frontends", [], owner="operator", state="overridden")

    def choose(tree):
        tree["system"]["webgui"]["ssl-certref"] = saved["refid"]

    firewall.before_request(2, lambda: firewall.configure(choose, apply=False, dirty=False))
    assert "has come into use" in module(firewall, "certificates", [], state="overridden", fails=True)
    assert "while the GUI uses it" in module(firewall, "certificates", [], state="overridden")["skips"][0]["reason"]


def test_a_certificate_that_is_replaced_in_place_is_served_after_the_next_run(firewall):
    def put(pair):
        fields = {"crt": pair.certificate, "prv": pair.key}
        encoded = {key: base64.b64encode(text.encode()).decode() for key, text in fields.items()}
        entry = {"refid": "5f0000000000a", "descr": "acme", **encoded}
        firewall.configure(lambda tree: tree.update(cert=[entry]), apply=False, dirty=False)
        return pair

    options = {"ingress_create_frontends": [{**WEB, "certificates": ["acme"]}], "ingress_secret_namespaces": []}
    put(issue(HOST))
    publish(firewall, ingress("shop"), **options)
    renewal = put(issue(HOST, days=(-1, 3)))
    result = publish(firewall, ingress("shop"), **options)
    assert (result["services"], gets(firewall, HOST)) == ({"haproxy": "updated while running"}, renewal.certificate)
    assert any(warning.startswith("The certificate acme ends on") for warning in result["warnings"])


def test_a_chain_that_only_haproxy_refuses_costs_that_renewal_alone(firewall):
    good, blog = issue(HOST), issue("blog.example.com")
    publish(firewall, secured("shop"), secret("shop", good))
    weak_issuer = issue("issuer.example.com", key=rsa.generate_private_key(65537, 1024))
    renewal = issue(HOST)
    renewal = pki.Identity(renewal.certificate + weak_issuer.certificate, renewal.key)
    result = publish(firewall, secured("shop"), secret("shop", renewal), secured("blog"), secret("blog", blog))
    assert skips(result) == [("Secret/shop/shop", "prod_shop_shop", "invalid")]
    assert [gets(firewall, name) for name in (HOST, "blog.example.com")] == [good.certificate, blog.certificate]


@pytest.mark.parametrize(("certificates", "haproxy"), [(True, True), (True, False), (False, True)])
def test_both_nodes_of_a_pair_serve_a_secret_and_its_renewal(firewall, second_firewall, certificates, haproxy):
    pair_up(firewall, second_firewall, **({"enablesync": ""} if haproxy else {}))
    firewall.sync_to(second_firewall, ["virtualip", *(["certs"] if certificates else [])])
    secondary = {"secondary_url": second_firewall.url, "secondary_password": second_firewall.password}
    for pair in (issue(HOST), issue(HOST)):
        publish(firewall, secured("shop"), secret("shop", pair), **secondary)
        for node in (firewall, second_firewall):
            node.settle()
            wait_for(lambda node=node, pair=pair: gets(node, HOST) == pair.certificate)
    assert not publish(firewall, secured("shop"), secret("shop", pair), **secondary)["changed"]


def test_grpc_passes_a_frontend_that_ends_tls(firewall, cluster, traefik, grpc_application):
    host, application = "api.example.com", grpc_application("api", "192.0.2.30", 8002)
    cluster.apply(*behind_ingress(application), secured("api", ingressClassName="in"), secret("api", issue(host)))
    controller = traefik("192.0.2.20", "in")
    controller.wait_for_hosts(host)
    sync(firewall, cluster, **{**SETTINGS, "ingress_controller_service": controller.service})
    assert call_grpc(firewall.wan_address, 8443, host, "hi", pki.authority().certificate) == "api: hi"


def test_no_key_reaches_the_output_a_log_or_a_temporary_file(firewall, tmp_path):
    own, tenants = issue("own.example.com"), issue(HOST)
    inputs, traces = tmp_path / "inputs", tmp_path / "traces"
    inputs.mkdir()
    traces.mkdir()
    certificate, key = (f"{{{{ lookup('file', '{path}') }}}}" for path in own.save(inputs, "own"))
    config = [{"name": "own", "certificate": certificate, "private_key": key}]
    tasks = [
        {"pfkube.edge.certificates": {"owner": "prod", "config": config}},
        {"pfkube.edge.transaction": {"owner": "prod", "config": [{"certificates": config}]}},
        {"pfkube.edge.certificates": {"owner": "prod", "config": [{**config[0], "typo": 1}]}, "ignore_errors": True},
        {"pfkube.edge.certificates": {"owner": "prod", **config[0]}, "ignore_errors": True},
        {"pfkube.edge.certificates": {"owner": "prod", "config": config}, "async": 9, "ignore_errors": True},
        *feature_roles("ingress", "sync"),
    ]
    manifests = manifest_file(inputs / "cluster.json", [CONTROLLER, secured("shop"), secret("shop", tenants)])
    kept = {"ANSIBLE_KEEP_REMOTE_FILES": "1", "ANSIBLE_REMOTE_TMP": str(traces), "ANSIBLE_LOG_PATH": f"{traces}/log"}
    played = playbook(tasks, variables(firewall, **SETTINGS, manifests=[manifests]), "-vvvvvv", "--diff", **kept)
    assert gets(firewall, HOST) == tenants.certificate
    assert "would write the private keys to a temporary file" in played.text
    written = [played.output, *(path.read_text(errors="replace") for path in traces.rglob("*") if path.is_file())]
    assert len(written) > 1
    assert not any(trace in text for text in written for pair in (own, tenants) for trace in traces_of(pair))
