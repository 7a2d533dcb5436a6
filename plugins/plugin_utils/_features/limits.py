# SPDX-License-Identifier: GPL-3.0-or-later
"""How much one object may ask for, so that it cannot use up a run's time or the firewall's memory.

Lists are only counted here, and their products are only calculated. docs/reference.md states the limits.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._pfsense.dns.targets import MAX_RECORDS
from ...module_utils._schema.errors import Refusal
from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import parse_bool, parse_list
from .._kube.sources.traefik import HTTP_ROUTE, TCP_ROUTE
from .annotation_keys import KNOWN
from .dns_annotations import EXTERNAL_DNS

MAX_ANNOTATION_LENGTH = 65_536
MAX_NAMES = 1000
MAX_ADDRESSES = 500
MAX_TARGET_NAMES = 16
MAX_PATHS = 1000
MAX_ROUTES = 2000
MAX_ROUTE_TEXT = 500_000
MAX_ATTACHMENTS = 256
MAX_PORTS = 200
MAX_SPEC_PORTS = 5000
MAX_LISTENERS = 1000
MAX_SOURCE_RANGES = 1000
MAX_SOURCE_RULES = 5000
MAX_SERVERS = 5000
MAX_RESOURCES = 500
MAX_DECLARED_VALUES = 20_000

_DNS, _BALANCER = "dns.pfsense.org/", "haproxy-service.pfsense.org/"
_NAME_KEYS = (
    f"{_DNS}hostname",
    *(prefix + name for prefix in EXTERNAL_DNS for name in ("hostname", "internal-hostname")),
)
_ALIAS_KEYS = ("nginx.ingress.kubernetes.io/server-alias", "haproxy-ingress.github.io/server-alias")
_EXTERNAL_TARGETS = tuple(f"{prefix}target" for prefix in EXTERNAL_DNS)
_READ_KEYS = frozenset(
    {
        *KNOWN,
        *_NAME_KEYS,
        *_ALIAS_KEYS,
        *_EXTERNAL_TARGETS,
        *(f"{prefix}{kind}-hostname-source" for prefix in EXTERNAL_DNS for kind in ("ingress", "gateway")),
    }
)

# What is counted, how many there are, and how many there may be.
Size = tuple[str, int, int]


def aliases(record: Mapping[str, Any]) -> list[str]:
    """Further names under which the controller serves an Ingress's rules, as they are written."""
    if record["annotations"].keys().isdisjoint(_ALIAS_KEYS):
        return []
    written = (record["annotations"].get(key, "") for key in _ALIAS_KEYS)
    return [name for names in written for name in names.lower().replace(",", " ").split()]


def excess(record: Mapping[str, Any]) -> str:
    """The first limit that an object is past, in words. Empty if there is none."""
    return next((_too_many(*size) for size in _sizes(record) if size[1] > size[2]), "")


def excess_of_pooled(service: Mapping[str, Any], nodes: int) -> str:
    """The same for a Service that gets its address from a pool."""
    ports, ranges = len(service["ports"]), len(service["source_ranges"])
    sizes = [
        ("ports to balance", ports, MAX_PORTS),
        ("source ranges", ranges, MAX_SOURCE_RANGES),
        (f"source rules ({ports:,} ports times {ranges:,} ranges)", ports * ranges, MAX_SOURCE_RULES),
        (f"servers ({ports:,} ports times {nodes:,} nodes)", ports * nodes, MAX_SERVERS),
    ]
    return next((_too_many(*size) for size in sizes if size[1] > size[2]), "")


def excess_of_entries(part: Values) -> dict[str, str]:
    """The same by source, for sizes that rest on more than the object: on nodes, frontends and resolved names."""
    found = {}
    for entries in (value for value in part.values() if isinstance(value, list)):
        totals: Counter[tuple[str, str, int]] = Counter()
        for entry in entries:
            for what, count, limit in _entry_sizes(entry) if entry.get("source") else ():
                totals[entry["source"], what, limit] += count
        for (source, what, limit), count in totals.items():
            if count > limit:
                found[source] = _too_many(what, count, limit)
    return found


def _entry_sizes(entry: Values) -> Iterator[Size]:
    if entry.get("addresses"):
        yield "DNS records", len(entry["addresses"]), MAX_RECORDS
    if entry.get("servers"):
        yield "servers", len(entry["servers"]), MAX_SERVERS
    if entry.get("path"):
        yield "characters in its routes' hosts and paths", len(entry["host"] + entry["path"]), MAX_ROUTE_TEXT


def _too_many(what: str, count: int, limit: int) -> str:
    return f"it has {count:,} {what}, and the limit for one object is {limit:,}; shorten it, or split it up"


def _sizes(record: Mapping[str, Any]) -> Iterator[Size]:
    """Lazy, and in an order in which each count is cheap once those before it are within their limits."""
    yield from _annotation_sizes(record["annotations"], "the annotation")
    if record["kind"] == "Ingress":
        paths = sum(len(rule["paths"]) or 1 for rule in record["rules"])
        yield "paths", paths, MAX_PATHS
        yield "routes (names times paths)", paths * (1 + len(aliases(record))), MAX_ROUTES
        yield from _dns_sizes(_names(record, record["hosts"]), _addresses(record, record["annotations"]))
    elif record["kind"] == "Service":
        yield from _service_sizes(record)
    elif record["kind"] == "DNSEndpoint":
        yield from _endpoint_sizes(record["endpoints"])
    elif record["kind"] == "Gateway":
        yield from _dns_sizes(_names(record, []), _addresses(record, record["annotations"]))
    elif record["kind"] in ("TCPRoute", "UDPRoute"):
        yield from _attachment_sizes(record, [])
    elif record["kind"] in (HTTP_ROUTE, TCP_ROUTE):
        yield from _traefik_sizes(record)
    elif "attachments" in record:
        yield from _route_sizes(record)
    elif "resources" in record:
        yield "resources", len(record["resources"]), MAX_RESOURCES
        yield "values", _values(record["resources"]), MAX_DECLARED_VALUES


def _annotation_sizes(annotations: Mapping[str, str], called: str) -> Iterator[Size]:
    for key in sorted(_READ_KEYS.intersection(annotations)):
        yield f"characters in {called} {key}", len(annotations[key]), MAX_ANNOTATION_LENGTH


def _listed(annotations: Mapping[str, str], key: str) -> list[str]:
    return parse_list(annotations[key]) if key in annotations else []


def _names(record: Mapping[str, Any], hosts: list[str]) -> int:
    annotations = record["annotations"]
    listed = (name for key in annotations.keys() & _NAME_KEYS for name in parse_list(annotations[key]))
    return len({*hosts, *listed, *aliases(record)})


def _addresses(status: Mapping[str, Any], annotations: Mapping[str, str]) -> int:
    """Whether external-dns's target counts is a setting, so the longer of that and the status is taken."""
    return len(_listed(annotations, f"{_DNS}target")) or max(
        len(status["addresses"] or status["hostnames"]), *(len(_listed(annotations, key)) for key in _EXTERNAL_TARGETS)
    )


def _dns_sizes(names: int, addresses: int) -> Iterator[Size]:
    yield "names", names, MAX_NAMES
    yield "addresses", addresses, MAX_ADDRESSES
    yield f"DNS records ({names:,} names times {addresses:,} addresses)", names * addresses, MAX_RECORDS


def _route_sizes(route: Mapping[str, Any]) -> Iterator[Size]:
    yield "paths", len(route["matches"]), MAX_PATHS
    yield "routes (names times paths)", len(route["hosts"]) * len(route["matches"]), MAX_ROUTES
    yield from _attachment_sizes(route, route["requested_hosts"])


def _attachment_sizes(route: Mapping[str, Any], hosts: list[str]) -> Iterator[Size]:
    yield "Gateway listeners", len(route["attachments"]), MAX_ATTACHMENTS
    addresses: dict[str, int] = {}
    for attachment in route["attachments"]:
        gateway, annotations = attachment["gateway"], attachment["gateway_annotations"]
        yield from _annotation_sizes(annotations, f"Gateway/{gateway}'s annotation")
        addresses[gateway] = max(addresses.get(gateway, 0), _addresses(attachment, annotations))
    yield from _dns_sizes(_names(route, hosts), sum(addresses.values()))


def _traefik_sizes(route: Mapping[str, Any]) -> Iterator[Size]:
    yield "paths", len({match["path"] for match in route["matches"]}), MAX_PATHS
    hosts = [*route["hosts"], *(host for unread in route["unread"] for host in unread["hosts"])]
    no_status: Values = {"addresses": [], "hostnames": []}
    yield from _dns_sizes(_names(route, hosts), _addresses(no_status, route["annotations"]))


def _endpoint_sizes(endpoints: list[Mapping[str, Any]]) -> Iterator[Size]:
    yield "endpoints", len(endpoints), MAX_NAMES
    yield "DNS records", sum(len(one["addresses"]) + len(one["hostnames"]) for one in endpoints), MAX_RECORDS


def _service_sizes(service: Mapping[str, Any]) -> Iterator[Size]:
    """Most Services ask us for nothing, and those may be of any size."""
    annotations = service["annotations"]
    if names := _names(service, []):
        yield from _dns_sizes(names, _addresses(service, annotations))
    if not _is_true(annotations.get(f"{_BALANCER}enabled", "")):
        return
    tcp_ports = sum(port["protocol"] == "TCP" for port in service["ports"])
    ports = len(_listed(annotations, f"{_BALANCER}ports")) or tcp_ports
    places, ranges = len(_listed(annotations, f"{_BALANCER}addresses")), len(service["source_ranges"])
    yield "ports to balance", ports, MAX_PORTS
    yield "ports in its spec", len(service["ports"]), MAX_SPEC_PORTS
    yield "addresses", len(service["addresses"]), MAX_ADDRESSES
    yield f"listeners ({ports:,} ports times {places:,} addresses)", ports * places, MAX_LISTENERS
    yield "source ranges", ranges, MAX_SOURCE_RANGES
    yield f"source rules ({ports:,} ports times {ranges:,} ranges)", ports * ranges, MAX_SOURCE_RULES


def _is_true(value: str) -> bool:
    try:
        return parse_bool(value)
    except Refusal:
        return False


def _values(node: Any) -> int:
    if isinstance(node, (dict, list)):
        return sum(map(_values, node.values() if isinstance(node, dict) else node)) or 1
    return 1
