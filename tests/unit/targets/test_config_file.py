"""The file target: config.xml as people save it."""

import difflib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._targets.config_xml import Document

from tests.checkout import ROOT
from tests.driving import module

ENTRY = [{"name": "app.example.com", "addresses": ["192.0.2.20"], "description": "caf\u00e9 & <b>]]>"}]
PART = {"unbound_overrides": ENTRY, "haproxy_backends": [{"name": "app", "extra": {"stats_uri": "/s?a&copy=1"}}]}


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\t", "  ").replace("<enable></enable>", "<enable />").encode(),
        lambda text: text.replace("\t", "").replace("\n", "").encode(),
        lambda text: text.replace("<hosts>", "<!-- <b>note</b> -->\n\t\t<hosts kept='a>b'>").encode(),
        lambda text: text.replace("<hosts>", "<?note <a> ?><!-- <!DOCTYPE --><hosts>").encode(),
        lambda text: text.replace(
            "<hosts>", "<a/><b></b><c>&quot;&#233;<![CDATA[</unbound>]]></c ><hosts>", 1
        ).encode(),
    ],
    ids=["plain", "crlf-bom", "utf-16", "reformatted", "one-line", "comments", "instruction", "spellings"],
)
def test_adding_and_removing_gives_back_the_same_bytes(backup, saved):
    original = saved(backup.read_text())
    backup.write_bytes(original)
    backup.chmod(0o640)
    assert module(backup, "transaction", [PART])["counts"]["added"] == 2
    assert not module(backup, "transaction", [PART])["changed"]
    assert module(backup, "unbound_overrides", None, state="gathered")["gathered"] == ENTRY
    assert backup.read_bytes()[:2] == original[:2]
    assert (backup.read_bytes().count(b"\r") == backup.read_bytes().count(b"\n")) == (
        b"\r" in original or b"\n" not in original
    )
    module(backup, "transaction", None, remove_scopes=["*"])
    assert backup.read_bytes() == original
    assert backup.stat().st_mode & 0o777 == 0o640
    assert [path.name for path in backup.parent.iterdir()] == ["config.xml"]


def test_a_change_only_adds_lines_and_says_that_no_daemon_saw_it(backup):
    before = backup.read_text().splitlines()
    result = module(backup, "transaction", [PART])
    assert {
        tag for tag, *_ in difflib.SequenceMatcher(None, before, backup.read_text().splitlines()).get_opcodes()
    } == {"equal", "insert"}
    assert (result["checked_by_daemons"], "no daemon" in result["summary"][-1]) == (False, True)


@pytest.mark.parametrize(
    ("stored", "read"),
    [
        ("<![CDATA[a &amp; caf&eacute; &copy=1]]>", "a & caf\u00e9 &copy=1"),
        ("a &amp;amp; b", "a &amp; b"),
        ("\n\t<![CDATA[a]]>\n\t&lt;<!-- note -->b\n", "a<b"),
        ("  ", ""),
        ("x" * 11_000_000, "x" * 11_000_000),
    ],
    ids=["cdata", "plain", "mixed", "blank", "long"],
)
def test_text_is_read_as_pfsense_reads_it(stored, read):
    assert Document(f"<pfsense><Descr>{stored}</Descr></pfsense>".encode(), "A file").value("descr") == read


def test_an_empty_element_in_a_list_does_not_take_an_entrys_place(backup):
    original = backup.read_text().replace("<hosts>", "<hosts/>\n\t\t<hosts>", 1)
    backup.write_text(original)
    module(backup, "unbound_overrides", ENTRY)
    module(backup, "transaction", None, remove_scopes=["*"])
    assert backup.read_text() == original


def test_a_message_does_not_quote_the_file(backup):
    backup.write_text("<pfsense><password><![CDATA[hunter2 and more")
    message = module(backup, "unbound_overrides", ENTRY, fails=True)
    assert "is cut off" in message
    assert "hunter2" not in message


def test_only_a_config_file_needs_lxml(backup):
    program = f"""
import pathlib, sys
sys.modules["lxml"] = None
import tests.conftest
from tests.driving import module
print(module(pathlib.Path({str(backup)!r}), "unbound_overrides", [], fails=True))
"""
    assert "pip install lxml" in subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)


def test_a_link_stays_a_link(backup):
    link = backup.with_name("link.xml")
    link.symlink_to(backup)
    module(link, "unbound_overrides", ENTRY)
    assert link.is_symlink()
    assert "app" in backup.read_text()


def test_owners_that_write_at_the_same_moment_lose_nothing(backup):
    def add(number):
        return module(backup, "unbound_overrides", [{**ENTRY[0], "name": f"h{number}.example.com"}], owner=f"c{number}")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(8)))
    assert backup.read_text().count("[pfkube1 ") == 8


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: "---- BEGIN config.xml ----\nU2FsdGVk\n---- END config.xml ----\n", "encrypted backup"),
        (lambda text: text.replace("pfsense>", "opnsense>"), "OPNsense"),
        (lambda text: text[:900], "is cut off"),
        (lambda text: "", "is empty"),
        (lambda text: "<unbound></unbound>", "backup of all areas"),
        (lambda text: "owner: prod", "not well-formed XML"),
        (lambda text: text.replace("</unbound>", "</unbound><unbound/>"), "<unbound> twice"),
        (lambda text: text.replace("haproxy>", "other>").replace(">haproxy<", ">other<"), "not installed"),
        (lambda text: "<pfsense>" + "<a>" * 5000, "nested more than 64"),
        (lambda text: "<pfsense>" + "<a>" * 64 + "</a>" * 64 + "</pfsense>", "nested more than 64"),
        (lambda text: '<!-- a --><!DOCTYPE pfsense SYSTEM "absent.dtd"><pfsense/>', "has a DOCTYPE"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_with_the_cause_and_left_alone(backup, damage, words):
    backup.write_text(damage(backup.read_text()))
    before = backup.read_bytes()
    assert words in module(backup, "transaction", [PART], fails=True)
    assert backup.read_bytes() == before


def test_a_missing_file(tmp_path):
    assert "cannot be read (No such file" in module(tmp_path / "none.xml", "unbound_overrides", ENTRY, fails=True)


def entity_bomb(path):
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
    path.write_text(f'<!DOCTYPE pfsense [<!ENTITY e0 "x">{entities}]><pfsense>&e11;</pfsense>')


def element_bomb(path):
    path.write_text(f"<pfsense>{'<a/>' * 10_000_000}</pfsense>")


def huge_file(path):
    with path.open("wb") as huge:
        huge.truncate(2**33)


def alias_bomb(path):
    aliases = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12))
    path.write_text(f"apiVersion: v1\nkind: ConfigMap\na0: &a0 x\n{aliases}")


AS_CONFIG = 'module(bomb, "unbound_overrides", [], fails=True)'
AS_MANIFEST = "sync(backup, manifests=str(bomb), dns_enabled=True, fails=True)"


@pytest.mark.parametrize(
    ("write", "call", "words"),
    [
        (entity_bomb, AS_CONFIG, "DOCTYPE"),
        (element_bomb, AS_CONFIG, "elements"),
        (huge_file, AS_CONFIG, "larger than"),
        (alias_bomb, AS_MANIFEST, "alias"),
    ],
)
def test_bombs_are_refused_within_a_cap_on_memory_and_time(tmp_path, backup, write, call, words):
    write(tmp_path / "bomb")
    program = f"""
import pathlib, resource, sys, tests.conftest
from tests.driving import module, sync
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
bomb, backup = map(pathlib.Path, sys.argv[1:])
print({call})
"""
    command = [sys.executable, "-c", program, tmp_path / "bomb", backup]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert words in said.replace(str(tmp_path), "")
