"""The HAProxy package's own ways: what it appends to an action, when it knows an alias, and what its HA sync misses."""

import base64

import pytest

from tests.driving import module
from tests.integration.test_certificates import HOST, gets, given
from tests.integration.test_ha_pair import CARP, pair_up
from tests.integration.test_haproxy import backend, frontend, section, transact
from tests.integration.test_routes import frontends_of, proxy, route, served, to  # noqa: F401
from tests.lab import pki, wait_for
from tests.lab.clients import get
from tests.manifests import ingress
from tests.secured import issue, publish, secret, secured

LIVE = {"haproxy": "updated while running"}


def rendered(firewall):
    return [" ".join(line.split()) for line in firewall.read("/var/etc/haproxy/haproxy.cfg").splitlines()]


@pytest.mark.parametrize("ends_tls", [False, True])
def test_routes_by_sni_reach_a_transparent_backend_from_both_families(firewall, ends_tls):
    module(firewall, "certificates", given(issue(HOST)))
    listen = [{"address": "lan", "port": 443}, {"address": "2001:db8::1", "port": 443, "tls": ends_tls}]
    parent = {"name": "sni", "type": "https", "listen": listen, "certificates": ["shop"] * ends_tls}
    transact(firewall, [backend(transparent_interface="lan")], [parent], scope="site")
    options = {"ingress_frontends": "sni", "ingress_backend": "app", "ingress_tls_backend": "app"}
    assert route(firewall, [ingress("shop")], **options)["counts"]["added"] == 1
    accepts = [line.rpartition("} ")[2] for line in rendered(firewall) if "content accept" in line]
    assert accepts == ["src_is_ipv4", "!src_is_ipv4"]
    assert "tcp-request inspect-delay 5s" in rendered(firewall)
    assert firewall.complaints("haproxy") == []
    assert not route(firewall, [ingress("shop")], **options)["changed"]


def test_an_acl_has_the_alias_that_is_saved_along_with_it(any_firewall, http_backend):
    http_backend("first", "192.0.2.30", 8001)
    rules = {"acls": [{"name": "staff", "expression": "source_ip", "value": "staff"}]}
    rules["actions"] = [{"action": "http-request_deny", "condition": "!staff"}]
    part = {"haproxy_settings": {"enable": True}, "haproxy_backends": [backend()]}
    part |= {"aliases": [{"name": "staff", "members": ["192.0.2.33"]}], "haproxy_frontends": [frontend(**rules)]}
    for check in (True, False):
        assert module(any_firewall, "transaction", [part], check=check)["changed"]
    assert [any_firewall.http(HOST, source=source)[0] for source in ("192.0.2.33", "192.0.2.34")] == [200, 403]

    # The running process has the list of before, which the check must see.
    part |= {"aliases": [{"name": "staff", "members": ["192.0.2.34"]}], "haproxy_backends": [backend(port=8002)]}
    result = module(any_firewall, "transaction", [part], state="overridden", check=True)
    assert result["services"]["haproxy"] == "reloaded softly"


def test_an_empty_listen_address_is_not_taken_for_a_custom_one(firewall):
    transact(firewall, [backend()], [frontend(listen=[{"address": "192.0.2.1", "port": 80}])])
    firewall.configure(lambda tree: section(tree)["ha_backends"]["item"][0]["a_extaddr"]["item"][0].update(extaddr=""))
    assert "bind :80 name :80" in rendered(firewall)
    transact(firewall, [backend()], [frontend(listen=[{"address": "192.0.2.1", "port": 80}])])
    assert "bind 192.0.2.1:80 name 192.0.2.1:80" in rendered(firewall)


def test_certificates_change_with_no_reload_on_a_frontend_that_checks_its_clients(firewall):
    publish(firewall, secured("shop"), secret("shop", issue(HOST)))

    def ask_for_client_certificates(tree):
        crt = base64.b64encode(pki.authority().certificate.encode()).decode()
        tree["ca"] = [{"refid": "ca1", "descr": "clients", "crt": crt}]
        parent = section(tree)["ha_backends"]["item"][0]
        parent.update({"clientcert_ca": {"item": [{"cert_ca": "ca1"}]}, "sslclientcert-none": "yes"})

    firewall.configure(ask_for_client_certificates)
    assert "verify optional]" in firewall.read("/var/etc/haproxy/web.crt_list")
    shop, blog = issue(HOST), issue("blog.example.com")
    objects = secured("shop"), secret("shop", shop), secured("blog"), secret("blog", blog)
    assert publish(firewall, *objects)["services"] == LIVE
    assert [gets(firewall, name) for name in (HOST, "blog.example.com")] == [shop.certificate, blog.certificate]
    assert not publish(firewall, *objects)["changed"]


def test_a_table_frontend_whose_form_has_chosen_a_backend_misroutes_nothing(proxy):  # noqa: F811
    def save_the_form(tree):
        """Its menu lists only real backends."""
        table = next(row for row in frontends_of(tree) if "-table-" in row["name"])
        for action in table["a_actionitems"]["item"]:
            action["use_backendbackend"] = "three"

    objects = [ingress("shop"), ingress("blog", annotations=to("two")), ingress("late")]
    route(proxy, objects[:2])
    proxy.configure(save_the_form)
    assert served(proxy, HOST) == "one"
    assert route(proxy, objects)["services"] == {"haproxy": "reloaded softly"}
    assert route(proxy, objects[1:])["services"] == LIVE
    assert [served(proxy, f"{name}.example.com") for name in ("shop", "blog", "late")] == ["site", "two", "one"]


def test_the_last_frontend_and_backend_leave_the_secondary_too(any_firewall, second_firewall, http_backend):
    http_backend("first", "192.0.2.30", 8001)
    pair_up(any_firewall, second_firewall, enablesync="")
    transact(any_firewall, [backend()], [frontend()])
    any_firewall.settle()
    assert second_firewall.http(HOST) == (200, "first")
    transact(any_firewall, [], [])
    any_firewall.settle()
    assert "<item>" not in second_firewall.config_xml().partition("<haproxy>")[2].partition("</haproxy>")[0]


def test_a_first_frontend_that_is_undone_leaves_the_secondary_too(firewall, second_firewall):
    pair_up(firewall, second_firewall, enablesync="")
    firewall.fault("haproxy_start_fails")
    assert "previous config" in transact(firewall, [backend()], [frontend()], fails=True)
    firewall.settle()
    # Whether or not the sync was quick enough to copy them, these would replace the secondary's.
    assert {"ha_backends", "ha_pools"} <= section(firewall.config()).keys()
    with pytest.raises(ConnectionRefusedError):
        get(second_firewall.address, 80, HOST)


def test_a_secondary_that_takes_over_serves_the_renewed_certificate(any_firewall, second_firewall):
    pair_up(any_firewall, second_firewall, enablesync="", carpdev=CARP["subnet"])
    any_firewall.sync_to(second_firewall, ["virtualip", "certs"])
    for pair in (issue(HOST), issue(HOST)):
        result = publish(any_firewall, secured("shop"), secret("shop", pair))
        any_firewall.settle()
    assert result["services"] == LIVE
    assert not publish(any_firewall, secured("shop"), secret("shop", pair))["changed"]
    second_firewall.set_carp("MASTER")
    wait_for(lambda: gets(second_firewall, HOST) == pair.certificate, 5)

    module(any_firewall, "transaction", [], remove_scopes=["*"])
    assert "pfkube" not in str(section(any_firewall.config()))


def test_the_note_of_a_renewal_goes_with_the_last_certificate_and_no_sooner(firewall, second_firewall):
    pair_up(firewall, second_firewall, enablesync="", carpdev=CARP["subnet"])
    firewall.sync_to(second_firewall, ["virtualip", "certs"])
    module(firewall, "certificates", given(issue(HOST)))
    serving = frontend(listen=[{"address": "lan", "port": 443, "tls": True}], certificates=["shop"])
    transact(firewall, [backend()], [serving], owner="site")
    module(firewall, "certificates", given(issue(HOST)))
    firewall.settle()

    module(firewall, "transaction", [], owner="site", remove_scopes=["*"])
    firewall.settle()
    assert "pfkube_renewal" in firewall.config_xml()
    result = module(firewall, "transaction", [], remove_scopes=["*"])
    firewall.settle()
    assert "* removed the note of renewals from HAProxy's settings" in result["summary"]
    assert ["pfkube_renewal" in node.config_xml() for node in (firewall, second_firewall)] == [False, False]
