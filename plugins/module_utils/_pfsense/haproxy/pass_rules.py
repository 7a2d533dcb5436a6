# SPDX-License-Identifier: GPL-3.0-or-later
"""The list `haproxy_pass_rules`: a pass rule for each port of a frontend, for as long as that frontend serves it.

A rule for a frontend that was refused would open whatever has the port instead, such as the GUI.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from ..._model.composite import Circumstances, Composed, Composite, Expansion
from ..._model.marker import digest
from ..._model.request import TransactionPart
from ..._schema.draft import Draft
from ..._schema.errors import EdgeError, Refusal
from ..._schema.fields import Table, Values
from ..._schema.tree import Tree, text
from ..network.firewall_rules import FIREWALL_RULES
from ..network.firewall_rules_reach import RULES
from ..network.rule_fields import SLOT
from ..network.sockets import EVERYWHERE, addresses_at, sockets_of
from .frontends import HAPROXY_FRONTENDS, OPTIONS
from .layout import ENABLE, FRONTEND_SLOT, FRONTENDS, is_active
from .ports import Ports
from .reach import interfaces_at
from .service import is_enabled_by

_SOURCE = "Frontend/"


def _expand(composed: Composed, part: TransactionPart, found: Circumstances) -> Expansion:
    draft, names = found.draft, frozenset(str(item.get("frontend")) for item in composed.items)
    markers = filter(None, (SLOT.marker(rule) for node in draft.with_secondary() for rule in node.rows(RULES)))
    if not names and not any(one.is_of(found.owner, part.scope) and one.source.startswith(_SOURCE) for one in markers):
        return Expansion(part)
    listed = (item for kind, config in part.lists if kind is HAPROXY_FRONTENDS for item in config)
    given = {str(item.get("name")): item for item in listed if isinstance(item, Mapping)}
    if missing := sorted(names - given.keys()):
        raise EdgeError(f"haproxy_pass_rules names the frontend {missing[0]}, which its part does not list.")
    will_run = draft.has(ENABLE) or is_enabled_by(part)
    frontends = (_as_served(given[name], part.scope, found) for name in sorted(names) if will_run)
    rules = [rule for frontend in frontends if frontend for rule in _rules(frontend, draft)]
    own = [item for kind, config in part.lists if kind is FIREWALL_RULES for item in config]
    lists = [*(one for one in part.lists if one[0] is not FIREWALL_RULES), (FIREWALL_RULES, [*own, *rules])]
    return Expansion(replace(part, lists=lists), names)


def _as_served(given: Mapping[str, object], scope: str, found: Circumstances) -> Tree:
    """The frontend as it will be saved. Nothing if it is disabled or refused."""
    # A secondary may get its frontends by pfSense's sync, so it goes by the primary's.
    primary = found.draft.snapshot.primary
    saved = next((tree for tree in (primary or found.draft).rows(FRONTENDS) if tree.get("name") == given["name"]), {})
    marker = FRONTEND_SLOT.marker(saved)
    if primary or given["name"] in found.refused:
        is_still_served = marker and marker.is_of(found.owner, scope) and is_active(saved)
        return saved if is_still_served and _has_only_its_own_ports(saved, found.draft) else {}
    # The frontend's own list reports what is wrong with it.
    with suppress(Refusal):
        wanted = {option: given.get(option) for option in ("name", "listen", "status", "allowed_sources")}
        values = HAPROXY_FRONTENDS.validator(found.draft).prepare(OPTIONS.parse(wanted))
        tree = OPTIONS.write(OPTIONS.complete(values), {}, found.draft)
        return tree if is_active(tree) else {}
    return {}


def _has_only_its_own_ports(frontend: Tree, draft: Draft) -> bool:
    return not any(map(Ports(draft).firewalls, sockets_of(frontend, draft)))


def _rules(frontend: Tree, draft: Draft) -> Iterator[Values]:
    name, sources = text(frontend, "name"), OPTIONS.read(frontend, draft).get("allowed_sources") or ["any"]
    for address, port in dict.fromkeys(sockets_of(frontend, draft)):
        is_ipv6 = ":" in address
        for key in interfaces_at(address, draft):
            destination = f"{key} address" if address in addresses_at(key, draft) else address
            for source in (source for source in sources if source == "any" or (":" in source) == is_ipv6):
                yield {
                    "name": f"{name[:100]}-{port}-{digest(name, key, destination, source, str(is_ipv6))}",
                    "source": _SOURCE + name,
                    "interface": key,
                    "ip_version": "ipv6" if is_ipv6 else "ipv4",
                    "source_address": source,
                    "destination_address": "self" if address in EVERYWHERE else destination,
                    "destination_port": port,
                }


HAPROXY_PASS_RULES = Composite("haproxy_pass_rules", "", Table(), (FIREWALL_RULES,), _expand, lambda draft, request: [])
