# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps a host that the cluster serves away from the wildcard and hostless routes of a frontend that it is not on.

This follows the planning of the routes, since a pending or faulty object may hold a wildcard that nobody lists.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ..._model.kind import Entry, StepContext, TransactionStep
from ..._model.marker import SOURCE
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.fields import Field, Table, Values, list_of_rows
from ..._schema.tree import Tree, text
from ..._schema.values import BOOL, NAME, WORDS, list_of, matching
from .layout import FRONTENDS, Layout
from .ledger import KeptOff, Pack, is_disabled_by_hand, kept_off_in, pack_of, routes_in, shared_frontend
from .routes import is_challenge, is_whole_host, parse_route_host
from .rules import ANY_HOST, wider_hosts
from .service import HAPROXY

_OBJECT = Table(
    Field("source", matching(SOURCE.pattern, "Kind/namespace/name")),
    Field("hosts", list_of(WORDS)),
    Field("frontends", list_of(NAME)),
    Field("unsettled", BOOL),
    Field("partly_served", list_of(WORDS)),
    Field("aliases", list_of(WORDS)),
    Field("only_redirects", BOOL),
)
OPTIONS = Table(Field("objects", list_of_rows(_OBJECT)), Field("unread", WORDS))


class _Shared(NamedTuple):
    pack: Pack
    tree: Tree
    routes: list[Entry]


def _keep_off(draft: Draft, values: Values, context: StepContext) -> list[str]:
    layout, trees = Layout(draft), draft.rows(FRONTENDS)
    parents: dict[str, list[_Shared]] = {}
    for tree in trees:
        if (pack := pack_of(tree)) and (pack.owner, pack.scope) == (context.owner, context.scope):
            parents.setdefault(pack.parent, []).append(_Shared(pack, tree, routes_in(tree, draft)))
    changes: list[str] = []
    successors: dict[int, Tree] = {}
    for parent, members in parents.items():
        routes = [route for member in members for route in member.routes]
        earlier = {one for member in members for one in kept_off_in(member.tree)}
        implied = _implied(earlier)
        absent = _absent(parent, routes, earlier - implied, values)
        _warn_of_gaps(layout.frontends.get(parent, {}), routes, absent, values, context)
        closed = _widened_over(absent, routes, values)
        for route in closed.values():
            name = _named(KeptOff(route.values["host"], route.source))
            changes.append(f"removed the route that a pending or faulty object had for all of {name} on {parent}")
        unserved = [route for member in members if is_disabled_by_hand(member.tree) for route in member.routes]
        absent |= {KeptOff(route.values["host"], route.source) for route in (*unserved, *closed.values())}
        now: set[KeptOff] = set()
        for member in (member for member in members if member.routes and (absent or earlier)):
            staying = [route for route in member.routes if route.key not in closed]
            own = implied.intersection(kept_off_in(member.tree))
            reached = set(_reached(absent | _absent(parent, routes, own, values) if own else absent, staying))
            now |= reached
            successors[id(member.tree)] = (
                shared_frontend(member.pack, staying, reached, member.tree, layout, draft) if staying else {}
            )
        changes += [f"kept {_named(one)} off the other routes of {parent}" for one in sorted(now - earlier)]
        changes += [f"no longer kept {_named(one)} off the other routes of {parent}" for one in sorted(earlier - now)]
    after = list(filter(None, (successors.get(id(tree), tree) for tree in trees)))
    if after == trees:
        return []
    draft.put(FRONTENDS, after)
    return changes or ["rebuilt the stored form of the routes, for the hosts that are kept off them"]


def _implied(earlier: set[KeptOff]) -> set[KeptOff]:
    """Those that may be listed only for their object's wildcard. They never spread to another shared frontend."""
    return {one for one in earlier if any(KeptOff(wider, one.source) in earlier for wider in wider_hosts(one.host))}


def _widened_over(absent: set[KeptOff], routes: list[Entry], values: Values) -> dict[str, Entry]:
    """By key, the widened routes that pending or faulty objects hold for hosts that are now kept off."""
    objects = {one.get("source"): one for one in values.get("objects", [])}
    partly = {(source, host) for source, one in objects.items() for host in one.get("partly_served", [])}
    private: dict[str, set[str]] = {}
    for one in absent if partly else ():
        if not objects.get(one.source, {}).get("only_redirects"):
            private.setdefault(one.host, set()).add(one.source)
    whole = [route for route in routes if is_whole_host(route.values)] if private else []
    opened = {route.values["host"] for route in whole if (route.source, route.values["host"]) not in partly}

    def exposes_another(route: Entry) -> bool:
        host, holder = route.values["host"], objects.get(route.source, {})
        hosts = holder["partly_served"] if host in holder.get("aliases", ()) else [host]
        names = (name for one in hosts if one not in opened for name in (one, *wider_hosts(one)))
        return any(private.get(name, set()) - {route.source} for name in names)

    return {route.key: route for route in whole if route.values["host"] not in opened and exposes_another(route)}


def _absent(parent: str, routes: list[Entry], earlier: set[KeptOff], values: Values) -> set[KeptOff]:
    """The hosts of each object that is not on this frontend."""
    objects = values.get("objects", [])
    found = {
        KeptOff(host, one.get("source", ""))
        for one in objects
        if parent not in one.get("frontends", [])
        for host in one.get("hosts", [])
    }
    present = {one.get("source") for one in objects}
    # The route of an object that has gone is one that the deletion guard holds, so the read itself is in doubt.
    in_doubt = "unread" in values or any(route.source not in present for route in routes)
    unsettled = {one.get("source") for one in objects if one.get("unsettled")}
    found |= {one for one in earlier if one.source in unsettled or (in_doubt and one.source not in present)}
    return found - {KeptOff(route.values["host"], route.source) for route in routes if _opens_host(route)}


def _opens_host(route: Entry) -> bool:
    return not is_challenge(route.values["path"])


def _reached(absent: set[KeptOff], routes: list[Entry]) -> Iterator[KeptOff]:
    """Those that a wider route would take, or that a request could reach by climbing out of a routed path."""
    hosts = {route.values["host"] for route in routes}
    prefixes = [route.values for route in routes if route.values["path_type"] == "Prefix"]
    partly_routed = {route["host"] for route in prefixes if route["path"] != "/"}
    for one in absent:
        if one.host == ANY_HOST:
            continue
        if one.host in partly_routed or ANY_HOST in hosts or not hosts.isdisjoint(wider_hosts(one.host)):
            # What is no host name cannot be asked for, and must not reach haproxy.cfg.
            with suppress(Refusal):
                yield KeptOff(parse_route_host(one.host), one.source)
    wildcards = {one.host: one.source for one in sorted(absent) if one.host.startswith("*")}
    for host in partly_routed if wildcards else ():
        yield from (KeptOff(host, wildcards[wider]) for wider in wider_hosts(host) if wider in wildcards)


def _warn_of_gaps(
    parent: Tree, routes: list[Entry], absent: set[KeptOff], values: Values, context: StepContext
) -> None:
    name, default = text(parent, "name"), text(parent, "backend_serverpool")
    if absent and any(route.values["backend"] == default for route in routes):
        context.warn(
            f"The frontend {name} sends every other request to {default} too, so it serves hosts that are kept off it, "
            f"such as {_named(min(absent))}. Give it another default backend, or none."
        )
    if "unread" in values and any(route.values["host"].startswith("*") for route in routes):
        context.warn(
            f"The wildcard and hostless routes of {name} may reach hosts that this run cannot see. {values['unread']}"
        )


def _named(one: KeptOff) -> str:
    return one.host.replace("**", "*") + (f" ({one.source})" if one.source else "")


HAPROXY_SERVED_HOSTS = TransactionStep("haproxy_served_hosts", HAPROXY, OPTIONS, _keep_off, after_entries=True)
