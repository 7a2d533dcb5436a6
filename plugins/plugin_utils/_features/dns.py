# SPDX-License-Identifier: GPL-3.0-or-later
"""The role pfsense_dns: which names a cluster publishes, and with which addresses."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils._pfsense.dns.hosts import KEEP_DOMAINS
from ...module_utils._pfsense.dns.policy import POLICY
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
from .._kube.sources.gateway import intersect
from .._kube.sources.record import Record
from .._variables.damping import damping_options
from .._variables.dns import VARIABLES
from .exposed import Destination, Exposed, exposed, routing_selections, selection
from .feature import Feature, Needs, Read, Records, Resolve
from .ingress import proxied_hosts
from .served import SERVED_NEEDS
from .skips import Skips, oldest_first

_OURS = "dns.pfsense.org/"
# Newest first: external-dns 0.22 changed its prefix.
_EXTERNAL_DNS = ("external-dns.kubernetes.io/", "external-dns.alpha.kubernetes.io/")
_LISTS = {
    "auto": ["dns_overrides"],
    "unbound": ["unbound_overrides"],
    "dnsmasq": ["dnsmasq_overrides"],
    "both": ["unbound_overrides", "dnsmasq_overrides"],
}


class _Names:
    def __init__(self, records: Records, settings: Values) -> None:
        self.records, self.settings, self.skips = records, settings, Skips()
        for chosen in settings["frontends"]:
            if bool(chosen.get("addresses")) == bool(chosen.get("same_as")):
                raise EdgeError(f"pfsense_dns_frontends: give {chosen['frontend']} either addresses or same_as.")
        self.proxied: dict[str, set[str]] = {}
        self.unsettled: set[str] = set()
        # The host names whose addresses were asked for.
        self.hostnames: set[str] = set()
        self.policy: Values = {"owner": settings["owner"], "domains": settings["domains"]}
        if proxy := settings["proxy"]:
            routed = {source: records[f"proxy_{source}"] for source in routing_selections(proxy)}
            self.proxied, self.unsettled = proxied_hosts({**records, **routed}, proxy)
            coming = [str(frontend.get("name")) for frontend in proxy["create_frontends"]]
            self.policy |= {"frontends": settings["frontends"], "coming": coming}

    def entries(self) -> Iterator[Values]:
        found = {item.record["source"]: item for item in self._objects()}
        for record in oldest_first(item.record for item in found.values()):
            # By the identity of their targets, so that names which share these are answered once.
            answers: dict[tuple[int, ...], list[str] | Refusal] = {}
            for typed, targets in self._hosts(found[record["source"]]).items():
                name = typed
                try:
                    name = parse_host(typed, wildcard=True)
                    self._require_wanted(name, record["kind"])
                    key = tuple(map(id, targets))
                    if key not in answers:
                        answers[key] = self._own_answer(record, targets)
                    answer = self._answer(name, record, answers[key])
                    yield {"name": name, **answer, **_pinned(targets), "source": record["source"]}
                except Refusal as error:
                    self.skips.add(record, error.cause, error, name)

    def _objects(self) -> Iterator[Exposed]:
        yield from (
            item for item in exposed(self.records, self.settings, f"{_OURS}enabled", self.skips) if item.targets
        )
        if "services" not in self.settings["sources"]:
            return
        for service in self.records["services"]:
            annotations = service["annotations"]
            # A malformed Service may be one whose annotations could not be read.
            if not self.skips.is_usable(service) or not self._annotation(annotations, "hostname"):
                continue
            if service["type"] != "LoadBalancer" and not self._annotation(annotations, "target"):
                self.skips.add(service, "ignored", "it is not of type LoadBalancer and has no target annotation")
            elif self.skips.enabled(service, f"{_OURS}enabled", True):
                yield Exposed(service, [Destination(service["addresses"], service["hostnames"], annotations)])

    def _annotation(self, annotations: dict[str, str], key: str) -> list[str]:
        """The values of our annotation, or else those of external-dns's."""
        theirs = self.settings["external_dns"] and all(
            annotations.get(f"{prefix}controller", "dns-controller") == "dns-controller" for prefix in _EXTERNAL_DNS
        )
        found = (parse_list(annotations.get(prefix + key, "")) for prefix in (_EXTERNAL_DNS if theirs else ()))
        ours, external = parse_list(annotations.get(_OURS + key, "")), next(filter(None, found), [])
        return [*ours, *external] if key == "hostname" else ours or external

    def _hosts(self, item: Exposed) -> dict[str, list[Destination]]:
        annotations = item.record["annotations"]
        only = self._annotation(
            annotations, f"{'ingress' if item.record['kind'] == 'Ingress' else 'gateway'}-hostname-source"
        )
        hosts = {} if only == ["annotation-only"] else {name: list(targets) for name, targets in item.hosts.items()}
        for name in [] if only == ["defined-hosts-only"] else self._annotation(annotations, "hostname"):
            for target in item.targets:
                accepted = (
                    intersect(target.listener_hostname, name.lower().removesuffix("."))
                    if target.listener_hostname
                    else name
                )
                if accepted:
                    hosts.setdefault(accepted, []).append(target)
        return hosts

    def _require_wanted(self, name: str, kind: str) -> None:
        def within(domains: list[str]) -> bool:
            return any(f".{name}".endswith(f".{domain}") for domain in domains)

        if self.settings["domains"] and not within(self.settings["domains"]):
            raise Unneeded("it is outside pfsense_dns_domains")
        if within(self.settings["exclude_domains"]):
            raise Unneeded("it is in pfsense_dns_exclude_domains")
        pattern = (
            "service_allowed_hosts" if kind == "Service" and self.settings["service_allowed_hosts"] else "allowed_hosts"
        )
        if not re.search(self.settings[pattern], name):
            raise Unneeded(f"it does not match pfsense_dns_{pattern}")
        if name.startswith("*.") and not self.settings["wildcards"]:
            raise Unneeded("it is a wildcard; set pfsense_dns_wildcards to publish it")
        require_harmless(name, self.settings["domains"])

    def _answer(self, name: str, record: Record, own: list[str] | Refusal) -> Values:
        """Only the plan shows whether a route is granted, so a proxied name leaves the choice to the planner."""
        proxied = name in self.proxied
        if not proxied and record["source"] in self.unsettled:
            raise Pending("its routes are not settled, so any earlier record stays")
        if not isinstance(own, Refusal):
            return {"addresses": own, POLICY: {**self.policy, "proxied": True} if proxied else self.policy}
        if not proxied:
            raise type(own)(str(own))
        return {POLICY: {**self.policy, "proxied": True, "otherwise": {"cause": own.cause, "reason": str(own)}}}

    def _own_answer(self, record: Record, targets: list[Destination]) -> list[str] | Refusal:
        """The addresses of a name that no frontend routes, or why it has none."""
        if self.settings["proxied_only"] and record["kind"] != "Service":
            return Unneeded("it is not routed on one of pfsense_dns_frontends")
        try:
            addresses = self._addresses(list(dict.fromkeys(value for one in targets for value in self._given(one))))
        except Refusal as error:
            return error
        usable = [address for address in addresses if not is_unroutable(address)]
        if len(usable) < len(addresses):
            reason = (
                f"its address {next(filter(is_unroutable, addresses))} is loopback, link-local, multicast or "
                "unspecified, so no client reaches the cluster there; have the controller publish a real address, "
                f"or give one in the annotation {_OURS}target"
            )
            if not usable:
                return Refusal(reason)
            self.skips.add(record, "ignored", reason)
        return usable

    def _given(self, target: Destination) -> list[str]:
        return self._annotation(target.annotations, "target") or target.addresses or target.hostnames

    def _addresses(self, given: list[str]) -> list[str]:
        addresses = [address for address in map(address_or_none, given) if address]
        if addresses:
            return addresses
        if not given:
            raise Pending("it has no address yet, so any earlier record stays")
        hostnames = sorted({parse_host(value) for value in given})
        if not self.settings["resolve_hostnames"]:
            raise Pending(
                f"it has only the host name {hostnames[0]}, and an override needs an address; "
                "set pfsense_dns_resolve_hostnames, or add a target annotation"
            )
        self.hostnames.update(hostnames)
        resolved = {hostname: self.records["host_addresses"].get(hostname) for hostname in hostnames}
        for hostname, found in resolved.items():
            if not found:
                raise Pending(f"its host name {hostname} does not resolve, so any earlier record stays")
        return [address for found in resolved.values() for address in found]


def _pinned(targets: list[Destination]) -> Values:
    """Our own annotation is a person's choice. external-dns's is often kept up by a controller."""
    written = (value for target in targets for value in parse_list(target.annotations.get(f"{_OURS}target", "")))
    addresses = list(filter(None, map(address_or_none, written)))
    return {"pinned": addresses} if addresses else {}


def dns_lists(resolver: str, entries: list[Values]) -> Values:
    """The entries as the lists of a transaction."""
    return dict.fromkeys(_LISTS[resolver], entries)


def _selections(settings: Values) -> dict[str, Selection]:
    services = {"services": selection(settings, "service_")} if "services" in settings["sources"] else {}
    return {**routing_selections(settings), **services}


def _related(records: Records, settings: Values) -> Needs:
    needs: dict[str, Read | Resolve] = {}
    if proxy := settings["proxy"]:
        needs |= {f"proxy_{source}": Read(source, chosen) for source, chosen in routing_selections(proxy).items()}
        needs |= SERVED_NEEDS
    if settings["resolve_hostnames"] and "host_addresses" not in records:
        # A trial in which nothing resolves shows which host names count.
        trial = _Names({**records, "host_addresses": {}}, {**settings, "proxy": {}})
        list(trial.entries())
        needs["host_addresses"] = Resolve(tuple(sorted(trial.hostnames)))
    return needs


def _build(records: Records, settings: Values) -> Values:
    names = _Names(records, settings)
    return {
        **dns_lists(settings["resolver"], list(names.entries())),
        "skipped": names.skips,
        "keep_only": {KEEP_DOMAINS: settings["domains"]},
        **damping_options(settings),
    }


DNS = Feature("dns", VARIABLES, _build, _selections, _related)
