---
- name: Sync, and report however it ends
  block:
    - name: Publish the cluster's names
      pfkube.edge.transaction:
        scope: dns
        state: overridden
        # Evaluated in this order, once each. A step of your own is one more variable: see docs/modules.md.
        config_from: [__settings, __records, __related, __entries, __config]
      vars:
        __settings: "{{ lookup('pfkube.edge.settings', 'dns') }}"
        __records:
          ingresses: >-
            {{ query('pfkube.edge.ingresses', **__settings.read.ingresses) if __settings.read.ingresses else [] }}
          gateway_routes: >-
            {{ query('pfkube.edge.gateway_routes', **__settings.read.gateway_routes)
            if __settings.read.gateway_routes else [] }}
          services: >-
            {{ query('pfkube.edge.services', **__settings.read.services) if __settings.read.services else [] }}
        __related: "{{ lookup('pfkube.edge.related_records', __records, __settings) }}"
        __entries: "{{ __records | pfkube.edge.dns_entries(__settings, __related) }}"
        __config:
          # Only the lists of pfsense_dns_resolver are there. The others are not touched.
          - dns_overrides: "{{ __entries.dns_overrides | default(none) }}"
            unbound_overrides: "{{ __entries.unbound_overrides | default(none) }}"
            dnsmasq_overrides: "{{ __entries.dnsmasq_overrides | default(none) }}"
            skipped: "{{ __entries.skipped }}"
            keep_only: "{{ __entries.keep_only }}"
            flap_limit: "{{ __entries.flap_limit }}"
            flap_window: "{{ __entries.flap_window }}"
      register: pfsense_sync_result # noqa: var-naming[no-role-prefix]
  always:
    - name: Show the summary, and leave the artifact
      ansible.builtin.import_role:
        name: pfkube.edge.pfsense_sync
        tasks_from: report
