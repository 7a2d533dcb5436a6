# SPDX-License-Identifier: GPL-3.0-or-later
"""One name with IPv4 addresses from one object and IPv6 addresses from another.

Both must be in one namespace, or a stranger could draw off a name's clients of the other family. The marker names
one object as usual, and the second in the note `ipv4` or `ipv6`, so that each keeps its part while it is pending.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from ..._model.claims import Claim, Keeps, Outlook
from ..._model.kind import Entry, is_solver, namespace_of
from ..._schema.values import ADDRESSES
from .policy import POLICY
from .targets import VIA

_FAMILIES = ("ipv4", "ipv6")
_NO_NOTES: dict[str, list[str]] = {name: [] for name in (VIA, *_FAMILIES)}
# Given the second object's claim and the addresses of both: whether the name could be stored with them.
Fits = Callable[[Claim, list[str]], bool]


def join_families(claims: list[Claim], outlook: Outlook, keeps: Keeps, fits: Fits) -> list[Claim]:
    """Only a cluster's names are joined. They lose their policy here, and are then ready to be stored."""
    by_name: dict[str, list[Claim]] = {key: [] for key, entry in outlook.saved.items() if _partners(entry)}
    for claim in claims:
        if POLICY in claim.given and not is_solver(claim.source):
            by_name.setdefault(claim.key, []).append(claim)
    successors: dict[int, list[Claim]] = {}
    kept: list[Claim] = []
    for key, asking in by_name.items():
        old = outlook.saved.get(key)
        if len(asking) == 1 and (not old or (old.source == asking[0].source and not _partners(old))):
            continue
        shares = _shares(old) if old else {}
        if len({*shares, *(claim.source for claim in asking)}) < 2:
            continue
        keeping = _kept_claims(old, asking, keeps) if old else []
        for lead, *others in _by_namespace([*asking, *keeping], list(shares)):
            joined, served = _joined(lead, others, fits)
            joined = replace(joined, inherits=lead.source in shares)
            successors.update({id(claim): [] for claim in served})
            if lead not in keeping:
                successors[id(lead)] = [joined]
            elif served or len(shares) > 1:
                kept.append(joined)
    result = [one for claim in claims for one in successors.get(id(claim), [claim])]
    return [_storable(claim) if POLICY in claim.given else claim for claim in (*result, *kept)]


def _family(address: str) -> str:
    return "ipv6" if ":" in address else "ipv4"


def _addresses(claim: Claim) -> list[str]:
    return list(claim.given.get("addresses", ()))


def _partners(entry: Entry) -> dict[str, str]:
    """By family, the object that gives it besides the one in the marker."""
    if not entry.marker or not entry.marker.notes:
        return {}
    return {family: source for family in _FAMILIES for source in entry.marker.note(family)}


def _shares(entry: Entry) -> dict[str, list[str]]:
    """The addresses of each object, with the holder first."""
    partners = _partners(entry)
    shares: dict[str, list[str]] = {entry.source: []}
    for address in entry.values.get("addresses", ()):
        shares.setdefault(partners.get(_family(address), entry.source), []).append(address)
    return shares


def _kept_claims(old: Entry, asking: list[Claim], keeps: Keeps) -> list[Claim]:
    """What the pending and faulty objects of an entry last asked for."""
    present = {claim.source for claim in asking}
    notes = {VIA: old.marker.note(VIA) if old.marker else []}
    return [
        Claim(old.key, {"name": old.key, "addresses": addresses, POLICY: {}}, source, notes=notes)
        for source, addresses in _shares(old).items()
        if addresses and source not in present and keeps(source, old)
    ]


def _by_namespace(claims: list[Claim], holders: list[str]) -> Iterable[list[Claim]]:
    """In each, the holders come first, and then the oldest."""
    groups: dict[str, list[Claim]] = {}
    for claim in sorted(claims, key=lambda one: holders.index(one.source) if one.source in holders else len(holders)):
        groups.setdefault(namespace_of(claim.source), []).append(claim)
    return groups.values()


def _joined(lead: Claim, others: list[Claim], fits: Fits) -> tuple[Claim, list[Claim]]:
    """The lead's claim with the family that it lacks, if another has only that. And the claims that this serves."""
    own = _addresses(lead)
    lacking = set(_FAMILIES).difference(map(_family, own))
    for partner in others if len(lacking) == 1 else ():
        added = _addresses(partner)
        if set(map(_family, added)) != lacking or partner.source == lead.source:
            continue
        both = ADDRESSES.parse([*own, *added])
        if fits(partner, both):
            via = sorted({*lead.notes.get(VIA, ()), *partner.notes.get(VIA, ())})
            notes = {VIA: via, _family(added[0]): [partner.source]}
            served = [claim for claim in others if _addresses(claim) in (own, added)]
            given = {**lead.given, "addresses": both}
            return replace(lead, given=given, pinned=lead.pinned | partner.pinned, notes=notes), served
    return lead, []


def _storable(claim: Claim) -> Claim:
    given = dict(claim.given)
    del given[POLICY]
    notes = {name: claim.notes.get(name, []) for name in _NO_NOTES} if claim.notes else _NO_NOTES
    return Claim(claim.key, given, claim.source, claim.pinned, claim.moved, notes, claim.inherits)
