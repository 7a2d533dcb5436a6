"""What one node of an HA pair has missed, made on it by another owner's run."""

import random
import shutil
from dataclasses import replace

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._model import backlog
from ansible_collections.pfkube.edge.plugins.module_utils._model.pairing import CatchUp
from ansible_collections.pfkube.edge.plugins.module_utils._model.request import Request
from ansible_collections.pfkube.edge.plugins.module_utils._pfsense.catalog import CATALOG
from ansible_collections.pfkube.edge.plugins.module_utils._planner.plan import make_plan
from ansible_collections.pfkube.edge.plugins.module_utils._planner.versions import differences, portable_services
from ansible_collections.pfkube.edge.plugins.module_utils._schema.draft import Draft
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import Aborted
from ansible_collections.pfkube.edge.plugins.module_utils._targets.file import FileTarget

from tests.driving import module
from tests.unit.planner.test_properties import OPTIONS, UNDAMPED, random_cluster, sync_all


def read(file):
    return FileTarget(str(file), CATALOG).read(list(CATALOG.services.values()), "")


def missed(old, new, now=0):
    return differences(Draft(read(old)), Draft(read(new)), CATALOG, portable_services(CATALOG), now)


def catch_up(file, changes):
    request = Request(CATALOG, "another", [], catch_up=CatchUp(backlog.decode(backlog.encode(changes) or "", "")))
    target = FileTarget(str(file), CATALOG)
    plan = make_plan(target.read(list(CATALOG.services.values()), "another"), request, 0)
    target.commit(plan, request)
    return plan


@pytest.fixture
def away(backup):
    return backup.with_name("away.xml")


@pytest.mark.parametrize("seed", range(6))
def test_a_backlog_of_several_syncs_leaves_their_owner_nothing_to_do(backup, away, seed):
    chance, before = random.Random(seed), backup.with_name("before.xml")
    options = {**UNDAMPED, **OPTIONS, "bgp_enabled": False}
    sync_all(backup, random_cluster(chance), **options)
    shutil.copy(backup, away)
    changes = []
    for step in range(2):
        shutil.copy(backup, before)
        objects = random_cluster(chance)
        sync_all(backup, objects, **options)
        changes = backlog.newest([*changes, *missed(before, backup, step)])
    assert catch_up(away, changes).changed
    assert missed(away, backup) == []
    assert not catch_up(away, changes).changed
    assert not sync_all(away, objects, **options)["changed"]


def test_routes_that_another_owner_brings_get_the_frontends_that_they_need(backup, away):
    parent = {"name": "sni", "type": "https", "listen": [{"address": "wan", "port": 8443}]}
    module(backup, "transaction", [{"haproxy_backends": [{"name": "tls"}], "haproxy_frontends": [parent]}], owner="own")
    shutil.copy(backup, away)
    module(
        backup, "transaction", [{"haproxy_routes": [{"frontend": "sni", "host": "a.example.com", "backend": "tls"}]}]
    )
    catch_up(away, missed(away, backup))
    assert "pfkube-sni-delay-" in away.read_text() and "pfkube-sni-table-" in away.read_text()


def name(file, address):
    module(file, "unbound_overrides", [{"name": "app.example.com", "addresses": [address]}])


def test_an_entry_that_has_changed_since_is_left_alone(backup, away):
    name(backup, "192.0.2.20")
    shutil.copy(backup, away)
    name(backup, "192.0.2.21")
    changes = missed(away, backup)
    name(away, "192.0.2.22")
    assert not catch_up(away, changes).changed


def test_of_two_backlogs_the_later_change_wins_on_both_nodes(backup, away):
    start = backup.with_name("start.xml")
    for copy in (away, start):
        shutil.copy(backup, copy)
    name(backup, "192.0.2.21")
    name(away, "192.0.2.22")
    changes = backlog.newest([*missed(start, away, now=2), *missed(start, backup, now=1)])
    assert [catch_up(file, changes).changed for file in (backup, away)] == [True, False]
    assert "192.0.2.22" in backup.read_text()


def test_a_backend_stays_while_a_frontend_of_this_node_uses_it(backup, away):
    module(backup, "haproxy_backends", [{"name": "web"}])
    shutil.copy(backup, away)
    module(backup, "haproxy_backends", [], state="overridden")
    changes = missed(away, backup)
    frontend = {"name": "own", "listen": [{"address": "wan", "port": 8080}], "default_backend": "web"}
    module(away, "haproxy_frontends", [frontend], owner="operator")
    assert not catch_up(away, changes).changed


def test_a_change_to_a_kind_of_a_later_version_is_passed_over(backup, away):
    shutil.copy(backup, away)
    name(backup, "192.0.2.21")
    assert not catch_up(away, [replace(change, kind="later") for change in missed(away, backup)]).changed


@pytest.mark.parametrize("stored", ["pfkube2:AAAA", "pfkube1:AAAA", "text"])
def test_a_backlog_that_cannot_be_read_is_named(stored):
    with pytest.raises(Aborted, match="<pfkube_backlog> in config"):
        backlog.decode(stored, "pfkube_backlog")
