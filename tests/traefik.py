"""Traefik's routes, and its Service."""

from tests.manifests import service
from tests.unit.kube.objects import make

GROUPS = ("traefik.io", "traefik.containo.us")
SECURE = {"entryPoints": ["websecure"], "tls": {}}


def ingress_route(name, *rules, namespace="shop", annotations=None, kind="IngressRoute", group=GROUPS[0], **spec):
    """With no rule, it serves <name>.example.com. The keyword `to` names the Service."""
    services = [{"name": spec.pop("to", name), "port": 80}]
    routes = [{"match": rule, "services": services} for rule in rules or [f"Host(`{name}.example.com`)"]]
    metadata = {"annotations": annotations} if annotations else {}
    return make(f"{group}/v1alpha1", kind, name, namespace, metadata, spec={"routes": routes, **spec})


def tcp_route(name, *rules, **options):
    return ingress_route(name, *rules or [f"HostSNI(`{name}.example.com`)"], kind="IngressRouteTCP", **options)


def traefik_service(*addresses, name="traefik", namespace="kube-system", **spec):
    return service(name, addresses, namespace, **spec)
