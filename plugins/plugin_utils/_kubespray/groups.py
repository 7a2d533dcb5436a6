# SPDX-License-Identifier: GPL-3.0-or-later
"""The groups that kubespray makes at run time, and that an inventory may therefore leave out."""

from __future__ import annotations

from pathlib import Path

from .inventory import Groups, HostVars, members

_OLD_NAMES = {
    "kube_control_plane": "kube-master",
    "kube_node": "kube-node",
    "calico_rr": "calico-rr",
    "no_floating": "no-floating",
    "k8s_cluster": "k8s-cluster",
}
_CLUSTER_PARTS = ("kube_control_plane", "kube_node", "calico_rr")
# Hosts that reach k8s_cluster only by an old name. Once they have joined the new groups, nothing else tells them apart.
BY_OLD_NAME = "_pfkube_by_old_name"


def derived_cluster(groups: Groups) -> set[str]:
    """k8s_cluster since kubespray 2.27, which derives it before it has mapped the old names."""
    return set(members(groups, "k8s_cluster", *_CLUSTER_PARTS)).difference(groups.get(BY_OLD_NAME, ()))


def missing_groups(groups: Groups) -> dict[str, list[str]]:
    """By host, the groups that it has yet to join. In the inventory's order, which decides the first of a group."""
    wanted = {group: set(members(groups, group, old)) for group, old in _OLD_NAMES.items()}
    wanted["k8s_cluster"].update(*(wanted[part] for part in _CLUSTER_PARTS))
    wanted[BY_OLD_NAME] = wanted["k8s_cluster"] - derived_cluster(groups)
    lacking = {group: hosts.difference(groups.get(group, ())) for group, hosts in wanted.items()}
    by_host = {host: [group for group in lacking if host in lacking[group]] for host in members(groups, "all", *groups)}
    return {host: names for host, names in by_host.items() if names}


def unread_group_vars(groups: Groups, hostvars: HostVars) -> list[str]:
    """The group_vars beside the inventory that kubespray reads for some host, and this run does not."""
    one_host = {group: host for host, names in missing_groups(groups).items() for group in names}
    return [
        str(path)
        for group, host in one_host.items()
        if (folder := hostvars[host].get("inventory_dir"))
        for suffix in ("", ".yml", ".yaml", ".json")
        if (path := Path(folder, "group_vars", group + suffix)).exists()
    ]
