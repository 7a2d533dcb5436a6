"""The lab as fixtures. docs/lab.md describes them."""

import contextlib
import functools
import os

import pytest

from tests.lab import LabUnavailable, network
from tests.lab.backend import HttpBackend
from tests.lab.cluster import Cluster
from tests.lab.firewall import Firewall
from tests.lab.image import PROFILES
from tests.lab.speaker import BgpSpeaker
from tests.lab.traefik import GrpcApplication, Traefik, WebSocketApplication


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A machine that lacks a part of the lab skips the tests that need that part. CI must have them all."""
    report = yield
    if call.excinfo and call.excinfo.errisinstance(LabUnavailable) and not os.environ.get("CI"):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1] + 1, f"Skipped: {call.excinfo.value}")
    return report


def pytest_generate_tests(metafunc):
    if "any_firewall" in metafunc.fixturenames:
        metafunc.parametrize("firewall_profile", list(PROFILES))


@pytest.fixture(scope="session", autouse=True)
def _private_network():
    # Entered before any test opens a socket. Tests that need the lab meet the error again, and the rest need not.
    with contextlib.suppress(LabUnavailable):
        network.enter()


@pytest.fixture
def firewall_profile():
    return "2.8"


@pytest.fixture
def firewall_options():
    """Most tests give HAProxy port 80 or 443."""
    return {"moved_gui": True}


@pytest.fixture
def firewall(firewall_profile, firewall_options):
    with Firewall(firewall_profile, **firewall_options) as started:
        yield started


@pytest.fixture
def any_firewall(firewall):
    """Runs the test once for each profile. Fixtures that use `firewall` get the same one."""
    return firewall


@pytest.fixture
def second_firewall(firewall_profile, firewall_options):
    with Firewall(firewall_profile, number=2, **firewall_options) as started:
        yield started


@pytest.fixture(scope="session")
def _running_cluster():
    with Cluster() as started:
        yield started


@pytest.fixture
def cluster(_running_cluster):
    _running_cluster.empty()
    return _running_cluster


def _factory_of(kind):
    with contextlib.ExitStack() as cleanup:

        def start(*arguments, **options):
            started = kind(*arguments, **options)
            cleanup.callback(started.stop)
            return started

        yield start


@pytest.fixture
def http_backend():
    yield from _factory_of(HttpBackend)


@pytest.fixture
def bgp_speaker():
    yield from _factory_of(BgpSpeaker)


@pytest.fixture
def traefik(cluster):
    yield from _factory_of(functools.partial(Traefik, cluster))


@pytest.fixture
def websocket_application():
    yield from _factory_of(WebSocketApplication)


@pytest.fixture
def grpc_application():
    yield from _factory_of(GrpcApplication)
