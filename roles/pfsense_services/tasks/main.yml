---
- name: Sync, and report however it ends
  block:
    - name: Balance the cluster's Services
      pfkube.edge.transaction:
        scope: services
        state: overridden
        # Evaluated in this order, once each. A step of your own is one more variable: see docs/modules.md.
        config_from: [__pfsense_settings, __pfsense_records, __pfsense_related, __pfsense_entries, __pfsense_config]
      vars:
        __pfsense_settings: "{{ lookup('pfkube.edge.settings', 'services') }}"
        __pfsense_records:
          declarations: >-
            {{ query('pfkube.edge.declarations', **__pfsense_settings.read.declarations)
            if __pfsense_settings.read.declarations else [] }}
          services: >-
            {{ query('pfkube.edge.services', **__pfsense_settings.read.services)
            if __pfsense_settings.read.services else [] }}
        __pfsense_related: "{{ lookup('pfkube.edge.related_records', __pfsense_records, __pfsense_settings) }}"
        __pfsense_entries: >-
          {{ __pfsense_records | pfkube.edge.services_entries(__pfsense_settings, __pfsense_related) }}
        __pfsense_config:
          - haproxy_settings: "{{ __pfsense_entries.haproxy_settings }}"
            haproxy_backends: "{{ __pfsense_entries.haproxy_backends }}"
            haproxy_frontends: "{{ __pfsense_entries.haproxy_frontends }}"
            load_balancers: "{{ __pfsense_entries.load_balancers }}"
            load_balancer_settings: "{{ __pfsense_entries.load_balancer_settings }}"
            skipped: "{{ __pfsense_entries.skipped }}"
            keep_only: "{{ __pfsense_entries.keep_only }}"
            flap_limit: "{{ __pfsense_entries.flap_limit }}"
            flap_window: "{{ __pfsense_entries.flap_window }}"
      register: pfsense_sync_result # noqa: var-naming[no-role-prefix]
  always:
    - name: Show the summary, and leave the artifact
      ansible.builtin.import_role:
        name: pfkube.edge.pfsense_sync
        tasks_from: report
