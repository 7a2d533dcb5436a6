---
- name: Sync, and report however it ends
  block:
    - name: Publish the cluster's names
      pfkube.edge.transaction:
        scope: dns
        state: overridden
        # Evaluated in this order, once each. A step of your own is one more variable: see docs/modules.md.
        config_from: [__pfsense_settings, __pfsense_records, __pfsense_related, __pfsense_entries, __pfsense_config]
      vars:
        __pfsense_settings: "{{ lookup('pfkube.edge.settings', 'dns') }}"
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
          services: >-
            {{ query('pfkube.edge.services', **__pfsense_settings.read.services)
            if __pfsense_settings.read.services else [] }}
          dns_endpoints: >-
            {{ query('pfkube.edge.dns_endpoints', **__pfsense_settings.read.dns_endpoints)
            if __pfsense_settings.read.dns_endpoints else [] }}
          gateways: >-
            {{ query('pfkube.edge.gateways', **__pfsense_settings.read.gateways)
            if __pfsense_settings.read.gateways else [] }}
        __pfsense_related: "{{ lookup('pfkube.edge.related_records', __pfsense_records, __pfsense_settings) }}"
        __pfsense_entries: "{{ __pfsense_records | pfkube.edge.dns_entries(__pfsense_settings, __pfsense_related) }}"
        __pfsense_config:
          # Only the lists of pfsense_dns_resolver are there. The others are not touched.
          - dns_overrides: "{{ __pfsense_entries.dns_overrides | default(none) }}"
            unbound_overrides: "{{ __pfsense_entries.unbound_overrides | default(none) }}"
            dnsmasq_overrides: "{{ __pfsense_entries.dnsmasq_overrides | default(none) }}"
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
