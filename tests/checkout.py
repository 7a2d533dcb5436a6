"""Makes this checkout visible as the collection pfkube.edge, to Python and to Ansible."""

import contextlib
import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COLLECTIONS = ROOT / ".build" / "collections"


def link_collection():
    # One link for each part: a link to the whole checkout from inside it would be a loop.
    target = COLLECTIONS / "ansible_collections" / "pfkube" / "edge"
    target.mkdir(parents=True, exist_ok=True)
    for part in ("galaxy.yml", "meta", "plugins", "roles", "playbooks", "extensions"):
        with contextlib.suppress(FileExistsError):
            (target / part).symlink_to(Path("../../../../..") / part)


def ansible_environment(**extra):
    """The environment for an Ansible command: this checkout, this Python, and none of the caller's credentials."""
    # Without bytecode, each run would compile the collection, and an older Ansible, anew.
    private = ("ANSIBLE_", "PFSENSE_", "K8S_AUTH_", "KUBE", "PYTHONDONTWRITEBYTECODE")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(private)}
    return {
        **inherited,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "LC_ALL": "C.UTF-8",
        "KUBECONFIG": os.devnull,
        "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS),
        "ANSIBLE_NOCOLOR": "1",
        **extra,
    }


if __name__ == "__main__":
    link_collection()
