# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lookup of Nodes and their addresses."""

from __future__ import annotations

DOCUMENTATION = r"""
name: node_ips
short_description: Read Nodes and their addresses from a cluster or from manifest files
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Gives one plain record for each Node, with the addresses to reach it at.
  - No Node is left out. Use the flags in the records to choose.
  - On a cluster it needs permission to list C(nodes).
extends_documentation_fragment:
  - pfkube.edge.kubernetes
"""

EXAMPLES = r"""
- name: List one address for each node
  ansible.builtin.debug:
    msg: "{{ query('pfkube.edge.node_ips', query='[?address].address') }}"

- name: List the addresses, of both families, that a load balancer should use
  ansible.builtin.debug:
    msg: "{{ query('pfkube.edge.node_ips', query='[?!excluded && !leaving].addresses[]') }}"

- name: List the control-plane nodes
  ansible.builtin.debug:
    msg: "{{ query('pfkube.edge.node_ips', label_selector='node-role.kubernetes.io/control-plane', query='[].name') }}"
"""

RETURN = r"""
_list:
  description:
    - The records, sorted by name, or the result of O(query).
    - Each has the keys below, and those of every record, which the notes list.
  type: list
  elements: dict
  contains:
    addresses:
      description: For each family, the first C(InternalIP), else the first C(ExternalIP). IPv4 comes first.
      type: list
      elements: str
    address:
      description: The first of those, or empty.
      type: str
    internal_ips:
      description: Every C(InternalIP), in the Node's order.
      type: list
      elements: str
    external_ips:
      description: Every C(ExternalIP), in the Node's order.
      type: list
      elements: str
    ready:
      description: Whether the condition C(Ready) is true.
      type: bool
    unschedulable:
      description: Whether the Node is cordoned.
      type: bool
    control_plane:
      description: Whether it has the control-plane role label, or the older master one.
      type: bool
    excluded:
      description:
        - Whether it has the label C(node.kubernetes.io/exclude-from-external-load-balancers), unless that is false.
      type: bool
    leaving:
      description: Whether it is being deleted, or the cluster autoscaler has tainted it for removal.
      type: bool
"""

from ..plugin_utils._ansible.lookup import RecordLookup


class LookupModule(RecordLookup):
    pass
