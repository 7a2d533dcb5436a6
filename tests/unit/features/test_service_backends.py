"""Whether a Service is reached at its status addresses or at its node ports, on a config.xml file."""

import pytest

from tests.driving import module, sync
from tests.manifests import node, service

NODE = node("n1", "192.0.2.11")
STATUS, NODE_PORT = ["198.51.100.10:80"], ["192.0.2.11:30080"]
DECLARED = {
    "type": "backend",
    "definition": {"name": "web"},
    "ha_servers": [{"type": "node-service", "serviceNamespace": "shop", "serviceName": "web", "servicePort": 80}],
}
USES = {
    "controller": {
        "ingress_enabled": True,
        "ingress_frontends": "lan-http",
        "ingress_controller_service": "shop/web",
    },
    "annotated": {"services_enabled": True, "services_addresses": "wan", "services_allowed_ports": "80"},
    "declared": {"services_enabled": True, "services_sources": "declarations", "services_declarations": [DECLARED]},
}


def web(*addresses, node_port=30080, annotations=None, **spec):
    annotations = {"haproxy-service.pfsense.org/enabled": "true", **(annotations or {})}
    return service("web", addresses, annotations=annotations, ports=[{"port": 80, "nodePort": node_port}], **spec)


@pytest.fixture(params=USES)
def servers(request, backup):
    """Syncs, and gives the backend's servers. The result and the backend are kept as attributes."""

    def run(*objects):
        run.result = sync(backup, list(objects), **USES[request.param])
        scope = "ingress" if request.param == "controller" else "services"
        (run.backend,) = module(backup, "haproxy_backends", None, state="gathered", scope=scope)["gathered"]
        return [f"{server['address']}:{server['port']}" for server in run.backend.get("servers", [])]

    run.use = request.param
    return run


def warned(servers, words):
    return any(words in warning for warning in servers.result["warnings"])


def test_node_ports_stand_in_until_the_first_address_and_a_blank_status_changes_nothing(servers):
    assert servers(NODE, web()) == NODE_PORT
    assert servers(node("n2", "192.0.2.12"), web()) == ["192.0.2.12:30080"]
    assert servers(web()) == ["192.0.2.12:30080"]
    assert servers(NODE, web("198.51.100.10")) == STATUS
    assert (servers(NODE, web()), servers.result["changed"]) == (STATUS, False)


def test_a_backend_with_no_servers_is_reported_in_each_run(servers):
    for _run in range(2):
        assert (servers(NODE, web(node_port=None)), warned(servers, "has no servers")) == ([], True)


@pytest.mark.parametrize("address", ["127.0.0.1", "169.254.1.1", "224.0.0.1"])
def test_an_address_that_names_no_other_machine_is_no_server(servers, address):
    assert servers(node("n0", address), node("n1", address, "192.0.2.11"), web(address)) == NODE_PORT
    assert servers(NODE, web(address, "198.51.100.10")) == STATUS


def test_such_an_address_that_was_saved_earlier_goes(servers, backup):
    servers(web("198.51.100.10"))
    backup.write_text(backup.read_text().replace("198.51.100.10", "127.0.0.1"))
    assert servers(web("127.0.0.1")) == []


@pytest.mark.parametrize(
    ("ranges", "expected"),
    [
        (["203.0.113.0/24"], NODE_PORT),
        (["203.0.113.7/32", "192.0.2.0/28"], STATUS),
        (["0.0.0.0/0"], STATUS),
        (["2001:db8::/32"], STATUS),
    ],
)
def test_source_ranges_that_leave_out_the_firewall_mean_the_node_ports(servers, ranges, expected):
    assert servers(NODE, web("198.51.100.10", loadBalancerSourceRanges=ranges)) == expected
    assert not warned(servers, "leave out the firewall")
    # A load balancer's own frontend enforces them.
    assert (ranges[0] in servers.backend.get("advanced", "")) == (expected == NODE_PORT and servers.use != "annotated")


def test_without_node_ports_such_ranges_are_reported(servers):
    ranges = {"service.beta.kubernetes.io/load-balancer-source-ranges": "203.0.113.0/24"}
    assert servers(NODE, web("198.51.100.10", node_port=None, annotations=ranges)) == STATUS
    assert warned(servers, "Service/shop/web leave out the firewall")


@pytest.mark.parametrize("servers", ["controller"], indirect=True)
def test_node_ports_that_are_kept_keep_their_ranges(servers):
    pending = web(loadBalancerSourceRanges=["203.0.113.0/24"])
    servers(NODE, pending)
    assert (servers(pending), "203.0.113.0/24" in servers.backend["advanced"]) == (NODE_PORT, True)


@pytest.mark.parametrize("servers", ["controller", "annotated"], indirect=True)
def test_a_server_that_was_disabled_in_the_gui_stays_so(servers, backup):
    servers(NODE, web(type="NodePort"))
    before, _active, after = backup.read_text().rpartition("<status>active</status>")
    backup.write_text(f"{before}<status>disabled</status>{after}")
    servers(NODE, node("n2", "192.0.2.12"), web(type="NodePort"))
    assert [server["status"] for server in servers.backend["servers"]] == ["disabled", "active"]
    assert warned(servers, "The server n1 of the backend")
