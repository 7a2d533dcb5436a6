---
- name: Sync, and leave an artifact however it ends
  block:
    - name: Bring the firewall in step
      pfkube.edge.reconcile:
        feature: "{{ __pfsense_sync_feature | default(omit) }}"
      register: pfsense_sync_result
      # Only the rulebook pfkube.edge.sync sets this.
      ignore_errors: "{{ __pfsense_sync_ignore_errors | default(omit) }}"
  always:
    - name: Show the summary, and leave the artifact
      ansible.builtin.import_tasks: report.yml
