#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: frr_peers
short_description: Manage FRR's BGP groups and neighbours without dropping other sessions
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Saves groups and neighbours with their prefix lists, has FRR reload, and confirms that the daemon has them.
  - If it does not, the previous config is restored. A neighbour that does not answer yet is no failure.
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
      description:
        description: Text for the GUI, after the marker.
        type: str
      peer_group:
        description: The group of a neighbour. It must exist or be listed, in any position.
        type: str
      remote_as:
        description: The AS number, V(internal) or V(external). Give it to a group or to its members, never to both.
        type: str
      accept_prefixes:
        description:
          - Only routes within these IPv4 and IPv6 networks are learned. The module keeps a prefix list for it.
          - An overlap with another owner's is a warning that fails O(strict). A peer that accepts a whole subnet of the
            firewall is taken for an uplink and is not compared, unless O(config[].is_cluster) is true.
        type: list
        elements: str
      is_cluster:
        description:
          - Whether O(config[].accept_prefixes) are a cluster's pools. The list then denies a default route and the
            firewall's addresses, and a pool that covers one of its subnets is a warning that fails O(strict).
          - Once the list has such a denial, the option counts as true until the pools no longer need one.
        type: bool
      shared_prefixes:
        description: The networks in which an overlap with another owner's is meant, as for anycast.
        type: list
        elements: str
      announce_prefixes:
        description:
          - Exactly the routes that may be announced, if the firewall has them in BGP. A group, or a neighbour outside
            any group, that has no outbound filter is announced nothing.
        type: list
        elements: str
      prefix_list_in:
        description: An existing prefix list, instead of O(config[].accept_prefixes).
        type: str
      prefix_list_out:
        description: An existing prefix list, instead of O(config[].announce_prefixes).
        type: str
      route_map_in:
        description: An existing route map for the routes that come in.
        type: str
      route_map_out:
        description: An existing route map for the routes that go out.
        type: str
      max_prefixes:
        description: The number of routes above which the session is closed.
        type: int
      both_families:
        description:
          - Whether an IPv4 neighbour also carries IPv6 routes. Groups and IPv6 neighbours are set up for both, so that
            their filters cover both.
        type: bool
      keepalive:
        description: Seconds between keepalives. The default, and the most allowed, is a third of O(config[].hold_time).
        type: int
      hold_time:
        description:
          - Seconds of silence after which the session ends; three times O(config[].keepalive) if only that is set.
        type: int
      connect_retry:
        description: Seconds between attempts to connect.
        type: int
      multihop:
        description: The number of hops to an eBGP neighbour that is not on a subnet of the firewall.
        type: int
      update_source:
        description:
          - An interface, an interface's address, a CARP VIP or an IP alias that sessions start from. For a group, an
            interface means its IPv4 address.
        type: str
      bfd:
        description: Whether BFD watches the session. FRR's BFD daemon must be enabled.
        type: bool
      password:
        description: The TCP MD5 password. It is never shown.
        type: str
      password_type:
        description:
          - Who gets the password, as in the GUI; V(both-bidir), for FRR and the kernel in both directions, if unset.
            Members without a password get the kernel keys of their group's.
        type: str
        choices: [both-bidir, both, frr, setkey-bidir, setkey]
      passive:
        description: Whether the firewall only waits for the neighbour to connect.
        type: bool
      shutdown:
        description:
          - Whether the session is kept down.
          - One that was shut down in the GUI stays so, unless this is V(false).
        type: bool
      graceful_restart:
        description: The graceful restart mode.
        type: str
        choices: [restart, helper, disable]
      next_hop_self:
        description: Announces the firewall as the next hop.
        type: str
        choices: [enabled, force]
      soft_reconfiguration:
        description: Whether to keep the routes that the inbound filters reject.
        type: bool
      send_community:
        description: The kinds of community to send. V(default) is the GUI's C(Enabled).
        type: str
        choices: [standard, extended, both, default]
      group_as:
        description:
          - The AS that the neighbour's group must have. Otherwise the neighbour is not added or changed, as a conflict.
        type: int
      unless_present:
        description:
          - For a group. If the firewall has an unmarked group of this name, that one is used, and it is no conflict.
        type: bool
      extra:
        description: Further fields of the entry; see O(config).
        type: dict
      source:
        description: The object behind the entry, such as V(Node/worker1); see O(config).
        type: str
"""

EXAMPLES = r"""
- name: Peer with two nodes, and learn only the load balancer pools from them
  pfkube.edge.frr_peers:
    owner: prod
    state: overridden
    config:
      - peer: k8s_prod
        remote_as: 64513
        accept_prefixes: [198.51.100.0/24, "2001:db8:100::/48"]
        hold_time: 9
      - {peer: 192.0.2.11, peer_group: k8s_prod}
      - {peer: "2001:db8::11", peer_group: k8s_prod}

- name: Read them back, with the state of each session
  pfkube.edge.frr_peers:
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

from ..module_utils._pfsense.bgp.frr_peers import FRR_PEERS
from ..module_utils._run.module import run_module


def main() -> None:
    run_module(FRR_PEERS)


if __name__ == "__main__":
    main()
