#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: openbgp_peers
short_description: Manage the groups and neighbours of the legacy OpenBGPD package
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Saves groups and neighbours, has OpenBGPD reload, and restores the previous config unless the daemon lists them.
  - The package last shipped with pfSense 2.4.5, and cannot filter routes. Prefer M(pfkube.edge.frr_peers).
  - A neighbour has no description of your own, since its marker fills the 31 characters that OpenBGPD allows.
  - BGP must be enabled, in the GUI or by C(bgp_settings) of M(pfkube.edge.transaction). A saved raw config is refused.
extends_documentation_fragment:
  - pfkube.edge.firewall
  - pfkube.edge.firewall.ownership
  - pfkube.edge.firewall.entries
  - pfkube.edge.firewall.damping
options:
  config:
    suboptions:
      peer:
        description: An address for a neighbour, or a name for a peer group.
        type: str
        required: true
      peer_group:
        description: The group of a neighbour. It must exist or be listed, in any position.
        type: str
      remote_as:
        description: The AS number, of a group or of a neighbour outside any group. It is a group's only setting.
        type: int
      pools:
        description:
          - For a group, the networks that its members announce. They are noted in its marker, and filter nothing.
          - One that overlaps another owner's, or covers a subnet of the firewall, is a warning that fails O(strict).
        type: list
        elements: str
      shared_prefixes:
        description: For a group, the networks in which an overlap with another owner's is meant, as for anycast.
        type: list
        elements: str
      hold_time:
        description: Seconds of silence after which the session ends.
        type: int
      multihop:
        description: The number of hops to an eBGP neighbour that is not on a subnet of the firewall.
        type: int
      update_source:
        description:
          - The interface or the address that the session starts from. For an IPv6 neighbour it defaults to the
            firewall's address in that subnet.
        type: str
      max_prefixes:
        description: The number of routes above which the session is closed.
        type: int
      passive:
        description: Whether the firewall only waits for the neighbour to connect.
        type: bool
      announce:
        description: What the neighbour is told. The daemon's own default applies if unset.
        type: str
        choices: [none, self, default-route, all]
      password:
        description: The TCP MD5 password. It is never shown.
        type: str
      md5_key:
        description: The TCP MD5 key in hexadecimal, instead of a password. It is never shown.
        type: str
      parameters:
        description: Further lines of the neighbour's block, which C(bgpd -n) checks.
        type: list
        elements: dict
        suboptions:
          name:
            description: The keyword, such as V(set localpref).
            type: str
            required: true
          value:
            description: Its value.
            type: str
      group_as:
        description:
          - The AS that the neighbour's group must have. Otherwise the neighbour is not added or changed, as a conflict.
        type: int
      unless_present:
        description:
          - For a group. If the firewall has an unmarked group of this name, that one is used, and it is no conflict.
        type: bool
      extra:
        description: The fields C(groupname), C(md5sigpass), C(md5sigkey) and C(row); see O(config).
        type: dict
      source:
        description: The object behind the entry, such as V(Node/worker1); see O(config).
        type: str
"""

EXAMPLES = r"""
- name: Peer with two nodes, and announce nothing to them
  pfkube.edge.openbgp_peers:
    owner: prod
    state: overridden
    config:
      - {peer: k8s_prod, remote_as: 64513}
      - {peer: 192.0.2.11, peer_group: k8s_prod, announce: none}
      - {peer: 192.0.2.12, peer_group: k8s_prod, announce: none}

- name: Read them back, with the state of each session
  pfkube.edge.openbgp_peers:
    owner: prod
    state: gathered
  register: peers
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
sessions:
  description: Each neighbour of this owner, with C(peer), C(remote_as), C(state) and the number of C(prefixes) learned.
  returned: success
  type: list
  elements: dict
gathered:
  description: The entries of this owner and scope, in the form of O(config).
  returned: when O(state=gathered)
  type: list
  elements: dict
"""

from ..module_utils._pfsense.bgp.openbgp_peers import OPENBGP_PEERS
from ..module_utils._run.module import run_module


def main() -> None:
    run_module(OPENBGP_PEERS)


if __name__ == "__main__":
    main()
