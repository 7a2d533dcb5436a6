# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lookup of DNSEndpoints."""

from __future__ import annotations

DOCUMENTATION = r"""
name: dns_endpoints
short_description: Read external-dns's DNSEndpoints from a cluster or from manifest files
version_added: 0.2.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Gives one plain record for each DNSEndpoint, with the targets of its A, AAAA and CNAME endpoints.
  - Without the CRD there are none. On a cluster that has it, the lookup needs permission to list C(dnsendpoints) in the
    group C(externaldns.k8s.io).
extends_documentation_fragment:
  - pfkube.edge.kubernetes
  - pfkube.edge.kubernetes.namespaces
"""

EXAMPLES = r"""
- name: List the names that DNSEndpoints ask for
  ansible.builtin.debug:
    msg: "{{ query('pfkube.edge.dns_endpoints', query='[].endpoints[].name') }}"
"""

RETURN = r"""
_list:
  description:
    - The records, sorted by namespace and name, or the result of O(query).
    - Each has the keys below, and those of every record, which the notes list.
  type: list
  elements: dict
  contains:
    endpoints:
      description: The endpoints, in the object's order.
      type: list
      elements: dict
      contains:
        name:
          description: Its C(dnsName), in lower case and without a final dot.
          type: str
        type:
          description: Its C(recordType), such as V(A) or V(TXT).
          type: str
        addresses:
          description: The targets of an A or AAAA endpoint, sorted. Otherwise empty.
          type: list
          elements: str
        hostnames:
          description: The targets of a CNAME endpoint whose name has no underscore. Otherwise empty.
          type: list
          elements: str
"""

from ..plugin_utils._ansible.lookup import RecordLookup


class LookupModule(RecordLookup):
    pass
