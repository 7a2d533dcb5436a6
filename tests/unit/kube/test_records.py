import copy
import json

import pytest
import yaml
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.selection import Selection
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.declaration import declarations
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.gateway import gateway_routes
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.ingress import ingresses
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.node import nodes
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.service import services

from tests.unit.kube.objects import (
    declaration,
    from_objects,
    gateway,
    ingress,
    listener,
    make,
    namespace,
    node,
    route,
    service,
)

RANGES = "service.beta.kubernetes.io/load-balancer-source-ranges"
BACKEND = """
resources:
  - type: backend
    definition: {name: traefik, checkssl: yes, advanced: null}
    ha_servers:
      - {type: node-service, serviceName: traefik, servicePort: "80"}
      - {type: node-static, definition: {name: spare, address: 192.0.2.14, port: 80}}
"""
READERS = {
    "Ingress": ingresses,
    "Service": services,
    "Node": nodes,
    "ConfigMap": declarations,
    "HTTPRoute": gateway_routes,
}


def read(folder, item, *others):
    [record] = READERS[item["kind"]](from_objects(folder, item, *others), Selection())
    return record


def balancer(*entries):
    return {"loadBalancer": {"ingress": list(entries)}}


def addresses(*pairs):
    return [{"type": kind, "address": address} for kind, address in pairs]


def test_ingress(tmp_path):
    annotations = {"kubernetes.io/ingress.class": "old", "kubectl.kubernetes.io/last-applied-configuration": "{}"}
    ips = ["2001:DB8:0::1", "192.0.2.10", "192.0.2.9", "192.0.2.9", "0.0.0.0", "::"]
    item = ingress(
        metadata={"annotations": annotations, "deletionTimestamp": "2026-01-31T12:00:00Z"},
        status=balancer(*({"ip": ip} for ip in ips), {"hostname": "lb.example.net"}, {}),
    )
    other = [
        {"pathType": "ImplementationSpecific", "backend": {"resource": {"kind": "Bucket", "name": "assets"}}},
        {"path": "/a", "pathType": "Exact", "backend": {"service": {"name": "api", "port": {"name": "http"}}}},
    ]
    item["spec"]["rules"] += [{"host": "*.Example.com."}, {"http": {"paths": other}}]
    item["spec"]["tls"] = [{"hosts": ["web.example.com"]}, {"secretName": "default"}]
    assert read(tmp_path, item) == {
        "kind": "Ingress",
        "namespace": "shop",
        "name": "web",
        "source": "Ingress/shop/web",
        "created": "",
        "labels": {},
        "annotations": {"kubernetes.io/ingress.class": "old"},
        "deleting": True,
        "problems": [],
        "ingress_class": "old",
        "hosts": ["*.example.com", "web.example.com"],
        "tls": [{"hosts": ["web.example.com"], "secret": ""}, {"hosts": [], "secret": "default"}],
        "tls_hosts": ["web.example.com"],
        "rules": [
            {"host": "web.example.com", "paths": [{"path": "/", "path_type": "Prefix", "service": "web", "port": 80}]},
            {"host": "*.example.com", "paths": []},
            {
                "host": "",
                "paths": [
                    {"path": "", "path_type": "ImplementationSpecific", "service": "", "port": None},
                    {"path": "/a", "path_type": "Exact", "service": "api", "port": "http"},
                ],
            },
        ],
        "default_backend": False,
        "addresses": ["192.0.2.9", "192.0.2.10", "2001:db8::1"],
        "hostnames": ["lb.example.net"],
    }


@pytest.mark.parametrize(
    "host", ["*", "192.0.2.1", "a b.example.com", "a.example.com\n", "a.example.com:80", ["a"], "."]
)
def test_a_bad_host_does_not_become_a_catch_all(tmp_path, host):
    record = read(tmp_path, ingress(host=host))
    assert record["rules"] == []
    assert [problem.split()[0] for problem in record["problems"]] == ["spec.rules[0].host"]


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        (service(), {"type": "ClusterIP", "external_traffic_policy": "Cluster", "health_check_node_port": None}),
        (service(), {"ports": [{"name": "", "protocol": "TCP", "port": 80, "node_port": None, "app_protocol": ""}]}),
        (service(clusterIP="None"), {"cluster_ips": [], "ip_families": []}),
        (service(clusterIPs=["2001:db8::1", "192.0.2.1"]), {"ip_families": ["IPv6", "IPv4"]}),
        (service(externalIPs=["192.0.2.10", "192.0.2.9"]), {"external_ips": ["192.0.2.9", "192.0.2.10"]}),
        (
            service(status=balancer({"ip": "192.0.2.5", "hostname": "a.example"})),
            {"addresses": ["192.0.2.5"], "hostnames": ["a.example"]},
        ),
        (service(metadata={"annotations": {RANGES: " 192.0.2.5/24, x"}}), {"source_ranges": ["192.0.2.5/24", "x"]}),
        (service(metadata={"annotations": {RANGES: " "}}), {"source_ranges": []}),
        (service(metadata={"annotations": {RANGES: "x"}}, loadBalancerSourceRanges=[" y "]), {"source_ranges": ["y"]}),
        (node(), {"address": "", "ready": False, "control_plane": False, "excluded": False, "leaving": False}),
        (
            node(addresses=addresses(("InternalIP", "2001:db8::1"), ("Hostname", "n1"), ("ExternalIP", "192.0.2.1"))),
            {"addresses": ["192.0.2.1", "2001:db8::1"], "address": "192.0.2.1"},
        ),
        (
            node(
                addresses=addresses(
                    ("ExternalIP", "192.0.2.1"), ("InternalIP", "192.0.2.9"), ("InternalIP", "192.0.2.2")
                )
            ),
            {"addresses": ["192.0.2.9"], "internal_ips": ["192.0.2.9", "192.0.2.2"], "external_ips": ["192.0.2.1"]},
        ),
        (node(conditions=[{"type": "Ready", "status": "True"}]), {"ready": True}),
        (node(conditions=[{"type": "Ready", "status": "Unknown"}]), {"ready": False}),
        (node(spec={"unschedulable": True}), {"unschedulable": True, "leaving": False}),
        (node(spec={"taints": [{"key": "ToBeDeletedByClusterAutoscaler"}]}), {"leaving": True}),
        (node(metadata={"deletionTimestamp": "2026-01-31T12:00:00Z"}), {"leaving": True}),
        (node(metadata={"labels": {"node-role.kubernetes.io/control-plane": ""}}), {"control_plane": True}),
        *(
            (
                node(metadata={"labels": {"node.kubernetes.io/exclude-from-external-load-balancers": value}}),
                {"excluded": value not in ("false", "False", "0")},
            )
            for value in ("false", "False", "0", "", "true", "no", "karpenter")
        ),
    ],
)
def test_services_and_nodes(tmp_path, item, expected):
    record = read(tmp_path, item)
    assert {key: record[key] for key in expected} == expected
    assert record["problems"] == []


@pytest.mark.parametrize(
    ("item", "problem"),
    [
        (ingress(spec=None), "spec has neither rules nor a defaultBackend"),
        (ingress(name=None), "metadata.name is missing"),
        (ingress(name="a\nb"), r"metadata.name is 'a\nb'"),
        ({**ingress(), "apiVersion": "extensions/v1beta1"}, "does not serve"),
        (ingress(status=balancer({"ip": "192.0.2.256"})), "ingress[0].ip is '192.0.2.256', which is not an IP address"),
        (ingress(status=balancer({"ip": "2001:db8::1%eth0"})), "not an IP address"),
        (service(type="Nodeport"), "spec.type is 'Nodeport'"),
        (service(ports=[{"port": 70000}]), "not a port"),
        (service(loadBalancerSourceRanges="192.0.2.0/24"), "spec.loadBalancerSourceRanges must be a list"),
        (declaration(None), "data.data is missing"),
        (declaration("resources: ["), "data.data is not valid YAML"),
        (declaration("- type: backend"), "one YAML mapping"),
        (declaration("backends: []"), "resources is missing"),
        (declaration("resources: " + "[" * 200), "nested deeper"),
        (declaration(BACKEND.replace("node-static", "static")), "resources[0].ha_servers[1].type is 'static'"),
        (declaration(BACKEND.replace('"80"', "0")), "servicePort"),
    ],
)
def test_problems_name_the_field(tmp_path, item, problem):
    assert problem in read(tmp_path, item)["problems"][0]


def test_declarations(tmp_path):
    record = read(tmp_path, declaration(BACKEND + "  - {type: frontend}"), make("v1", "ConfigMap", "unlabelled"))
    follows = {"serviceName": "traefik", "serviceNamespace": "kube-system", "servicePort": 80}
    servers = [
        {"type": "node-service", "definition": {}, **follows},
        {"type": "node-static", "definition": {"name": "spare", "address": "192.0.2.14", "port": 80}},
    ]
    definition = {"name": "traefik", "checkssl": True, "advanced": None}
    assert record["resources"] == [{"type": "backend", "definition": definition, "ha_servers": servers}]
    assert record["problems"] == ["resources[1].definition.name is missing"]


def test_a_selector_narrows_declarations(tmp_path):
    unlabelled = make("v1", "ConfigMap", "c", metadata={"labels": {"tier": "edge"}})
    reader = from_objects(tmp_path, declaration(BACKEND, "a", tier="edge"), declaration(BACKEND, "b"), unlabelled)
    assert [record["name"] for record in declarations(reader, Selection(label_selector="tier"))] == ["a"]


def mutations(value):
    """The value with each of its parts in turn replaced by each wrong thing."""
    yield from (None, True, -1, "?", [None], {"x": []})
    if isinstance(value, (dict, list)):
        for key in value if isinstance(value, dict) else range(len(value)):
            for mutated in mutations(value[key]):
                changed = copy.copy(value)
                changed[key] = mutated
                yield changed


@pytest.mark.parametrize(
    "item",
    [
        ingress(metadata={"creationTimestamp": "", "annotations": {"a": "b"}}, status=balancer({"ip": "192.0.2.1"})),
        service(clusterIPs=["192.0.2.1"], ipFamilies=["IPv4"], loadBalancerSourceRanges=["192.0.2.0/24"]),
        node(addresses=addresses(("InternalIP", "192.0.2.1")), conditions=[{"type": "Ready", "status": "True"}]),
        route({"name": "edge", "port": 80, "namespace": "shop"}),
    ],
    ids=lambda item: item["kind"],
)
def test_any_damage_still_gives_a_record(tmp_path, item):
    for part in item.keys() - {"apiVersion", "kind"}:
        for mutated in mutations(item[part]):
            assert read(tmp_path, {**item, part: mutated}, gateway())["kind"] == item["kind"]


def test_any_damage_to_a_declaration_gives_its_resource_or_a_problem(tmp_path):
    for mutated in mutations(yaml.safe_load(BACKEND)):
        record = read(tmp_path, declaration(json.dumps(mutated)))
        assert bool(record["resources"]) != bool(record["problems"]), mutated


def test_any_damage_to_a_gateway_leaves_its_route_explained(tmp_path):
    selector = {"matchLabels": {"a": "b"}, "matchExpressions": [{"key": "a", "operator": "In", "values": ["b"]}]}
    allowed = {"kinds": [{"kind": "HTTPRoute"}], "namespaces": {"from": "Selector", "selector": selector}}
    item = gateway(listener(hostname="*.example.com", allowedRoutes=allowed))
    for part in ("metadata", "spec", "status"):
        for mutated in mutations(item[part]):
            record = read(tmp_path, route(), {**item, part: mutated}, namespace("shop", labels={"a": "b"}))
            assert sum(bool(record[key]) for key in ("attachments", "pending", "refused")) == 1, mutated
