---
requires_ansible: ">=2.16.0"
action_groups:
  firewall:
    - dnsmasq_overrides
    - firewall_rules
    - frr_peers
    - haproxy_backends
    - haproxy_frontends
    - info
    - openbgp_peers
    - transaction
    - unbound_overrides
    - virtual_ips
