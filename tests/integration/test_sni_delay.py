"""Routes by SNI wait for the TLS hello, whoever else is on their frontend, and real HAProxy has nothing to warn of."""

import base64
import socket
import ssl
import time

import pytest

from tests.driving import module
from tests.integration.test_routes import frontends_of, proxy  # noqa: F401

OPERATORS = {
    "an SNI ACL": {
        "ha_acls": {"item": [{"name": "own", "expression": "ssl_sni_matches", "value": "own.example.net"}]},
        "a_actionitems": {"item": [{"action": "use_backend", "use_backendbackend": "secure2", "acl": "own"}]},
    },
    "a line": {"advanced": base64.b64encode(b"tcp-request  inspect-delay 3s\r\n").decode()},
    "an action": {
        "a_actionitems": {"item": [{"action": "custom", "customcustomaction": "tcp-request inspect-delay 3s"}]}
    },
}


def routes(firewall, owner, *hosts):
    config = [{"host": host, "frontend": "sni", "backend": "secure"} for host in hosts]
    return module(firewall, "haproxy_routes", config, owner=owner, state="overridden")


def is_served_after_a_late_hello(firewall, host):
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with socket.create_connection((firewall.address, 443), 5) as plain:
        time.sleep(0.1)
        try:
            context.wrap_socket(plain, server_hostname=host).close()
        except OSError:
            return False
    return True


def edit_parent(firewall, **fields):
    firewall.configure(lambda tree: next(one for one in frontends_of(tree) if one["name"] == "sni").update(fields))


def test_owners_and_tiers_share_one_delay_that_outlasts_each(proxy):  # noqa: F811
    routes(proxy, "blue", "a.example.com", "*.example.com")
    routes(proxy, "green", "a.example.org")
    assert proxy.complaints("haproxy") == []
    assert all(
        is_served_after_a_late_hello(proxy, host) for host in ("a.example.com", "b.example.com", "a.example.org")
    )

    def disable_blues_routes(tree):
        for frontend in frontends_of(tree):
            if "blue/default routes=" in frontend.get("desc", ""):
                frontend["status"] = "disable"

    proxy.configure(disable_blues_routes)
    assert [is_served_after_a_late_hello(proxy, host) for host in ("a.example.com", "a.example.org")] == [False, True]
    routes(proxy, "blue")
    assert is_served_after_a_late_hello(proxy, "a.example.org")

    rejected = {"action": "tcp-request_content_reject", "acl": "{ req.ssl_sni a.example.org }"}
    edit_parent(proxy, a_actionitems={"item": [rejected]})
    assert not is_served_after_a_late_hello(proxy, "a.example.org")


@pytest.mark.parametrize("theirs", OPERATORS)
def test_the_operators_delay_is_not_repeated(proxy, theirs):  # noqa: F811
    routes(proxy, "blue", "a.example.com")
    for fields in (OPERATORS[theirs], dict.fromkeys(OPERATORS[theirs], "")):
        edit_parent(proxy, **fields)
        assert routes(proxy, "blue", "a.example.com")["changed"]
        assert proxy.complaints("haproxy") == []
        assert is_served_after_a_late_hello(proxy, "a.example.com")
        assert not routes(proxy, "blue", "a.example.com")["changed"]
