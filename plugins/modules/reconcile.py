#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: reconcile
short_description: Read a cluster and bring the firewall in step, as the roles do
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Reads the cluster once, as the lookups do, and makes one M(pfkube.edge.transaction) of all enabled features.
  - Its settings are the C(pfsense_*) variables of the roles; see C(ansible-doc -t role pfkube.edge.pfsense_sync).
  - It always runs on the controller, and needs no connection to the host.
options:
  feature:
    description: Runs only this feature, unless its C(pfsense_*_enabled) is false. If unset, all enabled ones run.
    type: str
    choices: [dns, services, ingress, apiserver, bgp]
  remove_scopes:
    description: Reads no cluster, and does as O(pfkube.edge.transaction#module:remove_scopes).
    type: list
    elements: str
  report:
    description:
      - If the task succeeds, prints RV(summary) as plain lines and leaves RV(artifact) as the statistic
        C(pfkube_edge), so that no further task is needed.
    type: bool
    default: false
    version_added: 0.2.0
extends_documentation_fragment:
  - pfkube.edge.firewall.modes
"""

EXAMPLES = r"""
- name: Publish the cluster's names
  pfkube.edge.reconcile:
    feature: dns
  vars:
    pfsense_owner: prod
  register: dns
"""

RETURN = r"""
summary:
  description: The run in a few lines. The other values of M(pfkube.edge.transaction) are returned too.
  returned: success, or when removals wait
  type: list
  elements: str
paused:
  description: True if kube-system has the annotation C(pfsense.org/paused), so that nothing was done.
  returned: when the owner is paused
  type: bool
statuses:
  description: By Service, the addresses that its status has been given.
  returned: when a status changes
  type: dict
artifact:
  description: By owner, the counts and the first objects that conflict or are skipped, for
    M(ansible.builtin.set_stats).
  returned: success, or when removals wait
  type: dict
"""
