import json
import subprocess
import sys

import pytest
import yaml
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube import documents, manifests
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.selection import Selection
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.ingress import ingresses
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.node import nodes
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.service import services

from tests.checkout import COLLECTIONS
from tests.unit.kube.objects import (
    from_objects,
    from_paths,
    ingress,
    make,
    namespace,
    service,
)

WEB = yaml.safe_dump(ingress())
LIST = {"apiVersion": "v1", "items": [ingress()], "kind": "List"}
BARE = {key: value for key, value in ingress().items() if key not in ("apiVersion", "kind")}
HELM = f"""Pulled: registry.example.com/web:1.0
Digest: sha256:0123
---
# Source: web/templates/disabled.yaml
---
apiVersion: v1
kind: Secret
metadata: {{name: web}}
---
# Source: web/templates/ingress.yaml
{WEB}---
"""
ANCHORS = """
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: &name web, namespace: shop}
defaults: &defaults {path: /old, pathType: Prefix}
spec:
  rules:
    - host: web.example.com
      http:
        paths:
          - path: /
            <<: *defaults
            backend: {service: {name: *name, port: {number: 80}}}
"""
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 12)
)
ALIAS_CHAIN = "a0: &a0 []\n" + "".join(f"a{level}: &a{level} [*a{level - 1}]\n" for level in range(1, 200))
SAVED = {
    "yaml": WEB.encode(),
    "crlf with bom": WEB.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": WEB.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without bom": WEB.encode("utf-16-be"),
    "json with tabs": json.dumps(ingress(), indent="\t").encode(),
    "json stream": (json.dumps(service()) + "\n" + json.dumps(ingress())).encode(),
    "json array": json.dumps([ingress()]).encode(),
    "flow style": yaml.safe_dump(ingress(), default_flow_style=True).encode(),
    "list": yaml.safe_dump(LIST).encode(),
    "typed list": json.dumps({"apiVersion": "networking.k8s.io/v1", "kind": "IngressList", "items": [BARE]}).encode(),
    "helm": HELM.encode(),
    "anchors": ANCHORS.encode(),
    "anchor defined again": ANCHORS.replace("metadata:", "earlier: &name other\nmetadata:").encode(),
    "same object twice": f"{WEB}---\n\ufeff{WEB}".encode(),
}
DAMAGED = {
    "empty": ("", "is empty"),
    "comments only": ("# nothing\n---\n", "holds no Kubernetes manifests"),
    "values": ("replicas: 2\n", "holds no Kubernetes manifests"),
    "cut json": (json.dumps(LIST, indent=1)[:-30], "not valid JSON at line"),
    "cut before kind": (yaml.safe_dump(LIST).removesuffix("kind: List\n"), "has no kind.*cut off"),
    "cut inside kind": (yaml.safe_dump(LIST)[:-3], "ends inside its kind"),
    "cut after kind": (f"{WEB}---\napiVersion: v1\nkind: Serv", "document 2, has nothing but"),
    "cut inside a key": (f"{WEB}---\napiVer", "document 2, is not an object"),
    "list without items": ("apiVersion: v1\nkind: List\n", "list without items"),
    "one page": (json.dumps({**LIST, "metadata": {"continue": "x"}}), "only one page"),
    "no apiVersion": (WEB.partition("\n")[2], "has no apiVersion"),
    "kind in lower case": (WEB.replace("Ingress", "ingress"), "misspells .* its Ingress"),
    "no separator": (WEB + WEB, "'---' line may be missing"),
    "tab": ("kind: Secret\ndata:\n\tpassword: hunter2\n", "not valid YAML at line 3.*tabs"),
    "template": ("kind: Service\nmetadata:\n  name: {{ .Release.Name }}\n", "render it first"),
    "unquoted wildcard": ("host: *example\n", "quote a value"),
    "defined twice": (
        f"{WEB}---\n{yaml.safe_dump(ingress(host='b.example.com'))}",
        "Ingress/shop/web is defined twice",
    ),
    "alias bomb": (BOMB, "aliases that expand"),
    "text bomb": (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]\n", "aliases that expand"),
    "merge bomb": (
        f"a: &a {{{', '.join(f'k{n}: x' for n in range(1000))}}}\nb: [{'{<<: *a}, ' * 1000}]\n",
        "aliases that expand",
    ),
    "alias loop": ("a: &a [*a]\n", "no finished anchor"),
    "alias loop in an earlier item": ("a: &a [1, [*a], 2]\n", "no finished anchor"),
    "alias chain": (ALIAS_CHAIN, "nested deeper"),
    "deep yaml": ("a: " + "[" * 101 + "]" * 101, "nested deeper"),
    "very deep yaml": ("a: " + "[" * 100_000, "nested deeper|nesting depth"),
    "deep json": ("[" * 101 + "]" * 101, "nested deeper"),
    "very deep json": ("[" * 100_000, "nested deeper"),
}


def names(reader, **selection):
    return [record["name"] for record in ingresses(reader, Selection(**selection))]


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_record(tmp_path, form):
    (tmp_path / "saved").write_bytes(SAVED[form])
    expected = ingresses(from_objects(tmp_path, ingress()), Selection())
    assert ingresses(from_paths(tmp_path / "saved"), Selection()) == expected


@pytest.mark.parametrize("fault", DAMAGED)
def test_a_damaged_file_is_named_with_its_fault(tmp_path, fault):
    text, message = DAMAGED[fault]
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(EdgeError, match=message) as caught:
        from_paths(tmp_path / "bad.yaml")
    assert "bad.yaml" in str(caught.value)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("module", "limit"),
    [(documents, "MAX_FILE_BYTES"), (documents, "MAX_VALUES"), (manifests, "MAX_FILES"), (manifests, "MAX_TOTAL_SIZE")],
)
@pytest.mark.parametrize("form", ["yaml", "json array"])
def test_limits(tmp_path, monkeypatch, module, limit, form):
    for name in ("a.yaml", "b.yaml"):
        (tmp_path / name).write_bytes(SAVED[form])
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(EdgeError, match="the limit of"):
        from_paths(tmp_path)


def test_a_folder_is_searched_and_its_other_files_are_ignored(tmp_path):
    files = {
        "z.YML": yaml.safe_dump(ingress("a")),
        "deep/er/b.json": json.dumps(ingress("b")),
        ".git/c.yaml": yaml.safe_dump(ingress("c")),
        "README.md": "{{",
        "Chart.yaml": "apiVersion: v2\nname: web\n",
        "values.yaml": "kind: Deployment\nreplicas: 2\n",
        "kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n",
        "patch.yaml": "- {op: remove, path: /spec}\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    assert names(from_paths(tmp_path, tmp_path / "z.YML")) == ["a", "b"]


@pytest.mark.parametrize(("name", "message"), [("", "folder .* holds no Kubernetes"), ("typo", "typo does not exist")])
def test_a_path_without_manifests_is_not_an_empty_cluster(tmp_path, name, message):
    with pytest.raises(EdgeError, match=message):
        from_paths(tmp_path / name)


def test_an_empty_list_is_an_empty_cluster(tmp_path):
    assert names(from_objects(tmp_path)) == []


def test_a_kind_of_another_group_is_ignored(tmp_path):
    reader = from_objects(tmp_path, make("serving.knative.dev/v1", "Service", "knative", spec={}), service())
    assert [record["name"] for record in services(reader, Selection())] == ["web"]


def test_unquoted_values_become_the_strings_that_were_meant(tmp_path):
    labels = "{a: true, b: No, c: 1.10, d: 007, e: 12:30, f: 2026-01-31, g: null, 80: 443, on: !!str yes}"
    metadata = f"{{name: 123, creationTimestamp: 2026-01-31T14:00:00+02:00, labels: {labels}}}"
    (tmp_path / "a.yaml").write_text(f"apiVersion: v1\nkind: Node\nmetadata: {metadata}\n")
    [record] = nodes(from_paths(tmp_path), Selection())
    assert (record["name"], record["created"], record["problems"]) == ("123", "2026-01-31T12:00:00Z", [])
    assert record["labels"] == {
        "a": "true",
        "b": "false",
        "c": "1.10",
        "d": "007",
        "e": "12:30",
        "f": "2026-01-31",
        "g": "",
        "80": "443",
        "on": "yes",
    }


def test_cluster_id(tmp_path):
    assert from_objects(tmp_path, namespace("kube-system", uid="abc")).cluster_id() == "abc"
    assert from_objects(tmp_path, namespace("shop", uid="abc")).cluster_id() is None


def test_only_a_full_list_of_namespaces_shows_that_one_is_missing(tmp_path):
    assert names(from_objects(tmp_path, ingress(), namespace("kube-system")), namespaces=("shpo",)) == []
    reader = from_objects(tmp_path, service(), namespace("kube-system"), namespace("default"))
    assert names(reader, namespaces=("shop", "default")) == []
    with pytest.raises(EdgeError, match="'shpo' does not exist in the manifests"):
        names(reader, namespaces=("shpo",))


def test_manifests_load_no_client_library(tmp_path):
    (tmp_path / "web.yaml").write_text(WEB)
    code = f"""
import sys
from {manifests.__package__} import access, opening, selection, sources
reader = opening.open_reader(access.Access(manifests=(".",)), {{}})
found = sources.ingress.ingresses(reader, selection.Selection())
print(len(found), sorted(sys.modules.keys() & {{"kubernetes", "urllib3"}}))
"""
    environment = {"PYTHONPATH": str(COLLECTIONS)}
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True) == "1 []\n"


@pytest.mark.parametrize("dump", [yaml.safe_dump, json.dumps])
def test_a_saved_list_is_refused_wherever_it_is_cut(tmp_path, dump):
    text = dump(LIST).strip()
    for length in range(len(text)):
        (tmp_path / "cut").write_text(text[:length])
        with pytest.raises(EdgeError):
            from_paths(tmp_path / "cut")
