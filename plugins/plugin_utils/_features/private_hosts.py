# SPDX-License-Identifier: GPL-3.0-or-later
"""Which objects would be exposed if a path were widened to its whole host."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._pfsense.haproxy.rules import wider_hosts
from ...module_utils._schema.fields import Values
from .paths import WHOLE_HOST
from .rules import Rule

_MOST_NAMED = 20


class PrivateHosts:
    def __init__(self, kept_off: Mapping[str, Mapping[str, list[str]]], unsettled: set[str]) -> None:
        """`kept_off` has, by frontend and host, the objects that serve the host and are not on the frontend."""
        self._kept_off, self._unsettled = kept_off, unsettled
        self._opened: set[tuple[str, str, str]] = set()

    def note_opened(self, frontends: list[str], rules: list[Rule]) -> None:
        """A host that some object opens whole has nothing more to lose."""
        whole = [rule for rule in rules if rule.path == WHOLE_HOST]
        self._opened.update((frontend, rule.host, _listeners(rule)) for frontend in frontends for rule in whole)

    def options(self, frontend: str, rule: Rule) -> Values:
        """The route's options that keep it from being widened."""
        kept_off = self._kept_off[frontend]
        if not kept_off or rule.path == WHOLE_HOST:
            return {}
        sources = [
            source
            for host in rule.alias_of or [rule.host]
            if not self._is_opened(frontend, host, rule)
            for name in (host, *wider_hosts(host))
            for source in kept_off.get(name, ())
        ]
        settled = [source for source in sources if source not in self._unsettled]
        if settled or len(sources) > _MOST_NAMED:
            return {"never_widen": (settled or sources)[:1]}
        # A faulty object may still be on the frontend, which only the firewall knows.
        return {"never_widen": sources, "unless_routed": True} if sources else {}

    def _is_opened(self, frontend: str, host: str, rule: Rule) -> bool:
        return any((frontend, host, listeners) in self._opened for listeners in ("", _listeners(rule)))


def _listeners(rule: Rule) -> str:
    """The one protocol that the rule is limited to, if any. The planner leaves it off the other frontends."""
    protocols = rule.conditions.get("protocols", [])
    return protocols[0] if len(protocols) == 1 else ""
