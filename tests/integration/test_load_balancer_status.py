"""The status of LoadBalancer Services on a real API server, and owners and HA pairs that share a pool."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import yaml

from tests.balanced import LAN, addresses, balancer, faults, node, serve
from tests.checkout import ROOT
from tests.driving import feature_roles, module, playbook, variables
from tests.lab import wait_for
from tests.lab.cluster import ApiError
from tests.unit.kube.objects import make

UDP = "7000/UDP"


def status(cluster, service):
    metadata = service["metadata"]
    stored = cluster.request("GET", f"/api/v1/namespaces/{metadata['namespace']}/services/{metadata['name']}")
    return stored["status"]["loadBalancer"].get("ingress", [])


def versions(cluster):
    return [item["metadata"]["resourceVersion"] for item in cluster.request("GET", "/api/v1/services")["items"]]


def grant(cluster, file):
    """Gives the user "writer" what that file gives the service account."""
    documents = [one for one in yaml.safe_load_all((ROOT / "deploy" / file).read_text()) if "Role" in one["kind"]]
    user = [{"kind": "User", "name": "writer"}]
    cluster.apply(*({**one, "subjects": user} if "subjects" in one else one for one in documents))


def test_the_status_follows_the_firewall_and_only_for_our_class(firewall, cluster, backup):
    ours = balancer("ours", UDP)
    other = balancer("other", UDP, loadBalancerClass="example.com/other", shown=["192.0.2.200"])
    cluster.apply(node(21), ours, other)
    untouched = versions(cluster)
    assert "would get the status 192.0.2.201" in "".join(serve(firewall, cluster, check=True)["summary"])
    serve(backup, cluster)
    firewall.fault("filter_load_fails")
    assert "cannot define table" in serve(firewall, cluster, fails=True)
    assert versions(cluster) == untouched and "pfkube1" not in firewall.config_xml()

    serve(firewall, cluster)
    given = [{"ip": "192.0.2.201", "ipMode": "Proxy"}]
    assert status(cluster, ours) == given and status(cluster, other)[0]["ip"] == "192.0.2.200"
    written = versions(cluster)
    assert not serve(firewall, cluster)["changed"] and versions(cluster) == written

    cluster.apply({**ours, "status": {"loadBalancer": {}}})
    result = serve(firewall, cluster)
    assert result["changed"] and not result["saved"] and status(cluster, ours) == given
    serve(firewall, cluster, [{**LAN, "namespaces": ["games"]}])
    assert status(cluster, ours) == []


def test_a_service_that_changes_its_class_during_the_run_is_not_written(firewall, cluster):
    ours, successor = (
        balancer("web", UDP, loadBalancerClass=None),
        balancer("web", UDP, loadBalancerClass="x.example/y"),
    )
    cluster.apply(node(21), ours, plain := balancer("plain", UDP, loadBalancerClass=None))
    firewall.before_request(2, lambda: (cluster.delete(ours), cluster.apply(successor)))
    serve(firewall, cluster, services_default_class=True)
    assert status(cluster, successor) == [] and status(cluster, plain)


def test_a_status_that_a_policy_refuses_fails_the_run(firewall, cluster):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["services/status"]}
    checks = [{"expression": "object.metadata.name != 'guarded'", "message": "its status is not yours"}]
    specs = {
        "ValidatingAdmissionPolicy": {"matchConstraints": {"resourceRules": [rule]}, "validations": checks},
        "ValidatingAdmissionPolicyBinding": {"policyName": "guard", "validationActions": ["Deny"]},
    }
    policy = [make("admissionregistration.k8s.io/v1", kind, "guard", None, spec=spec) for kind, spec in specs.items()]
    cluster.apply(node(21), balancer("guarded", UDP), plain := balancer("plain", UDP), *policy)

    def is_enforced():
        try:
            path = "/api/v1/namespaces/shop/services/guarded/status"
            cluster.request("PUT", path, cluster.request("GET", path))
        except ApiError:
            return True
        return False

    wait_for(is_enforced)
    message = serve(firewall, cluster, fails=True)
    assert "serves Service/shop/guarded, but" in message and "its status is not yours" in message
    assert status(cluster, plain)


def test_the_playbooks_name_a_missing_right_finish_later_and_clear_at_the_end(firewall, cluster):
    game = balancer("game", UDP, externalTrafficPolicy="Local")
    web = balancer("web", UDP, notes={"dns.pfsense.org/hostname": "web.example.com"})
    cluster.apply(node(21), web, game)
    grant(cluster, "rbac.yml")
    account = {"kubeconfig": str(cluster.kubeconfig_for("writer")), "services_pools": [LAN]}
    message = serve(firewall, cluster, **account, fails=True)
    assert "serves Service/shop/web" in message and "lacks the right to patch services/status" in message
    assert "Service/shop/game" not in firewall.config_xml()

    grant(cluster, "rbac-load-balancer.yml")
    wait_for(lambda: "game" not in faults(serve(firewall, cluster, **account, check=True)))
    playbook(feature_roles("services", "dns"), variables(firewall, **account))
    assert [status(cluster, one)[0]["ip"] for one in (web, game)] == ["192.0.2.200", "192.0.2.201"]
    assert firewall.resolve("web.example.com") == ["192.0.2.200"]

    unreachable = playbook("pfkube.edge.uninstall", variables(firewall), "--check")
    assert (
        "still show an address that is dead" in unreachable.text
        and "Service/shop/web (192.0.2.200)" in unreachable.text
    )
    playbook("pfkube.edge.uninstall", variables(firewall, **account))
    assert status(cluster, web) == status(cluster, game) == [] and "pfkube1" not in firewall.config_xml()


def test_two_owners_race_for_the_last_address(firewall):
    pools, both_have_read = [{**LAN, "addresses": ["192.0.2.200"]}], Barrier(2)
    # The first two requests are the reads. Neither is answered before the other has come.
    for number in (1, 2):
        firewall.before_request(number, lambda: both_have_read.wait(60))
    with ThreadPoolExecutor(2) as runs:
        results = list(
            runs.map(lambda owner: serve(firewall, [node(21), balancer(owner, UDP)], pools, owner=owner), ("a", "b"))
        )
    loser, winner = sorted(results, key=lambda result: result["changed"])
    assert list(addresses(winner).values()) == ["192.0.2.200"] and not addresses(loser)
    assert "no free IPv4 address" in "".join(faults(loser).values())
    assert firewall.counts()["writes"] == 1 and firewall.counts()["requests"] == 5


def test_in_a_pair_the_address_rides_on_carp_and_fails_over(firewall, second_firewall, http_backend):
    firewall.sync_to(second_firewall)
    web = balancer("web", 8080, "7000/UDP")
    http_backend("web", "192.0.2.21", web["spec"]["ports"][0]["nodePort"])
    pair = {
        "secondary_url": second_firewall.url,
        "secondary_password": second_firewall.password,
        "haproxy_enable": True,
    }
    assert "has no IPv4 CARP address" in faults(serve(firewall, [node(21), web], **pair))["web"]

    carp = {"address": "192.0.2.100", "interface": "lan", "mode": "carp", "password": "shared"}
    module(firewall, "virtual_ips", [carp], owner="network")
    firewall.settle()
    assert addresses(serve(firewall, [node(21), web], **pair)) == {"web": "192.0.2.200"}
    firewall.settle()
    assert not serve(firewall, [node(21), web], **pair)["changed"]
    firewall.set_carp("BACKUP")
    second_firewall.set_carp("MASTER")
    assert second_firewall.http("any", port=8080, address="192.0.2.200") == (200, "web")
    assert second_firewall.config()["nat"] == firewall.config()["nat"]


def test_a_name_that_pfsense_keeps_is_refused_for_an_alias(firewall):
    for name in ("ssh", "rdr"):
        assert "pfSense keeps that name" in module(firewall, "aliases", [{"name": name}], fails=True)
