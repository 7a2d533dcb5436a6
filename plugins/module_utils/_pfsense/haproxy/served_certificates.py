# SPDX-License-Identifier: GPL-3.0-or-later
"""The certificates that HAProxy serves, and those of them that end soon."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._model.remark import Remark
from ..._schema.draft import Draft
from ..._schema.fields import set_key
from ..._schema.tree import Tree, rows, text
from ..certificates.saved import SLOT, chain_of
from ..network.system import CERTIFICATES, certificate_id
from .layout import FRONTEND_SLOT, FRONTENDS, STRICT_SNI, ends_tls, is_active, is_shared, parent_of

_NOTICE_DAYS = 14
_DAY = 86_400


def certificate_ids(frontend: Tree) -> list[str]:
    further = (text(row, "ssl_certificate") for row in rows(frontend, "ha_certificates/item"))
    return list(filter(None, [text(frontend, "ssloffloadcert"), *further]))


def write_certificates(tree: Tree, names: list[str] | None, draft: Draft) -> None:
    first, *others = [certificate_id(name, draft) for name in names or []] or [""]
    set_key(tree, "ssloffload", first and "yes")
    set_key(tree, "ssloffloadcert", first)
    set_key(tree, "ha_certificates", others and {"item": [{"ssl_certificate": refid} for refid in others]})


def served_certificates(draft: Draft, owner: str = "") -> list[Tree]:
    """With an owner, only on the frontends where that one has something."""
    active = list(filter(is_active, draft.rows(FRONTENDS)))
    parents = {text(tree, "name") for tree in active if not is_shared(tree) and ends_tls(tree)}
    if owner:
        parents &= {parent_of(tree) for tree in active if (mark := FRONTEND_SLOT.marker(tree)) and mark.is_of(owner)}
    members = (
        tree for tree in active if parent_of(tree) in parents and (tree.get("ssloffload") or not is_shared(tree))
    )
    refids = {refid for tree in members for refid in certificate_ids(tree)}
    return [tree for tree in draft.rows(CERTIFICATES) if tree.get("refid") in refids] if refids else []


def certificates_of(draft: Draft, owner: str) -> Iterator[Tree]:
    """Those that are served on this owner's frontends, and are no other owner's."""
    for tree in served_certificates(draft, owner):
        marker = SLOT.marker(tree)
        if not (marker and owner) or marker.is_of(owner):
            yield tree


def endings(draft: Draft, owner: str) -> Iterator[Remark]:
    for tree in certificates_of(draft, owner):
        marker, chain = SLOT.marker(tree), chain_of(tree)
        if not chain:
            continue
        left = chain.ends.timestamp() - draft.snapshot.time
        if left < _NOTICE_DAYS * _DAY:
            when = f"{'ends' if left > 0 else 'ended'} on {chain.ends:%Y-%m-%d}"
            source = f" ({marker.source})" if marker and marker.source else ""
            yield Remark(
                f"The certificate {text(tree, 'descr')}{source} {when}.",
                f"a certificate that it serves {when}",
                "Renew it in the cluster." if source else "Renew it under System > Certificates.",
            )


def hosts_without_certificate(parent: Tree, hosts: Iterable[str], draft: Draft) -> list[str]:
    """Those for which this frontend would refuse the handshake, unless their own Secrets serve them."""
    if not any(STRICT_SNI in text(row, "extaddr_advanced").split() for row in rows(parent, "a_extaddr/item")):
        return []
    members = [tree for tree in draft.rows(FRONTENDS) if parent_of(tree) == parent["name"] and is_active(tree)]
    refids = {refid for tree in members if not tree.get("sslsnifilter") for refid in certificate_ids(tree)}
    chains = list(filter(None, (chain_of(tree) for tree in draft.rows(CERTIFICATES) if tree.get("refid") in refids)))
    words = {word for tree in members for word in text(tree, "sslsnifilter").split()}

    def is_served(host: str) -> bool:
        by_wildcard = f"*.{host.partition('.')[2]}" in words and f"!{host}" not in words
        return host in words or by_wildcard or any(chain.covers(host) for chain in chains)

    return sorted(host for host in hosts if not is_served(host))
