"""Each way of not getting through has its own message, and no secret shows."""

import json

import pytest

from tests.driving import connection, module, playbook, sync, variables
from tests.manifests import ingress

ENTRY = [{"name": "app.example.com", "addresses": ["192.0.2.20"]}]


def refusal(firewall, **options):
    before = firewall.config_xml()
    message = module(firewall, "unbound_overrides", ENTRY, fails=True, **options)
    assert firewall.config_xml() == before
    assert options.get("password", firewall.password) not in message
    return message


def test_a_wrong_password_is_tried_once(any_firewall):
    assert "wrong user name or password" in refusal(any_firewall, password="not-the-right-one")
    assert any_firewall.counts() == {"requests": 1, "failed_logins": 1}


def test_a_missing_privilege(any_firewall):
    username, password = any_firewall.unprivileged
    assert "lacks the privilege 'System - HA node sync'" in refusal(any_firewall, username=username, password=password)
    assert any_firewall.counts()["requests"] == 1


def test_an_untrusted_certificate_gets_no_password(any_firewall):
    assert "is not trusted" in refusal(any_firewall, ca_path=None)
    assert any_firewall.counts()["requests"] == 0
    assert module(any_firewall, "unbound_overrides", ENTRY, ca_path=None, validate_certs=False)["changed"]


def test_an_unreachable_host(any_firewall):
    assert "Cannot reach the firewall" in refusal(any_firewall, url=f"https://{any_firewall.address}:9")


def test_an_html_reply(any_firewall):
    any_firewall.fault("html_reply")
    assert "answered with an HTML page" in refusal(any_firewall)


def test_a_missing_package(any_firewall):
    any_firewall.uninstall("haproxy")
    message = module(any_firewall, "haproxy_backends", [{"name": "app"}], fails=True)
    assert "The HAProxy package is not installed" in message


def test_a_pfsense_that_lacks_a_function(firewall):
    package = "/usr/local/pkg/haproxy/haproxy.inc"
    firewall.write(package, firewall.read(package).replace("function haproxy_check_and_run", "function renamed"))
    assert "lacks haproxy_check_and_run" in module(firewall, "haproxy_backends", [{"name": "app"}], fails=True)


def test_a_403_from_kubernetes_never_reaches_the_firewall(any_firewall, cluster):
    message = sync(
        any_firewall, cluster, dns_enabled=True, kubeconfig=str(cluster.kubeconfig_for("nobody")), fails=True
    )
    assert "403" in message
    assert "ingresses" in message.lower()
    assert any_firewall.counts()["requests"] == 0


@pytest.mark.parametrize("ending", ["/", "/xmlrpc.php", "/index.php", " "])
def test_any_password_and_the_url_as_people_copy_it(firewall, ending):
    firewall.set_password(" a-b:c@d$e {{ \u00e9 }} ")
    assert module(firewall, "unbound_overrides", ENTRY, url=firewall.url + ending)["changed"]


def test_kpcs_environment_variables(firewall, monkeypatch):
    for name, value in {
        "URL": firewall.url,
        "USERNAME": "admin",
        "PASSWORD": firewall.password,
        "INSECURE": "",
    }.items():
        monkeypatch.setenv(f"PFSENSE_{name}", value)
    unset = dict.fromkeys(connection(firewall))
    assert "is not trusted" in module(firewall, "unbound_overrides", ENTRY, fails=True, **unset)
    monkeypatch.setenv("PFSENSE_SSLCAFILE", firewall.ca_path)
    assert module(firewall, "unbound_overrides", ENTRY, **unset)["changed"]


def test_no_secret_shows_at_any_verbosity(firewall, cluster):
    cluster.apply(ingress("app"))
    wrong, stats = "wrong-password-1", "stats-password-2"

    def role(**changed):
        block = [{"ansible.builtin.include_role": {"name": "pfkube.edge.pfsense_dns"}}]
        return {"block": block, "vars": {**usual, **changed}, "ignore_errors": True}

    def transaction(**backend):
        part = {"haproxy_backends": [{"name": "app", "extra": {"stats_password": stats}, **backend}]}
        return {"pfkube.edge.transaction": {"owner": "prod", **login, "config": [part]}, "ignore_errors": True}

    # Ansible quotes the playbook's lines around an error, so secrets come from variables, as they would from a vault.
    secrets = {"right": firewall.password, "wrong": wrong, "stats": stats}
    stats = "{{ stats }}"
    login = {**connection(firewall), "password": "{{ right }}"}
    usual = variables(firewall, kubeconfig=str(cluster.kubeconfig), password="{{ right }}")
    tasks = [
        role(),
        role(pfsense_password="{{ wrong }}"),
        role(pfsense_ca_path=""),
        role(pfsense_kubeconfig=str(cluster.kubeconfig_for("nobody"))),
        transaction(advanced="stats auth admin:{{ stats }}"),
        transaction(advanced="no-such-keyword {{ stats }}"),
        transaction(no_such_option=1),
    ]
    played = playbook(tasks, secrets, "-vvvv", "--diff")
    for words in (
        "+ DNS name app.example.com",
        "wrong user name",
        "is not trusted",
        "403",
        "unknown keyword",
        "no option",
    ):
        assert words in played.text
    for secret in (*secrets.values(), cluster.token, cluster.token_for("nobody"), "lab-hash-that-no-output-may-show"):
        assert secret not in played.output
    assert secrets["stats"] in json.dumps(firewall.config())
