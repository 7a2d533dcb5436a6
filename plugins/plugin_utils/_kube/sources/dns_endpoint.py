# SPDX-License-Identifier: GPL-3.0-or-later
"""external-dns's DNSEndpoints as records."""

from __future__ import annotations

from typing import TypedDict

from ....module_utils._schema.values import address_or_none, shown
from ..kinds import ApiKind, Raw
from ..place import Place
from ..reader import Reader
from ..selection import Selection
from .record import Record, common, sorted_addresses, sorted_names
from .source import Source

DNS_ENDPOINT = ApiKind("DNSEndpoint", "dnsendpoints", "externaldns.k8s.io", None)
_ADDRESS_TYPES = {"A": "IPv4", "AAAA": "IPv6"}


class Endpoint(TypedDict):
    name: str
    type: str
    # Both are empty for a type other than A, AAAA and CNAME.
    addresses: list[str]
    hostnames: list[str]


class DnsEndpoint(Record):
    endpoints: list[Endpoint]


def dns_endpoints(reader: Reader, selection: Selection) -> list[DnsEndpoint]:
    return reader.records(DNS_ENDPOINT, selection, _record)


def is_for_override(endpoint: Endpoint) -> bool:
    """Whether a host override can stand for it. Names such as _acme-challenge are aliases for other types."""
    is_host_alias = endpoint["type"] == "CNAME" and "_" not in endpoint["name"]
    return is_host_alias or endpoint["type"] in _ADDRESS_TYPES


def _record(raw: Raw) -> DnsEndpoint:
    root = Place(raw)
    base = common(DNS_ENDPOINT, root)
    return {**base, "endpoints": [_endpoint(entry) for entry in root["spec"]["endpoints"].each() if entry.present]}


def _endpoint(entry: Place) -> Endpoint:
    name, record_type = entry["dnsName"].required().text(), entry["recordType"].required().text().upper()
    found: Endpoint = {"name": name.lower().removesuffix("."), "type": record_type, "addresses": [], "hostnames": []}
    if record_type in _ADDRESS_TYPES:
        family = _ADDRESS_TYPES[record_type]
        found["addresses"] = sorted_addresses(_address(target, family) for target in entry["targets"].each())
    elif is_for_override(found):
        found["hostnames"] = sorted_names(_alias(target) for target in entry["targets"].each())
    return found


def _address(target: Place, family: str) -> str:
    text = target.text()
    address = address_or_none(text.strip())
    if not address or (":" in address) != (family == "IPv6"):
        target.complain(f"is {shown(text)}, which is not an {family} address")
        return ""
    return address


def _alias(target: Place) -> str:
    text = target.required().text().strip()
    if address_or_none(text):
        target.complain(f"is the address {text}, and a CNAME needs a name")
        return ""
    return text.lower().removesuffix(".")


def _used_part(record: DnsEndpoint) -> DnsEndpoint | None:
    endpoints = list(filter(is_for_override, record["endpoints"]))
    return {**record, "endpoints": endpoints} if endpoints or record["problems"] else None


DNS_ENDPOINTS = Source(
    name="dns_endpoints",
    lookup="dns_endpoints",
    title="DNSEndpoints",
    read=dns_endpoints,
    kinds=(DNS_ENDPOINT,),
    on_by_default=False,
    used_part=_used_part,
)
