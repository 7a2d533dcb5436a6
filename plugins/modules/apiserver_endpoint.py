#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: apiserver_endpoint
short_description: Verify the API endpoint from a node, or run one step of moving it
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Runs on the nodes of a kubeadm or kubespray cluster, as root. It never changes the CA or removes the old endpoint.
  - A task gives it no options. Its action plugin fills them in from the inventory and the variables of the role; see
    C(ansible-doc -t role pfkube.edge.apiserver_endpoint).
requirements:
  - Python 3.8 and C(openssl) on every node
  - C(kubeadm) on control-plane hosts
options:
  step:
    description: Filled in from C(apiserver_endpoint_step).
    type: str
    choices: [survey, record, preflight, certificates, verify, configmaps, kubelets, paths, workloads,
      kubeconfigs, advice, clients]
  settings:
    description: Filled in with the endpoint, the API servers, and the host's paths and commands.
    type: dict
attributes:
  check_mode:
    description: Issues a certificate and discards it, and has the API server try each write as a dry run.
    support: full
  diff_mode:
    description: Shows names and URLs, never the text of a kubeconfig.
    support: full
"""

EXAMPLES = r"""
- name: Verify the endpoint from this node
  pfkube.edge.apiserver_endpoint:
  become: true
"""

RETURN = r"""
changes:
  description: Each file, object or service that changed, with its C(name), C(before) and C(after).
  returned: when the host was contacted
  type: list
  elements: dict
clients:
  description: Each client's C(host), C(name) and C(url), which is null if it is not known.
  returned: from the step C(report)
  type: list
  elements: dict
may_retire:
  description: Whether every client is known, and none uses the endpoint that the run moves away from.
  returned: from the step C(report)
  type: bool
summary:
  description: The changes and findings in a few lines.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._linux.migration.steps import STEPS, execute
from ..module_utils._linux.module import finish


def main() -> None:
    spec = {"step": {"type": "str", "choices": list(STEPS)}, "settings": {"type": "dict"}}
    module = AnsibleModule(spec, supports_check_mode=True)
    finish(module, execute(module.params["step"], module.params["settings"], module.check_mode))


if __name__ == "__main__":
    main()
