---
- name: Choose one host for each cluster
  ansible.builtin.set_fact:
    __pfkube_chosen_hosts: "{{ hostvars | pfkube.edge.one_host_per_owner(ansible_play_hosts) }}"
  run_once: true # noqa: run-once[task]

- name: Leave out the other hosts
  ansible.builtin.meta: end_host
  when: inventory_hostname not in __pfkube_chosen_hosts
