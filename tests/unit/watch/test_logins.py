"""Turns at a firewall, and refused logins."""

import threading

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import LoginRefused
from ansible_collections.pfkube.edge.plugins.plugin_utils._watch.logins import Login, Logins

RED, BLUE = (Login("fw", ("admin", "wrong"), file, 1) for file in ("red", "blue"))


def test_files_that_are_written_again_with_the_wrong_password_cost_one_more_login():
    logins = Logins()
    for written in (1, 2):
        logins.attempt(RED._replace(written=written), lambda: {"login_refused": True})
        with pytest.raises(LoginRefused):
            logins.attempt(BLUE._replace(written=written), dict)
    logins.attempt(BLUE._replace(written=3), dict)
    assert not logins.is_refused(RED._replace(written=2))


def test_a_cluster_that_waits_for_its_api_server_lets_another_use_the_firewall():
    logins, served = Logins(), []

    def listing():
        with logins.stepping_aside(RED):
            other = threading.Thread(target=lambda: served.append(logins.attempt(BLUE, dict)), daemon=True)
            other.start()
            other.join(30)
            assert served
        return {}

    logins.attempt(RED, listing)
