# SPDX-License-Identifier: GPL-3.0-or-later
"""What a feature works with: the play's variables, the cluster, and the list in which it notes what it skips."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from ...module_utils._model.marker import SOURCE
from ...module_utils._schema.errors import Refusal
from ...module_utils._schema.fields import Table, Values
from ...module_utils._schema.values import (
    parse_bool,
)
from .._kube.opening import Access, Reader, open_reader
from .._kube.sources.records import Record
from .._variables.sync import SHARED, TRANSACTION
from .._variables.table import read_variables
from .annotation_keys import misspelt
from .limits import excess, excess_of_entries

AnyRecord = TypeVar("AnyRecord", bound=Record)
_PROBLEMS_SHOWN = 5


def locate(given: str, variable: Callable[[str], Any]) -> str:
    """A relative path starts from where Ansible was run, or else from the playbook or the inventory."""
    given = os.path.expanduser(given)
    folders = [os.getcwd(), variable("playbook_dir"), variable("inventory_dir")]
    places = [os.path.join(folder, given) for folder in folders if folder]
    return next(filter(os.path.exists, places), places[0])


class Run:
    """`variable` gives a variable's templated value, or None. `task_vars` is for `groups` and `hostvars`."""

    def __init__(self, variable: Callable[[str], Any], task_vars: Mapping[str, Any]) -> None:
        self.variable, self.task_vars = variable, task_vars
        self.warnings: list[str] = []
        self.shared = self.read("pfsense", SHARED)
        self.transaction = self.read("pfsense", TRANSACTION)
        self.owner: str = self.transaction["owner"] or ""
        self.cluster_was_read = False

    def read(self, prefix: str, table: Table) -> Values:
        return read_variables(self.variable, prefix, table)

    def settings(self, feature: Feature) -> Values:
        return self.read(f"pfsense_{feature.name}", feature.variables)

    def path(self, given: str) -> str:
        return locate(given, self.variable)

    @cached_property
    def cluster(self) -> Reader:
        self.cluster_was_read = True
        kubeconfig = self.shared["kubeconfig"]
        access = Access(
            kubeconfig=kubeconfig and os.pathsep.join(map(self.path, kubeconfig.split(os.pathsep))),
            context=self.shared["context"],
            manifests=tuple(map(self.path, self.shared["manifests"])),
            in_cluster=self.shared["in_cluster"],
            timeout=self.shared["cluster_timeout"],
        )
        return open_reader(access, os.environ)


@dataclass(frozen=True)
class Feature:
    """The role pfsense_<name>, whose variables are pfsense_<name>_<option> and whose entries have the scope <name>."""

    name: str
    variables: Table
    make_part: Callable[[Run, Values], Values]

    def build(self, run: Run, settings: Values) -> Values:
        """One item of the `config` of a transaction, without scope and state."""
        part = self.make_part(run, settings)
        oversized = excess_of_entries(part)
        if not oversized:
            return part
        skips = Skips(part.get("skipped", []))
        for source, reason in oversized.items():
            skips.note(source, "invalid", reason)
        lists = {
            name: [entry for entry in entries if entry.get("source") not in oversized]
            for name, entries in part.items()
            if isinstance(entries, list)
        }
        return {**part, **lists, "skipped": skips}


class Skips(list[Values]):
    """The `skipped` list of a transaction."""

    def add(self, record: Record, cause: str, reason: object, name: str = "") -> None:
        self.note(record["source"], cause, reason, name)

    def note(self, source: str, cause: str, reason: object, name: str = "") -> None:
        fields = {"source": source, "name": name, "cause": cause, "reason": str(reason)}
        self.append({key: text if text.isprintable() else repr(text)[1:-1] for key, text in fields.items()})

    def is_usable(self, record: Record) -> bool:
        """Notes an object that is malformed or too large, which then keeps what it last published."""
        reason = excess(record)
        if not reason and (problems := list(islice(_problems(record), _PROBLEMS_SHOWN))):
            reason = f"{'; '.join(problems)}; correct the object"
        if reason:
            self.add(record, "invalid", reason)
        return not reason

    def enabled(self, record: Record, annotation: str, default: bool) -> bool:
        value = record["annotations"].get(annotation, "").strip()
        try:
            enabled = parse_bool(value) if value else default
        except Refusal as error:
            self.add(record, "invalid", f"annotation {annotation}: {error}")
            return False
        if not enabled:
            self.add(record, "ignored", f"annotation {annotation} is not true")
        return enabled


def _problems(record: Mapping[str, Any]) -> Iterator[str]:
    yield from record["problems"]
    if not record["problems"] and not SOURCE.fullmatch(record["source"]):
        yield "its name is not valid"
    # We read no annotation of a Node, so a stray one must not cost it its BGP session.
    if record["kind"] != "Node":
        yield from misspelt(record["annotations"])
    parents = {
        (attachment["gateway"], key): None
        for attachment in record.get("attachments", ())
        for key in attachment["gateway_annotations"]
    }
    for gateway, key in parents:
        yield from (f"on its Gateway {gateway}, {problem}" for problem in misspelt([key]))


def oldest_first(records: Iterable[AnyRecord]) -> list[AnyRecord]:
    """The order in which objects win conflicts. A manifest that was never applied has no age, and comes last."""
    return sorted(
        records, key=lambda record: (record["created"] or "~", record["namespace"], record["name"], record["kind"])
    )
