# SPDX-License-Identifier: GPL-3.0-or-later
"""Traefik's rules that test ClientIP. Without the PROXY protocol, they take every client for the firewall."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import accumulate

from .._kube.sources.record import Record
from .exposed import is_traefik_route, tests_the_client
from .paths import WHOLE_HOST, Path, traefik_path
from .rules import Rule


class ClientRules:
    """Only a namespace's own rules count for it, so that no stranger can close its hosts."""

    def __init__(self, records: Iterable[Record]) -> None:
        # By namespace, host and each path that leads to such a rule, the object that has it.
        self._reached: dict[tuple[str, str, Path], str] = {}
        for route in filter(is_traefik_route, records):
            for match in route["matches"]:
                if match["host"] and tests_the_client(match["conditions"]):
                    for path in _leading_to(traefik_path(match["path"], match["path_type"], match["conditions"])):
                        self._reached.setdefault((route["namespace"], match["host"], path), route["source"])

    def reached_by(self, record: Record, rule: Rule) -> str:
        """An object with such a rule that this one would open to every client, if there is any."""
        if rule.needs_client_address:
            return record["source"]
        return self._reached.get((record["namespace"], rule.host, _fixed(rule.path)), "")


def _fixed(path: Path) -> Path:
    fixed = (path.narrowed() or WHOLE_HOST) if path.type == "Pattern" else path
    return Path(fixed.text.rstrip("/") or "/", "Prefix") if fixed.type == "Prefix" else fixed


def _leading_to(path: Path) -> list[Path]:
    fixed = _fixed(path)
    prefixes = accumulate(f"/{element}" for element in fixed.text.split("/")[1:])
    return [fixed, WHOLE_HOST, *(Path(prefix, "Prefix") for prefix in prefixes)]
