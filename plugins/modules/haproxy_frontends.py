#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: haproxy_frontends
short_description: Manage HAProxy frontends, primary and shared
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - HAProxy checks the whole config before anything is saved. A new frontend, or a changed listener or setting, reloads
    it softly.
  - A frontend that shared ones are attached to is not removed. No firewall rule is made for it.
  - A port of the firewall's GUI, its redirect, SSH, a resolver, an OpenVPN server, a captive portal or BGP is refused.
  - To create a frontend together with its backend, or to enable HAProxy, use M(pfkube.edge.transaction).
extends_documentation_fragment:
  - pfkube.edge.firewall
  - pfkube.edge.firewall.ownership
  - pfkube.edge.firewall.entries
options:
  config:
    suboptions:
      name:
        description: The frontend's name.
        type: str
        required: true
      description:
        description: Plain ASCII text for the GUI, after the marker.
        type: str
      status:
        description:
          - V(active) if unset, except that a frontend which was disabled in the GUI stays so, with a warning.
          - Giving V(active) enables that one too.
        type: str
        choices: [active, disabled]
      parent:
        description: Makes this a shared frontend of that one, whose listeners, type and limits then count.
        type: str
      type:
        description: V(http) if unset, with or without TLS offload. V(https) passes TLS through and sees only the SNI.
        type: str
        choices: [http, https, tcp]
      listen:
        description: Where to listen. A frontend needs this or O(config[].parent).
        type: list
        elements: dict
        suboptions:
          address:
            description: An IP address, an interface's as V(wan), V(wan address) or V(lan_ipv6), V(any) or V(localhost).
            type: str
          port:
            description: The port.
            type: int
          tls:
            description: Whether to end TLS here, with O(config[].certificates).
            type: bool
          options:
            description: Raw words for the end of the C(bind) line.
            type: str
          extra:
            description: Further fields of the listener, by their names in C(config.xml).
            type: dict
      default_backend:
        description: The backend for whatever no action sends elsewhere.
        type: str
      acls:
        description: Named tests. Those with one name are alternatives.
        type: list
        elements: dict
        suboptions:
          name:
            description: The name that actions use. It is shared with all frontends of one parent.
            type: str
          expression:
            description: pfSense's name for the test, such as V(host_matches), V(path_starts_with), V(source_ip) or
              V(custom).
            type: str
          value:
            description: What to compare with, or for V(custom) the raw test.
            type: str
          case_sensitive:
            description: Whether case matters.
            type: bool
          negate:
            description: Whether to invert the test.
            type: bool
          extra:
            description: Further fields of the ACL, by their names in C(config.xml).
            type: dict
      actions:
        description: What to do, in order.
        type: list
        elements: dict
        suboptions:
          action:
            description: pfSense's name for the action; V(use_backend) if unset.
            type: str
          condition:
            description: ACL names, separated by spaces, that must all match.
            type: str
          backend:
            description: The backend, for V(use_backend).
            type: str
          directive:
            description: The raw line, for V(custom).
            type: str
          extra:
            description: Further fields of the action, by their names in C(config.xml).
            type: dict
      certificates:
        description: Certificates of the firewall, by name or id. The first is the default.
        type: list
        elements: str
      client_timeout_ms:
        description: How long a client may be silent; pfSense uses 30000 if unset.
        type: int
      max_connections:
        description: The most connections at a time.
        type: int
      forward_for:
        description: Whether to add C(X-Forwarded-For) and C(X-Forwarded-Proto).
        type: bool
      allowed_sources:
        description: Networks that may connect. If unset, all may.
        type: list
        elements: str
      redirect_to_https:
        description:
          - Answers each request without TLS with a 308 to HTTPS, except ACME challenges. It needs the type V(http).
          - The redirect goes to this frontend's own TLS port, or to 443 if it has none.
        type: bool
      advanced:
        description: Raw lines for the frontend, as plain text.
        type: str
      extra:
        description: Further fields of the frontend; see O(config).
        type: dict
      source:
        description: The object behind the entry, such as V(Ingress/default/web); see O(config).
        type: str
"""

EXAMPLES = r"""
- name: Create the backend first
  pfkube.edge.haproxy_backends:
    owner: prod
    config:
      - name: wiki
        servers:
          - {name: wiki1, address: 192.0.2.30, port: 8080}

- name: Listen on the LAN, and route one host
  pfkube.edge.haproxy_frontends:
    owner: prod
    config:
      - name: lan-wiki
        listen:
          - {address: lan, port: 8080}
        forward_for: true
        allowed_sources: [192.0.2.0/24]
        acls:
          - {name: wiki, expression: host_starts_with, value: wiki.example.com}
        actions:
          - {backend: wiki, condition: wiki}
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

from ..module_utils._pfsense.haproxy.frontends import HAPROXY_FRONTENDS
from ..module_utils._run.module import run_module


def main() -> None:
    run_module(HAPROXY_FRONTENDS)


if __name__ == "__main__":
    main()
