# SPDX-License-Identifier: GPL-3.0-or-later
"""Names for whichever resolver the firewall uses."""

from __future__ import annotations

from ..._model.kind import Alternatives, Kind
from ..._schema.draft import Draft
from . import dnsmasq, unbound


def _enabled_resolver(draft: Draft) -> list[Kind]:
    """Where both are enabled, the one that clients reach on port 53."""
    unbound_serves = draft.has(unbound.ENABLE) and draft.text(unbound.PORT) in ("", "53")
    dnsmasq_serves = draft.has(dnsmasq.ENABLE) and (
        draft.text(dnsmasq.PORT) in ("", "53") or not draft.has(unbound.ENABLE)
    )
    return [dnsmasq.DNSMASQ_OVERRIDES if dnsmasq_serves and not unbound_serves else unbound.UNBOUND_OVERRIDES]


DNS_OVERRIDES = Alternatives("dns_overrides", (unbound.UNBOUND_OVERRIDES, dnsmasq.DNSMASQ_OVERRIDES), _enabled_resolver)
