# SPDX-License-Identifier: GPL-3.0-or-later
"""Parses a Traefik rule, in the syntax of version 2 or 3, into alternatives. It is an expression of the language Go."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ....module_utils._schema.values import shown

MAX_DEPTH = 50
# `(a || b) && (c || d)` has four alternatives of two tests each, so a short rule can stand for millions.
MAX_TESTS = 20_000
# By name, how many values each matcher takes. None is one or more.
HTTP_MATCHERS: dict[str, int | None] = {
    **dict.fromkeys(("Host", "HostHeader", "HostRegexp", "Path", "PathPrefix", "ClientIP", "Method")),
    **dict.fromkeys(("Headers", "HeadersRegexp", "Query", "QueryRegexp")),
    "PathRegexp": 1,
    "Header": 2,
    "HeaderRegexp": 2,
}
TCP_MATCHERS: dict[str, int | None] = dict.fromkeys(("HostSNI", "HostSNIRegexp", "ClientIP", "ALPN"))

_TOKEN = re.compile(
    r"""(?P<space>[ \t\r\n]+|//[^\n]*|/\*.*?\*/)
      | (?P<name>[A-Za-z_]\w*)
      | (?P<value>`[^`]*`|"(?:[^"\\\n]|\\[^\n])*")
      | (?P<sign>&&|\|\||[!(),])""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|([0-3][0-7]{2})|(.))")
_ESCAPED = dict(zip('abfnrtv\\"', '\a\b\f\n\r\t\v\\"', strict=True))


class BadRule(Exception):
    """Its text says what is wrong, and follows the rule's name in a sentence."""


class Test(NamedTuple):
    """One matcher with one of its values. Of a matcher whose values belong together, the first stands for all."""

    matcher: str
    value: str
    negated: bool


# A request matches if it passes all tests of any one.
Alternatives = list[tuple[Test, ...]]


class _Token(NamedTuple):
    # A sign is its own kind.
    kind: str
    text: str
    position: int


class RuleParser:
    """For the rules of one object, which share the limit on work."""

    def __init__(self, matchers: Mapping[str, int | None]) -> None:
        self._matchers = matchers
        self._names = {spelt: name for name in matchers for spelt in (name, name.lower(), name.upper(), name.title())}
        self._tests_left = MAX_TESTS
        self._tokens: Iterator[_Token] = iter(())
        self._next = _Token("end", "", 0)

    def parse(self, rule: str) -> Alternatives:
        self._tokens = _tokens(rule)
        self._next = next(self._tokens)
        found = self._either(negated=False, depth=0)
        self._expect("end", "&&, || or its end")
        return found

    def _take(self, kind: str) -> _Token | None:
        token = self._next
        if token.kind != kind:
            return None
        self._next = next(self._tokens, token)
        return token

    def _expect(self, kind: str, called: str) -> _Token:
        if token := self._take(kind):
            return token
        if self._next.kind == "end":
            raise BadRule(f"ends where it needs {called}")
        raise BadRule(f"has {shown(self._next.text)} at character {self._next.position}, where it needs {called}")

    def _either(self, negated: bool, depth: int) -> Alternatives:
        """A negation is handed down to the matchers, and on its way swaps "any" and "all"."""
        parts = [self._both(negated, depth)]
        while self._take("||"):
            parts.append(self._both(negated, depth))
        return self._all(parts) if negated else _any(parts)

    def _both(self, negated: bool, depth: int) -> Alternatives:
        parts = [self._operand(negated, depth)]
        while self._take("&&"):
            parts.append(self._operand(negated, depth))
        return _any(parts) if negated else self._all(parts)

    def _operand(self, negated: bool, depth: int) -> Alternatives:
        while self._take("!"):
            negated = not negated
        if not self._take("("):
            return self._call(negated)
        if depth == MAX_DEPTH:
            raise BadRule(f"has brackets more than {MAX_DEPTH} deep")
        found = self._either(negated, depth + 1)
        self._expect(")", "&&, || or ')'")
        return found

    def _call(self, negated: bool) -> Alternatives:
        written = self._expect("name", "a matcher").text
        matcher = self._names.get(written)
        if not matcher:
            raise BadRule(f"has the matcher {shown(written)}, which is not one of {', '.join(sorted(self._matchers))}")
        self._expect("(", "'('")
        values = [self._value()]
        while self._take(",") and self._next.kind != ")":
            values.append(self._value())
        self._expect(")", "',' or ')'")
        if (count := self._matchers[matcher]) not in (None, len(values)):
            raise BadRule(f"gives {matcher} {len(values)} values, and it takes {count}")
        parts: list[Alternatives] = [[(Test(matcher, value, negated),)] for value in values]
        if not matcher.startswith(("Host", "Path")):
            return parts[0]
        return self._all(parts) if negated else _any(parts)

    def _value(self) -> str:
        text = self._expect("value", "a value in backticks or double quotes").text
        value = text[1:-1].replace("\r", "") if text.startswith("`") else _ESCAPE.sub(_unescaped, text[1:-1])
        if not value:
            raise BadRule("has an empty value")
        return value

    def _all(self, parts: list[Alternatives]) -> Alternatives:
        if len(parts) == 1:
            return parts[0]
        tests = sum(max(map(len, part)) for part in parts)
        for part in parts:
            tests *= len(part)
            if tests > self._tests_left:
                raise BadRule(f"takes the object past {MAX_TESTS:,} tests, once its brackets are multiplied out")
        self._tests_left -= tests
        return [tuple(itertools.chain(*chosen)) for chosen in itertools.product(*parts)]


def _any(parts: list[Alternatives]) -> Alternatives:
    return [tests for part in parts for tests in part]


def _tokens(rule: str) -> Iterator[_Token]:
    position, can_end, has_ended = 0, False, False
    while position < len(rule):
        match = _TOKEN.match(rule, position)
        if not match:
            hint = "; values go in a pair of backticks or double quotes" if rule[position] in "'`\"" else ""
            raise BadRule(f"has a stray {shown(rule[position])} at character {position + 1}{hint}")
        if match["space"]:
            # In Go, a line break ends an expression wherever one could end.
            has_ended = has_ended or (can_end and "\n" in match["space"])
        elif has_ended:
            raise BadRule(f"has a line break before character {position + 1}; break a line only after &&, || or ','")
        else:
            kind = match["sign"] or str(match.lastgroup)
            can_end = kind in ("name", "value", ")")
            yield _Token(kind, match[0], position + 1)
        position = match.end()
    yield _Token("end", "", position + 1)


def _unescaped(match: re.Match[str]) -> str:
    byte, point, octal, letter = match.groups()
    if letter is None:
        return chr(int(octal, 8) if octal else int(byte or point, 16))
    if letter not in _ESCAPED:
        raise BadRule(f"has the unknown escape {shown(match[0])} in double quotes; use backticks")
    return _ESCAPED[letter]
