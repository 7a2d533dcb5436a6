"""A file target that several namespaces share, with names, routes and load balancers."""

from tests.driving import module, sync
from tests.manifests import PROXY, ingress, service

SETTINGS = {
    "dns_enabled": True,
    "ingress_enabled": True,
    "ingress_frontends": "lan-http",
    "ingress_allowed_frontends": "wan-http",
    "ingress_backend": "one",
    "ingress_allowed_backends": "two",
    "services_enabled": True,
    "services_addresses": "lan",
    "services_allowed_ports": "5000-5999",
}
OLD, YOUNG = "2026-01-01", "2026-06-01"
ON_WAN = {f"{PROXY}frontend": "wan-http"}
_KINDS = {
    "dns": ["unbound_overrides"],
    "ingress": ["haproxy_routes"],
    "services": ["haproxy_frontends", "haproxy_backends"],
}


def prepare(backup):
    """Adds the operator's backends, and a second frontend."""
    frontend = {"name": "wan-http", "listen": [{"address": "wan", "port": 8080}]}
    lists = {"haproxy_backends": [{"name": "one"}, {"name": "two"}], "haproxy_frontends": [frontend]}
    module(backup, "transaction", [lists], owner="operator")
    return backup


def publish(backup, objects, **options):
    return sync(backup, objects, **{**SETTINGS, **options})


def balanced(name, *ports, annotations=None, **options):
    annotations = {"haproxy-service.pfsense.org/enabled": "true", **(annotations or {})}
    listed = [{"name": f"p{port}", "port": port} for port in ports]
    return service(name, annotations=annotations, ports=listed, **options)


def solver(number, host, **options):
    return ingress(
        f"cm-acme-http-solver-{number}", (host, f"/.well-known/acme-challenge/t{number}", "Exact"), **options
    )


def saved(backup):
    """The owner's entries by kind."""
    parts = [{"scope": scope, **{kind: [] for kind in kinds}} for scope, kinds in _KINDS.items()]
    return module(backup, "transaction", parts, state="gathered")["gathered"]


def names(backup):
    return {entry["name"]: (entry["source"], *entry["addresses"]) for entry in saved(backup)["unbound_overrides"]}


def routes(backup):
    return {(entry["frontend"], entry["host"]) for entry in saved(backup)["haproxy_routes"]}


def ports(backup):
    return sorted((entry["listen"][0]["port"], entry["source"]) for entry in saved(backup)["haproxy_frontends"])
