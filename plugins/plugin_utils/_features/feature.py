# SPDX-License-Identifier: GPL-3.0-or-later
"""A feature is a pure function from records and settings to entries. It says what it needs, and reads nothing."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._schema.fields import Table, Values
from .._kube.pausing import PAUSED_REASON, is_paused
from .._kube.secrets import SecretReference
from .._kube.selection import Selection
from .limits import excess_of_entries
from .skips import Skips

# Plain data: what each need gave, under the need's name.
Records = Mapping[str, Any]
# The key under which each need that the cluster refused has the refusal's text. Its own list is then empty.
FORBIDDEN = "forbidden"


@dataclass(frozen=True)
class Read:
    """The need for records of one source."""

    source: str
    selection: Selection = field(default_factory=Selection)
    may_be_forbidden: bool = False
    # Gives the part of a record that is needed. In a role, each value passes through Jinja, which is slow.
    condense: Callable[[Any], Values] | None = None


@dataclass(frozen=True)
class Resolve:
    """The need for the addresses of host names, by name."""

    hostnames: tuple[str, ...]


@dataclass(frozen=True)
class ReadSecrets:
    """The need for the pairs in TLS Secrets."""

    references: tuple[SecretReference, ...]


Needs = Mapping[str, Read | Resolve | ReadSecrets]


@dataclass(frozen=True)
class Feature:
    """The role pfsense_<name>, whose variables are pfsense_<name>_<option> and whose entries have the scope <name>."""

    name: str
    variables: Table
    # The firewall's services that its entries can concern.
    services: tuple[str, ...]
    make_part: Callable[[Records, Values], Values]
    # By source, the objects that the settings choose.
    selections: Callable[[Values], dict[str, Selection]] = lambda settings: {}
    # What else it needs for these records, such as the nodes behind a Service. More records may bring more needs.
    related: Callable[[Records, Values], Needs] = lambda records, settings: {}

    def unmet_needs(self, records: Records, settings: Values) -> Needs:
        """What to gather next. Empty once the records are complete."""
        chosen = {source: Read(source, selection) for source, selection in self.selections(settings).items()}
        needs = self.related(records, settings) if chosen.keys() <= records.keys() else chosen
        return {name: need for name, need in needs.items() if name not in records}

    def build(self, records: Records, settings: Values) -> tuple[Values, list[str]]:
        """One item of the `config` of a transaction, without scope and state. And the warnings."""
        part = self.make_part(records, settings)
        warnings = part.pop("warnings", [])
        skips = Skips(part.get("skipped", []))
        oversized = excess_of_entries(part)
        for source, reason in oversized.items():
            skips.note(source, "invalid", reason)
        # Such as a controller's Service, which has a backend though no feature chose it.
        paused = _paused(records)
        left_out = {*oversized, *paused}
        for source in sorted(paused & _sources(part) if paused else ()):
            skips.note(source, "paused", PAUSED_REASON)
        lists = {
            name: [entry for entry in entries if entry.get("source") not in left_out]
            for name, entries in part.items()
            if isinstance(entries, list)
        }
        return {**part, **lists, "skipped": list(skips)}, warnings


def _paused(records: Records) -> set[str]:
    every = (record for found in records.values() if isinstance(found, list) for record in found)
    return {record["source"] for record in every if is_paused(record.get("annotations", {}))}


def _sources(part: Values) -> set[str]:
    lists = (entries for name, entries in part.items() if isinstance(entries, list) and name != "skipped")
    return {entry.get("source") for entries in lists for entry in entries}
