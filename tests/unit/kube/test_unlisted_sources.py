"""A source that is off until it is listed costs nothing until then, and the doctor tells of its objects."""

from dataclasses import replace

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._run.doctor import lines
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.module_utils._schema.fields import Table
from ansible_collections.pfkube.edge.plugins.plugin_utils._features.catalog import FEATURES
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.play import Play
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.source_findings import source_findings
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.reader import Forbidden
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.selection import Selection
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.ingress import ingresses
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.registry import SOURCES
from ansible_collections.pfkube.edge.plugins.plugin_utils._variables.selection import selection_fields

from tests.driving import manifest_file
from tests.unit.kube.objects import from_objects, ingress, kite
from tests.unit.kube.toy_source import KITES

LEFT_OUT = "sources: 1 Kites are left out, since kites is not in "
REMEDY = ". To publish them, add it there, and to a rulebook's pfsense_watch_sources."


@pytest.fixture(autouse=True)
def kites_can_be_listed(monkeypatch):
    monkeypatch.setitem(SOURCES, KITES.name, KITES)
    table = Table(*selection_fields("ingresses", switch="on", off_until_listed=("kites",)))
    for name in ("dns", "ingress"):
        monkeypatch.setitem(FEATURES, name, replace(FEATURES[name], variables=table))


@pytest.fixture
def doctor(tmp_path):
    def run(objects, forbidden="", **options):
        options["manifests"] = manifest_file(tmp_path / "objects.json", objects)
        given = {f"pfsense_{name}": value for name, value in options.items()}
        play = Play(given.get, given)
        objects_of = play.cluster.objects

        def guarded(kind, *selection):
            if kind.plural == forbidden:
                raise Forbidden(f"This account may not list {forbidden}.")
            return objects_of(kind, *selection)

        play.cluster.objects = guarded
        return [line for line in lines(source_findings(play)) if not line.endswith("can be read.")]

    return run


@pytest.mark.parametrize(
    ("options", "variables"),
    [
        ({}, "pfsense_dns_sources or pfsense_ingress_sources"),
        ({"dns_enabled": True}, "pfsense_dns_sources"),
        ({"dns_enabled": False}, "pfsense_ingress_sources"),
        ({"dns_enabled": True, "ingress_enabled": True, "dns_sources": "ingresses,kites"}, "pfsense_ingress_sources"),
        ({"dns_enabled": True, "dns_sources": "kites"}, None),
        ({"dns_sources": "kites"}, None),
        ({"dns_enabled": False, "ingress_enabled": False}, None),
    ],
)
def test_the_doctor_names_the_lists_that_lack_the_source(doctor, options, variables):
    assert doctor([kite()], **options) == ([f"warning: {LEFT_OUT}{variables}{REMEDY}"] if variables else [])


def test_objects_that_ask_for_nothing_are_not_missed(doctor, monkeypatch):
    assert doctor([ingress()]) == []
    monkeypatch.setitem(SOURCES, KITES.name, replace(KITES, used_part=lambda record: None))
    assert doctor([kite()]) == []


def test_a_source_that_was_taken_off_the_list_is_mentioned_and_is_no_fault(doctor):
    (said,) = doctor([ingress()], dns_enabled=True, dns_sources="kites")
    assert said.startswith("ok: sources: 1 Ingresses are left out, since ingresses is not in pfsense_dns_sources")


def test_no_right_to_look_is_a_fault_only_once_the_source_is_listed(doctor):
    (said,) = doctor([kite()], forbidden="kites")
    assert said.startswith("ok: cluster: this account may not look for Kites")
    assert doctor([kite()], "kites", dns_sources="kites") == ["warning: cluster: This account may not list kites."]


def test_a_misspelt_source_is_a_finding(doctor):
    (said,) = doctor([kite()], dns_sources="kite")
    assert said.startswith("error: variables: The variable pfsense_dns_sources is not valid")


@pytest.mark.parametrize(
    ("faulty", "words"),
    [([kite(), kite(colour="blue")], "defined twice"), ([{**kite(), "kind": "kite"}], "misspells")],
)
def test_faulty_manifests_of_the_source_stop_only_those_who_read_it(tmp_path, faulty, words):
    reader = from_objects(tmp_path, *faulty, ingress())
    assert [record["name"] for record in ingresses(reader, Selection())] == ["web"]
    with pytest.raises(EdgeError, match=words):
        KITES.read(reader, Selection())
