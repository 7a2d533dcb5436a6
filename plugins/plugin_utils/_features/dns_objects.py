# SPDX-License-Identifier: GPL-3.0-or-later
"""The objects that ask for names, and where each of those names leads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import shown
from .._kube.sources.dns_endpoint import DnsEndpoint, is_for_override
from .._kube.sources.gateway import intersect
from .._kube.sources.gateway_object import GatewayObject, asks_for_names
from .._kube.sources.record import Record
from .._kube.sources.service import KubeService
from .dns_annotations import OURS, DnsAnnotations
from .exposed import Destination, Exposed, chosen_gateway, exposed, is_chosen, is_traefik_route, opts_out
from .feature import Records
from .skips import Skips
from .traefik_controller import at_the_controller

# The sources whose objects have names and no routes.
UNROUTED_SOURCES = ("services", "dns_endpoints", "gateways")
_SWITCH = f"{OURS}enabled"
_ANNOTATION_ONLY, _DEFINED_ONLY = "annotation-only", "defined-hosts-only"
_ELSEWHERE = (
    f'external-dns\'s annotation controller leaves {{}} to another controller; add {_SWITCH}: "true" to publish it'
)
# By name, as it was typed.
Hosts = dict[str, list[Destination]]


@dataclass
class Named:
    record: Record
    hosts: Hosts
    # Whether the proxy could route its names.
    is_routable: bool = False


class DnsObjects:
    def __init__(self, records: Records, settings: Values, skips: Skips) -> None:
        self._records, self._settings, self._skips = records, settings, skips

    def __iter__(self) -> Iterator[Named]:
        for item in exposed(self._records, self._settings, _SWITCH, self._skips):
            if is_traefik_route(item.record):
                yield Named(item.record, self._traefik_hosts(item), is_routable=True)
            elif item.targets:
                yield Named(item.record, self._routed_hosts(item), is_routable=True)
        readers: dict[str, Any] = {
            "services": self._service_hosts,
            "dns_endpoints": self._endpoint_hosts,
            "gateways": self._gateway_hosts,
        }
        for source, read in readers.items():
            for record in self._records[source] if source in self._settings["sources"] else ():
                if hosts := read(record):
                    yield Named(record, hosts)

    def annotations(self, annotations: dict[str, str]) -> DnsAnnotations:
        return DnsAnnotations(annotations, self._settings["external_dns"])

    def _routed_hosts(self, item: Exposed) -> Hosts:
        record: Any = item.record
        said, targets = self.annotations(record["annotations"]), self._our_targets(record, item.targets)
        if not targets:
            return {}
        key = {"Ingress": "ingress"}.get(record["kind"], "gateway" if "attachments" in record else "")
        only = ",".join(said.either(f"{key}-hostname-source") if key else ()).lower()
        if key == "ingress" and only not in ("", _ANNOTATION_ONLY, _DEFINED_ONLY):
            reason = f"its ingress-hostname-source is {shown(only)}; use {_ANNOTATION_ONLY} or {_DEFINED_ONLY}"
            self._skips.add(record, "invalid", reason)
            return {}
        if only == _ANNOTATION_ONLY or (only == _DEFINED_ONLY and not record.get("has_hostnames", True)):
            hosts: Hosts = {}
        else:
            chosen = set(map(id, targets))
            hosts = {name: [one for one in found if id(one) in chosen] for name, found in item.hosts.items()}
        for name, found in _accepted([] if only == _DEFINED_ONLY else said.hostnames, targets).items():
            hosts.setdefault(name, []).extend(found)
        return {name: found for name, found in hosts.items() if found}

    def _traefik_hosts(self, item: Exposed) -> Hosts:
        if not item.hosts and not self.annotations(item.record["annotations"]).hostnames:
            self._skips.add(item.record, "ignored", f"no rule gives a name; to publish one, add {OURS}hostname")
        return self._routed_hosts(at_the_controller(item, self._records, self._settings))

    def _our_targets(self, record: Record, targets: list[Destination]) -> list[Destination]:
        """Without those that are left to another controller."""
        if any(key.startswith(OURS) for key in record["annotations"]):
            return targets
        if self.annotations(record["annotations"]).is_for_another_controller:
            self._skips.add(record, "ignored", _ELSEWHERE.format("it"))
            return []
        left = [target for target in targets if not self.annotations(target.annotations).is_for_another_controller]
        if targets and not left:
            self._skips.add(record, "ignored", _ELSEWHERE.format("its Gateway"))
        return left

    def _service_hosts(self, service: KubeService) -> Hosts:
        # A malformed Service may be one whose annotations could not be read.
        if not self._skips.is_usable(service):
            return {}
        annotations = service["annotations"]
        said = self.annotations(annotations)
        if said.theirs("internal-hostname"):
            reason = f"internal-hostname is not read, as few clients reach a cluster IP; use {OURS}hostname and target"
            self._skips.add(service, "ignored", reason)
        if not said.hostnames:
            return {}
        if service["type"] not in ("LoadBalancer", "ExternalName") and not said.either("target"):
            self._skips.add(service, "ignored", "it is not of type LoadBalancer and has no target annotation")
            return {}
        if not self._skips.enabled(service, _SWITCH, True):
            return {}
        if service["type"] == "ExternalName":
            ours = theirs = Destination(service["external_ips"], [service["external_name"]], annotations)
        else:
            ours = theirs = Destination(service["addresses"], service["hostnames"], annotations)
            if service["external_ips"]:
                theirs = Destination(service["external_ips"], [], annotations)
        return {**_accepted(said.theirs("hostname"), [theirs]), **_accepted(said.ours("hostname"), [ours])}

    def _endpoint_hosts(self, record: DnsEndpoint) -> Hosts:
        hosts: Hosts = {}
        for endpoint in record["endpoints"] if self._is_enabled(record) else ():
            if is_for_override(endpoint):
                target = Destination(endpoint["addresses"], endpoint["hostnames"], {})
                hosts.setdefault(endpoint["name"], []).append(target)
            else:
                what = f"the {endpoint['type']} record of {shown(endpoint['name'])}"
                self._skips.add(record, "ignored", f"{what} is left out, as an override holds only a host's addresses")
        return hosts

    def _gateway_hosts(self, record: GatewayObject) -> Hosts:
        names = self.annotations(record["annotations"]).hostnames
        if not asks_for_names(record):
            # A misspelt key may have been meant to give one.
            self._skips.is_usable(record)
            return {}
        if not self._is_enabled(record) or not names:
            return {}
        targets = [target for *gateway, target in _places(record) if is_chosen(self._settings, *gateway)]
        if record["pending"] or record["refused"]:
            self._skips.add(
                record, "pending" if record["pending"] else "invalid", record["pending"] or record["refused"]
            )
        elif not targets:
            self._skips.add(record, "ignored", f"it has no {chosen_gateway(self._settings)}")
        hosts = _accepted(names, self._our_targets(record, targets))
        if record["kind"] == "Gateway":
            # Its target is meant for its routes, and often is its own name.
            pointed_to = {_plain(name) for name in self.annotations(record["annotations"]).either("target")}
            status = [Destination(record["addresses"], record["hostnames"], {})]
            return {name: status if _plain(name) in pointed_to else found for name, found in hosts.items()}
        return hosts

    def _is_enabled(self, record: Record) -> bool:
        # Opting out takes effect whatever else is wrong with the object.
        is_readable = opts_out(record, _SWITCH) or self._skips.is_usable(record)
        return is_readable and self._skips.enabled(record, _SWITCH, self._settings["default_enabled"])


def _plain(name: str) -> str:
    return name.lower().removesuffix(".")


def _places(record: GatewayObject) -> Iterator[tuple[str, str, Destination]]:
    """Where it is served, each with the Gateway's name and class."""
    if record["kind"] == "Gateway":
        target = Destination(record["addresses"], record["hostnames"], record["annotations"])
        yield f"{record['namespace']}/{record['name']}", record["gateway_class"], target
    for one in record["attachments"]:
        target = Destination(one["addresses"], one["hostnames"], one["gateway_annotations"], one["listener_hostname"])
        yield one["gateway"], one["gateway_class"], target


def _accepted(names: list[str], targets: list[Destination]) -> Hosts:
    """The names of an annotation, as far as each listener accepts them."""
    hosts: Hosts = {}
    for name in names:
        for target in targets:
            if accepted := intersect(target.listener_hostname, name) if target.listener_hostname else name:
                hosts.setdefault(accepted, []).append(target)
    return hosts
