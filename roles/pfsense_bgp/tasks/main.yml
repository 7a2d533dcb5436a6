---
- name: Sync, and report however it ends
  block:
    - name: Peer with the cluster's nodes
      pfkube.edge.transaction:
        scope: bgp
        state: overridden
        # Evaluated in this order, once each. A step of your own is one more variable: see docs/modules.md.
        config_from: [__settings, __records, __entries, __config]
      vars:
        __settings: "{{ lookup('pfkube.edge.settings', 'bgp') }}"
        __records:
          nodes: >-
            {{ query('pfkube.edge.node_ips', **__settings.read.nodes) if __settings.read.nodes else [] }}
        __entries: "{{ __records | pfkube.edge.bgp_entries(__settings) }}"
        __config:
          - bgp_settings: "{{ __entries.bgp_settings }}"
            bgp_peers: "{{ __entries.bgp_peers }}"
            skipped: "{{ __entries.skipped }}"
      register: pfsense_sync_result # noqa: var-naming[no-role-prefix]
  always:
    - name: Show the summary, and leave the artifact
      ansible.builtin.import_role:
        name: pfkube.edge.pfsense_sync
        tasks_from: report
