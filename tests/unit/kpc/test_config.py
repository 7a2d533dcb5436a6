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
    "dns_proxied_hosts": r"\.example\.com$",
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


ON = {"enabled": True, "dnsBackends": {"unbound": {"enabled": True}}}
PROXY = {"haproxy-ingress-proxy": {"enabled": True, "defaultFrontend": "lan", "defaultBackend": "traefik"}}
ALIASES = "pfsense-dns-haproxy-ingress-proxy"
LAN = {"lan": {"hostname": "edge.example.com"}}


@pytest.mark.parametrize(
    ("plugins", "variable", "value", "note"),
    [
        ({"pfsense-dns-ingresses": {**ON, "ingressLabelSelector": "a=b"}}, "dns_label_selector", None, "kpc ignores"),
        ({"pfsense-dns-ingresses": {**ON, "serviceLabelSelector": "a=b"}}, "dns_label_selector", "a=b", ""),
        ({"pfsense-dns-ingresses": {**ON, "allowedHostRegex": False}}, "dns_allowed_hosts", None, ""),
        ({"pfsense-dns-services": {**ON, "allowedHostRegex": "0"}}, "dns_service_allowed_hosts", None, ""),
        ({"pfsense-dns-services": {"enabled": True}}, "dns_enabled", None, "none of its dnsBackends"),
        ({"pfsense-dns-services": ON, "pfsense-dns-ingresses": {"enabled": 1}}, "dns_sources", ["services"], "none of"),
        ({ALIASES: {**ON, "frontends": LAN}}, "dns_enabled", None, "needs haproxy-ingress-proxy"),
        ({**PROXY, ALIASES: {**ON, "frontends": None}}, "dns_enabled", None, "a frontend with a hostname"),
        (
            {**PROXY, ALIASES: {**ON, "frontends": {**LAN, "a": None, "b": {"hostname": ""}}}},
            "dns_frontends",
            [{"frontend": "lan", "same_as": "edge.example.com"}],
            "",
        ),
        ({**PROXY, ALIASES: {**ON, "frontends": {"wan": LAN["lan"]}}}, "dns_enabled", True, "wan, which is no default"),
        ({"haproxy-ingress-proxy": {"enabled": True, "defaultBackend": "a"}}, "ingress_frontends", [], "no defaultFro"),
        (
            {"pfsense-dns-services": {**ON, "dnsBackends": {"unbound": ON, "dnsmasq": ON}}},
            "dns_resolver",
            "both",
            "runs only one",
        ),
        ({"metallb": {"enabled": True, "bgp-implementation": None}}, "bgp_enabled", None, "made no peers"),
        ({"metallb": {"enabled": True, "bgp-implementation": "frr"}}, "bgp_enabled", True, "pfsense_bgp_peer_group"),
        (
            {"metallb": {"enabled": 1, "bgp-implementation": "frr", "options": {"frr": {"template": {"weight": 0}}}}},
            "bgp_template",
            None,
            "pfsense_bgp_peer_group",
        ),
    ],
)
def test_missing_and_blank_settings_mean_what_they_do_to_kpc(plugins, variable, value, note):
    result = kpc_variables({"controller-id": "prod", "enabled": True, "plugins": plugins})
    assert result["variables"].get(f"pfsense_{variable}") == value
    usual = ("The password", "Annotations may", "This does not say where")
    assert [note in one for one in result["notes"] if not one.startswith(usual)] == [True] * bool(note)


def test_a_config_that_does_not_say_enabled_was_disabled():
    assert any("disabled as a whole" in note for note in kpc_variables({"plugins": PROXY})["notes"])


def test_only_the_configmap_says_where_the_store_is():
    def asks(given):
        return any("pfsense_kpc_controller" in note for note in kpc_variables(given)["notes"])

    def listed(**metadata):
        other = {"metadata": {"name": "other-config"}, "data": {"config": "a: b"}}
        return {"items": [other, {"metadata": {"name": "kpc-config", **metadata}, "data": {"config": CONFIG}}]}

    assert [asks({"config": yaml.safe_load(CONFIG)}), asks(listed()), asks(listed(namespace="a"))] == [
        True,
        True,
        False,
    ]
    assert kpc_variables(listed(namespace="a"))["variables"]["pfsense_kpc_controller"] == "a/kpc"


def test_something_else_is_refused():
    with pytest.raises(AnsibleFilterError, match="not kpc's config"):
        kpc_variables("kind: Pod")
