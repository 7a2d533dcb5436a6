# SPDX-License-Identifier: GPL-3.0-or-later
"""Takes over what kubernetes-pfsense-controller (kpc) has left, as far as it belongs to this cluster.

kpc's marker names no cluster, and its declared backends and frontends have none. So an entry is adopted only if this
run wants it or this cluster's kpc store lists it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..._model.kind import Entry, Kind
from ..._model.marker import Marker
from ..._model.request import KEEPING_CAUSES, Adoption, Change, Plan, Skip, TransactionPart
from ..._schema.draft import Draft
from ..._schema.errors import EdgeError, Refusal
from ..._schema.tree import rows, text
from ..._schema.values import ADDRESSES
from ..dns import dnsmasq, unbound
from ..dns import hosts as dns_hosts
from ..haproxy.frontends import HAPROXY_FRONTENDS
from ..haproxy.routes import HAPROXY_ROUTES

KPC_TEXT = "created by kpc - do not edit"
_HOST_LISTS = {"unbound_overrides": unbound.HOSTS, "dnsmasq_overrides": dnsmasq.HOSTS}
# A peer's MD5 secret: the options, then the packages' own fields as a template gives them.
_MD5_SECRETS = ("password", "md5_key", "md5sigpass", "md5sigkey")
_HOSTLESS = "pfsense_ingress_hostless_rules"


def adopt_entries(
    kind: Kind, part: TransactionPart, config: Sequence[Any], marker: Marker, draft: Draft
) -> dict[str, Entry]:
    """Marks kpc's entries as ours, after which they are planned like any other. Returns them as they were, by key."""
    if not part.adoption or kind is HAPROXY_ROUTES:
        return {}
    wanted = {skip.name for skip in part.skipped if skip.cause in KEEPING_CAUSES}
    for item in config:
        try:
            option = kind.options.identity[0]
            wanted.add(kind.options.fields[option].type.parse(item.get(option)))
        except Refusal:
            continue
    ours = wanted | part.adoption.listed
    aliases = _detach_aliases(_HOST_LISTS[kind.name], ours, draft) if kind.name in _HOST_LISTS else []
    entries, adopted = [], {}
    for entry in [*kind.storage.load(draft), *aliases]:
        if entry.marker or entry.key not in ours or not _is_kpcs(kind, entry, part.adoption):
            entries.append(entry)
        elif entry.key not in adopted:
            adopted[entry.key] = entry
            entries.append(kind.storage.build(entry.values, marker, entry if entry.stored else None, draft))
    if part.state in ("replaced", "overridden"):
        _require_md5_secret([entry for key, entry in adopted.items() if key in wanted], config)
    if adopted:
        kind.storage.save(draft, entries, marker.owner, marker.scope)
    return adopted


def _require_md5_secret(staying: list[Entry], config: Sequence[Any]) -> None:
    def has_secret(options: Any) -> bool:
        return isinstance(options, Mapping) and any(map(options.get, _MD5_SECRETS))

    signed = [entry.key for entry in staying if has_secret(entry.values)]
    if signed and not any(has_secret(item) or has_secret(item.get("extra")) for item in config):
        raise EdgeError(
            f"kpc's BGP peer {', '.join(signed[:5])} has an MD5 secret and this run gives none, so adopting it would "
            "break its session. Set pfsense_bgp_password to that secret. Nothing was changed."
        )


def _is_kpcs(kind: Kind, entry: Entry, adoption: Adoption) -> bool:
    description = entry.values.get("description", "")
    if kind.name in _HOST_LISTS:
        return bool(description == KPC_TEXT)
    if kind.service.name == "haproxy":
        return (
            description != KPC_TEXT and adoption.declared and (entry.key in adoption.listed or not adoption.has_store)
        )
    return bool(description == f"kpc-{entry.key}")


def _detach_aliases(path: str, names: set[str], draft: Draft) -> list[Entry]:
    """kpc hangs proxied hosts on an override of the operator's. Each becomes an entry with that one's addresses."""
    trees, detached = [], []
    for tree in draft.rows(path):
        aliases = rows(tree, "aliases/item")
        taken = [row for row in aliases if row.get("description") == KPC_TEXT and dns_hosts.full_name(row) in names]
        for name in map(dns_hosts.full_name, taken):
            values = {"name": name, "addresses": ADDRESSES.decode(text(tree, "ip")), "description": KPC_TEXT}
            detached.append(Entry(name, values, None))
        staying = [row for row in aliases if row not in taken]
        trees.append({**tree, "aliases": {"item": staying} if staying else ""} if taken else tree)
    draft.put(path, trees)
    return detached


def show_as_found(plan: Plan, kind: Kind, scope: str, adopted: Mapping[str, Entry], own: Sequence[Entry]) -> None:
    """Makes the plan's changes start from kpc's entries, and lists those that got only a marker."""
    marked = {entry.key: entry for entry in own if entry.key in adopted}
    for index, change in enumerate(plan.changes):
        if change.kind is kind and change.before and marked.pop(change.before.key, None):
            plan.changes[index] = replace(change, before=adopted[change.before.key])
    plan.changes += [Change(kind, scope, adopted[key], entry) for key, entry in marked.items()]


def retire_frontends(plan: Plan, part: TransactionPart, owner: str) -> list[Entry]:
    """Removes kpc's shared frontend for each Ingress that now has routes, or that is gone. Returns the latter."""
    adoption, draft = part.adoption, plan.draft
    if not adoption:
        return []
    routes: dict[tuple[str, str], list[Entry]] = {}
    for route in HAPROXY_ROUTES.storage.load(draft):
        if route.marker and route.marker.is_of(owner, part.scope):
            routes.setdefault((route.values["frontend"], route.source), []).append(route)
    skipped = [skip for skip in plan.skipped if skip.scope == part.scope]
    faulty = {skip.source for skip in skipped if skip.cause in KEEPING_CAUSES}
    entries = HAPROXY_FRONTENDS.storage.load(draft)
    left = [entry for entry in entries if not entry.marker and entry.values.get("description") == KPC_TEXT]

    retired: dict[str, Entry] = {}
    narrowed: set[str] = set()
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
            whole = {
                route.values["host"]
                for route in own
                if (route.values["path"], route.values["path_type"]) == ("/", "Prefix")
            }
            narrowed |= {route.values["host"] for route in own} - whole - {"*"}
            hostless |= {source for skip in skipped if skip.source == source and _HOSTLESS in skip.reason}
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
    if narrowed:
        plan.warnings.append(
            f"Routing narrows to the Ingress's own paths, which kpc ignored, for: {', '.join(sorted(narrowed))}. "
            "To forward these hosts whole, set pfsense_ingress_whole_hosts=true."
        )
    if hostless:
        plan.warnings.append(
            f"Routing narrows to the rules that name a host, for: {', '.join(sorted(hostless))}. "
            f"To route the rules with no host too, as kpc did, set {_HOSTLESS}=true."
        )
    return gone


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
