# SPDX-License-Identifier: GPL-3.0-or-later
"""Names that are spoken for: the firewall's, those of its DHCP hosts, and those that clients trust unasked."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ..._model.kind import Paths
from ..._schema.draft import Draft
from ..._schema.errors import Denied
from ..._schema.tree import Tree, rows, text
from ..._schema.values import address_or_none
from ..network.system import DOMAIN, HOSTNAME

ALTERNATE_NAMES = "system/webgui/althostnames"
_DHCP_SERVERS = {"dhcpd": "ipaddr", "dhcpdv6": "ipaddrv6"}
_SEARCH_FIELDS = ("domain", "domainsearchlist", "radomainsearchlist")
RESERVED_PATHS: Paths = {
    ALTERNATE_NAMES: None,
    # A server, a pool and a static mapping can each hold a key for dynamic DNS.
    **{
        path: (
            "enable",
            "staticmap/hostname",
            f"staticmap/{address}",
            *(f"{place}{field}" for place in ("", "pool/", "staticmap/") for field in _SEARCH_FIELDS),
        )
        for path, address in _DHCP_SERVERS.items()
    },
}

# Clients look these up in each domain that they search, and send their traffic to whatever answers.
DISCOVERY_LABELS = ("wpad", "isatap")
_UPDATE_DOMAINS = frozenset({"netgate.com", "pfsense.org"})


def lineage(name: str) -> Iterator[str]:
    """The name, then each domain above it."""
    while name:
        yield name
        name = name.partition(".")[2]


def require_harmless(name: str, domains: Collection[str]) -> None:
    """Refuses a cluster's name that diverts proxies or updates, unless the operator's domains name it."""
    apex = name.removeprefix("*.")
    if apex.partition(".")[0] in DISCOVERY_LABELS and apex not in domains:
        raise Denied(f"clients find their proxy or tunnel by this name; to allow it, add {apex} to pfsense_dns_domains")
    for update in _UPDATE_DOMAINS.intersection(lineage(apex)):
        if not any(domain in domains and len(domain) >= len(update) for domain in lineage(apex)):
            raise Denied(f"pfSense gets its updates from {update}; to allow it, add {apex} to pfsense_dns_domains")


def _name(stored: str) -> str:
    return stored.strip().strip(".").lower()


class Reserved:
    """What the config says of these names."""

    def __init__(self, draft: Draft) -> None:
        self.domain, hostname = _name(draft.text(DOMAIN)), _name(draft.text(HOSTNAME))
        self.hostname = hostname
        self.own = {f"{hostname}.{self.domain}", f"localhost.{self.domain}"}
        self.alternates = {hostname, *map(_name, draft.text(ALTERNATE_NAMES).split())}
        # The addresses of each static mapping, by its full name.
        self.mappings: dict[str, set[str]] = {}
        self.searched: set[str] = set()
        for path, address_field in _DHCP_SERVERS.items():
            servers = draft.get(path)
            for server in servers.values() if isinstance(servers, dict) else ():
                if isinstance(server, dict):
                    self._note_server(server, address_field)

    def _note_server(self, server: Tree, address_field: str) -> None:
        # Router advertisements carry a search list while the DHCPv6 server is off.
        self.searched.update(map(_name, text(server, "radomainsearchlist").replace(";", " ").split()))
        if "enable" not in server:
            return
        for tree in (server, *rows(server, "pool"), *rows(server, "staticmap")):
            listed = " ".join(text(tree, field) for field in _SEARCH_FIELDS)
            self.searched.update(map(_name, listed.replace(";", " ").split()))
        for mapping in rows(server, "staticmap"):
            if host := _name(text(mapping, "hostname")):
                domain = _name(text(mapping, "domain") or text(server, "domain")) or self.domain
                address = address_or_none(text(mapping, address_field))
                self.mappings.setdefault(f"{host}.{domain}", set()).update([address] if address else [])

    def require_unsearched(self, zone: str, domains: Collection[str]) -> None:
        """Refuses a cluster's wildcard that would answer clients' proxy discovery, which also walks up the tree."""
        covered = {above for searched in self.searched for above in lineage(searched) if zone in lineage(above)}
        asked = [f"{label}.{domain}" for domain in sorted(covered) for label in DISCOVERY_LABELS]
        if missing := [name for name in asked if name not in domains]:
            raise Denied(
                "it covers a domain that DHCP tells clients to search, where they look for their proxy; use a "
                f"subdomain, or add {', '.join(missing)} to pfsense_dns_domains"
            )
