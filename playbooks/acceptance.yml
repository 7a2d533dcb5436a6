---
- name: Try the collection on a spare firewall, under a throwaway owner
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    __host: pfkube-acceptance.example.com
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
        fail_msg: This saves the config three times and reloads daemons. Set pfsense_acceptance_confirm=true.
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
        - name: Make a certificate and its renewal
          ansible.builtin.command:
            argv: ["{{ ansible_playbook_python }}", "{{ playbook_dir }}/files/self_signed.py", default, x, "{{ __host }}"]
          loop: [first, renewal]
          register: __secrets
          changed_when: false
          no_log: true

        - name: Add the entries
          ansible.builtin.import_tasks: tasks/acceptance_round.yml
          vars:
            __number: 241

        - name: Keep asking the resolver
          ansible.builtin.command:
            argv:
              - "{{ ansible_playbook_python }}"
              - "{{ playbook_dir }}/files/dns_gap.py"
              - "{{ pfsense_url | default(lookup('env', 'PFSENSE_URL'), true) | urlsplit('hostname') }}"
              - "{{ __host }}"
              - 192.0.2.241
              - 192.0.2.242
          async: 300
          poll: 0
          register: __asking
          changed_when: false

        - name: Change the entries, and give them once more
          ansible.builtin.include_tasks: tasks/acceptance_round.yml
          loop: [242, 242]
          loop_control:
            loop_var: __number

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
            that: __rounds | map(attribute='changed') | list == [true, true, false]
            quiet: true

        - name: Learn how long the name had no answer
          ansible.builtin.async_status:
            jid: "{{ __asking.ansible_job_id }}"
          register: __gap
          until: __gap is finished
          retries: 300
          delay: 1
          changed_when: false
      always:
        - name: Remove the entries
          pfkube.edge.transaction:
            owner: pfkube-acceptance
            remove_scopes: ["*"]

    - name: Passed; paste these lines into a bug report, as they hold no name or address of yours
      ansible.builtin.debug:
        msg: "{{ __before.summary + __lines }}"
      vars:
        __lines:
          - "ansible-core {{ ansible_version.full }}"
          - "Adding: {{ __rounds[0].summary[-1] }}"
          - "Changing: {{ __rounds[1].summary[-1] }}"
          - "Reasons for reloading HAProxy then: {{ __rounds[1].reload_reasons.haproxy | default('none') }}"
          - "DNS during the change: {{ __gap.stdout }}"
