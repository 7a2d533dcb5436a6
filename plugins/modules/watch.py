#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: watch
short_description: Keep clusters and their firewalls in step until it is stopped
version_added: 0.2.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - The task of the playbook C(pfkube.edge.watch). It does as M(pfkube.edge.reconcile) does, whenever a cluster changes.
  - Its settings are the C(pfsense_*) variables of the roles, and C(pfsense_watch_*). Each is evaluated once.
  - It always runs on the controller. On SIGTERM or SIGINT it lets running transactions end, and returns.
options:
  hosts:
    description: The inventory hosts whose variables describe the clusters, one for each. By default, the task's own.
    type: list
    elements: str
attributes:
  check_mode:
    description: It logs what it would do, and writes nothing to the firewall or the cluster.
    support: full
  diff_mode:
    description: It logs each change in any case.
    support: none
"""

EXAMPLES = r"""
- name: Serve every cluster of the play
  pfkube.edge.watch:
    hosts: "{{ hostvars | pfkube.edge.one_host_per_owner(ansible_play_hosts) }}"
  run_once: true
"""

RETURN = r"""#"""
