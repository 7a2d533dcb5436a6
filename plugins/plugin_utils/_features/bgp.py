# SPDX-License-Identifier: GPL-3.0-or-later
"""The role pfsense_bgp: which nodes become neighbours, and in which group."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils._model.marker import digest
from ...module_utils._planner.deletions import EVERY_OBJECT
from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.fields import Values
from .._kube.selection import Selection
from .._variables.bgp import SESSION, VARIABLES
from .._variables.damping import damping_options
from .feature import Feature, Records
from .skips import Skips, oldest_first

# kubernetes-pfsense-controller overwrites these fields of a template too.
_NOT_FROM_TEMPLATE = ("peer", "neighbor", "descr", "peergroup", "groupname")
_NODE_CHOICES = ("label_selector", "field_selector", "node_groups")


def _family(address: str) -> str:
    return "ipv6" if ":" in address else "ipv4"


def _selections(settings: Values) -> dict[str, Selection]:
    if not settings["node_groups"]:
        return {"nodes": Selection((), settings["label_selector"], settings["field_selector"])}
    if settings["label_selector"] or settings["field_selector"]:
        raise EdgeError(
            "pfsense_bgp_node_groups takes nodes from the inventory, where selectors do not apply. Unset one."
        )
    return {}


def _nodes(records: Records, settings: Values, skips: Skips) -> Iterator[tuple[str, list[str]]]:
    """Every node, whatever its state: a speaker withdraws its own routes, and a peer that is down costs nothing."""
    if not settings["node_groups"]:
        for node in oldest_first(records["nodes"]):
            if skips.is_usable(node):
                yield node["source"], node["addresses"]
    for host in settings["hosts"]:
        source = f"Host/{re.sub(r'[^A-Za-z0-9._:-]', '_', host['name'])[:253]}"
        if "problem" in host:
            skips.note(source, "invalid", host["problem"])
        else:
            yield source, host["addresses"]


def _neighbors(records: Records, settings: Values, skips: Skips) -> Iterator[Values]:
    # One session for each family of the pools, since most speakers announce a family only over itself.
    families = settings["address_families"] or sorted({_family(prefix) for prefix in settings["prefixes"]})
    for source, addresses in _nodes(records, settings, skips):
        first = {_family(address): address for address in reversed(addresses)}
        chosen = [first[family] for family in families if family in first]
        if not chosen and not settings["address_families"]:
            chosen = addresses[:1]
        if not chosen:
            kind = f"{' or '.join(families)} " if addresses else ""
            remedy = "; set ip or access_ip for the host" if settings["node_groups"] else ""
            reason = f"it has no {kind}address yet that the firewall can reach, so any earlier peer stays{remedy}"
            skips.note(source, "pending", reason)
        yield from ({"peer": address, "source": source} for address in chosen)


def _group_name(settings: Values, creates: bool) -> str:
    template = settings["template"]
    named = settings["peer_group"] or template.get("peergroup") or template.get("groupname")
    if named:
        return str(named)
    if not creates:
        raise EdgeError(
            "pfsense_bgp_peer_group is not set. Set it to a peer group of the firewall, or set "
            "pfsense_bgp_cluster_asn and pfsense_bgp_prefixes to have one made."
        )
    owner = settings["owner"]
    if re.fullmatch(r"\w{1,27}", owner):
        return f"k8s_{owner}"
    shortened = re.sub(r"\W", "_", owner)[:20]
    return f"k8s_{shortened}_{digest(owner, length=4)}"


def _build(records: Records, given: Values) -> Values:
    settings, skips = {**given, **given["defaults"]}, Skips()
    creates = bool(settings["cluster_asn"] and settings["prefixes"])
    for option in ("prefixes", "shared_prefixes", "announce_prefixes"):
        if given[option] and not creates:
            raise EdgeError(
                f"pfsense_bgp_{option} is a filter of the group that the role makes, and that takes both "
                "pfsense_bgp_cluster_asn and pfsense_bgp_prefixes. Set both, or unset it to join an existing group."
            )
    name = _group_name(settings, creates)
    session = {option: settings[option] for option in SESSION if settings[option]}
    group = {
        "peer": name,
        "remote_as": settings["cluster_asn"],
        "accept_prefixes": settings["prefixes"],
        "is_cluster": True,
        **{option: settings[option] for option in ("shared_prefixes", "announce_prefixes") if settings[option]},
        # Only a group that the operator asked for in so many words is in conflict with the operator's own.
        "unless_present": not (given["prefixes"] or given["announce_prefixes"] or name in given["take_over"]),
    }
    template = {key: value for key, value in settings["template"].items() if key not in _NOT_FROM_TEMPLATE}
    member = {"peer_group": name, "group_as": settings["cluster_asn"], "extra": template or None}
    # A group that may turn out to be the operator's cannot carry them.
    if creates and not group["unless_present"]:
        group.update(session)
    else:
        member.update(session)
    neighbors = [{**member, **neighbor} for neighbor in _neighbors(records, settings, skips)]
    choices = [f"pfsense_bgp_{option}" for option in _NODE_CHOICES if settings[option]]
    if choices and not (neighbors or skips):
        skips.note(EVERY_OBJECT, "invalid", "it matches no node; correct it", " with ".join(choices))
    no_node = "The cluster has no node to be a BGP peer. Check the manifests, or set pfsense_bgp_node_groups."
    return {
        "bgp_peers": [group, *neighbors] if creates else neighbors,
        "bgp_settings": {
            "enable": settings["enable_daemon"],
            "asn": settings["firewall_asn"],
            "router_id": settings["router_id"],
            "bfd": bool(settings["enable_daemon"] and settings["bfd"]),
        },
        "skipped": skips,
        **damping_options(settings),
        # The inventory is the operator's own word.
        **({"flap_limit": 0} if settings["node_groups"] else {}),
        "warnings": [] if neighbors or skips else [no_node],
    }


BGP = Feature("bgp", VARIABLES, ("frr", "openbgpd"), _build, _selections)
