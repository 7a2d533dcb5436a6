# SPDX-License-Identifier: GPL-3.0-or-later
"""Whose a pool is. One that reaches into another owner's, or over a subnet of the firewall, is saved with a warning.

An uplink rightly accepts a default route, so what is that wide counts as a pool only on a peer that is a cluster.
"""

from __future__ import annotations

import ipaddress
from collections.abc import Callable, Iterable, Iterator, Sequence

from ..._model.hazard import Hazard
from ..._model.kind import Entry
from ..._model.marker import Marker
from ..._schema.draft import Draft
from ..._schema.fields import Field, Values
from ..._schema.values import BOOL, NETWORKS, address_order
from ..network.subnets import Network, firewall_addresses

SHARED = Field("shared_prefixes", NETWORKS)
IS_CLUSTER = Field("is_cluster", BOOL)
# Notes in the marker: the shared prefixes, the owners who had a part of the pools first, and that it is a cluster.
_SHARED_NOTE, _AFTER_NOTE, _GUARDED_NOTE = "shared", "after", "guarded"


def _networks(prefixes: Iterable[str]) -> list[Network]:
    return [ipaddress.ip_network(prefix) for prefix in prefixes]


def _pools(values: Values) -> list[Network]:
    """FRR's are those that it accepts. OpenBGPD's are only written down."""
    return _networks(values.get("accept_prefixes") or values.get("pools", []))


def is_within(inner: Network, outer: Network) -> bool:
    return inner.network_address in outer and inner.prefixlen >= outer.prefixlen


def _common(ours: Values, theirs: Values, except_in: Sequence[Network]) -> list[Network]:
    common = {
        one if one.prefixlen > other.prefixlen else other
        for one in _pools(ours)
        for other in _pools(theirs)
        if is_within(one, other) or is_within(other, one)
    }
    return [part for part in common if not any(is_within(part, excepted) for excepted in except_in)]


def prefixes_in(marker: Marker | None, note: str) -> list[str]:
    """A person may have edited the marker."""
    found = set()
    for word in marker.note(note) if marker else []:
        try:
            found.add(str(ipaddress.ip_network(word)))
        except ValueError:
            continue
    return sorted(found, key=address_order)


def shared_in(marker: Marker | None) -> Values:
    prefixes = prefixes_in(marker, _SHARED_NOTE)
    return {SHARED.option: prefixes} if prefixes else {}


def is_guarded(entry: Entry) -> bool:
    return bool(entry.marker and entry.marker.note(_GUARDED_NOTE))


def guarded(marker: Marker, values: Values, draft: Draft) -> Marker:
    """Notes a cluster only where its filter needs denials, so that ordinary groups stay as they were stored."""
    is_cluster = values.get(IS_CLUSTER.option) or marker.note(_GUARDED_NOTE)
    own = firewall_addresses(draft) if is_cluster else []
    is_wide = any(pool.prefixlen <= 1 or any(one.ip in pool for one in own) for pool in _pools(values))
    return marker.with_note(_GUARDED_NOTE, ["1"] if is_cluster and is_wide else [])


def _has_pools(entry: Entry, draft: Draft) -> bool:
    if is_guarded(entry) or "pools" in entry.values:
        return True
    return "accept_prefixes" in entry.values and not swallowed(entry.values, draft)


def noted(
    marker: Marker, values: Values, old: Entry | None, rivals: Callable[[], Iterable[Entry]], draft: Draft
) -> Marker:
    """The marker for these values. `rivals` gives the entries of other owners."""
    marker = marker.with_note(_SHARED_NOTE, values.get(SHARED.option, []))
    had = _pools(old.values) if old else []
    if _pools(values) == had:
        return marker
    first = {
        rival.marker.owner
        for rival in rivals()
        if rival.marker
        and rival.key != values["peer"]
        and _has_pools(rival, draft)
        and _common(values, rival.values, [] if rival.marker.owner in marker.note(_AFTER_NOTE) else had)
    }
    return marker.with_note(_AFTER_NOTE, sorted(first))


def swallowed(values: Values, draft: Draft) -> list[tuple[Network, str]]:
    """Each pool that covers more than a cluster can own, and what it covers."""
    subnets = dict.fromkeys(own.network for own in firewall_addresses(draft) if own.network.num_addresses > 1)
    found = []
    for pool in _pools(values):
        covered = ", ".join(str(subnet) for subnet in subnets if is_within(subnet, pool))
        if covered or not pool.prefixlen:
            found.append((pool, f"the firewall's subnet {covered}" if covered else "every address"))
    return found


def warnings(entries: Sequence[Entry], owner: str, draft: Draft) -> Iterator[str]:
    marked = [(entry, entry.marker) for entry in entries if entry.marker and _has_pools(entry, draft)]
    rivals = [(entry, marker) for entry, marker in marked if not marker.is_of(owner)]
    for entry, marker in marked:
        if not marker.is_of(owner):
            continue
        for pool, what in swallowed(entry.values, draft):
            yield Hazard(
                f"The pool {pool} of the BGP peer {entry.key} covers {what}, so a node can divert the traffic of any "
                "host there. Narrow pfsense_bgp_prefixes to the addresses that the cluster hands out."
            )
        for rival, theirs in rivals:
            common = _common(entry.values, rival.values, _networks(entry.values.get(SHARED.option, [])))
            if not common:
                continue
            listed = ", ".join(sorted(map(str, common), key=address_order))
            # A newcomer must not fail the holder's strict runs.
            is_holder = owner in theirs.note(_AFTER_NOTE) and theirs.owner not in marker.note(_AFTER_NOTE)
            warning = (
                f"The pools of the BGP peer {entry.key} are in conflict with those of {rival.key} (owner "
                f"{theirs.owner}{', who came later' if is_holder else ''}) over {listed}, so one cluster can take the "
                "other's addresses. Give each its own pfsense_bgp_prefixes, or for deliberate anycast list that range "
                "in pfsense_bgp_shared_prefixes (module option shared_prefixes)."
            )
            yield warning if is_holder else Hazard(warning)
