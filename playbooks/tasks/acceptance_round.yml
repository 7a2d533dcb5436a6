---
# The firewall confirms each change with its daemon, and fails the task if that does not work.
- name: Give each entry, with the number {{ __number }}
  pfkube.edge.transaction:
    owner: pfkube-acceptance
    state: overridden
    config:
      - dns_overrides:
          - {name: "{{ __host }}", addresses: ["192.0.2.{{ __number }}"]}
        certificates:
          - {name: pfkube-acceptance, certificate: "{{ __pair['tls.crt'] }}", private_key: "{{ __pair['tls.key'] }}"}
        aliases:
          - {name: pfkube_acceptance, members: ["198.51.100.{{ __number }}"]}
        port_forwards:
          - name: pfkube-acceptance
            interface: wan
            protocol: udp
            source_address: 192.0.2.240
            destination_address: 192.0.2.243
            destination_port: "48080"
            target: pfkube_acceptance
            target_port: "48080"
        firewall_rules:
          - name: pfkube-acceptance
            interface: wan
            protocol: udp
            source_address: 192.0.2.240
            destination_address: pfkube_acceptance
            destination_port: "48080"
        haproxy_backends: "{{ __backends if __haproxy else none }}"
        haproxy_frontends: "{{ __frontends if __haproxy else none }}"
        haproxy_routes: "{{ __routes if __haproxy else none }}"
        bgp_peers: "{{ __peers if __bgp else none }}"
  vars:
    __pair: "{{ (__secrets.results[__number | int - 241].stdout | from_json).stringData }}"
    __backends:
      - {name: pfkube-acceptance, check: none, servers: [{name: s1, address: 127.0.0.1, port: "{{ __number }}"}]}
    __frontends:
      - {name: pfkube-acceptance, listen: [{address: localhost, port: 48080, tls: true}], certificates: [pfkube-acceptance]}
    __routes:
      - {frontend: pfkube-acceptance, host: "{{ __host }}", path: "/{{ __number }}", backend: pfkube-acceptance}
    __peers:
      - {peer: "192.0.2.{{ __number }}", remote_as: 64496, passive: true}
  register: __round

- name: Keep its result
  ansible.builtin.set_fact:
    __rounds: "{{ __rounds | default([]) + [__round] }}"
