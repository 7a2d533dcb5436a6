"""The connections that a hundred changes cost, made while HAProxy runs and with reloads."""

import contextlib
import statistics
import time

from tests.integration.busy_site import BusySite, KeptAlive
from tests.integration.traffic import Traffic
from tests.lab.backend import HttpBackend
from tests.lab.firewall import Firewall

CHANGES, CLIENTS = 100, 10


def _measure(always_reload):
    with Firewall(moved_gui=True) as firewall, contextlib.ExitStack() as cleanup:

        def http_backend(*arguments):
            cleanup.callback(HttpBackend(*arguments).stop)

        def clients(address, port):
            held = [cleanup.enter_context(contextlib.closing(KeptAlive(address, port))) for _client in range(CLIENTS)]
            return [cleanup.enter_context(Traffic(client, 5, 900)) for client in held]

        site = BusySite(firewall, http_backend, haproxy_always_reload=always_reload)
        groups, seconds = (clients(firewall.wan_address, 8080), clients(firewall.address, 5432)), []
        for turn in range(CHANGES):
            start = time.monotonic()
            site.change(turn)
            seconds.append(time.monotonic() - start)
        lost = [sum(status != 200 for traffic in group for status in traffic.seen) for group in groups]
        return *lost, firewall.counts()["haproxy_reloads"], statistics.median(seconds)


def run():
    for what, always_reload in (("while it runs", False), ("with reloads", True)):
        http, tcp, reloads, seconds = _measure(always_reload)
        figures = f"{http} keep-alive connections and {tcp} TCP streams lost, {reloads} reloads, {seconds:.2f} s each"
        yield f"{CHANGES} changes {what}", figures, *(("", None) if always_reload else ("none lost", http + tcp == 0))
