# SPDX-License-Identifier: GPL-3.0-or-later
"""Host overrides in dnsmasq, the DNS Forwarder."""

from __future__ import annotations

import re

from ..._model.kind import Apply, Entry, Kind, Service
from ..._schema.draft import Draft
from ..._schema.errors import Displaced, Unneeded
from ..._schema.fields import Values
from ..._schema.tree import from_base64, text
from ..._schema.values import is_unroutable
from ..kpc.hosts import kpc_hosts
from . import hosts
from .footprint import count_overrides
from .overrides import Overrides
from .reserved import RESERVED_PATHS, lineage

ENABLE, PORT, HOSTS = "dnsmasq/enable", "dnsmasq/port", "dnsmasq/hosts"
CUSTOM, DOMAIN_OVERRIDES = "dnsmasq/custom_options", "dnsmasq/domainoverrides"
_TITLE = "dnsmasq"
# With a host part, pfSense would also publish that alone: nas.shop.example.com would answer for "nas".
_HOST_LIST = hosts.host_list(HOSTS, lambda name, draft: ("", name))
_STORAGE = Overrides(_HOST_LIST, one_to_an_address=True)


class _CustomOptions:
    """What the operator's options say of names."""

    def __init__(self, draft: Draft) -> None:
        # Domains and names that get a fixed answer; those of them that lead nowhere; domains that are not forwarded.
        self.defined: set[str] = set()
        self.blocked: set[str] = set()
        self.local: set[str] = set()
        stored = draft.text(CUSTOM)
        # Plain before pfSense 2.7.
        plain = from_base64(stored) if re.fullmatch(r"[A-Za-z0-9+/\s]*=*", stored) else stored
        for word in plain.lower().split():
            option, _equals, value = word.partition("=")
            *domains, target = (part.strip(".") for part in value.split("/"))
            if option == "address":
                self.defined.update(domains)
                self.blocked.update(domains if target in ("", "#") or is_unroutable(target) else ())
            elif option in ("local", "server") and not target:
                self.local.update(domains)
            elif option == "host-record":
                self.defined.update(value.split(","))
            elif option == "cname":
                self.defined.update(value.split(",")[:-1])


class _Validator(hosts.HostValidator):
    service, path = "dnsmasq", HOSTS

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.custom = _CustomOptions(draft)
        # The hosts file has each of these under its short name too.
        self.reserved.own.add(self.reserved.hostname)
        for name, addresses in list(self.reserved.mappings.items()):
            self.reserved.mappings.setdefault(name.partition(".")[0], addresses)

    def prepare(self, values: Values) -> Values:
        if values["name"].startswith("*."):
            raise Unneeded("dnsmasq has no place for a marked wildcard; use Unbound, or list the names")
        return super().prepare(values)

    def admit(self, entry: Entry, old: Entry | None) -> None:
        super().admit(entry, old)
        for name in hosts.names_of(entry.values) if entry.source else ():
            closest = next((zone for zone in lineage(name) if zone in self.custom.defined), "")
            if closest == name or (closest and closest in self.custom.blocked):
                raise Displaced(f"the forwarder's custom options already define {closest}; remove it there")

    def add(self, entry: Entry) -> None:
        super().add(entry)
        self.holders.update({text(tree, "host").lower(): entry for tree in entry.stored})


def _added(draft: Draft) -> dict[str, bool]:
    return hosts.added(_STORAGE.load(draft), _STORAGE.load(draft.original()))


def _apply(draft: Draft, owner: str) -> Apply:
    running = draft.status("dnsmasq").state == "running"
    return Apply("updated while running" if running else "saved only, as it is not running", {"added": _added(draft)})


def _review(draft: Draft, owner: str) -> list[str]:
    warnings = hosts.state_warnings(draft, "dnsmasq", _TITLE, draft.has(ENABLE))
    local = _CustomOptions(draft).local | {"home.arpa", "internal", "lan"}
    local |= {text(row, "domain").lower() for row in draft.rows(DOMAIN_OVERRIDES) if text(row, "ip") == "!"}
    if forwarded := [name for name in _added(draft) if "." in name and local.isdisjoint(lineage(name))]:
        warnings.append(
            f"dnsmasq passes other queries for {hosts.some(forwarded)} upstream, so a public HTTPS or AAAA record "
            f"can lead clients past the new address. If there is one, add local=/{forwarded[0]}/ to the forwarder's "
            "custom options, which restarts it, or use Unbound."
        )
    return warnings


DNSMASQ = Service(
    name="dnsmasq",
    title=_TITLE,
    paths={
        **dict.fromkeys((ENABLE, PORT, HOSTS, CUSTOM, "dnsmasq/regdhcpstatic")),
        DOMAIN_OVERRIDES: ("domain", "ip"),
    },
    agent="dns/dnsmasq.php",
    live_view=lambda draft: sorted(hosts.served(draft, HOSTS)),
    apply=_apply,
    review=_review,
    reads=RESERVED_PATHS,
    sync_switch=hosts.SYNC_SWITCH,
    footprint={HOSTS: count_overrides},
)

DNSMASQ_OVERRIDES = Kind(
    name="dnsmasq_overrides",
    noun="dnsmasq name",
    service=DNSMASQ,
    options=_HOST_LIST.options,
    storage=_STORAGE,
    identity=hosts.identity,
    brief=hosts.brief,
    validator=_Validator,
    follows=hosts.FOLLOWED,
    apex=hosts.apex,
    adopter=kpc_hosts(HOSTS),
)
