import pytest

from tests.checkout import ROOT


@pytest.fixture
def backup(tmp_path):
    """The lab firewall's first config, as a file target."""
    path = tmp_path / "config.xml"
    path.write_text((ROOT / "tests/lab/factory.xml").read_text().replace("$number", "1"))
    return path
