# SPDX-License-Identifier: GPL-3.0-or-later
"""What FRR and OpenBGPD share: one list of groups and neighbours, and the checks that need no daemon."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..._model.followed import Followed, Places
from ..._model.kind import Entry, Validator
from ..._model.storage import text_slot
from ..._schema.draft import Draft
from ..._schema.errors import Aborted, Conflict, EdgeError, Refusal, Unneeded
from ..._schema.fields import Field, Values
from ..._schema.tree import Tree, text
from ..._schema.values import (
    BOOL,
    Type,
    address_or_none,
    first_few,
    is_unroutable,
    matching,
    number,
    parse_address,
    parse_text,
    shown,
)
from ..network.subnets import attached, firewall_addresses
from ..network.system import VIPS, interfaces

Interface = ipaddress.IPv4Interface | ipaddress.IPv6Interface

SLOT = text_slot("descr")
ASN = number(1, 2**32 - 1)
HOLD_TIME = number(3, 65535)
HOPS = number(2, 255)
# Neither package escapes it, and FRR's shell splits a line at '|'.
PASSWORD = matching(
    r"""(?:(?!["'\\|])[!-~]){0,80}""", "up to 80 ASCII characters without spaces, quotes, '\\' and '|'", secret=True
)
_GROUP_NAME = re.compile(r"(?=.*[A-Za-z])(?!none$)[A-Za-z0-9_](?:[A-Za-z0-9._-]{0,61}[A-Za-z0-9_])?")


def _parse_group(value: Any) -> str:
    name = parse_text(value)
    if name and not _GROUP_NAME.fullmatch(name):
        raise Refusal(f"{shown(value)} is not a group's name; use up to 63 letters, digits, '_' and inner '-' or '.'")
    return name


def _parse_peer(value: Any) -> str:
    word = parse_text(value)
    if not address_or_none(word) and not _GROUP_NAME.fullmatch(word):
        raise Refusal(f"{shown(value)} is neither an address nor a group's name; write 192.0.2.11 or k8s_nodes")
    return address_or_none(word) or word


def _parse_router_id(value: Any) -> str:
    address = parse_address(value)
    if ":" in address or address == "0.0.0.0":
        raise Refusal(f"{shown(value)} cannot be a router id; use one of the firewall's IPv4 addresses")
    return address


GROUP = Type({"type": "str"}, _parse_group)
PEER = Type({"type": "str"}, _parse_peer, decode=lambda stored: address_or_none(stored) or stored)
ROUTER_ID = Type({"type": "str"}, _parse_router_id)
# These two steer a run, and are not stored.
CONDITIONS = (Field("group_as", ASN), Field("unless_present", BOOL))


@dataclass(frozen=True)
class Peer(Entry):
    """A freshly built entry, with the AS that its group must have."""

    group_as: int | None = None


def identity(values: Values) -> str:
    return str(values.get("peer", ""))


def is_group(name: str) -> bool:
    return address_or_none(name) is None


def rank(values: Values) -> int:
    return 0 if is_group(identity(values)) else 1


def brief(values: Values) -> str:
    words = ["a group"] if is_group(identity(values)) else []
    words += [f"in {values['peer_group']}"] if values.get("peer_group") else []
    words += [f"AS {values['remote_as']}"] if values.get("remote_as") else []
    words += [f"accepts {' '.join(values['accept_prefixes'])}"] if values.get("accept_prefixes") else []
    return ", ".join(words)


def followed(service: str) -> Followed:
    """A node has at most one neighbour in each family."""

    def read(values: Values) -> Places:
        peer = identity(values)
        return {} if is_group(peer) else {"ipv6" if ":" in peer else "ipv4": (peer,)}

    def write(values: Values, places: Places) -> Values:
        return {**values, "peer": next(iter(places.values()))[0]}

    def dead(values: Values, draft: Draft) -> list[str]:
        sessions = draft.status(service).details.get("sessions", [])
        return [session["peer"] for session in sessions if session["state"] != "Established"]

    return Followed(read, write, dead, is_key=True)


def is_owned(tree: Tree, owner: str, scope: str | None = None) -> bool:
    marker = SLOT.marker(tree)
    return marker is not None and marker.is_of(owner, scope)


def of_others(trees: list[Tree], owner: str) -> list[Tree]:
    return [tree for tree in trees if SLOT.marker(tree) and not is_owned(tree, owner)]


def of_owner(entries: Sequence[Entry], owner: str) -> dict[str, Entry]:
    return {entry.key: entry for entry in entries if entry.marker and entry.marker.is_of(owner)}


def only_removes(before: dict[str, Entry], after: dict[str, Entry]) -> bool:
    """Taking peers away must work on a firewall in any state."""
    return not after or after.keys() < before.keys()


def connected(draft: Draft) -> Iterator[tuple[str, Interface]]:
    """The static addresses of the interfaces, each with its interface's key."""
    for key, tree in interfaces(draft).items():
        for suffix in ("", "v6"):
            try:
                yield key, ipaddress.ip_interface(f"{text(tree, f'ipaddr{suffix}')}/{text(tree, f'subnet{suffix}')}")
            except ValueError:
                continue


class PeerGate(Validator):
    def __init__(self, draft: Draft, saved: list[Entry]) -> None:
        super().__init__(draft)
        # All of them, since a group that is about to go stays while it has members.
        self.groups = {entry.key: entry for entry in saved if is_group(entry.key)}
        self.local = {str(address.ip) for _key, address in connected(draft)}
        self.local.update(address_or_none(text(vip, "subnet")) or "" for vip in draft.rows(VIPS))

    def prepare(self, values: Values) -> Values:
        present = self.groups.get(identity(values))
        if values.get("unless_present") and present and not present.marker:
            raise Unneeded("the firewall has a group of that name, which is used as it is")
        return values

    def admit(self, entry: Entry, old: Entry | None) -> None:
        if is_group(entry.key):
            return
        if entry.key in self.local:
            raise Refusal("it is an address of the firewall itself; give the neighbour's own address")
        if is_unroutable(entry.key):
            raise Refusal("a loopback, link-local or multicast address cannot be a neighbour; give a routable one")
        group = self.groups.get(entry.values.get("peer_group", ""))
        expected = entry.group_as if isinstance(entry, Peer) else None
        if group and expected and not self.agrees(group.values.get("remote_as"), expected):
            raise Conflict(
                f"its group {group.key} has AS {group.values.get('remote_as', 'unset')}, not {expected}; correct "
                "pfsense_bgp_cluster_asn (module option group_as), or choose another group"
            )

    def agrees(self, remote_as: object, expected: int) -> bool:
        return str(remote_as) == str(expected)

    def add(self, entry: Entry) -> None:
        if is_group(entry.key):
            self.groups[entry.key] = entry


def unusable(name: str, problem: str) -> EdgeError:
    return Aborted(f"The BGP peer {name} cannot work: {problem}.")


def require_group(entry: Entry, known: dict[str, Entry]) -> Entry | None:
    """The entry's group, if it has one."""
    name = entry.values.get("peer_group")
    if name and name not in known:
        groups = ", ".join(sorted(filter(is_group, known))) or "none"
        raise unusable(
            entry.key,
            f"the firewall has no peer group {name} (it has {groups}); correct the name, or have the group made with "
            "pfsense_bgp_cluster_asn and pfsense_bgp_prefixes (in a module, list it with its remote_as)",
        )
    return known[name] if name else None


def not_enabled(title: str, page: str) -> EdgeError:
    return Aborted(
        f"BGP is not enabled in {title}, so no peer would come up. Set it up under {page}, or set "
        "pfsense_bgp_enable_daemon=true and pfsense_bgp_firewall_asn (in a transaction, bgp_settings)."
    )


def raw_override(title: str, page: str) -> EdgeError:
    return Aborted(
        f"{title} has a saved raw config, which overrides every peer that is set elsewhere. Move its content into the "
        f"settings and empty it under {page}."
    )


def layout_warnings(draft: Draft, before: dict[str, Entry], after: dict[str, Entry]) -> list[str]:
    """Said when a node or a pool is added, since a layout that was chosen on purpose should not warn for ever."""
    nodes = [ipaddress.ip_address(key) for key in after if key not in before and not is_group(key)]
    pools = [
        ipaddress.ip_network(prefix)
        for key, entry in after.items()
        for prefix in entry.values.get("accept_prefixes", [])
        if key not in before or prefix not in before[key].values.get("accept_prefixes", [])
    ]
    warnings = []
    for key, address in connected(draft):
        name = text(interfaces(draft)[key], "descr") or key.upper()
        if key == "lan" and any(node in address.network for node in nodes):
            warnings.append(
                f"BGP nodes share the subnet {address.network} of {name} with its clients. Their replies to those "
                "clients bypass the firewall, which then drops the connections. Move the nodes to a subnet of their "
                "own, or see 'Nodes and clients in one subnet' in docs/bgp.md."
            )
        warnings += [
            f"The pool {pool} lies in the subnet {address.network} of {name}, whose hosts look for it on the link and "
            "never ask the firewall. Use a pool outside every interface's subnet."
            for pool in pools
            if pool.network_address in address.network and pool.prefixlen > address.network.prefixlen
        ]
    return warnings


def distance_warnings(
    draft: Draft, known: dict[str, Entry], before: dict[str, Entry], ours: dict[str, Entry], local_as: str
) -> list[str]:
    """eBGP speaks only to adjacent neighbours. Multihop is not set unasked: the node and each router need it too."""
    subnets = [address.network for address in firewall_addresses(draft)]
    dynamic = {
        version
        for tree in interfaces(draft).values()
        for version, suffix in ((4, ""), (6, "v6"))
        if text(tree, f"ipaddr{suffix}") and not attached(tree, f"ipaddr{suffix}", f"subnet{suffix}")
    }
    far = []
    for key, entry in ours.items():
        group = known.get(entry.values.get("peer_group", ""))
        values = {**(group.values if group else {}), **entry.values}
        if is_group(key) or "multihop" in values or str(values.get("remote_as")) in ("internal", local_as):
            continue
        address = ipaddress.ip_address(key)
        # It may be in a subnet that the config does not show, such as one from DHCP, so then it is said only once.
        if not any(address in subnet for subnet in subnets) and not (key in before and address.version in dynamic):
            far.append(key)
    listed = first_few(far, 5)
    warning = (
        f"No fixed subnet of the firewall holds the eBGP neighbour {listed}, so its session will not come up. Give the "
        "firewall an interface in that subnet, or set pfsense_bgp_multihop (module option multihop), and multihop on "
        "the node too; see 'Nodes behind a router' in docs/bgp.md."
    )
    return [warning] if far else []


def stopped_warnings(draft: Draft, service: str, title: str) -> list[str]:
    if draft.status(service).state != "stopped":
        return []
    return [f"{title} is set up and its BGP daemon was found stopped. A change starts it; so does Status > Services."]
