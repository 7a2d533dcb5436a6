# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lookup of Services."""

from __future__ import annotations

DOCUMENTATION = r"""
name: services
short_description: Read Services from a cluster or from manifest files
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Gives one plain record for each Service of any type, with its addresses, ports and traffic settings.
  - On a cluster it needs permission to list C(services).
extends_documentation_fragment:
  - pfkube.edge.kubernetes
  - pfkube.edge.kubernetes.namespaces
"""

EXAMPLES = r"""
- name: Show the addresses of each LoadBalancer Service
  ansible.builtin.debug:
    msg: "{{ item.addresses }}"
  loop: "{{ query('pfkube.edge.services', field_selector='spec.type=LoadBalancer') }}"
  loop_control:
    label: "{{ item.source }}"

- name: Find the node port behind one named port
  ansible.builtin.debug:
    msg: "{{ query('pfkube.edge.services', namespaces='shop', field_selector='metadata.name=web', query=https) }}"
  vars:
    https: "[].ports[?name == 'https'][].node_port"
"""

RETURN = r"""
_list:
  description:
    - The records, sorted by namespace and name, or the result of O(query).
    - Each has the keys below, and those of every record, which the notes list.
  type: list
  elements: dict
  contains:
    type:
      description: V(ClusterIP), V(NodePort), V(LoadBalancer) or V(ExternalName).
      type: str
    addresses:
      description: The IP addresses in the status, sorted, IPv4 first. Empty until a controller assigns one.
      type: list
      elements: str
    hostnames:
      description: The host names in the status.
      type: list
      elements: str
    external_ips:
      description: C(spec.externalIPs), sorted. Whoever can edit the Service chooses these.
      type: list
      elements: str
    external_name:
      description: For the type V(ExternalName), the name that it stands for. Otherwise empty.
      type: str
    cluster_ips:
      description: The cluster addresses, primary first. Empty for a headless Service.
      type: list
      elements: str
    ip_families:
      description: V(IPv4) and V(IPv6), primary first. Empty if a manifest gives neither families nor addresses.
      type: list
      elements: str
    ports:
      description: The ports, in the object's order.
      type: list
      elements: dict
      contains:
        name:
          description: The name, or empty.
          type: str
        protocol:
          description: V(TCP), V(UDP) or V(SCTP).
          type: str
        port:
          description: The port on the Service's addresses.
          type: int
        node_port:
          description: The port on the nodes, or null.
          type: int
        app_protocol:
          description: Its C(appProtocol) in lower case, or empty.
          type: str
    external_traffic_policy:
      description: V(Cluster) or V(Local).
      type: str
    health_check_node_port:
      description: Where nodes report whether they have a local endpoint, or null.
      type: int
    source_ranges:
      description: >-
        C(spec.loadBalancerSourceRanges), else the older annotation. Empty means open to all. The ranges are stripped of
        spaces but not checked, so that a bad one cannot open the Service.
      type: list
      elements: str
    load_balancer_class:
      description: C(spec.loadBalancerClass), or empty.
      type: str
    load_balancer_ip:
      description: C(spec.loadBalancerIP) as it is written, or empty. It is a request, and not checked.
      type: str
    ip_family_policy:
      description: V(SingleStack), V(PreferDualStack) or V(RequireDualStack).
      type: str
    ip_modes:
      description: The values of C(ipMode) in the status, V(Proxy) or V(VIP). Empty before Kubernetes 1.30.
      type: list
      elements: str
    session_affinity:
      description: V(None) or V(ClientIP).
      type: str
"""

from ..plugin_utils._ansible.lookup import RecordLookup


class LookupModule(RecordLookup):
    pass
