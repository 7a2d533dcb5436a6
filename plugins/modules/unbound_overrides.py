#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: unbound_overrides
short_description: Manage host overrides of the DNS Resolver without restarting it
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Saves host overrides and changes the records in the running Unbound, so no query is lost and the cache is kept.
  - The name V(*.apps.example.com) is a wildcard. It answers at every depth, and for C(apps.example.com) itself.
  - Only a new wildcard, or a new name below one, makes Unbound reload. The task says so, in check mode too.
extends_documentation_fragment:
  - pfkube.edge.firewall
  - pfkube.edge.firewall.ownership
  - pfkube.edge.firewall.entries
  - pfkube.edge.firewall.damping
  - pfkube.edge.firewall.host_overrides
"""

EXAMPLES = r"""
- name: Publish two names, and remove any others of this owner and scope
  pfkube.edge.unbound_overrides:
    owner: prod
    state: overridden
    config:
      - name: shop.example.com
        addresses: [192.0.2.20, "2001:db8::20"]
        aliases: [www.example.com]
      - name: git.example.com
        addresses: [192.0.2.21]

- name: Read them back
  pfkube.edge.unbound_overrides:
    owner: prod
    state: gathered
  register: overrides

- name: Add a wildcard
  pfkube.edge.unbound_overrides:
    owner: prod
    config:
      - name: "*.apps.example.com"
        addresses: [192.0.2.20]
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

from ..module_utils._pfsense.dns.unbound import UNBOUND_OVERRIDES
from ..module_utils._run.module import run_module


def main() -> None:
    run_module(UNBOUND_OVERRIDES)


if __name__ == "__main__":
    main()
