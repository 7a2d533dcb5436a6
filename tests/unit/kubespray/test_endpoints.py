"""The filter kubespray_endpoints and the preflight, against values that kubespray itself computed."""

import json
from pathlib import Path

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.pfkube.edge.plugins.filter.kubespray_endpoints import kubespray_endpoints
from ansible_collections.pfkube.edge.plugins.plugin_utils._kubespray.preflight import preflight

from tests.inventories import EXTERNAL, inventory

CASES = {
    case["name"]: case for case in json.loads(Path(__file__).with_name("kubespray_cases.json").read_text())["cases"]
}
# For each case with a trap: whether it is fatal, and words of the remedy.
TRAPS = {
    "local_lb_port": [(False, "Set loadbalancer_apiserver_port: 6443")],
    "external_no_name_no_address": [(True, "Set loadbalancer_apiserver.address")],
    "external_and_local_unnamed": [(True, "Set loadbalancer_apiserver_localhost: false")],
    "bind_other_ip": [(False, "the same address"), (False, "to supplementary_addresses_in_ssl_keys")],
    "bind_ipv4_wildcard": [(False, "certificate does not name"), (False, "own port")],
    "bind_ipv6_compressed": [(False, "all eight groups")],
    "bind_address_report": [(False, "Rename the groups"), (False, "Remove access_ip")],
    "bind_address_report_dotted_key": [(False, "flat key"), (False, "Rename the groups")],
    "ipv6_external_address": [(True, "to a name")],
    "kube_vip_not_endpoint": [(False, "nobody's endpoint")],
}


def hostvars_of(case):
    shared = json.loads(
        json.dumps(case["vars"]).replace("{{ kube_vip_address }}", case["vars"].get("kube_vip_address", ""))
    )
    return {host: {**shared, **own, **case["facts"][host]} for host, own in case["host_vars"].items()}


@pytest.mark.parametrize("name", CASES)
def test_the_filter_computes_what_kubespray_did(name):
    case = CASES[name]
    assert kubespray_endpoints(hostvars_of(case), case["groups"]) == case["expected"]


@pytest.mark.parametrize("name", CASES)
def test_the_preflight_finds_each_trap_and_nothing_else(name):
    findings = preflight(hostvars_of(CASES[name]), CASES[name]["groups"])
    first_host = next(iter(CASES[name]["host_vars"]))
    findings = [finding for finding in findings if first_host in finding.hosts or name not in TRAPS]
    assert len(findings) == len(TRAPS.get(name, []))
    for finding, (fatal, remedy) in zip(findings, TRAPS.get(name, []), strict=True):
        assert (finding.fatal, remedy in finding.text) == (fatal, True), finding


def test_the_text_false_turns_the_local_proxy_on():
    given = inventory({**EXTERNAL, "loadbalancer_apiserver_localhost": "false"})
    assert kubespray_endpoints(**given)["w1"]["local_proxy"] == "nginx"
    assert [(finding.fatal, "takes as true" in finding.text) for finding in preflight(**given)] == [(False, True)]


def test_both_balancers_on_one_port_only_bypass_the_vip():
    shared = {"loadbalancer_apiserver": {"address": "192.0.2.100"}, "loadbalancer_apiserver_localhost": True}
    assert [(finding.fatal, "bypasses" in finding.text) for finding in preflight(**inventory(shared))] == [
        (False, True)
    ]


def test_the_old_wildcard_is_harmless_behind_an_external_balancer_alone():
    shared = {**EXTERNAL, "kube_apiserver_bind_address": "0.0.0.0"}
    assert preflight(**inventory(shared)) == []
    assert preflight(**inventory({**shared, "loadbalancer_apiserver_localhost": True}))[0].fatal


@pytest.mark.parametrize("groups", [None, ["cp1"], {"etcd": ["nobody"]}])
def test_wrong_arguments_show_the_usage(groups):
    with pytest.raises(AnsibleFilterError, match=r"Write hostvars \|"):
        kubespray_endpoints({}, groups)
