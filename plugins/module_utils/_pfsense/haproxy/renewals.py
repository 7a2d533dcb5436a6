# SPDX-License-Identifier: GPL-3.0-or-later
"""Makes the secondary of an HA pair load a renewed certificate.

pfSense's sync has the secondary render HAProxy's files only if HAProxy's own settings differ, and a failover starts
from those files. So a renewal also changes a digest there. It lies beside the frontends, as the sync removes no outer
key. All owners share it, and it goes with the last of their certificates.
"""

from __future__ import annotations

from ..._model.marker import digest
from ..._model.request import Plan
from ..._schema.draft import Draft
from ..._schema.tree import text
from ..certificates.certificates import CERTIFICATE_STORE
from .layout import RENEWAL, SYNC_SWITCH
from .served_certificates import served_certificates


def note_renewal(plan: Plan) -> None:
    draft = plan.draft
    if not (draft.edits() and draft.has(SYNC_SWITCH) and draft.has(CERTIFICATE_STORE.sync_switch)):
        return
    before, after = _served(draft.original()), _served(draft)
    if any(before.get(refid, chain) != chain for refid, chain in after.items()):
        draft.put(RENEWAL, digest(*after.values()))
        plan.settings.append("noted the renewal in HAProxy's settings, so that the secondary loads it")


def _served(draft: Draft) -> dict[str, str]:
    return {text(tree, "refid"): text(tree, "crt") for tree in served_certificates(draft)}
