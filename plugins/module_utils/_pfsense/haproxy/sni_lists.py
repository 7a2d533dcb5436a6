# SPDX-License-Identifier: GPL-3.0-or-later
"""Serves the certificate of a route's Secret for that route's host, and for no other name that it holds.

pfSense has one SNI filter for all certificates of a frontend, so each gets a shared frontend of its own. These are
derived from the routes of all owners, as a host of one must be left out of another's wildcard.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._model.kind import Entry, namespace_of
from ..._model.marker import Marker, digest
from ..._model.request import Plan
from ..._schema.draft import Draft
from ..._schema.fields import set_key
from ..._schema.tree import Tree, text
from ..._schema.values import first_few
from ..certificates.saved import SLOT, chain_of, marked_by_name
from .host_holders import NO_SECRET
from .layout import ALPN, FRONTEND_SLOT, FRONTENDS, Layout, ends_tls, hosts_routed_by, is_active, parent_of
from .ledger import is_disabled_by_hand, kept_off_in, means_the_same, pack_of, routes_in, set_status
from .rules import SNI_NOTE, chunks, holds_routes, holds_sni_list
from .served_certificates import hosts_without_certificate

# HAProxy takes 65,536 characters and 2,048 words on a line of a crt-list.
_HOSTS_PER_LINE = 200
_MAX_CHARACTERS, _MAX_WORDS = 60_000, 2000


class _Served(NamedTuple):
    certificate: Tree
    marker: Marker
    routes: list[Entry]


def settle_sni_lists(plan: Plan, owner: str) -> None:
    draft = plan.draft
    before = draft.rows(FRONTENDS)
    certificates = marked_by_name(draft)
    saved = {text(tree, "name"): tree for tree in before if holds_sni_list(tree)}
    if not certificates and not saved:
        return
    layout, wanted = Layout(draft), {}
    for name in dict.fromkeys(parent_of(tree) for tree in before if holds_routes(tree)):
        if ends_tls(parent := layout.frontends.get(name, {})):
            for tree in _lists_of(parent, certificates, saved, draft, owner, plan.warnings):
                # One whose marker the operator has removed is the operator's.
                if tree["name"] in saved or tree["name"] not in layout.frontends:
                    wanted[tree["name"]] = tree
    after = _in_place(before, wanted)
    if after != before:
        draft.put(FRONTENDS, after)
        if before == draft.original().rows(FRONTENDS) and not plan.changes:
            plan.settings.append("rebuilt the shared frontends that choose a certificate by SNI")
    plan.warnings += _unserved(layout, owner, draft)


def _unserved(layout: Layout, owner: str, draft: Draft) -> Iterator[str]:
    """A host that names a Secret is left out, as that Secret's skip says why it waits."""
    hosts: dict[str, dict[str, bool]] = {}
    for tree in draft.rows(FRONTENDS):
        for route in routes_in(tree, draft) if (pack := pack_of(tree)) and pack.owner == owner else ():
            if secret := route.values.get("secret"):
                known, host = hosts.setdefault(parent_of(tree), {}), route.values["host"].replace("**", "*")
                known[host] = known.get(host, False) or secret != NO_SECRET
    for name, known in hosts.items():
        without_secret = (host for host, has_secret in known.items() if not has_secret)
        if bare := hosts_without_certificate(layout.frontends.get(name, {}), without_secret, draft):
            listed = first_few(bare, 3)
            yield (
                f"The frontend {name} has no certificate for {listed}, so it refuses HTTPS there. Name a Secret under "
                "tls, in a namespace of pfsense_ingress_secret_namespaces, or list one in pfsense_ingress_secrets."
            )


def _in_place(trees: list[Tree], wanted: dict[str, Tree]) -> list[Tree]:
    """New ones go ahead of their parent's routes, which are always last."""
    saved = {text(tree, "name") for tree in trees}
    new: dict[str, list[Tree]] = {}
    for name, tree in wanted.items():
        if name not in saved:
            new.setdefault(parent_of(tree), []).append(tree)
    result = []
    for tree in trees:
        result += new.pop(parent_of(tree), []) if holds_routes(tree) else []
        result += [wanted.get(tree["name"], {}) if holds_sni_list(tree) else tree]
    return list(filter(None, result))


def _lists_of(
    parent: Tree, certificates: dict[str, Tree], saved: dict[str, Tree], draft: Draft, owner: str, warnings: list[str]
) -> Iterator[Tree]:
    members = [tree for tree in draft.rows(FRONTENDS) if parent_of(tree) == parent["name"]]
    routes = [route for tree in filter(holds_routes, members) for route in routes_in(tree, draft)]
    served: dict[str, _Served] = {}
    for route in routes:
        certificate = certificates.get(route.values.get("secret", ""))
        marker = SLOT.marker(certificate) if certificate else None
        if certificate and marker and route.marker and marker.is_of(route.marker.owner):
            served.setdefault(certificate["refid"], _Served(certificate, marker, [])).routes.append(route)
    for one in served.values():
        for part, words in _filters(one, routes, members):
            name = f"pfkube-{one.marker.owner[:40]}-tls-{digest(parent['name'], one.certificate['refid'], part)}"
            is_too_long = len(words) > _MAX_WORDS or len(" ".join(words)) > _MAX_CHARACTERS
            if not is_too_long:
                yield _shared_frontend(name, parent, one, words, saved.get(name, {}))
            if not one.marker.is_of(owner):
                continue
            if is_too_long:
                warnings.append(
                    f"The certificate {one.certificate['descr']} is not served for {words[0]}, as too many hosts under "
                    "it are other tenants'. Name its Secret in pfsense_ingress_secrets, to serve it for them too."
                )
            elif is_disabled_by_hand(saved.get(name, {})):
                warnings.append(
                    f"The frontend {name} is disabled, so the certificate {one.certificate['descr']} is not served. "
                    "Enable it under Services > HAProxy."
                )


def _filters(served: _Served, routes: Sequence[Entry], members: Sequence[Tree]) -> Iterator[tuple[str, list[str]]]:
    """Each with a word that tells it from the others."""
    chain = chain_of(served.certificate)
    hosts = {route.values["host"].replace("**", "*") for route in served.routes}
    covered = sorted(host for host in hosts if chain and chain.covers(host))
    for number, chunk in enumerate(chunks([host for host in covered if not host.startswith("*")], _HOSTS_PER_LINE)):
        yield str(number), list(chunk)
    wildcards = [host for host in covered if host.startswith("*")]
    others = sorted(_hosts_of_others(served, routes, members) - hosts) if wildcards else []
    for wildcard in wildcards:
        under = (host for host in others if host.partition(".")[2] == wildcard[2:] and not host.startswith("*"))
        yield wildcard, [wildcard, *(f"!{host}" for host in under)]


def _hosts_of_others(served: _Served, routes: Sequence[Entry], members: Sequence[Tree]) -> set[str]:
    owner, own = served.marker.owner, {namespace_of(route.source) for route in served.routes}

    def is_foreign(marker: Marker | None, source: str) -> bool:
        return not marker or not marker.is_of(owner) or namespace_of(source) not in own

    hosts = {route.values["host"] for route in routes if is_foreign(route.marker, route.source)}
    for tree in members:
        if holds_routes(tree):
            hosts |= {one.host for one in kept_off_in(tree) if is_foreign(FRONTEND_SLOT.marker(tree), one.source)}
        else:
            hosts.update(hosts_routed_by(tree))
    return hosts


def _shared_frontend(name: str, parent: Tree, served: _Served, words: Sequence[str], old: Tree) -> Tree:
    tree = {
        **old,
        "name": name,
        "secondary": "yes",
        "primary_frontend": parent["name"],
        "ssloffload": "yes",
        "ssloffloadcert": served.certificate["refid"],
        "sslsnifilter": " ".join(words),
    }
    set_key(tree, "ssl_crtlist_advanced", parent.get("type") == "http" and ALPN)
    marker = Marker(served.marker.owner, served.marker.scope, served.marker.cluster, notes=((SNI_NOTE, "list"),))
    set_status(tree, marker, is_active(parent), old)
    return old if old and means_the_same(old, tree) else tree
