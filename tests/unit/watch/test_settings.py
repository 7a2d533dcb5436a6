"""The event source's options."""

import asyncio
import runpy

import pytest
import yaml
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.registry import SOURCES
from ansible_collections.pfkube.edge.plugins.plugin_utils._watch.settings import OPTIONS, read_settings, subjects

from tests.checkout import COLLECTIONS

EDA = COLLECTIONS / "ansible_collections/pfkube/edge/extensions/eda"
SOURCE = runpy.run_path(str(EDA / "plugins/event_source/cluster_changes.py"))


def test_the_documentation_and_both_rulebooks_have_every_option():
    documented = yaml.safe_load(SOURCE["DOCUMENTATION"])["options"]
    defaults = {option: field.default for option, field in OPTIONS.fields.items()}
    assert {option: entry.get("default") for option, entry in documented.items()} == defaults
    assert documented["sources"]["choices"] == list(SOURCES)
    for name in ("sync.yml", "sync_awx.yml"):
        (ruleset,) = yaml.safe_load((EDA / "rulebooks" / name).read_text())
        assert ruleset["sources"][0]["pfkube.edge.cluster_changes"].keys() == defaults.keys()


def test_text_and_empty_options_mean_what_they_should():
    given = {"ruleset": "r", "in_cluster": "False", "settle": "0", "resync": "", "namespaces": "a, b", "labels": []}
    settings = read_settings({**given, "sources": "ingresses,nodes"})
    assert [settings[option] for option in ("in_cluster", "settle", "resync", "labels")] == [False, 0, 300, []]
    watched = {
        (subject.kind.name, subject.namespace)
        for name in settings["sources"]
        for subject in subjects(SOURCES[name], settings)
    }
    assert watched == {("Ingress", "a"), ("Ingress", "b"), ("Node", "")}


def test_by_default_every_kind_that_a_sync_reads_is_watched():
    settings = read_settings({"ruleset": "r"})
    watched = {subject.kind.name for name in settings["sources"] for subject in subjects(SOURCES[name], settings)}
    routing = {"Gateway", "ListenerSet", "Namespace", "HTTPRoute", "GRPCRoute", "TLSRoute"}
    assert watched == {"Ingress", "Service", "Node", "ConfigMap", *routing}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ruleset": ""}, "ruleset is missing"),
        ({"setle": 1}, "no option 'setle'.*settle"),
        ({"max_wait": "soon"}, "max_wait: 'soon' is out of range"),
        ({"sources": "pods"}, "'pods' is not a choice"),
        ({"namespaces": "a/b"}, "use the name of a namespace"),
        ({"kubeconfig": "/no/such/kubeconfig"}, "/no/such/kubeconfig"),
    ],
)
def test_a_bad_option_stops_the_source_with_its_cause(options, message):
    with pytest.raises(EdgeError, match=message):
        asyncio.run(asyncio.wait_for(SOURCE["main"](asyncio.Queue(), {"ruleset": "r", **options}), 30))
