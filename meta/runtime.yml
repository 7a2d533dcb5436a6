---
requires_ansible: ">=2.16.0"
action_groups:
  firewall:
    - aliases
    - certificates
    - dnsmasq_overrides
    - firewall_rules
    - frr_peers
    - haproxy_backends
    - haproxy_frontends
    - info
    - openbgp_peers
    - port_forwards
    - transaction
    - unbound_overrides
    - virtual_ips
plugin_routing:
  modules:
    aliases:
      action_plugin: pfkube.edge.transaction
    certificates:
      action_plugin: pfkube.edge.transaction
    dnsmasq_overrides:
      action_plugin: pfkube.edge.transaction
    firewall_rules:
      action_plugin: pfkube.edge.transaction
    frr_peers:
      action_plugin: pfkube.edge.transaction
    haproxy_backends:
      action_plugin: pfkube.edge.transaction
    haproxy_frontends:
      action_plugin: pfkube.edge.transaction
    info:
      action_plugin: pfkube.edge.transaction
    openbgp_peers:
      action_plugin: pfkube.edge.transaction
    port_forwards:
      action_plugin: pfkube.edge.transaction
    transaction:
      action_plugin: pfkube.edge.transaction
    unbound_overrides:
      action_plugin: pfkube.edge.transaction
    virtual_ips:
      action_plugin: pfkube.edge.transaction
