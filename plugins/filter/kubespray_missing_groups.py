# SPDX-License-Identifier: GPL-3.0-or-later
"""Says which of kubespray's run-time groups each host has yet to join."""

from __future__ import annotations

DOCUMENTATION = r"""
name: kubespray_missing_groups
short_description: List the groups that kubespray would add each host to
version_added: 0.2.0
author: The pfkube.edge maintainers
description:
  - kubespray makes C(k8s_cluster) from C(kube_control_plane), C(kube_node) and C(calico_rr), and gives the hosts of an
    old group, such as C(kube-master), the new name too.
  - A host that reaches C(k8s_cluster) only by an old name also gets a private group, for the preflight's warning.
  - The playbook and the role C(pfkube.edge.kubespray_groups) add the hosts.
options:
  _input:
    description: The variable C(groups).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Show what the inventory leaves to kubespray
  ansible.builtin.debug:
    msg: "{{ groups | pfkube.edge.kubespray_missing_groups }}"
"""

RETURN = r"""
_value:
  description: By host, the names of the groups. A host that lacks none is left out.
  type: dict
"""

from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleFilterError

from ..plugin_utils._kubespray.groups import missing_groups


def kubespray_missing_groups(groups: Any) -> dict[str, list[str]]:
    if not isinstance(groups, Mapping) or not all(isinstance(hosts, list) for hosts in groups.values()):
        raise AnsibleFilterError(
            "This filter takes lists of hosts. Write groups | pfkube.edge.kubespray_missing_groups."
        )
    return missing_groups(groups)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"kubespray_missing_groups": kubespray_missing_groups}
