---
requires_ansible: ">=2.16.0"
action_groups:
  firewall:
    - dnsmasq_overrides
    - haproxy_backends
    - haproxy_frontends
    - info
    - transaction
    - unbound_overrides
