# SPDX-License-Identifier: GPL-3.0-or-later
"""OpenBGPD's peers: what would fail quietly, and how a change is applied."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..._model.kind import Apply, Entry, Kind, Service
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.fields import EXTRA, Values, suggest
from ..._schema.tree import Tree, storable, text
from ..._schema.values import shown
from ..kpc.entries import KPC_PEERS
from . import peers, pools, sessions
from .openbgp_storage import (
    GROUP_OPTIONS,
    GROUPS,
    NEIGHBOR_OPTIONS,
    NEIGHBORS,
    OPTIONS,
    POOLS,
    SOURCE_KEY,
    STORAGE,
    is_free,
    parameters_of,
)

_TITLE = "OpenBGPD"
_SECTION = "installedpackages/openbgpd"
LOCAL_AS, ROUTER_ID, _RAW = f"{_SECTION}/config/0/asnum", f"{_SECTION}/config/0/routerid", f"{_SECTION}/rawconfig"
_TEMPLATE_FIELDS = ("groupname", "md5sigpass", "md5sigkey", "row")
_EFFECTS = sessions.Effects(
    _TITLE,
    resetting=(),
    waiting=("remote_as", "password", "md5_key", "hold_time", "multihop", "update_source"),
    filtering=(),
    reset_command="bgpctl neighbor ADDRESS clear",
)


class _Validator(peers.PeerGate):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft, STORAGE.load(draft))

    def prepare(self, values: Values) -> Values:
        values = super().prepare(values)
        values = {**values, **self._as_options(values.get(EXTRA, {}))}
        values.pop(EXTRA, None)
        if peers.is_group(values["peer"]):
            for option in values.keys() & NEIGHBOR_OPTIONS.fields.keys() - GROUP_OPTIONS.fields.keys():
                raise Refusal(f"an OpenBGPD group has only remote_as; set {option} on its neighbours")
            if not re.fullmatch(r"\w{1,31}", values["peer"]):
                raise Refusal("OpenBGPD's GUI keeps up to 31 letters, digits and '_' of a group's name; use only those")
        elif any(values.get(field.option) for field in POOLS):
            raise Refusal("an OpenBGPD neighbour has no room for pools or shared_prefixes; set them on its group")
        for row in values.get("parameters", []):
            if not is_free(row["name"]):
                raise Refusal(f"the parameter {row['name']} has an option of its own; use that")
        return values

    def _as_options(self, extra: Mapping[str, object]) -> Values:
        """Each field of a neighbour has an option, so a template in pfSense's names is read like a saved entry."""
        for key in extra:
            if key not in _TEMPLATE_FIELDS:
                raise Refusal(f"extra: a neighbour has no field {shown(key)}; {suggest(str(key), _TEMPLATE_FIELDS)}")
        tree = {key: storable(key, value, "on") for key, value in extra.items()}
        return NEIGHBOR_OPTIONS.parse(NEIGHBOR_OPTIONS.read(tree, self.draft))


def _users(draft: Draft) -> Mapping[str, str]:
    return {text(tree, "groupname"): f"the neighbour {text(tree, 'neighbor')}" for tree in draft.rows(NEIGHBORS)}


def _acted_on(tree: Tree) -> Tree:
    return {key: value for key, value in tree.items() if key not in ("descr", SOURCE_KEY) and value}


def _live_view(draft: Draft) -> object:
    if not draft.text(LOCAL_AS) or draft.get(_RAW):
        return None
    return [_acted_on(tree) for path in (GROUPS, NEIGHBORS) for tree in draft.rows(path)], draft.text(ROUTER_ID)


def _trial_config(draft: Draft, written: list[Entry]) -> str:
    """For `bgpd -n`, as the package can render only into the live file. It holds no secret."""
    groups = {text(tree, "name"): text(tree, "remoteas") for tree in draft.rows(GROUPS)}
    lines = [f"AS {draft.text(LOCAL_AS)}", "router-id 192.0.2.1"]
    for entry in written:
        pairs = [("remote-as", groups[name]) for name in [text(entry.stored, "groupname")] if name in groups]
        # The options have checked `announce`, whose spelling depends on the daemon's version.
        pairs += [pair for pair in parameters_of(entry.stored) if pair[0] != f"announce {entry.values.get('announce')}"]
        lines += [f"neighbor {entry.key} {{", *(f"{name} {value}" for name, value in pairs), "}"]
    return "".join(f"{line}\n" for line in lines)


def _apply(draft: Draft, owner: str) -> Apply:
    before, after = (peers.of_owner(STORAGE.load(one), owner) for one in (draft.original(), draft))
    written = [
        entry
        for key, entry in after.items()
        if not peers.is_group(key) and (key not in before or before[key].values != entry.values)
    ]
    job = {
        "peers": sorted(key for key in before.keys() - after.keys() if not peers.is_group(key)),
        "alters_neighbors": any(entry.key in before for entry in written),
        "trial": _trial_config(draft, written) if written else "",
    }
    state = draft.status("openbgpd").state
    if state == "standby" or _live_view(draft) is None:
        return Apply("saved only, as it does not run here", job)
    return Apply("reloaded", job, is_reload=True) if state == "running" else Apply("started", job)


def _review(draft: Draft, owner: str) -> list[str]:
    entries = STORAGE.load(draft)
    known = {entry.key: entry for entry in entries}
    earlier = STORAGE.load(draft.original())
    ours, before = peers.of_owner(entries, owner), peers.of_owner(earlier, owner)
    warnings = peers.stopped_warnings(draft, "openbgpd", _TITLE)
    warnings += pools.warnings(entries, owner, draft)
    warnings += sessions.warnings(_EFFECTS, earlier, entries, owner, draft.status("openbgpd"))
    if peers.only_removes(before, ours):
        return warnings
    if draft.get(_RAW):
        raise peers.raw_override(_TITLE, "Services > OpenBGPD > Raw config")
    if not draft.text(LOCAL_AS):
        raise peers.not_enabled(_TITLE, "Services > OpenBGPD")
    for entry in ours.values():
        group = peers.require_group(entry, known)
        if group and entry.values.get("remote_as"):
            raise peers.unusable(entry.key, f"both it and its group {group.key} have an AS; remove its remote_as")
        if not group and not entry.values.get("remote_as"):
            raise peers.unusable(entry.key, "it has no AS; give it a remote_as, or put a neighbour into a peer_group")
    if ours.keys() - before.keys():
        warnings.append(
            "The OpenBGPD package has no inbound policy and cannot enforce pfsense_bgp_prefixes: a node may announce "
            "any route, a default route too. FRR can filter them."
        )
    warnings += peers.distance_warnings(draft, known, before, ours, draft.text(LOCAL_AS))
    return warnings + peers.layout_warnings(draft, before, ours)


OPENBGPD = Service(
    name="openbgpd",
    title=_TITLE,
    paths=dict.fromkeys((GROUPS, NEIGHBORS, LOCAL_AS, ROUTER_ID, _RAW)),
    agent="bgp/openbgp.php",
    live_view=_live_view,
    apply=_apply,
    review=_review,
    package="OpenBGPD",
    section=_SECTION,
)

OPENBGP_PEERS = Kind(
    name="openbgp_peers",
    noun="BGP peer",
    service=OPENBGPD,
    options=OPTIONS,
    storage=STORAGE,
    identity=peers.identity,
    brief=peers.brief,
    validator=_Validator,
    rank=peers.rank,
    users=_users,
    follows=peers.followed(OPENBGPD.name),
    adopter=KPC_PEERS,
    loses_source=True,
)
