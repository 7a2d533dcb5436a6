# SPDX-License-Identifier: GPL-3.0-or-later
"""The changes that one node of an HA pair has and the other has missed. This is a stored format."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

from .._schema.errors import Aborted
from .._schema.fields import Values

_FORMAT = "pfkube1:"
# The version of an entry that is not there.
ABSENT = ""
_LATER_VERSIONS = 3


@dataclass(frozen=True)
class Missed:
    """The newest state of one entry. A version is a digest of an entry."""

    # The name of a kind, or of an annex.
    kind: str
    key: str
    label: str
    owner: str
    time: float
    # The versions that it may take the place of, the oldest first.
    replaces: list[str]
    version: str
    marker: str
    # None for a removal, and for an entry that holds a secret.
    values: Values | None

    @property
    def place(self) -> tuple[str, str]:
        return self.kind, self.key


def newest(changes: Iterable[Missed]) -> list[Missed]:
    """One for each entry, which also replaces whatever the earlier ones did or made."""
    found: dict[tuple[str, str], Missed] = {}
    for change in sorted(changes, key=lambda change: change.time):
        earlier = found.get(change.place)
        past = [*earlier.replaces, earlier.version] if earlier else []
        first, *later = dict.fromkeys([*past, *change.replaces])
        found[change.place] = replace(change, replaces=[first, *later[-_LATER_VERSIONS:]])
    return list(found.values())


def encode(changes: Iterable[Missed]) -> str | None:
    listed = [asdict(change) for change in changes]
    return _FORMAT + base64.b64encode(zlib.compress(json.dumps(listed).encode())).decode() if listed else None


def decode(stored: str, path: str) -> list[Missed]:
    if not stored:
        return []
    try:
        packed = base64.b64decode(stored.removeprefix(_FORMAT), validate=True)
        return [Missed(**change) for change in json.loads(zlib.decompress(packed))]
    except (ValueError, TypeError, zlib.error):
        raise Aborted(
            f"The HA backlog, <{path}> in config.xml, is damaged or of a later version.",
            "Upgrade this collection, or remove that element and run a sync for each owner.",
        ) from None
