# SPDX-License-Identifier: GPL-3.0-or-later
"""Pass rules. A rule without a marker is no entry at all, so nothing can change it or take it over."""

from __future__ import annotations

import hashlib
from dataclasses import replace

from ..._model.kind import Apply, Entry, Kind, Service, Validator
from ..._model.marker import Marker
from ..._model.storage import ListStorage
from ..._model.switch import Switch
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.fields import Field, Table, Values, set_key, stored
from ..._schema.tree import Tree, text
from ..._schema.values import choice
from .firewall_rules_order import SEPARATORS, rearrange
from .firewall_rules_reach import RULES
from .rule_fields import (
    DESCRIPTION,
    DESTINATION_ADDRESS,
    DESTINATION_PORT,
    INTERFACE,
    NAME_FIELD,
    SLOT,
    SOURCE_ADDRESS,
    WITH_PORTS,
    families,
    name_of,
    presence,
    words,
)

# Above pfSense's built-in trackers, and below the Unix times that the GUI gives out.
_TRACKERS = range(1_100_000_000, 1_300_000_000)


OPTIONS = Table(
    NAME_FIELD,
    DESCRIPTION,
    INTERFACE,
    # An option, so that a rule which was turned into a block in the GUI shows as changed.
    stored("action", "type", choice("pass"), default="pass"),
    stored("ip_version", "ipprotocol", choice(ipv4="inet", ipv6="inet6", both="inet46")),
    Field(
        "protocol",
        choice(*WITH_PORTS, "icmp", "any"),
        ("protocol",),
        lambda tree, draft: text(tree, "protocol") or "any",
        lambda tree, protocol, draft: set_key(tree, "protocol", protocol != "any" and protocol),
        default="tcp",
    ),
    SOURCE_ADDRESS,
    DESTINATION_ADDRESS,
    DESTINATION_PORT,
    presence("log"),
    presence("disabled"),
    identity=["name"],
    on="yes",
    reserved=["type", "tracker", "floating", "created", "updated", "statetype"],
)


def _is_entry(tree: Tree) -> bool:
    """A rule that the GUI links to a port forward gets a copy of its description, marker and all."""
    return bool(SLOT.marker(tree)) and not tree.get("associated-rule-id")


def _finish(tree: Tree, before: Tree) -> None:
    tree.setdefault("statetype", "keep state")
    tree.setdefault("ipprotocol", min(families(tree), default="inet"))


_SWITCH = Switch("pass rule", "disabled", False, True, "disabled", lambda tree: "disabled" in tree, SLOT.marker)
_LIST = ListStorage(RULES, OPTIONS, SLOT, name_of, _finish, lambda tree: not _is_entry(tree), _SWITCH)


class _Storage:
    """An entry's `stored` is the saved rule that it stands for, if any, and the rule as it will be."""

    def load(self, draft: Draft) -> list[Entry]:
        return [replace(entry, stored=(entry.stored, entry.stored)) for entry in _LIST.load(draft)]

    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        entry = _LIST.build(values, marker, old and replace(old, stored=old.stored[1]), draft)
        return replace(entry, stored=(old.stored[0] if old else None, entry.stored))

    def save(self, draft: Draft, entries: list[Entry], owner: str, scope: str) -> None:
        successors: dict[int, Tree | None] = {id(tree): None for tree in draft.rows(RULES) if _is_entry(tree)}
        taken = {text(tree, "tracker") for tree in draft.rows(RULES)}
        added = []
        for entry in entries:
            saved, tree = entry.stored
            if saved is None:
                added.append({"tracker": _new_tracker(f"{owner}/{scope}/{entry.key}", taken), **tree})
            else:
                successors[id(saved)] = tree
        rearrange(draft, successors, added)


def _new_tracker(seed: str, taken: set[str]) -> str:
    """Derived from the rule's name, so that check mode and a real run agree."""
    tracker = _TRACKERS[int(hashlib.sha256(seed.encode()).hexdigest(), 16) % len(_TRACKERS)]
    while str(tracker) in taken:
        tracker += 1
    taken.add(str(tracker))
    return str(tracker)


class _Validator(Validator):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.saved = {words(tree)[0]: tree for tree in reversed(draft.rows(RULES)) if _is_entry(tree)}

    def prepare(self, values: Values) -> Values:
        name = name_of(values)
        return _SWITCH.respect(name, values, self.saved.get(name, {}), self.warnings)

    def admit(self, entry: Entry, old: Entry | None) -> None:
        values, tree = entry.values, entry.stored[1]
        if "destination_port" in values and values["protocol"] not in WITH_PORTS:
            raise Refusal(f"protocol {values['protocol']} has no ports; remove destination_port, or use tcp or udp")
        if families(tree) - {tree["ipprotocol"]}:
            raise Refusal("its addresses and its ip_version are not all of one family; write one rule for each")


def _brief(values: Values) -> str:
    port = f" port {values['destination_port']}" if "destination_port" in values else ""
    ends = f"from {values.get('source_address')} to {values.get('destination_address')}{port}"
    return f"{values.get('action')} {values.get('protocol')} on {values.get('interface')} {ends}"


FILTER = Service(
    name="filter",
    title="Firewall (rules)",
    paths={RULES: None, SEPARATORS: None},
    agent="network/filter.php",
    live_view=lambda draft: [{**tree, "descr": ""} for tree in draft.rows(RULES)],
    apply=lambda draft, owner: Apply("reloaded", is_reload=True),
    review=lambda draft, owner: [],
    sync_switch="hasync/synchronizerules",
)

FIREWALL_RULES = Kind(
    name="firewall_rules",
    noun="pass rule",
    service=FILTER,
    options=OPTIONS,
    storage=_Storage(),
    identity=name_of,
    brief=_brief,
    validator=_Validator,
)
