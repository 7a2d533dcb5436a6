# SPDX-License-Identifier: GPL-3.0-or-later
"""The role apiserver_endpoint: which step concerns which host, and with what settings."""

from __future__ import annotations

from ...module_utils._linux import urls
from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.fields import Values
from .._gather.play import Play
from .._kubespray import inventory
from .._variables.endpoint import MODES, VARIABLES
from .endpoint import endpoint_of

_ON_EVERY_NODE = ("preflight", "verify", "kubelets")
_ONCE = ("configmaps", "workloads", "advice")
_NO_COMMAND = "none"


def module_arguments(play: Play) -> Values | None:
    """None if the step is not for this mode or this host."""
    values = play.read("apiserver_endpoint", VARIABLES)
    step, mode = (values["step"], values["mode"]) if values["step"] else ("verify", "verify")
    control_plane, nodes = inventory.control_plane(play.groups), inventory.cluster_hosts(play.groups)
    if not control_plane:
        raise EdgeError("The inventory has no control-plane host. Put each one into the group kube_control_plane.")
    concerned = [host for host in (nodes if step in _ON_EVERY_NODE else control_plane) if host in play.hosts]
    if step not in MODES[mode] or play.host not in (concerned[:1] if step in _ONCE else concerned):
        return None
    left_out = [host for host in nodes if host not in play.hosts]
    if step == "preflight" and mode == "migrate" and left_out:
        raise EdgeError(
            f"The play leaves out {', '.join(left_out)}. The cluster's ConfigMaps are for every node, so every node "
            "must verify the new path first. Run without --limit."
        )
    return {"step": step, "settings": {"mode": mode, **_targets(play, values, mode), **_tools(values)}}


def _targets(play: Play, values: Values, mode: str) -> Values:
    if mode == "rollback":
        # The inventory may name either endpoint by now, or none, and other hosts may be down.
        found, targets = [], {"url": "", "address": "", "names": []}
        if play.host in inventory.control_plane(play.groups):
            found = inventory.backends(play.hostvars, {"kube_control_plane": [play.host]})
    else:
        endpoint = endpoint_of(play, values)
        host = endpoint["name"] or endpoint["address"]
        if "_" in host:
            raise EdgeError(f"kubeadm puts no name with an underscore, such as {host}, in a certificate. Use '-'.")
        found = inventory.backends(play.hostvars, play.groups, endpoint["address"])
        names = list(dict.fromkeys([host, endpoint["address"], *values["extra_sans"]]))
        targets = {"url": urls.join(host, endpoint["port"]), "address": endpoint["address"], "names": names}
    backends = {each["name"]: urls.join(each["address"], each["port"]) for each in found}
    return {**targets, "backends": backends, "own_url": backends.get(play.host, "")}


def _tools(values: Values) -> Values:
    as_given = ("config_dir", "kubeconfigs", "kubeadm", "kubelet_restart_command", "switch_loopback", "timeout")
    restart = values["apiserver_restart_command"]
    return {
        **{name: values[name] for name in as_given},
        # kubespray makes pki a link to its own folder.
        "cert_dir": values["cert_dir"] or f"{values['config_dir']}/pki",
        "kubeadm_config": values["kubeadm_config"] or f"{values['config_dir']}/kubeadm-config.yaml",
        "apiserver_restart_command": "" if restart == _NO_COMMAND else restart,
    }
