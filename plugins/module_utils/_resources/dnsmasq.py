# SPDX-License-Identifier: GPL-3.0-or-later
"""Host overrides in dnsmasq, the DNS Forwarder."""

from __future__ import annotations

from dataclasses import replace

from .._agent.dnsmasq import DNSMASQ_AGENT
from .._draft import Draft
from .._errors import Unneeded
from .._fields import Values
from .._kind import Apply, Entry, Kind, Service
from .._marker import Marker
from .._tree import Tree, text
from . import dns_hosts
from .system import HOSTNAME

ENABLE, PORT, HOSTS = "dnsmasq/enable", "dnsmasq/port", "dnsmasq/hosts"
_TITLE = "dnsmasq"
# With a host part, pfSense would also publish that alone: nas.shop.example.com would answer for "nas".
_HOST_LIST = dns_hosts.host_list(HOSTS, lambda name, draft: ("", name))


class _Storage:
    """The GUI allows one address in an override, so an entry is stored as one override for each address."""

    def load(self, draft: Draft) -> list[Entry]:
        groups: dict[object, list[Tree]] = {}
        for tree in draft.rows(HOSTS):
            marker = dns_hosts.SLOT.marker(tree)
            groups.setdefault((dns_hosts.full_name(tree), marker) if marker else id(tree), []).append(tree)
        return [replace(_HOST_LIST.entry(_joined(trees), draft), stored=trees) for trees in groups.values()]

    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        entry = _HOST_LIST.build(values, marker, old and replace(old, stored=_joined(old.stored)), draft)
        return replace(entry, stored=[{**entry.stored, "ip": address} for address in entry.values["addresses"]])

    def save(self, draft: Draft, entries: list[Entry], owner: str, scope: str) -> None:
        # Overrides of one entry need not be neighbours, and those that stay keep their places.
        places = {id(tree): place for place, tree in enumerate(draft.rows(HOSTS))}
        trees = [tree for entry in entries for tree in entry.stored]
        draft.put(HOSTS, sorted(trees, key=lambda tree: places.get(id(tree), len(places))))


def _joined(trees: list[Tree]) -> Tree:
    return {**trees[0], "ip": ",".join(text(tree, "ip") for tree in trees)}


class _Gate(dns_hosts.HostGate):
    path = HOSTS

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.reserved.add(draft.text(HOSTNAME).lower())

    def prepare(self, values: Values) -> Values:
        if values["name"].startswith("*."):
            raise Unneeded("dnsmasq has no place for a marked wildcard; use Unbound, or list the names")
        return super().prepare(values)

    def add(self, entry: Entry) -> None:
        super().add(entry)
        self.holders.update({text(tree, "host").lower(): entry for tree in entry.stored})


DNSMASQ = Service(
    name="dnsmasq",
    title=_TITLE,
    paths=dict.fromkeys((ENABLE, PORT, HOSTS)),
    agent=DNSMASQ_AGENT,
    live_view=lambda draft: sorted(dns_hosts.served(draft.rows(HOSTS))),
    apply=lambda draft, owner: Apply(
        "updated while running" if draft.status("dnsmasq").state == "running" else "saved only, as it is not running"
    ),
    review=lambda draft, owner: dns_hosts.state_warnings(draft, "dnsmasq", _TITLE, draft.has(ENABLE)),
)

DNSMASQ_OVERRIDES = Kind(
    name="dnsmasq_overrides",
    noun="dnsmasq name",
    service=DNSMASQ,
    options=_HOST_LIST.options,
    storage=_Storage(),
    identity=dns_hosts.identity,
    brief=dns_hosts.brief,
    gate=_Gate,
    damped="addresses",
)
