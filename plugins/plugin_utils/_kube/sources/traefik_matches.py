# SPDX-License-Identifier: GPL-3.0-or-later
"""The host and path that one alternative of a Traefik rule matches."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TypedDict

from ....module_utils._schema.values import shown
from ..place import Place
from .traefik_syntax import BadRule, Test

_LONGEST_VALUE = 1000
_HOSTS, _HOST_PATTERNS = ("Host", "HostHeader", "HostSNI"), ("HostRegexp", "HostSNIRegexp")
_PATH_TYPES = {"Path": "Exact", "PathPrefix": "PathPrefix", "PathRegexp": "RegularExpression"}
_HOST_CALL = re.compile(r"host(?:header|sni)?\s*\(([^()]*)", re.IGNORECASE)
_LABEL = re.compile(r"[a-z0-9-]+")
_ANY_PATH = Test("PathPrefix", "/", negated=False)


class Match(TypedDict):
    # Empty for any host.
    host: str
    path: str
    path_type: str
    # The matchers that narrow it further, such as Header or !PathPrefix.
    conditions: list[str]


class Unread(TypedDict):
    """A rule, or a part of one, that gives no match."""

    reason: str
    # Otherwise it is a sound rule that only Traefik can follow.
    faulty: bool
    # What it may serve all the same.
    hosts: list[str]
    conditions: list[str]


def require_sound(test: Test) -> None:
    if test.matcher.startswith(("Host", "Path")) and len(test.value) > _LONGEST_VALUE:
        raise BadRule(f"gives {test.matcher} a value of more than {_LONGEST_VALUE:,} characters")
    if test.matcher.startswith("Host") and not test.value.isascii():
        raise BadRule(f"has the host {shown(test.value)}, which Traefik takes only in its xn-- form")
    if test.matcher in ("Path", "PathPrefix") and not test.value.startswith("/"):
        raise BadRule(f"has the path {shown(test.value)}, which does not start with /")


def match_of(tests: Sequence[Test]) -> Match | Unread | None:
    """None if no request can pass all the tests."""
    host, excepted = _host([test for test in tests if test.matcher in _HOSTS])
    path = _path([test for test in tests if test.matcher in _PATH_TYPES])
    if host is None or path is None:
        return None
    others = [test for test in tests if test.matcher not in (*_HOSTS, *_PATH_TYPES)]
    conditions = sorted({"!" * test.negated + test.matcher for test in (*others, *path[1:])})
    patterns = [test for test in others if test.matcher in _HOST_PATTERNS]
    hosts = [host]
    if patterns:
        reason = f"has {patterns[0].matcher}({shown(patterns[0].value)}), which only Traefik can match; name the hosts"
        hosts = hosts if host else [_fixed_end(test.value) for test in patterns if not test.negated]
    elif excepted:
        reason = f"takes {host or 'every host'} except {shown(excepted)}, which only Traefik can match; name the hosts"
    elif host and not _is_host(host):
        reason = f"has {shown(host)}, which is not a host name"
    else:
        return {"host": host, "path": path[0].value, "path_type": _type_of(path[0]), "conditions": conditions}
    return {"reason": reason, "faulty": False, "hosts": list(filter(_is_host, hosts)), "conditions": conditions}


def mentioned_hosts(rule: str) -> list[str]:
    """What looks like a host in a rule that cannot be parsed."""
    words = (word for values in _HOST_CALL.findall(rule) for word in re.findall(r"[\w*.-]+", values))
    return [host for host in dict.fromkeys(word.lower().removesuffix(".") for word in words) if _is_host(host)]


def _is_host(text: str) -> bool:
    return bool(Place(text).host(wildcard=True))


def _host(tests: Sequence[Test]) -> tuple[str | None, str]:
    """The narrowest host, or None if there is none. And one that is taken out of it."""
    named = [("" if test.value == "*" else test.value.lower().removesuffix(".") or ".", test.negated) for test in tests]
    host = ""
    for name in (name for name, negated in named if not negated):
        if _covers(host, name):
            host = name
        elif not _covers(name, host):
            return None, ""
    unwanted = [name for name, negated in named if negated]
    if any(_covers(name, host) for name in unwanted):
        return None, ""
    return host, next((name for name in unwanted if _covers(host, name)), "")


def _covers(wide: str, narrow: str) -> bool:
    """A wildcard covers one label."""
    return wide in ("", narrow, f"*.{narrow.partition('.')[2]}")


def _path(tests: Sequence[Test]) -> list[Test] | None:
    """The test that says most about the path, then those that may narrow it. None if no path passes all."""
    wanted = [test for test in tests if not test.negated]
    literal = [test for test in wanted if _is_literal(test)]
    best = max(literal, key=lambda test: (test.matcher == "Path", len(test.value)), default=_ANY_PATH)
    if not all(_includes(test, best) for test in literal):
        return None
    unwanted = [test for test in tests if test.negated]
    if any(_is_literal(test) and _includes(test, best) for test in unwanted):
        return None
    patterns = [test for test in wanted if not _is_literal(test)]
    exceptions = [test for test in unwanted if not _is_literal(test) or _includes(best, test)]
    return [*([] if patterns and best == _ANY_PATH else [best]), *patterns, *exceptions]


def _is_literal(test: Test) -> bool:
    return _type_of(test) in ("Exact", "PathPrefix")


def _type_of(test: Test) -> str:
    """Version 2 reads /users/{id} as a template."""
    return "Template" if test.matcher != "PathRegexp" and "{" in test.value else _PATH_TYPES[test.matcher]


def _includes(wide: Test, narrow: Test) -> bool:
    if wide.matcher == "PathPrefix":
        return narrow.value.startswith(wide.value)
    return (narrow.matcher, narrow.value) == ("Path", wide.value)


@lru_cache(maxsize=1024)
def _fixed_end(pattern: str) -> str:
    """The name that an expression spells out, or a wildcard for the domain that it ends in."""
    labels = pattern.lower().removeprefix("(?i)").removeprefix("^").removesuffix("$").replace("\\.", ".").split(".")
    fixed: list[str] = []
    while labels and _LABEL.fullmatch(labels[-1]):
        fixed.insert(0, labels.pop())
    return ".".join(["*", *fixed] if labels else fixed) if len(fixed) > 1 else ""
