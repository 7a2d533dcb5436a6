# SPDX-License-Identifier: GPL-3.0-or-later
"""What the planner needs to know about a kind of entry and about the service behind it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from .._schema.draft import Draft
from .._schema.errors import Conflict, Refusal
from .._schema.fields import Table, Values
from .._schema.tree import Tree, rows, text
from .followed import Followed
from .marker import Marker
from .remark import Remark

if TYPE_CHECKING:
    from .claims import Claim, Keeps, Outlook
    from .request import Adoption, Plan, Request, Skip, TransactionPart

# Paths in the config. With field names, only those fields of each item leave the firewall. In a claim, the first
# of them tells which item an edit replaces, and that item's other fields stay.
Paths = Mapping[str, Sequence[str] | None]
# By the name of the kind and the label of the entry.
Refusals = Mapping[tuple[str, str], Refusal]
PACKAGES = "installedpackages/package"

_SOLVER = re.compile(r"(Ingress|HTTPRoute)/[^/]+/cm-acme-http-solver-")


def is_solver(source: str) -> bool:
    """Whether cert-manager made this object for one ACME challenge."""
    return bool(_SOLVER.match(source))


def is_incidental(source: str) -> bool:
    """Whether its entries come and go with something else, so that the deletion guard does not count them."""
    return is_solver(source) or source.startswith(("Secret/", "Frontend/"))


def namespace_of(source: str) -> str:
    return "/".join(source.split("/")[1:-1])


def are_neighbours(source: str, other: str) -> bool:
    """Whether two objects are in one namespace. What has no object is everybody's neighbour."""
    return not source or not other or namespace_of(source) == namespace_of(other)


@dataclass(frozen=True, slots=True)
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

    def complete(self, claims: list[Claim], outlook: Outlook) -> tuple[list[Claim], list[Skip]]:
        """Fills in what claims take from other entries of the list. It is asked until the plan bears its answer out."""
        return claims, []

    def join(self, claims: list[Claim], outlook: Outlook, keeps: Keeps) -> list[Claim]:
        """Makes one claim of those that share an entry."""
        return claims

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
    # What is done in its place if the firewall finds an obstacle, or the operator wants it.
    otherwise: Apply | None = None
    # Why it is this and not the gentler way.
    reason: str = ""
    # Whether a running daemon, or the filter, loads its whole config anew.
    is_reload: bool = False


@dataclass(frozen=True)
class CopiedItems:
    """The items of a list that pfSense brings to an HA secondary, and that other entries there need."""

    noun: str
    path: str
    key: Callable[[Tree], str]
    # By key, those that pfSense copies once this draft is saved.
    added: Callable[[Draft], Mapping[str, Tree]]


@dataclass(frozen=True)
class Service:
    name: str
    title: str
    # The paths that it claims as its own. An edit to one has it checked, and perhaps applied.
    paths: Paths
    # Its PHP file below agent/, which adds it to PfkubeAgent::$services. The files that it requires are sent too.
    agent: str
    # The part of a config that the daemon acts on. A change that leaves it equal needs no apply.
    live_view: Callable[[Draft], object]
    apply: Callable[[Draft, str], Apply]
    # Given the finished draft and the owner: raises EdgeError if it cannot work, else returns warnings.
    review: Callable[[Draft, str], list[str]]
    # The module option that chooses an apply's `otherwise`, if its applies have one.
    reload_option: str = ""
    # For a package: its name in the package manager, and a config section that shows it in a backup.
    package: str = ""
    section: str = ""
    # The paths at which it only looks. Others may claim or read them too.
    reads: Paths = field(default_factory=dict)
    # The path of the switch that makes pfSense copy its settings to an HA secondary, if there is one.
    sync_switch: str = ""
    only_copied: CopiedItems | None = None
    # Where pfSense does copy these, the secondary's entries of other services must wait for them too.
    copied_first: CopiedItems | None = None
    # Before an apply: raises EdgeError if that would put live edits to something else, which wait in the GUI.
    guard_other_edits: Callable[[Draft], None] = lambda draft: None
    # By path, counts what pfSense and the agent make of the value there, for the estimate of PHP's memory.
    footprint: Mapping[str, Callable[[Any], Counter[str]]] = field(default_factory=dict)
    # The paths of other services that its live view takes in. An edit to one concerns it too.
    follows: tuple[str, ...] = ()
    # Given a config and an owner, or "" for any: what a run warns of, and the doctor too.
    remarks: Callable[[Draft, str], list[Remark]] = lambda draft, owner: []
    # Given a function from a path to its value in a config.xml: the details that its agent would give.
    details_in_file: Callable[[Callable[[str], Any]], Tree] = lambda value_at: {}

    def is_edited(self, draft: Draft) -> bool:
        return any(edit.path in self.paths or edit.path in self.follows for edit in draft.edits())

    def needs_apply(self, draft: Draft) -> bool:
        return self.is_edited(draft) and self.live_view(draft) != self.live_view(draft.original())

    def listings(self, packages: Any) -> list[Tree]:
        """Its package among the value at PACKAGES, where it may have a suffix such as -devel."""
        name = self.package.lower()
        return [package for package in rows(packages) if name and text(package, "name").lower().startswith(name)]

    @property
    def is_started_by_apply(self) -> bool:
        """A package's own apply starts its daemon. pfSense's resolvers are updated only while they run."""
        return bool(self.package)


@dataclass(frozen=True)
class Adopter:
    """How to take over the entries of one kind that an earlier tool has left."""

    recognises: Callable[[Entry, Adoption], bool]
    # Takes those with the given keys out of the entries of others, and returns them with no stored form.
    detach: Callable[[set[str], Draft], list[Entry]] = lambda keys, draft: []
    # Given those that are about to be replaced, and the wanted list: raises EdgeError if that would break one.
    check: Callable[[list[Entry], Sequence[Any]], None] = lambda entries, config: None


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
    # What the summary adds to that from the rest of the config.
    context: Callable[[Values, Draft], str] = lambda values, draft: ""
    # The name by which people speak of an entry, where the key says more.
    label: Callable[[Values], str] | None = None
    # The order in which entries pass the validator, where one may depend on another. Ties keep their order.
    rank: Callable[[Values], int] = lambda values: 0
    # For each key that something else in the draft refers to, who does. Such an entry is not removed.
    users: Callable[[Draft], Mapping[str, str]] | None = None
    # The addresses that it takes from the cluster, whose frequent changes are damped.
    follows: Followed | None = None
    # Whether a GUI save can strip an entry of its source. Such an entry stays while any object is pending or faulty.
    loses_source: bool = False
    # Whether an empty list concerns its service only while the scope has entries, as most runs have no use for it.
    is_optional: bool = False
    # For the key of a wildcard, the key for which it answers too; else "".
    apex: Callable[[str], str] = lambda key: ""
    adopter: Adopter | None = None
    # In an adoption, removes the entries of another kind that these replace. Returns that kind, and its entries that
    # went with no successor. The last argument is the owner.
    retire: Callable[[Plan, TransactionPart, str], tuple[Kind, list[Entry]]] | None = None
    # Given this kind and a plan with all its entries: takes out what is of no use without those that were skipped.
    tidy: Callable[[Kind, Plan, Request], None] | None = None
    # Given what the firewall has refused: the entries of this kind that it would refuse next, for the same reason.
    refused_next: Callable[[Kind, Plan, Request, Refusals], Refusals] | None = None

    def has_entries(self, draft: Draft, owner: str, scope: str) -> bool:
        return any(entry.marker and entry.marker.is_of(owner, scope) for entry in self.storage.load(draft))

    def label_of(self, values: Values) -> str:
        return (self.label or self.identity)(values)


@dataclass(frozen=True)
class Alternatives:
    """A list of entries that goes to whichever kinds suit the firewall."""

    name: str
    kinds: tuple[Kind, ...]
    choose: Callable[[Draft], Sequence[Kind]]
    # Puts the entries into the options of the chosen kind, where the kinds differ in them.
    adapt: Callable[[Kind, Sequence[Any]], Sequence[Any]] = lambda kind, config: config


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
    warn_of_removal: Callable[[Draft, str], list[str]] = lambda draft, owner: []
