"""The lookups and their reader against a real API server."""

import importlib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml
from ansible_collections.pfkube.edge.plugins.doc_fragments.kubernetes import ModuleDocFragment
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.access import Access
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.client import cluster as cluster_module
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.opening import open_reader
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.selection import Selection
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.gateway import gateway_routes
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.ingress import ingresses
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.registry import SOURCES
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.service import services

from tests.balanced import balancer, endpoints
from tests.checkout import ROOT, ansible_environment
from tests.lab.cluster import ApiError
from tests.lab.crds import EXPERIMENTAL, GROUP, crd, crds, dns_endpoint_crd
from tests.lab.host import wait_for
from tests.lab.image import first_config
from tests.traefik import GROUPS, ingress_route
from tests.unit.kube.objects import (
    declaration,
    dns_endpoint,
    from_objects,
    gateway,
    ingress,
    kite,
    listener,
    make,
    namespace,
    node,
    route,
    service,
)
from tests.unit.kube.selector_cases import CASES, LABELS

LOOKUPS = {source.lookup: source.read for source in SOURCES.values()}
ASSIGNED = {"loadBalancer": {"ingress": [{"ip": "192.0.2.5"}]}}
JINJA = "{{ 6 * 7 }}"


def connect(cluster, user="admin"):
    return open_reader(Access(kubeconfig=str(cluster.kubeconfig_for(user))), {})


def names(found):
    return [record["name"] for record in found]


def populate(cluster):
    """Returns the objects as the server stored them."""
    selector = {"from": "Selector", "selector": {"matchLabels": {"public": "true"}}}
    listeners = [listener(allowedRoutes={"namespaces": selector}), listener("tls", "TLS", 443)]
    parent = {"name": "edge", "namespace": "infra"}
    stored = cluster.apply(
        *crds(EXPERIMENTAL),
        dns_endpoint_crd(),
        crd("IngressRoute", ("v1alpha1",), GROUPS[0]),
        namespace("shop", labels={"public": "true"}),
        dns_endpoint(("node.example.com", "A", "192.0.2.23")),
        ingress(metadata={"labels": {"exposure": "public"}, "annotations": {"note": JINJA}}, status=ASSIGNED),
        ingress_route("app", "Host(`app.example.com`) || HostRegexp(`.+`)"),
        ingress("blog", "default", "blog.example.com"),
        service(type="LoadBalancer", ports=[{"name": "https", "port": 443, "nodePort": 30443}], status=ASSIGNED),
        node(
            "cp1",
            {"labels": {"node-role.kubernetes.io/control-plane": ""}},
            addresses=[{"type": "InternalIP", "address": "192.0.2.11"}],
        ),
        endpoints(balancer("arena", "7000/UDP", namespace="games"), {"cp1": "198.51.100.21"}),
        declaration("resources: [{type: backend, definition: {name: traefik}}]"),
        gateway(*listeners, namespace="infra"),
        route(parent),
        {**route(parent, kind="TLSRoute", name="db", namespace="infra"), "apiVersion": f"{GROUP}/v1alpha2"},
    )
    return [*stored, cluster.request("GET", "/api/v1/namespaces/default/services/kubernetes")]


def play(folder, tasks, *arguments, variables=None, cwd=None, program="ansible-playbook", **environment):
    playbook = [{"hosts": "localhost", "gather_facts": False, "vars": variables or {}, "tasks": tasks}]
    (folder / "play.yml").write_text(yaml.safe_dump(playbook))
    done = subprocess.run(
        [program, folder / "play.yml", *arguments],
        cwd=cwd or folder,
        env=ansible_environment(**environment),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    output = done.stdout + done.stderr
    assert done.returncode == 0, output
    return output


def gives(expression, expected, **variables):
    """A task that fails unless the expression has this value."""
    check = {"that": f"{expression} == expected"}
    return {"ansible.builtin.assert": check, "vars": {"expected": expected, **variables}}


def fails(expression, message):
    """A task that fails unless the expression fails with this message."""
    return {
        "block": [{"ansible.builtin.debug": {"msg": f"{{{{ {expression} }}}}"}}, {"ansible.builtin.fail": {}}],
        "rescue": [
            {"ansible.builtin.assert": {"that": "part in ansible_failed_result.msg"}, "vars": {"part": message}}
        ],
    }


def test_a_cluster_and_its_saved_objects_give_the_same_records(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "PAGE_SIZE", 1)
    assert gateway_routes(connect(cluster), Selection()) == []
    saved, live = from_objects(tmp_path, *populate(cluster)), connect(cluster)
    for read in LOOKUPS.values():
        found = read(live, Selection())
        assert found and found == read(saved, Selection())
        assert [record["problems"] for record in found if record["problems"]] == []
    routes = gateway_routes(live, Selection())
    assert [(record["source"], record["hosts"]) for record in routes] == [
        ("TLSRoute/infra/db", ["web.example.com"]),
        ("HTTPRoute/shop/web", ["web.example.com"]),
    ]
    assert gateway_routes(live, Selection(namespaces=("shop",))) == routes[1:]
    assert live.cluster_id() == cluster.request("GET", "/api/v1/namespaces/kube-system")["metadata"]["uid"]
    with pytest.raises(EdgeError, match=r"does not allow this account to list grpcroutes"):
        gateway_routes(connect(cluster, "nobody"), Selection())


def test_selectors_mean_what_the_api_server_means(cluster, tmp_path):
    objects = [service(name, metadata={"labels": labels}, clusterIP="None") for name, labels in LABELS.items()]
    cluster.apply(*objects)

    def from_server(option, selector):
        query = urlencode({option.replace("_s", "S"): selector})
        try:
            items = cluster.request("GET", f"/api/v1/namespaces/shop/services?{query}")["items"]
        except ApiError as error:
            assert error.status == 400
            return None
        return "".join(item["metadata"]["name"] for item in items)

    def from_reader(reader, option, selector):
        try:
            return "".join(names(services(reader, Selection(("shop",), **{option: selector}))))
        except EdgeError:
            return None

    assert [(*case[:2], from_server(*case[:2])) for case in CASES] == CASES
    for reader in (connect(cluster), from_objects(tmp_path, *objects)):
        assert [(*case[:2], from_reader(reader, *case[:2])) for case in CASES] == CASES


def test_an_account_confined_to_one_namespace(cluster):
    rbac = "rbac.authorization.k8s.io"
    rule = {"apiGroups": ["networking.k8s.io"], "resources": ["ingresses"], "verbs": ["list"]}
    binding = {"roleRef": {"kind": "Role", "name": "read"}, "subjects": [{"kind": "User", "name": "reader"}]}
    cluster.apply(
        ingress(),
        make(f"{rbac}/v1", "Role", "read", "shop", rules=[rule]),
        make(f"{rbac}/v1", "RoleBinding", "read", "shop", **binding),
    )
    review = {
        "spec": {
            "user": "reader",
            "resourceAttributes": {
                "namespace": "shop",
                "verb": "list",
                "group": "networking.k8s.io",
                "resource": "ingresses",
            },
        }
    }
    wait_for(
        lambda: cluster.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"][
            "allowed"
        ]
    )
    reader = connect(cluster, "reader")
    assert names(ingresses(reader, Selection(("shop",)))) == ["web"]
    assert ingresses(reader, Selection(("shop",), "no-such-label")) == []
    assert reader.cluster_id() == "unknown"
    with pytest.raises(EdgeError, match=r'list ingresses in all namespaces \(403: .*User "reader"'):
        ingresses(reader, Selection())


def test_the_examples_work_and_the_documented_keys_are_the_real_ones(cluster, tmp_path):
    (tmp_path / "manifests").mkdir()
    (tmp_path / "manifests" / "all.yaml").write_text(yaml.safe_dump_all(populate(cluster)))
    reader, tasks = connect(cluster), []
    notes = [note for note in yaml.safe_load(ModuleDocFragment.DOCUMENTATION)["notes"] if "Every record" in note]
    common = {key: {} for key in re.findall(r"C\((\w+)\)", " ".join(notes))}
    for name, read in LOOKUPS.items():
        plugin = importlib.import_module(f"ansible_collections.pfkube.edge.plugins.lookup.{name}")
        tasks += yaml.safe_load(plugin.EXAMPLES)
        own = yaml.safe_load(plugin.RETURN)["_list"]["contains"]
        assert_documented(read(reader, Selection()), {"contains": {**common, **own}})
    output = "".join(play(tmp_path, tasks, KUBECONFIG=str(cluster.kubeconfig)).split())
    for expected in (
        "web.example.com at 192.0.2.5",
        "web.example.com on port 80 of 192.0.2.80",
        *map(json.dumps, (["Ingress/default/blog", "Ingress/shop/web"], ["web.example.com"], ["192.0.2.5"])),
        *map(json.dumps, ([30443], ["192.0.2.11"], ["cp1"], ["traefik"])),
    ):
        assert "".join(expected.split()) in output


def assert_documented(values, documentation):
    for value in values:
        assert value.keys() == documentation["contains"].keys()
        for key, inner in documentation["contains"].items():
            if "contains" in inner:
                assert_documented(value[key], inner)


def test_options_variables_and_failures_under_an_awx_credential(cluster, tmp_path):
    cluster.apply(ingress(metadata={"annotations": {"note": JINJA}}), ingress("blog", "default"))
    (tmp_path / "a.json").write_text(json.dumps(ingress("a")))
    (tmp_path / "b.json").write_text(json.dumps(ingress("b", host="not a host")))
    unset = {
        "pfsense_kubeconfig": "",
        "pfsense_context": None,
        "pfsense_manifests": "",
        "pfsense_in_cluster": "{{ no }}",
    }
    variables = {**unset, "no": "False", "files": "a.json, b.json", "wrong": "invented-wrong-token"}
    variables |= {user: str(cluster.kubeconfig_for(user)) for user in ("admin", "nobody")}

    def call(options, function="query"):
        return f"{function}('pfkube.edge.ingresses', {options})"

    tasks = [
        gives(call("query='[].name'"), ["blog", "web"]),
        gives(call("namespaces='shop, kube-public', query='[].name'"), ["web"]),
        gives(call("label_selector='absent'"), []),
        gives(call("label_selector='absent'", "lookup"), []),
        gives(call("namespaces='shop'", "lookup") + ".name", "web"),
        gives(call("namespaces='shop'") + "[0].annotations.note | length", len(JINJA)),
        gives(call("query='length(@)'"), [2]),
        gives(call("query='[].name'"), ["a", "b"], pfsense_manifests="{{ files }}"),
        gives(call("kubeconfig=admin, query='[].name'"), ["blog", "web"], pfsense_manifests="{{ files }}"),
        fails(call("namespace='shop'"), "has no option namespace"),
        fails(call("'shop'"), "named options only"),
        fails(call("namespaces='shpo'"), "'shpo' does not exist"),
        fails(call("query='[?'"), "not valid JMESPath"),
        fails(call("validate_certs='ture'"), "Set it to true or false"),
        fails(call("api_key=wrong"), "rejected the credentials"),
        {**fails(call("query='@'"), "does not allow this account"), "vars": {"pfsense_kubeconfig": "{{ nobody }}"}},
    ]
    credential = {
        "K8S_AUTH_HOST": cluster.url,
        "K8S_AUTH_API_KEY": cluster.token,
        "K8S_AUTH_VERIFY_SSL": "True",
        "K8S_AUTH_SSL_CA_CERT": str(cluster.ca_path),
    }
    output = play(tmp_path, tasks, "-vvvv", variables=variables, **credential)
    assert "'Ingress/shop/b' is malformed" in output
    assert not [
        secret for secret in (cluster.token, cluster.token_for("nobody"), variables["wrong"]) if secret in output
    ]


@pytest.mark.parametrize(
    "core", [ROOT / ".build/core-2.16/bin", Path(sys.executable).parent], ids=["oldest", "current"]
)
def test_the_lookups_find_their_cluster_as_the_sync_does(cluster, tmp_path, core):
    if not core.exists():
        pytest.skip("ansible-core 2.16 is not installed; make test installs it")
    cluster.apply(ingress("live"))
    for folder in ("inventory", "files", "elsewhere"):
        (tmp_path / folder).mkdir()
    (tmp_path / "inventory/hosts").write_text("localhost ansible_connection=local\n")
    (tmp_path / "inventory/saved.json").write_text(json.dumps(ingress("saved")))
    (tmp_path / "files/filed.json").write_text(json.dumps(ingress("filed")))
    shutil.copy(cluster.kubeconfig, tmp_path / "admin.conf")
    call = "query('pfkube.edge.ingresses', query='[].name')"
    tasks = [
        gives(call, ["saved"], pfsense_manifests="saved.json"),
        gives(call, ["filed"], pfsense_manifests="filed.json"),
        gives(call, ["live"], pfsense_kubeconfig="admin.conf"),
        {**fails(call, "pfsense_cluster_timeout is not valid"), "vars": {"pfsense_cluster_timeout": "soon"}},
        {**fails(call, "of-the-process"), "environment": {"KUBECONFIG": "{{ playbook_dir }}/admin.conf"}},
    ]
    inventory, elsewhere = tmp_path / "inventory/hosts", tmp_path / "elsewhere"
    play(
        tmp_path, tasks, "-i", inventory, cwd=elsewhere, program=core / "ansible-playbook", KUBECONFIG="of-the-process"
    )


def test_a_new_source_is_its_own_files_and_one_registration(tmp_path):
    collection = tmp_path / "copy/ansible_collections/pfkube/edge"
    for folder in ("plugins", "meta"):
        shutil.copytree(ROOT / folder, collection / folder)
    sources, lookups = collection / "plugins/plugin_utils/_kube/sources", collection / "plugins/lookup"
    shutil.copy(ROOT / "tests/unit/kube/toy_source.py", sources / "kite.py")
    (lookups / "kite_hosts.py").write_text((lookups / "services.py").read_text().replace("services", "kite_hosts"))
    with (sources / "registry.py").open("a") as registry:
        registry.write("from .kite import KITES\nSOURCES[KITES.name] = KITES\n")

    from_objects(tmp_path, kite(), kite("old.example.com", "old.example.com"), service(status=ASSIGNED))
    (tmp_path / "config.xml").write_text(first_config(moved_gui=True))
    hosts = [["kite.example.com", "192.0.2.5"], ["old.example.com", "192.0.2.5"]]
    tasks = [
        gives("query('pfkube.edge.kite_hosts', query='[].[host, addresses[0]]')", hosts),
        {"pfkube.edge.diagnose": {}, "register": "doctor"},
        gives("doctor.summary | select('search', '2 Kites can be read') | list | length", 1),
    ]
    variables = {"pfsense_manifests": "objects.json", "pfsense_config_file": "config.xml"}
    play(tmp_path, tasks, variables=variables, ANSIBLE_COLLECTIONS_PATH=str(tmp_path / "copy"))
