# SPDX-License-Identifier: GPL-3.0-or-later
"""An Event-Driven Ansible source that asks for a sync when the cluster has changed."""

from __future__ import annotations

import asyncio
import importlib
import sys
from pathlib import Path
from typing import Any

DOCUMENTATION = r"""
name: cluster_changes
short_description: Ask for a sync when something that pfkube.edge uses has changed
version_added: 0.1.0
author: The pfkube.edge maintainers
description:
  - Watches a cluster, and emits one event for each sync that should run.
  - The event's key C(pfkube_sync) has C(reason) (C(start), C(change), C(retry) or C(resync)), the number of C(changed)
    objects, and up to 20 of them in C(objects).
  - No further event comes until the rule has set the fact C(pfkube_finished). The sync's artifacts, which the rule
    sets as facts before that, decide on a retry. After a refused firewall login no event comes at all.
  - The rule engine drops a fact that no rule mentions, so the ruleset needs the second rule of the example.
  - An empty option has its default. A list may be comma-separated text.
options:
  ruleset:
    description: The name of the ruleset that has this source and the rule.
    type: str
    required: true
  kubeconfig:
    description: The kubeconfig. By default C(K8S_AUTH_*), C(KUBECONFIG) or C(~/.kube/config) give the cluster.
    type: str
  context:
    description: The context in the kubeconfig.
    type: str
  in_cluster:
    description: Use the pod's service account.
    type: bool
    default: false
  sources:
    description: What to watch.
    type: list
    elements: str
    choices:
      [ingresses, services, nodes, gateway_routes, declarations, dns_endpoints, gateways, traefik_routes,
       endpoint_slices]
    default: [ingresses, services, nodes, gateway_routes, declarations]
  namespaces:
    description: Where to watch Ingresses, Services and routes. None means everywhere.
    type: list
    elements: str
    default: []
  declaration_namespaces:
    description: Where to watch the ConfigMaps of kubernetes-pfsense-controller.
    type: list
    elements: str
    default: [kube-system]
  labels:
    description: The keys of the labels that your selectors use. C(*) makes every label count.
    type: list
    elements: str
    default: ["*"]
  settle:
    description: Seconds without a further change before a sync starts.
    type: int
    default: 2
  max_wait:
    description: The most seconds that a change waits for a burst to settle.
    type: int
    default: 30
  resync:
    description: Seconds from the end of a sync to the next, if nothing changes.
    type: int
    default: 300
  retry:
    description: Seconds from a failed sync to the next. They double with each failure, up to O(resync).
    type: int
    default: 5
"""

EXAMPLES = r"""
- name: edge
  hosts: all
  sources:
    - pfkube.edge.cluster_changes:
        ruleset: edge
        sources: [ingresses, gateway_routes]
  rules:
    - name: Sync
      condition: event.pfkube_sync is defined
      actions:
        - run_job_template:
            name: pfSense sync
            organization: Default
            set_facts: true
        - set_fact:
            fact:
              pfkube_finished: true
    - name: Keep the outcome for the source
      condition:
        any:
          - fact.pfkube_edge is defined
          - fact.pfkube_edge_failure is defined
          - fact.pfkube_finished is defined
      action:
        none:
"""


async def main(queue: asyncio.Queue[dict[str, Any]], args: dict[str, Any]) -> None:
    # ansible-rulebook runs this file as a script, without Ansible's loader for collections.
    collections = str(Path(__file__).absolute().parents[7])
    if collections not in sys.path:
        sys.path.insert(0, collections)
    source = importlib.import_module("ansible_collections.pfkube.edge.plugins.plugin_utils._watch.event_source")
    await source.emit_syncs(queue.put, args)
