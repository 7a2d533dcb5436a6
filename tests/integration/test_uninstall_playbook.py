"""The playbook `uninstall` on a config.xml."""

import shutil
from pathlib import Path

from tests.checkout import ROOT
from tests.driving import playbook, variables
from tests.site import sync_all


def test_the_loss_of_the_api_address_is_told_before_the_write(tmp_path):
    backup = Path(shutil.copy(ROOT / "examples/demo/config.xml", tmp_path))
    sync_all(backup)
    played = playbook("pfkube.edge.uninstall", variables(backup))
    assert played.text.index("The cluster's API address goes") < played.text.index("TASK [Remove the entries]")
    assert played.changed == 1
    assert "pfkube1" not in backup.read_text()
