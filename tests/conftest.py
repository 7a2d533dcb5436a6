import shutil
import sys
from pathlib import Path

import pytest

from tests.checkout import COLLECTIONS, ROOT, link_collection

link_collection()
sys.path.insert(0, str(COLLECTIONS))


@pytest.fixture
def backup(tmp_path):
    """A scratch copy of the example config.xml. It has the override nas.example.com and the frontend lan-http."""
    return Path(shutil.copy(ROOT / "examples/demo/config.xml", tmp_path))
