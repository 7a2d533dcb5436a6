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
  - If no host has an owner, it gives the first host. It fails if that is an etcd or bastion host beside a cluster
    that has one.
  - The implicit localhost counts only if no other host has an owner.
  - An etcd or bastion host outside C(k8s_cluster) does not count if its owner needs a variable that it lacks.
  - It fails if a chosen host lacks C(pfsense_*) variables that the owner's best host in the whole inventory has,
    or is such an etcd or bastion host and has other values.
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
    left_out = [host for host in inventory if owners[host]]
    if not chosen and left_out and _is_kubesprays_other_host(hostvars[hosts[0]]):
        raise AnsibleFilterError(
            f"The host {hosts[0]} is outside k8s_cluster, and has no pfsense_owner. "
            f"Add {_best(hostvars, left_out)}, which has one, to --limit or pfsense_hosts."
        )
    return chosen or list(hosts[:1])


def _target(variables: Mapping[str, Any]) -> str:
    return _text(variables, "pfsense_config_file") or _text(variables, "pfsense_url")


def _text(variables: Mapping[str, Any], name: str) -> str:
    """A host beside a kubespray cluster has the variables of `all`, which may refer to those of k8s_cluster."""
    if not _is_beside_cluster(variables):
        return str(variables.get(name) or "")
    return str(_value(variables, name) or "")


def _value(variables: Mapping[str, Any], name: str) -> Any:
    """None if it cannot be evaluated for this host."""
    try:
        return Host("", variables).get(name)
    except EdgeError:
        return None


def _is_beside_cluster(variables: Mapping[str, Any]) -> bool:
    # Only the implicit localhost has no group.
    return not variables.get("group_names") or _is_kubesprays_other_host(variables)


def _is_kubesprays_other_host(variables: Mapping[str, Any]) -> bool:
    own = set(variables.get("group_names", ()))
    return "k8s_cluster" not in own and bool(own & {"etcd", "bastion"})


def _settings(variables: Mapping[str, Any]) -> set[str]:
    """Without the results that an earlier play has registered."""
    return {name for name in variables if name.startswith("pfsense_") and not name.endswith("_result")}


def _best(hostvars: HostVars, hosts: Sequence[str]) -> str:
    def rank(host: str) -> tuple[int, bool, bool]:
        variables = hostvars[host]
        # Of equals, a control-plane host also has the cluster's kubespray variables.
        own = set(variables.get("group_names", ()))
        return len(_settings(variables)), bool(own & {"kube_control_plane", "kube-master"}), "k8s_cluster" in own

    return max(hosts, key=rank)


def _require_settings(hostvars: HostVars, host: str, best: str, owner: str) -> None:
    missing = sorted(_settings(hostvars[best]) - _settings(hostvars[host]))
    if missing:
        raise AnsibleFilterError(
            f"Owner {owner} would run on the host {host}, which lacks {', '.join(missing)}, and so lose what these "
            f"variables set. Add {best}, which has them, to --limit or pfsense_hosts, or move them to group_vars/all."
        )
    if host == best or not _is_kubesprays_other_host(hostvars[host]):
        return
    # group_vars/k8s_cluster may override what group_vars/all gives this host.
    names = sorted(_settings(hostvars[best]))
    if other := [name for name in names if _value(hostvars[host], name) != _value(hostvars[best], name)]:
        raise AnsibleFilterError(
            f"Owner {owner} would run on the host {host}, which has other values of {', '.join(other)} than its "
            f"cluster. Add {best} to --limit or pfsense_hosts."
        )


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"one_host_per_owner": one_host_per_owner}
