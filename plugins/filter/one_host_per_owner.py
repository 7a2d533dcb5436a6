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


def one_host_per_owner(hostvars: Mapping[str, Mapping[str, Any]], hosts: Sequence[str]) -> list[str]:
    candidates: dict[str, dict[str, list[tuple[int, bool, str]]]] = {}
    for host in hosts:
        variables = hostvars[host]
        owner = variables.get("pfsense_owner")
        if owner:
            target = variables.get("pfsense_config_file") or variables.get("pfsense_url") or ""
            settings = sum(name.startswith("pfsense_") for name in variables)
            # Of equals, a control-plane host also has the cluster's kubespray variables.
            in_cluster = bool({"kube_control_plane", "kube-master"}.intersection(variables.get("group_names", ())))
            candidates.setdefault(str(owner), {}).setdefault(str(target), []).append((settings, in_cluster, host))
    chosen = [
        max(found, key=lambda candidate: candidate[:2])[2]
        for by_target in candidates.values()
        for target, found in by_target.items()
        if target or len(by_target) == 1
    ]
    return chosen or list(hosts[:1])


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"one_host_per_owner": one_host_per_owner}
