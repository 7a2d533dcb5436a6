# SPDX-License-Identifier: GPL-3.0-or-later
"""Pass rules. A rule without a marker is no entry at all, so nothing can change it or take it over."""

from __future__ import annotations

import hashlib
import ipaddress
import re
from dataclasses import replace
from typing import Any

from ..._model.kind import Apply, Entry, Kind, Service, Validator
from ..._model.marker import Marker, join_marker, split_marker
from ..._model.storage import ListStorage, text_slot
from ..._model.switch import Switch
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.fields import Field, Table, Values, set_key, stored
from ..._schema.tree import Tree, dig, text
from ..._schema.values import BOOL, NAME, PORT, WORDS, Type, choice, matching, parse_network, parse_text, shown
from .firewall_rules_order import SEPARATORS, rearrange
from .firewall_rules_reach import RULES
from .system import ALIASES, interface_key

_SLOT = text_slot("descr")
_WITH_PORTS = ("tcp", "udp", "tcp/udp")
# Above pfSense's built-in trackers, and below the Unix times that the GUI gives out.
_TRACKERS = range(1_100_000_000, 1_300_000_000)


def _words(tree: Tree) -> tuple[str, str]:
    """A rule has no name of its own, so its description is `[marker] name text`."""
    name, _space, description = split_marker(text(tree, "descr"))[1].partition(" ")
    return name, description.strip()


def _put_words(tree: Tree, name: str, description: str | None) -> None:
    tree["descr"] = join_marker(_SLOT.marker(tree), f"{name} {description or ''}".strip())


def _require_alias(name: str, draft: Draft, for_ports: bool, forms: str) -> str:
    # pfSense would leave out a rule whose alias it cannot resolve, and say nothing.
    types = [text(alias, "type") for alias in draft.rows(ALIASES) if alias.get("name") == name]
    if not types or ("port" in types[0]) != for_ports:
        kind = "a port" if for_ports else "an address"
        raise Refusal(f"{shown(name)} is not {kind} alias of the firewall; add it there, or write {forms}")
    return name


def _side(tree: Tree, side: str) -> Tree:
    return dict(tree[side]) if isinstance(tree.get(side), dict) else {}


def _address_field(side: str) -> Field:
    def read(tree: Tree, draft: Draft) -> str:
        network = text(tree, f"{side}/network")
        if network:
            network = "self" if network == "(self)" else re.sub(r"ip net$", " address", f"{network} net")
        negation = "not " * (dig(tree, f"{side}/not") is not None)
        return negation + (network or text(tree, f"{side}/address") or "any")

    def write(tree: Tree, value: str | None, draft: Draft) -> None:
        port = {key: found for key, found in _side(tree, side).items() if key == "port"}
        tree[side] = {**_stored_address(value or "any", draft), **port}

    return Field(f"{side}_address", WORDS, (side,), read, write, default="any")


def _stored_address(value: str, draft: Draft) -> Tree:
    first, _space, rest = value.partition(" ")
    if first == "not" and rest not in ("", "any"):
        return {**_stored_address(rest, draft), "not": ""}
    if value in ("any", "self"):
        return {"any": ""} if value == "any" else {"network": "(self)"}
    if rest in ("net", "address"):
        return {"network": interface_key(first, draft) + "ip" * (rest == "address")}
    if not re.search(r"[.:/]", value):
        return {"address": _require_alias(value, draft, False, "any, self, 'lan net', 'lan address' or 192.0.2.0/24")}
    network = ipaddress.ip_network(parse_network(value))
    return {"address": str(network if network.num_addresses > 1 else network[0])}


def _parse_port(value: Any) -> str:
    found = re.fullmatch(r"(\d+)(?:[-:](\d+))?", parse_text(value))
    if not found:
        return parse_text(value)
    first, last = PORT.parse(found[1]), PORT.parse(found[2] or found[1])
    if first > last:
        raise Refusal(f"{shown(value)} runs backwards; write {last}-{first}")
    return str(first) if first == last else f"{first}-{last}"


def _write_port(tree: Tree, port: str | None, draft: Draft) -> None:
    if port and not re.fullmatch(r"\d+(-\d+)?", port):
        _require_alias(port, draft, True, "443 or 30000-32767")
    tree["destination"] = _side(tree, "destination")
    set_key(tree["destination"], "port", port)


def _presence(option: str) -> Field:
    def write(tree: Tree, on: bool | None, draft: Draft) -> None:
        tree.pop(option, None)
        tree.update({option: ""} if on else {})

    return Field(option, BOOL, (option,), lambda tree, draft: option in tree, write)


OPTIONS = Table(
    Field(
        "name",
        NAME,
        ("descr",),
        lambda tree, draft: _words(tree)[0],
        lambda tree, name, draft: _put_words(tree, name, _words(tree)[1]),
    ),
    Field(
        "description",
        matching(r"[^\\\x00-\x1f\x7f]*", "one line without a backslash"),
        ("descr",),
        lambda tree, draft: _words(tree)[1],
        lambda tree, description, draft: _put_words(tree, _words(tree)[0], description),
    ),
    Field(
        "interface",
        WORDS,
        ("interface",),
        lambda tree, draft: text(tree, "interface"),
        lambda tree, name, draft: tree.update(interface=interface_key(name, draft)),
        needed=True,
    ),
    # An option, so that a rule which was turned into a block in the GUI shows as changed.
    stored("action", "type", choice("pass"), default="pass"),
    stored("ip_version", "ipprotocol", choice(ipv4="inet", ipv6="inet6", both="inet46")),
    Field(
        "protocol",
        choice(*_WITH_PORTS, "icmp", "any"),
        ("protocol",),
        lambda tree, draft: text(tree, "protocol") or "any",
        lambda tree, protocol, draft: set_key(tree, "protocol", protocol != "any" and protocol),
        default="tcp",
    ),
    _address_field("source"),
    # No default: a forgotten destination must not open everything.
    replace(_address_field("destination"), default=None, needed=True),
    Field(
        "destination_port",
        Type({"type": "str"}, _parse_port),
        ("destination",),
        lambda tree, draft: text(tree, "destination/port"),
        _write_port,
    ),
    _presence("log"),
    _presence("disabled"),
    identity=["name"],
    on="yes",
    reserved=["type", "tracker", "floating", "created", "updated", "statetype"],
)


def _identity(values: Values) -> str:
    return str(values.get("name", ""))


def _families(tree: Tree) -> set[str]:
    literals = (text(tree, f"{side}/address") for side in ("source", "destination"))
    return {"inet6" if ":" in literal else "inet" for literal in literals if re.search(r"[.:]", literal)}


def _finish(tree: Tree, before: Tree) -> None:
    tree.setdefault("statetype", "keep state")
    tree.setdefault("ipprotocol", min(_families(tree), default="inet"))


_SWITCH = Switch("pass rule", "disabled", False, True, "disabled", lambda tree: "disabled" in tree, _SLOT.marker)
_LIST = ListStorage(RULES, OPTIONS, _SLOT, _identity, _finish, lambda tree: not _SLOT.marker(tree), _SWITCH)


class _Storage:
    """An entry's `stored` is the saved rule that it stands for, if any, and the rule as it will be."""

    def load(self, draft: Draft) -> list[Entry]:
        return [replace(entry, stored=(entry.stored, entry.stored)) for entry in _LIST.load(draft)]

    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        entry = _LIST.build(values, marker, old and replace(old, stored=old.stored[1]), draft)
        return replace(entry, stored=(old.stored[0] if old else None, entry.stored))

    def save(self, draft: Draft, entries: list[Entry], owner: str, scope: str) -> None:
        successors: dict[int, Tree | None] = {id(tree): None for tree in draft.rows(RULES) if _SLOT.marker(tree)}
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
        self.saved = {_words(tree)[0]: tree for tree in reversed(draft.rows(RULES)) if _SLOT.marker(tree)}

    def prepare(self, values: Values) -> Values:
        name = _identity(values)
        return _SWITCH.respect(name, values, self.saved.get(name, {}), self.warnings)

    def admit(self, entry: Entry, old: Entry | None) -> None:
        values, tree = entry.values, entry.stored[1]
        if "destination_port" in values and values["protocol"] not in _WITH_PORTS:
            raise Refusal(f"protocol {values['protocol']} has no ports; remove destination_port, or use tcp or udp")
        if _families(tree) - {tree["ipprotocol"]}:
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
    apply=lambda draft, owner: Apply("queued for a reload"),
    review=lambda draft, owner: [],
    sync_switch="hasync/synchronizerules",
)

FIREWALL_RULES = Kind(
    name="firewall_rules",
    noun="pass rule",
    service=FILTER,
    options=OPTIONS,
    storage=_Storage(),
    identity=_identity,
    brief=_brief,
    validator=_Validator,
)
