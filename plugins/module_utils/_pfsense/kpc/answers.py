# SPDX-License-Identifier: GPL-3.0-or-later
"""The names that a resolver would answer otherwise after an adoption."""

from __future__ import annotations

from collections.abc import Iterator

from ..._schema.draft import Draft
from ..._schema.tree import from_base64, rows, text
from ..._schema.values import ADDRESSES
from ..dns import dnsmasq, unbound
from ..dns.hosts import full_name
from ..dns.reserved import lineage
from ..dns.unbound_zones import CustomOptions

# By name, its addresses.
Records = dict[str, set[str]]


def changed_answers(draft: Draft) -> Iterator[str]:
    found = draft.original()
    resolvers: dict[str, list[str]] = {}
    for resolver, records in (("Unbound", _in_unbound), ("dnsmasq", _in_dnsmasq)):
        for difference in _compare(records(found), records(draft)):
            resolvers.setdefault(difference, []).append(resolver)
    for difference, titles in resolvers.items():
        yield f"In {' and '.join(titles)}, {difference}"
    if draft.has(dnsmasq.ENABLE):
        before, after = _short_names(found), _short_names(draft)
        if changed := sorted(name for name in before if before[name] != after.get(name)):
            yield f"In dnsmasq, adoption ends or changes the answer for the short name of: {', '.join(changed)}."


def _compare(before: Records, after: Records) -> Iterator[str]:
    lost, changed, new = [], [], []
    for name in sorted({*before, *after}):
        old, now = (" ".join(sorted(_answer(records, name))) for records in (before, after))
        if not now:
            lost.append(f"{name} (was {old})")
        elif not old:
            new.append(f"{name} ({now})")
        elif old != now:
            changed.append(f"{name} ({now}, was {old})")
    if lost:
        yield f"adoption removes the record of: {', '.join(lost)}. The skips say why, unless the object has gone."
    if changed:
        yield f"adoption changes the answer for: {', '.join(changed)}."
    if new:
        yield f"adoption adds a record, which kpc did not, for: {', '.join(new)}."


def _answer(records: Records, name: str) -> set[str]:
    """A wildcard answers for its apex too, and not below a name that has a record."""
    for zone in lineage(name):
        if zone == name and name in records:
            return records[name]
        if f"*.{zone}" in records or zone in records:
            return records.get(f"*.{zone}", set())
    return set()


def _overrides(draft: Draft, path: str) -> Iterator[tuple[str, str, set[str]]]:
    """The name, the host part and the addresses of each override and alias."""
    for tree in draft.rows(path):
        for row in (tree, *rows(tree, "aliases/item")):
            # kpc stores a wildcard host as an override, which answers only a query for that very text.
            name = full_name(row).replace("*", "\\*")
            yield name, text(row, "host").lower(), set(ADDRESSES.decode(text(tree, "ip")))


def _records(draft: Draft, path: str) -> Records:
    records: Records = {}
    for name, _host, addresses in _overrides(draft, path):
        if addresses:
            records.setdefault(name, set()).update(addresses)
    return records


def _in_unbound(draft: Draft) -> Records:
    wildcards = CustomOptions(from_base64(draft.text(unbound.CUSTOM))).wildcards()
    return _records(draft, unbound.HOSTS) | {entry.key: set(entry.values.get("addresses", [])) for entry in wildcards}


def _in_dnsmasq(draft: Draft) -> Records:
    return _records(draft, dnsmasq.HOSTS)


def _short_names(draft: Draft) -> Records:
    """pfSense has dnsmasq answer for a host part alone. Our own entries have none."""
    records: Records = {}
    for _name, host, addresses in _overrides(draft, dnsmasq.HOSTS):
        if host not in ("", "*"):
            records.setdefault(host, set()).update(addresses)
    return records
