# SPDX-License-Identifier: GPL-3.0-or-later
"""Kubernetes' rules for names, and how an object is named in reports."""

from __future__ import annotations

import re

from ...module_utils._schema.tree import dig
from .kinds import ApiKind, Raw

_LABEL = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_DNS_NAME = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")
_NAMESPACE = re.compile(_LABEL)


def is_dns_name(text: str) -> bool:
    return len(text) <= 253 and _DNS_NAME.fullmatch(text) is not None


def is_namespace(text: str) -> bool:
    return len(text) <= 63 and _NAMESPACE.fullmatch(text) is not None


def as_text(value: object) -> str | None:
    """A single value as the string that its author meant. None for a list or a mapping."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, (int, float)):
        return str(value)
    return "" if value is None else None


def identity(kind: ApiKind, raw: Raw) -> tuple[str, str]:
    """Namespace and name."""
    namespace = (as_text(dig(raw, "metadata/namespace")) or "default") if kind.namespaced else ""
    return namespace, as_text(dig(raw, "metadata/name")) or ""


def source_of(kind: ApiKind, namespace: str, name: str) -> str:
    return f"{kind.name}/{namespace}/{name}" if kind.namespaced else f"{kind.name}/{name}"
