---
requires_ansible: ">=2.16.0"
action_groups:
  firewall:
    - dnsmasq_overrides
    - firewall_rules
    - haproxy_backends
    - haproxy_frontends
    - info
    - transaction
    - unbound_overrides
    - virtual_ips
