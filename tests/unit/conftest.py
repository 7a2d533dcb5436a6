import shutil
from pathlib import Path

import pytest

from tests.checkout import ROOT


@pytest.fixture
def backup(tmp_path):
    """A scratch copy of the example config.xml. It has the override nas.example.com and the frontend lan-http."""
    return Path(shutil.copy(ROOT / "examples/demo/config.xml", tmp_path))
