# SPDX-License-Identifier: GPL-3.0-or-later
"""HA pairs: which node this is, and what pfSense copies from the primary by itself."""

from __future__ import annotations

from ..._schema.draft import Draft
from ..._schema.tree import Tree, text
from .system import VIPS
from .virtual_ips_users import vip_address

PEER = "hasync/synchronizetoip"
_STATE_SYNC = "hasync/pfsyncenabled"
HA_PATHS = dict.fromkeys((PEER, _STATE_SYNC))
# What pfSense adds to a CARP address's skew when it copies it.
_SECONDARY_SKEW = 100


def role(draft: Draft) -> str:
    """primary, secondary or standalone. No setting names a secondary; the skew of its CARP addresses gives it away."""
    if draft.text(PEER):
        return "primary"
    # A file is often edited or a sample, so the skew alone does not count there.
    if not draft.snapshot.facts and not draft.has(_STATE_SYNC):
        return "standalone"
    skews = [text(vip, "advskew") for vip in draft.rows(VIPS) if vip.get("mode") == "carp"]
    return (
        "secondary"
        if skews and all(skew.isdecimal() and int(skew) >= _SECONDARY_SKEW for skew in skews)
        else "standalone"
    )


def is_copied(vip: Tree) -> bool:
    """An IP alias on a real interface stays on its node."""
    interface = text(vip, "interface")
    return vip.get("mode") == "carp" or interface == "lo0" or interface.startswith("_vip")


def added_vips(draft: Draft) -> dict[str, Tree]:
    """By address. One that pfSense only now starts or stops to copy counts too."""
    before = {(vip_address(vip), is_copied(vip)) for vip in draft.original().rows(VIPS)}
    return {vip_address(vip): vip for vip in draft.rows(VIPS) if (vip_address(vip), is_copied(vip)) not in before}


def vips_to_copy(primary: Draft) -> dict[str, Tree]:
    """Those that reach the secondary once this draft is saved, if pfSense copies virtual IPs."""
    return {address: vip for address, vip in added_vips(primary).items() if is_copied(vip)}
