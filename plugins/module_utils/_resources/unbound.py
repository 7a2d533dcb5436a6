# SPDX-License-Identifier: GPL-3.0-or-later
"""Host overrides and wildcards in Unbound, the DNS Resolver."""

from __future__ import annotations

from .._agent.unbound import UNBOUND_AGENT
from .._draft import Draft
from .._errors import Conflict, Displaced, Refusal, Unneeded
from .._fields import Values
from .._kind import Apply, Entry, Kind, Service
from .._marker import Marker
from .._tree import from_base64, to_base64
from . import dns_hosts
from .system import DOMAIN
from .unbound_zones import CustomOptions, lineage, wildcard

ENABLE, PORT, HOSTS, CUSTOM = "unbound/enable", "unbound/port", "unbound/hosts", "unbound/custom_options"
ZONE_TYPE = "unbound/system_domain_local_zone_type"
_TITLE = "Unbound"


def _split(name: str, draft: Draft) -> tuple[str, str]:
    host, _dot, domain = name.partition(".")
    # An apex such as example.com has no host part, or pfSense could also publish the bare "example".
    return (host, domain) if "." in domain or domain == draft.text(DOMAIN).lower() else ("", name)


_HOST_LIST = dns_hosts.host_list(HOSTS, _split)


def _custom(draft: Draft) -> CustomOptions:
    return CustomOptions(from_base64(draft.text(CUSTOM)))


def _is_wildcard(name: str) -> bool:
    return name.startswith("*.")


def _host_names(draft: Draft) -> set[str]:
    return {name for _addresses, *names in dns_hosts.served(draft.rows(HOSTS)) for name in names}


class _Storage:
    def load(self, draft: Draft) -> list[Entry]:
        return _HOST_LIST.load(draft) + _custom(draft).wildcards()

    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        if not _is_wildcard(values["name"]):
            return _HOST_LIST.build(values, marker, old, draft)
        if "aliases" in values or "extra" in values:
            raise Refusal("a wildcard is no host override, so it has no aliases or extra fields; remove them")
        return wildcard(values, marker)

    def save(self, draft: Draft, entries: list[Entry], owner: str, scope: str) -> None:
        _HOST_LIST.save(draft, [entry for entry in entries if entry.stored], owner, scope)
        custom = _custom(draft)
        text = custom.with_wildcards([entry for entry in entries if not entry.stored], _host_names(draft))
        if text != custom.text:
            draft.put(CUSTOM, to_base64(text))


class _Gate(dns_hosts.HostGate):
    """Also keeps out whatever would stop Unbound from starting, or would never be answered."""

    path = HOSTS

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        theirs = _custom(draft).operators_part()
        self.their_zones, self.their_names = theirs.zones(), theirs.names()
        self.domain = draft.text(DOMAIN).lower()
        self.domain_redirects = draft.text(ZONE_TYPE) == "redirect"

    def admit(self, entry: Entry, old: Entry | None) -> None:
        super().admit(entry, old)
        if _is_wildcard(entry.key):
            self._admit_zone(entry)
            return
        for name in dns_hosts.names_of(entry.values):
            self._admit_name(name, entry, old)

    def _admit_zone(self, entry: Entry) -> None:
        zone = entry.key.removeprefix("*.")
        if zone in self.their_zones or zone in self.their_names:
            raise Displaced(f"the resolver's custom options already define {zone}; remove it there")
        if zone in lineage(self.domain) or "." not in zone:
            raise Conflict("a wildcard may not cover the firewall's own domain or a top-level one; use a subdomain")
        self._require_agreement(entry, self.holders.get(zone))

    def _admit_name(self, name: str, entry: Entry, old: Entry | None) -> None:
        if name in self.their_names and not old:
            raise Conflict(f"the resolver's custom options already define {name}; remove it there")
        self._require_agreement(entry, self.holders.get(f"*.{name}"))
        if self.domain_redirects and self.domain in lineage(name.partition(".")[2].partition(".")[2]):
            raise Displaced(f"it lies too deep in {self.domain}, whose zone type is Redirect; change that type")
        for zone in lineage(name):
            above = self.holders.get(f"*.{zone}")
            if above:
                if not old and self._answers_for(above, entry):
                    raise Unneeded(f"the wildcard {above.key} already gives this answer")
                return
            kind = self.their_zones.get(zone, "")
            if kind.endswith("redirect") or kind.startswith("always_"):
                raise Displaced(
                    f"it lies in the {kind} zone {zone} of the resolver's custom options, where Unbound cannot serve "
                    f'it; add local-zone: "{name}." transparent there, or choose another name'
                )
            if kind:
                return

    def _answers_for(self, above: Entry, entry: Entry) -> bool:
        """Leaving such a name out saves the reload that its zone would need."""
        if not (entry.source and entry.marker and above.marker and above.marker.is_of(entry.marker.owner)):
            return False
        zone = above.key.removeprefix("*.")
        between = (name for name in lineage(entry.key) if len(name) > len(zone))
        hidden = any(name in self.holders or name in self.their_names for name in between)
        return not hidden and above.values.get("addresses") == entry.values.get("addresses")

    def _require_agreement(self, entry: Entry, other: Entry | None) -> None:
        if other and other.values.get("addresses") != entry.values.get("addresses"):
            raise Displaced(
                f"a wildcard also answers its apex, and {other.key} of {other.holder} has other addresses; "
                "make them agree"
            )


def _zones(draft: Draft) -> set[tuple[str, str]]:
    zones = set(_custom(draft).zones().items())
    if draft.text(ZONE_TYPE) == "redirect":
        domain = draft.text(DOMAIN).lower()
        zones |= {(name, "redirect") for name in _host_names(draft) if name.partition(".")[2] == domain}
    return zones


def _apply(draft: Draft, owner: str) -> Apply:
    status = draft.status("unbound")
    names = _host_names(draft)
    known = names | set(_custom(draft).zones())
    job = {
        "added": sorted(names - _host_names(draft.original())),
        "new_wildcards": sorted(zone for zone, kind in _zones(draft) - _zones(draft.original()) if kind == "redirect"),
        "drift": [name for name in status.drift if name in known],
    }
    if status.state != "running":
        return Apply("saved only, as it is not running", job)
    added = sorted(zone for zone, _kind in _zones(draft) - _zones(draft.original()))
    if not added and not status.details.get("reload"):
        return Apply("updated while running", job)
    cause = f"the new zone {', '.join(added[:3])}" if added else "a zone that it has lost"
    disruption = f"Unbound must reload for {cause}: answers pause while it loads, and its cache is emptied."
    return Apply("reloaded", {**job, "reload": True}, disruption)


UNBOUND = Service(
    name="unbound",
    title=_TITLE,
    paths=dict.fromkeys((ENABLE, PORT, HOSTS, CUSTOM, ZONE_TYPE)),
    agent=UNBOUND_AGENT,
    live_view=lambda draft: (dns_hosts.served(draft.rows(HOSTS)), _custom(draft).directives()),
    apply=_apply,
    review=lambda draft, owner: dns_hosts.state_warnings(draft, "unbound", _TITLE, draft.has(ENABLE)),
)

UNBOUND_OVERRIDES = Kind(
    name="unbound_overrides",
    noun="DNS name",
    service=UNBOUND,
    options=_HOST_LIST.options,
    storage=_Storage(),
    identity=dns_hosts.identity,
    brief=dns_hosts.brief,
    gate=_Gate,
    # A name is judged by those above it. A wildcard ranks with its apex, so the older of the two wins.
    rank=lambda values: values["name"].removeprefix("*.").count("."),
    damped="addresses",
)
