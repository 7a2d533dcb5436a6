# SPDX-License-Identifier: GPL-3.0-or-later
"""The list `load_balancers`: from what Services ask for to addresses and entries, and back to their status."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..._model.composite import Circumstances, Composed, Composite, Expansion
from ..._model.kind import Kind
from ..._model.marker import Marker
from ..._model.request import KEEPING_CAUSES, Request, Skip, TransactionPart
from ..._schema.draft import Draft
from ..._schema.errors import EdgeError, Refusal
from ..._schema.fields import Field, Table, Values, list_of_rows
from ..._schema.tree import text
from ..._schema.values import ADDRESSES, BOOL, WORDS, Type, address_or_none, first_few
from ..haproxy.backends import HAPROXY_BACKENDS
from ..haproxy.frontends import HAPROXY_FRONTENDS
from ..haproxy.layout import ENABLE
from ..haproxy.service import HAPROXY, HAPROXY_SETTINGS, is_enabled_by
from ..network.aliases import FIREWALL_ALIASES
from ..network.firewall_rules import FIREWALL_RULES
from ..network.firewall_rules_reach import RULES
from ..network.nat_detours import FORWARDS
from ..network.port_forwards import PORT_FORWARDS
from ..network.rule_fields import SLOT, words
from ..network.system import VIPS
from ..network.virtual_ips import VIRTUAL_IPS
from ..network.virtual_ips_users import vip_address
from .allocation import Allocation, Firewall, Grant, pool_that_allows
from .entries import Entries, place_obstacle
from .free_ports import FreePorts
from .holdings import Holding, address_at, decide, holdings, served
from .pair import AsOnPrimary, lacks_primary, verdicts
from .pools import POOL, POOL_READS, KnownAddresses, Pool, is_interfaces, read_pools, version_of
from .reach import blocked
from .wishes import Port, Wish, entry_name, is_pooled, read_wish

_KINDS = (VIRTUAL_IPS, FIREWALL_ALIASES, PORT_FORWARDS, FIREWALL_RULES, HAPROXY_BACKENDS, HAPROXY_FRONTENDS)
_NODE = Table(Field("name", WORDS, needed=True), Field("addresses", ADDRESSES), Field("ready", BOOL))
_SETTINGS = Table(
    Field("pools", list_of_rows(POOL)),
    Field("nodes", list_of_rows(_NODE)),
    # Those of all nodes, and those that other load balancers have given out.
    Field("cluster_addresses", ADDRESSES),
    Field("reserved_listeners", Type({"type": "list", "elements": "dict"}, list)),
)
_SHOWN = 5


class _Scope:
    """The load balancers of one part."""

    def __init__(self, composed: Composed, part: TransactionPart, found: Circumstances) -> None:
        self._part, self._found, self._settings = part, found, composed.settings
        self._draft, self._owner = found.draft, found.owner
        self._pools = read_pools(composed.settings.get("pools", []), self._draft)
        self._primary = self._draft.snapshot.primary
        self._held = holdings(self._primary or self._draft, self._owner, part.scope)
        holders = set(self._held)
        faulty = {skip.source for skip in part.skipped if skip.cause == "invalid"}
        self._wishes = [wish for wish in _wishes(composed.items) if wish.source not in faulty]
        if self._primary:
            holders.update(holdings(self._draft, self._owner, part.scope))
            unread = holders - {wish.source for wish in self._wishes} - {skip.source for skip in part.skipped}
            self._part = part = replace(part, skipped=[*part.skipped, *verdicts(self._held, unread)])
        keeping = {skip.source for skip in part.skipped if skip.cause in KEEPING_CAUSES} & holders
        keeping -= {wish.source for wish in self._wishes}
        # By Service that keeps what it has, its pool. None if the operator no longer allows that.
        self._keepers = {source: self._allowing(source) for source in sorted(keeping)}
        self._entries = Entries(self._draft, self._owner, part.scope, composed.settings.get("nodes", []))

    def _allowing(self, source: str) -> Pool | None:
        return pool_that_allows(self._pools, source, sorted(self._held.get(source, Holding()).places))

    def expand(self) -> Expansion:
        staying = {source for source, pool in self._keepers.items() if pool} | self._found.waiting
        given = self._pools, self._firewall(), self._held, self._wishes
        allocation = AsOnPrimary(*given) if self._primary else Allocation(*given, staying)
        self._keepers |= allocation.frozen
        staying |= allocation.frozen.keys()
        decide(self._draft, dict.fromkeys(self._held.keys() - staying, ()))
        decide(self._draft, {grant.wish.source: grant.places for grant in allocation.grants})
        for grant in allocation.grants:
            self._entries.add(grant)
        self._add_vips(allocation.grants)
        self._add_aliases_of(staying)
        served_anew = self._held.keys() - staying
        faults = [Skip(_cause(error, source in served_anew), str(error), source) for source, error in allocation.faults]
        part = replace(
            self._with_lists(), skipped=[*self._skips(), *faults], keep_only={**self._part.keep_only, **self._limits()}
        )
        names = frozenset(name for named in self._entries.lists.values() for name in named)
        return Expansion(part, names, lambda draft: self._warnings(allocation.grants, draft))

    def _firewall(self) -> Firewall:
        draft, refused = self._draft, self._found.refused
        in_cluster = [(address, "the cluster") for address in self._settings.get("cluster_addresses", [])]
        unfit = [(name, f"the firewall, as {skip.reason}") for name, skip in refused.items()]
        free = FreePorts(draft, self._stays, self._settings.get("reserved_listeners", []), self._lack_of_proxy())

        def port_obstacle(wish: Wish, place: str, port: Port, is_held: bool) -> str:
            for version in (0, version_of(place)) if refused else ():
                if skip := refused.get(entry_name(self._owner, wish.source, port, version)):
                    return skip.reason
            return free.obstacle(place, port, is_held)

        own = {address_at(place, draft): place for pool in self._pools for place in pool.own_places}
        return Firewall(
            KnownAddresses(draft, self._owner, self._part.scope, [*in_cluster, *unfit]),
            port_obstacle,
            lambda pool, address: place_obstacle(pool, address, draft),
            own,
            lacks_primary(draft),
        )

    def _stays(self, name: str, marker: Marker | None) -> bool:
        """Whether a saved frontend or forward is in the way. The allocation itself knows those of the pools."""
        if not marker or not marker.is_of(self._owner, self._part.scope):
            return True
        if is_pooled(name, marker):
            return False
        keeping = (skip.source for skip in self._part.skipped if skip.cause in KEEPING_CAUSES)
        listed = (
            item.get("name") for _kind, config in self._part.lists for item in config if isinstance(item, Mapping)
        )
        return marker.source in self._found.waiting or marker.source in keeping or name in listed

    def _lack_of_proxy(self) -> str:
        if not self._draft.status(HAPROXY.name).installed:
            return "the mode proxy needs the HAProxy package; install it"
        is_enabled = is_enabled_by(self._part) or self._draft.has(ENABLE)
        if not is_enabled and not HAPROXY_FRONTENDS.has_entries(self._draft, self._owner, self._part.scope):
            return "the mode proxy needs HAProxy, which is disabled; set pfsense_haproxy_enable=true"
        return ""

    def _add_vips(self, grants: Sequence[Grant]) -> None:
        """Each goes on naming the Service that it names, for as long as that one is on it."""
        named = {vip_address(vip): marker.source for vip in self._draft.rows(VIPS) if (marker := SLOT.marker(vip))}
        tenants = [(grant.wish.source, grant.pool, grant.places) for grant in grants]
        tenants += [(source, pool, sorted(self._held[source].places)) for source, pool in self._keepers.items() if pool]
        for source, pool, places in tenants:
            for place in places:
                if not is_interfaces(place) and (
                    place not in self._entries.lists["virtual_ips"] or named.get(place) == source
                ):
                    self._entries.add_vip(pool, place, source)

    def _add_aliases_of(self, staying: set[str]) -> None:
        """The forwards of a Service that is not read this time still follow the nodes."""
        used = {
            text(forward, "target")
            for forward in self._draft.rows(FORWARDS)
            if (marker := SLOT.marker(forward)) and marker.source in staying
        }
        for version in (4, 6):
            if self._entries.shared_alias(version) in used:
                self._entries.add_shared_alias(version)

    def _skips(self) -> Iterator[Skip]:
        for skip in self._part.skipped:
            if skip.cause in KEEPING_CAUSES and skip.source in self._keepers and not self._keepers[skip.source]:
                yield replace(skip, cause="denied", reason=f"{skip.reason}; and no pool allows its address any more")
            else:
                yield skip
        for rule in self._draft.rows(RULES):
            marker = SLOT.marker(rule)
            pool = self._keepers.get(marker.source) if marker else None
            name, interface = words(rule)[0], text(rule, "interface")
            if marker and pool and is_pooled(name, marker) and not (pool.pass_rule and pool.interface == interface):
                yield Skip("ignored", f"the pool {pool.name} has no pass_rule on {interface}", marker.source, name)

    def _limits(self) -> dict[str, list[str]]:
        """A faulty Service's proxies stay where they listen."""
        if "listen" not in self._part.keep_only:
            return {}
        sockets = (socket for source, pool in self._keepers.items() if pool for socket in self._held[source].sockets)
        return {"listen": [*self._part.keep_only["listen"], *(f"{place} {port}" for place, _protocol, port in sockets)]}

    def _has_saved(self, kind: Kind) -> bool:
        return any(kind.has_entries(node, self._owner, self._part.scope) for node in self._draft.with_secondary())

    def _with_lists(self) -> TransactionPart:
        """A service with no entry before or after is left alone, so that forwards need no package."""
        given = {kind.name: (kind, list(config)) for kind, config in self._part.lists}
        for kind in _KINDS:
            config = [*given.get(kind.name, (kind, []))[1], *self._entries.lists[kind.name].values()]
            given[kind.name] = kind, config
        installed = self._draft.status(HAPROXY.name).installed
        idle = {
            kind.name
            for kind in _KINDS
            if not given[kind.name][1] and not (self._has_saved(kind) and (installed or kind.service is not HAPROXY))
        }
        uses_proxy = any(kind.service is HAPROXY and kind.name not in idle for kind in _KINDS)
        return replace(
            self._part,
            lists=[listed for name, listed in given.items() if name not in idle],
            steps=[(step, values) for step, values in self._part.steps if uses_proxy or step is not HAPROXY_SETTINGS],
        )

    def _warnings(self, grants: Sequence[Grant], draft: Draft) -> list[str]:
        nodes = {
            version_of(address): address
            for node in self._settings.get("nodes", [])
            for address in node.get("addresses", ())
        }
        notes = {**self._entries.notes, **blocked(grants, nodes, draft)}
        return [said.replace("{}", _listed(list(dict.fromkeys(sources))), 1) for said, sources in notes.items()]


def _cause(error: Refusal, is_holder: bool) -> str:
    """The allocation leaves a holder what it may keep. As an invalid object, it would hold on to the rest too."""
    return {"invalid": "denied", "pending": "held"}.get(error.cause, error.cause) if is_holder else error.cause


def _listed(sources: Sequence[str]) -> str:
    return first_few(sources, _SHOWN)


def _wishes(items: Sequence[Any]) -> list[Wish]:
    try:
        return [read_wish(item) for item in items]
    except Refusal as error:
        raise EdgeError(f"An item of load_balancers is not valid: {error}.") from None


def _expand(composed: Composed, part: TransactionPart, found: Circumstances) -> Expansion:
    # With no pool, and none left over, the scope's virtual IPs and rules are the business of whoever made them.
    held = (holdings(node, found.owner, part.scope) for node in found.draft.with_secondary())
    if not composed.settings.get("pools") and not any(held):
        return Expansion(part)
    return _Scope(composed, part, found).expand()


def _outcome(draft: Draft, request: Request) -> list[Values]:
    """For each Service that has an address, and each whose status may show one that it no longer has."""
    composed = [one for part in request.parts for one in part.composed if one.composite is LOAD_BALANCERS]
    if not composed and not request.remove_scopes:
        return []
    before, after = (served(config, request.owner) for config in (draft.original(), draft))
    dead = {source: addresses for source, addresses in before.items() if source not in after}
    outcome = []
    for one in composed:
        pools = read_pools(one.settings.get("pools", []), draft)
        for item in one.items:
            source, shown = item["source"], sorted(filter(None, map(address_or_none, item.get("shown") or ())))
            if source not in after:
                ours = [address for address in shown if any(_gives(pool, address, draft) for pool in pools)]
                dead[source] = ours or dead.get(source, [])
            elif addresses := after[source]:
                is_shown = shown == sorted(addresses) and not item.get("shown_wrongly")
                outcome.append({"source": source, "addresses": addresses, "is_shown": is_shown})
    return [*outcome, *({"source": source, "addresses": [], "released": gone} for source, gone in dead.items() if gone)]


def pool_use(given: list[Values], addresses: set[str], draft: Draft) -> Iterator[tuple[str, int, int]]:
    """Each pool's name, its size, and how many of these addresses are from it."""
    for pool in read_pools(given, draft):
        size = sum(span.last - span.first + 1 for span in pool.spans) + len(pool.own_places)
        yield pool.name, size, sum(_gives(pool, address, draft) for address in addresses)


def _gives(pool: Pool, address: str, draft: Draft) -> bool:
    return pool.holds(address) or any(address_at(place, draft) == address for place in pool.own_places)


LOAD_BALANCERS = Composite("load_balancers", "load_balancer_settings", _SETTINGS, _KINDS, _expand, _outcome, POOL_READS)
