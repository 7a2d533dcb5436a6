---
- name: Sync, and report however it ends
  block:
    - name: Balance the cluster's Services
      pfkube.edge.transaction:
        scope: services
        state: overridden
        # Evaluated in this order, once each. A step of your own is one more variable: see docs/modules.md.
        config_from: [__settings, __records, __related, __entries, __config]
      vars:
        __settings: "{{ lookup('pfkube.edge.settings', 'services') }}"
        __records:
          declarations: >-
            {{ query('pfkube.edge.declarations', **__settings.read.declarations)
            if __settings.read.declarations else [] }}
          services: >-
            {{ query('pfkube.edge.services', **__settings.read.services) if __settings.read.services else [] }}
        __related: "{{ lookup('pfkube.edge.related_records', __records, __settings) }}"
        __entries: "{{ __records | pfkube.edge.services_entries(__settings, __related) }}"
        __config:
          - haproxy_settings: "{{ __entries.haproxy_settings }}"
            haproxy_backends: "{{ __entries.haproxy_backends }}"
            haproxy_frontends: "{{ __entries.haproxy_frontends }}"
            skipped: "{{ __entries.skipped }}"
            keep_only: "{{ __entries.keep_only }}"
      register: pfsense_sync_result # noqa: var-naming[no-role-prefix]
  always:
    - name: Show the summary, and leave the artifact
      ansible.builtin.import_role:
        name: pfkube.edge.pfsense_sync
        tasks_from: report
