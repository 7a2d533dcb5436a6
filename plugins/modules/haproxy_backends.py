#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: haproxy_backends
short_description: Manage HAProxy backends and their servers
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - HAProxy checks each backend before anything is saved, also one that no frontend uses yet.
  - Most changes of servers are made while HAProxy runs, and one that leaves keeps its connections. Other changes reload
    it softly, and the summary says why.
  - A backend that a frontend still uses is not removed. Ids that pfSense has given are kept.
extends_documentation_fragment:
  - pfkube.edge.firewall
  - pfkube.edge.firewall.ownership
  - pfkube.edge.firewall.entries
  - pfkube.edge.firewall.damping
options:
  config:
    suboptions:
      name:
        description: The backend's name. HAProxy shows it with C(_ipvANY) at the end.
        type: str
        required: true
      description:
        description: Text for the comment that holds the marker, in the backend pass-through field.
        type: str
      servers:
        description: The servers. Under O(state=merged), those that are not listed stay.
        type: list
        elements: dict
        suboptions:
          name:
            description: The server's name.
            type: str
            required: true
          address:
            description: Its IP address or host name.
            type: str
          port:
            description: Its port.
            type: int
          status:
            description: V(active) if unset. V(disabled) is maintenance; V(inactive) leaves it out.
            type: str
            choices: [active, backup, disabled, inactive]
          weight:
            description: Its share of the traffic, from 0 to 256.
            type: int
          max_connections:
            description: The most connections at a time.
            type: int
          tls:
            description: Whether to speak TLS to it.
            type: bool
          check_tls:
            description: Whether health checks use TLS.
            type: bool
          ca:
            description:
              - The name or id of a CA on the firewall, against which its certificate is verified. Without one, none is.
              - It needs O(config[].servers[].tls) or O(config[].servers[].check_tls), and is gathered as
                O(config[].servers[].extra). A name is checked only with C(sni) or C(verifyhost) among the raw words.
            type: str
          options:
            description: Raw words for the end of its C(server) line.
            type: str
          extra:
            description: Further fields of the server, by their names in C(config.xml).
            type: dict
      keep_servers:
        description: Leaves the servers as they are, also under O(state=replaced) and O(state=overridden).
        type: bool
      balance:
        description: How to choose a server.
        type: str
        choices: [roundrobin, static-rr, leastconn, source, uri]
      check:
        description: The health check; V(tcp) if unset.
        type: str
        choices: [none, tcp, http, tls_hello]
      check_interval_ms:
        description: The time between checks; pfSense uses 1000 if unset.
        type: int
      check_method:
        description: The method of an HTTP check; V(GET) if unset.
        type: str
        choices: [GET, HEAD, OPTIONS, POST, PUT, DELETE, TRACE]
      check_path:
        description: The path of an HTTP check.
        type: str
      check_port:
        description: The port to check, if it is not the server's own.
        type: int
      connect_timeout_ms:
        description: How long to wait for a connection; pfSense uses 30000 if unset.
        type: int
      server_timeout_ms:
        description: How long a server may be silent; pfSense uses 30000 if unset.
        type: int
      retries:
        description: How often to retry a connection; pfSense uses 3 if unset.
        type: int
      redispatch:
        description: Whether each retry goes to another server.
        type: bool
      proxy_protocol:
        description: Sends the client's address to the servers in this version of the PROXY protocol.
        type: str
        choices: [v1, v2]
      transparent_interface:
        description: Connects from the client's address, on this interface. Clients in the servers' subnet then cannot
          connect.
        type: str
      clients:
        description:
          - The networks, or the firewall's interfaces, that the clients are in. It is not stored.
          - With O(config[].transparent_interface), the backend is refused if any of them shares the servers' subnet.
        type: list
        elements: str
      server_options:
        description: Raw words for the end of every C(server) line.
        type: str
      advanced:
        description: Raw lines for the backend, as plain text.
        type: str
      extra:
        description: Further fields of the backend; see O(config).
        type: dict
      source:
        description: The object behind the entry, such as V(Ingress/default/web); see O(config).
        type: str
"""

EXAMPLES = r"""
- name: Balance over two nodes
  pfkube.edge.haproxy_backends:
    owner: prod
    config:
      - name: traefik
        balance: leastconn
        check: http
        check_path: /ping
        servers:
          - {name: node1, address: 192.0.2.11, port: 30080}
          - {name: node2, address: 192.0.2.12, port: 30080}
        extra:
          log-health-checks: true

- name: Take one server out, and leave all else as it is
  pfkube.edge.haproxy_backends:
    owner: prod
    config:
      - name: traefik
        servers:
          - {name: node2, status: disabled}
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

from ..module_utils._pfsense.haproxy.backends import HAPROXY_BACKENDS
from ..module_utils._run.module import run_module


def main() -> None:
    run_module(HAPROXY_BACKENDS)


if __name__ == "__main__":
    main()
