# SPDX-License-Identifier: GPL-3.0-or-later
"""Label and field selectors, with the API server's grammar and meaning."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.tree import dig
from ...module_utils._schema.values import shown
from .kinds import ApiKind, Raw
from .names import as_text, identity, is_dns_name

_WORD = r"[^\s,()=!<>]"
_LABEL_TERM = re.compile(
    rf"""\s*(?:
        !\s*(?P<absent>{_WORD}+)
      | (?P<key>{_WORD}+)
        (?: \s*(?P<sign>==|!=|=|<|>)\s*(?P<value>{_WORD}*)
          | \s+(?P<word>in|notin)\s*\((?P<values>[^()]*)\)
        )?
    )\s*(?P<end>,|\Z)""",
    re.VERBOSE,
)
_LABEL_VALUE = re.compile(r"(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?")
_INTEGER = re.compile(r"[0-9]{1,18}")
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", ">": "Gt", "<": "Lt", None: "Exists"}
_FIELD_TERMS = re.compile(r"(?:\\.?|[^,\\])+")
_FIELD_TERM = re.compile(r"(.*?)(!=|==|=)(.*)", re.DOTALL)
_FIELD_VALUE = re.compile(r"(?:\\[\\,=]|[^\\,=])*")


@dataclass(frozen=True)
class Selection:
    """Which objects to read. No namespaces means all; kinds outside namespaces ignore them."""

    namespaces: tuple[str, ...] = ()
    label_selector: str = ""
    field_selector: str = ""


@dataclass(frozen=True)
class LabelTerm:
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        if self.operator == "Exists":
            return value is not None
        if self.operator == "DoesNotExist":
            return value is None
        if self.operator == "In":
            return value in self.values
        if self.operator == "NotIn":
            return value not in self.values
        if value is None or not _INTEGER.fullmatch(value):
            return False
        return int(value) > int(self.values[0]) if self.operator == "Gt" else int(value) < int(self.values[0])


@dataclass(frozen=True)
class FieldTerm:
    path: str
    default: str
    equal: bool
    value: str

    def matches(self, kind: ApiKind, raw: Raw) -> bool:
        if self.path == "metadata.namespace":
            actual = identity(kind, raw)[0]
        else:
            actual = as_text(dig(raw, self.path.replace(".", "/"))) or self.default
        return actual == self.value if self.equal else actual != self.value


def all_match(terms: Iterable[LabelTerm], labels: Mapping[str, str]) -> bool:
    return all(term.matches(labels) for term in terms)


def parse_labels(selector: str) -> list[LabelTerm]:
    terms: list[LabelTerm] = []
    position, more = 0, bool(selector.strip())
    while more:
        match = _LABEL_TERM.match(selector, position)
        term = _label_term(match) if match else None
        if not match or not term:
            raise EdgeError(
                f"The label selector {shown(selector)} is not valid from character {position + 1} on.",
                "Write it as for kubectl, for example 'tier=edge,env in (prod,test),!legacy'.",
            )
        terms.append(term)
        position, more = match.end(), bool(match["end"])
    return terms


def _label_term(match: re.Match[str]) -> LabelTerm | None:
    key = match["absent"] or match["key"]
    operator = "DoesNotExist" if match["absent"] else _OPERATORS[match["sign"] or match["word"]]
    values = tuple(value.strip() for value in (match["value"] or match["values"] or "").split(","))
    prefix, slash, name = key.rpartition("/")
    valid_key = name and _LABEL_VALUE.fullmatch(name) and (not slash or is_dns_name(prefix))
    pattern = _INTEGER if operator in ("Gt", "Lt") else _LABEL_VALUE
    return LabelTerm(key, operator, values) if valid_key and all(map(pattern.fullmatch, values)) else None


def parse_fields(selector: str, kind: ApiKind) -> list[FieldTerm]:
    supported = {"metadata.name": "", **({"metadata.namespace": ""} if kind.namespaced else {}), **dict(kind.fields)}
    terms = []
    for text in _FIELD_TERMS.findall(selector):
        match = _FIELD_TERM.fullmatch(text)
        if not match or not _FIELD_VALUE.fullmatch(match[3]):
            raise EdgeError(
                f"The field selector {shown(selector)} is not valid at {shown(text)}.",
                "Write field=value or field!=value, with commas between terms.",
            )
        path, sign, value = match.groups()
        if path not in supported:
            raise EdgeError(
                f"A field selector for {kind.plural} cannot use the field {shown(path)}.",
                f"Kubernetes supports {', '.join(supported)}, with no spaces around them.",
            )
        terms.append(FieldTerm(path, supported[path], sign != "!=", re.sub(r"\\(.)", r"\1", value)))
    return terms
