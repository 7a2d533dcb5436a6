# SPDX-License-Identifier: GPL-3.0-or-later
"""FRR's BGP peers: what would fail quietly, and how a change is applied."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..._model.kind import Apply, Entry, Kind, Service
from ..._schema.draft import Draft
from ..._schema.errors import Conflict, Refusal
from ..._schema.fields import Values, create_or_choose
from ..._schema.tree import Tree, text
from ..kpc.entries import KPC_PEERS
from . import frr, peers, pools, sessions
from .frr_filters import OPTION_OF, chosen, filters_of, list_name, unmarked_names
from .frr_storage import OPTIONS, STORAGE, SWITCH, own_lists, peer_of, uses_kernel_key

_TITLE = "FRR"
_EFFECTS = sessions.Effects(
    _TITLE,
    resetting=(
        "remote_as",
        "peer_group",
        "password",
        "multihop",
        "update_source",
        "passive",
        "shutdown",
        "both_families",
    ),
    waiting=("hold_time", "keepalive", "graceful_restart"),
    filtering=(
        *OPTION_OF.values(),
        *(f"{name}_{direction}" for name in ("prefix_list", "route_map") for direction in OPTION_OF),
        "max_prefixes",
    ),
    reset_command="vtysh -c 'clear bgp ADDRESS'",
)


class _Validator(peers.PeerGate):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft, STORAGE.load(draft))
        self.foreign_lists = unmarked_names(draft)
        self.saved = {peer_of(tree): tree for tree in reversed(draft.rows(frr.PEERS))}

    def prepare(self, values: Values) -> Values:
        name = peers.identity(values)
        return SWITCH.respect(name, super().prepare(values), self.saved.get(name, {}), self.warnings)

    def admit(self, entry: Entry, old: Entry | None) -> None:
        values = entry.values
        if peers.is_group(entry.key) and values.get("peer_group"):
            raise Refusal("a group cannot be a member of a group; remove peer_group, or give an address as peer")
        for direction in own_lists(entry):
            if values.get(f"prefix_list_{direction}"):
                raise Refusal(f"it has both {OPTION_OF[direction]} and prefix_list_{direction}; empty one of them")
            if list_name(entry.key, direction) in self.foreign_lists:
                name = list_name(entry.key, direction)
                raise Conflict(f"its prefix list {name} exists without a pfkube marker; rename or remove that list")
        keepalive, hold_time = values.get("keepalive"), values.get("hold_time")
        if isinstance(keepalive, int) and isinstance(hold_time, int) and keepalive * 3 > hold_time:
            raise Refusal(f"FRR allows a keepalive of a third of hold_time at most; use {hold_time // 3} or less")
        super().admit(entry, old)

    def agrees(self, remote_as: object, expected: int) -> bool:
        kind = "internal" if str(expected) == self.draft.text(frr.LOCAL_AS) else "external"
        return remote_as == kind or super().agrees(remote_as, expected)


def _users(draft: Draft) -> Mapping[str, str]:
    ranges = draft.rows(frr.LISTEN_RANGES)
    users = {chosen(tree, "peergroup"): f"the listen range {text(tree, 'prefix')}" for tree in ranges}
    return users | {chosen(tree, "peergroup"): f"the neighbour {peer_of(tree)}" for tree in draft.rows(frr.PEERS)}


def _without_description(tree: Tree) -> Tree:
    return {key: value for key, value in tree.items() if key != "descr" and value}


def _live_view(draft: Draft) -> object:
    if not frr.is_enabled(draft) or frr.is_overridden(draft):
        return None
    entries = [_without_description(tree) for path in (frr.PEERS, frr.PREFIX_LISTS) for tree in draft.rows(path)]
    return entries, [draft.text(path) for path in frr.SETTINGS]


def _changed_names(draft: Draft, path: str, key: str) -> list[str]:
    def by_name(trees: list[Tree]) -> dict[tuple[str, str], Tree]:
        return {(text(tree, key), text(tree, "iptype")): _without_description(tree) for tree in trees}

    before, after = by_name(draft.original().rows(path)), by_name(draft.rows(path))
    return sorted({name[0] for name in before.keys() | after.keys() if before.get(name) != after.get(name)})


def _kernel_keys(draft: Draft) -> dict[str, list[str]]:
    trees = {peer_of(tree): tree for tree in draft.rows(frr.PEERS)}
    fields = ("password", "password_type", "updatesource")
    return {
        name: [text(holder, key) for holder in (tree, trees.get(chosen(tree, "peergroup"), {})) for key in fields]
        for name, tree in trees.items()
        if uses_kernel_key(tree) and not peers.is_group(name)
    }


def _apply(draft: Draft, owner: str) -> Apply:
    job = {"peers": _changed_names(draft, frr.PEERS, "peer"), "lists": _changed_names(draft, frr.PREFIX_LISTS, "name")}
    status, saved = draft.status("frr"), draft.original()
    if status.state == "standby" or _live_view(draft) is None:
        return Apply("saved only, as it does not run here", job)
    if status.state != "running":
        return Apply("restarted" if status.state == "disabled" and saved.text(frr.ENABLE) else "started", job)
    down = ", ".join(status.details.get("down", []))
    if down or draft.text(frr.BFD_ENABLE) != saved.text(frr.BFD_ENABLE):
        cause = f"its daemon {down} is enabled and down" if down else "BFD is being enabled"
        return Apply(
            "restarted", job, f"This change restarts FRR and drops every BGP session, because {cause}.", is_reload=True
        )
    before, after = _kernel_keys(saved), _kernel_keys(draft)
    bystanders = sorted(name for name in before if before[name] == after.get(name))
    if before != after and bystanders:
        disruption = (
            "This change makes pfSense remove and add again all of its TCP MD5 keys, so the sessions with "
            f"{', '.join(bystanders[:5])}{' and others' if bystanders[5:] else ''} may lose a few packets."
        )
        return Apply("reloaded", job, disruption, is_reload=True)
    return Apply("reloaded", job, is_reload=True)


def _require_workable(entry: Entry, group: Entry | None, draft: Draft) -> None:
    for key, (path, noun) in frr.FILTERS.items():
        name = chosen(entry.stored, key)
        names = {text(tree, "name") for tree in draft.rows(path)} if name else {name}
        if name not in names:
            problem = f"FRR has no {noun} {name}, and pfSense would leave that filter out"
            raise peers.unusable(entry.key, f"{problem}; {create_or_choose(name, names)}")
    if not peers.is_group(entry.key) and not any(peer and peer.values.get("remote_as") for peer in (entry, group)):
        raise peers.unusable(entry.key, "it has no AS; give it a remote_as, or a peer_group that has one")
    if entry.values.get("bfd") and not draft.text(frr.BFD_ENABLE):
        remedy = "enable it under Services > FRR BFD or with pfsense_bgp_enable_daemon, which restarts FRR"
        raise peers.unusable(entry.key, f"it asks for BFD, and the BFD daemon is disabled; {remedy}")


def _doubled_as(known: dict[str, Entry], ours: dict[str, Entry], before: dict[str, Entry]) -> Iterator[str]:
    """Stops a run that would cause it. The GUI causes it with each member that it saves, so there it only warns."""
    for entry in known.values():
        group = known.get(entry.values.get("peer_group", ""))
        if not (group and entry.values.get("remote_as") and group.values.get("remote_as")):
            continue
        problem = f"both it and its group {group.key} have an AS, which FRR rejects; remove one of the two"
        involved = [peer for peer in (entry, group) if peer.key in ours]
        if any(
            peer.key not in before or before[peer.key].values.get(option) != peer.values.get(option)
            for peer in involved
            for option in ("remote_as", "peer_group")
        ):
            raise peers.unusable(entry.key, problem)
        if involved:
            yield f"The BGP peer {entry.key} makes reloads fail in part: {problem}."


def _policy_warning(entry: Entry, group: Entry | None, draft: Draft) -> Iterator[str]:
    holders = [peer for peer in (entry, group) if peer]
    remote_as = next((peer.values["remote_as"] for peer in holders if "remote_as" in peer.values), "internal")
    if peers.is_group(entry.key) or remote_as in ("internal", draft.text(frr.LOCAL_AS)):
        return
    if not any(filters_of(peer.stored, "in") for peer in holders):
        effect = "it may announce any route, a default route too"
        effect = effect if draft.text(frr.POLICY_OPTIONAL) else "sessions come up and FRR learns no route from them"
        yield (
            f"The eBGP {'group' if group else 'neighbour'} {holders[-1].key} has no inbound policy, so {effect}. Give "
            "it an inbound prefix list for the pools; a group made from pfsense_bgp_prefixes (module option "
            "accept_prefixes) has one."
        )


def _session_warnings(draft: Draft, before: list[Entry], after: list[Entry], owner: str) -> Iterator[str]:
    # A restart has a warning of its own, and leaves no session behind.
    if _live_view(draft) != _live_view(draft.original()) and _apply(draft, owner).how == "restarted":
        return
    ranges = [
        Entry(text(tree, "prefix"), {"peer_group": chosen(tree, "peergroup")}, None)
        for tree in draft.rows(frr.LISTEN_RANGES)
    ]
    before, after = ([*map(_with_families, entries), *ranges] for entries in (before, after))
    yield from sessions.warnings(_EFFECTS, before, after, owner, draft.status("frr"))


def _with_families(entry: Entry) -> Entry:
    """A group has no such option, but gets both families when it becomes ours."""
    return replace(entry, values={**entry.values, "both_families": True}) if text(entry.stored, "bothaf") else entry


def _review(draft: Draft, owner: str) -> list[str]:
    entries, saved = STORAGE.load(draft), draft.original()
    known = {entry.key: entry for entry in entries}
    earlier = STORAGE.load(saved)
    ours, before = peers.of_owner(entries, owner), peers.of_owner(earlier, owner)
    warnings = peers.stopped_warnings(draft, "frr", _TITLE)
    warnings += [*pools.warnings(entries, owner, draft), *_session_warnings(draft, earlier, entries, owner)]
    if saved.text(frr.ENABLE) and frr.is_enabled(draft) and not frr.is_enabled(saved):
        warnings.append("Enabling BGP restarts FRR, which interrupts its other protocols, such as OSPF.")
    if peers.only_removes(before, ours):
        return warnings
    if frr.is_overridden(draft):
        raise peers.raw_override(_TITLE, "Services > FRR Global/Zebra > Raw Config")
    if not frr.is_enabled(draft):
        raise peers.not_enabled(_TITLE, "Services > FRR Global/Zebra and Services > FRR BGP")
    for entry in ours.values():
        group = peers.require_group(entry, known)
        _require_workable(entry, group, draft)
        warnings += _policy_warning(entry, group, draft)
    warnings += peers.distance_warnings(draft, known, before, ours, draft.text(frr.LOCAL_AS))
    return [*dict.fromkeys(warnings), *_doubled_as(known, ours, before), *peers.layout_warnings(draft, before, ours)]


FRR = Service(
    name="frr",
    title=_TITLE,
    paths=frr.PATHS,
    agent="bgp/frr.php",
    live_view=_live_view,
    apply=_apply,
    review=_review,
    package="frr",
    section=frr.SECTION,
)

FRR_PEERS = Kind(
    name="frr_peers",
    noun="BGP peer",
    service=FRR,
    options=OPTIONS,
    storage=STORAGE,
    identity=peers.identity,
    brief=peers.brief,
    validator=_Validator,
    rank=peers.rank,
    users=_users,
    follows=peers.followed(FRR.name),
    adopter=KPC_PEERS,
)
