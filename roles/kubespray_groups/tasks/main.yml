---
- name: Make the groups that kubespray makes at run time
  pfkube.edge.join_groups:
    name: "{{ __kubespray_groups_host.key }}"
    groups: "{{ __kubespray_groups_host.value }}"
  loop: "{{ groups | pfkube.edge.kubespray_missing_groups | dict2items }}"
  loop_control:
    loop_var: __kubespray_groups_host
    label: "{{ __kubespray_groups_host.key }}"
  run_once: true # noqa: run-once[task]
  changed_when: false
