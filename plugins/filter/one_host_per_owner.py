# SPDX-License-Identifier: GPL-3.0-or-later
"""Chooses the inventory hosts on whose variables a playbook runs."""

from __future__ import annotations

DOCUMENTATION = r"""
name: one_host_per_owner
short_description: Choose one inventory host for each cluster
version_added: 0.1.0
author: The pfkube.edge maintainers
description:
  - In a kubespray inventory every node has the cluster's variables, and one sync is enough.
  - For each C(pfsense_owner) and firewall, this gives the host that has the most C(pfsense_*) variables.
  - If no host has an owner, it gives the first host.
  - The implicit localhost counts only if no other host has an owner.
  - An etcd or bastion host outside C(k8s_cluster) does not count if its owner needs a variable that it lacks.
  - It fails if a chosen host lacks C(pfsense_*) variables that the owner's best host in the whole inventory has.
positional: hosts
options:
  _input:
    description: The variable C(hostvars).
    type: dict
    required: true
  hosts:
    description: The hosts to choose from.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Show the hosts that stand for a cluster
  ansible.builtin.debug:
    msg: "{{ hostvars | pfkube.edge.one_host_per_owner(ansible_play_hosts) }}"
"""

RETURN = r"""
_value:
  description: The names of the chosen hosts.
  type: list
  elements: str
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._schema.errors import EdgeError
from ..plugin_utils._kubespray.inventory import Host

HostVars = Mapping[str, Mapping[str, Any]]


def one_host_per_owner(hostvars: HostVars, hosts: Sequence[str]) -> list[str]:
    inventory = hostvars[hosts[0]].get("groups", {}).get("all", hosts) if hosts else []
    owners = {host: _text(hostvars[host], "pfsense_owner") for host in dict.fromkeys([*hosts, *inventory])}
    owned = [host for host in hosts if owners[host]]
    # The implicit localhost has the variables of `all`, and is no cluster of the inventory.
    listed = set(inventory)
    candidates: dict[str, dict[str, list[str]]] = {}
    for host in [host for host in owned if host in listed] or owned:
        candidates.setdefault(owners[host], {}).setdefault(_target(hostvars[host]), []).append(host)
    chosen = []
    for owner, by_target in candidates.items():
        for target, found in by_target.items():
            if target or len(by_target) == 1:
                rivals = [host for host in inventory if owners[host] == owner and host not in hosts]
                rivals = [host for host in rivals if not target or _target(hostvars[host]) == target]
                chosen.append(_best(hostvars, found))
                _require_settings(hostvars, chosen[-1], _best(hostvars, [chosen[-1], *rivals]), owner)
    return chosen or list(hosts[:1])


def _target(variables: Mapping[str, Any]) -> str:
    return _text(variables, "pfsense_config_file") or _text(variables, "pfsense_url")


def _text(variables: Mapping[str, Any], name: str) -> str:
    """A host beside a kubespray cluster has the variables of `all`, which may refer to those of k8s_cluster."""
    if not _is_beside_cluster(variables):
        return str(variables.get(name) or "")
    try:
        return str(Host("", variables).get(name) or "")
    except EdgeError:
        return ""


def _is_beside_cluster(variables: Mapping[str, Any]) -> bool:
    own = set(variables.get("group_names", ()))
    # Only the implicit localhost has no group.
    return "k8s_cluster" not in own and (not own or bool(own & {"etcd", "bastion"}))


def _settings(variables: Mapping[str, Any]) -> set[str]:
    """Without the results that an earlier play has registered."""
    return {name for name in variables if name.startswith("pfsense_") and not name.endswith("_result")}


def _best(hostvars: HostVars, hosts: Sequence[str]) -> str:
    def rank(host: str) -> tuple[int, bool]:
        variables = hostvars[host]
        # Of equals, a control-plane host also has the cluster's kubespray variables.
        in_cluster = bool({"kube_control_plane", "kube-master"}.intersection(variables.get("group_names", ())))
        return len(_settings(variables)), in_cluster

    return max(hosts, key=rank)


def _require_settings(hostvars: HostVars, host: str, best: str, owner: str) -> None:
    missing = sorted(_settings(hostvars[best]) - _settings(hostvars[host]))
    if missing:
        raise AnsibleFilterError(
            f"Owner {owner} would run on the host {host}, which lacks {', '.join(missing)}, and so lose what these "
            f"variables set. Add {best}, which has them, to --limit or pfsense_hosts, or move them to group_vars/all."
        )


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"one_host_per_owner": one_host_per_owner}
