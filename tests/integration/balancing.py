"""What the tests of the role apiserver_keepalived share."""

import contextlib
import json
import shutil

from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.plugin_utils._linux_roles import keepalived

from tests.checkout import ROOT
from tests.lab.kubeadm import Node
from tests.nodes import _CALL

VIP = "192.0.2.100"
HAPROXY, KEEPALIVED = "/etc/haproxy/haproxy.cfg", "/etc/keepalived/keepalived.conf"
CHECK = "/etc/keepalived/pfkube-apiserver-check.py"


@contextlib.contextmanager
def balancers():
    with contextlib.ExitStack() as cleanup:
        nodes = []
        for number in (81, 82):
            nodes.append(Node(f"lb{number}", number))
            cleanup.callback(nodes[-1].stop)
        yield nodes


def balance(inventory, node, *, check=False, fails=False, **options):
    """The role on one node. Returns its result, or with `fails` its message."""

    def run_module(arguments):
        shutil.copytree(ROOT / "plugins/module_utils/_linux", node.path("/opt/_linux"), dirs_exist_ok=True)
        call = json.dumps(["balancer.converge", {**arguments, "check_mode": check}])
        return json.loads(node.run(["python3", "-S", "-c", _CALL], call, check=True).stdout)

    try:
        result = keepalived.serve(inventory.play(node.name, "apiserver_keepalived", options), run_module)
    except EdgeError as error:
        result = {"failed": True, "msg": str(error)}
    assert bool(result.get("failed")) == fails, result
    return result["msg"] if fails else result


def holder(nodes, vip=VIP):
    """The one host that has the VIP, or None."""
    found = [node for node in nodes if f" {vip}/" in node.run(["ip", "address"], check=True).stdout]
    return found[0] if len(found) == 1 else None
