# SPDX-License-Identifier: GPL-3.0-or-later
"""What the planner needs to know about a kind of entry and about the service behind it."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from .._schema.draft import Draft
from .._schema.errors import Conflict
from .._schema.fields import Table, Values
from .._schema.tree import Tree
from .marker import Marker

_SOLVER = re.compile(r"(Ingress|HTTPRoute)/[^/]+/cm-acme-http-solver-")


def is_solver(source: str) -> bool:
    """Whether cert-manager made this object for one ACME challenge."""
    return bool(_SOLVER.match(source))


def are_neighbours(source: str, other: str) -> bool:
    """Whether two objects are in one namespace. What has no object is everybody's neighbour."""
    return not source or not other or source.split("/")[1:-1] == other.split("/")[1:-1]


@dataclass(frozen=True)
class Entry:
    """One name, route, backend or peer. `stored` is its form in the config, which only its storage looks at."""

    key: str
    values: Values
    marker: Marker | None
    stored: Any = None

    @property
    def source(self) -> str:
        return self.marker.source if self.marker else ""

    def shares_holder(self, other: Entry) -> bool:
        return bool(self.marker and other.marker and self.marker.is_of(other.marker.owner, other.marker.scope))

    @property
    def holder(self) -> str:
        if not self.marker:
            return "an entry without a pfkube marker"
        return f"owner {self.marker.owner}, scope {self.marker.scope}" + (f" ({self.source})" if self.source else "")


def held_by(entry: Entry, what: str = "it") -> Conflict:
    remedy = "remove it there, or name it in pfsense_take_over (module option take_over)"
    return Conflict(f"{what} is held by {entry.holder}; {remedy}")


class Storage(Protocol):
    """Where a kind's entries live."""

    def load(self, draft: Draft) -> list[Entry]:
        """Every entry, whoever holds it."""

    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        """The entry as `load` would find it after a save. May raise Refusal."""

    def save(self, draft: Draft, entries: list[Entry], owner: str, scope: str) -> None:
        """Puts all entries into the draft. Those that came from `load` stay exactly as they are."""


class Validator:
    """Judges entries against the rest of the config. It is told of each entry that stays or gets in."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.warnings: list[str] = []

    def prepare(self, values: Values) -> Values:
        """Turns the given options into the ones to store, before their key is taken. May raise Refusal."""
        return values

    def expect(self, old: Entry) -> None:
        """Takes note, before any is admitted, of a saved entry that is wanted again."""

    def may_keep(self, entry: Entry, option: str, allowed: Sequence[str]) -> bool:
        """Whether the entry of a pending or faulty object is within one of the part's limits."""
        return option not in entry.values or entry.values[option] in allowed

    def admit(self, entry: Entry, old: Entry | None) -> None:
        """Raises a Refusal if the entry cannot be stored."""

    def add(self, entry: Entry) -> None:
        """Takes note of an entry that will be in the config."""


@dataclass(frozen=True)
class Apply:
    """How a change reaches a daemon. `job` goes to that service's piece of the agent."""

    how: str
    job: Tree = field(default_factory=dict)
    # Said beforehand, when pfSense leaves no gentle way.
    disruption: str = ""


@dataclass(frozen=True)
class Service:
    name: str
    title: str
    # Each config path that it reads; with field names, only those fields of each entry leave the firewall.
    paths: Mapping[str, Sequence[str] | None]
    # Its PHP file below agent/, which adds it to PfkubeAgent::$services. The files that it requires are sent too.
    agent: str
    # The part of a config that the daemon acts on. A change that leaves it equal needs no apply.
    live_view: Callable[[Draft], object]
    apply: Callable[[Draft, str], Apply]
    # Given the finished draft and the owner: raises EdgeError if it cannot work, else returns warnings.
    review: Callable[[Draft, str], list[str]]
    # For a package: its name in the package manager, and a config section that shows it in a backup.
    package: str = ""
    section: str = ""

    @property
    def is_started_by_apply(self) -> bool:
        """A package's own apply starts its daemon. pfSense's resolvers are updated only while they run."""
        return bool(self.package)


@dataclass(frozen=True)
class Kind:
    name: str
    noun: str
    service: Service
    options: Table
    storage: Storage
    identity: Callable[[Values], str]
    # An entry's values in a few words, for the summary.
    brief: Callable[[Values], str]
    validator: Callable[[Draft], Validator] = Validator
    # The name by which people speak of an entry, where the key says more.
    label: Callable[[Values], str] | None = None
    # The order in which entries pass the validator, where one may depend on another. Ties keep their order.
    rank: Callable[[Values], int] | None = None
    # For each key that something else in the draft refers to, who does. Such an entry is not removed.
    users: Callable[[Draft], Mapping[str, str]] | None = None
    # The option whose frequent changes are damped.
    damped: str = ""
    # Whether a GUI save can strip an entry of its source. Such an entry stays while any object is pending or faulty.
    loses_source: bool = False

    def label_of(self, values: Values) -> str:
        return (self.label or self.identity)(values)


@dataclass(frozen=True)
class Alternatives:
    """A list of entries that goes to whichever kinds suit the firewall."""

    name: str
    kinds: tuple[Kind, ...]
    choose: Callable[[Draft], Sequence[Kind]]
    # Puts the entries into the options of the chosen kind, where the kinds differ in them.
    adapt: Callable[[Kind, Sequence[Any]], Sequence[Any]] | None = None


@dataclass(frozen=True)
class StepContext:
    owner: str
    scope: str
    warn: Callable[[str], None]


@dataclass(frozen=True)
class TransactionStep:
    """An option of a transaction that is no list of entries. `run` returns what it changed, in words."""

    name: str
    # With alternatives, the service of whichever kinds they choose.
    service: Service | Alternatives
    options: Table
    run: Callable[[Draft, Values, StepContext], list[str]]
    after_entries: bool = False
    # Given the finished draft of an uninstall and the owner: warnings about what the step had set up.
    warn_of_removal: Callable[[Draft, str], list[str]] | None = None
