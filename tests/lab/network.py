"""The private network: a LAN and a WAN bridge, and the addresses that the test side holds on them."""

import ctypes
import functools
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.lab.host import LabUnavailable, output_of, system_program

CLONE_NEWNET = 0x40000000
LAN_HOSTS = range(10, 61)
WAN_HOSTS = range(10, 21)


def ip(*commands):
    output_of([system_program("ip"), "-batch", "-"], "\n".join(commands) + "\n")


def _system_call(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _bridge(name, number):
    return [
        f"link add name {name} address 02:00:00:00:{number:02x}:ff type bridge mcast_snooping 0",
        # A port that stays keeps the carrier up between firewalls; the kernel takes up to a second to notice a new one.
        f"link add name {name}-stay master {name} up type veth peer name {name}-end",
        f"link set dev {name}-end up",
        f"link set dev {name} up",
    ]


@functools.cache
def enter():
    """Moves this thread, and each thread and process that it starts from now on, into a network with no way out."""
    if sys.platform != "linux" or os.geteuid() != 0:
        raise LabUnavailable("the lab needs root on Linux, for its namespaces and its daemons' accounts: use sudo")
    system_program("ip")
    try:
        _system_call("unshare", CLONE_NEWNET)
    except OSError as error:
        raise LabUnavailable(f"cannot make a network namespace ({error}): a container needs --privileged") from error
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    Path("/proc/sys/net/ipv6/conf/default/accept_dad").write_text("0")
    # The spare ends of the bridges must not answer for the test side's addresses.
    Path("/proc/sys/net/ipv4/conf/all/arp_ignore").write_text("1")
    ip(
        "link set dev lo up",
        *_bridge("wan", 0),
        *_bridge("lan", 1),
        *(f"address add 203.0.113.{host}/24 dev wan" for host in WAN_HOSTS),
        *(f"address add 192.0.2.{host}/24 dev lan" for host in LAN_HOSTS),
        # Deprecated addresses are not chosen as a source, so clients come from ::10, as they come from .10.
        "address add 2001:db8::10/64 dev lan nodad",
        *(f"address add 2001:db8::{host}/64 dev lan nodad preferred_lft 0" for host in LAN_HOSTS[1:]),
    )


def forget_neighbours():
    """Stands in for the announcements that follow when an address moves to another machine."""
    ip("neighbour flush dev lan", "neighbour flush dev wan")


def call_in_network_of(pid, function):
    """Calls the function in another process's network. Sockets that it makes stay there."""

    def visit():
        with open(f"/proc/{pid}/ns/net") as namespace:
            _system_call("setns", namespace.fileno(), CLONE_NEWNET)
        return function()

    with ThreadPoolExecutor(max_workers=1) as visitor:
        return visitor.submit(visit).result()
