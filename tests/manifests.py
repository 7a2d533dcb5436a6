"""Kubernetes objects as the sync tests need them. Both a real API server and the manifest reader take them."""

from tests.unit.kube.objects import make, route

PROXY = "haproxy-ingress-proxy.pfsense.org/"
CHALLENGE = "/.well-known/acme-challenge/Zm9v_YmFy-token"
_SOLVER_LABELS = {"acme.cert-manager.io/http01-solver": "true"}


def _status(addresses):
    entries = [{"ip" if ":" in value or value[-1].isdigit() else "hostname": value} for value in addresses]
    return {"loadBalancer": {"ingress": entries} if entries else {}}


def _metadata(annotations, created=None, labels=None):
    metadata = {"annotations": annotations, "creationTimestamp": created and f"{created}T00:00:00Z", "labels": labels}
    return {key: value for key, value in metadata.items() if value}


def ingress(
    name, *rules, addresses=("192.0.2.50",), namespace="shop", annotations=None, created=None, labels=None, **spec
):
    """A rule is a host, or (host, path), or (host, path, path type). With none, the host is <name>.example.com."""
    written = []
    for rule in rules or [f"{name}.example.com"]:
        given = (rule,) if isinstance(rule, str) else rule
        host, path, path_type = (*given, *("", "/", "Prefix")[len(given) :])
        backend = {"service": {"name": name, "port": {"number": 80}}}
        paths = {"http": {"paths": [{"path": path, "pathType": path_type, "backend": backend}]}}
        written.append({"host": host, **paths} if host else paths)
    metadata = _metadata(annotations, created, labels)
    spec = {"rules": written, **spec}
    return make("networking.k8s.io/v1", "Ingress", name, namespace, metadata, spec=spec, status=_status(addresses))


def service(name, addresses=("192.0.2.51",), namespace="shop", annotations=None, created=None, **spec):
    spec = {"type": "LoadBalancer", "ports": [{"name": "http", "port": 80}], **spec}
    status = _status(addresses if spec["type"] == "LoadBalancer" else ())
    return make("v1", "Service", name, namespace, _metadata(annotations, created), spec=spec, status=status)


def node(name, *addresses, labels=None, **spec):
    status = {"addresses": [{"type": "InternalIP", "address": address} for address in addresses]}
    return make("v1", "Node", name, None, _metadata(None, labels=labels), spec=spec, status=status)


def identity(uid):
    return make("v1", "Namespace", "kube-system", None, {"uid": uid})


def http_route(name, hosts, *paths, namespace="shop", section=None, annotations=None, labels=None, kind="HTTPRoute"):
    """Accepted by the Gateway shop/edge. A path is a prefix, or (value, type)."""
    parent = {"name": "edge", "namespace": "shop", **({"sectionName": section} if section else {})}
    manifest = route(parent, hosts=hosts, kind=kind, name=name, namespace=namespace)
    manifest["metadata"].update(_metadata(annotations, labels=labels))
    typed = [(path, "PathPrefix") if isinstance(path, str) else path for path in paths]
    manifest["spec"]["rules"] = [{"matches": [{"path": {"value": value, "type": type}}]} for value, type in typed]
    return manifest


def solver(host, path_type="ImplementationSpecific", name="cm-acme-http-solver-x7k2p"):
    """The Ingress that cert-manager makes for an HTTP-01 challenge."""
    return ingress(name, (host, CHALLENGE, path_type), labels=_SOLVER_LABELS, ingressClassName="outer")


def solver_route(host, path_type="Exact", name="cm-acme-http-solver-x7k2p"):
    return http_route(name, [host], (CHALLENGE, path_type), labels=_SOLVER_LABELS)
