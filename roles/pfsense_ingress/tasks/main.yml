---
- name: Sync, and report however it ends
  block:
    - name: Route the cluster's hosts
      pfkube.edge.transaction:
        scope: ingress
        state: overridden
        # Evaluated in this order, once each. A step of your own is one more variable: see docs/modules.md.
        config_from: [__settings, __records, __related, __entries, __config]
      vars:
        __settings: "{{ lookup('pfkube.edge.settings', 'ingress') }}"
        __records:
          ingresses: >-
            {{ query('pfkube.edge.ingresses', **__settings.read.ingresses) if __settings.read.ingresses else [] }}
          gateway_routes: >-
            {{ query('pfkube.edge.gateway_routes', **__settings.read.gateway_routes)
            if __settings.read.gateway_routes else [] }}
        __related: "{{ lookup('pfkube.edge.related_records', __records, __settings) }}"
        __entries: "{{ __records | pfkube.edge.ingress_entries(__settings, __related) }}"
        __config:
          - haproxy_settings: "{{ __entries.haproxy_settings }}"
            haproxy_backends: "{{ __entries.haproxy_backends }}"
            haproxy_frontends: "{{ __entries.haproxy_frontends }}"
            haproxy_routes: "{{ __entries.haproxy_routes }}"
            haproxy_served_hosts: "{{ __entries.haproxy_served_hosts }}"
            haproxy_requires: "{{ __entries.haproxy_requires }}"
            skipped: "{{ __entries.skipped }}"
            keep_only: "{{ __entries.keep_only }}"
      register: pfsense_sync_result # noqa: var-naming[no-role-prefix]
  always:
    - name: Show the summary, and leave the artifact
      ansible.builtin.import_role:
        name: pfkube.edge.pfsense_sync
        tasks_from: report
