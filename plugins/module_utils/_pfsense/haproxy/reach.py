# SPDX-License-Identifier: GPL-3.0-or-later
"""Which interfaces a frontend faces, and whether the rules let its clients in."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.remark import Remark
from ..._schema.draft import Draft
from ..._schema.tree import Tree, text
from ..network.firewall_rules_reach import RULES, Packet, verdict
from ..network.nat_detours import includes
from ..network.sockets import EVERYWHERE, addresses_at, sockets_of
from ..network.system import VIPS, interfaces
from .layout import FRONTEND_SLOT, FRONTENDS, is_active, is_shared, parent_of
from .rules import holds_routes

# A frontend with a wide range of ports is judged by its first few.
_MOST_SOCKETS = 16


def interfaces_at(address: str, draft: Draft) -> list[str]:
    """The keys of those on which a socket's address is. None for the loopback."""
    enabled = {key: tree for key, tree in interfaces(draft).items() if "enable" in tree}
    if address in EVERYWHERE:
        return list(enabled)
    vips = {text(vip, "subnet"): text(vip, "interface") for vip in draft.rows(VIPS)}
    stacked = {f"_vip{text(vip, 'uniqid')}": text(vip, "interface") for vip in draft.rows(VIPS)}
    if address in vips:
        return [key for key in enabled if key == stacked.get(vips[address], vips[address])]
    if own := [key for key in enabled if address in addresses_at(key, draft)]:
        return own
    return [key for key in enabled if includes(key, address, draft)]


def label_of(key: str, draft: Draft) -> str:
    return text(interfaces(draft)[key], "descr") or key.upper()


def faced_by(frontend: Tree, draft: Draft) -> list[str]:
    """The interfaces as the GUI names them."""
    addresses = dict.fromkeys(address for address, _port in sockets_of(frontend, draft))
    return list(dict.fromkeys(label_of(key, draft) for address in addresses for key in interfaces_at(address, draft)))


def _carrying_routes(draft: Draft, owner: str) -> Iterator[Tree]:
    """The parents that have routes, or were made for them. With no owner, anybody's."""
    active, names = list(filter(is_active, draft.rows(FRONTENDS))), set()
    for tree in active:
        marker = FRONTEND_SLOT.marker(tree)
        if marker and (not owner or marker.is_of(owner)) and (holds_routes(tree) or marker.scope == "ingress"):
            names.add(parent_of(tree))
    return (tree for tree in active if not is_shared(tree) and text(tree, "name") in names)


def out_of_reach(draft: Draft, owner: str) -> Iterator[Remark]:
    for tree in _carrying_routes(draft, owner):
        blocked: dict[tuple[str, str], list[str]] = {}
        for address, port in sockets_of(tree, draft)[:_MOST_SOCKETS]:
            keys = interfaces_at(address, draft)
            verdicts = [verdict(draft, draft.rows(RULES), _packet(key, address, port, draft)) for key in keys]
            if keys and not any(passes for passes, _blocker in verdicts):
                blocked.setdefault((label_of(keys[0], draft), verdicts[0][1]), []).append(str(port))
        for (label, blocker), ports in blocked.items():
            where = f"port {' and '.join(dict.fromkeys(ports))}"
            remedy = "Set pass_rule on it in pfsense_ingress_create_frontends, or add a rule under Firewall > Rules."
            yield Remark(
                f"Clients on {label} cannot reach the frontend {text(tree, 'name')} on {where}, as "
                + (f"the rule '{blocker}' stops them first." if blocker else "no rule passes them."),
                f"no rule lets clients on {label} reach a frontend on {where}",
                "Put a pass rule above that one under Firewall > Rules." if blocker else remedy,
            )


def _packet(key: str, address: str, port: int, draft: Draft) -> Packet:
    return Packet(key, addresses_at(key, draft)[":" in address] if address in EVERYWHERE else address, port)
