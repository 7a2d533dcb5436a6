"""What follows from the registry of sources."""

import runpy

import pytest
import yaml
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.client.watch import Subject, Update
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.kinds import SERVICE
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.registry import SOURCES
from ansible_collections.pfkube.edge.plugins.plugin_utils._watch import settings as watch_settings
from ansible_collections.pfkube.edge.plugins.plugin_utils._watch.mirror import Mirror

from tests.checkout import ROOT
from tests.unit.kube.objects import kite, service
from tests.unit.kube.toy_source import KINDS, KITES


@pytest.mark.parametrize(("role", "needs_trust"), [("ClusterRole", False), ("Role", True)])
def test_the_shipped_roles_grant_what_the_sources_read_and_no_more(role, needs_trust):
    manifests = [one for file in ROOT.glob("deploy/rbac*.yml") for one in yaml.safe_load_all(file.read_text())]
    granted = {
        (group, plural, verb)
        for manifest in manifests
        if manifest["kind"] == role
        for rule in manifest["rules"]
        for group in rule["apiGroups"]
        for plural in rule["resources"]
        for verb in rule["verbs"]
    }
    needed = {
        (kind.group, kind.plural, verb)
        for source in SOURCES.values()
        if source.needs_trust == needs_trust
        for kind in (*source.kinds, *source.related_kinds)
        for verb in ("list", "watch")
    }
    identity_and_status = {("", "namespaces", "get"), ("", "services/status", "patch")}
    for_events = {("", "events", verb) for verb in ("list", "create", "patch")}
    for_certificates = {("", "secrets", "get"), ("gateway.networking.k8s.io", "referencegrants", "list")}
    assert granted == needed | (for_certificates if needs_trust else identity_and_status | for_events)


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_the_event_source_follows_a_new_source_once_it_is_listed(monkeypatch):
    monkeypatch.setitem(SOURCES, KITES.name, KITES)
    # The options are made when their module is loaded.
    read_settings = runpy.run_module(watch_settings.__name__)["read_settings"]
    assert "kites" not in read_settings({"ruleset": "r"})["sources"]
    mirror = Mirror(KITES, read_settings({"ruleset": "r", "sources": "kites", "namespaces": "shop"}))
    new, old = (Subject(kind, "shop") for kind in KINDS)
    assert mirror.subjects == {new, old, Subject(SERVICE)}

    def changes(subject, raw):
        return mirror.apply([Update(subject, "MODIFIED", [raw])])

    box = {"Kite/shop/box"}
    assert changes(new, kite()) == box
    assert changes(old, kite("old.example.com", "old.example.com")) == box
    assert changes(new, kite(colour="blue")) == set()
    assert changes(new, kite(host="other.example.com")) == box
    assert changes(Subject(SERVICE), service(status={"loadBalancer": {"ingress": [{"ip": "192.0.2.5"}]}})) == box
