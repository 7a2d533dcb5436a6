#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: join_groups
short_description: Add a host to groups for this run, under any strategy
version_added: 0.2.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Does what M(ansible.builtin.add_host) does, also in a play with the strategy C(free) or C(host_pinned).
  - The role C(pfkube.edge.kubespray_groups) runs it. It needs no connection to any host.
options:
  name:
    description: The host. It need not be in the play, or within C(--limit).
    type: str
    required: true
  groups:
    description: The groups. One that does not exist is made.
    type: list
    elements: str
    required: true
attributes:
  check_mode:
    description: Adds the host all the same.
    support: full
  diff_mode:
    description: Shows nothing.
    support: none
"""

EXAMPLES = r"""
- name: Give a host the cluster's group_vars
  pfkube.edge.join_groups:
    name: worker1
    groups: [k8s_cluster]
"""

RETURN = r""" # """
