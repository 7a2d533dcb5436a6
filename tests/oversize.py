"""Long lists, and objects that are made of them."""

import json

from tests.manifests import service
from tests.unit.kube.objects import declaration


def names(count, domain="example.com"):
    return [f"n{number}.{domain}" for number in range(count)]


def addresses(count):
    return [f"2001:db8::{number + 1:x}" for number in range(count)]


def networks(count):
    return [f"2001:db8:{number + 1:x}::/48" for number in range(count)]


def balanced(ports, places=(), ranges=(), annotations=None, **spec):
    asked = {"haproxy-service.pfsense.org/enabled": "true", "haproxy-service.pfsense.org/addresses": ",".join(places)}
    return service(
        "big",
        annotations={**asked, **(annotations or {})},
        ports=[{"name": f"p{number}", "port": 5000 + number, "nodePort": 30000 + number} for number in range(ports)],
        loadBalancerSourceRanges=list(ranges),
        **spec,
    )


def declared(backends, servers):
    static = [
        {"type": "node-static", "definition": {"name": f"s{number}", "address": address, "port": 80}}
        for number, address in enumerate(addresses(servers))
    ]
    resources = [
        {"type": "backend", "definition": {"name": f"pool{number}"}, "ha_servers": static} for number in range(backends)
    ]
    return declaration(json.dumps({"resources": resources}), name="big")
