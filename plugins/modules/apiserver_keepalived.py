#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: apiserver_keepalived
short_description: Serve the API endpoint from a Linux host with keepalived and HAProxy
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Has both daemons check their new files, writes them, and reloads what changed. On a failure it restores both.
  - Keeps the lines that others have put around its own, and refuses a VIP that another machine answers for.
  - A task gives it no options. Its action plugin fills them in from the inventory and the variables of the role; see
    C(ansible-doc -t role pfkube.edge.apiserver_keepalived).
requirements:
  - Python 3.8, systemd, iproute2, HAProxy 2 and keepalived 2 on the host
options:
  settings:
    description: Filled in with the endpoint, the text of each file, and the host's paths and commands.
    type: dict
attributes:
  check_mode:
    description: Has the daemons check the files, and saves nothing.
    support: full
  diff_mode:
    description: Shows the module's own lines in each file. Those of others are hidden.
    support: full
"""

EXAMPLES = r"""
- name: Serve the endpoint, with the packages already installed
  pfkube.edge.apiserver_keepalived:
  become: true
  vars:
    apiserver_keepalived_address: 192.0.2.10
"""

RETURN = r"""
changes:
  description: Each file, object or service that changed, with its C(name), C(before) and C(after).
  returned: when the host was contacted
  type: list
  elements: dict
summary:
  description: The changes and findings in a few lines.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._linux.balancer.converge import execute
from ..module_utils._linux.module import finish


def main() -> None:
    module = AnsibleModule({"settings": {"type": "dict"}}, supports_check_mode=True)
    finish(module, execute(module.params["settings"], module.check_mode))


if __name__ == "__main__":
    main()
