# SPDX-License-Identifier: GPL-3.0-or-later
"""The role pfsense_dns: which names a cluster publishes, and with which addresses."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import cast

from ...module_utils._pfsense.dns.hosts import KEEP_DOMAINS
from ...module_utils._pfsense.dns.policy import BALANCER, FOLLOW, POLICY, unroutable
from ...module_utils._pfsense.dns.reserved import require_harmless
from ...module_utils._schema.errors import EdgeError, Pending, Refusal, Unneeded
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import (
    address_or_none,
    is_unroutable,
    parse_host,
    parse_list,
)
from .._kube.selection import Selection
from .._kube.sources.gateway import Attachment, GatewayRoute
from .._kube.sources.ingress import Ingress
from .._kube.sources.record import Record
from .._variables.damping import damping_options
from .._variables.dns import VARIABLES
from .dns_annotations import OURS
from .dns_objects import UNROUTED_SOURCES, DnsObjects, Named
from .exposed import Destination, routing_selections, selection
from .feature import Feature, Needs, Read, Records, Resolve
from .limits import MAX_NAMES, MAX_TARGET_NAMES
from .pooled_names import balancer_of, pooled_name_needs
from .routing import proxied_hosts
from .served import served_needs
from .skips import Skips, oldest_first
from .traefik_controller import controller_needs

_UNROUTED = "it is not routed on one of pfsense_dns_frontends"
_UNSETTLED = "its routes are not settled, so any earlier record stays"
_LISTS = {
    "auto": ["dns_overrides"],
    "unbound": ["unbound_overrides"],
    "dnsmasq": ["dnsmasq_overrides"],
    "both": ["unbound_overrides", "dnsmasq_overrides"],
}


class _Names:
    def __init__(self, records: Records, settings: Values) -> None:
        self.records, self.settings, self.skips = records, settings, Skips()
        self.objects = DnsObjects(records, settings, self.skips)
        for chosen in settings["frontends"]:
            if bool(chosen.get("addresses")) == bool(chosen.get("same_as")):
                raise EdgeError(f"pfsense_dns_frontends: give {chosen['frontend']} either addresses or same_as.")
        self.proxied: dict[str, set[str]] = {}
        self.unsettled: set[str] = set()
        # The objects that the proxy selects.
        self.routed: list[Ingress | GatewayRoute] = []
        # The host names whose addresses were asked for.
        self.hostnames: set[str] = set()
        self.policy: Values = {"owner": settings["owner"], "domains": settings["domains"]}
        if proxy := settings["proxy"]:
            routed = {source: records[f"proxy_{source}"] for source in routing_selections(proxy)}
            self.proxied, self.unsettled = proxied_hosts({**records, **routed}, proxy)
            self.proxied = {host: on for host, on in self.proxied.items() if re.search(settings["proxied_hosts"], host)}
            self.routed = [record for found in routed.values() for record in found]
            coming = [str(frontend.get("name")) for frontend in proxy["create_frontends"]]
            self.policy |= {"frontends": settings["frontends"], "coming": coming}

    def entries(self) -> list[Values]:
        entries = list(self._of_selected_objects())
        routed = self._routed_names() if self.settings["proxied_hosts"] else {}
        for entry in entries:
            routed.pop((entry["source"], entry["name"]), None)
        # These names are not left out after all. A skip that said so would also cost a faulty object its record.
        self.skips[:] = [
            skip for skip in self.skips if skip["cause"] != "ignored" or (skip["source"], skip["name"]) not in routed
        ]
        for (source, name), record in routed.items():
            try:
                self._require_wanted(name, "proxied_hosts")
                entries.append({"name": name, **self._answer(name, record, Unneeded(_UNROUTED)), "source": source})
            except Refusal as error:
                self.skips.add(record, error.cause, error, name)
        return entries

    def _routed_names(self) -> dict[tuple[str, str], Record]:
        """With pfsense_dns_proxied_hosts, a route is enough for a name, and the name lasts as long as the route."""
        found: dict[tuple[str, str], Record] = {}
        for record in oldest_first(self.routed):
            source = record["source"]
            if source in self.unsettled and not record["hosts"]:
                self.skips.add(record, "pending", _UNSETTLED)
            for name in record["hosts"][:MAX_NAMES]:
                if (name in self.proxied or source in self.unsettled) and re.search(
                    self.settings["proxied_hosts"], name
                ):
                    found[source, name] = record
        return found

    def _of_selected_objects(self) -> Iterator[Values]:
        found = {item.record["source"]: item for item in self.objects}
        for record in oldest_first(item.record for item in found.values()):
            item = found[record["source"]]
            # By the identity of their targets, so that names which share these are answered once.
            answers: dict[tuple[int, ...], Values | Refusal] = {}
            for typed, targets in item.hosts.items():
                name = typed
                try:
                    name = parse_host(typed, wildcard=True)
                    self._require_wanted(name, self._pattern_for(record["kind"]))
                    key = tuple(map(id, targets))
                    if key not in answers:
                        answers[key] = self._own_answer(item, targets)
                    answer = self._answer(name, record, answers[key], self._balancer(item, targets))
                    yield {"name": name, **answer, **_pinned(targets), "source": record["source"]}
                except Refusal as error:
                    self.skips.add(record, error.cause, error, name)

    def _pattern_for(self, kind: str) -> str:
        has_its_own = kind == "Service" and self.settings["service_allowed_hosts"]
        return "service_allowed_hosts" if has_its_own else "allowed_hosts"

    def _require_wanted(self, name: str, pattern: str) -> None:
        def within(domains: list[str]) -> bool:
            return any(f".{name}".endswith(f".{domain}") for domain in domains)

        if self.settings["domains"] and not within(self.settings["domains"]):
            raise Unneeded("it is outside pfsense_dns_domains")
        if within(self.settings["exclude_domains"]):
            raise Unneeded("it is in pfsense_dns_exclude_domains")
        if not re.search(self.settings[pattern], name):
            raise Unneeded(f"it does not match pfsense_dns_{pattern}")
        if name.startswith("*.") and not self.settings["wildcards"]:
            raise Unneeded("it is a wildcard; set pfsense_dns_wildcards to publish it")
        require_harmless(name, self.settings["domains"])

    def _answer(self, name: str, record: Record, own: Values | Refusal, balancer: str = "") -> Values:
        """Only the plan shows whether a route is granted, so a proxied name leaves the choice to the planner."""
        proxied = name in self.proxied
        if not proxied and record["source"] in self.unsettled:
            raise Pending(_UNSETTLED)
        policy = {**self.policy, "proxied": True} if proxied else self.policy
        if balancer:
            policy = {**policy, BALANCER: {"service": balancer, "is_its_own": balancer == record["source"]}}
        if not isinstance(own, Refusal):
            return {POLICY: {**policy, **own}} if FOLLOW in own else {**own, POLICY: policy}
        if not proxied and not balancer:
            raise type(own)(str(own))
        return {POLICY: {**policy, "otherwise": {"cause": own.cause, "reason": str(own)}}}

    def _balancer(self, item: Named, targets: list[Destination]) -> str:
        if not self.settings["pooled_classes"] or (self.settings["proxied_only"] and item.is_routable):
            return ""
        if any(self.objects.annotations(target.annotations).either("target") for target in targets):
            return ""
        return balancer_of(item.record, targets, self.records, self.settings)

    def _own_answer(self, item: Named, targets: list[Destination]) -> Values | Refusal:
        """For a name that no frontend routes: its addresses, or the names to follow, or why it has neither."""
        if self.settings["proxied_only"] and item.is_routable:
            return Unneeded(_UNROUTED)
        given: dict[str, None] = {}
        status: dict[str, None] = {}
        for target in targets:
            said, reported = self.objects.annotations(target.annotations), target.addresses or target.hostnames
            given |= dict.fromkeys(said.either("target") or reported)
            # external-dns's target is often a public name, such as a tunnel's, which is no use inside.
            status |= dict.fromkeys(reported if said.theirs("target") and not said.ours("target") else ())
        if not given and targets[0].lack:
            return Pending(f"it has no address, so any earlier record stays: {targets[0].lack}")
        try:
            # As in external-dns, addresses win over names.
            if addresses := _addresses_among(given):
                return {"addresses": self._routable(item.record, addresses)}
            return {FOLLOW: self._names_to_follow(item.record, list(given), list(status))}
        except Refusal as error:
            return error

    def _routable(self, record: Record, addresses: list[str]) -> list[str]:
        usable = [address for address in addresses if not is_unroutable(address)]
        if len(usable) < len(addresses):
            reason = unroutable(next(filter(is_unroutable, addresses)))
            if not usable:
                raise Refusal(reason)
            self.skips.add(record, "ignored", reason)
        return usable

    def _names_to_follow(self, record: Record, given: list[str], status: list[str]) -> Values:
        """Only the planner knows the firewall's names, and which of this run's are granted."""
        if not given:
            raise Pending("it has no address yet, so any earlier record stays")
        follow: Values = {"names": _host_names(given)}
        if addresses := _addresses_among(status):
            follow["status_addresses"] = addresses
        elif status:
            follow["status_names"] = _host_names(status)
        attachments: list[Attachment] = cast(Values, record).get("attachments", [])
        follow["namespaces"] = sorted({one["gateway"].partition("/")[0] for one in attachments})
        if self.settings["resolve_hostnames"]:
            self.hostnames.update(follow["names"])
            follow["resolved"] = {name: self.records["host_addresses"].get(name) or [] for name in follow["names"]}
        return follow


def _addresses_among(values: Iterable[str]) -> list[str]:
    return list(filter(None, map(address_or_none, values)))


def _host_names(values: list[str]) -> list[str]:
    if len(values) > MAX_TARGET_NAMES:
        raise Refusal(f"it points to {len(values):,} host names, and the limit is {MAX_TARGET_NAMES}; give fewer")
    return sorted({parse_host(value) for value in values})


def _pinned(targets: list[Destination]) -> Values:
    """Our own annotation is a person's choice. external-dns's is often kept up by a controller."""
    written = (value for target in targets for value in parse_list(target.annotations.get(f"{OURS}target", "")))
    addresses = _addresses_among(written)
    return {"pinned": addresses} if addresses else {}


def dns_lists(resolver: str, entries: list[Values]) -> Values:
    """The entries as the lists of a transaction."""
    return dict.fromkeys(_LISTS[resolver], entries)


def _selections(settings: Values) -> dict[str, Selection]:
    listed = [source for source in UNROUTED_SOURCES if source in settings["sources"]]
    unrouted = {source: selection(settings, "service_" if source == "services" else "") for source in listed}
    return {**routing_selections(settings), **unrouted}


def _related(records: Records, settings: Values) -> Needs:
    needs = {**controller_needs(records, settings), **pooled_name_needs(settings)}
    if proxy := settings["proxy"]:
        needs |= {f"proxy_{source}": Read(source, chosen) for source, chosen in routing_selections(proxy).items()}
        needs |= served_needs(proxy)
    if settings["resolve_hostnames"] and "host_addresses" not in records and needs.keys() <= records.keys():
        # A trial in which nothing resolves shows which host names count.
        trial = _Names({**records, "host_addresses": {}}, {**settings, "proxy": {}})
        trial.entries()
        needs["host_addresses"] = Resolve(tuple(sorted(trial.hostnames)))
    return needs


def _build(records: Records, settings: Values) -> Values:
    names = _Names(records, settings)
    return {
        **dns_lists(settings["resolver"], names.entries()),
        "skipped": names.skips,
        "keep_only": {KEEP_DOMAINS: settings["domains"]},
        **damping_options(settings),
    }


DNS = Feature("dns", VARIABLES, ("unbound", "dnsmasq"), _build, _selections, _related)
