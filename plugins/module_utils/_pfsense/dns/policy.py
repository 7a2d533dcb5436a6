# SPDX-License-Identifier: GPL-3.0-or-later
"""What the role pfsense_dns asks of a name that only the firewall's config can decide."""

from __future__ import annotations

from ..._schema.draft import Draft
from ..._schema.errors import Aborted, Pending, Refusal, Unneeded
from ..._schema.fields import Field, Table, Values, suggest
from ..._schema.values import ADDRESSES, BOOL, HOST, MAPPING, WORDS, Type, choice, list_of
from ..haproxy.routes import HAPROXY_ROUTES
from ..haproxy.service import Layout, is_shared

POLICY, FOLLOW = "policy", "follow"
# Set by the validator: the saved name points to a frontend on which it no longer has a route.
LOST_ROUTE = "lost_route"
_ACME_PATH = "/.well-known/acme-challenge"
_REFUSALS = {refusal.cause: refusal for refusal in (Refusal, Pending, Unneeded)}
_OTHERWISE = Table(Field("cause", choice(*_REFUSALS)), Field("reason", Type({}, str)), identity=["cause", "reason"])
_FOLLOW = Table(
    Field("names", list_of(HOST)),
    # What counts if none of them is known.
    Field("status_addresses", ADDRESSES),
    Field("status_names", list_of(HOST)),
    # With pfsense_dns_resolve_hostnames: by name, the addresses that the controller found.
    Field("resolved", MAPPING),
    # Those of the Gateways that give the names.
    Field("namespaces", list_of(WORDS)),
    identity=["names"],
)
_POLICY = Table(
    Field("owner", WORDS),
    Field("domains", list_of(WORDS)),
    # The items of pfsense_dns_frontends, and the frontends that the proxy's role may have yet to create.
    Field("frontends", Type({}, list)),
    Field("coming", Type({}, list)),
    # Whether the cluster asks for a route for this name.
    Field("proxied", BOOL),
    # For a proxied name with no address of its own: the refusal that holds if it gets no route.
    Field("otherwise", Type({}, _OTHERWISE.parse)),
    # For a name whose target or status has only names.
    Field(FOLLOW, Type({}, _FOLLOW.parse)),
    identity=["owner"],
)
POLICY_FIELD = Field(POLICY, Type(MAPPING.spec, _POLICY.parse), private=True)


def refusal_from(otherwise: Values) -> Refusal:
    return _REFUSALS[otherwise["cause"]](otherwise["reason"])


def lost_route() -> Refusal:
    return Unneeded("it has lost its route on the frontend that it pointed to, and has no other address")


def unroutable(address: str) -> str:
    return (
        f"its address {address} is loopback, link-local, multicast or unspecified, so no client reaches the cluster "
        "there; have the controller publish a real address, or give one in the annotation dns.pfsense.org/target"
    )


class Routed:
    """The frontends on which an owner's hosts are routed, once this run's routes are planned."""

    def __init__(self, draft: Draft, policy: Values) -> None:
        layout = Layout(draft)
        parents = {name for name, tree in layout.frontends.items() if not is_shared(tree)}
        parents.update(policy.get("coming", []))
        for chosen in policy["frontends"]:
            if chosen["frontend"] not in parents:
                raise Aborted(
                    f"pfsense_dns_frontends: HAProxy has no primary frontend {chosen['frontend']} "
                    f"({suggest(chosen['frontend'], parents)})."
                )
        self._frontends = policy["frontends"]
        self._places = {
            (HAPROXY_ROUTES.label_of(route.values), route.values["frontend"])
            for route in HAPROXY_ROUTES.storage.load(draft)
            if route.marker
            and route.marker.is_of(policy["owner"])
            and route.values.get("backend") in layout.backends
            and not route.values["path"].startswith(_ACME_PATH)
        }

    def answer(self, name: str) -> Values:
        """The addresses or `same_as` of the first frontend that routes the name; empty if none does."""
        first: Values = next((chosen for chosen in self._frontends if (name, chosen["frontend"]) in self._places), {})
        return {option: value for option, value in first.items() if option != "frontend"}
