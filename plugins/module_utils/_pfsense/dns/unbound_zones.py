# SPDX-License-Identifier: GPL-3.0-or-later
"""Unbound's custom options: our block of wildcard zones, and what the operator has written around it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ..._model.kind import Entry
from ..._model.marker import Marker, join_marker, split_marker
from ..._schema.fields import Values
from ..._schema.values import ADDRESSES
from .reserved import DISCOVERY_LABELS, lineage

_BEGIN, _END = "# BEGIN pfkube1 wildcards: managed by pfkube.edge", "# END pfkube1 wildcards"
# The line break before the block is part of it, so removing the block gives back the earlier text exactly.
_BLOCK = re.compile(rf"(\n?){re.escape(_BEGIN)}(.*?){re.escape(_END)}", re.DOTALL)
_WILDCARD = re.compile(r'^# (.*)\nlocal-zone: "(\S+)\." redirect\n((?:local-data: .*\n)*)', re.MULTILINE)
_VIEW = re.compile(r"^\s*view:.*?(?=^\s*server:|\Z)", re.DOTALL | re.MULTILINE)
_ZONE = re.compile(r"""local-zone:\s*["']?([^\s"']+)["']?\s+["']?(\w+)""")
_DATA = re.compile(r"""local-data:\s*["']\s*([^\s"']+)""")
_VIEW_NAME = re.compile(r"""\bname:\s*["']?([^\s"']+)""")
_VIEW_USE = re.compile(r"""(?:access-control|interface)-view:\s*\S+\s+["']?([^\s"']+)""")
_ACME_LABEL = "_acme-challenge"
_MAX_NAME = 253


@dataclass(frozen=True)
class CustomOptions:
    text: str

    def wildcards(self) -> list[Entry]:
        block = _BLOCK.search(self.text)
        entries = []
        for comment, zone, data in _WILDCARD.findall(block[2].replace("\r", "") if block else ""):
            marker, description = split_marker(comment)
            addresses = ADDRESSES.decode(",".join(re.findall(r'(\S+)"$', data, re.MULTILINE)))
            entries.append(wildcard({"name": f"*.{zone}", "addresses": addresses, "description": description}, marker))
        return entries

    def directives(self) -> str:
        """Without comments, and without views, whose names are apart from all others."""
        return _VIEW.sub("", re.sub(r"#.*", "", self.text))

    def closed_views(self) -> list[str]:
        """Views in use whose clients get no host override: those with data of their own and no `view-first`."""
        text = re.sub(r"#.*", "", self.text)
        used = set(_VIEW_USE.findall(text))
        views = [view for run in _VIEW.findall(text) for view in re.split(r"(?m)^\s*view:", run)]
        return [
            name[1]
            for view in views
            if (name := _VIEW_NAME.search(view))
            # An included file may be what gives the view its clients.
            and (name[1] in used or "include:" in self.directives())
            and re.search(r"local-(zone|data|data-ptr):|include:", view)
            and not re.search(r"""view-first:\s*["']?yes""", view)
        ]

    def operators_part(self) -> CustomOptions:
        return CustomOptions(_BLOCK.sub("", self.text))

    def zones(self) -> dict[str, str]:
        return {zone.lower().strip("."): kind for zone, kind in _ZONE.findall(self.directives())}

    def names(self) -> set[str]:
        return {name.lower().strip(".") for name in _DATA.findall(self.directives())}

    def with_wildcards(self, wildcards: list[Entry], hosts: Iterable[str]) -> str:
        """The text with its block holding these wildcards, and a zone for each name below one."""
        theirs = self.operators_part()
        if not wildcards:
            return theirs.text
        lines = [_BEGIN, "server:"]
        for entry in wildcards:
            zone = entry.key.removeprefix("*.")
            lines.append(f"# {join_marker(entry.marker, entry.values.get('description', ''))}")
            lines.append(f'local-zone: "{zone}." redirect')
            for address in entry.values.get("addresses", []):
                lines.append(f'local-data: "{zone}. {"AAAA" if ":" in address else "A"} {address}"')
        # Unbound refuses to start with data below a redirect zone, unless that name has a zone of its own.
        apexes = {entry.key.removeprefix("*.") for entry in wildcards}
        names = {*hosts, *theirs.names(), *self._passed_on(wildcards)} - apexes - set(theirs.zones())
        lines += [f'local-zone: "{name}." transparent' for name in sorted(names) if apexes.intersection(lineage(name))]
        block = "\n".join([*lines, _END])
        if _BLOCK.search(self.text):
            return _BLOCK.sub(lambda found: found[1] + block, self.text, count=1)
        return f"{self.text}\n{block}" if self.text else block

    def _passed_on(self, wildcards: list[Entry]) -> list[str]:
        """Names that their wildcard leaves to upstream. A saved wildcard gains none, as that takes a reload."""
        zones = self.zones()
        return [
            name
            for entry in wildcards
            for name in exceptions(entry)
            if name in zones or entry.key.removeprefix("*.") not in zones
        ]


def exceptions(entry: Entry) -> list[str]:
    """The names that a wildcard should not answer for."""
    labels = (_ACME_LABEL, *(DISCOVERY_LABELS if entry.source else ()))
    return [name for name in (label + entry.key.removeprefix("*") for label in labels) if len(name) <= _MAX_NAME]


def wildcard(values: Values, marker: Marker | None) -> Entry:
    return Entry(values["name"], {option: value for option, value in values.items() if value}, marker)
