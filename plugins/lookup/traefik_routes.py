# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lookup of Traefik's routes."""

from __future__ import annotations

DOCUMENTATION = r"""
name: traefik_routes
short_description: Read Traefik's IngressRoutes and IngressRouteTCPs from a cluster or from manifest files
version_added: 0.2.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Gives one plain record for each object, with the hosts and paths that its rules match in Traefik 2 or 3.
  - It reads the groups C(traefik.io) and C(traefik.containo.us). Of two objects with one kind, namespace and name, that
    of C(traefik.io) counts.
  - On a cluster it needs permission to list C(ingressroutes) and C(ingressroutetcps) in each of these groups that is
    installed. With neither, it gives no records.
extends_documentation_fragment:
  - pfkube.edge.kubernetes
  - pfkube.edge.kubernetes.namespaces
"""

EXAMPLES = r"""
- name: List the host names of Traefik's routes
  ansible.builtin.debug:
    msg: "{{ query('pfkube.edge.traefik_routes', query='[].hosts[]') }}"

- name: Show the rules that give no host or path, and why
  ansible.builtin.debug:
    msg: "{{ query('pfkube.edge.traefik_routes', query='[?unread].[source, unread[].reason]') }}"
"""

RETURN = r"""
_list:
  description:
    - The records, sorted by namespace, name and kind, or the result of O(query).
    - Each has the keys below, and those of every record, which the notes list.
  type: list
  elements: dict
  contains:
    ingress_class:
      description: C(spec.ingressClassName), else the annotation C(kubernetes.io/ingress.class), else empty.
      type: str
    entry_points:
      description: The entry points, sorted. Empty means Traefik's default ones.
      type: list
      elements: str
    tls:
      description: Whether it has C(spec.tls), even an empty one.
      type: bool
    tls_secret:
      description: The name of its TLS Secret, which is in its own namespace, or empty.
      type: str
    tls_passthrough:
      description: Whether Traefik passes TLS on to the Service.
      type: bool
    hosts:
      description: The hosts of RV(_list[].matches), sorted and without repeats. They may be wildcards, of one label.
      type: list
      elements: str
    matches:
      description: The alternatives of all its rules, in their order and without repeats.
      type: list
      elements: dict
      contains:
        host:
          description: The host. Empty for every host.
          type: str
        path:
          description: The path as it was written, or V(/) if there is none.
          type: str
        path_type:
          description: V(Exact), V(PathPrefix), V(RegularExpression), or V(Template) for a path such as C(/users/{id}).
          type: str
        conditions:
          description: The matchers that narrow it further, such as V(Header), V(ClientIP) or V(!PathPrefix).
          type: list
          elements: str
    unread:
      description: The rules, and alternatives of rules, that give no match. All past the first 20 share one item.
      type: list
      elements: dict
      contains:
        reason:
          description: Which rule it is, and why.
          type: str
        faulty:
          description: Whether the rule is malformed or past a limit. Otherwise only Traefik can follow it.
          type: bool
        hosts:
          description: The hosts that it seems to serve, not for publishing. Here a wildcard covers any depth.
          type: list
          elements: str
        conditions:
          description: As for a match.
          type: list
          elements: str
    redirects_to_https:
      description: Whether every rule has only the Service C(noop@internal), and so leaves the answer to a middleware.
      type: bool
"""

from ..plugin_utils._ansible.lookup import RecordLookup


class LookupModule(RecordLookup):
    pass
