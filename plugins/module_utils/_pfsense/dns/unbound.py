# SPDX-License-Identifier: GPL-3.0-or-later
"""Host overrides and wildcards in Unbound, the DNS Resolver."""

from __future__ import annotations

from collections.abc import Collection

from ..._model.kind import Apply, Entry, Kind, Service
from ..._model.marker import Marker
from ..._schema.draft import Draft
from ..._schema.errors import Conflict, Displaced, Refusal, Unneeded
from ..._schema.fields import Values
from ..._schema.tree import from_base64, to_base64
from ..kpc.hosts import kpc_hosts
from ..network.system import DOMAIN
from . import hosts
from .footprint import count_custom_options, count_overrides
from .overrides import Overrides
from .reserved import DISCOVERY_LABELS, RESERVED_PATHS, lineage
from .unbound_zones import CustomOptions, exceptions, wildcard

ENABLE, PORT, HOSTS, CUSTOM = "unbound/enable", "unbound/port", "unbound/hosts", "unbound/custom_options"
ZONE_TYPE = "unbound/system_domain_local_zone_type"
_TITLE = "Unbound"
# Zone types that serve their data and nothing else: a domain of the operator's, or else a blocked one.
_CLOSED = ("static", "refuse", "deny", "inform_deny")


def _split(name: str, draft: Draft) -> tuple[str, str]:
    host, _dot, domain = name.partition(".")
    # An apex such as example.com has no host part, or pfSense could also publish the bare "example".
    return (host, domain) if "." in domain or domain == draft.text(DOMAIN).lower() else ("", name)


_HOST_LIST = hosts.host_list(HOSTS, _split)
_OVERRIDES = Overrides(_HOST_LIST)


def _custom(draft: Draft) -> CustomOptions:
    return CustomOptions(from_base64(draft.text(CUSTOM)))


def _is_wildcard(name: str) -> bool:
    return name.startswith("*.")


def _blocks(zone_type: str) -> bool:
    return zone_type.endswith("redirect") or zone_type.startswith(("always_", "block_"))


def _host_names(draft: Draft) -> set[str]:
    return {name for _addresses, *names in hosts.served(draft, HOSTS) for name in names}


class _Storage:
    def load(self, draft: Draft) -> list[Entry]:
        return _OVERRIDES.load(draft) + _custom(draft).wildcards()

    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        if not _is_wildcard(values["name"]):
            return _OVERRIDES.build(values, marker, old, draft)
        if "aliases" in values or "extra" in values:
            raise Refusal("a wildcard is no host override, so it has no aliases or extra fields; remove them")
        return wildcard(values, marker)

    def save(self, draft: Draft, entries: list[Entry], owner: str, scope: str) -> None:
        _OVERRIDES.save(draft, [entry for entry in entries if entry.stored], owner, scope)
        custom = _custom(draft)
        text = custom.with_wildcards([entry for entry in entries if not entry.stored], _host_names(draft))
        if text != custom.text:
            draft.put(CUSTOM, to_base64(text))


class _Validator(hosts.HostValidator):
    """Also keeps out whatever would stop Unbound from starting, or would never be answered."""

    service, path = "unbound", HOSTS

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        theirs = _custom(draft).operators_part()
        self.their_zones, self.their_names = theirs.zones(), theirs.names()
        self.domain = draft.text(DOMAIN).lower()
        self.inhabited = {zone for name in (self.domain, *self.their_names) for zone in lineage(name)}
        self.domain_redirects = draft.text(ZONE_TYPE) == "redirect"

    def saved_addresses(self, name: str) -> list[str]:
        if not _is_wildcard(name):
            return super().saved_addresses(name)
        found = (entry.values.get("addresses", []) for entry in _custom(self.draft).wildcards() if entry.key == name)
        return next(found, [])

    def require_allowed(self, name: str, domains: Collection[str]) -> None:
        super().require_allowed(name, domains)
        apex = name.removeprefix("*.")
        if name != apex and apex not in lineage(self.domain):
            self.reserved.require_unsearched(apex, domains)
        zone, kind = self._their_zone_of(apex)
        named = any(domain in domains and zone in lineage(domain) for domain in lineage(apex))
        if kind in _CLOSED and zone not in self.inhabited and not named:
            raise Displaced(
                f"the resolver's custom options block it with the {kind} zone {zone}; remove that, or, if the "
                f"zone is your own, add {zone} to pfsense_dns_domains"
            )

    def _their_zone_of(self, name: str) -> tuple[str, str]:
        return next(((zone, self.their_zones[zone]) for zone in lineage(name) if zone in self.their_zones), ("", ""))

    def admit(self, entry: Entry, old: Entry | None) -> None:
        super().admit(entry, old)
        if _is_wildcard(entry.key):
            self._admit_zone(entry)
            return
        for name in hosts.names_of(entry.values):
            self._admit_name(name, entry, old)

    def _admit_zone(self, entry: Entry) -> None:
        zone = entry.key.removeprefix("*.")
        if zone in self.their_zones or zone in self.their_names:
            raise Displaced(f"the resolver's custom options already define {zone}; remove it there")
        if zone in lineage(self.domain) or "." not in zone:
            raise Conflict("a wildcard may not cover the firewall's own domain or a top-level one; use a subdomain")
        above, kind = self._their_zone_of(zone)
        if entry.source and _blocks(kind):
            raise Displaced(f"it lies in the {kind} zone {above} of the resolver's custom options; choose another name")
        self._require_agreement(entry, self.holders.get(zone))

    def _admit_name(self, name: str, entry: Entry, old: Entry | None) -> None:
        if name in self.their_names and (entry.source or not old):
            reason = f"the resolver's custom options already define {name}; remove it there"
            raise (Displaced if entry.source else Conflict)(reason)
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
            if _blocks(kind):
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
        apart = (self.holders, self.their_names, self.their_zones, exceptions(above))
        hidden = any(name in names for name in between for names in apart)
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


def _added(draft: Draft) -> dict[str, bool]:
    return hosts.added(_Storage().load(draft), _Storage().load(draft.original()))


def _review(draft: Draft, owner: str) -> list[str]:
    warnings = hosts.state_warnings(draft, "unbound", _TITLE, draft.has(ENABLE))
    custom = _custom(draft)
    saved = {entry.key for entry in _custom(draft.original()).wildcards()}
    if new := [entry.key for entry in custom.wildcards() if entry.key not in saved]:
        warnings.append(
            f"The new wildcard {hosts.some(new)} hides the public MX, TXT and other records of its domain and of "
            "the names below it from this resolver's clients. Only _acme-challenge directly below it is passed on. "
            "For other DNS-01 checks, give cert-manager --dns01-recursive-nameservers-only and a public resolver."
        )
    warnings += _answered_discovery_names(custom, owner)
    views = custom.closed_views()
    if views and any(entry.marker and entry.marker.is_of(owner) for entry in _Storage().load(draft)):
        warnings.append(
            f"Clients of Unbound's view {hosts.some(views)} get no host override, and so none of these names. "
            "Add view-first: yes to the view in the resolver's custom options."
        )
    return warnings


def _answered_discovery_names(custom: CustomOptions, owner: str) -> list[str]:
    """Only a warning: an owner that runs version 0.1 would remove their zones again, and each return is a reload."""
    own = [entry for entry in custom.wildcards() if entry.marker and entry.marker.is_of(owner)]
    zones = custom.zones() if own else {}
    names = [name for entry in own for name in exceptions(entry) if name.startswith(DISCOVERY_LABELS)]
    answered = [name for name in names if name not in zones]
    if not answered:
        return []
    return [
        f"A wildcard that an earlier version saved also answers for {hosts.some(answered)}, where clients may look for "
        "their proxy. For each, add a line to the resolver's custom options, below a line server:, such as "
        f'local-zone: "{answered[0]}." transparent'
    ]


def _apply(draft: Draft, owner: str) -> Apply:
    status = draft.status("unbound")
    names = _host_names(draft)
    known = names | set(_custom(draft).zones())
    job = {
        "added": _added(draft),
        "drift": [name for name in status.drift if name in known],
    }
    if status.state != "running":
        return Apply("saved only, as it is not running", job)
    new = _zones(draft) - _zones(draft.original())
    added = [zone for zone, kind in sorted(new) if kind == "redirect"] or sorted(zone for zone, _kind in new)
    if not added and not status.details.get("reload"):
        return Apply("updated while running", job)
    cause = f"the new zone {', '.join(added[:3])}" if added else "a zone that it has lost"
    disruption = f"Unbound must reload for {cause}: answers pause while it loads, and its cache is emptied."
    return Apply("reloaded", {**job, "reload": True}, disruption, is_reload=True)


UNBOUND = Service(
    name="unbound",
    title=_TITLE,
    paths=dict.fromkeys((ENABLE, PORT, HOSTS, CUSTOM, ZONE_TYPE, "unbound/regdhcpstatic")),
    agent="dns/unbound.php",
    live_view=lambda draft: (hosts.served(draft, HOSTS), _custom(draft).directives()),
    apply=_apply,
    review=_review,
    reads=RESERVED_PATHS,
    sync_switch=hosts.SYNC_SWITCH,
    footprint={HOSTS: count_overrides, CUSTOM: count_custom_options},
)

UNBOUND_OVERRIDES = Kind(
    name="unbound_overrides",
    noun="DNS name",
    service=UNBOUND,
    options=_HOST_LIST.options,
    storage=_Storage(),
    identity=hosts.identity,
    brief=hosts.brief,
    validator=_Validator,
    # A name is judged by those above it. A wildcard ranks with its apex, so the older of the two wins.
    rank=lambda values: values["name"].removeprefix("*.").count("."),
    follows=hosts.FOLLOWED,
    apex=hosts.apex,
    adopter=kpc_hosts(HOSTS),
)
