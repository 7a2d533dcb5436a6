# SPDX-License-Identifier: GPL-3.0-or-later
"""What can be told of a certificate in the config."""

from __future__ import annotations

from ..._model.storage import text_slot
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.tree import Tree, from_base64, text
from ..network.system import CERTIFICATES
from .chain import Chain

# A field of its own, since pfSense's page allows no '/' in the name.
SLOT = text_slot("pfkube")


def marked_by_name(draft: Draft) -> dict[str, Tree]:
    return {text(tree, "descr"): tree for tree in draft.rows(CERTIFICATES) if SLOT.marker(tree)}


def chain_of(certificate: Tree) -> Chain | None:
    """None for a signing request, or for what cannot be read."""
    from .pem import HAS_CRYPTOGRAPHY, read_chain

    try:
        return read_chain(from_base64(text(certificate, "crt"))) if HAS_CRYPTOGRAPHY else None
    except Refusal:
        return None
