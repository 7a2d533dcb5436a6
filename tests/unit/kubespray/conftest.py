import pytest

from tests.lab.image import first_config


@pytest.fixture
def backup(tmp_path):
    """The lab firewall's first config, as a file target."""
    path = tmp_path / "config.xml"
    path.write_text(first_config(moved_gui=True))
    return path
