# SPDX-License-Identifier: GPL-3.0-or-later
"""What to tell the owner of each object: what is published, what is not, and nothing of other tenants."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from ...module_utils._model.kind import Entry, Kind, namespace_of
from ...module_utils._model.request import Plan, Skip
from ...module_utils._pfsense.catalog import CATALOG
from ...module_utils._schema.values import first_few
from .._kube.kinds import SECRET, Raw
from .._kube.place import Place

# The API server takes no longer note.
_MAX_LENGTH = 1024
_NAMED = 8
# The gravest first. Any other cause is what somebody has asked for.
_WARNING_CAUSES = ("invalid", "conflict", "denied", "waiting", "in use", "held", "pending")
_HOLDER = re.compile(r"owner ([\w.~-]+), scope [\w.~-]+(?: \([^()\s]+\))?")
_OBJECT = re.compile(r"\b[A-Z][A-Za-z]+/([a-z0-9-]+)/[a-z0-9.-]*[a-z0-9]")
_WORD = re.compile(r"[\w*](?:[\w.*/-]*\w)?")
_HOST = re.compile(r"(?:[\w*-]+\.)+[a-z][\w-]*")


class Notice(NamedTuple):
    """The type, reason and message of an Event."""

    type: str
    reason: str
    message: str


WITHDRAWN = Notice("Normal", "Withdrawn", "Nothing is published for it any more.")


def notices(plan: Plan, owner: str, scopes: list[str], objects: Mapping[str, Raw]) -> dict[str, Notice]:
    """For each of these objects that has an entry or a skip."""
    published: dict[str, list[str]] = {}
    # By name, the owner and namespace of each entry that an object has caused.
    tenants: dict[str, tuple[str, str]] = {}
    for kind, entry in _entries(plan):
        if entry.marker and entry.source:
            is_own = entry.marker.is_of(owner)
            tenants[entry.key] = owner if is_own else "", namespace_of(entry.source)
            if is_own and entry.marker.scope in scopes:
                text = f"{kind.noun} {kind.label_of(entry.values)} ({kind.brief(entry.values)})"
                published.setdefault(entry.source, []).append(text)
    skips: dict[str, list[Skip]] = {}
    for skip in plan.skipped:
        skips.setdefault(skip.source, []).append(skip)
    if any(source.startswith(f"{SECRET.name}/") for source in (*skips, *published)):
        for source, raw in objects.items():
            for secret in set(_secrets_named_by(raw)):
                skips.setdefault(source, []).extend(_concerning(source, raw, secret, skips.get(secret, [])))
                if namespace_of(secret) == namespace_of(source):
                    published.setdefault(source, []).extend(published.get(secret, ()))
    return {
        source: _notice(published.get(source, []), skips.get(source, []), _Censor(source, raw, owner, tenants))
        for source, raw in objects.items()
        if published.get(source) or skips.get(source)
    }


def _entries(plan: Plan) -> Iterator[tuple[Kind, Entry]]:
    for kind in CATALOG.kinds.values():
        if kind.service.name in plan.services:
            yield from ((kind, entry) for entry in kind.storage.load(plan.draft))


def _concerning(source: str, raw: Raw, secret: str, skips: list[Skip]) -> list[Skip]:
    """Those of a Secret's skips that are this object's business. One that is denied learns nothing else."""
    borrower = source.rpartition("/")[0]
    if denied := [skip for skip in skips if (skip.cause, skip.name) == ("denied", borrower)]:
        return [replace(skip, name="") for skip in denied]
    written = json.dumps(raw) if skips else ""
    return [
        skip if skip.name in written else replace(skip, name="")
        for skip in skips
        if skip.cause != "denied" and (namespace_of(secret) == namespace_of(source) or skip.name in written)
    ]


def _secrets_named_by(raw: Raw) -> Iterator[str]:
    """As an Ingress, a Traefik route and a Gateway name them."""
    root = Place(raw)
    home, tls = root["metadata"]["namespace"].text(), root["spec"]["tls"]
    yield from (f"{SECRET.name}/{home}/{one['secretName'].text()}" for one in (tls, *tls.each()))
    for listener in root["spec"]["listeners"].each():
        for one in listener["tls"]["certificateRefs"].each():
            yield f"{SECRET.name}/{one['namespace'].text() or home}/{one['name'].text()}"


class _Censor:
    """Takes what is another tenant's out of a reason."""

    def __init__(self, source: str, raw: Raw, owner: str, tenants: Mapping[str, tuple[str, str]]) -> None:
        self.source, self._raw, self._tenants = source, raw, tenants
        self._owner, self._namespace = owner, namespace_of(source)

    def reason(self, skip: Skip) -> str:
        said = _HOLDER.sub(lambda found: found[0] if found[1] == self._owner else "another cluster", skip.reason)
        said = _OBJECT.sub(lambda found: found[0] if self.is_own(found[0]) else "another namespace's object", said)
        if skip.cause not in ("conflict", "in use") and skip.source == self.source:
            return said
        written = {*_WORD.findall(json.dumps(self._raw).lower()), skip.name, "tls.crt", "tls.key"}
        return _WORD.sub(lambda found: "[hidden]" if self._is_foreign(found[0], written) else found[0], said)

    def is_own(self, source: str) -> bool:
        return namespace_of(source) == self._namespace

    def _is_foreign(self, word: str, written: set[str]) -> bool:
        if word in written or self._tenants.get(word) == (self._owner, self._namespace):
            return False
        # An entry may be called by an address, or by a plain word of the sentence.
        return bool(_HOST.fullmatch(word) or (word in self._tenants and re.search("[-_]", word)))


def _notice(published: list[str], skips: list[Skip], censor: _Censor) -> Notice:
    causes = {skip.cause for skip in skips}
    grave = [cause for cause in _WARNING_CAUSES if cause in causes]
    lines = []
    for skip in sorted(skips, key=lambda skip: skip.cause not in grave):
        is_about_secret = skip.source != censor.source
        secret = (skip.source if censor.is_own(skip.source) else "its Secret") if is_about_secret else ""
        lines.append(": ".join(filter(None, [secret, skip.name, skip.cause, censor.reason(skip)])) + ".")
    if published:
        lines.append(f"Published: {first_few(published, _NAMED)}.")
    message = " ".join(dict.fromkeys(lines))
    message = message if len(message) <= _MAX_LENGTH else f"{message[: _MAX_LENGTH - 3]}..."
    reason = grave[0] if grave else "paused" if "paused" in causes else "published" if published else "ignored"
    return Notice("Warning" if grave else "Normal", reason.title().replace(" ", ""), message)
