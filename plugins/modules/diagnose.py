#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: diagnose
short_description: Report on the firewall and the cluster that the variables name
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Does as M(pfkube.edge.info) with the C(pfsense_*) variables of the roles, and also tries to read the cluster.
  - It warns while names are published and C(pfsense_dns_domains) is empty.
  - It warns if the cluster has a kind of object that C(pfsense_dns_sources) or C(pfsense_ingress_sources) leaves out by
    default, such as Traefik's routes. For that, the account must be allowed to list them.
  - It changes nothing, always runs on the controller, and is what the playbook C(pfkube.edge.doctor) runs.
options: {}
attributes:
  check_mode:
    description: It never changes anything.
    support: full
"""

EXAMPLES = r"""
- name: Look at the firewall and the cluster
  pfkube.edge.diagnose:
  register: report
"""

RETURN = r"""
errors:
  description: How many findings have the level V(error). The values of M(pfkube.edge.info) are returned too.
  returned: success
  type: int
"""
