# SPDX-License-Identifier: GPL-3.0-or-later
"""Port forwards. One without a marker is no entry at all, so nothing can change it or take it over."""

from __future__ import annotations

import ipaddress
from dataclasses import replace

from ..._model.kind import Apply, Entry, Kind, Service, Validator
from ..._model.marker import Marker
from ..._model.storage import ListStorage
from ..._model.switch import Switch
from ..._schema.draft import Draft
from ..._schema.errors import Conflict, Refusal
from ..._schema.fields import Field, Table, Values, set_key, stored
from ..._schema.tree import Tree, text
from ..._schema.values import BOOL, PORT, WORDS, choice, parse_address
from .firewall_rules_order import shifted
from .hairpin_rules import HAIRPIN_READS, MODE, follow_forwards, hairpin_warnings, reflects
from .nat_detours import FORWARDS, OUTBOUND
from .port_users import UDP_PORT_PATHS, PortUsers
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
    is_literal,
    name_of,
    presence,
    require_alias,
    words,
)
from .stale_states import stale_targets, target_addresses, target_ports

_SEPARATORS = "nat/separator"


def _write_target(tree: Tree, target: str, draft: Draft) -> None:
    tree["target"] = parse_address(target) if is_literal(target) else require_alias(target, draft, False, "an address")


def _read_target_port(tree: Tree, draft: Draft) -> int | str | None:
    port = text(tree, "local-port")
    if port == text(tree, "destination/port").partition("-")[0]:
        return None
    return int(port) if port.isdecimal() else port


OPTIONS = Table(
    NAME_FIELD,
    DESCRIPTION,
    INTERFACE,
    stored("ip_version", "ipprotocol", choice(ipv4="inet", ipv6="inet6")),
    stored("protocol", "protocol", choice(*WITH_PORTS), default="tcp"),
    SOURCE_ADDRESS,
    DESTINATION_ADDRESS,
    replace(DESTINATION_PORT, needed=True),
    Field("target", WORDS, ("target",), lambda tree, draft: text(tree, "target"), _write_target, needed=True),
    Field(
        "target_port",
        PORT,
        ("local-port",),
        _read_target_port,
        lambda tree, port, draft: set_key(tree, "local-port", port and str(port)),
    ),
    Field(
        "reflection",
        BOOL,
        ("natreflection",),
        lambda tree, draft: reflects(tree),
        lambda tree, on, draft: tree.update(natreflection="purenat" if on else "disable"),
    ),
    presence("disabled"),
    identity=["name"],
    on="yes",
    reserved=["created", "updated", "nordr"],
)

_SWITCH = Switch("port forward", "disabled", False, True, "disabled", lambda tree: "disabled" in tree, SLOT.marker)


class _Storage(ListStorage):
    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        tree = super().build(values, marker, old, draft).stored
        # The GUI refuses to save a forward without one.
        tree["local-port"] = str(values.get("target_port") or text(tree, "destination/port").partition("-")[0])
        targets = {"inet6" if ":" in address else "inet" for address in target_addresses(tree, draft)}
        tree.setdefault("ipprotocol", min(families(tree) or targets, default="inet"))
        return self.entry(tree, draft)

    def save(self, draft: Draft, entries: list[Entry], owner: str, scope: str) -> None:
        """Each keeps its place, since the first forward that matches wins."""
        successors = {entry.key: entry.stored for entry in reversed(entries)}
        kept = {id(entry.stored) for entry in entries}
        saved = {id(tree) for tree in draft.rows(FORWARDS)}
        result, stays = [], []
        for tree in draft.rows(FORWARDS):
            successor = tree if id(tree) in kept or not SLOT.marker(tree) else successors.pop(words(tree)[0], None)
            if successor is not tree and id(successor) in saved:
                successor = None
            stays.append(successor is not None)
            result += [successor] if successor else []
        placed = {id(tree) for tree in result}
        draft.put(FORWARDS, [*result, *(entry.stored for entry in entries if id(entry.stored) not in placed)])
        if isinstance(separators := shifted(draft.get(_SEPARATORS), stays), dict):
            draft.put(_SEPARATORS, separators)
        follow_forwards(draft, owner, scope)


class _Validator(Validator):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.saved = {words(tree)[0]: tree for tree in reversed(draft.rows(FORWARDS)) if SLOT.marker(tree)}
        self.users = PortUsers(draft)
        for tree in draft.rows(FORWARDS):
            if not SLOT.marker(tree):
                self.users.add_forward(tree)

    def prepare(self, values: Values) -> Values:
        name = name_of(values)
        return _SWITCH.respect(name, values, self.saved.get(name, {}), self.warnings)

    def add(self, entry: Entry) -> None:
        self.users.add_forward(entry.stored)

    def admit(self, entry: Entry, old: Entry | None) -> None:
        tree = entry.stored
        if families(tree) - {tree["ipprotocol"]}:
            raise Refusal("its addresses and its ip_version are not all of one family; write one forward for each")
        if any(last > 65535 for _first, last in target_ports(tree, self.draft)):
            raise Refusal("its range of ports would end past 65535 at the target; lower target_port")
        if is_literal(tree["target"]) and ipaddress.ip_address(tree["target"]).is_unspecified:
            raise Refusal(f"its target {tree['target']} names no machine; give the server's address")
        if "disabled" in tree:
            return
        # The firewall's own ports are judged only when they are asked for, as that may be what serves a whole site.
        is_new = not old or any(old.stored.get(key) != tree.get(key) for key in ("destination", "protocol", "disabled"))
        if is_new and (user := self.users.own_service_under(tree)):
            raise Refusal(f"it would take {user}; choose another address or port")
        if user := self.users.forward_before(tree):
            raise Conflict(f"{user} already takes that port; choose another, or remove that forward")


def _brief(values: Values) -> str:
    place = f"{values.get('destination_address')} port {values.get('destination_port')}"
    port = f" port {values['target_port']}" if "target_port" in values else ""
    return f"{values.get('protocol')} on {values.get('interface')} for {place} to {values.get('target')}{port}"


def _live_view(draft: Draft) -> object:
    return draft.text(MODE), [{**tree, "descr": ""} for path in (FORWARDS, OUTBOUND) for tree in draft.rows(path)]


NAT = Service(
    name="nat",
    title="Firewall (NAT)",
    paths=dict.fromkeys((FORWARDS, _SEPARATORS, OUTBOUND, MODE)),
    agent="network/nat.php",
    live_view=_live_view,
    apply=lambda draft, owner: Apply("reloaded", {"stale": stale_targets(draft)}, is_reload=True),
    review=hairpin_warnings,
    reads={**HAIRPIN_READS, **UDP_PORT_PATHS},
    sync_switch="hasync/synchronizenat",
)

PORT_FORWARDS = Kind(
    name="port_forwards",
    noun="port forward",
    service=NAT,
    options=OPTIONS,
    storage=_Storage(FORWARDS, OPTIONS, SLOT, name_of, hidden=lambda tree: not SLOT.marker(tree), switch=_SWITCH),
    identity=name_of,
    brief=_brief,
    validator=_Validator,
)
