# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The feature of the role pfsense_ingress as a filter."""

from __future__ import annotations

DOCUMENTATION = r"""
name: ingress_entries
short_description: Turn Ingresses and Gateway routes into HAProxy routes
version_added: 0.2.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Gives the entries that the role C(pfkube.edge.pfsense_ingress) publishes. It reads nothing itself.
positional: settings, related
options:
  _input:
    description: The lookups' records, under C(ingresses), C(gateway_routes) and C(traefik_routes).
    type: dict
    required: true
  settings:
    description: The result of P(pfkube.edge.settings#lookup) for V(ingress).
    type: dict
    required: true
  related:
    description: The result of P(pfkube.edge.related_records#lookup).
    type: dict
"""

EXAMPLES = r"""
- name: Show the routes that the cluster asks for
  ansible.builtin.debug:
    msg: "{{ (records | pfkube.edge.ingress_entries(settings, related)).haproxy_routes }}"
  vars:
    pfsense_owner: prod
    pfsense_ingress_frontends: [http]
    pfsense_ingress_backend: traefik
    settings: "{{ lookup('pfkube.edge.settings', 'ingress') }}"
    records:
      ingresses: "{{ query('pfkube.edge.ingresses') }}"
      gateway_routes: "{{ query('pfkube.edge.gateway_routes') }}"
    related: "{{ lookup('pfkube.edge.related_records', records, settings) }}"
"""

RETURN = r"""
_value:
  description: One part of O(pfkube.edge.transaction#module:config), without scope and state. It has
    C(haproxy_settings), C(haproxy_backends), C(haproxy_frontends), C(haproxy_routes), C(haproxy_served_hosts),
    C(haproxy_requires), C(skipped), C(keep_only), C(flap_limit) and C(flap_window).
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._ansible.entries_filter import entries_filter


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"ingress_entries": entries_filter("ingress")}
