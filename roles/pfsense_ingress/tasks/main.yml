---
- name: Sync, and report however it ends
  block:
    - name: Route the cluster's hosts
      pfkube.edge.transaction:
        scope: ingress
        state: overridden
        # Evaluated in this order, once each. A step of your own is one more variable: see docs/modules.md.
        config_from: [__pfsense_settings, __pfsense_records, __pfsense_related, __pfsense_entries, __pfsense_config]
      vars:
        __pfsense_settings: "{{ lookup('pfkube.edge.settings', 'ingress') }}"
        __pfsense_records:
          ingresses: >-
            {{ query('pfkube.edge.ingresses', **__pfsense_settings.read.ingresses)
            if __pfsense_settings.read.ingresses else [] }}
          gateway_routes: >-
            {{ query('pfkube.edge.gateway_routes', **__pfsense_settings.read.gateway_routes)
            if __pfsense_settings.read.gateway_routes else [] }}
          traefik_routes: >-
            {{ query('pfkube.edge.traefik_routes', **__pfsense_settings.read.traefik_routes)
            if __pfsense_settings.read.traefik_routes else [] }}
        __pfsense_related: "{{ lookup('pfkube.edge.related_records', __pfsense_records, __pfsense_settings) }}"
        __pfsense_entries: >-
          {{ __pfsense_records | pfkube.edge.ingress_entries(__pfsense_settings, __pfsense_related) }}
        __pfsense_config:
          - haproxy_settings: "{{ __pfsense_entries.haproxy_settings }}"
            certificates: "{{ __pfsense_entries.certificates }}"
            haproxy_pass_rules: "{{ __pfsense_entries.haproxy_pass_rules }}"
            haproxy_backends: "{{ __pfsense_entries.haproxy_backends }}"
            haproxy_frontends: "{{ __pfsense_entries.haproxy_frontends }}"
            haproxy_routes: "{{ __pfsense_entries.haproxy_routes }}"
            haproxy_served_hosts: "{{ __pfsense_entries.haproxy_served_hosts }}"
            haproxy_requires: "{{ __pfsense_entries.haproxy_requires }}"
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
