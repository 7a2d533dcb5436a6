"""kubespray inventories as Ansible hands them to a plugin, and the API endpoint built from one."""

from tests.driving import sync

VIP, NAME = "192.0.2.100", "api.example.com"
EXTERNAL = {"loadbalancer_apiserver": {"address": VIP, "port": 6443}, "apiserver_loadbalancer_domain_name": NAME}


def inventory(shared=EXTERNAL, **hosts):
    """Three control-plane hosts and a worker. A keyword replaces that host's variables."""
    own = {f"cp{number}": {"ip": f"192.0.2.1{number}"} for number in (1, 2, 3)} | {"w1": {"ip": "192.0.2.21"}} | hosts
    return {
        "groups": {"kube_control_plane": ["cp1", "cp2", "cp3"], "kube_node": ["w1"]},
        "hostvars": {name: {**shared, **variables} for name, variables in own.items()},
    }


def build_endpoint(target, task_vars=None, *, fails=False, owner="prod", **settings):
    """Each keyword becomes pfsense_apiserver_<keyword>."""
    options = {f"apiserver_{name}": value for name, value in {"enabled": True, "interface": "lan", **settings}.items()}
    task_vars = inventory() if task_vars is None else task_vars
    return sync(target, fails=fails, task_vars=task_vars, owner=owner, haproxy_enable=True, **options)
