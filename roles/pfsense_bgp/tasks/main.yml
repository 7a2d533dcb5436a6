---
- name: Sync, and report however it ends
  block:
    - name: Peer with the cluster's nodes
      pfkube.edge.transaction:
        scope: bgp
        state: overridden
        # Evaluated in this order, once each. A step of your own is one more variable: see docs/modules.md.
        config_from: [__pfsense_settings, __pfsense_records, __pfsense_entries, __pfsense_config]
      vars:
        __pfsense_settings: "{{ lookup('pfkube.edge.settings', 'bgp') }}"
        __pfsense_records:
          nodes: >-
            {{ query('pfkube.edge.node_ips', **__pfsense_settings.read.nodes)
            if __pfsense_settings.read.nodes else [] }}
        __pfsense_entries: "{{ __pfsense_records | pfkube.edge.bgp_entries(__pfsense_settings) }}"
        __pfsense_config:
          - bgp_settings: "{{ __pfsense_entries.bgp_settings }}"
            bgp_peers: "{{ __pfsense_entries.bgp_peers }}"
            skipped: "{{ __pfsense_entries.skipped }}"
            flap_limit: "{{ __pfsense_entries.flap_limit }}"
            flap_window: "{{ __pfsense_entries.flap_window }}"
      register: pfsense_sync_result # noqa: var-naming[no-role-prefix]
  always:
    - name: Show the summary, and leave the artifact
      ansible.builtin.import_role:
        name: pfkube.edge.pfsense_sync
        tasks_from: report
