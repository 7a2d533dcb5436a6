# SPDX-License-Identifier: GPL-3.0-or-later
"""The outbound NAT rules that let the neighbours of a forward's targets use it.

Without one, a target answers a client on its own subnet directly, from an address that the client did not ask.
pfSense's own helper for this would change the operator's forwards too, and makes no rule for an alias of several hosts.
"""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator

from ..._model.kind import Paths
from ..._model.marker import Marker, join_marker
from ..._schema.draft import Draft
from ..._schema.tree import Tree, text
from ..._schema.values import first_few
from .nat_detours import FORWARDS, OUTBOUND
from .rule_fields import SLOT, words
from .stale_states import target_addresses, target_ports
from .subnets import fixed_addresses
from .system import interfaces

MODE, _CONFIG_VERSION = "nat/outbound/mode", "version"
HAIRPIN_READS: Paths = {_CONFIG_VERSION: None}
# The note on rules that came while the mode was automatic. It is so again once the last rule has gone.
_WAS = "was"
_PAGE = "Firewall > NAT > Outbound"


def reflects(forward: Tree) -> bool:
    return forward.get("natreflection") == "purenat"


def target_subnets(forward: Tree, draft: Draft) -> dict[str, str]:
    """By interface, its subnet where that holds a target."""
    version = 6 if forward.get("ipprotocol") == "inet6" else 4
    targets = [ipaddress.ip_address(address) for address in target_addresses(forward, draft)]
    return {
        key: str(own.network)
        for key, interface in interfaces(draft).items()
        for own in fixed_addresses(interface)
        if own.version == version and any(target in own.network for target in targets)
    }


def _rules(forward: Tree, marker: Marker, draft: Draft) -> Iterator[Tree]:
    # pfSense 2.7.1 renamed these fields, and converts the saved ones.
    version = re.match(r"\d+", draft.text(_CONFIG_VERSION))
    is_old = bool(version and int(version[0]) < 23)
    (first, last), *_more = target_ports(forward, draft) or [(1, 65535)]
    ports = str(first) if first == last else f"{first}:{last}"
    for key, subnet in target_subnets(forward, draft).items():
        yield {
            "interface": key,
            "ipprotocol": text(forward, "ipprotocol") or "inet",
            "protocol": text(forward, "protocol"),
            "source": {"network": subnet},
            "destination": {"address" if is_old else "network": _destination(text(forward, "target"))},
            "dstport": text(forward, "local-port") if not text(forward, "local-port").isdecimal() else ports,
            "target": "" if is_old else f"{key}ip",
            "descr": join_marker(marker, f"{words(forward)[0]} for clients beside its targets"),
        }


def _destination(target: str) -> str:
    return str(ipaddress.ip_network(target)) if "." in target or ":" in target else target


def _key(rule: Tree) -> tuple[str, str]:
    return words(rule)[0], text(rule, "interface")


def _operators_rule(draft: Draft) -> Tree | None:
    """One that is enabled, and so takes effect in hybrid mode."""
    return next((rule for rule in draft.rows(OUTBOUND) if not SLOT.marker(rule) and "disabled" not in rule), None)


def _is_automatic(draft: Draft) -> bool:
    return draft.text(MODE) in ("", "automatic")


def follow_forwards(draft: Draft, owner: str, scope: str) -> None:
    """Brings this scope's outbound rules into line with its forwards."""
    saved = draft.rows(OUTBOUND)
    markers = [SLOT.marker(rule) for rule in saved]
    was_automatic = any(marker and marker.note(_WAS) for marker in markers)
    switches = _is_automatic(draft) and not _operators_rule(draft)
    wanted: dict[tuple[str, str], Tree] = {}
    for forward in filter(reflects, draft.rows(FORWARDS)):
        marker = SLOT.marker(forward)
        if marker and marker.is_of(owner, scope) and "disabled" not in forward:
            plain = Marker(marker.owner, marker.scope, marker.cluster, marker.source)
            noted = plain.with_note(_WAS, ["automatic"] if was_automatic or switches else [])
            wanted.update((_key(rule), rule) for rule in _rules(forward, noted, draft))
    if wanted and switches:
        draft.put(MODE, "hybrid")
    rules = []
    for rule, marker in zip(saved, markers, strict=True):
        if not marker or not marker.is_of(owner, scope):
            rules.append(rule)
        elif successor := wanted.pop(_key(rule), None):
            rules.append(rule if {**rule, **successor} == rule else {**rule, **successor})
    rules += wanted.values()
    draft.put(OUTBOUND, rules)
    is_needed = _operators_rule(draft) or any(map(SLOT.marker, rules))
    if was_automatic and draft.text(MODE) == "hybrid" and not is_needed:
        draft.put(MODE, "automatic")


def hairpin_warnings(draft: Draft, owner: str) -> list[str]:
    marked = ((rule, SLOT.marker(rule)) for rule in draft.rows(OUTBOUND))
    own = sorted({marker.source or words(rule)[0] for rule, marker in marked if marker and marker.is_of(owner)})
    if not own:
        return []
    if draft.text(MODE) == "disabled":
        cause = f"outbound NAT is disabled. Set it to hybrid or manual under {_PAGE}"
    elif _is_automatic(draft):
        name = text(_operators_rule(draft), "descr") or "without a description"
        cause = f"outbound NAT is automatic, and hybrid would also wake the rule {name}. Set it yourself under {_PAGE}"
    elif _is_automatic(draft.original()):
        return ["Outbound NAT changes from automatic to hybrid, for clients on the subnet of a forward's targets."]
    else:
        return []
    listed = first_few(own, 5)
    return [f"Clients on the subnet of their targets get no answer from the forwards of {listed}: {cause}."]
