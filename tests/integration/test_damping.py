"""A held address that the daemon finds dead."""

import time

from ansible_collections.pfkube.edge.plugins.module_utils._run import engine

from tests.driving import module
from tests.lab import wait_for
from tests.site import routed

LIVE, OTHER = "192.0.2.50", "192.0.2.51"


def test_a_backend_is_held_at_a_dead_address_for_a_minute_at_most(firewall, http_backend, monkeypatch):
    def move(address):
        servers = [{"name": "web", "address": address, "port": 80}]
        frontend = {"name": "web", "listen": [{"address": "wan", "port": 80}], "default_backend": "web"}
        part = {
            "haproxy_settings": {"enable": True},
            "haproxy_backends": [{"name": "web", "servers": servers, "check_interval_ms": 100}],
            "haproxy_frontends": [frontend],
            "flap_limit": 1,
        }
        return module(firewall, "transaction", [part])["saved"]

    held = http_backend("held", OTHER, 80)
    http_backend("live", LIVE, 80)
    assert [move(address) for address in (LIVE, OTHER, LIVE)] == [True, True, False]
    with monkeypatch.context() as later:
        later.setattr(engine, "now", lambda: time.time() + 61)
        assert not move(LIVE)
    assert routed(firewall, "app.example.com") == (200, "held")

    held.stop()
    monkeypatch.setattr(engine, "now", lambda: time.time() + 61)
    wait_for(lambda: move(LIVE))
    wait_for(lambda: routed(firewall, "app.example.com") == (200, "live"))
    assert not move(OTHER)
