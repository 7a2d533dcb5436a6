# SPDX-License-Identifier: GPL-3.0-or-later
"""Whose Secret a host gets. Several namespaces can have paths on one host, and only its holder may choose."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..._model.claims import Claim, Outlook
from ..._model.kind import Entry, namespace_of
from ..._model.request import Skip
from ..._schema.draft import Draft
from ..._schema.fields import Values
from ..._schema.tree import Tree
from ..certificates.saved import chain_of, marked_by_name

# The `secret` of a route that names none. It is saved all the same, as the record of who holds the host.
NO_SECRET = "none"
_Place = tuple[str, str]


def _place(route: Values) -> _Place:
    return route["frontend"], route["host"].replace("**", "*")


def settle_secrets(claims: list[Claim], outlook: Outlook, draft: Draft) -> tuple[list[Claim], list[Skip]]:
    """`claims` are in the order of their objects' age. Those that may not have their `secret` lose it."""
    if not any("secret" in claim.given for claim in claims):
        return claims, []
    certificates = marked_by_name(draft)
    claims = [_until_issued(claim, outlook.saved.get(claim.key), certificates) for claim in claims]
    asking: dict[_Place, list[Claim]] = {}
    for claim in claims:
        if "secret" in claim.given or "certificate" in claim.given:
            asking.setdefault(_place(claim.given), []).append(claim)
    saved: dict[_Place, list[Entry]] = {}
    for entry in (outlook.saved[entry.key] for entry in outlook.expected if entry.key in outlook.saved):
        saved.setdefault(_place(entry.values), []).append(entry)
    claimed = {claim.key for claim in claims}
    settled, skips = {}, []
    for place, candidates in asking.items():
        holder = _holder(candidates, saved.get(place, []), claimed)
        rivals = [claim for claim in candidates if "secret" in claim.given]
        chosen = _secret(rivals, saved.get(place, []), claimed, holder)
        for claim in rivals:
            given, is_holder = dict(claim.given), namespace_of(claim.source) == holder
            wanted = given.pop("secret")
            if is_holder or wanted == chosen != NO_SECRET:
                given["secret"] = wanted if wanted == chosen else NO_SECRET
            if wanted not in (chosen, NO_SECRET):
                skips.append(_refusal(claim, is_holder))
            settled[id(claim)] = replace(claim, given=given)
    return [settled.get(id(claim), claim) for claim in claims], list(dict.fromkeys(skips))


def _until_issued(claim: Claim, saved: Entry | None, certificates: Mapping[str, Tree]) -> Claim:
    """A route that turns to another Secret of the same namespace keeps the earlier one until the new one can serve."""
    earlier = saved.values.get("secret", NO_SECRET) if saved else NO_SECRET
    wanted = claim.given.get("secret", NO_SECRET)
    if earlier == wanted or NO_SECRET in (earlier, wanted) or earlier.rpartition("_")[0] != wanted.rpartition("_")[0]:
        return claim

    def serves(secret: str) -> bool:
        chain = chain_of(certificates[secret]) if secret in certificates else None
        return bool(chain and chain.covers(_place(claim.given)[1]))

    return replace(claim, given={**claim.given, "secret": earlier}) if serves(earlier) and not serves(wanted) else claim


def _holder(rivals: Sequence[Claim], saved: Sequence[Entry], claimed: set[str]) -> str:
    """The namespace that is on record, or else the one that was there first, or else the oldest."""
    asking = [namespace_of(claim.source) for claim in rivals]
    # What is saved and not claimed is a faulty object's.
    present = [entry for entry in saved if entry.key not in claimed or namespace_of(entry.source) in asking]
    recorded = [entry for entry in present if "secret" in entry.values]
    # A route with one of the firewall's certificates has no room for the record.
    certified = [entry for entry in present if "certificate" in entry.values]
    first = {namespace_of(entry.source) for entry in recorded or certified or present}
    return next((namespace for namespace in asking if namespace in first), min(first, default=asking[0]))


def _secret(rivals: Sequence[Claim], saved: Sequence[Entry], claimed: set[str], holder: str) -> str:
    """The one that is served stays for as long as anybody wants it."""
    wanted = {claim.given["secret"] for claim in rivals}
    staying = (entry.values for entry in saved if entry.key not in claimed or entry.values.get("secret") in wanted)
    holders = (claim.given for claim in rivals if namespace_of(claim.source) == holder)
    secrets = (route.get("secret", NO_SECRET) for route in (*staying, *holders))
    return next((secret for secret in secrets if secret != NO_SECRET), NO_SECRET)


def _refusal(claim: Claim, is_holder: bool) -> Skip:
    frontend, host = _place(claim.given)
    if is_holder:
        return Skip("ignored", f"another object's Secret already serves it on {frontend}", claim.source, host)
    reason = f"its Secret is not served on {frontend}, as another namespace holds the host; name the Secret there"
    return Skip("conflict", reason, claim.source, host)
