# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lookup of Gateways, TCPRoutes and UDPRoutes."""

from __future__ import annotations

DOCUMENTATION = r"""
name: gateways
short_description: Read Gateways, and the TCPRoutes and UDPRoutes that they serve
version_added: 0.2.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Gives one plain record for each Gateway, TCPRoute and UDPRoute, with the addresses at which it is served.
  - A route is attached to a listener as in P(pfkube.edge.gateway_routes#lookup). Its parents need not be selected.
  - A kind whose CRD is not installed has no objects. A kind that the account may not list is an error.
  - On a cluster it needs permission to list C(gateways), C(tcproutes) and C(udproutes). It lists C(listenersets) only
    if a route names one, and C(namespaces) only if a listener selects them by label.
extends_documentation_fragment:
  - pfkube.edge.kubernetes
  - pfkube.edge.kubernetes.namespaces
"""

EXAMPLES = r"""
- name: Show the addresses of each Gateway
  ansible.builtin.debug:
    msg: "{{ item.addresses | join(', ') }}"
  loop: "{{ query('pfkube.edge.gateways') | selectattr('kind', 'eq', 'Gateway') }}"
  loop_control:
    label: "{{ item.source }}"
"""

RETURN = r"""
_list:
  description:
    - The records, sorted by namespace and name, or the result of O(query).
    - Each has the keys below, and those of every record, which the notes list.
  type: list
  elements: dict
  contains:
    gateway_class:
      description: The class of a Gateway. Empty for a route.
      type: str
    addresses:
      description: The IP addresses in a Gateway's status, sorted, IPv4 first. Empty for a route.
      type: list
      elements: str
    hostnames:
      description: The host names in a Gateway's status. Empty for a route.
      type: list
      elements: str
    attachments:
      description: For a route, one entry for each listener that serves it, sorted by Gateway and listener.
      type: list
      elements: dict
      contains:
        gateway:
          description: The Gateway, as C(namespace/name).
          type: str
        gateway_class:
          description: Its class.
          type: str
        gateway_annotations:
          description: Its annotations. Those of a ListenerSet are laid over them.
          type: dict
        listener:
          description: The listener's name.
          type: str
        protocol:
          description: V(TCP), V(TLS) or V(UDP).
          type: str
        port:
          description: The listener's port.
          type: int
        listener_hostname:
          description: The listener's host name, or empty.
          type: str
        tls_secrets:
          description: >-
            The Secrets with which the listener ends TLS. Each has C(namespace), C(name) and C(borrower), which is the
            kind and namespace of the listener's object if the Secret is in another namespace, and is else empty.
          type: list
          elements: dict
        hosts:
          description: The listener's host name as a list, if it has one.
          type: list
          elements: str
        addresses:
          description: The IP addresses in the Gateway's status, sorted, IPv4 first.
          type: list
          elements: str
        hostnames:
          description: The host names in the Gateway's status.
          type: list
          elements: str
    pending:
      description: Why some parent of a route is undecided, or empty. The attachments may then be incomplete.
      type: str
    refused:
      description: Why no parent takes a route, or empty.
      type: str
"""

from ..plugin_utils._ansible.lookup import RecordLookup


class LookupModule(RecordLookup):
    pass
