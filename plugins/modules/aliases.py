#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: aliases
short_description: Manage an owner's firewall aliases
version_added: 0.2.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - An alias is not removed while a rule, a NAT rule, a route, a frontend or another alias uses it.
  - The filter is reloaded, which keeps existing connections. If pf does not load the rules, the change is undone.
  - When a host leaves an alias, the UDP states that a forward with a marker had to it are cleared.
extends_documentation_fragment:
  - pfkube.edge.firewall
  - pfkube.edge.firewall.ownership
  - pfkube.edge.firewall.entries
options:
  config:
    suboptions:
      name:
        description: Up to 31 letters, digits and V(_). pfSense refuses the names of protocols, ports and interfaces.
        type: str
        required: true
      description:
        description: Text for the GUI, after the marker.
        type: str
      type:
        description: V(host) if unset.
        type: str
        choices: [host, network, port]
      members:
        description:
          - Addresses and host names, networks, or ports and ranges such as V(8000-8099), as the type says.
          - A network of length 0 is stored as its two halves, since the GUI offers no such mask.
          - The name of an alias that an earlier task has made includes its members.
          - The list is replaced whole, also with O(state=merged). The GUI's notes stay with their members.
        type: list
        elements: str
      extra:
        description: Further fields of the alias; see O(config).
        type: dict
      source:
        description: The object behind the entry, such as V(Service/default/web); see O(config).
        type: str
"""

EXAMPLES = r"""
- name: Keep an alias of the nodes
  pfkube.edge.aliases:
    owner: prod
    config:
      - name: prod_nodes
        members: "{{ query('pfkube.edge.node_ips', query='[].address') }}"
"""

RETURN = r"""
summary:
  description: What was added, changed, removed and skipped, and which services were touched, as lines of text.
  returned: success
  type: list
  elements: str
changes:
  description: The changes. See M(pfkube.edge.transaction) for this and the other values that every module returns.
  returned: success
  type: list
  elements: dict
gathered:
  description: The entries of this owner and scope, in the form of O(config).
  returned: when O(state=gathered)
  type: list
  elements: dict
"""

from ..module_utils._pfsense.network.aliases import FIREWALL_ALIASES
from ..module_utils._run.module import run_module


def main() -> None:
    run_module(FIREWALL_ALIASES)


if __name__ == "__main__":
    main()
