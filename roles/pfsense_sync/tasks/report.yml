---
# A run that fails has these too, if it made its other changes.
- name: Summary
  ansible.builtin.debug:
    msg: "{{ pfsense_sync_result.summary }}"
  when: pfsense_sync_result.summary is defined

- name: Leave the counts for AWX
  ansible.builtin.set_stats:
    data:
      pfkube_edge: "{{ pfsense_sync_result.artifact }}"
  when: pfsense_sync_result.artifact is defined

- name: Leave word of a failure
  ansible.builtin.set_stats:
    data:
      pfkube_edge_failure: other
    aggregate: false
  when: pfsense_sync_result is failed

# Last, so that it outranks the failure of another cluster in the same play.
- name: Leave word of a refused login
  ansible.builtin.set_stats:
    data:
      pfkube_edge_failure: login_refused
    aggregate: false
  when: pfsense_sync_result.login_refused | default(false)
