#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: port_forwards
short_description: Manage an owner's port forwards
version_added: 0.2.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - A new forward goes below the others. Forwards without a marker are never changed or taken over.
  - One that an earlier forward would hide is a conflict. One that would take a port of the firewall's own services, on
    the address of an interface, is refused.
  - A forward gets no pass rule. Add one with M(pfkube.edge.firewall_rules), and give it the forward's target and target
    port as its destination, because pf filters after it has translated.
  - The filter is reloaded, which keeps existing connections. If pf does not load the rules, the change is undone. UDP
    states to a target that is no longer used are cleared.
extends_documentation_fragment:
  - pfkube.edge.firewall
  - pfkube.edge.firewall.ownership
  - pfkube.edge.firewall.entries
options:
  config:
    suboptions:
      name:
        description: Identifies the forward. It is stored as the first word of the description.
        type: str
        required: true
      description:
        description: Text for the GUI, after the marker and the name.
        type: str
      interface:
        description: The key or label of the interface on which the traffic arrives. A new entry needs it.
        type: str
      ip_version:
        description: If unset, the family of its addresses, or else V(ipv4).
        type: str
        choices: [ipv4, ipv6]
      protocol:
        description: V(tcp) if unset.
        type: str
        choices: [tcp, udp, tcp/udp]
      source_address:
        description: As O(config[].destination_address); V(any) if unset.
        type: str
      destination_address:
        description:
          - An address, a network, an existing alias, V(any), V(self), or an interface's V(wan net) or V(wan address).
          - V(wan) alone is its address too, as for a listener.
          - The word V(not) before it inverts the match. A new entry needs this option.
        type: str
      destination_port:
        description: A port, a range such as V(5000-5099), or an existing port alias. A new entry needs it.
        type: str
      target:
        description: An address, or an existing alias, whose hosts get connections in turn. A new entry needs it.
        type: str
      target_port:
        description: The port at the target, or the first one for a range. If unset, the port does not change.
        type: int
      reflection:
        description:
          - Whether the forward also works from the interfaces that have no gateway, and from the targets' own subnet.
          - For that subnet it keeps an outbound NAT rule, so the targets see those clients as the firewall. Automatic
            outbound NAT becomes hybrid for as long as there are such rules, unless that would put an outbound rule of
            yours into effect.
        type: bool
      disabled:
        description:
          - Whether the forward is kept without effect.
          - One that was disabled in the GUI stays so, unless this is V(false).
        type: bool
      extra:
        description: Further fields of the forward; see O(config).
        type: dict
      source:
        description: The object behind the entry, such as V(Service/default/web); see O(config).
        type: str
"""

EXAMPLES = r"""
- name: Send a game's port on the WAN to its node port
  pfkube.edge.port_forwards:
    owner: prod
    config:
      - name: game
        interface: wan
        protocol: udp
        destination_address: wan address
        destination_port: "27015"
        target: 192.0.2.21
        target_port: 30015
        reflection: true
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

from ..module_utils._pfsense.network.port_forwards import PORT_FORWARDS
from ..module_utils._run.module import run_module


def main() -> None:
    run_module(PORT_FORWARDS)


if __name__ == "__main__":
    main()
