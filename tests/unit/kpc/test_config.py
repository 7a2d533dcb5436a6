import re

import pytest
import yaml
from ansible.errors import AnsibleFilterError
from ansible_collections.pfkube.edge.plugins.filter.kpc_variables import kpc_variables

CONFIG = r"""
controller-id: prod
enabled: true
plugins:
  metallb:
    enabled: true
    nodeLabelSelector: edge=yes
    nodeFieldSelector:
    configMap: metallb-system/config
    bgp-implementation: frr
    options:
      frr: {template: {peergroup: metallb, password: md5-secret, timers_keepalive: 10}}
  haproxy-declarative: {enabled: false}
  haproxy-ingress-proxy: {enabled: true, defaultEnabled: false, defaultFrontend: "wan, lan", defaultBackend: traefik}
  pfsense-dns-services: {enabled: true, dnsBackends: {unbound: {enabled: true}, dnsmasq: {enabled: false}}}
  pfsense-dns-haproxy-ingress-proxy:
    enabled: true
    allowedHostRegex: /\.example\.com$$/
    dnsBackends: {unbound: {enabled: true}}
    frontends: {lan: {hostname: edge.example.com}}
  home-made: {enabled: true}
"""
VARIABLES = {
    "owner": "prod",
    "kpc_controller_id": "prod",
    "bgp_enabled": True,
    "bgp_kubespray_defaults": False,
    "bgp_label_selector": "edge=yes",
    "bgp_peer_group": "metallb",
    "bgp_template": {"timers_keepalive": 10},
    "ingress_enabled": True,
    "ingress_sources": ["ingresses"],
    "ingress_default_enabled": False,
    "ingress_frontends": ["wan", "lan"],
    "ingress_backend": "traefik",
    "dns_enabled": True,
    "dns_sources": ["ingresses", "services"],
    "dns_external_dns": False,
    "dns_resolver": "unbound",
    "dns_allowed_hosts": r"\.example\.com$",
    "dns_service_allowed_hosts": ".*",
    "dns_frontends": [{"frontend": "lan", "same_as": "edge.example.com"}],
    "dns_proxied_only": True,
}


@pytest.mark.parametrize(
    ("given", "more"),
    [
        (CONFIG, {}),
        (
            {"metadata": {"name": "kpc-config", "namespace": "kpc"}, "data": {"config": CONFIG}},
            {"kpc_controller": "kpc/kpc"},
        ),
        (
            yaml.safe_dump(
                {
                    "pfsense": {"url": "https://192.0.2.1", "insecure": True, "password": "gui-secret"},
                    "config": yaml.safe_load(CONFIG),
                }
            ),
            {"url": "https://192.0.2.1", "validate_certs": False},
        ),
    ],
    ids=["config", "configmap", "helm"],
)
def test_the_variables_and_what_has_no_equivalent(given, more):
    result = kpc_variables(given)
    assert result["variables"] == {f"pfsense_{name}": value for name, value in (VARIABLES | more).items()}
    assert sorted(note for note in result["notes"] if "no equivalent" in note) == [
        "The plugin home-made has no equivalent.",
        "metallb.configMap has no equivalent.",
    ]
    assert "-secret" not in str(result)


@pytest.mark.parametrize(
    ("php", "allowed"),
    [
        ("/.*/", ["a.example.com", "b.example.org"]),
        (r"#^A\.EXAMPLE#i", ["a.example.com"]),
        (r"{(?<tld>org)\z}", ["b.example.org"]),
        ("/example/A", []),
        ("/[[:alpha:]]+/", []),
        (r"/\p{L}/", []),
        ("example", []),
    ],
)
def test_php_patterns_allow_the_same_hosts_or_none(php, allowed):
    result = kpc_variables({"plugins": {"pfsense-dns-ingresses": {"enabled": True, "allowedHostRegex": php}}})
    pattern = result["variables"]["pfsense_dns_allowed_hosts"]
    assert [host for host in ("a.example.com", "b.example.org") if re.search(pattern, host)] == allowed
    assert (pattern == "(?!)") == any("allowedHostRegex" in note for note in result["notes"])


@pytest.mark.parametrize(
    ("plugin", "variable"),
    [
        ("haproxy-ingress-proxy", "pfsense_ingress_default_enabled"),
        ("pfsense-dns-ingresses", "pfsense_dns_default_enabled"),
    ],
)
@pytest.mark.parametrize(
    ("written", "meaning"),
    [
        *((written, False) for written in ("", "~", "null", '""', "0", '"0"', "0.0", "n", "[]", "{}", "off", "false")),
        *((written, True) for written in ("true", "yes", "1", '"true"', '"false"', "disabled")),
    ],
)
def test_default_enabled_means_what_it_does_to_kpc(plugin, variable, written, meaning):
    config = f"plugins:\n  {plugin}:\n    enabled: true\n    defaultEnabled: {written}\n"
    for result in map(kpc_variables, (config, yaml.safe_load(config))):
        assert result["variables"][variable] is meaning
        assert any(variable in note for note in result["notes"]) == (written not in ("off", "false", "true", "yes"))


def test_a_missing_default_enabled_keeps_the_default():
    result = kpc_variables({"plugins": {"haproxy-ingress-proxy": {"enabled": True}}})
    assert "pfsense_ingress_default_enabled" not in result["variables"]


def test_something_else_is_refused():
    with pytest.raises(AnsibleFilterError, match="not kpc's config"):
        kpc_variables("kind: Pod")
