# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables that the roles pfsense_dns and pfsense_ingress both have."""

from __future__ import annotations

from ...module_utils._schema.fields import Field
from ...module_utils._schema.values import (
    BOOL,
    WORDS,
    choice,
    list_of,
)
from .value_types import NAMES, PATTERN, TEXTS


def selection_fields(*sources: str) -> list[Field]:
    """The variables by which a feature chooses its objects."""
    return [
        Field("sources", list_of(choice(*sources)), default=list(sources)),
        Field("default_enabled", BOOL, default=True),
        Field("namespaces", NAMES, default=[]),
        Field("classes", TEXTS, default=[]),
        Field("label_selector", WORDS, default=""),
        Field("field_selector", WORDS, default=""),
        Field("allowed_hosts", PATTERN, default=""),
    ]
