import contextlib

import pytest

from tests.integration.migration.runs import Worker, directly
from tests.integration.migration.site import NAMES, NEXT_ADDRESS, NEXT_NAME, OLD_ADDRESS, OLD_NAME, Site, whoami
from tests.integration.traffic import Traffic
from tests.lab.kubeadm import CONFIG


@pytest.fixture(scope="package")
def _site():
    """With three states to start from: as installed, with all names in the certificates, and moved to NEW."""
    with Site() as site, contextlib.ExitStack() as cleanup:
        site.install()
        site.workers = {node.name: cleanup.enter_context(contextlib.closing(Worker(node))) for node in site.nodes}
        site.installed = site.snapshot()
        directly(site, mode="certificates", extra_sans=[NEXT_NAME, NEXT_ADDRESS])
        site.certified = site.snapshot()
        directly(site)
        site.migrated = site.snapshot()
        yield site


@contextlib.contextmanager
def _starting_from(site, snapshot):
    for node in site.nodes:
        node.path("/run/kubelet.refuses").unlink(missing_ok=True)
        for program in node.path("/usr/local/sbin").glob("*"):
            program.unlink()
        node.resolve(NAMES)
    site.rollouts_stall = False
    site.restore(snapshot)
    for node in site.nodes:
        node.actions()
    yield site
    for node in site.control_plane:
        for path in (f"{CONFIG}/ssl/{name}" for name in ("ca.crt", "ca.key", "sa.key")):
            assert node.read(path) == site.installed[0][node.name, path]


@pytest.fixture
def site(_site):
    """The cluster as it was installed. Whatever a test does, no request on the old path may fail, and the CA stays."""
    with _starting_from(_site, _site.installed) as site:
        with Traffic(lambda: whoami(site, OLD_ADDRESS, OLD_NAME), rate=20) as site.traffic:
            yield site
        assert set(site.traffic.seen) == {"system:serviceaccount:kube-system:early"}


@pytest.fixture
def certified(_site):
    """Every client is on OLD, and the certificates have the names of all paths."""
    with _starting_from(_site, _site.certified) as site:
        yield site


@pytest.fixture
def migrated(_site):
    """After a migration from OLD to NEW."""
    with _starting_from(_site, _site.migrated) as site:
        yield site


@pytest.fixture
def create(_site):
    """Makes an object at a path, for this test."""
    with contextlib.ExitStack() as cleanup:

        def make(path, body):
            collection, _slash, name = path.rpartition("/")
            _site.request("POST", collection, {**body, "metadata": {"name": name}})
            cleanup.callback(_site.request, "DELETE", path)
            return path

        yield make
