# SPDX-License-Identifier: GPL-3.0-or-later
"""HA pairs: which node this is, and what pfSense copies from the primary by itself."""

from __future__ import annotations

from .._draft import Draft
from .._tree import text
from .system import VIPS

PEER = "hasync/synchronizetoip"
# By service, the switch that makes pfSense copy its settings. The BGP packages have none.
SYNC_SWITCHES = {
    "virtual_ips": "hasync/synchronizevirtualip",
    "filter": "hasync/synchronizerules",
    "haproxy": "installedpackages/haproxy/enablesync",
    "unbound": "hasync/synchronizednsforwarder",
    "dnsmasq": "hasync/synchronizednsforwarder",
}
HA_PATHS = dict.fromkeys((PEER, *SYNC_SWITCHES.values()))
# What pfSense adds to a CARP address's skew when it copies it.
_SECONDARY_SKEW = 100


def role(draft: Draft) -> str:
    """primary, secondary or standalone. No setting names a secondary; the skew of its CARP addresses gives it away."""
    if draft.text(PEER):
        return "primary"
    skews = [text(vip, "advskew") for vip in draft.rows(VIPS) if vip.get("mode") == "carp"]
    return (
        "secondary"
        if skews and all(skew.isdecimal() and int(skew) >= _SECONDARY_SKEW for skew in skews)
        else "standalone"
    )


def copied_services(primary: Draft) -> frozenset[str]:
    return frozenset(name for name, switch in SYNC_SWITCHES.items() if primary.text(PEER) and primary.has(switch))
