# SPDX-License-Identifier: GPL-3.0-or-later
"""Peers and settings for whichever BGP package the firewall has."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..._model.kind import PACKAGES, Alternatives, Kind, StepContext, TransactionStep
from ..._schema.draft import Draft
from ..._schema.errors import Aborted, EdgeError
from ..._schema.fields import Field, Table, Values
from ..._schema.tree import text
from ..._schema.values import BOOL
from . import frr, openbgp_peers, peers
from .frr_peers import FRR_PEERS
from .openbgp_peers import OPENBGP_PEERS

# In OpenBGPD these belong to each neighbour, as its groups hold only an AS.
_INHERITED = ("password", "hold_time", "multihop", "update_source", "max_prefixes", "passive")
# OpenBGPD's package has no filters, and its daemon derives the keepalive from the hold time.
_DROPPED = ("accept_prefixes", "is_cluster", "keepalive")


def _installed(draft: Draft) -> list[Kind]:
    found = [kind for kind in (FRR_PEERS, OPENBGP_PEERS) if draft.status(kind.service.name).installed]
    if not found:
        raise Aborted("No BGP package is installed on this firewall. Install frr under System > Package Manager.")
    if len(found) > 1:
        # The two exclude each other, but a backup keeps the settings of a package that was removed.
        listed = {text(tree, "name").lower() for tree in draft.rows(PACKAGES)}
        found.sort(key=lambda kind: kind.service.package.lower() not in listed)
    return found[:1]


def _adapt(kind: Kind, config: Sequence[Any]) -> Sequence[Any]:
    """The entries come with the options of `frr_peers`."""
    if kind is FRR_PEERS or not all(isinstance(item, Mapping) for item in config):
        return config
    groups = {str(item.get("peer")): item for item in config if peers.is_group(str(item.get("peer")))}
    adapted = []
    for item in config:
        for option in ("bfd", "announce_prefixes"):
            if item.get(option):
                raise EdgeError(f"The OpenBGPD package has no means for {option}. Unset that, or move to FRR.")
        is_group = str(item.get("peer")) in groups
        dropped = _DROPPED + (_INHERITED if is_group else ("shared_prefixes",))
        group = groups.get(str(item.get("peer_group")))
        shared = {"announce": "none", **{key: group[key] for key in _INHERITED if key in group}} if group else {}
        if is_group and item.get("is_cluster") and item.get("accept_prefixes"):
            shared["pools"] = item["accept_prefixes"]
        adapted.append({**shared, **{key: value for key, value in item.items() if key not in dropped}})
    return adapted


def _own_router_id(draft: Draft) -> str:
    addresses = {key: str(address.ip) for key, address in peers.connected(draft) if address.version == 4}
    if not addresses:
        raise EdgeError("No interface has a static IPv4 address to serve as the router id. Set pfsense_bgp_router_id.")
    return addresses.get("lan") or addresses[min(addresses)]


def _settle(draft: Draft, values: Values, context: StepContext) -> list[str]:
    service = _installed(draft)[0].service
    if service is FRR_PEERS.service:
        as_path, id_paths = frr.LOCAL_AS, [frr.ROUTER_ID, frr.GLOBAL_ROUTER_ID]
        switches, enabled = [frr.ENABLE, frr.BGP_ENABLE], frr.is_enabled(draft)
    else:
        as_path, id_paths = openbgp_peers.LOCAL_AS, [openbgp_peers.ROUTER_ID]
        switches, enabled = [], bool(draft.text(as_path))
    saved_id = next(filter(None, map(draft.text, id_paths)), "")
    if values.get("asn") and draft.text(as_path) not in ("", str(values["asn"])):
        raise Aborted(
            f"The firewall's AS is {draft.text(as_path)}, not {values['asn']}. It is never changed, as that would drop "
            "every session. Correct pfsense_bgp_firewall_asn, or change it in the GUI."
        )
    changes = []
    if values.get("enable") and not enabled:
        asn = draft.text(as_path) or str(values.get("asn", ""))
        if not asn:
            raise EdgeError("BGP cannot be enabled without the firewall's AS. Set pfsense_bgp_firewall_asn.")
        router_id = saved_id or values.get("router_id") or _own_router_id(draft)
        draft.put(as_path, asn)
        if not saved_id:
            draft.put(id_paths[0], router_id)
        for path in switches:
            draft.put(path, draft.text(path) or "on")
        changes.append(f"enabled BGP in {service.title} with AS {asn} and router id {router_id}")
    if values.get("bfd") and service is FRR_PEERS.service and not draft.text(frr.BFD_ENABLE):
        draft.put(frr.BFD_ENABLE, "on")
        changes.append("enabled BFD in FRR")
    return changes


BGP_PEERS = Alternatives("bgp_peers", (FRR_PEERS, OPENBGP_PEERS), _installed, _adapt)
BGP_SETTINGS = TransactionStep(
    "bgp_settings",
    BGP_PEERS,
    Table(Field("enable", BOOL), Field("asn", peers.ASN), Field("router_id", peers.ROUTER_ID), Field("bfd", BOOL)),
    _settle,
)
