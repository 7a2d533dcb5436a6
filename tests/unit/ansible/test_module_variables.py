"""Which connection variables a module takes, beside what its task gives."""

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._run.arguments import CONNECTION_SPEC
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.plugin_utils._ansible.connection import Connection

MAIN, STANDBY, OTHER = (f"https://{name}.example.com" for name in ("main", "standby", "other"))
LOGIN = {"username": "sync", "password": " s3cret ", "ca_path": "/ca.pem", "validate_certs": False}
TIMEOUTS = {"timeout": 9, "verify_timeout": 8}
SECONDARY = {"secondary_url": STANDBY, "secondary_password": "other-s3cret"}
ALL = {"url": MAIN, **LOGIN, **TIMEOUTS, **SECONDARY}


def without(options, *names):
    return {name: value for name, value in options.items() if name not in names}


def filled(task, variables, **environ):
    connection = Connection(task, {f"pfsense_{name}": value for name, value in variables.items()}.get, environ)
    return connection.missing_options(), len(connection.warnings)


@pytest.mark.parametrize(
    ("task", "variables", "environ", "options", "warnings"),
    [
        ({}, ALL, {"PFSENSE_URL": OTHER}, ALL, 0),
        ({"url": "", "password": None}, {**ALL, "validate_certs": "false", "timeout": "9"}, {}, ALL, 0),
        ({"validate_certs": False, "timeout": 1}, ALL, {}, without(ALL, "validate_certs", "timeout"), 0),
        ({}, dict.fromkeys(CONNECTION_SPEC, ""), {}, {"timeout": 200, "verify_timeout": 30}, 0),
        ({"config_file": "/mine.xml"}, {**ALL, "config_file": "/c.xml"}, {}, {}, 0),
        ({"url": MAIN}, {**ALL, "config_file": "/c.xml"}, {}, {"config_file": "/c.xml"}, 1),
        ({"url": "https://MAIN.example.com/"}, ALL, {}, without(ALL, "url"), 0),
        ({"url": MAIN}, without(ALL, "url"), {}, without(ALL, "url"), 0),
        ({"url": OTHER, "password": "own"}, ALL, {}, TIMEOUTS, 0),
        ({"url": OTHER}, ALL, {"PFSENSE_PASSWORD": "own"}, TIMEOUTS, 0),
        ({"url": OTHER, "password": "own"}, without(ALL, "url"), {"PFSENSE_URL": MAIN}, TIMEOUTS, 0),
        ({"url": STANDBY, "password": "own"}, without(ALL, "url"), {}, TIMEOUTS, 0),
        ({"url": OTHER}, ALL, {}, LOGIN | TIMEOUTS, 1),
        ({"url": OTHER}, ALL, {"PFSENSE_URL": MAIN, "PFSENSE_PASSWORD": "main's"}, LOGIN | TIMEOUTS, 1),
        ({"secondary_url": OTHER}, ALL, {}, without(ALL, *SECONDARY), 0),
        ({"secondary_url": STANDBY}, ALL, {}, without(ALL, "secondary_url"), 0),
    ],
)
def test_the_variables_fill_in_what_belongs_to_the_tasks_firewall(task, variables, environ, options, warnings):
    assert filled(task, variables, **environ) == (options, warnings)


def test_each_connection_option_has_its_variable():
    assert {*filled({}, ALL)[0], *filled({}, {"config_file": "/c.xml"})[0]} == set(CONNECTION_SPEC)


def test_a_bad_value_names_its_variable():
    with pytest.raises(EdgeError, match="pfsense_validate_certs is not valid"):
        filled({}, {**ALL, "validate_certs": "flase"})
