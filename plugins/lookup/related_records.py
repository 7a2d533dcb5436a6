# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lookup of what a feature needs beside the objects that it publishes."""

from __future__ import annotations

DOCUMENTATION = r"""
name: related_records
short_description: Read what a feature needs beside the objects that it publishes
version_added: 0.2.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Reads the Services and nodes behind backends, the routes behind C(pfsense_dns_frontends), and the addresses for
    C(pfsense_dns_resolve_hostnames), each only if these records and settings need it.
  - For routes it reads all Ingresses and Gateway routes, and Traefik's routes once they are listed, so that no wildcard
    opens a host that you have left out.
  - For the names of Traefik's routes it reads Traefik's Service.
  - With C(pfsense_ingress_secret_namespaces) or C(pfsense_ingress_secrets) it reads TLS Secrets, and B(its result holds
    their private keys). Keep it in a variable of C(config_from), and do not print or register it.
  - A source that the settings choose and the records lack is read too.
  - The cluster is that of the C(pfsense_*) variables.
options:
  _terms:
    description: The records by source, then the result of P(pfkube.edge.settings#lookup).
    type: list
    elements: dict
    required: true
"""

EXAMPLES = r"""
- name: Show the backends of the annotated Services
  ansible.builtin.debug:
    msg: "{{ (records | pfkube.edge.services_entries(settings, related)).haproxy_backends }}"
  vars:
    pfsense_services_sources: [services]
    settings: "{{ lookup('pfkube.edge.settings', 'services') }}"
    records:
      services: "{{ query('pfkube.edge.services') }}"
    related: "{{ lookup('pfkube.edge.related_records', records, settings) }}"
"""

RETURN = r"""
_list:
  description: One mapping, to hand to the feature's filter as it is.
  type: list
  elements: dict
"""

from collections.abc import Sequence
from contextvars import Context
from typing import Any

from ..module_utils._schema.errors import EdgeError
from ..module_utils._schema.fields import Values
from ..plugin_utils._ansible.composing import PlayLookup, checked_records
from ..plugin_utils._ansible.plain import plain
from ..plugin_utils._features.catalog import FEATURES
from ..plugin_utils._gather.play import Play
from ..plugin_utils._gather.records import Gatherer


class LookupModule(PlayLookup):
    def look_up(self, play: Play, terms: Sequence[Any], outside: Context) -> Values:
        if len(terms) != 2 or not isinstance(terms[1], dict) or terms[1].get("feature") not in FEATURES:
            raise EdgeError("This lookup takes the records, then the result of the lookup pfkube.edge.settings.")
        # The records stay as Ansible gives them: most are never looked at here, and converting them is slow.
        given, settings = checked_records(terms[0]), plain(terms[1])
        complete = Gatherer(play).complete(FEATURES[settings["feature"]], settings, given)
        return {name: records for name, records in complete.items() if name not in given}
