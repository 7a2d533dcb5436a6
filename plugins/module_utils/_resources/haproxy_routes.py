# SPDX-License-Identifier: GPL-3.0-or-later
"""Routes: one host and path of one object, on one parent frontend.

Many routes are packed into the ACLs of one shared frontend. Its `advanced` text, which pfSense does not render for a
shared frontend, lists them one to a line, and the ACLs are derived from that list.
"""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import Any

from .._draft import Draft
from .._errors import Conflict, Displaced, Refusal, Unneeded
from .._fields import Field, Table, Values, set_key
from .._kind import Entry, Gate, Kind, held_by
from .._marker import Marker, digest
from .._tree import Tree, from_base64, rows, text, to_base64
from .._values import BOOL, NAME, WORDS, Type, choice, matching, parse_host, parse_text
from .haproxy import FRONTEND_SLOT, FRONTENDS, HAPROXY, Layout, is_active, is_shared, routing_parent
from .haproxy_frontends import write_certificates
from .haproxy_rules import ANY_HOST, TIER_NOTE, Route, holds_routes, precedence, render, tier_of
from .system import CERTIFICATES, certificate_id, certificate_name

_HEADING = "# pfkube1 routes: host, path, path type, backend, certificate id, object"
_NONE = "-"
# pfSense pastes a path into haproxy.cfg as it is, so nothing that HAProxy reads as syntax may pass.
_PATH = matching(
    r"/[A-Za-z0-9._~!&()*+,;=:@%/-]{0,1000}",
    "a path that starts with '/' and has no space, quote, '#', '$', '?', bracket or backslash",
)


def _parse_path(value: Any) -> str:
    # Spaces around a path are part of it, and would be trimmed.
    return str(_PATH.parse(value if str(value) == str(value).strip() else repr(value)))


def _parse_route_host(value: Any) -> str:
    host = parse_text(value)
    if host.startswith("**."):
        return "*" + parse_host(host[1:], wildcard=True)
    return host if host == ANY_HOST else parse_host(host, wildcard=True)


OPTIONS = Table(
    Field("host", Type({"type": "str"}, _parse_route_host)),
    Field("frontend", NAME),
    Field("path", Type({"type": "str"}, _parse_path)),
    Field("path_type", choice("Prefix", "Exact")),
    Field("backend", NAME, needed=True),
    Field("tls_backend", NAME),
    Field("passthrough_only", BOOL),
    Field("certificate", WORDS),
    Field("needs_frontend", NAME),
    identity=["host", "frontend"],
)


def _label(values: Values) -> str:
    return str(values["host"]).replace("**", "*")


def _identity(values: Values) -> str:
    return " ".join(values.get(option, "") for option in ("frontend", "host", "path", "path_type", "source"))


def _entry(frontend: str, line: str, marker: Marker, draft: Draft) -> Entry | None:
    words = line.split()
    if len(words) != 7 or words[3] not in ("Prefix", "Exact"):
        return None
    _comment, host, path, path_type, backend, refid, source = ("" if word == _NONE else word for word in words)
    values = {"host": host, "frontend": frontend, "path": path, "path_type": path_type, "backend": backend}
    if refid:
        values["certificate"] = certificate_name(refid, draft)
    return Entry(_identity({**values, "source": source}), values, replace(marker, source=source, notes=()), line)


class _Storage:
    def load(self, draft: Draft) -> list[Entry]:
        entries = []
        for tree in filter(holds_routes, draft.rows(FRONTENDS)):
            marker, parent = FRONTEND_SLOT.marker(tree), text(tree, "primary_frontend")
            if marker:
                entries += [_entry(parent, line, marker, draft) for line in _ledger(tree)]
        return [entry for entry in entries if entry]

    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        refid = certificate_id(values["certificate"], draft) if "certificate" in values else ""
        words = [values["host"], values["path"], values["path_type"], values["backend"], refid, marker.source]
        entry = _entry(values["frontend"], " ".join(["#", *(word or _NONE for word in words)]), marker, draft)
        if not entry:
            raise Refusal("the certificate's id has a space in it; create the certificate again")
        return entry

    def save(self, draft: Draft, entries: list[Entry], owner: str, scope: str) -> None:
        groups: dict[tuple[str, str, str, str], list[Entry]] = {}
        for entry in entries:
            if entry.marker:
                key = entry.marker.owner, entry.marker.scope, entry.values["frontend"], tier_of(entry.values["host"])
                groups.setdefault(key, []).append(entry)
        layout, trees = Layout(draft), []
        for tree in draft.rows(FRONTENDS):
            marker = FRONTEND_SLOT.marker(tree) if holds_routes(tree) else None
            if not marker:
                trees.append(tree)
                continue
            key = marker.owner, marker.scope, text(tree, "primary_frontend"), marker.note(TIER_NOTE)[0]
            group = groups.pop(key, [])
            if not marker.is_of(owner, scope) and {entry.stored for entry in group} == set(_ledger(tree)):
                trees.append(tree)
            elif group:
                trees.append(_shared_frontend(key, group, tree, layout, draft))
        trees += [_shared_frontend(key, group, {}, layout, draft) for key, group in sorted(groups.items())]
        parents = {entry.values["frontend"] for entry in entries if entry.marker and entry.marker.is_of(owner, scope)}
        draft.put(FRONTENDS, _in_order(trees, parents))


def _ledger(tree: Tree) -> list[str]:
    return [line.strip() for line in from_base64(text(tree, "advanced")).splitlines()[1:] if line.strip()]


def _shared_frontend(
    key: tuple[str, str, str, str], group: list[Entry], before: Tree, layout: Layout, draft: Draft
) -> Tree:
    owner, scope, parent_name, tier = key
    parent = layout.frontends.get(parent_name, {})
    lines = sorted(entry.stored for entry in group)
    cluster = max(entry.marker.cluster for entry in group if entry.marker)
    # A backend that somebody has deleted must not keep every other route from loading.
    routes = [Route(*line.split()[1:5]) for line in lines if line.split()[4] in layout.backends]
    # A frontend whose marker the operator has removed keeps its name, and the ACL names that go with that.
    names = (
        f"pfkube-{owner[:40]}-{parent_name[:40]}-{tier}-{digest(*key, *[''] * turn)}" for turn in itertools.count()
    )
    name = next(name for name in names if name not in layout.frontends or name == before.get("name"))
    acls, actions = render(routes, tier, parent, f"pfkube_{name.rpartition('-')[2]}")
    # An active shared frontend would keep a disabled parent listening, and one with no parent breaks the config.
    usable = is_active(parent) and parent.get("type") in ("http", "https") and not is_shared(parent)
    tree = {
        **before,
        "name": name,
        "status": "active" if usable else "disable",
        "secondary": "yes",
        "primary_frontend": parent_name,
        "advanced": to_base64("\n".join([_HEADING, *lines])),
    }
    FRONTEND_SLOT.mark(tree, Marker(owner, scope, cluster, notes=((TIER_NOTE, tier),)))
    set_key(tree, "ha_acls", acls and {"item": acls})
    set_key(tree, "a_actionitems", actions and {"item": actions})
    refids = sorted({line.split()[5] for line in lines} & {text(entry, "refid") for entry in draft.rows(CERTIFICATES)})
    if refids or before.get("ssloffload"):
        write_certificates(tree, refids, draft)
    same = _ledger(before) == lines and _meaning({**tree, "advanced": ""}) == _meaning({**before, "advanced": ""})
    return before if same else tree


def _meaning(node: Any) -> Any:
    """Without the empty fields and row numbers that a GUI save adds."""
    if isinstance(node, dict):
        return {key: _meaning(value) for key, value in node.items() if value and key != "_index"}
    return [_meaning(item) for item in node] if isinstance(node, list) else node


def _in_order(trees: list[Tree], parents: set[str]) -> list[Tree]:
    """pfSense renders a parent's members in list order, and the first rule that matches wins."""
    for parent in sorted(parents):
        members = [tree for tree in trees if text(tree, "primary_frontend" if is_shared(tree) else "name") == parent]
        ranks = [precedence(tree) for tree in members]
        if ranks != sorted(ranks):
            moving = sorted(filter(holds_routes, members), key=precedence)
            trees = [tree for tree in trees if not any(tree is moved for moved in moving)] + moving
    return trees


class _Gate(Gate):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.layout = Layout(draft)
        self.hosts: dict[tuple[str, str], Entry] = {}
        self.matches: dict[str, Entry] = {}
        self.manual_hosts: dict[tuple[str, str], str] = {}
        for tree in draft.rows(FRONTENDS):
            if is_active(tree) and not holds_routes(tree):
                self.layout.note_frontend(tree)
                parent = text(tree, "primary_frontend" if is_shared(tree) else "name")
                self.manual_hosts.update({(parent, host): text(tree, "name") for host in _hosts_routed_by(tree)})

    def prepare(self, values: Values) -> Values:
        route = {"path": "/", "path_type": "Prefix", **values}
        tls_backend, passthrough_only = route.pop("tls_backend", None), route.pop("passthrough_only", False)
        parent = self.layout.frontends.get(route["frontend"], {})
        if (needed := route.pop("needs_frontend", None)) and needed not in self.layout.frontends:
            raise Refusal("the shared frontend that it needs could not be made; see why that was skipped")
        whole_host = (route["path"], route["path_type"]) == ("/", "Prefix")
        if parent.get("type") == "https":
            if not whole_host:
                self.warnings.append(
                    f"The frontend {route['frontend']} routes by SNI and sees no path, "
                    f"so all of {_label(route)} is forwarded."
                )
            route.update(path="/", path_type="Prefix", backend=tls_backend or route.get("backend"))
        elif parent and passthrough_only:
            raise Unneeded(f"it needs TLS passthrough, and the frontend {route['frontend']} is not of type https")
        elif route["host"].startswith("**") and not whole_host:
            raise Refusal("a wildcard of any depth takes no path; leave the path out")
        if not any(row.get("extaddr_ssl") == "yes" for row in rows(parent, "a_extaddr/item")):
            route.pop("certificate", None)
        return route

    def admit(self, entry: Entry, old: Entry | None) -> None:
        values = entry.values
        parent = routing_parent(self.layout, values["frontend"])
        self.layout.require_backend(values["backend"], parent)
        if not is_active(parent):
            raise Refusal(f"the frontend {values['frontend']} is disabled; enable it")
        place = values["frontend"], _label(values)
        if place in self.manual_hosts and not old:
            raise Conflict(f"a rule of the frontend {self.manual_hosts[place]} already routes it; remove that rule")
        holder = self.hosts.get(place)
        if not old and holder and not holder.shares_holder(entry):
            raise held_by(holder)
        rival = self.matches.get(_identity(values))
        if rival and rival.values["backend"] != values["backend"]:
            raise Displaced(
                f"{rival.source or 'another route'} sends {values['path']} to the backend {rival.values['backend']}; "
                "make them agree, or remove one"
            )

    def add(self, entry: Entry) -> None:
        self.hosts.setdefault((entry.values["frontend"], _label(entry.values)), entry)
        self.matches.setdefault(_identity(entry.values), entry)
        self.expect(entry)

    def expect(self, old: Entry) -> None:
        # A backend keeps the mode in which it already serves, whoever asks for the other.
        self.layout.note_use(old.values["backend"], self.layout.frontends.get(old.values["frontend"], {}))


def _hosts_routed_by(frontend: Tree) -> list[str]:
    """The hosts that a hand-made rule sends somewhere whole, as far as its plain host ACLs show."""
    alone = {
        text(row, "acl").strip() for row in rows(frontend, "a_actionitems/item") if row.get("action") == "use_backend"
    }
    return [
        host
        for acl in rows(frontend, "ha_acls/item")
        if acl.get("expression") in ("host_matches", "ssl_sni_matches")
        and text(acl, "name") in alone
        and not acl.get("not")
        for host in text(acl, "value").lower().split()
    ]


HAPROXY_ROUTES = Kind(
    name="haproxy_routes",
    noun="route",
    service=HAPROXY,
    options=OPTIONS,
    storage=_Storage(),
    identity=_identity,
    brief=lambda values: f"{values['path_type']} {values['path']} on {values['frontend']} to {values['backend']}",
    gate=_Gate,
    label=_label,
)
