#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubespray_vars
short_description: Write the group_vars file that makes kubespray use the firewall's API endpoint
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Writes C(loadbalancer_apiserver), C(apiserver_loadbalancer_domain_name) and C(loadbalancer_apiserver_localhost) to
    the file in C(pfsense_apiserver_group_vars_file). It never replaces a file that it did not write.
  - Its settings are the variables of the role C(pfkube.edge.pfsense_apiserver), which runs it.
  - It always runs on the controller, and needs no connection to the host.
attributes:
  check_mode:
    description: Writes nothing.
    support: full
  diff_mode:
    description: Shows the file before and after.
    support: full
"""

EXAMPLES = r"""
- name: Point kubespray at the endpoint
  pfkube.edge.kubespray_vars:
  vars:
    pfsense_owner: prod
    pfsense_apiserver_address: 192.0.2.100
    pfsense_apiserver_group_vars_file: group_vars/all/pfsense_endpoint.yml
"""

RETURN = r"""
path:
  description: The file.
  returned: unless skipped
  type: str
"""
