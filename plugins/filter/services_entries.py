# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The feature of the role pfsense_services as a filter."""

from __future__ import annotations

DOCUMENTATION = r"""
name: services_entries
short_description: Turn Services and declarations into load balancers, frontends and backends
version_added: 0.2.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Gives the entries that the role C(pfkube.edge.pfsense_services) publishes. It reads nothing itself.
positional: settings, related
options:
  _input:
    description: The lookups' records, under C(declarations) and C(services).
    type: dict
    required: true
  settings:
    description: The result of P(pfkube.edge.settings#lookup) for V(services).
    type: dict
    required: true
  related:
    description: The result of P(pfkube.edge.related_records#lookup).
    type: dict
"""

EXAMPLES = r"""
- name: Show the frontends that the cluster asks for
  ansible.builtin.debug:
    msg: "{{ (records | pfkube.edge.services_entries(settings, related)).haproxy_frontends }}"
  vars:
    pfsense_owner: prod
    settings: "{{ lookup('pfkube.edge.settings', 'services') }}"
    records:
      declarations: "{{ query('pfkube.edge.declarations') }}"
      services: "{{ query('pfkube.edge.services') }}"
    related: "{{ lookup('pfkube.edge.related_records', records, settings) }}"
"""

RETURN = r"""
_value:
  description: One part of O(pfkube.edge.transaction#module:config), without scope and state. It has
    C(haproxy_settings), C(haproxy_backends), C(haproxy_frontends), C(load_balancers), C(load_balancer_settings),
    C(skipped), C(keep_only), C(flap_limit) and C(flap_window).
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._ansible.entries_filter import entries_filter


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"services_entries": entries_filter("services")}
