# SPDX-License-Identifier: GPL-3.0-or-later
"""What the role pfsense_dns asks of a name that only the firewall's config can decide."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..._schema.draft import Draft
from ..._schema.errors import EdgeError, Refusal
from ..._schema.fields import Table, Values, suggest
from ..haproxy.routes import HAPROXY_ROUTES
from ..haproxy.service import Layout, is_shared

POLICY = "policy"
_ACME_PATH = "/.well-known/acme-challenge"


@dataclass(frozen=True)
class Policy:
    owner: str
    domains: frozenset[str]
    # The items of pfsense_dns_frontends, and the frontends that the proxy's role may have yet to create.
    frontends: Sequence[Values] = ()
    coming: frozenset[str] = frozenset()
    # Whether the cluster asks for a route for this name.
    proxied: bool = False
    # For a proxied name with no address of its own: the refusal that holds if it gets no route.
    otherwise: tuple[type[Refusal], str] | None = None


class OptionsWithPolicy(Table):
    """Lets a Policy through beside the options. It is no option, as no playbook can make one."""

    def parse(self, given: Any) -> Values:
        if not isinstance(given, dict) or not isinstance(given.get(POLICY), Policy):
            return super().parse(given)
        return {**super().parse({key: given[key] for key in given if key != POLICY}), POLICY: given[POLICY]}


class Routed:
    """The frontends on which an owner's hosts are routed, once this run's routes are planned."""

    def __init__(self, draft: Draft, policy: Policy) -> None:
        layout = Layout(draft)
        parents = {name for name, tree in layout.frontends.items() if not is_shared(tree)} | policy.coming
        for chosen in policy.frontends:
            if chosen["frontend"] not in parents:
                raise EdgeError(
                    f"pfsense_dns_frontends: HAProxy has no primary frontend {chosen['frontend']} "
                    f"({suggest(chosen['frontend'], parents)}). Nothing was changed."
                )
        self._frontends = policy.frontends
        self._places = {
            (HAPROXY_ROUTES.label_of(route.values), route.values["frontend"])
            for route in HAPROXY_ROUTES.storage.load(draft)
            if route.marker
            and route.marker.is_of(policy.owner)
            and route.values.get("backend") in layout.backends
            and not route.values["path"].startswith(_ACME_PATH)
        }

    def answer(self, name: str) -> Values:
        """The addresses or `same_as` of the first frontend that routes the name; empty if none does."""
        first = next((chosen for chosen in self._frontends if (name, chosen["frontend"]) in self._places), {})
        return {option: value for option, value in first.items() if option != "frontend"}
