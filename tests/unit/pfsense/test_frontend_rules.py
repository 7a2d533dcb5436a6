"""The pass rules of a created frontend, and the warning where there is none."""

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._run.execute import examine

from tests.driving import module
from tests.manifests import ingress
from tests.secured import publish


def create(backup, address="wan", port=8080, **options):
    frontend = {"name": "web", "listen": [{"address": address, "port": port}], "pass_rule": True, **options}
    return publish(backup, ingress("shop"), ingress_create_frontends=[frontend])


def rules(backup):
    saved = module(backup, "firewall_rules", [], scope="ingress", state="gathered")["gathered"]
    options = ("interface", "source_address", "destination_address", "destination_port")
    return sorted(tuple(rule[option] for option in options) for rule in saved)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [("wan", "any", "wan address", "8080")]),
        ({"address": "203.0.113.7"}, [("wan", "any", "203.0.113.7", "8080")]),
        ({"address": "any"}, [("lan", "any", "self", "8080"), ("wan", "any", "self", "8080")]),
        ({"address": "localhost"}, []),
        (
            {"allowed_sources": ["198.51.100.0/24", "2001:db8::/32"]},
            [("wan", "198.51.100.0/24", "wan address", "8080")],
        ),
    ],
)
def test_a_rule_opens_that_address_and_port_alone(backup, options, expected):
    assert create(backup, **options)["warnings"] == []
    assert rules(backup) == expected
    assert not create(backup, **options)["changed"]


def test_without_a_rule_the_run_and_the_doctor_say_so(backup):
    create(backup)
    (warning,) = create(backup, pass_rule=False)["warnings"]
    assert rules(backup) == []
    assert warning.startswith("Clients on WAN cannot reach the frontend web on port 8080, as no rule passes them.")
    found = examine({"config_file": str(backup), "owner": "prod"})["summary"]
    assert any(line.startswith("warning: HAProxy: no rule lets clients on WAN reach") for line in found)


def test_a_port_that_the_frontend_does_not_get_is_not_opened(backup):
    create(backup)
    module(backup, "haproxy_frontends", [{"name": "private", "listen": [{"address": "wan", "port": 9000}]}], owner="op")
    create(backup, port=9000)
    assert rules(backup) == [("wan", "any", "wan address", "8080")]


def test_the_rule_goes_when_the_gui_moves_to_its_port(backup):
    create(backup)
    gui = "<webgui><protocol>https</protocol><port>8080</port></webgui></system>"
    backup.write_text(backup.read_text().replace("</system>", gui))
    create(backup)
    assert rules(backup) == []


def test_the_rule_goes_while_the_operator_has_the_frontend_disabled(backup):
    create(backup)
    head, _name, tail = backup.read_text().partition("<name>web</name>")
    backup.write_text(f"{head}<name>web</name>{tail.replace('active', 'disable', 1)}")
    create(backup)
    assert rules(backup) == []
