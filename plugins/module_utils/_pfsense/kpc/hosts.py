# SPDX-License-Identifier: GPL-3.0-or-later
"""The names that kpc has left in a resolver."""

from __future__ import annotations

from functools import partial

from ..._model.kind import Adopter, Entry
from ..._schema.draft import Draft
from ..._schema.tree import rows, text
from ..._schema.values import ADDRESSES
from ..dns.hosts import full_name
from .entries import KPC_TEXT, has_kpc_text


def _detach_aliases(path: str, names: set[str], draft: Draft) -> list[Entry]:
    """kpc hangs proxied hosts on an override of the operator's. Each becomes an entry with that one's addresses."""
    trees, detached = [], []
    for tree in draft.rows(path):
        aliases = rows(tree, "aliases/item")
        taken = [row for row in aliases if row.get("description") == KPC_TEXT and full_name(row) in names]
        for name in map(full_name, taken):
            values = {"name": name, "addresses": ADDRESSES.decode(text(tree, "ip")), "description": KPC_TEXT}
            detached.append(Entry(name, values, None))
        staying = [row for row in aliases if row not in taken]
        trees.append({**tree, "aliases": {"item": staying} if staying else ""} if taken else tree)
    draft.put(path, trees)
    return detached


def kpc_hosts(path: str) -> Adopter:
    return Adopter(lambda entry, adoption: has_kpc_text(entry), detach=partial(_detach_aliases, path))
