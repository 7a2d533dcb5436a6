# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds secrets among options and config fields, which Ansible's `no_log` cannot know about."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

HIDDEN = "********"

_SECRET_KEY = re.compile(r"(password|passwd|secret|md5sigpass|md5sigkey|md5_key|dynamic_cookie_key|private_key|^prv)$")
# Daemon directives that carry one: `password X`, `stats auth USER:X`, an Authorization header.
_SECRET_IN_TEXT = re.compile(r"(?i)\b((?:password|md5sig key|stats[ \t]+auth|authorization)[ \t]+)(?!\*{8})\S.*")


def secrets_in(node: Any) -> Iterator[str]:
    if isinstance(node, Mapping):
        for key, value in node.items():
            if isinstance(value, (Mapping, list, tuple)):
                yield from secrets_in(value)
            elif value and not isinstance(value, bool) and _SECRET_KEY.search(str(key)):
                yield str(value)
    elif isinstance(node, (list, tuple)):
        for value in node:
            yield from secrets_in(value)


def masked(node: Any) -> Any:
    if isinstance(node, Mapping):
        return {key: HIDDEN if _SECRET_KEY.search(key) else masked(value) for key, value in node.items()}
    if isinstance(node, list):
        return [masked(value) for value in node]
    return _SECRET_IN_TEXT.sub(rf"\1{HIDDEN}", node) if isinstance(node, str) else node


def scrubbed(message: str, *holders: Any) -> str:
    """A daemon's message, which may quote its config, without the secrets that the holders contain."""
    for secret in sorted(set(secrets_in(holders)), key=len, reverse=True):
        message = message.replace(secret, HIDDEN)
    return str(masked(message))
