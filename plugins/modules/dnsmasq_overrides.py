#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: dnsmasq_overrides
short_description: Manage host overrides of the DNS Forwarder without restarting it
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Saves host overrides and has the running dnsmasq read them again, which empties its cache and loses no query.
  - An entry with several addresses is stored as one override for each, as the GUI requires. Wildcards are skipped.
extends_documentation_fragment:
  - pfkube.edge.firewall
  - pfkube.edge.firewall.ownership
  - pfkube.edge.firewall.entries
  - pfkube.edge.firewall.damping
  - pfkube.edge.firewall.host_overrides
"""

EXAMPLES = r"""
- name: Publish two names, and remove any others of this owner and scope
  pfkube.edge.dnsmasq_overrides:
    owner: prod
    state: overridden
    config:
      - name: shop.example.com
        addresses: [192.0.2.20, "2001:db8::20"]
        aliases: [www.example.com]
      - name: git.example.com
        addresses: [192.0.2.21]

- name: Read them back
  pfkube.edge.dnsmasq_overrides:
    owner: prod
    state: gathered
  register: overrides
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

from ..module_utils._pfsense.dns.dnsmasq import DNSMASQ_OVERRIDES
from ..module_utils._run.module import run_module


def main() -> None:
    run_module(DNSMASQ_OVERRIDES)


if __name__ == "__main__":
    main()
