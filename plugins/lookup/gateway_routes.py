# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lookup of Gateway API routes."""

from __future__ import annotations

DOCUMENTATION = r"""
name: gateway_routes
short_description: Read Gateway API routes with the listeners that they are attached to
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Gives one plain record for each HTTPRoute, GRPCRoute and TLSRoute, with the host names and addresses at which its
    Gateways serve it.
  - A route is attached to a listener when its status says that the parent accepted it, and the listener's name, port,
    protocol, allowed routes and host name all fit. A parent is a Gateway or a ListenerSet.
  - The selection applies to the routes. Their parents are found in any namespace.
  - A kind whose CRD is not installed has no routes. A kind that the account may not list is an error.
  - On a cluster it needs permission to list the routes and C(gateways). It lists C(listenersets) only if a route names
    one, and C(namespaces) only if a listener selects them by label.
extends_documentation_fragment:
  - pfkube.edge.kubernetes
  - pfkube.edge.kubernetes.namespaces
"""

EXAMPLES = r"""
- name: List the host names that Gateways serve
  ansible.builtin.debug:
    msg: "{{ query('pfkube.edge.gateway_routes', query='[].hosts[]') }}"

- name: Show where the routes of one namespace are served
  ansible.builtin.debug:
    msg: "{{ item.hosts | join(', ') }} on port {{ item.port }} of {{ item.addresses | join(', ') }}"
  loop: "{{ query('pfkube.edge.gateway_routes', namespaces=['shop'], query='[].attachments[]') }}"
  loop_control:
    label: "{{ item.gateway }}"

- name: Explain why routes are not served
  ansible.builtin.debug:
    msg: "{{ query('pfkube.edge.gateway_routes', query='[?pending || refused].[source, pending || refused]') }}"
"""

RETURN = r"""
_list:
  description:
    - The records, sorted by namespace and name, or the result of O(query).
    - Each has the keys below, and those of every record, which the notes list.
  type: list
  elements: dict
  contains:
    attachments:
      description: One entry for each listener that serves the route, sorted by Gateway and listener.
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
          description: V(HTTP), V(HTTPS) or V(TLS).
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
          description: >-
            The names that both route and listener cover. A wildcard covers one label or more. Empty if neither has a
            name.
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
    matches:
      description: The paths that its rules match, without repeats. A gRPC method is given as C(/service/method).
      type: list
      elements: dict
      contains:
        path:
          description: The path; V(/) for a rule that names none.
          type: str
        path_type:
          description: V(Exact), V(PathPrefix) or V(RegularExpression).
          type: str
    redirects_to_https:
      description: Whether every rule answers with a redirect to HTTPS.
      type: bool
    hosts:
      description: The hosts of all attachments, sorted and without repeats.
      type: list
      elements: str
    has_hostnames:
      description: Whether the route lists host names. Otherwise it takes those of its listeners.
      type: bool
    requested_hosts:
      description: The route's own host names and those that it would take from its listeners, accepted or not.
      type: list
      elements: str
    requested_classes:
      description: The classes of the Gateways that it names, whether or not they accept it.
      type: list
      elements: str
    pending:
      description: >-
        Why some parent is undecided, or empty. Its status may be missing, stale or unknown, or the parent missing or
        malformed. The attachments may then be incomplete, so keep what was published before.
      type: str
    undecided:
      description: The C(gateway) and C(gateway_class) of each parent that is undecided. What is not known is empty.
      type: list
      elements: dict
    refused:
      description: Why no parent takes the route, or empty. Set only if there is no attachment and nothing is pending.
      type: str
"""

from ..plugin_utils._ansible.lookup import RecordLookup


class LookupModule(RecordLookup):
    pass
