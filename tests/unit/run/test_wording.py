"""What a summary says, and the spellings that a user may expect to work."""

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._run.execute import examine

from tests.driving import module, sync
from tests.manifests import ingress, service
from tests.site import MAIN_JOB

ROUTING = {**MAIN_JOB, "bgp_enabled": False, "dns_enabled": False}


def test_a_pending_object_is_named_once(backup):
    result = sync(backup, [ingress("app", "a.example.com", "b.example.com", addresses=[])], dns_enabled=True)
    (line,) = (line for line in result["summary"] if "Ingress/shop/app" in line)
    assert result["warnings"] == [line.replace("!", "Skipped")]
    assert line.startswith("! a.example.com, b.example.com (Ingress/shop/app): pending") and len(result["skips"]) == 2


def test_a_removed_setting_is_not_called_new(backup):
    module(backup, "haproxy_backends", [{"name": "app", "retries": 2, "description": "x"}])
    result = module(backup, "haproxy_backends", [{"name": "app", "retries": 4}], state="replaced")
    assert result["summary"][1] == "~ backend app: new retries; no description"


@pytest.mark.parametrize("first", ["wan", "wan address"])
def test_a_listener_and_a_rule_spell_an_interfaces_address_alike(backup, first):
    def run(address):
        frontend = {"name": "web", "listen": [{"address": address, "port": 8080}]}
        rule = {"name": "web", "interface": "wan", "destination_address": address, "destination_port": 8080}
        return module(backup, "transaction", [{"haproxy_frontends": [frontend], "firewall_rules": [rule]}])

    run(first)
    assert "<network>wanip</network>" in backup.read_text() and "<extaddr>wan_ipv4</extaddr>" in backup.read_text()
    assert not run("wan")["changed"] and not run("wan address")["changed"]


def test_haproxy_is_enabled_by_either_spelling(backup):
    backup.write_text(backup.read_text().replace("<haproxy>\n\t\t\t<enable></enable>", "<haproxy>"))
    options = {**MAIN_JOB, "haproxy_enable": None, "bgp_enabled": False, "haproxy_enabled": True}
    assert "* enabled HAProxy" in sync(backup, [service("traefik")], **options)["summary"]


@pytest.mark.parametrize("path", ["/café", "/a|b"])
def test_a_refused_path_is_told_what_it_may_hold(backup, path):
    result = sync(backup, [ingress("app", ("a.example.com", path)), service("traefik")], **ROUTING)
    assert "only ASCII letters, digits and" in result["skips"][0]["reason"]


def test_with_no_backend_at_all_none_is_suggested(backup):
    frontend = {"name": "web", "listen": [{"address": "lan", "port": 8080}], "default_backend": "absent"}
    assert module(backup, "haproxy_frontends", [frontend], fails=True).count("no backend absent; create it.") == 1


def test_a_tls_frontend_with_no_certificate_is_told_of_the_clusters_secrets(backup):
    created = [{"name": "https", "listen": [{"address": "lan", "port": 8443, "tls": True}]}]
    options = {**ROUTING, "ingress_create_frontends": created}
    assert "pfsense_ingress_secret_namespaces" in sync(backup, [service("traefik")], **options, fails=True)


def test_a_package_with_no_version_is_not_given_an_empty_one(backup):
    assert "HAProxy: present" in " ".join(examine({"config_file": str(backup)})["summary"])
