import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.selection import Selection
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.ingress import ingresses
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.node import nodes
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.service import services

from tests.unit.kube.objects import (
    from_objects,
    ingress,
    node,
    service,
)
from tests.unit.kube.selector_cases import CASES, LABELS


@pytest.mark.parametrize(("option", "selector", "expected"), CASES)
def test_selectors(tmp_path, option, selector, expected):
    objects = [service(name, metadata={"labels": labels}, clusterIP="None") for name, labels in LABELS.items()]
    reader, selection = from_objects(tmp_path, *objects), Selection(**{option: selector})
    if expected is None:
        with pytest.raises(EdgeError, match=option.replace("_", " ")):
            services(reader, selection)
    else:
        assert "".join(record["name"] for record in services(reader, selection)) == expected


def test_namespaces_select_and_records_are_sorted(tmp_path):
    places = [("b", "shop"), ("a", "shop"), ("c", None), ("d", "other")]
    reader = from_objects(tmp_path, node(), *(ingress(*place) for place in places))
    selection = Selection(namespaces=("shop", "default", "shop"))
    found = [record["source"] for record in ingresses(reader, selection)]
    assert found == ["Ingress/default/c", "Ingress/shop/a", "Ingress/shop/b"]
    assert [record["source"] for record in nodes(reader, selection)] == ["Node/n1"]


@pytest.mark.parametrize("name", ["", "*", "Shop", "shop/secrets"])
def test_a_namespace_must_be_a_name(tmp_path, name):
    with pytest.raises(EdgeError, match="is not a namespace name"):
        ingresses(from_objects(tmp_path), Selection(namespaces=(name,)))


def test_an_object_with_unreadable_labels_is_not_dropped(tmp_path):
    reader = from_objects(tmp_path, ingress(metadata={"labels": ["tier=edge"]}))
    [record] = ingresses(reader, Selection(label_selector="tier=edge"))
    assert record["problems"] == ["metadata.labels must be a mapping"]
