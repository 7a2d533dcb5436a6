"""A feature says what it needs, and makes plain data of plain data."""

import json

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.pfkube.edge.plugins.module_utils._pfsense.catalog import CATALOG
from ansible_collections.pfkube.edge.plugins.module_utils._planner.work import possible_services
from ansible_collections.pfkube.edge.plugins.module_utils._run.arguments import request_from, with_defaults
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.plugin_utils._ansible.entries_filter import entries_filter
from ansible_collections.pfkube.edge.plugins.plugin_utils._features.catalog import FEATURES
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.play import Play
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.records import Gatherer
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.settings import settings_of
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.reader import Forbidden

from tests.driving import manifest_file, variables
from tests.manifests import ingress, service
from tests.site import EVERY_FEATURE, OBJECTS, TASK_VARS

BALANCED = {"haproxy-service.pfsense.org/enabled": "true"}
PORTS = [{"port": 5432, "nodePort": 30432}]
AT_ITS_ADDRESS = service("db", annotations=BALANCED, ports=PORTS)
AWAITING_ITS_ADDRESS = service("db", addresses=[], annotations=BALANCED, ports=PORTS)
AT_THE_NODES = service("db", type="NodePort", annotations=BALANCED, ports=PORTS)


@pytest.fixture
def gather(backup, tmp_path):
    """The records and the settings of a feature, and the kinds that were listed."""

    def run(name, objects, forbidden="", **options):
        manifests = manifest_file(tmp_path / "objects.json", objects)
        given = {**variables(backup, manifests=manifests, **{**EVERY_FEATURE, **options}), **TASK_VARS}
        play, listed = Play(given.get, given), set()
        objects_of = play.cluster.objects

        def watched(kind, *selection):
            listed.add(kind.plural)
            if kind.plural == forbidden:
                raise Forbidden(f"This account may not list {forbidden}.")
            return objects_of(kind, *selection)

        play.cluster.objects = watched
        settings = settings_of(play, FEATURES[name])
        return Gatherer(play).complete(FEATURES[name], settings, {}), settings, listed

    return run


@pytest.mark.parametrize("name", FEATURES)
def test_what_goes_in_and_what_comes_out_is_json(gather, name):
    frontends = [{"frontend": "http", "addresses": ["203.0.113.2"]}]
    records, settings, _listed = gather(name, [*OBJECTS, ingress("new", addresses=[])], dns_frontends=frontends)
    part, _warnings = FEATURES[name].build(records, settings)
    assert FEATURES[name].build(*json.loads(json.dumps([records, settings])))[0] == part == json.loads(json.dumps(part))


@pytest.mark.parametrize(
    ("name", "objects", "options", "kinds"),
    [
        ("dns", OBJECTS, {"dns_sources": "ingresses"}, {"ingresses"}),
        ("services", [AT_ITS_ADDRESS], {}, {"configmaps", "services"}),
        ("services", [service("db", type="NodePort", ports=PORTS)], {"services_sources": "services"}, {"services"}),
        ("services", [AT_THE_NODES], {"services_sources": "services"}, {"services", "nodes"}),
        ("services", [AT_THE_NODES], {"services_sources": "declarations"}, {"configmaps"}),
        ("bgp", OBJECTS, {}, {"nodes"}),
        ("bgp", OBJECTS, {"bgp_node_groups": "kube_control_plane"}, set()),
    ],
)
def test_only_what_is_needed_is_listed(gather, name, objects, options, kinds):
    assert gather(name, objects, **options)[2] == kinds


def test_only_a_service_that_cannot_do_without_the_nodes_needs_the_right_to_list_them(gather):
    def backends(balanced):
        records, settings, _listed = gather("services", [balanced], forbidden="nodes")
        return FEATURES["services"].build(records, settings)[0]["haproxy_backends"]

    assert [backend["keep_servers"] for backend in backends(AWAITING_ITS_ADDRESS)] == [True]
    with pytest.raises(EdgeError, match="may not list nodes"):
        backends(AT_THE_NODES)


@pytest.mark.parametrize(
    ("records", "feature", "words"),
    [
        ({"ingresses": []}, "ingress", "lacks the records gateway_routes"),
        ({"ingresses": [], "gateway_routes": []}, "ingress", "lacks the records all_ingresses"),
        ({"ingresses": {"kind": "Ingress"}, "gateway_routes": []}, "ingress", "with query"),
        ([], "ingress", "must be a mapping"),
        ({}, "dns", "needs its feature's settings"),
    ],
)
def test_a_filter_never_takes_missing_records_as_none(gather, records, feature, words):
    _records, settings, _listed = gather("ingress", OBJECTS)
    with pytest.raises(AnsibleFilterError, match=words):
        entries_filter("ingress")(records, {**settings, "feature": feature})


@pytest.mark.parametrize("name", FEATURES)
def test_a_feature_names_the_services_that_its_entries_concern(gather, name):
    records, settings, _listed = gather(name, OBJECTS)
    options = with_defaults({"owner": "prod", "config": [FEATURES[name].build(records, settings)[0]]})
    assert set(FEATURES[name].services) == possible_services(request_from(options, CATALOG, None, False))
