---
- name: Choose the hosts
  ansible.builtin.import_tasks: _choose_hosts.yml

- name: Leave out the other hosts
  ansible.builtin.meta: end_host
  when: inventory_hostname not in __pfkube_chosen_hosts
