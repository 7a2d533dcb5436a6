# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The feature of the role pfsense_dns as a filter."""

from __future__ import annotations

DOCUMENTATION = r"""
name: dns_entries
short_description: Turn a cluster's records into DNS names
version_added: 0.2.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Gives the entries that the role C(pfkube.edge.pfsense_dns) publishes. It reads nothing itself.
positional: settings, related
options:
  _input:
    description: The lookups' records, under the name of each source in C(pfsense_dns_sources), such as C(ingresses).
    type: dict
    required: true
  settings:
    description: The result of P(pfkube.edge.settings#lookup) for V(dns).
    type: dict
    required: true
  related:
    description: The result of P(pfkube.edge.related_records#lookup).
    type: dict
"""

EXAMPLES = r"""
- name: Show the names that the cluster asks for
  ansible.builtin.debug:
    msg: "{{ (records | pfkube.edge.dns_entries(settings, related)).dns_overrides | map(attribute='name') }}"
  vars:
    pfsense_owner: prod
    settings: "{{ lookup('pfkube.edge.settings', 'dns') }}"
    records:
      ingresses: "{{ query('pfkube.edge.ingresses') }}"
      gateway_routes: "{{ query('pfkube.edge.gateway_routes') }}"
      services: "{{ query('pfkube.edge.services') }}"
    related: "{{ lookup('pfkube.edge.related_records', records, settings) }}"
"""

RETURN = r"""
_value:
  description: One part of O(pfkube.edge.transaction#module:config), without scope and state. It has the lists of
    overrides for C(pfsense_dns_resolver), C(skipped), C(keep_only), C(flap_limit) and C(flap_window).
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._ansible.entries_filter import entries_filter


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"dns_entries": entries_filter("dns")}
