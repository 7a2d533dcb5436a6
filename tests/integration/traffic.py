"""Clients that keep asking while a test changes the firewall."""

import threading
import time

import dns.exception
import dns.message
import dns.query
import dns.rcode


class Traffic:
    """Calls `probe` about `rate` times a second inside a with block. `seen` gets each result or exception."""

    def __init__(self, probe, rate, seconds=240):
        self.seen = []
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(probe, rate, seconds))

    def _run(self, probe, rate, seconds):
        start = time.monotonic()
        for turn in range(rate * seconds):
            try:
                self.seen.append(probe())
            except (OSError, dns.exception.DNSException) as error:
                self.seen.append(repr(error))
            if self._stop.wait(start + turn / rate - time.monotonic()):
                return

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._stop.set()
        self._thread.join()


def ask_once(firewall, name):
    """One query with no retry: the addresses, or the response code if there are none."""
    reply = dns.query.udp(dns.message.make_query(name, "A"), firewall.address, timeout=3)
    addresses = sorted(item.to_text() for answer in reply.answer for item in answer)
    return " ".join(addresses) or dns.rcode.to_text(reply.rcode())
