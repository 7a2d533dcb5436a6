# SPDX-License-Identifier: GPL-3.0-or-later
"""What a feature works with: the play's variables, the cluster, and the list in which it notes what it skips."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from ...module_utils._model.marker import OWNER, SOURCE
from ...module_utils._schema.errors import EdgeError, Refusal
from ...module_utils._schema.fields import Field, Table, Values
from ...module_utils._schema.values import (
    BOOL,
    NAME,
    WORDS,
    Type,
    list_of,
    matching,
    number,
    parse_bool,
    parse_text,
    shown,
)
from .._kube.opening import Access, Reader, open_reader
from .._kube.sources.records import Record
from .annotation_keys import misspelt
from .limits import excess, excess_of_entries

AnyRecord = TypeVar("AnyRecord", bound=Record)
_PROBLEMS_SHOWN = 5


def _parse_pattern(value: Any) -> str:
    try:
        return re.compile(parse_text(value)).pattern
    except re.error as error:
        raise Refusal(f"{shown(value)} is not a regular expression ({error}); correct it") from None


def _parse_entries(value: Any) -> list[Values]:
    if not isinstance(value, (list, tuple)) or not all(isinstance(item, Mapping) for item in value):
        raise Refusal("it must be a list of mappings")
    return [dict(item) for item in value]


NAMES = list_of(NAME)
TEXTS = list_of(WORDS)
NAMESPACED = matching(r"[a-z0-9-]+/[a-z0-9.-]+", "namespace/name")
PATTERN = Type({"type": "str"}, _parse_pattern)
ENTRIES = Type({"type": "list", "elements": "dict"}, _parse_entries)
# Taken as it is: spaces at its ends belong to it.
SECRET = Type({"type": "str", "no_log": True}, str)

# Each is the variable pfsense_<option>. These go to the transaction as the module options of the same name.
TRANSACTION = Table(
    Field("owner", matching(OWNER.pattern, "up to 63 letters, digits, '.', '_' and '-', such as prod")),
    Field("url", WORDS),
    Field("username", WORDS),
    Field("password", SECRET),
    Field("ca_path", WORDS),
    Field("validate_certs", BOOL),
    Field("secondary_url", WORDS),
    Field("secondary_password", SECRET),
    Field("allow_secondary", BOOL, default=False),
    Field("timeout", number(1, 3600), default=200),
    Field("verify_timeout", number(1, 170), default=30),
    Field("config_file", WORDS),
    Field("strict", BOOL, default=False),
    Field("allow_mass_delete", BOOL, default=False),
    Field("allow_unapplied_edits", BOOL, default=False),
    Field("rebind", BOOL, default=False),
    Field("take_over", TEXTS, default=[]),
)
SHARED = Table(
    Field("kubeconfig", WORDS),
    Field("context", WORDS),
    Field("manifests", TEXTS, default=[]),
    Field("in_cluster", BOOL, default=False),
    Field("cluster_timeout", number(1, 3600), default=30),
    Field("haproxy_enable", BOOL, default=False),
    Field("adopt_kpc", BOOL, default=False),
    Field("kpc_controller", NAMESPACED, default="kube-system/kubernetes-pfsense-controller"),
    Field("kpc_controller_id", WORDS, default=""),
)


def read_variables(variable: Callable[[str], Any], prefix: str, table: Table) -> Values:
    """Each variable <prefix>_<option>. An empty one, as AWX and `-e` give, counts as unset."""
    values = {}
    for option, field in table.fields.items():
        value = variable(f"{prefix}_{option}")
        try:
            values[option] = field.default if value is None or value == "" else field.type.parse(value)
        except Refusal as error:
            raise EdgeError(f"The variable {prefix}_{option} is not valid: {error}.") from None
    return values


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
