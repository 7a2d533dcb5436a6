# SPDX-License-Identifier: GPL-3.0-or-later
"""The types that only variables have."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...module_utils._schema.errors import Refusal
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import NAME, WORDS, Type, choice, list_of, matching, parse_text, shown


def _parse_pattern(value: Any) -> str:
    try:
        return re.compile(parse_text(value)).pattern
    except re.error as error:
        raise Refusal(f"{shown(value)} is not a regular expression ({error}); correct it") from None


def _parse_entries(value: Any) -> list[Values]:
    if not isinstance(value, (list, tuple)) or not all(isinstance(item, Mapping) for item in value):
        raise Refusal("it must be a list of mappings")
    return [dict(item) for item in value]


NAMES = list_of(NAME)
TEXTS = list_of(WORDS)
NAMESPACED = matching(r"[a-z0-9-]+/[a-z0-9.-]+", "namespace/name")
PATTERN = Type({"type": "str"}, _parse_pattern)
ENTRIES = Type({"type": "list", "elements": "dict"}, _parse_entries)
# Taken as it is: spaces at its ends belong to it.
SECRET = Type({"type": "str", "no_log": True}, str)
PATH = matching(r"/[^\0\n]*", "an absolute path")
PROGRAM = matching(r"[\w./+-]+", "a program's name or path, without arguments")
RESOLVER = choice("auto", "unbound", "dnsmasq", "both")
