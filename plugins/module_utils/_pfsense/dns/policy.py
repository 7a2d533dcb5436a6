# SPDX-License-Identifier: GPL-3.0-or-later
"""What the role pfsense_dns asks of a name that only the firewall's config can decide."""

from __future__ import annotations

from ..._schema.draft import Draft
from ..._schema.errors import Aborted, Pending, Refusal, Unneeded
from ..._schema.fields import Field, Table, Values, suggest
from ..._schema.values import ADDRESSES, BOOL, HOST, MAPPING, WORDS, Type, choice, list_of
from ..balancer.holdings import served
from ..haproxy.layout import Layout, is_shared
from ..haproxy.routes import HAPROXY_ROUTES

POLICY, FOLLOW, BALANCER = "policy", "follow", "balancer"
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
_BALANCER = Table(Field("service", WORDS), Field("is_its_own", BOOL), identity=["service"])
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
    # For a name that leads to a Service of the pools. What that holds on the firewall outranks any status.
    Field(BALANCER, Type({}, _BALANCER.parse)),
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


class Balanced:
    """The addresses of an owner's Services, once this run's load balancers are planned."""

    def __init__(self, draft: Draft, owner: str) -> None:
        draft = draft.snapshot.primary or draft
        self._before, self._after = served(draft.original(), owner), served(draft, owner)

    def addresses(self, balancer: Values, in_status: list[str]) -> list[str]:
        """Empty if the status must decide."""
        service = balancer["service"]
        if service in self._after:
            return self._after[service]
        # The address that it had can pass to another tenant, so no record may stay.
        has_passed_on = any(address in given for given in self._after.values() for address in in_status)
        if service in self._before or has_passed_on or (balancer.get("is_its_own") and not in_status):
            raise Unneeded(f"{service} has no address from a pool")
        return []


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
