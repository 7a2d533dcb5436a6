# SPDX-License-Identifier: GPL-3.0-or-later
"""Host overrides, which have one shape in Unbound and in dnsmasq."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

from .._draft import Draft
from .._errors import Conflict, Refusal
from .._fields import Field, Table, Values, stored
from .._kind import Entry, Gate, held_by
from .._storage import ListStorage, text_slot
from .._tree import Tree, rows, text
from .._values import ADDRESSES, HOST, HOST_OR_WILDCARD, WORDS, list_of
from .system import DOMAIN, HOSTNAME

SLOT = text_slot("descr")
# More would not fit into one answer.
MAX_ADDRESSES = 100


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
        identity=["name"],
        on="yes",
        reserved=["descr"],
    )


def identity(values: Values) -> str:
    return str(values.get("name", ""))


def brief(values: Values) -> str:
    return ", ".join(values.get("addresses", []))


def names_of(values: Values) -> list[str]:
    return [identity(values), *values.get("aliases", [])]


def host_list(path: str, split: Callable[[str, Draft], tuple[str, str]]) -> ListStorage:
    """`split` gives the host and the domain under which a name is stored."""
    return ListStorage(path, _options(split), SLOT, identity)


def served(trees: list[Tree]) -> list[tuple[str, ...]]:
    """What a resolver makes of a list of overrides."""
    return [(text(tree.get("ip")), full_name(tree), *map(full_name, rows(tree, "aliases/item"))) for tree in trees]


class HostGate(Gate):
    """Keeps each name, whether an entry's own or an alias, with one entry."""

    path: ClassVar[str]

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.holders: dict[str, Entry] = {}
        domain = draft.text(DOMAIN).lower()
        self.reserved = {f"{draft.text(HOSTNAME).lower()}.{domain}", f"localhost.{domain}"}

    @cached_property
    def _addresses(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for addresses, *names in served(self.draft.rows(self.path)):
            for name in names:
                found[name] = [*found.get(name, []), addresses]
        return found

    def prepare(self, values: Values) -> Values:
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
            if name in self.reserved or f".{name}".endswith(".localhost"):
                raise Conflict(f"{name} is the firewall's own name; choose another")
            holder = self.holders.get(name)
            if holder and holder.shares_holder(entry):
                raise Refusal(f"{name} also belongs to the entry {holder.key}; remove it from one")
            if holder and name not in had:
                raise held_by(holder, name)

    def add(self, entry: Entry) -> None:
        self.holders.update(dict.fromkeys(names_of(entry.values), entry))


def state_warnings(draft: Draft, service: str, title: str, enabled: bool) -> list[str]:
    if not enabled:
        return [f"{title} is disabled, so its names are saved and not served. Enable it under Services."]
    if draft.status(service).state == "stopped":
        return [f"{title} is not running, so its names are saved and not served. Start it under Status > Services."]
    return []
