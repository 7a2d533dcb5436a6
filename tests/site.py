"""One site that uses every feature, starting from a firewall with nothing configured."""

from tests.driving import sync
from tests.lab import wait_for
from tests.manifests import ingress, node, service

CLUSTER_ASN, FIREWALL_ASN = 64513, 64512
VIP = "192.0.2.100"
MAIN_JOB = {
    "dns_enabled": True,
    "haproxy_enable": True,
    "ingress_enabled": True,
    "ingress_controller_service": "shop/traefik",
    "ingress_create_frontends": [{"name": "http", "listen": [{"address": "wan", "port": 80}]}],
    "bgp_enabled": True,
    "bgp_enable_daemon": True,
    "bgp_firewall_asn": FIREWALL_ASN,
    "bgp_peer_group": "metallb",
    "bgp_cluster_asn": CLUSTER_ASN,
    "bgp_prefixes": ["198.51.100.0/24"],
}
EVERY_FEATURE = {
    **MAIN_JOB,
    "dns_wildcards": True,
    "services_enabled": True,
    "services_addresses": "lan",
    "services_allowed_ports": "5000-5999",
    "apiserver_enabled": True,
    "apiserver_interface": "lan",
    "apiserver_pass_rule": True,
}
KUBESPRAY = {
    "loadbalancer_apiserver": {"address": VIP, "port": 6443},
    "apiserver_loadbalancer_domain_name": "k8s.example.com",
}
INVENTORY = {"kube_control_plane": {"hosts": {"n1": {"ip": "192.0.2.11"}}, "vars": KUBESPRAY}}
TASK_VARS = {
    **KUBESPRAY,
    "inventory_hostname": "n1",
    "groups": {"all": ["n1"], "kube_control_plane": ["n1"]},
    "hostvars": {"n1": {**KUBESPRAY, "ip": "192.0.2.11"}},
}

BALANCED = {"dns.pfsense.org/hostname": "db.example.com", "haproxy-service.pfsense.org/enabled": "true"}
OBJECTS = [
    ingress("app"),
    ingress("blog"),
    service("traefik", ["192.0.2.50"]),
    service("db", annotations=BALANCED, ports=[{"port": 5432}]),
    node("n1", "192.0.2.11"),
]


def sync_all(target, objects=OBJECTS, **options):
    return sync(target, objects, task_vars=TASK_VARS, **{**EVERY_FEATURE, **options})


def open_wan(tree):
    """The operator's own rule for clients on the WAN."""
    rule = {"type": "pass", "interface": "wan", "ipprotocol": "inet", "protocol": "tcp", "tracker": "1000"}
    tree["filter"]["rule"].append({**rule, "source": {"any": ""}, "destination": {"any": ""}})


def routed(firewall, host):
    return firewall.http(host, address=firewall.wan_address)


def assert_main_job_is_done(firewall, speaker):
    """For OBJECTS, with a backend named ingress at 192.0.2.50 port 80."""
    assert (firewall.resolve("app.example.com"), firewall.resolve("db.example.com")) == (["192.0.2.50"], ["192.0.2.51"])
    assert routed(firewall, "app.example.com") == (200, "ingress")
    assert routed(firewall, "other.example.com")[0] == 503
    wait_for(speaker.established, 30)


def without_revision(tree):
    """The config, leaving out its revision and the empty containers that pfSense treats as absent."""
    return {key: value for key, value in tree.items() if key != "revision" and value != ""}
