#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: virtual_ips
short_description: Manage IP aliases and CARP addresses
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Saves virtual IPs, brings up or takes down only those that changed, and confirms that new ones are there.
  - A virtual IP is not removed while a frontend, a NAT rule, a VPN, a gateway or a stacked alias needs it.
  - The id by which services refer to a virtual IP never changes. One that is saved and not up is brought up again.
  - The filter is reloaded, so the task stops while the GUI has rule, alias or NAT changes that are not applied.
extends_documentation_fragment:
  - pfkube.edge.firewall
  - pfkube.edge.firewall.ownership
  - pfkube.edge.firewall.entries
options:
  config:
    suboptions:
      address:
        description: The IPv4 or IPv6 address.
        type: str
        required: true
      mode:
        description: V(ipalias) if unset. An HA pair needs V(carp), or an alias that is stacked on a CARP address.
        type: str
        choices: [ipalias, carp]
      interface:
        description:
          - An interface's key or label, such as V(lan). A new entry needs it.
          - For an alias also V(lo0), or an existing CARP address to stack it on.
        type: str
      prefix_length:
        description: If unset, that of the interface's subnet for an address inside it, and otherwise V(32) or V(128).
        type: int
      vhid:
        description:
          - The CARP group. If unset, an entry keeps its own, and a new one gets the lowest that is free on the
            interface.
          - The firewall does not know the VHIDs and VRRP ids of other machines on the network.
        type: int
      advbase:
        description: Seconds between CARP advertisements; V(1) if unset.
        type: int
      advskew:
        description: The CARP skew; V(0) if unset. The node with the lowest is the master.
        type: int
      password:
        description: The CARP password, which V(carp) needs. Results never show it.
        type: str
      description:
        description: Text for the GUI, after the marker.
        type: str
      extra:
        description: Further fields of the virtual IP; see O(config).
        type: dict
      source:
        description: The object behind the entry, such as V(Ingress/default/web); see O(config).
        type: str
"""

EXAMPLES = r"""
- name: Keep an alias and a CARP address with a free VHID
  pfkube.edge.virtual_ips:
    owner: prod
    state: overridden
    config:
      - address: 192.0.2.100
        interface: lan
      - address: 203.0.113.100
        interface: wan
        mode: carp
        password: "{{ vault_carp_password }}"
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

from ..module_utils._pfsense.network.virtual_ips import VIRTUAL_IPS
from ..module_utils._run.module import run_module


def main() -> None:
    run_module(VIRTUAL_IPS)


if __name__ == "__main__":
    main()
