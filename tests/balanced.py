"""LoadBalancer Services of our class, their nodes and their pools, for tests on a file and in the lab."""

import itertools
import zlib

from tests.driving import sync
from tests.unit.kube import objects

CLASS = "pfsense.org/edge"
LAN = {"name": "lan", "interface": "lan", "addresses": ["192.0.2.200-192.0.2.203"]}
WAN = {"name": "wan", "interface": "wan", "addresses": ["203.0.113.200/30"], "pass_rule": True}
_seconds = itertools.count()


def node(number, ready=True, dual=False):
    addresses = [f"192.0.2.{number}", *([f"2001:db8::{number}"] if dual else [])]
    listed = [{"type": "InternalIP", "address": address} for address in addresses]
    return objects.node(f"n{number}", addresses=listed, conditions=[{"type": "Ready", "status": str(ready)}])


def balancer(name, *ports, namespace="shop", notes=None, shown=(), **spec):
    """A port is 80, or "53/UDP". A bare note is under service.pfsense.org. Each is younger than the last."""
    listed = []
    for port in ports or [80]:
        number, _slash, protocol = str(port).partition("/")
        node_port = 30000 + zlib.crc32(f"{namespace}/{name}/{number}".encode()) % 2700
        protocol = protocol or "TCP"
        listed.append(
            {"name": f"{protocol.lower()}{number}", "port": int(number), "protocol": protocol, "nodePort": node_port}
        )
    annotations = {key if "/" in key else f"service.pfsense.org/{key}": text for key, text in (notes or {}).items()}
    age = next(_seconds)
    created = f"2026-01-01T{age // 3600 % 24:02}:{age // 60 % 60:02}:{age % 60:02}Z"
    status = {"loadBalancer": {"ingress": [{"ip": address, "ipMode": "Proxy"} for address in shown]}} if shown else {}
    spec = {"type": "LoadBalancer", "loadBalancerClass": CLASS, "ports": listed, **spec}
    spec = {key: value for key, value in spec.items() if value is not None}
    made = objects.service(name, namespace, {"annotations": annotations, "creationTimestamp": created}, status, **spec)
    return made if shown else {key: value for key, value in made.items() if key != "status"}


def node_port(service, index=0):
    return service["spec"]["ports"][index]["nodePort"]


def endpoints(service, pods, port=8080):
    """`pods` gives, by node name, the address of its ready pod."""
    metadata = service["metadata"]
    return objects.make(
        "discovery.k8s.io/v1",
        "EndpointSlice",
        metadata["name"],
        metadata["namespace"],
        {"labels": {"kubernetes.io/service-name": metadata["name"]}},
        addressType="IPv4",
        ports=[{"name": one["name"], "protocol": one["protocol"], "port": port} for one in service["spec"]["ports"]],
        endpoints=[{"addresses": [pod], "nodeName": name, "conditions": {"ready": True}} for name, pod in pods.items()],
    )


def serve(target, cluster, pools=(LAN,), **options):
    return sync(target, cluster, **{"services_enabled": True, "services_pools": list(pools), **options})


def addresses(result):
    """By the Service's name, without those that have none."""
    given = (one for one in result.get("load_balancers", []) if one["addresses"])
    return {one["source"].rpartition("/")[2]: " ".join(one["addresses"]) for one in given}


def faults(result):
    """By the Service's name, the cause and the reason."""
    return {skip["source"].rpartition("/")[2]: f"{skip['cause']}: {skip['reason']}" for skip in result["skips"]}
