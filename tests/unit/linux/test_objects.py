"""How workloads come by the endpoint."""

from ansible_collections.pfkube.edge.plugins.module_utils._linux.migration.objects import FOR_PODS, configmaps_of


def workload(**pod):
    return {"spec": {"template": {"spec": pod}}}


def test_a_workload_that_named_no_port_gets_the_one_that_was_tried():
    cilium = next(place for place in FOR_PODS if place.name == "DaemonSet kube-system/cilium")
    agent, other = {"env": [{"name": "KUBERNETES_SERVICE_HOST", "value": "old.example.com"}]}, {}
    found = workload(containers=[agent], initContainers=[other])
    assert cilium.read(found) == "https://old.example.com:443"
    for url in ("https://api.example.com:6443", "https://old.example.com:443"):
        cilium.write(found, url)
        assert (cilium.read(found), len(agent["env"]), other) == (url, 2, {})


def test_a_configmap_is_found_in_volumes_and_in_the_environment():
    projected = {"projected": {"sources": [{"configMap": {"name": "b"}}, {"secret": {"name": "x"}}]}}
    found = workload(
        volumes=[{"configMap": {"name": "a"}}, projected, {"hostPath": {"path": "/run"}}],
        containers=[{"envFrom": [{"secretRef": {"name": "y"}}]}],
        initContainers=[{"envFrom": [{"configMapRef": {"name": "c"}}]}],
    )
    assert configmaps_of(found) == ["a", "b", "c"]
