# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The feature of the role pfsense_bgp as a filter."""

from __future__ import annotations

DOCUMENTATION = r"""
name: bgp_entries
short_description: Turn nodes into BGP peers
version_added: 0.2.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Gives the entries that the role C(pfkube.edge.pfsense_bgp) publishes. It reads nothing itself.
positional: settings
options:
  _input:
    description: The lookups' records, under C(nodes).
    type: dict
    required: true
  settings:
    description: The result of P(pfkube.edge.settings#lookup) for V(bgp).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Show the peers that the cluster asks for
  ansible.builtin.debug:
    msg: "{{ (records | pfkube.edge.bgp_entries(settings)).bgp_peers | map(attribute='peer') }}"
  vars:
    pfsense_owner: prod
    pfsense_bgp_peer_group: metallb
    settings: "{{ lookup('pfkube.edge.settings', 'bgp') }}"
    records:
      nodes: "{{ query('pfkube.edge.node_ips') }}"
"""

RETURN = r"""
_value:
  description: One part of O(pfkube.edge.transaction#module:config), without scope and state. It has C(bgp_settings),
    C(bgp_peers), C(skipped), C(flap_limit) and C(flap_window).
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._ansible.entries_filter import entries_filter


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"bgp_entries": entries_filter("bgp")}
