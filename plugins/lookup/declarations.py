# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lookup of HAProxy declarations in ConfigMaps."""

from __future__ import annotations

DOCUMENTATION = r"""
name: declarations
short_description: Read the declarative ConfigMaps of kubernetes-pfsense-controller
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Gives one plain record for each ConfigMap labelled C(pfsense.org/type=declarative), with the HAProxy backends and
    frontends that its key C(data) declares.
  - A definition can hold any HAProxy directive, so read only namespaces whose writers you trust.
  - On a cluster it needs permission to list C(configmaps) in those namespaces.
extends_documentation_fragment:
  - pfkube.edge.kubernetes
options:
  namespaces:
    description:
      - The namespaces to read. An empty list reads all.
      - A namespace that does not exist is an error, if the account may get namespaces.
    type: list
    elements: str
    default: [kube-system]
"""

EXAMPLES = r"""
- name: List the backends that are declared in kube-system
  ansible.builtin.debug:
    msg: "{{ query('pfkube.edge.declarations', query=backends) }}"
  vars:
    backends: "[].resources[?type == 'backend'][].definition.name"

- name: Check the declarations in files before they are applied
  ansible.builtin.assert:
    that: item.problems | length == 0
    fail_msg: "{{ item.problems }}"
  loop: "{{ query('pfkube.edge.declarations', manifests=['manifests/'], namespaces=[]) }}"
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
    resources:
      description: The well-formed resources, in their order. A malformed one is named in C(problems) instead.
      type: list
      elements: dict
      contains:
        type:
          description: V(backend) or V(frontend).
          type: str
        definition:
          description: >-
            The fields as in C(config.xml), with at least C(name). YAML booleans and nulls stay booleans and nulls.
          type: dict
        ha_servers:
          description: A backend's servers. Empty for a frontend.
          type: list
          elements: dict
          contains:
            type:
              description: V(node-static) or V(node-service).
              type: str
            definition:
              description: The server's fields as in C(config.xml).
              type: dict
            serviceName:
              description: For V(node-service), the Service.
              type: str
            serviceNamespace:
              description: For V(node-service), its namespace. By default that of the ConfigMap.
              type: str
            servicePort:
              description: For V(node-service), the number or name of its port.
              type: raw
"""

from ..plugin_utils._ansible.lookup import RecordLookup


class LookupModule(RecordLookup):
    pass
