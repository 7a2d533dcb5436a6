---
- name: Choose one host for each cluster
  ansible.builtin.set_fact:
    __pfkube_chosen_hosts: "{{ hostvars | pfkube.edge.one_host_per_owner(ansible_play_hosts) }}"
  run_once: true # noqa: run-once[task]
