# SPDX-License-Identifier: GPL-3.0-or-later
"""Firewall aliases: named lists of hosts, networks or ports."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from ..._model.kind import Apply, CopiedItems, Entry, Kind, Paths, Service, Validator
from ..._model.marker import Marker
from ..._model.storage import ListStorage
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.fields import Field, Table, Values, set_key, stored
from ..._schema.tree import Tree, rows, text
from ..._schema.values import (
    WORDS,
    address_or_none,
    address_order,
    choice,
    first_few,
    list_of,
    matching,
    parse_host,
    parse_network,
    shown,
)
from ..haproxy.layout import FRONTENDS
from .firewall_rules_reach import RULES
from .nat_detours import FORWARDS, ONE_TO_ONE, OUTBOUND
from .rule_fields import SLOT, name_of, parse_ports, require_alias
from .stale_states import stale_targets
from .system import ALIASES, interfaces

# The GUI refuses to save more.
MAX_MEMBERS = 5000
_ALIAS_NAME = re.compile(r"(?=.*[A-Za-z])[A-Za-z0-9_]{1,31}")
_ROUTES = "staticroutes/route"
_SIDES = tuple(f"{side}/{key}" for side in ("source", "destination") for key in ("address", "network", "port"))
# By list: what an entry is called, and the fields in which it may name an alias.
_REFERRERS = {
    RULES: ("rule", _SIDES),
    FORWARDS: ("port forward", (*_SIDES, "target", "local-port")),
    OUTBOUND: ("outbound NAT rule", (*_SIDES, "sourceport", "dstport", "target", "natport")),
    ONE_TO_ONE: ("1:1 NAT rule", _SIDES),
    _ROUTES: ("static route", ("network",)),
}
_READS: Paths = {ONE_TO_ONE: ("descr", "source", "destination"), _ROUTES: ("descr", "network")}
# The GUI offers no mask of 0, and would save these as one host.
_HALVES = {"0.0.0.0/0": ["0.0.0.0/1", "128.0.0.0/1"], "::/0": ["::/1", "8000::/1"]}
_MEMBERS = list_of(WORDS, address_order)


def _read_members(tree: Tree, draft: Draft) -> list[str]:
    found = text(tree, "address").split()
    return list(_MEMBERS.parse([word.replace(":", "-") for word in found] if tree.get("type") == "port" else found))


def _write_members(tree: Tree, members: list[str] | None, draft: Draft) -> None:
    notes = dict(zip(text(tree, "address").split(), text(tree, "detail").split("||"), strict=False))
    words = [member.replace("-", ":") if tree.get("type") == "port" else member for member in members or []]
    set_key(tree, "address", " ".join(words))
    # The GUI keeps one note for each member, by position.
    kept = [notes.get(word, "") for word in words]
    set_key(tree, "detail", any(kept) and "||".join(kept))


OPTIONS = Table(
    stored("name", "name", matching(_ALIAS_NAME.pattern, "up to 31 letters, digits and '_', with a letter among them")),
    SLOT.description(WORDS),
    stored("type", "type", choice("host", "network", "port"), default="host"),
    Field("members", _MEMBERS, ("address", "detail"), _read_members, _write_members),
    identity=["name"],
    on="yes",
    reserved=["descr", "type", "address"],
)


def _member(written: str, alias_type: str, draft: Draft) -> str:
    """As the GUI would save it."""
    if _ALIAS_NAME.fullmatch(written):
        forms = "443 or 8000-8099" if alias_type == "port" else "an address or a full host name"
        return require_alias(written, draft, alias_type == "port", forms)
    if alias_type == "port":
        if not re.fullmatch(r"\d+([-:]\d+)?", written):
            raise Refusal(f"members: {shown(written)} is not a port; write one such as 443 or 8000-8099")
        return parse_ports(written)
    if not re.fullmatch(r"[0-9./-]*|.*[:/].*", written):
        return parse_host(written)
    network = parse_network(written)
    if alias_type == "network":
        return network
    if not (address := address_or_none(written)):
        raise Refusal(f"members: {shown(written)} is a network; set type to network")
    return address


class _Storage(ListStorage):
    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        members = [_member(member, values["type"], draft) for member in values.get("members", [])]
        members = [part for member in members for part in _HALVES.get(member, [member])]
        return super().build({**values, "members": _MEMBERS.parse(members)}, marker, old, draft)


def _references(draft: Draft) -> Iterator[tuple[str, str]]:
    for path, (noun, fields) in _REFERRERS.items():
        for tree in draft.rows(path):
            user = f"the {noun} {text(tree, 'descr') or 'without a description'}"
            yield from ((text(tree, field), user) for field in fields)
    for tree in draft.rows(ALIASES):
        yield from ((member, f"the alias {text(tree, 'name')}") for member in text(tree, "address").split())
    for tree in draft.rows(FRONTENDS):
        named = [port for row in rows(tree, "a_extaddr/item") for port in text(row, "extaddr_port").split(",")]
        named += [text(row, "value") for row in rows(tree, "ha_acls/item") if row.get("expression") == "source_ip"]
        yield from ((name.strip(), f"the frontend {text(tree, 'name')}") for name in named)


def _users(draft: Draft) -> Mapping[str, str]:
    return dict(_references(draft))


class _Validator(Validator):
    def admit(self, entry: Entry, old: Entry | None) -> None:
        if entry is old:
            return
        members = entry.values.get("members", [])
        # Each is a macro in the rule set, which an alias of that name would replace.
        for key, tree in interfaces(self.draft).items():
            if entry.key.lower().removesuffix("__network") in (key, text(tree, "descr").lower()):
                raise Refusal(f"it has the name of the interface {key}; choose another")
        if entry.key in members:
            raise Refusal("it is among its own members; remove that one")
        if len(members) > MAX_MEMBERS:
            raise Refusal(f"it has {len(members):,} members, and pfSense allows {MAX_MEMBERS:,}; split it up")
        if entry.values["type"] == "port" and not members:
            raise Refusal("it has no members, and pf cannot load an empty list of ports; give it one")
        changes_sort = old and ("port" in old.values.get("type", "")) != (entry.values["type"] == "port")
        if changes_sort and (user := _users(self.draft).get(entry.key)):
            raise Refusal(f"it cannot change between ports and addresses while {user} uses it; use another name")


def _brief(values: Values) -> str:
    members = values.get("members", [])
    return first_few(members, 3) or "no members"


def _alias_name(tree: Tree) -> str:
    return text(tree, "name")


def _added(draft: Draft) -> dict[str, Tree]:
    before = set(map(_alias_name, draft.original().rows(ALIASES)))
    return {name: tree for tree in draft.rows(ALIASES) if (name := _alias_name(tree)) not in before}


ALIAS_SERVICE = Service(
    name="aliases",
    title="Firewall (aliases)",
    paths={ALIASES: None},
    agent="network/aliases.php",
    live_view=lambda draft: [{**tree, "descr": "", "detail": ""} for tree in draft.rows(ALIASES)],
    apply=lambda draft, owner: Apply("reloaded", {"stale": stale_targets(draft)}, is_reload=True),
    review=lambda draft, owner: [],
    reads=_READS,
    sync_switch="hasync/synchronizealiases",
    copied_first=CopiedItems("alias", ALIASES, _alias_name, _added),
)

FIREWALL_ALIASES = Kind(
    name="aliases",
    noun="alias",
    service=ALIAS_SERVICE,
    options=OPTIONS,
    storage=_Storage(ALIASES, OPTIONS, SLOT, name_of),
    identity=name_of,
    brief=_brief,
    validator=_Validator,
    users=_users,
)
