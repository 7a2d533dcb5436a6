#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: firewall_rules
short_description: Manage an owner's pass rules
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - A new rule goes below the other rules of its interface. One that is moved in the GUI keeps its place and tracker.
  - Rules without a marker are never changed, moved or taken over, and separators stay above the same rules.
  - The filter is reloaded, which keeps existing connections. If pf does not load the rules, the change is undone.
  - The task stops while the GUI has rule, alias or NAT changes that are not applied, as a reload would apply them.
extends_documentation_fragment:
  - pfkube.edge.firewall
  - pfkube.edge.firewall.ownership
  - pfkube.edge.firewall.entries
options:
  config:
    suboptions:
      name:
        description: Identifies the rule. It is stored as the first word of the description.
        type: str
        required: true
      description:
        description: Text for the GUI, after the marker and the name.
        type: str
      interface:
        description: The key or label of the interface on which the traffic arrives. A new entry needs it.
        type: str
      action:
        description: Always V(pass), to which V(replaced) and V(overridden) restore a rule that was edited in the GUI.
        type: str
        choices: [pass]
      ip_version:
        description: If unset, the family of the rule's addresses, or else V(ipv4).
        type: str
        choices: [ipv4, ipv6, both]
      protocol:
        description: V(tcp) if unset.
        type: str
        choices: [tcp, udp, tcp/udp, icmp, any]
      source_address:
        description: As O(config[].destination_address); V(any) if unset.
        type: str
      destination_address:
        description:
          - An address, a network, an existing alias, V(any), V(self), or an interface's V(lan net) or V(lan address).
          - V(lan) alone is its address too, as for a listener.
          - The word V(not) before it inverts the match. A new entry needs this option.
        type: str
      destination_port:
        description: A port, a range such as V(30000-32767), or an existing port alias. If unset, any.
        type: str
      log:
        description: Whether to log the packets that match.
        type: bool
      disabled:
        description:
          - Whether the rule is kept without effect.
          - One that was disabled in the GUI stays so, unless this is V(false).
        type: bool
      extra:
        description: Further fields of the rule; see O(config).
        type: dict
      source:
        description: The object behind the entry, such as V(Ingress/default/web); see O(config).
        type: str
"""

EXAMPLES = r"""
- name: Let the office reach the API endpoint
  pfkube.edge.firewall_rules:
    owner: prod
    config:
      - name: office-to-api
        interface: wan
        source_address: 198.51.100.0/24
        destination_address: 203.0.113.100
        destination_port: "6443"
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

from ..module_utils._pfsense.network.firewall_rules import FIREWALL_RULES
from ..module_utils._run.module import run_module


def main() -> None:
    run_module(FIREWALL_RULES)


if __name__ == "__main__":
    main()
