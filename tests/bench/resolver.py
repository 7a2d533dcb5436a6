"""How long DNS is away for one change, with a blocklist of 500,000 lines, beside pfSense's stop and start."""

import base64
import itertools
import multiprocessing
import select
import socket
import time

import dns.message

from tests.driving import module
from tests.lab import wait_for
from tests.lab.firewall import Firewall

NAME = "moving.home.arpa"
CHANGES, RATE = 300, 2000


def _probe(address, stop, results):
    """Asks at a steady rate, without waiting for answers. Gives the longest silence, and the answers with no record."""
    query = dns.message.make_query(NAME, "A").to_wire()
    # Several source ports spread the queries over Unbound's threads, as clients would.
    clients = [socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in range(16)]
    silence, empty, sent = 0, 0, 0
    start = answered = time.perf_counter()
    while not stop.is_set() and sent < 600 * RATE:
        clients[sent % len(clients)].sendto(query, (address, 53))
        sent += 1
        while (pause := start + sent / RATE - time.perf_counter()) > 0:
            for client in select.select(clients, [], [], pause)[0]:
                empty += not client.recv(512)[7]
                silence, answered = max(silence, time.perf_counter() - answered), time.perf_counter()
    results.put((silence, empty, sent))


def _watched(firewall, work):
    stop, results = multiprocessing.Event(), multiprocessing.Queue()
    prober = multiprocessing.Process(target=_probe, args=(firewall.address, stop, results))
    prober.start()
    try:
        time.sleep(0.2)
        work()
        time.sleep(0.2)
    finally:
        stop.set()
    found = results.get(timeout=30)
    prober.join()
    return found


def run():
    addresses = (f"198.51.100.{1 + number % 200}" for number in itertools.count())

    def change(times):
        for address in itertools.islice(addresses, times):
            module(firewall, "unbound_overrides", [{"name": NAME, "addresses": [address]}])

    def wait_for_answers():
        def answers():
            try:
                return firewall.resolve(NAME)
            except TimeoutError:
                return False

        wait_for(answers, 120)

    with Firewall(moved_gui=True) as firewall:
        # In a static zone a missing name is answered at once, so the probe sees the whole window.
        firewall.configure(lambda tree: tree["unbound"].update(system_domain_local_zone_type="static"))
        change(1)
        _silence, empty, sent = _watched(firewall, lambda: change(CHANGES))
        window = f"{empty / RATE / CHANGES * 1000:.2f} ms ({empty} of {sent:,} queries, in {CHANGES} changes)"
        yield "Time that a changed name has no record", window, "", None

        lines = (
            f'local-zone: "ad{n}.example.net" redirect\nlocal-data: "ad{n}.example.net A 192.0.2.9"\n'
            for n in range(250_000)
        )
        firewall.write("/var/unbound/pfb_dnsbl.conf", "".join(lines))
        include = base64.b64encode(b"server:include: /var/unbound/pfb_dnsbl.*conf").decode()
        firewall.configure(lambda tree: tree["unbound"].update(custom_options=include))
        wait_for_answers()
        assert firewall.resolve("ad7.example.net") == ["192.0.2.9"]
        ours = _watched(firewall, lambda: change(3))[0]
        restart = _watched(firewall, lambda: (firewall.restart("unbound"), wait_for_answers()))[0]
    yield "Blocklist: longest silence over 3 changes", f"{ours * 1000:.0f} ms", "", None
    yield (
        "Blocklist: silence of pfSense's stop and start",
        f"{restart * 1000:.0f} ms ({restart / ours:.0f} times)",
        "",
        None,
    )
