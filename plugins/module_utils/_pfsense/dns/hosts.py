# SPDX-License-Identifier: GPL-3.0-or-later
"""Host overrides, which have one shape in Unbound and in dnsmasq."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import ClassVar

from ..._model.claims import Claim, Keeps, Outlook
from ..._model.followed import PINNED, in_option
from ..._model.kind import Entry, Validator, held_by, namespace_of
from ..._model.request import Skip
from ..._model.storage import ListStorage, text_slot
from ..._schema.draft import Draft
from ..._schema.errors import Conflict, Displaced, Refusal
from ..._schema.fields import Field, Table, Values, stored
from ..._schema.tree import Tree, rows, text
from ..._schema.values import ADDRESSES, HOST, HOST_OR_WILDCARD, WORDS, first_few, is_unroutable, list_of
from .families import join_families
from .policy import BALANCER, FOLLOW, LOST_ROUTE, POLICY, POLICY_FIELD, Balanced, Routed, lost_route, refusal_from
from .reserved import Reserved, lineage, require_harmless
from .targets import follow_targets

# One switch has pfSense copy both resolvers to an HA secondary.
SYNC_SWITCH = "hasync/synchronizednsforwarder"
SLOT = text_slot("descr")
FOLLOWED = in_option("addresses")
# More would not fit into one answer.
MAX_ADDRESSES = 100
# The key of `keep_only` under which the role gives pfsense_dns_domains.
KEEP_DOMAINS = "domains"


def full_name(tree: Tree) -> str:
    return f"{text(tree.get('host'))}.{text(tree.get('domain'))}".strip(".").lower()


def _options(split: Callable[[str, Draft], tuple[str, str]]) -> Table:
    def fields(name: str, draft: Draft) -> Tree:
        return dict(zip(("host", "domain"), split(name, draft), strict=True))

    def write_aliases(tree: Tree, names: list[str] | None, draft: Draft) -> None:
        before = {full_name(row): row for row in rows(tree, "aliases/item")}
        items = [before.get(name) or {**fields(name, draft), "description": ""} for name in names or []]
        tree["aliases"] = {"item": items} if items else ""

    return Table(
        Field(
            "name",
            HOST_OR_WILDCARD,
            ("host", "domain"),
            lambda tree, draft: full_name(tree),
            lambda tree, name, draft: tree.update(fields(name, draft)),
        ),
        stored("addresses", "ip", ADDRESSES, needed=True),
        Field("same_as", HOST),
        SLOT.description(WORDS),
        Field(
            "aliases",
            list_of(HOST, str),
            ("aliases",),
            lambda tree, draft: sorted({full_name(row) for row in rows(tree, "aliases/item")}),
            write_aliases,
        ),
        POLICY_FIELD,
        PINNED,
        identity=["name"],
        on="yes",
        reserved=["descr"],
    )


def apex(name: str) -> str:
    """The name that a wildcard answers besides those below it."""
    return name.removeprefix("*.") if name.startswith("*.") else ""


def identity(values: Values) -> str:
    return str(values.get("name", ""))


def brief(values: Values) -> str:
    return ", ".join(values.get("addresses", []))


def names_of(values: Values) -> list[str]:
    return [identity(values), *values.get("aliases", [])]


def host_list(path: str, split: Callable[[str, Draft], tuple[str, str]]) -> ListStorage:
    """`split` gives the host and the domain under which a name is stored."""
    return ListStorage(path, _options(split), SLOT, identity)


def served(draft: Draft, path: str) -> list[tuple[str, ...]]:
    """What a resolver makes of the overrides there."""
    return draft.snapshot.once(_served, draft.get(path))


def _served(overrides: object) -> list[tuple[str, ...]]:
    return [
        (text(tree.get("ip")), full_name(tree), *map(full_name, rows(tree.get("aliases"), "item")))
        for tree in rows(overrides)
    ]


class HostValidator(Validator):
    """Keeps each name, whether an entry's own or an alias, with one entry."""

    service: ClassVar[str]
    path: ClassVar[str]

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.holders: dict[str, Entry] = {}
        self.reserved = Reserved(draft)
        self.registers_mappings = draft.has(f"{self.service}/regdhcpstatic")
        # Saved names for which a live firewall has since got a record or a zone elsewhere, each with the reason.
        self.lost: dict[str, str] = draft.status(self.service).details.get("lost") or {}
        self._routed: Routed | None = None
        self._balanced: Balanced | None = None

    @cached_property
    def _reserved_by_zone(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in sorted({*self.reserved.own, *self.reserved.alternates, *self.reserved.mappings}):
            for zone in lineage(name):
                found.setdefault(zone, []).append(name)
        return found

    @cached_property
    def _addresses(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for addresses, *names in served(self.draft, self.path):
            for name in names:
                found[name] = [*found.get(name, []), addresses]
        return found

    def prepare(self, values: Values) -> Values:
        if POLICY not in values:
            return self._with_addresses(values)
        policy, name = values[POLICY], values["name"]
        if policy.get("frontends") and not self._routed:
            self._routed = Routed(self.draft, policy)
        self.require_allowed(name, policy.get("domains", []))
        if policy.get("proxied") and self._routed and (answer := self._routed.answer(name)):
            routed = self._with_addresses({"name": name, **answer})
            return {**routed, PINNED.option: routed.get("addresses", []), POLICY: {}}
        if BALANCER in policy:
            self._balanced = self._balanced or Balanced(self.draft, policy["owner"])
            if addresses := self._balanced.addresses(policy[BALANCER], values.get("addresses", [])):
                return {**values, "addresses": addresses, PINNED.option: addresses}
        if "otherwise" in policy:
            raise lost_route() if self._points_to_frontend(name, policy) else refusal_from(policy["otherwise"])
        if FOLLOW in policy and policy.get("proxied") and self._points_to_frontend(name, policy):
            return {**values, POLICY: {**policy, LOST_ROUTE: True}}
        return self._with_addresses(values)

    def _points_to_frontend(self, name: str, policy: Values) -> bool:
        saved = self.saved_addresses(name)
        return bool(saved) and any(
            saved == (chosen.get("addresses") or self.saved_addresses(chosen["same_as"]))
            for chosen in policy.get("frontends", [])
        )

    def complete(self, claims: list[Claim], outlook: Outlook) -> tuple[list[Claim], list[Skip]]:
        return follow_targets(claims, outlook)

    def join(self, claims: list[Claim], outlook: Outlook, keeps: Keeps) -> list[Claim]:
        asked = {(claim.key, namespace_of(claim.source), brief(claim.given)) for claim in claims}

        def fits(partner: Claim, addresses: list[str]) -> bool:
            """The second object must not cost the first its name, nor an apex and its wildcard their agreement."""
            twin = apex(partner.key) or f"*.{partner.key}"
            parts_from_twin = (
                twin in outlook.saved
                and outlook.saved[twin].values.get("addresses") != addresses
                and (twin, namespace_of(partner.source), brief(partner.given)) not in asked
            )
            mapped = self.reserved.mappings.get(partner.key.removeprefix("*."), set(addresses))
            return len(addresses) <= MAX_ADDRESSES and mapped == set(addresses) and not parts_from_twin

        return join_families(claims, outlook, keeps, fits)

    def saved_addresses(self, name: str) -> list[str]:
        return list(ADDRESSES.decode(",".join(self._addresses.get(name, []))))

    def require_allowed(self, name: str, domains: Collection[str]) -> None:
        """Refuses a cluster's name that the operator would have to list in pfsense_dns_domains."""
        require_harmless(name, domains)

    def may_keep(self, entry: Entry, option: str, allowed: Sequence[str]) -> bool:
        if option != KEEP_DOMAINS:
            return super().may_keep(entry, option, allowed)
        try:
            self.require_allowed(entry.key, allowed)
            self._require_free(entry.key, entry, entry)
        except Refusal:
            return False
        return not any(map(is_unroutable, entry.values.get("addresses", [])))

    def _with_addresses(self, values: Values) -> Values:
        if "same_as" not in values:
            return values
        model = values["same_as"]
        if values.get("addresses"):
            raise Refusal("addresses and same_as exclude each other; give one")
        if model not in self._addresses:
            raise Refusal(f"there is no host override {model} to take the addresses from; add it first")
        rest = {option: value for option, value in values.items() if option != "same_as"}
        return {**rest, "addresses": ADDRESSES.parse(",".join(self._addresses[model]))}

    def admit(self, entry: Entry, old: Entry | None) -> None:
        had = names_of(old.values) if old else []
        if len(entry.values["addresses"]) > MAX_ADDRESSES:
            raise Refusal(f"it has more than {MAX_ADDRESSES} addresses; give fewer")
        for name in names_of(entry.values):
            if f".{name}".endswith((".in-addr.arpa", ".ip6.arpa")):
                raise Refusal(f"{name} is in a reverse zone, which holds no addresses; choose another name")
            self._require_free(name, entry, old)
            holder = self.holders.get(name)
            if holder and holder.shares_holder(entry):
                raise Refusal(f"{name} also belongs to the entry {holder.key}; remove it from one")
            if holder and name not in had:
                raise held_by(holder, name)

    def _require_free(self, name: str, entry: Entry, old: Entry | None) -> None:
        """The operator's own entries may define what the resolver does not: an alternate name, an unregistered host."""
        apex, reserved = name.removeprefix("*."), self.reserved
        if f".{apex}".endswith(".localhost"):
            raise Displaced(f"{name} is the firewall's own name; choose another")
        # Below a wildcard, a name that has an override is answered by that.
        below = self._reserved_by_zone.get(apex, []) if name != apex else []
        for answered in (apex, *(one for one in below if one not in self._addresses)):
            what = answered if name == apex else f"it would also answer for {answered}, which"
            if answered in reserved.own or (entry.source and answered in reserved.alternates):
                raise Displaced(f"{what} is the firewall's own name; choose another")
            mapped = reserved.mappings.get(answered)
            if mapped is None or mapped == set(entry.values.get("addresses", [])):
                continue
            if entry.source:
                raise Displaced(f"{what} is the name of a static DHCP mapping; rename one of them")
            if self.registers_mappings and not old and not mapped <= set(entry.values["addresses"]):
                raise Conflict(f"{what} is the name of a static DHCP mapping; rename one of them")
        if name in self.lost:
            raise (Displaced if entry.source else Conflict)(self.lost[name])

    def add(self, entry: Entry) -> None:
        self.holders.update(dict.fromkeys(names_of(entry.values), entry))


def added(entries: list[Entry], before: list[Entry]) -> dict[str, bool]:
    """Each new name or wildcard, and whether an object is behind it."""
    known = {name for entry in before for name in names_of(entry.values)}
    return {name: bool(entry.source) for entry in entries for name in names_of(entry.values) if name not in known}


def some(names: Sequence[str]) -> str:
    return first_few(names, 3)


def state_warnings(draft: Draft, service: str, title: str, enabled: bool) -> list[str]:
    if not enabled:
        return [f"{title} is disabled, so its names are saved and not served. Enable it under Services."]
    if draft.status(service).state == "stopped":
        return [f"{title} is not running, so its names are saved and not served. Start it under Status > Services."]
    return []
