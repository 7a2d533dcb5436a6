# SPDX-License-Identifier: GPL-3.0-or-later
"""How routes are stored: many are packed into the ACLs of one shared frontend.

Its `advanced` text, which pfSense does not render for a shared frontend, is a ledger with one route to a line. The
ACLs are derived from that.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from ..._model.kind import Entry
from ..._model.marker import WAITED, Marker, digest
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.fields import Values, set_key
from ..._schema.tree import Tree, from_base64, text, to_base64
from ..network.system import CERTIFICATES, certificate_id, certificate_name
from .layout import FRONTEND_SLOT, FRONTENDS, Layout, is_active, is_shared, parent_of
from .route_table import Layer
from .rules import (
    TIER_NOTE,
    Route,
    as_version_0_1_wrote_it,
    gives_way,
    holds_routes,
    precedence,
    render,
    tier_of,
    with_condition_apart,
    without_delay,
)
from .served_certificates import write_certificates

_HEADING = "# pfkube1 routes: host, path, path type, backend, certificate id, object"
# These lists follow on the heading's line, since an owner that runs version 0.1 would drop any other line.
_KEPT_OFF = "kept off"
_NONE = "-"
# In place of a certificate's id, this and a name: the certificate of a Secret, which serves only the route's host.
_BY_SNI = "sni:"
# Tells a shared frontend that we disabled from one that the operator did.
_DISABLED_NOTE = "disabled"


class Pack(NamedTuple):
    """What the routes of one shared frontend have in common."""

    owner: str
    scope: str
    parent: str
    tier: str


class KeptOff(NamedTuple):
    host: str
    source: str


def route_key(values: Values) -> str:
    return " ".join(values.get(option, "") for option in ("frontend", "host", "path", "path_type", "source"))


def pack_of(frontend: Tree) -> Pack | None:
    marker = FRONTEND_SLOT.marker(frontend) if holds_routes(frontend) else None
    if not marker:
        return None
    return Pack(marker.owner, marker.scope, text(frontend, "primary_frontend"), marker.note(TIER_NOTE)[0])


def routes_in(frontend: Tree, draft: Draft) -> list[Entry]:
    marker, parent = FRONTEND_SLOT.marker(frontend), text(frontend, "primary_frontend")
    if not marker:
        return []
    plain, waiting = replace(marker, notes=()), set(_heading_list(frontend, WAITED))
    noted = plain.with_note(WAITED, ["1"])
    # A run loads the same lines again and again.
    entries, known = [], draft.snapshot.memo((parent, plain, frozenset(waiting)))
    for line in _ledger(frontend):
        entry = known.get(line) or _entry(parent, line, noted if line.split()[-1] in waiting else plain, draft)
        if entry:
            entries.append(entry)
            # A certificate's name can change within a run.
            if "certificate" not in entry.values:
                known[line] = entry
    return entries


def kept_off_in(frontend: Tree) -> list[KeptOff]:
    pairs = (word.partition("=") for word in _heading_list(frontend, _KEPT_OFF))
    return [KeptOff(host, source) for host, _equals, source in pairs]


def is_disabled_by_hand(frontend: Tree) -> bool:
    marker = FRONTEND_SLOT.marker(frontend)
    return marker is not None and not is_active(frontend) and not marker.note(_DISABLED_NOTE)


def set_status(tree: Tree, marker: Marker, is_usable: bool, before: Tree) -> None:
    """Marks a generated frontend, and disables it if its parent cannot serve it or the operator has done so."""
    by_hand = is_disabled_by_hand(before)
    tree["status"] = "active" if is_usable and not by_hand else "disable"
    FRONTEND_SLOT.mark(tree, marker if is_usable or by_hand else marker.with_note(_DISABLED_NOTE, ["with-parent"]))


class Ledgers:
    """The storage of routes."""

    def load(self, draft: Draft) -> list[Entry]:
        return [entry for tree in filter(holds_routes, draft.rows(FRONTENDS)) for entry in routes_in(tree, draft)]

    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        refid = certificate_id(values["certificate"], draft) if "certificate" in values else ""
        refid = _BY_SNI + values["secret"] if "secret" in values else refid
        words = [values["host"], values["path"], values["path_type"], values["backend"], refid, marker.source]
        entry = _entry(values["frontend"], " ".join(["#", *(word or _NONE for word in words)]), marker, draft)
        if not entry:
            raise Refusal("the certificate's id has a space in it; create the certificate again")
        return entry

    def save(self, draft: Draft, entries: list[Entry], owner: str, scope: str) -> None:
        packs: dict[Pack, list[Entry]] = {}
        for entry in entries:
            if entry.marker:
                tier = tier_of(entry.values["host"])
                key = Pack(entry.marker.owner, entry.marker.scope, entry.values["frontend"], tier)
                packs.setdefault(key, []).append(entry)
        layout, trees = Layout(draft), []
        for tree in draft.rows(FRONTENDS):
            pack = pack_of(tree)
            if not pack:
                trees.append(tree)
                continue
            routes = packs.pop(pack, [])
            if (pack.owner, pack.scope) != (owner, scope) and {entry.stored for entry in routes} == set(_ledger(tree)):
                trees.append(tree)
            elif routes:
                new = shared_frontend(pack, routes, kept_off_in(tree), tree, layout, draft)
                # An upgrade alone is no reason to reload HAProxy.
                trees.append(tree if means_the_same(tree, as_version_0_1_wrote_it(new)) else new)
        trees += [shared_frontend(pack, routes, [], {}, layout, draft) for pack, routes in sorted(packs.items())]
        parents = {entry.values["frontend"] for entry in entries if entry.marker and entry.marker.is_of(owner, scope)}
        draft.put(FRONTENDS, _in_order(trees, parents))


def shared_frontend(
    pack: Pack, entries: list[Entry], kept_off: Iterable[KeptOff], before: Tree, layout: Layout, draft: Draft
) -> Tree:
    """The shared frontend for these routes; `before` itself, if it already is that."""
    parent = layout.frontends.get(pack.parent, {})
    lines, kept_off = sorted(entry.stored for entry in entries), sorted(kept_off)
    routes = _served(lines, layout)
    name = _free_name(pack, before, layout)
    acls, actions = render(routes, {one.host for one in kept_off}, pack.tier, parent, f"pfkube_{name.split('-')[-1]}")
    if any(route.backend in layout.transparent for route in routes):
        actions = list(map(with_condition_apart, actions))
    # An active shared frontend would keep a disabled parent listening, and one with no parent breaks the config.
    usable = is_active(parent) and parent.get("type") in ("http", "https") and not is_shared(parent)
    waiting = {entry.source for entry in entries if entry.marker and entry.marker.note(WAITED)}
    lists = {_KEPT_OFF: ["=".join(one) for one in kept_off], WAITED: sorted(waiting)}
    heading = "; ".join([_HEADING, *(f"{title}: {' '.join(words)}" for title, words in lists.items() if words)])
    tree = {
        **before,
        "name": name,
        "secondary": "yes",
        "primary_frontend": pack.parent,
        "advanced": to_base64("\n".join([heading, *lines])),
    }
    cluster = max(entry.marker.cluster for entry in entries if entry.marker)
    marker = Marker(pack.owner, pack.scope, cluster, notes=((TIER_NOTE, pack.tier),))
    set_status(tree, marker, usable, before)
    set_key(tree, "ha_acls", acls and {"item": acls})
    set_key(tree, "a_actionitems", actions and {"item": actions})
    refids = sorted({line.split()[5] for line in lines} & {text(entry, "refid") for entry in draft.rows(CERTIFICATES)})
    if refids or before.get("ssloffload"):
        write_certificates(tree, refids, draft)
    made = before if means_the_same(before, tree) else tree
    draft.snapshot.memo(shared_frontend)[id(made)] = made, _setting(pack, layout)
    return made


def _setting(pack: Pack, layout: Layout) -> object:
    """All that a shared frontend's rules rest on besides its ledger."""
    return layout.frontends.get(pack.parent), set(layout.backends), set(layout.transparent)


def layer_in(frontend: Tree, layout: Layout, draft: Draft) -> Layer | None:
    """What a shared frontend routes. None if its rules are not those that this version makes of its ledger."""
    pack = pack_of(frontend)
    made_for = draft.snapshot.memo(shared_frontend).get(id(frontend), (None, None))[1]
    if not pack or (made_for != _setting(pack, layout) and _rebuilt(frontend, layout, draft) is not frontend):
        return None
    return Layer(pack.tier, _served(_ledger(frontend), layout), {one.host for one in kept_off_in(frontend)})


def upgraded(frontend: Tree, draft: Draft) -> Tree:
    """One that version 0.1 wrote, as this version would."""
    if gives_way(frontend):
        return frontend
    new = _rebuilt(frontend, Layout(draft), draft)
    return new if means_the_same(frontend, as_version_0_1_wrote_it(new)) else frontend


def _rebuilt(frontend: Tree, layout: Layout, draft: Draft) -> Tree:
    pack, routes = pack_of(frontend), routes_in(frontend, draft)
    return shared_frontend(pack, routes, kept_off_in(frontend), frontend, layout, draft) if pack and routes else {}


def _served(lines: list[str], layout: Layout) -> list[Route]:
    """A backend that somebody has deleted must not keep every other route from loading."""
    return [Route(*words[1:5]) for words in map(str.split, lines) if words[4:] and words[4] in layout.backends]


def means_the_same(first: Tree, second: Tree) -> bool:
    def meaning(tree: Tree) -> object:
        # The delay among routes of version 0.1 is left to `settle_delays`.
        compared = without_delay(tree) if holds_routes(tree) else tree
        return _ledger(tree), _heading(tree), _without_gui_noise({**compared, "advanced": ""})

    return first is second or meaning(first) == meaning(second)


def _entry(frontend: str, line: str, marker: Marker, draft: Draft) -> Entry | None:
    words = line.split()
    if len(words) != 7 or words[3] not in ("Prefix", "Exact"):
        return None
    _comment, host, path, path_type, backend, refid, source = ("" if word == _NONE else word for word in words)
    values = {"host": host, "frontend": frontend, "path": path, "path_type": path_type, "backend": backend}
    if refid.startswith(_BY_SNI):
        values["secret"] = refid.removeprefix(_BY_SNI)
    elif refid:
        values["certificate"] = certificate_name(refid, draft)
    return Entry(route_key({**values, "source": source}), values, marker.with_source(source), line)


def _heading(tree: Tree) -> str:
    return from_base64(text(tree, "advanced")).partition("\n")[0].strip()


def _heading_list(tree: Tree, title: str) -> list[str]:
    return _heading(tree).partition(f"; {title}: ")[2].partition(";")[0].split()


def _ledger(tree: Tree) -> list[str]:
    return [line.strip() for line in from_base64(text(tree, "advanced")).splitlines()[1:] if line.strip()]


def _free_name(pack: Pack, before: Tree, layout: Layout) -> str:
    """A frontend whose marker the operator has removed keeps its name, and the ACL names that go with that."""
    salt: list[str] = []
    while True:
        name = f"pfkube-{pack.owner[:40]}-{pack.parent[:40]}-{pack.tier}-{digest(*pack, *salt)}"
        if name not in layout.frontends or name == before.get("name"):
            return name
        salt.append("")


def _without_gui_noise(node: Any) -> Any:
    """Without the empty fields and row numbers that a GUI save adds."""
    if isinstance(node, dict):
        return {key: _without_gui_noise(value) for key, value in node.items() if value and key != "_index"}
    return [_without_gui_noise(item) for item in node] if isinstance(node, list) else node


def _in_order(trees: list[Tree], parents: set[str]) -> list[Tree]:
    """pfSense renders a parent's members in list order, and the first rule that matches wins."""
    for parent in sorted(parents):
        members = [tree for tree in trees if parent_of(tree) == parent]
        ranks = [precedence(tree) for tree in members]
        if ranks != sorted(ranks):
            moving = sorted(filter(holds_routes, members), key=precedence)
            trees = [tree for tree in trees if not any(tree is moved for moved in moving)] + moving
    return trees
