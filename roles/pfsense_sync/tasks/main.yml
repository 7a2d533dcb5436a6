---
- name: Bring the firewall in step
  pfkube.edge.reconcile:
    feature: "{{ __pfsense_sync_feature | default(omit) }}"
  register: pfsense_sync_result

- name: Summary
  ansible.builtin.debug:
    msg: "{{ pfsense_sync_result.summary }}"

- name: Leave the counts for AWX
  ansible.builtin.set_stats:
    data:
      pfkube_edge: "{{ pfsense_sync_result.artifact }}"
