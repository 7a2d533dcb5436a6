# SPDX-License-Identifier: GPL-3.0-or-later
"""kpc gave each Ingress a shared frontend. Routes take the place of those."""

from __future__ import annotations

import re

from ..._model.kind import Entry, Kind
from ..._model.request import KEEPING_CAUSES, Adoption, Change, Plan, Skip, TransactionPart
from ..haproxy.frontends import HAPROXY_FRONTENDS
from ..haproxy.ledger import Ledgers
from .entries import has_kpc_text

_HOSTLESS = "pfsense_ingress_hostless_rules"


def retire_frontends(plan: Plan, part: TransactionPart, owner: str) -> tuple[Kind, list[Entry]]:
    """Removes kpc's shared frontend for each Ingress that now has routes, or that is gone. Returns the latter."""
    adoption, draft = part.adoption or Adoption(), plan.draft
    routes: dict[tuple[str, str], list[Entry]] = {}
    for route in Ledgers().load(draft):
        if route.marker and route.marker.is_of(owner, part.scope):
            routes.setdefault((route.values["frontend"], route.source), []).append(route)
    skipped = [skip for skip in plan.skipped if skip.scope == part.scope]
    faulty = {skip.source for skip in skipped if skip.cause in KEEPING_CAUSES}
    entries = HAPROXY_FRONTENDS.storage.load(draft)
    left = [entry for entry in entries if not entry.marker and has_kpc_text(entry)]

    retired: dict[str, Entry] = {}
    hostless: set[str] = set()
    for (parent, source), own in routes.items():
        found = [
            entry for entry in left if entry.values.get("parent") == parent and _serves(entry, source, own, adoption)
        ]
        if len(found) > 1 and not adoption.controller_id and not adoption.has_store:
            reason = "several clusters' kpc frontends fit it, and all stay; set pfsense_kpc_controller_id"
            plan.skipped.append(Skip("conflict", reason, source, scope=part.scope))
        elif found and source not in faulty:
            retired.update({entry.key: entry for entry in found})
            hostless |= {source for skip in skipped if skip.source == source and skip.setting == _HOSTLESS}
    gone = []
    for entry in left:
        if entry.key in adoption.listed and entry.key not in retired:
            source = next((skip.source for skip in skipped if _is_named_for(entry, skip.source, adoption)), "")
            if source:
                reason = "kpc's frontend for it stays until it can be routed; then adopt again"
                plan.skipped.append(Skip("in use", reason, source, entry.key, part.scope))
            else:
                gone.append(entry)
    retired.update({entry.key: entry for entry in gone})

    HAPROXY_FRONTENDS.storage.save(draft, [entry for entry in entries if entry.key not in retired], owner, part.scope)
    plan.changes += [Change(HAPROXY_FRONTENDS, part.scope, entry, None) for entry in retired.values()]
    if hostless:
        plan.warnings.append(
            f"Routing narrows to the rules that name a host, for: {', '.join(sorted(hostless))}. "
            f"To route the rules with no host too, as kpc did, set {_HOSTLESS}=true."
        )
    return HAPROXY_FRONTENDS, gone


def _is_named_for(frontend: Entry, source: str, adoption: Adoption) -> bool:
    if not source.startswith("Ingress/"):
        return False
    middle = "-".join(source.split("/")[1:])
    start, end = f"{frontend.values.get('parent')}-{middle}-", f"-{middle}"
    if adoption.controller_id:
        # The second form is that of kpc before 0.5.12.
        return frontend.key in (start + adoption.controller_id, adoption.controller_id + end)
    return frontend.key.startswith(start) or frontend.key.endswith(end)


def _serves(frontend: Entry, source: str, routes: list[Entry], adoption: Adoption) -> bool:
    if not _is_named_for(frontend, source, adoption):
        return False
    if adoption.controller_id:
        return True
    if adoption.has_store and frontend.key not in adoption.listed:
        return False
    # Without kpc's id the name alone could be another Ingress's, or another cluster's.
    patterns = " ".join(acl.get("value", "") for acl in frontend.values.get("acls", [])).replace("\\", "")
    hosts = (route.values["host"].replace("*", "[^.]+") for route in routes)
    return any(re.search(rf"[ ^]{re.escape(host)}(\(| |$)", patterns) for host in hosts)
