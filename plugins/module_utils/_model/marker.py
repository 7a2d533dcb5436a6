# SPDX-License-Identifier: GPL-3.0-or-later
"""The ownership marker. This is the stored format: `[pfkube1 OWNER/SCOPE@CLUSTER SOURCE note=value]`."""

from __future__ import annotations

import base64
import hashlib
import re
from dataclasses import dataclass, replace
from functools import lru_cache

MAGIC = "[pfkube1 "
OWNER = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}")
SOURCE = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:/-]{0,399}")
UNKNOWN_CLUSTER = "unknown"
# The note on an entry whose removal waits, so that it goes on waiting when its scope has grown.
WAITED = "waits"

_MARKER = re.compile(r"\[pfkube1 ([\w.~-]+)/([\w.~-]+)(?:@([0-9a-f]{6}))?((?: [^\s\]]+)*)\]", re.ASCII)
# With the cluster, these fill the 31 characters of an OpenBGPD description.
_COMPACT_OWNER, _COMPACT_SCOPE = 9, 4


@dataclass(frozen=True, slots=True)
class Marker:
    owner: str
    scope: str
    cluster: str = ""
    source: str = ""
    notes: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        words = [f"{self.owner}/{self.scope}" + (f"@{self.cluster}" if self.cluster else "")]
        words += [self.source] if self.source else []
        words += [f"{name}={value}" for name, value in self.notes]
        return f"{MAGIC}{' '.join(words)}]"

    def is_of(self, owner: str, scope: str | None = None) -> bool:
        if self.owner != owner and self.owner != _shorten(owner, _COMPACT_OWNER):
            return False
        return scope is None or self.scope == scope or self.scope == _shorten(scope, _COMPACT_SCOPE)

    def note(self, name: str) -> list[str]:
        return [part for key, value in self.notes if key == name for part in value.split(",")]

    def with_source(self, source: str) -> Marker:
        return Marker(self.owner, self.scope, self.cluster, source, self.notes)

    def with_note(self, name: str, parts: list[str]) -> Marker:
        notes = [note for note in self.notes if note[0] != name]
        if parts:
            notes.append((name, ",".join(parts)))
        return replace(self, notes=tuple(sorted(notes)))

    def compact(self) -> Marker:
        """The form for a field of 31 characters."""
        return Marker(_shorten(self.owner, _COMPACT_OWNER), _shorten(self.scope, _COMPACT_SCOPE), self.cluster)


# An entry's marker and its description are read one after the other.
@lru_cache(maxsize=8)
def split_marker(text: str) -> tuple[Marker | None, str]:
    """The marker in a text, wherever a person may have moved it, and the text without it."""
    found = _MARKER.search(text)
    if not found:
        return None, text
    source, notes = "", []
    for word in found[4].split():
        name, equals, value = word.partition("=")
        if equals:
            notes.append((name, value))
        elif not source:
            source = word
    rest = f"{text[: found.start()].strip()} {text[found.end() :].strip()}".strip()
    return Marker(found[1], found[2], found[3] or "", source, tuple(notes)), rest


def join_marker(marker: Marker | None, text: str) -> str:
    return f"{marker} {text}".strip() if marker else text


def marker_prefixes(owner: str) -> list[str]:
    """How each marker of this owner starts."""
    return sorted({f"{MAGIC}{name}/" for name in (owner, _shorten(owner, _COMPACT_OWNER))})


def cluster_tag(cluster_id: str) -> str:
    return hashlib.sha256(cluster_id.encode()).hexdigest()[:6]


def digest(*parts: str, length: int = 8) -> str:
    """A short stable name for these parts that tells `a-b`, `c` from `a`, `b-c`."""
    return base64.b32encode(hashlib.sha256("\0".join(parts).encode()).digest()).decode().lower()[:length]


@lru_cache(maxsize=256)
def _shorten(name: str, limit: int) -> str:
    if len(name) <= limit:
        return name
    kept = max(limit - 6, 0)
    return f"{name[:kept]}~{digest(name, length=limit - kept - 1)}"
