#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: transaction
short_description: Change several kinds of entry in one config revision
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Plans all lists together, saves once, and applies each changed service once.
  - If the deletion guard makes removals wait, the other changes are made. The task then fails, and also returns all
    that it returns on success.
  - If a daemon rejects the result, nothing is saved. If one fails to take it, the previous config is restored for all.
extends_documentation_fragment:
  - pfkube.edge.firewall
  - pfkube.edge.firewall.ownership
options:
  remove_scopes:
    description:
      - In place of O(config), removes every entry of the owner in these scopes, or with V(*) in all.
      - The deletion guard does not apply. Removing the scope V(apiserver) warns that the API address goes.
    type: list
    elements: str
  config_from:
    description:
      - In place of O(config), names variables that are evaluated in order, once each. The last one gives O(config).
      - Their lookups share one read of the cluster. If the firewall's config may be newer than that read, they are
        evaluated again before anything is changed.
      - The task then works as a role does. It runs on the controller, binds the owner to the cluster, adopts with
        C(pfsense_adopt_kpc), obeys the C(pfsense_*_enabled) of a feature that O(scope) names, and also returns
        RV(pfkube.edge.reconcile#module:artifact).
      - It takes only O(scope) and O(state) beside this. All else comes from the C(pfsense_*) variables, and not from
        C(module_defaults).
    type: list
    elements: str
  config:
    description: The parts of the transaction, each for one scope. A list that is left out is not touched.
    type: list
    elements: dict
    suboptions:
      scope:
        description: Replaces O(scope) for this part.
        type: str
      state:
        description: Replaces O(state) for this part.
        type: str
        choices: [merged, replaced, overridden, deleted, gathered]
      virtual_ips:
        description: As O(pfkube.edge.virtual_ips#module:config).
        type: list
        elements: dict
      aliases:
        description: As O(pfkube.edge.aliases#module:config).
        type: list
        elements: dict
      port_forwards:
        description: As O(pfkube.edge.port_forwards#module:config).
        type: list
        elements: dict
      firewall_rules:
        description: As O(pfkube.edge.firewall_rules#module:config).
        type: list
        elements: dict
      apiserver_guard:
        description:
          - Fails the task unless the C(frontend) of C(owner) in scope V(apiserver) can serve C(clients) on C(address)
            and C(port). Without C(allow_change), it also fails if the change moves that endpoint.
        type: dict
      certificates:
        description: As O(pfkube.edge.certificates#module:config).
        type: list
        elements: dict
      haproxy_pass_rules:
        description:
          - Each item names a C(frontend) of this part, which gets a pass rule for each port that it serves.
          - It needs O(state=overridden), and settles all pass rules of the scope.
        type: list
        elements: dict
      haproxy_backends:
        description: As O(pfkube.edge.haproxy_backends#module:config).
        type: list
        elements: dict
      haproxy_frontends:
        description: As O(pfkube.edge.haproxy_frontends#module:config).
        type: list
        elements: dict
      haproxy_routes:
        description:
          - Routes with the meaning of Ingress rules, which are packed into shared frontends.
          - Each has C(frontend) (the parent), C(backend) and C(host), which is a name, C(*.zone) for one label,
            C(**.zone) for any number, or C(*).
          - It may have C(path) (V(/) if unset), C(path_type) (V(Prefix) or V(Exact)), C(certificate), C(source),
            C(tls_backend) for a parent of type C(https), C(passthrough_only) to skip a parent of type C(http), and
            C(needs_frontend), a shared frontend without which it is not added.
          - In place of C(certificate), C(secret) names one of the owner's C(certificates), for this host alone.
            V(none) only notes that the namespace of C(source) holds the host.
          - C(protocols) lists V(HTTP) or V(HTTPS), as the cluster serves it, and skips a parent that cannot carry that.
            C(cleartext_only) skips a parent that takes only TLS.
          - C(widen), or a parent of type C(https), forwards the whole host, unless C(never_widen) lists objects that
            this would expose. With C(unless_routed), those that have a route on the parent do not count.
        type: list
        elements: dict
      haproxy_served_hosts:
        description:
          - Keeps hosts away from the wildcard and hostless routes of this scope, on the frontends that they are not on.
          - C(objects) lists all that the cluster serves, each with its C(source), C(hosts) and the C(frontends) that
            they are on. If an object is C(unsettled), its hosts stay off the frontends that they were kept off before.
            An object with C(only_redirects) does not count.
          - An object may list the hosts of which it serves only some paths in C(partly_served), and their other names
            in C(aliases). If another object keeps such a host off, the routes for that whole host and for those names
            are removed.
          - C(unread) says why the list may be incomplete. The hosts of objects that it lacks then stay off too.
        type: dict
      load_balancers:
        description:
          - What LoadBalancer Services ask for, from the filter C(services_entries). It needs O(state=overridden).
          - Each gets addresses from the pools, and the virtual IPs, proxies, forwards, aliases and pass rules that
            serve it. With O(config_from), its status is written too.
        type: list
        elements: dict
      load_balancer_settings:
        description: The C(pools) and the C(nodes) for O(config[].load_balancers), from the same filter.
        type: dict
      haproxy_settings:
        description: With C(enable) true, enables HAProxy. It is never disabled.
        type: dict
      haproxy_requires:
        description: Fails the task unless the C(frontends) can take routes and the C(backends) exist, after the change.
        type: dict
      unbound_overrides:
        description: As O(pfkube.edge.unbound_overrides#module:config).
        type: list
        elements: dict
      dnsmasq_overrides:
        description: As O(pfkube.edge.dnsmasq_overrides#module:config).
        type: list
        elements: dict
      dns_overrides:
        description: As O(pfkube.edge.unbound_overrides#module:config), for whichever resolver is enabled.
        type: list
        elements: dict
      frr_peers:
        description: As O(pfkube.edge.frr_peers#module:config).
        type: list
        elements: dict
      openbgp_peers:
        description: As O(pfkube.edge.openbgp_peers#module:config).
        type: list
        elements: dict
      bgp_peers:
        description:
          - As O(pfkube.edge.frr_peers#module:config), for whichever BGP package is installed.
          - For OpenBGPD, the session options of a listed group go to its listed members, which are announced nothing.
            C(accept_prefixes) and C(keepalive) have no effect there, and the other options of FRR alone are refused.
        type: list
        elements: dict
      bgp_settings:
        description:
          - With C(enable) true, enables BGP in the installed package, with the firewall's C(asn) and C(router_id).
            The router id defaults to the LAN address. With C(bfd) true, enables FRR's BFD daemon, which restarts FRR.
          - Nothing is ever disabled. A saved router id stays; an C(asn) other than the saved one fails the task.
        type: dict
      flap_limit:
        description: As O(pfkube.edge.unbound_overrides#module:flap_limit).
        type: int
      flap_window:
        description: As O(pfkube.edge.unbound_overrides#module:flap_window).
        type: int
      skipped:
        description: Objects that were left out of the lists, for the report.
        type: list
        elements: dict
        suboptions:
          source:
            description: The object.
            type: str
          name:
            description: The name that it wanted.
            type: str
          cause:
            description:
              - With V(pending), the default, V(invalid) or V(paused), entries with that source are not removed. Nor are
                those with that name, unless their source is in another namespace.
              - With any cause, the deletion guard does not count the object as gone.
            type: str
            choices: [pending, invalid, conflict, denied, ignored, paused]
          reason:
            description: Why, in words.
            type: str
          setting:
            description: The role variable that would publish it.
            type: str
      adopt_kpc:
        description: Takes over the entries of kubernetes-pfsense-controller (kpc) that this part lists.
        type: dict
        suboptions:
          listed:
            description: The names in this cluster's kpc store, which are taken over too. Leave it out if there is none.
            type: list
            elements: str
          controller_id:
            description: The C(controller-id) of this cluster's kpc.
            type: str
          declared:
            description: Whether kpc made this part's backends and frontends, which carry no sign of it.
            type: bool
      keep_only:
        description: For an option, the values that an entry must have in order to be kept for a skipped object.
        type: dict
"""

EXAMPLES = r"""
- name: Publish a site, with its backend, frontend, route and name, in one write
  pfkube.edge.transaction:
    owner: prod
    scope: shop
    state: overridden
    config:
      - haproxy_settings: {enable: true}
        haproxy_backends:
          - name: shop
            servers:
              - {name: node1, address: 192.0.2.11, port: 30080}
        haproxy_frontends:
          - name: shop-http
            listen:
              - {address: lan, port: 8081}
        haproxy_routes:
          - {frontend: shop-http, host: store.example.com, path: /cart, backend: shop}
        dns_overrides:
          - {name: store.example.com, addresses: [192.0.2.1]}
"""

RETURN = r"""
summary:
  description: What was added, changed, removed and skipped, and which services were touched, as lines of text.
  returned: success
  type: list
  elements: str
counts:
  description: The numbers C(added), C(changed), C(removed) and C(skipped).
  returned: success
  type: dict
changes:
  description: Each change, with C(action), C(kind), C(scope), C(name) and C(source).
  returned: success
  type: list
  elements: dict
skips:
  description: Each thing that was not done, with C(cause), C(reason), C(scope), C(name) and C(source).
  returned: success
  type: list
  elements: dict
services:
  description: For each service that is touched, how.
  returned: success
  type: dict
reload_reasons:
  description: For each service that is reloaded although it can take some changes while it runs, why.
  returned: success
  type: dict
sessions:
  description: This owner's BGP sessions, if the task concerns BGP and the daemon runs.
  returned: success
  type: list
  elements: dict
load_balancers:
  description:
    - For each Service of the pools, its C(source), its C(addresses), and as C(is_shown) whether its status had them.
    - One that has lost its addresses has those under C(released).
  returned: when there are any, unless an HA primary is down, or is CARP backup to a secondary that is not in step
  type: list
  elements: dict
saved:
  description: Whether the config was written. A task that only repairs a running service is changed and not saved.
  returned: success
  type: bool
checked_by_daemons:
  description: False for O(config_file), which no daemon sees.
  returned: success
  type: bool
gathered:
  description: For each list of a part whose state is V(gathered), the entries.
  returned: when a part is gathered
  type: dict
secondary:
  description: The same values for the HA secondary.
  returned: when the run has written or confirmed something on O(secondary_url)
  type: dict
login_refused:
  description: Whether the firewall refused the account. Do not retry then; three attempts lock the controller out.
  returned: failure
  type: bool
"""

from ..module_utils._run.module import run_module


def main() -> None:
    run_module(None)


if __name__ == "__main__":
    main()
