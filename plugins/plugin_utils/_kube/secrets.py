# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads the TLS Secrets that objects name, one by one. Nothing of a Secret gets into a message."""

from __future__ import annotations

import base64
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypedDict

from ...module_utils._schema.tree import dig, text
from .kinds import GATEWAY_GROUP, REFERENCE_GRANT, SECRET, Raw
from .pausing import PAUSED_REASON, is_paused_object
from .place import Place
from .reader import Forbidden, Reader

_READERS = 4
_REMEDY = "apply deploy/rbac-secrets.yml in that namespace"


class SecretReference(TypedDict):
    namespace: str
    name: str
    # The kind and namespace of an object that names it from another namespace, as `Gateway/infra`. Else empty.
    borrower: str


class TlsSecret(SecretReference):
    certificate: str
    private_key: str
    # Why there is no pair, and the cause of the skip for that.
    problem: str
    cause: str


def reference_to(namespace: str, name: str, kind: str = "", home: str = "") -> SecretReference:
    return {"namespace": namespace, "name": name, "borrower": f"{kind}/{home}" if home not in ("", namespace) else ""}


def tls_secrets(reader: Reader, references: Iterable[SecretReference]) -> list[TlsSecret]:
    """Their names must be valid, as they go into a URL."""
    with ThreadPoolExecutor(_READERS) as readers:
        return list(readers.map(partial(_read, reader), references))


def _read(reader: Reader, reference: SecretReference) -> TlsSecret:
    def without_pair(cause: str, problem: str) -> TlsSecret:
        return {**reference, "certificate": "", "private_key": "", "problem": problem, "cause": cause}

    namespace, name = reference["namespace"], reference["name"]
    reading = "list ReferenceGrants"
    try:
        grants = reader.objects(REFERENCE_GRANT, namespace) if reference["borrower"] else []
        if reference["borrower"] and not any(_grants(grant, reference) for grant in grants):
            kind, home = reference["borrower"].split("/")
            return without_pair("denied", f"no ReferenceGrant in {namespace} lets a {kind} of {home} use it; add one")
        reading = "get Secrets"
        raw = reader.get(SECRET, namespace, name)
    except Forbidden:
        return without_pair("invalid", f"the account may not {reading} in {namespace}; {_REMEDY}")
    if raw is None:
        return without_pair("pending", "there is no such Secret yet, so any earlier certificate stays")
    if is_paused_object(raw):
        return without_pair("paused", PAUSED_REASON)
    try:
        certificate, key = _field(raw, "tls.crt"), _field(raw, "tls.key")
    except ValueError:
        return without_pair("invalid", "its tls.crt or tls.key is not PEM in base64; correct it")
    if not certificate or not key:
        return without_pair("pending", "it has no tls.crt and tls.key yet, so any earlier certificate stays")
    return {**reference, "certificate": certificate, "private_key": key, "problem": "", "cause": ""}


def _field(secret: Raw, key: str) -> str:
    """A manifest may have it as plain text."""
    return text(secret, f"stringData/{key}") or base64.b64decode(text(secret, f"data/{key}")).decode(errors="replace")


def _grants(grant: Raw, reference: SecretReference) -> bool:
    spec = Place(dig(grant, "spec"))
    senders = (one for one in spec["from"].each() if one["group"].text() == GATEWAY_GROUP)
    targets = (one for one in spec["to"].each() if not one["group"].text() and one["kind"].text() == SECRET.name)
    is_from = any(f"{one['kind'].text()}/{one['namespace'].text()}" == reference["borrower"] for one in senders)
    return is_from and any(one["name"].text() in ("", reference["name"]) for one in targets) and not spec.problems
