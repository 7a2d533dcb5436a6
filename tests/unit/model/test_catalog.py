"""The engine works from a catalog alone."""

import re
from dataclasses import replace

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._model.catalog import Catalog
from ansible_collections.pfkube.edge.plugins.module_utils._model.kind import Apply, Kind, Service
from ansible_collections.pfkube.edge.plugins.module_utils._model.storage import ListStorage, text_slot
from ansible_collections.pfkube.edge.plugins.module_utils._pfsense.catalog import CATALOG
from ansible_collections.pfkube.edge.plugins.module_utils._pfsense.network.system import SYSTEM_PATHS
from ansible_collections.pfkube.edge.plugins.module_utils._run.execute import examine, execute
from ansible_collections.pfkube.edge.plugins.module_utils._schema.fields import Field, Table, set_key
from ansible_collections.pfkube.edge.plugins.module_utils._schema.values import NAME

from tests.checkout import ROOT

PATH = "installedpackages/toys/item"
SLOT = text_slot("descr")
OPTIONS = Table(
    Field(
        "name",
        NAME,
        ("name",),
        lambda tree, draft: tree.get("name"),
        lambda tree, value, draft: set_key(tree, "name", value),
        needed=True,
    ),
    identity=("name",),
)
TOYBOX = Service(
    "toybox",
    "Toy box",
    {PATH: None},
    agent="",
    live_view=lambda draft: draft.rows(PATH),
    apply=lambda draft, owner: Apply("shaken"),
    review=lambda draft, owner: [f"The box holds {len(draft.rows(PATH))}."],
)


def name_of(values):
    return values["name"]


TOYS = Kind("toys", "toy", TOYBOX, OPTIONS, ListStorage(PATH, OPTIONS, SLOT, name_of), name_of, name_of)


def toy_kind(name, **service):
    return replace(TOYS, name=name, service=replace(TOYBOX, **{"name": name, "paths": {}, **service}))


def test_a_toy_kind_is_planned_committed_examined_and_uninstalled(backup):
    catalog, original, warnings = Catalog([TOYS]), backup.read_bytes(), []

    def run(kind, config, **options):
        options = {"config_file": str(backup), "owner": "prod", "config": config, **options}
        return execute(options, kind, False, False, warnings.append, catalog)

    assert "+ toy kite: kite" in run(TOYS, [{"name": "kite"}, {"name": "ball"}])["summary"]
    assert warnings == ["The box holds 2."]
    assert "<name>kite</name>" in backup.read_text()
    assert not run(TOYS, [{"name": "kite"}])["changed"]
    assert run(TOYS, [{"name": "kite"}], owner="other")["skips"][0]["cause"] == "conflict"
    assert run(None, [{"toys": [{"name": "ball"}]}], state="overridden")["counts"]["removed"] == 1
    assert run(TOYS, None, state="gathered")["gathered"] == [{"name": "ball"}]
    assert run(None, [{"unbound_overrides": []}])["failed"]
    assert [row["kind"] for row in examine({"config_file": str(backup)}, catalog)["owners"]] == ["toys"]
    run(None, [], remove_scopes=["*"])
    assert backup.read_bytes() == original


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ({"paths": {"a": ("x",)}}, {"paths": {"a": ("y",)}}, "claims a with other fields"),
        ({"paths": {"a": ("x",)}}, {"paths": {"a": None}}, "claims a with other fields"),
        ({"paths": {"a": ("x",)}}, {"reads": {"a": ("y",)}}, "the claim on it leaves out"),
        ({"paths": {"a": ("x",)}}, {"reads": {"a": None}}, "the claim on it leaves out"),
        ({"reads": {"a": ("x",)}}, {"reads": {"a": None}}, "both whole and by field"),
        ({"paths": {"a": None}}, {"paths": {"a/b": None}}, "a/b lies inside a"),
        ({"paths": {"a/b/c": None}}, {"reads": {"a": ("x",)}}, "a/b/c lies inside a"),
    ],
)
@pytest.mark.parametrize("order", [list, reversed])
def test_paths_that_disagree_are_an_error(first, second, words, order):
    with pytest.raises(ValueError, match=words):
        Catalog(list(order([toy_kind("one", **first), toy_kind("two", **second)])))


def test_a_name_is_registered_once():
    with pytest.raises(ValueError, match="toys is registered twice"):
        Catalog([TOYS, replace(TOYS)])


def test_a_new_kind_can_claim_what_others_read_and_no_private_key_is_fetched():
    assert {"nobinat", "description"} <= set(CATALOG.paths["nat/onetoone"])
    assert set(CATALOG.paths["cert"]) == {"refid", "descr", "crt", "caref", "pfkube"}
    assert set(CATALOG.paths["ca"]) == {"refid", "descr"}
    mappings = toy_kind("one_to_one", paths={"nat/onetoone": None})
    authorities = toy_kind("authorities", paths={"ca": ("refid", "descr", "crt")})
    paths = Catalog([*CATALOG.kinds.values(), mappings, authorities], reads=SYSTEM_PATHS).paths
    assert (paths["nat/onetoone"], paths["ca"]) == (None, ("refid", "descr", "crt"))


@pytest.mark.parametrize("folder", ["_planner", "_run", "_targets"])
def test_the_engine_names_no_kind_or_daemon(folder):
    # Python has a `filter` too.
    names = {*CATALOG.kinds, *CATALOG.alternatives, *CATALOG.steps, *CATALOG.services} - {"filter"}
    words = "|".join([*names, "kpc", "bgp", "frontend", "backend", "virtual.ip", "vips?", "apiserver"])
    pattern = re.compile(rf"(?<![a-z])({words})|\._pfsense(?!\.catalog )", re.IGNORECASE)
    files = [path for path in (ROOT / "plugins/module_utils" / folder).glob("*.py") if path.stem != "agent_bundle"]
    assert files
    assert [(path.name, found[0]) for path in files for found in pattern.finditer(path.read_text())] == []
