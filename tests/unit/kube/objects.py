"""Small Kubernetes objects, and a way to read them as manifests."""

import json

from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.access import Access
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.opening import open_reader

GATEWAY_API = "gateway.networking.k8s.io/v1"


def make(api_version, kind, name, namespace=None, metadata=None, **rest):
    named = {"name": name, **({"namespace": namespace} if namespace else {}), **(metadata or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": named, **rest}


def ingress(name="web", namespace="shop", host="web.example.com", **rest):
    backend = {"service": {"name": "web", "port": {"number": 80}}}
    rule = {"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}
    return make("networking.k8s.io/v1", "Ingress", name, namespace, **{"spec": {"rules": [rule]}, **rest})


def service(name="web", namespace="shop", metadata=None, status=None, **spec):
    return make("v1", "Service", name, namespace, metadata, spec={"ports": [{"port": 80}], **spec}, status=status or {})


def node(name="n1", metadata=None, spec=None, **status):
    return make("v1", "Node", name, None, metadata, spec=spec or {}, status=status)


def namespace(name, **metadata):
    return make("v1", "Namespace", name, None, metadata)


def declaration(text, name="proxy", namespace="kube-system", **labels):
    metadata = {"labels": {"pfsense.org/type": "declarative", **labels}}
    return make("v1", "ConfigMap", name, namespace, metadata, data={} if text is None else {"data": text})


def listener(name="http", protocol="HTTP", port=80, **rest):
    return {"name": name, "protocol": protocol, "port": port, **rest}


def gateway(*listeners, name="edge", namespace="shop", metadata=None, addresses=None, **spec):
    spec = {"gatewayClassName": "example", "listeners": list(listeners or [listener()]), **spec}
    status = {"addresses": [{"value": "192.0.2.80"}] if addresses is None else addresses}
    return make(GATEWAY_API, "Gateway", name, namespace, metadata, spec=spec, status=status)


def verdict(parent, status="True", **condition):
    return {"parentRef": parent, "conditions": [{"type": "Accepted", "status": status, **condition}]}


def route(*parents, hosts=("web.example.com",), kind="HTTPRoute", name="web", namespace="shop", verdicts=None):
    parents = list(parents or [{"name": "edge"}])
    status = {"parents": [verdict(parent) for parent in parents] if verdicts is None else verdicts}
    spec = {"parentRefs": parents, "hostnames": list(hosts)}
    return make(GATEWAY_API, kind, name, namespace, {"generation": 2}, spec=spec, status=status)


def dns_endpoint(*endpoints, name="records", namespace="shop"):
    """An endpoint is (name, type, target, ...)."""
    written = [{"dnsName": host, "recordType": type, "targets": targets} for host, type, *targets in endpoints]
    return make("externaldns.k8s.io/v1alpha1", "DNSEndpoint", name, namespace, spec={"endpoints": written})


def kite(group="example.com", host="kite.example.com", colour="red"):
    return make(f"{group}/v1", "Kite", "box", "shop", spec={"host": host, "colour": colour})


def from_paths(*paths):
    return open_reader(Access(manifests=tuple(map(str, paths))), {})


def from_objects(folder, *objects):
    path = folder / "objects.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    return from_paths(path)
