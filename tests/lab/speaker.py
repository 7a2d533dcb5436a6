"""A BGP speaker, in the place of a cluster node or an ISP."""

import re
import tempfile
from pathlib import Path

from tests.lab import network
from tests.lab.host import Daemon, output_of, system_program


def _firewall_beside(address):
    return "2001:db8::1" if ":" in address else address.rpartition(".")[0] + ".1"


def _bird_config(address, asn, peer, peer_asn, prefixes, password):
    host = re.split("[.:]", address)[-1]
    routes = {4: "", 6: ""}
    for prefix in prefixes:
        routes[6 if ":" in prefix else 4] += f"route {prefix} blackhole; "
    next_hop4 = f"192.0.2.{host}" if ":" in address else address
    return f"""
        log stderr all;
        router id {next_hop4};
        protocol device {{}}
        protocol static {{ ipv4; {routes[4]} }}
        protocol static {{ ipv6; {routes[6]} }}
        protocol bgp firewall {{
            local {address} as {asn};
            neighbor {peer} as {peer_asn};
            direct;
            strict bind;
            {f'password "{password}";' if password else ""}
            connect delay time 1;
            connect retry time 1;
            error wait time 1, 1;
            ipv4 {{ import all; export where source = RTS_STATIC; next hop address {next_hop4}; }};
            ipv6 {{ import all; export where source = RTS_STATIC; next hop address 2001:db8::{host}; }};
        }}
    """


class BgpSpeaker:
    """BIRD at `address`, announcing `prefixes` to `peer`: by default the first firewall on the same network."""

    def __init__(self, address, asn, peer_asn, prefixes=(), password=None, peer=None):
        network.enter()
        bird = system_program("bird")
        self.address = address
        self._directory = tempfile.TemporaryDirectory(prefix="lab-")
        config, self._socket, log = (Path(self._directory.name, name) for name in ("bird.conf", "socket", "log"))
        config.write_text(_bird_config(address, asn, peer or _firewall_beside(address), peer_asn, prefixes, password))
        self._daemon = Daemon([bird, "-f", "-c", config, "-s", self._socket], log)
        self._daemon.wait_until(lambda: "Started" in log.read_text())

    def _show(self, what):
        return output_of([system_program("birdc"), "-s", self._socket, f"show {what}"])

    def established(self):
        return "Established" in self._show("protocols firewall")

    def received(self):
        """The sorted prefixes that the firewall announced."""
        return sorted(re.findall(r"^([0-9a-f.:]+/\d+) ", self._show("route where source = RTS_BGP"), re.MULTILINE))

    def stop(self):
        self._daemon.stop()
        self._directory.cleanup()
