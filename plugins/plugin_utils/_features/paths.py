# SPDX-License-Identifier: GPL-3.0-or-later
"""What the proxy can make of an object's paths. Some only the cluster's controller can match."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from ...module_utils._pfsense.haproxy.routes import PATH_PATTERN, is_challenge
from ...module_utils._pfsense.haproxy.rules import CHALLENGES

_REGEX_SIGN = re.compile(r"[*+?()\[\]{}|^$\\]")
_FIXED_START = re.compile(r"(?:[A-Za-z0-9_~!&,;=:@%/-]|\\[./-]|\.(?![*+?{]))*")
_ANYTHING = r"(\*|\.[*+]|\(\.[*+]\))\$?"
_EVERYTHING = re.compile(rf"(/\??)?({_ANYTHING})?")
# What may follow a fixed start without being more of its last element.
_AFTER_AN_ELEMENT = re.compile(rf"\(/.*|\(\$\|/.*|{_ANYTHING}|")


class Path(NamedTuple):
    text: str
    # Exact, Prefix, or Pattern: the controller decides what it matches.
    type: str

    def narrowed(self) -> Path | None:
        """For a pattern, the whole elements that it starts with. None if that would be the whole host."""
        text = self.text.removeprefix("^").removeprefix("/~")
        fixed = _FIXED_START.match(text)
        start, rest = (fixed[0].replace("\\", ""), text[fixed.end() :]) if fixed else ("", text)
        if rest == "$":
            path = Path(start, "Exact")
        elif _AFTER_AN_ELEMENT.fullmatch(rest):
            path = Path(start.rstrip("/"), "Prefix")
        else:
            path = Path(start.rpartition("/")[0], "Prefix")
        return path if re.fullmatch(PATH_PATTERN, path.text) and path != WHOLE_HOST else None


WHOLE_HOST = Path("/", "Prefix")


@lru_cache(maxsize=4096)
def ingress_path(text: str, path_type: str, regexes: bool) -> Path:
    """With `regexes`, the controller reads a path of any type as a regular expression."""
    if path_type in ("Exact", "Prefix") and not (regexes and _REGEX_SIGN.search(text)):
        return _literal(text, path_type)
    return _pattern(text)


def route_path(text: str, match_type: str) -> Path:
    if match_type in ("Exact", "PathPrefix") and re.fullmatch(PATH_PATTERN, text):
        return _literal(text, match_type.removeprefix("Path"))
    return _pattern(text)


def traefik_path(text: str, match_type: str, conditions: list[str]) -> Path:
    """A host under a condition, such as a header, is not a host that its owner has opened whole."""
    path = route_path(text, match_type)
    return Path("", "Pattern") if conditions and path == WHOLE_HOST else path


def _literal(text: str, path_type: str) -> Path:
    is_token = re.fullmatch(rf"{re.escape(CHALLENGES)}[\w-]+", text, re.ASCII)
    return Path(text, "Exact" if is_token else path_type)


def _pattern(text: str) -> Path:
    if _EVERYTHING.fullmatch(text.removeprefix("^")):
        return WHOLE_HOST
    pattern = Path(text, "Pattern")
    start = pattern.narrowed()
    if not start or not is_challenge(start.text):
        return pattern
    return _literal(start.text, "Prefix") if start.text == text else start
