# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the role pfsense_services."""

from __future__ import annotations

from ...module_utils._schema.fields import Field, Table
from ...module_utils._schema.values import (
    WORDS,
    choice,
    list_of,
    matching,
)
from .value_types import ENTRIES, NAMES, TEXTS

_SOURCES = ("declarations", "services")
VARIABLES = Table(
    Field("sources", list_of(choice(*_SOURCES)), default=list(_SOURCES)),
    Field("trusted_namespaces", NAMES, default=["kube-system"]),
    Field("declarations", ENTRIES, default=[]),
    Field("namespaces", NAMES, default=[]),
    Field("label_selector", WORDS, default=""),
    Field("field_selector", WORDS, default=""),
    Field("node_selector", WORDS, default=""),
    Field("addresses", TEXTS, default=[]),
    Field("allowed_addresses", TEXTS, default=[]),
    Field("allowed_ports", list_of(matching(r"\d{1,5}(-\d{1,5})?", "a port or a range such as 5000-5099")), default=[]),
    Field("allowed_certificates", TEXTS, default=[]),
    Field("transparent_interface", WORDS, default=""),
)
