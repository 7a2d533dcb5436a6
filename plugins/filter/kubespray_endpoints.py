# SPDX-License-Identifier: GPL-3.0-or-later
"""Says which API endpoints and certificate names kubespray will compute."""

from __future__ import annotations

DOCUMENTATION = r"""
name: kubespray_endpoints
short_description: Compute kubespray's API endpoints and certificate names before it runs
version_added: 0.1.0
author: The pfkube.edge maintainers
description:
  - Follows the rules of kubespray 2.31, its defects included, and needs neither kubespray nor a cluster.
  - Run the role C(pfkube.edge.kubespray_groups) first, so that the hosts have the variables of C(k8s_cluster).
  - It gathers no facts. Without them, a host that has no C(ip) gets kubespray's last resort V(127.0.0.1), and the
    certificate names lack the hosts' own names and default-route addresses.
positional: groups
options:
  _input:
    description: The variable C(hostvars).
    type: dict
    required: true
  groups:
    description: The variable C(groups).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Show where this host's kubelet will be sent
  ansible.builtin.debug:
    msg: "{{ (hostvars | pfkube.edge.kubespray_endpoints(groups))[inventory_hostname].kube_apiserver_endpoint }}"
"""

RETURN = r"""
_value:
  description:
    - By host, C(main_ip), C(main_access_ip), C(kube_apiserver_endpoint), C(kube_apiserver_global_endpoint),
      C(in_k8s_cluster) and C(local_proxy), which is V(nginx), V(haproxy) or V(none).
    - Control-plane hosts also have C(control_plane_endpoint) and C(apiserver_sans).
    - A value that kubespray fails to evaluate is a mapping whose C(error) is V(undefined).
  type: dict
"""

from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._schema.errors import EdgeError


def kubespray_endpoints(hostvars: Any, groups: Any = None) -> dict[str, dict[str, Any]]:
    # Late, since any filter of the collection loads this file.
    from ..plugin_utils._kubespray.computed import endpoints

    usage = "Write hostvars | pfkube.edge.kubespray_endpoints(groups)."
    if not isinstance(hostvars, Mapping) or not isinstance(groups, Mapping):
        raise AnsibleFilterError(f"kubespray_endpoints takes two mappings. {usage}")
    for group, hosts in groups.items():
        if not isinstance(hosts, list) or not all(isinstance(host, str) and host in hostvars for host in hosts):
            raise AnsibleFilterError(f"The group {group} is not a list of hosts that have variables. {usage}")
    try:
        return endpoints(hostvars, groups)
    except EdgeError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"kubespray_endpoints": kubespray_endpoints}
