"""Which updates count as a change."""

import copy

import pytest
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.client.watch import Update
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.registry import SOURCES
from ansible_collections.pfkube.edge.plugins.plugin_utils._watch.mirror import Mirror
from ansible_collections.pfkube.edge.plugins.plugin_utils._watch.settings import read_settings

from tests.manifests import PROXY, ingress, node, service
from tests.unit.kube.objects import declaration, gateway, listener, namespace, route

SELECTIVE = {"namespaces": {"from": "Selector", "selector": {"matchLabels": {"edge": "yes"}}}}
OBJECTS = {
    "Ingress/shop/app": ingress("app", addresses=["192.0.2.11", "192.0.2.12"]),
    "Service/shop/lb": service("lb"),
    "Service/shop/db": service("db", type="ClusterIP"),
    "Node/n1": node("n1", "192.0.2.21"),
    "ConfigMap/kube-system/proxy": declaration("resources: []"),
    "HTTPRoute/shop/web": route(),
    "Gateway": gateway(listener(allowedRoutes=SELECTIVE)),
    "Namespace": namespace("shop", labels={"edge": "yes"}),
}
DEFAULTS = [source for source in SOURCES.values() if source.on_by_default]
ANNOTATIONS, LABELS = "metadata annotations", "metadata labels"


def all_mirrors(labels="*"):
    return [Mirror(source, read_settings({"ruleset": "r", "labels": labels})) for source in DEFAULTS]


def update(type, raw):
    (subject,) = {one for each in all_mirrors() for one in each.subjects if one.kind.name == raw["kind"]}
    return Update(subject, type, [raw])


def filled(labels="*"):
    """A function that gives updates to the mirrors, which hold all the objects."""
    mirrors = all_mirrors(labels)

    def apply(updates):
        return {name for mirror in mirrors for name in mirror.apply(updates)}

    apply([update("ADDED", raw) for raw in OBJECTS.values()])
    return apply


def modified(source, path, value):
    raw = place = copy.deepcopy(OBJECTS[source])
    *steps, last = path.split()
    for step in steps:
        place = place[int(step)] if step.isdigit() else place.setdefault(step, {})
    place[last] = value
    return [update("MODIFIED", raw)]


@pytest.mark.parametrize(
    "edit",
    [
        ("Ingress/shop/app", "metadata resourceVersion", "99"),
        ("Ingress/shop/app", "status loadBalancer ingress", [{"ip": "192.0.2.12"}, {"ip": "192.0.2.11"}]),
        ("Ingress/shop/app", ANNOTATIONS, {"example.org/revision": "2", "notpfsense.org/x": "y"}),
        ("Ingress/shop/app", "spec rules 0 http paths 0 backend service name", "canary"),
        ("Service/shop/lb", "spec selector", {"app": "green"}),
        ("Service/shop/db", LABELS, {"version": "2"}),
        ("Node/n1", "status conditions", [{"type": "DiskPressure", "lastHeartbeatTime": "2026-01-01T00:00:00Z"}]),
        ("ConfigMap/kube-system/proxy", "data data", "# A comment\nresources: []"),
        ("HTTPRoute/shop/web", "status parents 0 conditions 0 message", "Accepted again"),
        ("Gateway", ANNOTATIONS, {"example.org/revision": "2"}),
        ("Namespace", f"{LABELS} team", "blue"),
    ],
)
def test_what_no_feature_uses_is_no_change(edit):
    apply = filled()
    assert apply(modified(*edit)) == set()


@pytest.mark.parametrize(
    "edit",
    [
        ("Ingress/shop/app", "status loadBalancer ingress", [{"ip": "192.0.2.12"}]),
        ("Ingress/shop/app", "spec rules 0 http paths 0 path", "/api"),
        ("Ingress/shop/app", ANNOTATIONS, {f"{PROXY}frontend": "wan"}),
        ("Ingress/shop/app", ANNOTATIONS, {"kubernetes.io/ingress.class": "inner"}),
        ("Ingress/shop/app", ANNOTATIONS, {"external-dns.kubernetes.io/target": "192.0.2.9"}),
        ("Ingress/shop/app", ANNOTATIONS, {"nginx.ingress.kubernetes.io/backend-protocol": "GRPC"}),
        ("Ingress/shop/app", ANNOTATIONS, {"nginx.ingress.kubernetes.io/server-alias": "www.example.com"}),
        ("Ingress/shop/app", LABELS, {"tier": "edge"}),
        ("Service/shop/lb", "spec type", "ClusterIP"),
        ("Service/shop/db", "spec type", "NodePort"),
        ("Service/shop/db", "spec ports 0 appProtocol", "grpc"),
        ("Service/shop/db", "spec externalIPs", ["192.0.2.83"]),
        ("Service/shop/db", ANNOTATIONS, {"external-dns.alpha.kubernetes.io/hostname": "db.example.com"}),
        ("Node/n1", "status addresses 0 address", "192.0.2.22"),
        ("ConfigMap/kube-system/proxy", "data data", "resources: [{type: backend, definition: {name: a}}]"),
        ("HTTPRoute/shop/web", "status parents 0 conditions 0 status", "False"),
        ("Gateway", "status addresses", [{"value": "192.0.2.81"}]),
        ("Gateway", ANNOTATIONS, {"dns.pfsense.org/target": "192.0.2.9"}),
        ("Namespace", f"{LABELS} edge", "no"),
    ],
)
def test_what_a_feature_uses_is_a_change_once(edit):
    apply = filled()
    assert apply(modified(*edit)) == {edit[0] if "/" in edit[0] else "HTTPRoute/shop/web"}
    assert apply(modified(*edit)) == set()


def test_only_the_named_labels_count():
    apply = filled("tier")
    assert apply(modified("Ingress/shop/app", LABELS, {"version": "2"})) == set()
    assert apply(modified("Ingress/shop/app", LABELS, {"tier": ""})) == {"Ingress/shop/app"}


@pytest.mark.parametrize("source", ["Ingress/shop/app", "HTTPRoute/shop/web"])
def test_an_object_goes_by_an_event_or_a_new_list_but_not_by_a_failure(source):
    listed = update("LISTED", OBJECTS[source])
    assert filled()([Update(listed.subject, "FAILED", []), listed]) == set()
    assert filled()([listed._replace(objects=[])]) == {source}
    assert filled()([listed._replace(type="DELETED")]) == {source}
