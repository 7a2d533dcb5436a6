"""Any text survives the trip through config.xml, or is refused. Both targets read each other's writing."""

import random

from ansible_collections.pfkube.edge.plugins.module_utils._run.execute import execute

from tests.driving import connection, module

PIECES = [
    "a",
    "Z9",
    " ",
    "  ",
    "&",
    "&amp;",
    "&eacute;",
    "<",
    ">",
    "]]>",
    "]",
    '"',
    "'",
    "\\",
    "#",
    "{{ x }}",
    "$y",
    "%s",
]
PIECES += [
    "\u00e9",
    "\u2014",
    "\u65e5",
    "\U0001f600",
    "\u00a0",
    "\t",
    "\n",
    "\r\n",
    "\x00",
    "\x1b",
    "[pfkube1 other/dns]",
]


def parts(number, text):
    host = {"name": f"h{number}.example.com", "addresses": ["192.0.2.20"]}
    yield "unbound_overrides", {**host, "description": text}, lambda found: found.get("description")
    yield (
        "unbound_overrides",
        {**host, "name": f"x{host['name']}", "extra": {"note": text}},
        lambda found: found.get("extra", {}).get("note"),
    )
    yield "haproxy_backends", {"name": f"b{number}", "description": text}, lambda found: found.get("description")


def test_text_survives_or_is_refused(any_firewall, tmp_path):
    chance, backup, accepted = random.Random(7), tmp_path / "config.xml", {}
    original = any_firewall.config_xml()
    backup.write_text(original)
    for number in range(120):
        text = "".join(chance.choices(PIECES[:18] if number % 2 else PIECES, k=chance.randint(1, 6)))
        for kind, entry, read in parts(number, text):
            options = {"owner": "prod", **connection(backup), "config": [{kind: [entry]}]}
            if not execute(options, None, True, False, print).get("failed"):
                accepted.setdefault(kind, []).append((entry, read, text.strip() or None))
    config = [{kind: [entry for entry, _read, _text in found] for kind, found in accepted.items()}]
    assert 200 < sum(map(len, accepted.values())) < 360

    def assert_whole(target):
        for kind, found in accepted.items():
            stored = {entry["name"]: entry for entry in module(target, kind, None, state="gathered")["gathered"]}
            assert [read(stored[entry["name"]]) for entry, read, _text in found] == [text for *_, text in found]
        assert not module(target, "transaction", config, state="overridden")["changes"]

    module(any_firewall, "transaction", config)
    module(backup, "transaction", config)
    assert_whole(any_firewall)
    assert_whole(backup)
    written_to_the_file = backup.read_text()
    backup.write_text(any_firewall.config_xml())
    any_firewall.load(written_to_the_file)
    assert_whole(any_firewall)
    assert_whole(backup)
