# SPDX-License-Identifier: GPL-3.0-or-later
"""Where the FRR package keeps its settings."""

from __future__ import annotations

from ..._model.kind import Paths
from ..._schema.draft import Draft


def _list(section: str) -> str:
    return f"installedpackages/{section}/config"


SECTION = "installedpackages/frr"
PEERS, PREFIX_LISTS = _list("frrbgpneighbors"), _list("frrglobalprefixes")
ROUTE_MAPS, LISTEN_RANGES = _list("frrglobalroutemaps"), _list("frrbgplistenranges")
ACCESS_LISTS, AS_PATHS = _list("frrglobalacls"), _list("frrbgpaspaths")
ENABLE, GLOBAL_ROUTER_ID = (f"{_list('frr')}/0/{key}" for key in ("enable", "routerid"))
BGP_ENABLE, LOCAL_AS, ROUTER_ID = (f"{_list('frrbgp')}/0/{key}" for key in ("enable", "asnum", "routerid"))
BFD_ENABLE = f"{_list('frrbfd')}/0/enable"
POLICY_OPTIONAL = f"{_list('frrbgpadvanced')}/0/disableebgprequirepolicy"
RAW = tuple(f"{_list('frrglobalraw')}/0/{key}" for key in ("frr", "bgpd"))
SETTINGS = (ENABLE, GLOBAL_ROUTER_ID, BGP_ENABLE, LOCAL_AS, ROUTER_ID, BFD_ENABLE)

PATHS: Paths = {
    **dict.fromkeys((PEERS, PREFIX_LISTS, *SETTINGS, POLICY_OPTIONAL, *RAW)),
    ROUTE_MAPS: ("name", "prefix_match", "nexthop_pl"),
    LISTEN_RANGES: ("prefix", "peergroup"),
    ACCESS_LISTS: ("name",),
    AS_PATHS: ("name",),
}
# By the field of a peer, the list that it names an entry of. The package drops a name that is not there.
FILTERS = {
    f"{field}_{direction}": (path, noun)
    for field, path, noun in (
        ("prefixfilter", PREFIX_LISTS, "prefix list"),
        ("routemap", ROUTE_MAPS, "route map"),
        ("distribute", ACCESS_LISTS, "access list"),
        ("aspathfilter", AS_PATHS, "AS path list"),
    )
    for direction in ("in", "out")
}


def is_enabled(draft: Draft) -> bool:
    return all(draft.text(path) for path in (ENABLE, BGP_ENABLE, LOCAL_AS))


def is_overridden(draft: Draft) -> bool:
    return any(draft.text(path) for path in RAW)
