---
argument_specs:
  main:
    short_description: Put a VIP, a TCP passthrough and a name in front of a cluster's API servers
    description:
      - Builds the API endpoint from a kubespray inventory or a list of servers, before any cluster exists.
      - The owner, the firewall and the cluster are given as for the role C(pfkube.edge.pfsense_sync).
    options:
      pfsense_apiserver_interface:
        description: Where the VIP lives, such as V(lan), or a CARP address to stack it on.
        type: str
      pfsense_apiserver_address:
        description: The VIP. If empty, C(loadbalancer_apiserver.address).
        type: str
      pfsense_apiserver_port:
        description: The VIP's port. If empty, C(loadbalancer_apiserver.port), or else C(kube_apiserver_port).
        type: raw
      pfsense_apiserver_name:
        description: The endpoint's DNS name. If empty, C(apiserver_loadbalancer_domain_name).
        type: str
      pfsense_apiserver_servers:
        description: >-
          The API servers as addresses, with V(:port) unless it is 6443. If empty, the inventory's control plane.
        type: list
        elements: str
      pfsense_apiserver_extra_ports:
        description: Further TCP ports of the VIP that go to the same port of each server, such as V(9345) for RKE2.
        type: list
        elements: str
      pfsense_apiserver_vip_mode:
        description: >-
          How the firewall gets the address; with V(existing) it has it already. One of V(ipalias), V(carp),
          V(existing).
        type: str
        default: ipalias
      pfsense_apiserver_vhid:
        description: The VHID for V(carp). If empty, the lowest that is free on the interface.
        type: raw
      pfsense_apiserver_carp_password:
        description: The password for V(carp).
        type: raw
      pfsense_apiserver_check:
        description: >-
          The health check; V(readyz) is an anonymous GET of C(/readyz) over TLS. One of V(readyz), V(connect).
        type: str
        default: readyz
      pfsense_apiserver_idle_timeout:
        description: Seconds for which a connection may stay silent.
        type: raw
        default: 14400
      pfsense_apiserver_allowed_sources:
        description: The networks that may connect, besides the nodes. If empty, all.
        type: list
        elements: str
      pfsense_apiserver_nodes:
        description: Addresses or networks of nodes that the inventory has no address for.
        type: list
        elements: str
      pfsense_apiserver_transparent_interface:
        description: The servers' interface, to show them the clients' addresses. Refused where it would hairpin.
        type: str
      pfsense_apiserver_dns:
        description: Whether to publish the endpoint's name on the firewall.
        type: raw
        default: true
      pfsense_apiserver_resolver:
        description: >-
          Where to publish it; V(auto) is whichever resolver is enabled. One of V(auto), V(unbound), V(dnsmasq),
          V(both).
        type: str
        default: auto
      pfsense_apiserver_pass_rule:
        description: Whether to add a pass rule for each port of the VIP.
        type: raw
        default: false
      pfsense_apiserver_pass_rule_interfaces:
        description: The interfaces that get those rules. If empty, the VIP's.
        type: list
        elements: str
      pfsense_apiserver_allow_change:
        description: Consent to changing the address, port, name, interface, mode or VHID of a live endpoint.
        type: raw
        default: false
      pfsense_apiserver_group_vars_file:
        description: >-
          A file to write kubespray's matching variables to. A relative path starts from the inventory's folder.
        type: str
