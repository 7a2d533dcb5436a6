# SPDX-License-Identifier: GPL-3.0-or-later
"""What a run is asked to do, and what the planner makes of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._schema.draft import Draft, Partner
from .._schema.fields import Values
from .catalog import Catalog
from .composite import Composed
from .kind import Alternatives, Apply, Entry, Kind, Refusals, Service, TransactionStep
from .pairing import CatchUp

STATES = ("merged", "replaced", "overridden", "deleted", "gathered")
CAUSES = ("pending", "invalid", "conflict", "denied", "ignored", "paused", "held", "waiting", "in use")
# An object skipped for one of these causes keeps what it last published.
KEEPING_CAUSES = ("pending", "invalid", "paused")
STRICT_CAUSES = ("conflict", "invalid", "denied")


@dataclass(frozen=True)
class Skip:
    """Something that is not done, for one of the CAUSES."""

    cause: str
    reason: str
    source: str = ""
    name: str = ""
    scope: str = ""
    # The role variable that would publish it.
    setting: str = ""

    def __str__(self) -> str:
        what = f"{self.name} ({self.source})" if self.name and self.source else self.name or self.source
        return f"{what}: {self.cause}: {self.reason}"


@dataclass(frozen=True)
class Damping:
    changes: int = 0
    seconds: int = 600


@dataclass(frozen=True)
class Adoption:
    """What is known of this cluster's kubernetes-pfsense-controller."""

    has_store: bool = False
    listed: frozenset[str] = frozenset()
    controller_id: str = ""
    # Whether this part's backends and frontends are ones that it made from declarations.
    declared: bool = False


@dataclass(frozen=True)
class TransactionPart:
    """The entries of one scope. Among entries with one key, the first wins."""

    scope: str
    state: str
    lists: Sequence[tuple[Kind | Alternatives, Sequence[Any]]] = ()
    steps: Sequence[tuple[TransactionStep, Values]] = ()
    composed: Sequence[Composed] = ()
    skipped: Sequence[Skip] = ()
    # By option, the values that an entry must have in order to be kept for a pending or faulty object.
    keep_only: Mapping[str, Sequence[str]] = field(default_factory=dict)
    damping: Damping = Damping()
    adoption: Adoption | None = None


@dataclass(frozen=True)
class Request:
    catalog: Catalog
    owner: str
    parts: Sequence[TransactionPart]
    cluster_id: str = ""
    rebind: bool = False
    strict: bool = False
    allow_mass_delete: bool = False
    allow_unapplied_edits: bool = False
    allow_secondary: bool = False
    # The services whose `reload_option` is set.
    always_reloaded: frozenset[str] = frozenset()
    # Scopes to empty, of every kind; "*" stands for all.
    remove_scopes: frozenset[str] = frozenset()
    # For a secondary: the services that pfSense does not copy to it.
    only_services: frozenset[str] | None = None
    # For a primary: an uninstall that finds nothing here was not in vain.
    secondary_changed: bool = False
    # For a node of an HA pair that is run along with the other.
    catch_up: CatchUp | None = None
    partner: Partner | None = None
    take_over: frozenset[str] = frozenset()
    check_mode: bool = False
    # Entries that a daemon's check refused earlier in this run.
    refused: Refusals = field(default_factory=dict)

    @property
    def writing_parts(self) -> list[TransactionPart]:
        return [part for part in self.parts if part.state != "gathered"]

    def includes(self, service: Service) -> bool:
        return self.only_services is None or service.name in self.only_services


@dataclass(frozen=True)
class Binding:
    """The cluster tag for new markers. Existing ones are rewritten for it only if none of the owner's has it yet."""

    tag: str = ""
    is_new: bool = False


@dataclass(frozen=True)
class Change:
    kind: Kind
    scope: str
    before: Entry | None
    after: Entry | None

    @property
    def action(self) -> str:
        return "removed" if not self.after else "changed" if self.before else "added"

    @property
    def entry(self) -> Entry:
        return next(entry for entry in (self.after, self.before) if entry)


@dataclass
class Plan:
    draft: Draft
    changes: list[Change] = field(default_factory=list)
    # Changes that are not to one entry, such as a service being enabled.
    settings: list[str] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Why the run fails although its changes are made.
    failures: list[str] = field(default_factory=list)
    # Every service whose entries the run looks after, changed or not.
    services: set[str] = field(default_factory=set)
    applies: dict[str, Apply] = field(default_factory=dict)
    gathered: dict[str, list[Values]] = field(default_factory=dict)
    # By composite list, what became of its items.
    outcomes: dict[str, list[Values]] = field(default_factory=dict)

    @property
    def changed(self) -> bool:
        return bool(self.applies or self.draft.edits())

    def choose(self, service: str, apply: Apply, obstacle: str = "") -> None:
        if obstacle and apply.otherwise:
            apply = replace(apply.otherwise, reason=obstacle)
        self.applies[service] = apply
        if apply.disruption and self.draft.status(service).state == "running":
            self.warnings.append(apply.disruption)
