"""Entries and ConfigMaps in the shapes in which kpc leaves them."""

import json
import re

from ansible_collections.pfkube.edge.plugins.module_utils._schema.draft import Edit
from ansible_collections.pfkube.edge.plugins.module_utils._targets.config_xml import Document

from tests.unit.kube.objects import make

KPC = "created by kpc - do not edit"
NAME = "kubernetes-pfsense-controller"
FRONTENDS = "installedpackages/haproxy/ha_backends/item"
BACKENDS = "installedpackages/haproxy/ha_pools/item"


def append(backup, path, *trees):
    document = Document(backup.read_bytes(), "The backup")
    document.apply(Edit(path, [*range(len(document.value(path) or [])), *trees]))
    backup.write_bytes(document.to_bytes())


def override(name, address, *aliases):
    """With aliases, it is the operator's."""

    def split(name):
        return dict(zip(("host", "domain"), name.split(".", 1), strict=True))

    items = [{**split(alias), "description": KPC} for alias in aliases]
    return {**split(name), "ip": address, "descr": "" if items else KPC, "aliases": {"item": items} if items else ""}


def host_test(host, path="/", method="beg"):
    pattern = re.escape(host).replace(r"\*", r"[^\.]+")
    return (rf"hdr(host) -m reg -i ^{pattern}(:[0-9]+)?$ " if host else "") + f"path -m {method} {path}"


def shared_frontend(ingress, *tests, backend="traefik", parent="lan-http", controller="prod"):
    name = f"{parent}-shop-{ingress}-{controller}"
    tests = tests or [host_test(f"{ingress}.example.com")]
    acls = [{"name": f"{name}-rule-{n}", "expression": "custom", "value": test} for n, test in enumerate(tests)]
    actions = [{"action": "use_backend", "use_backendbackend": backend, "acl": acl["name"]} for acl in acls]
    fields = {"ha_acls": {"item": acls}, "a_actionitems": {"item": actions}}
    return {"name": name, "desc": KPC, "status": "active", "secondary": "yes", "primary_frontend": parent, **fields}


def store(name=NAME, namespace="kube-system", **plugins):
    data = {plugin.replace("_", "-"): json.dumps(value) for plugin, value in plugins.items()}
    return make("v1", "ConfigMap", f"{name}-store", namespace, data=data)


def managed(**objects):
    """The store of a DNS plugin, for objects that are named for their hosts."""
    hosts = {f"{host}.example.com": {"resource": {"namespace": "shop", "name": name}} for host, name in objects.items()}
    return {"managed_hosts": hosts}
