# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lookup of Ingresses."""

from __future__ import annotations

DOCUMENTATION = r"""
name: ingresses
short_description: Read Ingresses from a cluster or from manifest files
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Gives one plain record for each Ingress, with its hosts, paths and load balancer addresses.
  - On a cluster it needs permission to list C(ingresses) in the group C(networking.k8s.io).
extends_documentation_fragment:
  - pfkube.edge.kubernetes
  - pfkube.edge.kubernetes.namespaces
"""

EXAMPLES = r"""
- name: Show each Ingress with its hosts and addresses
  ansible.builtin.debug:
    msg: "{{ item.hosts | join(', ') }} at {{ item.addresses | join(', ') }}"
  loop: "{{ query('pfkube.edge.ingresses') }}"
  loop_control:
    label: "{{ item.source }}"

- name: List the public host names of one namespace
  ansible.builtin.debug:
    msg: >-
      {{ query('pfkube.edge.ingresses', namespaces=['shop'], label_selector='exposure=public', query='[].hosts[]') }}

- name: Read files instead of a cluster
  ansible.builtin.debug:
    msg: "{{ query('pfkube.edge.ingresses', manifests=['manifests/'], query='[].source') }}"
"""

RETURN = r"""
_list:
  description:
    - The records, sorted by namespace and name, or the result of O(query).
    - Each has the keys below, and those of every record, which the notes list.
  type: list
  elements: dict
  contains:
    ingress_class:
      description: C(spec.ingressClassName), else the annotation C(kubernetes.io/ingress.class), else empty.
      type: str
    hosts:
      description: The hosts of the rules, sorted and without repeats. They may be wildcards.
      type: list
      elements: str
    tls:
      description: The items of C(spec.tls).
      type: list
      elements: dict
      contains:
        hosts:
          description: Its hosts. None stand for all.
          type: list
          elements: str
        secret:
          description: The name of its Secret, or empty.
          type: str
    tls_hosts:
      description: The hosts under C(spec.tls), sorted and without repeats.
      type: list
      elements: str
    rules:
      description: The rules, in the object's order.
      type: list
      elements: dict
      contains:
        host:
          description: The host. Empty for a rule that matches every host.
          type: str
        paths:
          description: The paths, in the object's order.
          type: list
          elements: dict
          contains:
            path:
              description: The path as it was written. Kubernetes allows spaces, quotes and line breaks in it.
              type: str
            path_type:
              description: V(Exact), V(Prefix) or V(ImplementationSpecific).
              type: str
            service:
              description: The backend Service. Empty for a resource backend.
              type: str
            port:
              description: The number or name of the Service's port. Null for a resource backend.
              type: raw
    default_backend:
      description: Whether the Ingress has a default backend.
      type: bool
    addresses:
      description: The IP addresses in the status, sorted, IPv4 first. Empty until a controller assigns one.
      type: list
      elements: str
    hostnames:
      description: The host names in the status.
      type: list
      elements: str
"""

from ..plugin_utils._ansible.lookup import RecordLookup


class LookupModule(RecordLookup):
    pass
