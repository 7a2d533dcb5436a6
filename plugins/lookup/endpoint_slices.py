# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lookup of the nodes on which Services have pods."""

from __future__ import annotations

DOCUMENTATION = r"""
name: endpoint_slices
short_description: Read on which nodes Services have pods that are ready
version_added: 0.2.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Gives one plain record for each EndpointSlice. A Service can have several.
  - On a cluster it needs permission to list C(endpointslices) of the group C(discovery.k8s.io).
extends_documentation_fragment:
  - pfkube.edge.kubernetes
  - pfkube.edge.kubernetes.namespaces
"""

EXAMPLES = r"""
- name: List the nodes that can serve games/arena without a second hop
  ansible.builtin.debug:
    msg: "{{ query('pfkube.edge.endpoint_slices', namespaces=['games'], query=\"[?service=='arena'].nodes[]\") }}"
"""

RETURN = r"""
_list:
  description:
    - The records, sorted by namespace and name, or the result of O(query).
    - Each has the keys below, and those of every record, which the notes list.
  type: list
  elements: dict
  contains:
    service:
      description: The name of its Service, which is in the same namespace.
      type: str
    nodes:
      description: The names of the nodes with an endpoint that is ready, sorted.
      type: list
      elements: str
"""

from ..plugin_utils._ansible.lookup import RecordLookup


class LookupModule(RecordLookup):
    pass
