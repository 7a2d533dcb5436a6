---
- name: Try the collection on a spare firewall, under a throwaway owner
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  module_defaults:
    group/pfkube.edge.firewall:
      url: "{{ pfsense_url | default(omit) }}"
      username: "{{ pfsense_username | default(omit) }}"
      password: "{{ pfsense_password | default(omit) }}"
      ca_path: "{{ pfsense_ca_path | default(omit) }}"
      validate_certs: "{{ pfsense_validate_certs | default(omit) }}"
  tasks:
    - name: Make sure that this is meant
      ansible.builtin.assert:
        that: pfsense_acceptance_confirm | default(false) | bool
        fail_msg: This saves the config three times and reloads HAProxy and FRR. Set pfsense_acceptance_confirm=true.
        quiet: true

    - name: Look at the firewall
      pfkube.edge.info:
      register: __before
      failed_when: __before.findings | default([]) | selectattr('level', 'eq', 'error') | list != [] or __before is failed

    - name: Change each running service, and clean up whatever happens
      vars:
        __haproxy: "{{ 'haproxy' in __before.running }}"
        __bgp: "{{ 'frr' in __before.running or 'openbgpd' in __before.running }}"
      block:
        # The firewall confirms each change with its daemon, and fails the task if that does not work.
        - name: Add the entries, change them, and give them once more
          pfkube.edge.transaction:
            owner: pfkube-acceptance
            state: overridden
            config:
              - dns_overrides:
                  - {name: pfkube-acceptance.example.com, addresses: ["192.0.2.{{ item }}"]}
                haproxy_backends: "{{ __backends if __haproxy else none }}"
                haproxy_frontends: "{{ __frontends if __haproxy else none }}"
                haproxy_routes: "{{ __routes if __haproxy else none }}"
                bgp_peers: "{{ __peers if __bgp else none }}"
          vars:
            __backends:
              - {name: pfkube-acceptance, check: none, servers: [{name: s1, address: 127.0.0.1, port: "{{ item }}"}]}
            __frontends:
              - {name: pfkube-acceptance, listen: [{address: localhost, port: 48080}]}
            __routes:
              - {frontend: pfkube-acceptance, host: pfkube-acceptance.example.com, path: /a, backend: pfkube-acceptance}
            __peers:
              - {peer: "192.0.2.{{ item }}", remote_as: 64496, passive: true}
          loop: [241, 242, 242]
          register: __runs

        - name: Offer HAProxy a backend that it must reject
          pfkube.edge.haproxy_backends:
            owner: pfkube-acceptance
            config:
              - {name: pfkube-acceptance-bad, advanced: no-such-keyword}
          register: __rejection
          failed_when: "'no-such-keyword' not in __rejection.msg | default('')"
          when: __haproxy | bool

        - name: Only the first two runs have changed anything
          ansible.builtin.assert:
            that: __runs.results | map(attribute='changed') | list == [true, true, false]
            quiet: true
      always:
        - name: Remove the entries
          pfkube.edge.transaction:
            owner: pfkube-acceptance
            remove_scopes: ["*"]

    - name: Passed; these lines are safe to share
      ansible.builtin.debug:
        msg: "{{ __before.summary + __runs.results[1].summary[-1:] }}"
