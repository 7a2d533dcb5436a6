"""The event source's watches against a real API server, under the shipped RBAC."""

import contextlib

from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.client import watch
from ansible_collections.pfkube.edge.plugins.plugin_utils._watch.event_source import Changes
from ansible_collections.pfkube.edge.plugins.plugin_utils._watch.settings import read_settings

from tests.deployment import account_environment
from tests.lab import wait_for
from tests.lab.crds import EXPERIMENTAL, crds
from tests.manifests import ingress, node, service
from tests.unit.kube.objects import declaration, gateway, route


def test_every_kind_is_followed_through_a_new_crd_and_a_restart(cluster, monkeypatch):
    for name, value in account_environment(cluster).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(watch, "DISCOVERY_SECONDS", 0.5)
    monkeypatch.setattr(watch, "LONGEST_PAUSE", 0.5)
    cluster.apply(ingress("old"), ingress("steady"))
    with contextlib.closing(Changes(read_settings({"ruleset": "test"}))) as changes:

        def expect(*sources):
            seen = set()
            wait_for(lambda: seen.update(changes.take()) or (changes.ready and seen >= set(sources)), 90)
            assert seen == set(sources)

        def arrived():
            return {raw["metadata"]["resourceVersion"] for one in list(changes._updates) for raw in one.objects}

        expect("Ingress/shop/old", "Ingress/shop/steady")
        untrusted = declaration("resources: []", namespace="shop")
        cluster.apply(untrusted, service("lb"), node("n1", "192.0.2.21"), declaration("resources: []"))
        expect("Service/shop/lb", "Node/n1", "ConfigMap/kube-system/proxy")
        passthrough = {**route(kind="TLSRoute"), "apiVersion": "gateway.networking.k8s.io/v1alpha2"}
        stored = cluster.apply(*crds(EXPERIMENTAL), gateway(), passthrough)[-2:]
        # Each kind finds its CRD in its own time, and a status is a second write. A late one would be another change.
        wait_for(lambda: {raw["metadata"]["resourceVersion"] for raw in stored} <= arrived(), 90)
        expect("TLSRoute/shop/web")

        # Deleted while the server is down, so that no watch can have seen it.
        cluster.server.stop()
        cluster.plane.etcd.delete(["/registry/ingress/shop/old"])
        cluster.restart()
        cluster.apply(ingress("new"))
        expect("Ingress/shop/old", "Ingress/shop/new")
