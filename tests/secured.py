"""A frontend that ends TLS, with the Secrets and Ingresses of its tenants."""

import base64

from tests.driving import sync
from tests.lab import pki
from tests.manifests import ingress, service
from tests.unit.kube.objects import make

WEB = {"name": "web", "listen": [{"address": "wan", "port": 8080}, {"address": "wan", "port": 8443, "tls": True}]}
SETTINGS = {
    "ingress_enabled": True,
    "haproxy_enable": True,
    "ingress_controller_service": "traefik/traefik",
    "ingress_secret_namespaces": ["shop", "blog", "infra"],
    "ingress_create_frontends": [{**WEB, "pass_rule": True}],
}
CONTROLLER = service("traefik", ["192.0.2.50"], "traefik")


def issue(*names, **options):
    return pki.authority().issue(*names, **options)


def secret(name, pair, namespace="shop"):
    """As cert-manager writes it."""
    fields = {"ca.crt": "", "tls.crt": pair.certificate, "tls.key": pair.key}
    data = {key: base64.b64encode(text.encode()).decode() for key, text in fields.items()}
    return make("v1", "Secret", name, namespace, type="kubernetes.io/tls", data=data)


def secured(name, *rules, **options):
    """An Ingress whose hosts have the Secret of its own name."""
    manifest = ingress(name, *rules, **options)
    hosts = list(dict.fromkeys(rule["host"] for rule in manifest["spec"]["rules"]))
    manifest["spec"]["tls"] = [{"hosts": hosts, "secretName": name}]
    return manifest


def publish(target, *objects, **options):
    return sync(target, [CONTROLLER, *objects], **{**SETTINGS, **options})


def traces_of(pair):
    """Pieces of a private key, in each form in which it could leak."""
    body = pair.key.splitlines()[1][12:52]
    return [body, base64.b64encode(pair.key.encode()).decode()[60:100]]
