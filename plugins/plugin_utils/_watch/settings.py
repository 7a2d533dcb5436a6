# SPDX-License-Identifier: GPL-3.0-or-later
"""The event source's options, and what they ask it to watch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._schema.errors import EdgeError, Refusal
from ...module_utils._schema.fields import Field, Table, Values
from ...module_utils._schema.values import BOOL, WORDS, choice, list_of, matching, number
from .._kube.client.watch import Subject
from .._kube.sources.registry import SOURCES
from .._kube.sources.source import Source

ANY_LABEL = "*"
_NAMESPACES = list_of(matching(r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?", "the name of a namespace"))

OPTIONS = Table(
    Field("ruleset", WORDS),
    Field("kubeconfig", WORDS),
    Field("context", WORDS),
    Field("in_cluster", BOOL, default=False),
    Field("sources", list_of(choice(*SOURCES)), default=[name for name in SOURCES if SOURCES[name].on_by_default]),
    Field("namespaces", _NAMESPACES, default=[]),
    Field("declaration_namespaces", _NAMESPACES, default=["kube-system"]),
    Field("labels", list_of(WORDS), default=[ANY_LABEL]),
    Field("settle", number(0, 3600), default=2),
    Field("max_wait", number(1, 3600), default=30),
    Field("resync", number(1, 86400), default=300),
    Field("retry", number(1, 3600), default=5),
    identity=["ruleset"],
)


def read_settings(arguments: Mapping[str, Any]) -> Values:
    """An empty option, as the rulebooks give for a variable that is not set, has its default."""
    try:
        given = OPTIONS.parse({option: value for option, value in arguments.items() if value != ""})
    except Refusal as error:
        raise EdgeError(f"The options of pfkube.edge.cluster_changes are not valid: {error}.") from None
    return {option: given.get(option, field.default) for option, field in OPTIONS.fields.items()}


def subjects(source: Source[Any], settings: Values) -> set[Subject]:
    namespaces = settings["declaration_namespaces"] if source.needs_trust else settings["namespaces"] or [""]
    own = {
        Subject(kind, namespace if kind.namespaced else "", source.label_selector)
        for kind in source.kinds
        for namespace in namespaces
    }
    return own | {Subject(kind) for kind in source.related_kinds}
