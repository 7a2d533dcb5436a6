# SPDX-License-Identifier: GPL-3.0-or-later
"""Names whose target is another name. An override cannot be a CNAME, so they get that name's addresses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..._model.claims import Claim, Outlook
from ..._model.kind import Entry, are_neighbours, namespace_of
from ..._model.marker import digest
from ..._model.request import Skip
from ..._schema.errors import Pending, Refusal
from ..._schema.fields import Values
from ..._schema.values import ADDRESSES, address_or_none, is_unroutable
from .policy import FOLLOW, LOST_ROUTE, POLICY, lost_route, unroutable
from .reserved import lineage

MAX_LINKS = 16
# For one object. dnsmasq takes one override, about 6 kB of PHP's memory, for each address of each name.
MAX_RECORDS = 5000
# The note that says whose names an entry follows: a digest of the targets, and after colons the other namespaces.
VIA = "via"


@dataclass(frozen=True)
class _Target:
    """A name that the firewall has, or that this run asks for."""

    name: str
    addresses: list[str]
    # The namespace behind it, or for another cluster owner/namespace. Empty for the operator.
    publisher: str
    holder: str
    claim: Claim | None = None


def follow_targets(claims: list[Claim], outlook: Outlook) -> tuple[list[Claim], list[Skip]]:
    """The claims that have addresses, and what there is to say of the followers."""
    if not any(map(_follows, claims)):
        return claims, []
    known = _KnownNames(claims, outlook)
    followers = {id(claim): _Follower(claim, known, outlook) for claim in claims if _follows(claim)}
    endless = _endless(followers)
    completed: list[Claim] = []
    skips: list[Skip] = []
    for claim in claims:
        try:
            if id(claim) in endless:
                raise Refusal(
                    f"its target {followers[id(claim)].targets[0].name} leads into a loop, or through more than "
                    f"{MAX_LINKS} names; give one of them an address"
                )
            completed.append(followers[id(claim)].completed(skips) if id(claim) in followers else claim)
        except Refusal as error:
            refusal = lost_route() if claim.given[POLICY].get(LOST_ROUTE) else error
            skips.append(Skip(refusal.cause, str(refusal), claim.source, claim.key))
    return _within_limit(completed, skips), skips


def _follows(claim: Claim) -> bool:
    return FOLLOW in claim.given.get(POLICY, ())


class _KnownNames:
    def __init__(self, claims: Iterable[Claim], outlook: Outlook) -> None:
        self._outlook = outlook
        self._entries: dict[str, list[Entry]] = {}
        for entry in outlook.expected:
            for name in (entry.key, *entry.values.get("aliases", ())):
                self._entries.setdefault(name, []).append(entry)
        self._claims: dict[str, list[Claim]] = {}
        for claim in sorted(claims, key=_follows):
            self._claims.setdefault(claim.key, []).append(claim)
        self._found: dict[str, _Target] = {}

    def find(self, name: str, asker: Claim, homes: set[str]) -> _Target | None:
        if name == asker.key:
            # A route may have the very host that its Gateway's Service publishes. Otherwise this is a loop.
            direct = (one for one in self._claims[name] if not _follows(one) and namespace_of(one.source) in homes)
            giver = next(direct, asker)
            return _Target(name, giver.given.get("addresses", []), "", giver.source, giver)
        key = name if self._has(name) else self._wildcard_over(name)
        # A public target often lies below the very wildcard that points to it.
        if not key or key == asker.key:
            return None
        if key not in self._found:
            self._found[key] = self._target(key)
        return replace(self._found[key], name=name)

    def _has(self, key: str) -> bool:
        return key in self._entries or key in self._claims

    def _wildcard_over(self, name: str) -> str:
        for zone in lineage(name):
            if self._has(f"*.{zone}"):
                return f"*.{zone}"
            if zone in self._entries:
                break
        return ""

    def _target(self, key: str) -> _Target:
        entries, claims = self._entries.get(key, []), self._claims.get(key, [])
        if not entries:
            return _Target(key, [], namespace_of(claims[0].source), claims[0].source, claims[0])
        first = entries[0]
        # The operator's text may be anything.
        addresses = [one for entry in entries for one in entry.values.get("addresses", ()) if address_or_none(one)]
        publisher = namespace_of(first.source)
        if first.marker and publisher and not first.marker.is_of(self._outlook.owner):
            publisher = f"{first.marker.owner}/{publisher}"
        if not self._outlook.is_own(first):
            return _Target(key, addresses, publisher, first.holder)
        heirs = (claim for claim in claims if are_neighbours(claim.source, first.source))
        giver = next((claim for claim in claims if claim.source == first.source), None) or next(heirs, None)
        return _Target(key, addresses, publisher, first.source, giver)


class _Follower:
    """One claim with its targets. Once it is saved, a stranger cannot move it by publishing one of them."""

    def __init__(self, claim: Claim, known: _KnownNames, outlook: Outlook) -> None:
        self._claim, self._known, self._take_over = claim, known, outlook.take_over
        self._follow: Values = claim.given[POLICY][FOLLOW]
        names, status = self._follow["names"], self._follow.get("status_names", [])
        self._digest = digest(*names, *status, length=6)
        self._homes = {"", namespace_of(claim.source), *self._follow.get("namespaces", ())}
        old = outlook.saved.get(claim.key)
        noted = (item.split(":") for item in (old.marker.note(VIA) if old and old.marker else ()))
        self._relied_on = next((set(rest) for first, *rest in noted if first == self._digest), None)
        self._strangers: list[_Target] = []
        self.targets = self._trusted(names) or self._trusted(status)

    def _trusted(self, names: Sequence[str]) -> list[_Target]:
        trusted: list[_Target] = []
        for target in filter(None, (self._known.find(name, self._claim, self._homes) for name in names)):
            is_trusted = (
                self._relied_on is None
                or target.publisher in self._homes | self._relied_on
                or target.name in self._take_over
            )
            (trusted if is_trusted else self._strangers).append(target)
        return trusted

    def completed(self, skips: list[Skip]) -> Claim:
        claim, found = self._claim, self._addresses()
        addresses = ADDRESSES.parse([address for address in found if not is_unroutable(address)])
        if unusable := next(filter(is_unroutable, found), ""):
            if not addresses:
                raise Refusal(unroutable(unusable))
            skips.append(Skip("ignored", unroutable(unusable), claim.source, claim.key))
        for stranger in self._strangers:
            if stranger.addresses and set(stranger.addresses) != set(addresses):
                skips.append(Skip("held", _not_followed(stranger), claim.source, claim.key))
        publishers = {target.publisher for target in self.targets} - self._homes
        # While a target is away, its namespace is remembered.
        relied_on = publishers if publishers - (self._relied_on or set()) else self._relied_on or set()
        note = ":".join([self._digest, *sorted(relied_on)])
        return replace(claim, given={**claim.given, "addresses": addresses}, notes={VIA: [note]})

    def _addresses(self) -> list[str]:
        names, resolved = self._follow["names"], self._follow.get("resolved")
        found = {target.name: target.addresses for target in self.targets if target.addresses}
        if resolved is not None:
            # The controller may have had its answer from this firewall.
            for stranger in self._strangers:
                raise Pending(_not_followed(stranger))
            found = {name: found.get(name) or resolved.get(name) or [] for name in names}
            if missing := [name for name in names if not found[name]]:
                raise Pending(f"its host name {missing[0]} does not resolve, so any earlier record stays")
        if addresses := [one for each in found.values() for one in each] or self._follow.get("status_addresses"):
            return addresses
        if self._strangers:
            raise Pending(_not_followed(self._strangers[0]))
        raise Pending(
            f"it has only the host name {names[0]}, which has no address in this run or among the resolver's "
            "overrides, so any earlier record stays; publish that name, or set pfsense_dns_resolve_hostnames"
        )


def _not_followed(target: _Target) -> str:
    return (
        f"its target {target.name} now comes from {target.holder}, in a namespace that it did not follow before; "
        f"to follow that, run once with pfsense_take_over={target.name}"
    )


def _endless(followers: dict[int, _Follower]) -> set[int]:
    """Those in a loop, or too far down a chain. To one that only points at a loop, its names are just skipped."""
    looped = _unending(set(followers), followers)
    for _link in range(MAX_LINKS):
        looped &= {id(target.claim) for one in looped for target in followers[one].targets}
    return looped | _unending(set(followers) - looped, followers)


def _unending(left: set[int], followers: dict[int, _Follower]) -> set[int]:
    """Those that are left after peeling off, link by link, the followers that wait for no other."""
    for _link in range(MAX_LINKS):
        left = {one for one in left if any(id(target.claim) in left for target in followers[one].targets)}
    return left


def _within_limit(claims: list[Claim], skips: list[Skip]) -> list[Claim]:
    records: Counter[str] = Counter()
    for claim in claims:
        records[claim.source] += len(claim.given.get("addresses", ()))
    oversized = {claim.source for claim in claims if _follows(claim) and records[claim.source] > MAX_RECORDS}
    for source in sorted(oversized):
        reason = (
            f"with the addresses of its targets it has {records[source]:,} DNS records, and the limit for one object "
            f"is {MAX_RECORDS:,}; shorten it, or split it up"
        )
        skips.append(Skip("invalid", reason, source))
    return [claim for claim in claims if claim.source not in oversized]
