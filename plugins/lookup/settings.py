# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lookup of a feature's settings."""

from __future__ import annotations

DOCUMENTATION = r"""
name: settings
short_description: Read and check the variables of a feature role
version_added: 0.2.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Gives all that a feature's filter needs of the C(pfsense_*) variables and of the inventory. It reads no cluster.
  - The result can hold secrets, such as C(pfsense_bgp_password), so do not print it.
options:
  _terms:
    description: The feature.
    type: str
    choices: [dns, ingress, services, bgp]
    required: true
"""

EXAMPLES = r"""
- name: List the Ingresses that the role pfsense_dns would read
  ansible.builtin.debug:
    msg: "{{ query('pfkube.edge.ingresses', query='[].source', **settings.read.ingresses) }}"
  vars:
    settings: "{{ lookup('pfkube.edge.settings', 'dns') }}"
"""

RETURN = r"""
_list:
  description: One mapping. It has each variable of the role without its prefix, and further keys for the filter.
  type: list
  elements: dict
  contains:
    read:
      description: For each source, such as C(ingresses) or C(nodes), the options for its lookup. Empty if it is off.
      type: dict
"""

from collections.abc import Sequence
from contextvars import Context
from typing import Any

from ..module_utils._schema.errors import EdgeError
from ..module_utils._schema.fields import Values
from ..plugin_utils._ansible.composing import PlayLookup
from ..plugin_utils._features.catalog import FEATURES
from ..plugin_utils._gather.play import Play
from ..plugin_utils._gather.settings import settings_of
from ..plugin_utils._kube.selection import Selection
from ..plugin_utils._kube.sources.registry import SOURCES

_WITH_FILTER = ("dns", "ingress", "services", "bgp")


class LookupModule(PlayLookup):
    def look_up(self, play: Play, terms: Sequence[Any], outside: Context) -> Values:
        if len(terms) != 1 or terms[0] not in _WITH_FILTER:
            raise EdgeError("This lookup takes one feature.", f"Name one of {', '.join(_WITH_FILTER)}.")
        feature = FEATURES[terms[0]]
        # Inside a template, Ansible since 2.19 gives markers for bad variables, where we count on errors.
        outside.run(play.require_owner)
        settings = outside.run(settings_of, play, feature)
        chosen = feature.selections(settings)
        read = {source: _lookup_options(chosen[source]) if source in chosen else {} for source in SOURCES}
        return {**settings, "feature": feature.name, "read": read}


def _lookup_options(selection: Selection) -> Values:
    namespaces = {"namespaces": list(selection.namespaces)} if selection.namespaces else {}
    return {**namespaces, "label_selector": selection.label_selector, "field_selector": selection.field_selector}
