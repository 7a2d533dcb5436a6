"""How long DNS is away for one change, with a blocklist of 500,000 lines, beside pfSense's stop and start."""

import base64
import itertools
import multiprocessing
import socket
import statistics
import time

import dns.message

from tests.driving import module
from tests.lab import wait_for
from tests.lab.firewall import Firewall

NAME = "moving.home.arpa"
CHANGES = 60


def _probe(address, stop, results):
    """Asks without pause. Gives the silences, and the spans from the last answer with a record to the next."""
    query = bytearray(dns.message.make_query(NAME, "A").to_wire())
    # A new source port for each query spreads them over Unbound's threads, as clients would.
    silences, holes, missing, asked = [], [], False, 0
    answered = found = time.perf_counter()
    deadline = answered + 600
    while not stop.is_set() and answered < deadline:
        asked += 1
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as client:
            client.settimeout(0.05)
            client.sendto(query, (address, 53))
            try:
                reply = client.recv(512)
            except TimeoutError:
                continue
        now = time.perf_counter()
        silences.append(now - answered)
        answered = now
        if reply[7] and missing:
            holes.append(now - found)
        missing = not reply[7]
        found = found if missing else now
    results.put((max(silences), holes, asked))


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

    with Firewall() as firewall:
        # In a static zone a missing name is answered at once, so the probe sees the whole window.
        firewall.configure(lambda tree: tree["unbound"].update(system_domain_local_zone_type="static"))
        change(1)
        _silence, holes, asked = _watched(firewall, lambda: change(CHANGES))
        mean = sum(holes) / CHANGES * 1000
        longest = (
            f"median {statistics.median(holes) * 1000:.2f} ms, longest {max(holes) * 1000:.2f} ms" if holes else ""
        )
        yield f"Changed name without a record, mean of {CHANGES} changes", f"{mean:.2f} ms", "", None
        yield f"Changes in which any of {asked:,} queries met that", f"{len(holes)} ({longest})", "", None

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
